// Inputs and built-ins.

#include <spirv/unified1/GLSL.std.450.h>

#include "interpreter/machine.h"

namespace gpuwhy::interpreter {
namespace {

using spv::BuiltIn;

bool tells_place_in_subgroup(BuiltIn built_in) {
  return built_in == BuiltIn::SubgroupLocalInvocationId ||
         (built_in >= BuiltIn::SubgroupEqMask && built_in <= BuiltIn::SubgroupLtMask);
}

}  // namespace

std::optional<uint32_t> Machine::own_built_in(const Lane& lane, BuiltIn built_in, uint32_t element) const {
  const std::array<uint32_t, 3>& size = module_.workgroup_size;
  const uint32_t axis = element % 3;
  const std::array local{lane.index % size[0], lane.index / size[0] % size[1], lane.index / size[0] / size[1]};
  const uint32_t lanes = invocation_.subgroup_size;
  const uint32_t own = lane.position % lanes;
  const auto mask = [&](uint64_t from, uint64_t to) {
    const uint64_t first = uint64_t{element} * 32;
    return static_cast<uint32_t>(low_bits(std::max(to, first) - first) & ~low_bits(std::max(from, first) - first));
  };
  switch (built_in) {
    case BuiltIn::NumWorkgroups: return invocation_.workgroups[axis];
    case BuiltIn::WorkgroupSize: return size[axis];
    case BuiltIn::WorkgroupId: return invocation_.workgroup[axis];
    case BuiltIn::LocalInvocationId: return local[axis];
    case BuiltIn::GlobalInvocationId: return invocation_.workgroup[axis] * size[axis] + local[axis];
    case BuiltIn::LocalInvocationIndex: return lane.index;
    case BuiltIn::SubgroupSize: return lanes;
    case BuiltIn::NumSubgroups: return divide_up(size[0] * size[1] * size[2], lanes);
    case BuiltIn::SubgroupId: return lane.position / lanes;
    case BuiltIn::SubgroupLocalInvocationId: return own;
    case BuiltIn::SubgroupEqMask: return mask(own, own + 1);
    case BuiltIn::SubgroupGeMask: return mask(own, lanes);
    case BuiltIn::SubgroupGtMask: return mask(own + 1, lanes);
    case BuiltIn::SubgroupLeMask: return mask(0, own + 1);
    case BuiltIn::SubgroupLtMask: return mask(0, own);
    case BuiltIn::HelperInvocation: return lane.helper;
    default: return std::nullopt;
  }
}

void Machine::load_input(Lane& lane, const Code& code, Id pointer, const InputRequest& at, std::span<Cell> into) {
  const Operand cells = operand(lane, pointer);
  const Variable& variable = module_.variable(cells[0].bits);
  const uint64_t first = cells[1].bits;
  if (first >= variable.varyings.size() || into.size() > variable.varyings.size() - first)
    return stop(spirv::damaged(std::format("%{} is not a possible input", variable.id)));

  const Varying& leading = variable.varyings[first];
  Read read{.from = leading.built_in ? Read::From::built_in : Read::From::input,
            .location = leading.built_in.value_or(leading.request.location)};
  extra_work_ += into.size();
  for (size_t i = 0; i < into.size(); ++i) {
    const Varying& varying = variable.varyings[first + i];
    std::optional<uint64_t> bits;
    Source source = 0;
    if (varying.built_in) {
      const auto built_in = static_cast<BuiltIn>(*varying.built_in & INT32_MAX);
      bits = own_built_in(lane, built_in, varying.element);
      if (!bits) bits = ask(host_.built_in(lane.index, *varying.built_in, varying.element));
      if (module_.stage != Stage::compute && tells_place_in_subgroup(built_in))
        source = provenance_.doubt(code, scheduled, "depends on how the device fills its subgroups", variable.id);
    } else {
      InputRequest request = varying.request;
      request.at = at.at;
      request.sample = at.sample;
      request.offset = at.offset;
      bits = ask(host_.input(lane.index, request));
    }
    if (!bits) {
      read.missing = true;
      source = provenance_.doubt(code, missing, "is an input whose value is not known", variable.id);
    }
    into[i] = {.bits = bits.value_or(0) & low_bits(varying.request.bits), .source = source};
    if (varying.request.number == Number::boolean) into[i].bits = into[i].bits != 0;
  }

  const Type& type = module_.pointee(pointer);
  std::optional<Key> key;
  if (at.at == InputRequest::At::declared) key = {code.index, lane.index, first, ~uint64_t{0}};
  const Source source = note_read(lane, code, key, std::move(read), pointer, type, into);
  find_origin(lane, code, type, into, source);
  taint(into, source);
}

void Machine::interpolate(Lane& lane, const Code& code) {
  const std::span<Cell> out = result(lane, code);
  const Variable& variable = module_.variable(operand(lane, code[0])[0].bits);
  // A compiler that copies inputs to private variables loses which one is meant.
  if (variable.storage != spv::StorageClass::Input || module_.pointee(code[0]).cells != out.size())
    return refuse(code, "InterpolateAt on what is not an input");

  const Operand given = operand(lane, code[1]);
  InputRequest at{.at = InputRequest::At::centroid};
  if (code.extended == GLSLstd450InterpolateAtSample) {
    at = {.at = InputRequest::At::sample, .sample = static_cast<uint32_t>(given.uint())};
  } else if (code.extended == GLSLstd450InterpolateAtOffset) {
    at = {.at = InputRequest::At::offset,
          .offset = {static_cast<float>(given.real(0)), static_cast<float>(given.real(1))}};
  }
  load_input(lane, code, code[0], at, out);
  taint(out, join(choice(given), choice(operand(lane, code[0]))));
}

}  // namespace gpuwhy::interpreter
