#include "probe/shader_editor.h"

#include <algorithm>
#include <bit>

#include "spirv/editing.h"

namespace gpuwhy::probe {
namespace {

using spirv::append;
using spirv::Id;
using spirv::Instruction;
using spv::Decoration;
using spv::Op;
using spv::StorageClass;
using Number = ShaderScalar::Number;

// Vulkan 1.1 takes it, and it has draw parameters, multiview and quad operations without extensions.
constexpr uint32_t least_version = 0x10300;
constexpr std::string_view addresses_extension = "SPV_KHR_physical_storage_buffer";
// Beyond any device's limits, so only a damaged module meets these.
constexpr size_t most_scalars = 1024;
constexpr int deepest_type = 16;

constexpr uint32_t word(auto value) {
  return static_cast<uint32_t>(value);
}

Words joined(Words first, std::span<const uint32_t> second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

size_t string_words(std::string_view text) {
  return text.size() / 4 + 1;
}

// A module may declare each of these only once.
bool is_unique_type(Op op) {
  return op == Op::OpTypeVoid || op == Op::OpTypeBool || op == Op::OpTypeInt || op == Op::OpTypeFloat ||
         op == Op::OpTypeVector || op == Op::OpTypeFunction;
}

uint64_t half_bits(float value) {
  return std::bit_cast<uint16_t>(static_cast<_Float16>(value));
}

}  // namespace

void fill_values(ShaderValues& scalars, const uint32_t* words, size_t step) {
  size_t at = 0;
  for (ShaderScalar& scalar : scalars) {
    const uint32_t low = words[step * at++];
    const bool wide = scalar.bits == 64;
    scalar.raw = wide ? uint64_t{words[step * at++]} << 32 | low : low;
    if (scalar.number == Number::real) {
      scalar.value = wide ? std::bit_cast<double>(scalar.raw) : std::bit_cast<float>(low);
      if (scalar.bits == 16) scalar.raw = half_bits(std::bit_cast<float>(low));
      continue;
    }
    const int64_t with_sign = wide ? static_cast<int64_t>(scalar.raw) : static_cast<int32_t>(low);
    scalar.value = scalar.number == Number::sint ? static_cast<double>(with_sign) : static_cast<double>(scalar.raw);
    if (scalar.bits == 16) scalar.raw &= 0xffff;
  }
}

ShaderEditor::ShaderEditor(const spirv::Shader& shader) : shader_(shader), bound_(shader.binary().words()[3]) {
  for (const Instruction& one : shader.binary().instructions()) {
    if (one.op == Op::OpFunction) break;
    if (one.op == Op::OpEntryPoint && one[1] == shader.function() && entry_.op == Op::OpNop) entry_ = one;
    if (one.op == Op::OpCapability) capabilities_.insert(one.as<spv::Capability>(0));
    if (one.op == Op::OpExecutionMode && one[0] == shader.function()) modes_.insert(one.as<spv::ExecutionMode>(1));
    if (one.op == Op::OpDecorate) decorations_[{one[0], std::nullopt, one.as<Decoration>(1)}] = one[2];
    if (one.op == Op::OpMemberDecorate) decorations_[{one[0], one[1], one.as<Decoration>(2)}] = one[3];
    if (is_unique_type(one.op)) declared_[{one.op, joined({}, one.from(1))}] = one[0];
  }
  interface_ = joined({}, entry_.from(2 + string_words(entry_.string_at(2))));
}

std::optional<uint32_t> ShaderEditor::decoration(Id id, std::optional<uint32_t> member, Decoration which) const {
  const auto found = decorations_.find({id, member, which});
  return found != decorations_.end() ? std::optional(found->second) : std::nullopt;
}

bool ShaderEditor::uses_vulkan_memory_model() const {
  return capabilities_.contains(spv::Capability::VulkanMemoryModel);
}

bool ShaderEditor::names_member(Id variable, uint32_t member, bool arrayed) const {
  return std::ranges::any_of(shader_.binary().instructions(), [&](const Instruction& one) {
    const bool chain = one.op == Op::OpAccessChain || one.op == Op::OpInBoundsAccessChain;
    return (chain && one[2] == variable && shader_.integer(one[arrayed ? 4 : 3]) == member) ||
           (one.op == Op::OpStore && one[0] == variable);
  });
}

Instruction ShaderEditor::type_of(Id type) const {
  const auto own = own_types_.find(type);
  if (own != own_types_.end()) return {own->second->first, own->second->second};
  const Instruction found = shader_.binary().definition(type);
  return {found.op, found.from(1)};
}

void ShaderEditor::list_scalars(Id type, Place& place, const ShaderScalar& like, ShaderValues& scalars,
                                int depth) const {
  const Instruction kind = type_of(type);
  const auto more = [&] { return depth < deepest_type && scalars.size() < most_scalars; };
  if (kind.op == Op::OpTypeStruct) {
    for (uint32_t member = 0; member < kind.operands.size() && more(); ++member)
      list_scalars(kind[member], place, like, scalars, depth + 1);
    return;
  }
  if (kind.op == Op::OpTypeArray || kind.op == Op::OpTypeMatrix) {
    const uint32_t count = kind.op == Op::OpTypeMatrix ? kind[1] : shader_.integer(kind[1]).value_or(0);
    for (uint32_t index = 0; index < std::min<size_t>(count, most_scalars) && more(); ++index)
      list_scalars(kind[0], place, like, scalars, depth + 1);
    return;
  }
  const Instruction element = kind.op == Op::OpTypeVector ? type_of(kind[0]) : kind;
  ShaderScalar scalar = like;
  scalar.bits = element.op == Op::OpTypeBool ? 32 : element[0];
  scalar.number = element.op == Op::OpTypeBool    ? Number::boolean
                  : element.op == Op::OpTypeFloat ? Number::real
                  : element[1] != 0               ? Number::sint
                                                  : Number::uint;
  uint32_t slot = place.component;
  for (uint32_t index = 0; index < (kind.op == Op::OpTypeVector ? std::min(kind[1], 4U) : 1); ++index) {
    if (place.location) scalar.location = *place.location + slot / 4;
    scalar.component = slot % 4;
    scalar.element = scalars.size();
    scalars.push_back(scalar);
    slot += scalar.bits == 64 ? 2 : 1;
  }
  if (place.location) *place.location += divide_up(slot, 4);
}

void ShaderEditor::describe(Varying& varying, Place& place) const {
  const Id holder = varying.member ? varying.block : varying.variable;
  const auto of = [&](Decoration which) { return decoration(holder, varying.member, which); };
  const spirv::Annotations& names = shader_.annotations();
  const ShaderScalar like{
      .name = std::string((varying.member ? names.of_member(holder, *varying.member) : names.of(holder)).name),
      .index = of(Decoration::Index).value_or(0),
      .built_in = of(Decoration::BuiltIn)};
  if (const auto own = of(Decoration::Location)) place.location = own;
  if (like.built_in) place.location.reset();
  place.component = of(Decoration::Component).value_or(0);
  varying.stream = of(Decoration::Stream).value_or(decoration(varying.variable, {}, Decoration::Stream).value_or(0));

  const Instruction type = type_of(varying.type);
  if (!of(Decoration::PerVertexKHR) || type.op != Op::OpTypeArray)
    return list_scalars(varying.type, place, like, varying.scalars, 0);
  for (uint32_t vertex = 0; vertex < std::min(shader_.integer(type[1]).value_or(0), 3U); ++vertex) {
    Place same = place;
    ShaderScalar one = like;
    one.vertex = vertex;
    list_scalars(type[0], same, one, varying.scalars, 0);
  }
}

std::vector<Varying> ShaderEditor::varyings(StorageClass storage) const {
  std::vector<Varying> all;
  for (const Id id : interface_) {
    const Instruction variable = shader_.binary().definition(id);
    if (variable.op != Op::OpVariable || variable.as<StorageClass>(2) != storage) continue;
    const Id type = type_of(variable[0])[1];
    Place place{decoration(id, {}, Decoration::Location)};
    if (!decoration(type, {}, Decoration::Block)) {
      describe(all.emplace_back(Varying{.variable = id, .type = type}), place);
      continue;
    }
    for (uint32_t member = 0; member < type_of(type).operands.size(); ++member) {
      if (decoration(type, member, Decoration::BuiltIn) && !names_member(id, member)) continue;
      describe(all.emplace_back(Varying{id, type, member, type_of(type)[member]}), place);
    }
  }
  std::erase_if(all, [](const Varying& one) { return one.scalars.empty() || one.scalars.size() >= most_scalars; });
  return all;
}

bool ShaderEditor::writes(spv::BuiltIn built_in) const {
  return std::ranges::any_of(interface_, [&](Id id) {
    const Instruction variable = shader_.binary().definition(id);
    if (variable.op != Op::OpVariable || variable.as<StorageClass>(2) != StorageClass::Output) return false;
    Id type = type_of(variable[0])[1];
    const bool arrayed = type_of(type).op == Op::OpTypeArray;
    if (arrayed) type = type_of(type)[0];
    for (uint32_t member = 0; member < type_of(type).operands.size(); ++member) {
      if (decoration(type, member, Decoration::BuiltIn) == word(built_in)) return names_member(id, member, arrayed);
    }
    return decoration(id, {}, Decoration::BuiltIn) == word(built_in);
  });
}

void ShaderEditor::set_mode(spv::ExecutionMode mode, bool on) {
  if (!on) modes_.erase(mode);
  if (on && modes_.insert(mode).second) added_modes_.insert(mode);
}

void ShaderEditor::decorate(Id target, std::optional<uint32_t> member, Decoration decoration, const Words& operands) {
  const Words start = member ? Words{target, *member, word(decoration)} : Words{target, word(decoration)};
  append(annotations_, member ? Op::OpMemberDecorate : Op::OpDecorate, joined(start, operands));
}

Id ShaderEditor::declare(Op op, const Words& operands) {
  const auto [entry, added] = declared_.try_emplace({op, operands}, bound_);
  if (!added) return entry->second;
  own_types_[bound_] = &entry->first;
  append(globals_, op, joined({bound_}, operands));
  return bound_++;
}

Id ShaderEditor::uint_type(uint32_t components) {
  const Id scalar = declare(Op::OpTypeInt, {32, 0});
  return components == 1 ? scalar : declare(Op::OpTypeVector, {scalar, components});
}

Id ShaderEditor::float_type(uint32_t components) {
  const Id scalar = declare(Op::OpTypeFloat, {32});
  return components == 1 ? scalar : declare(Op::OpTypeVector, {scalar, components});
}

Id ShaderEditor::constant(uint32_t value) {
  const Id type = uint_type();
  const auto [entry, added] = constants_.try_emplace(value, bound_);
  if (added) append(globals_, Op::OpConstant, Words{type, bound_++, value});
  return entry->second;
}

Id ShaderEditor::zero(Id type) {
  append(globals_, Op::OpConstantNull, Words{type, bound_});
  return bound_++;
}

Id ShaderEditor::add_variable(StorageClass storage, Id type) {
  const Id pointer = declare(Op::OpTypePointer, {word(storage), type});
  append(globals_, Op::OpVariable, Words{pointer, bound_, word(storage)});
  interface_.push_back(bound_);
  return bound_++;
}

void ShaderEditor::statement(Op op, const Words& operands) {
  if (function_ == 0) {
    const Id nothing = declare(Op::OpTypeVoid, {});
    const Id type = declare(Op::OpTypeFunction, {nothing});
    function_ = bound_++;
    append(code_, Op::OpFunction, Words{nothing, function_, 0, type});
    append(code_, Op::OpLabel, Words{bound_++});
  }
  if (op != Op::OpNop) append(code_, op, operands);
}

Id ShaderEditor::op(Op op, Id type, const Words& operands) {
  const Id result = bound_++;
  statement(op, joined({type, result}, operands));
  return result;
}

void ShaderEditor::call_original() {
  op(Op::OpFunctionCall, declare(Op::OpTypeVoid, {}), {shader_.function()});
}

void ShaderEditor::discard_when(Id condition) {
  when(condition, [&] {
    statement(Op::OpKill, {});
    statement(Op::OpLabel, {bound_++});
  });
}

void ShaderEditor::when(Id condition, const std::function<void()>& body) {
  const Id inside = bound_++;
  const Id after = bound_++;
  statement(Op::OpSelectionMerge, {after, 0});
  statement(Op::OpBranchConditional, {condition, inside, after});
  statement(Op::OpLabel, {inside});
  body();
  statement(Op::OpBranch, {after});
  statement(Op::OpLabel, {after});
}

void ShaderEditor::flatten_numbers(Id value, Id scalar, uint32_t count, Words& words) {
  const Instruction kind = type_of(scalar);
  const bool real = kind.op == Op::OpTypeFloat;
  // With only the 16-bit storage capability, a vector can be converted but not taken apart.
  if (kind.op != Op::OpTypeBool && kind[0] < 32) {
    const Op convert = real ? Op::OpFConvert : kind[1] != 0 ? Op::OpSConvert : Op::OpUConvert;
    value = op(convert, real ? float_type(count) : uint_type(count), {value});
    return flatten_numbers(value, real ? float_type() : uint_type(), count, words);
  }
  for (uint32_t index = 0; index < count; ++index) {
    const Id one = count == 1 ? value : op(Op::OpCompositeExtract, scalar, {value, index});
    if (kind.op == Op::OpTypeBool) {
      words.push_back(op(Op::OpSelect, uint_type(), {one, constant(1), constant(0)}));
    } else if (kind[0] == 64) {
      flatten_numbers(op(Op::OpBitcast, uint_type(2), {one}), uint_type(), 2, words);
    } else {
      words.push_back(scalar == uint_type() ? one : op(Op::OpBitcast, uint_type(), {one}));
    }
  }
}

void ShaderEditor::flatten(Id value, Id type, Words& words) {
  const Instruction kind = type_of(type);
  if (kind.op == Op::OpTypeVector) return flatten_numbers(value, kind[0], std::min(kind[1], 4U), words);
  if (kind.op != Op::OpTypeStruct && kind.op != Op::OpTypeMatrix && kind.op != Op::OpTypeArray)
    return flatten_numbers(value, type, 1, words);
  // The only arrays that are declared here have one element.
  const size_t count = kind.op == Op::OpTypeStruct   ? kind.operands.size()
                       : kind.op == Op::OpTypeMatrix ? kind[1]
                       : own_types_.contains(type)   ? 1
                                                     : shader_.integer(kind[1]).value_or(0);
  for (uint32_t index = 0; index < std::min(count, most_scalars); ++index) {
    const Id part = kind[kind.op == Op::OpTypeStruct ? index : 0];
    flatten(op(Op::OpCompositeExtract, part, {value, index}), part, words);
  }
}

Words ShaderEditor::load(const Varying& varying) {
  Id pointer = varying.variable;
  if (varying.member) {
    const uint32_t storage = shader_.binary().definition(varying.variable)[2];
    pointer = op(Op::OpAccessChain, declare(Op::OpTypePointer, {storage, varying.type}),
                 {varying.variable, constant(*varying.member)});
  }
  Words words;
  flatten(op(Op::OpLoad, varying.type, {pointer}), varying.type, words);
  return words;
}

Words ShaderEditor::load(spv::BuiltIn built_in, Id type) {
  for (const Varying& input : varyings(StorageClass::Input)) {
    if (input.scalars[0].built_in == word(built_in)) return load(input);
  }
  const Id variable = add_variable(StorageClass::Input, type);
  decorate(variable, {}, Decoration::BuiltIn, {word(built_in)});
  const bool integer = type_of(type).op == Op::OpTypeInt || type_of(type).op == Op::OpTypeArray;
  if (integer && entry_.as<spv::ExecutionModel>(0) == spv::ExecutionModel::Fragment)
    decorate(variable, {}, Decoration::Flat);
  return load(Varying{.variable = variable, .type = type});
}

Id ShaderEditor::pointer_into(uint64_t address, Id index, std::optional<Id> component) {
  constexpr uint32_t storage = word(StorageClass::PhysicalStorageBuffer);
  if (array_pointer_type_ == 0) {
    require(spv::Capability::PhysicalStorageBufferAddresses);
    const Id array = declare(Op::OpTypeRuntimeArray, {uint_type(4)});
    const Id block = declare(Op::OpTypeStruct, {array});
    decorate(array, {}, Decoration::ArrayStride, {16});
    decorate(block, {}, Decoration::Block);
    decorate(block, 0, Decoration::Offset, {0});
    array_pointer_type_ = declare(Op::OpTypePointer, {storage, block});
  }
  const Id halves =
      op(Op::OpCompositeConstruct, uint_type(2), {constant(word(address)), constant(word(address >> 32))});
  Words chain{op(Op::OpBitcast, array_pointer_type_, {halves}), constant(0), index};
  if (component) chain.push_back(*component);
  return op(Op::OpAccessChain, declare(Op::OpTypePointer, {storage, uint_type(component ? 1 : 4)}), chain);
}

void ShaderEditor::write_entry_point(const Instruction& original, Words& out) const {
  Words operands =
      joined({}, original.operands.first(std::min(original.operands.size(), 2 + string_words(original.string_at(2)))));
  if (function_ != 0) operands[1] = function_;
  append(out, Op::OpEntryPoint, joined(operands, interface_));
  for (const spv::ExecutionMode mode : added_modes_) append(out, Op::OpExecutionMode, Words{operands[1], word(mode)});
}

Words ShaderEditor::finish() const {
  Words out = joined({}, shader_.binary().words().first(5));
  out[1] = std::max(out[1], least_version);
  out[3] = bound_;
  for (const spv::Capability capability : capabilities_) append(out, Op::OpCapability, Words{word(capability)});
  if (array_pointer_type_ != 0) append(out, Op::OpExtension, spirv::string_words(addresses_extension));

  bool annotated = false;
  bool declared = false;
  for (const Instruction& one : shader_.binary().instructions()) {
    if (!annotated && !spirv::precedes_types(one.op) && !std::exchange(annotated, true))
      out = joined(std::move(out), annotations_);
    if (one.op == Op::OpFunction && !std::exchange(declared, true)) out = joined(std::move(out), globals_);
    switch (one.op) {
      case Op::OpCapability: continue;
      case Op::OpEntryPoint:
        if (one.operands.data() == entry_.operands.data()) write_entry_point(one, out);
        continue;
      case Op::OpExecutionMode:
      case Op::OpExecutionModeId:
        if (one[0] == shader_.function() && (one.op != Op::OpExecutionMode || has_mode(one.as<spv::ExecutionMode>(1))))
          append(out, one.op, joined({function_ != 0 ? function_ : one[0]}, one.from(1)));
        continue;
      case Op::OpMemoryModel:
        if (array_pointer_type_ == 0) break;
        append(out, one.op, Words{word(spv::AddressingModel::PhysicalStorageBuffer64), one[1]});
        continue;
      case Op::OpDecorate:
      case Op::OpMemberDecorate:
        if (dropped_.contains({one[0], one.as<Decoration>(one.op == Op::OpDecorate ? 1 : 2)})) continue;
        break;
      default: break;
    }
    append(out, one.op, one.operands);
  }
  if (function_ == 0) return out;
  out = joined(std::move(out), code_);
  append(out, Op::OpReturn, {});
  append(out, Op::OpFunctionEnd, {});
  return out;
}

}  // namespace gpuwhy::probe
