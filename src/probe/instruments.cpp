#include "probe/instruments.h"

#include <algorithm>

namespace gpuwhy::probe {
namespace {

using spirv::Id;
using spv::BuiltIn;
using spv::Capability;
using spv::Decoration;
using spv::Op;
using spv::StorageClass;

// The buffer is an array of uvec4.
constexpr uint32_t vector_bytes = 16;
constexpr uint32_t header_vectors = sizeof(ReportHeader) / vector_bytes;
constexpr uint32_t fragment_vectors = sizeof(FragmentRecord) / vector_bytes;
constexpr auto aligned = static_cast<uint32_t>(spv::MemoryAccessMask::Aligned);

// An editor whose new function writes to the report.
class Reporter : public ShaderEditor {
 public:
  Reporter(const spirv::Shader& shader, uint64_t address) : ShaderEditor(shader), address_(address) {}

  Id binary(Op operation, Id left, Id right) { return op(operation, uint_type(), {left, right}); }
  Id scalar(BuiltIn built_in) { return load(built_in, uint_type())[0]; }
  Id header(size_t offset) {
    const Id pointer = pointer_into(address_, constant(offset / vector_bytes), constant(offset % vector_bytes / 4));
    return op(Op::OpLoad, uint_type(), {pointer, aligned, 4});
  }

  Id atomic(Op operation, Id vector, Id component, Id value) {
    const auto scope = uses_vulkan_memory_model() ? spv::Scope::QueueFamily : spv::Scope::Device;
    return op(operation, uint_type(),
              {pointer_into(address_, vector, component), constant(std::to_underlying(scope)), constant(0), value});
  }

  void store(Id first_vector, uint32_t offset, Words words) {
    words.resize(round_up(words.size(), 4), constant(0));
    for (auto four = words.begin(); four != words.end(); four += 4) {
      const Id vector = op(Op::OpCompositeConstruct, uint_type(4), {four, four + 4});
      const Id pointer = pointer_into(address_, binary(Op::OpIAdd, first_vector, constant(offset++)));
      statement(Op::OpStore, {pointer, vector, aligned, vector_bytes});
    }
  }

  // Those that find no room share the last place.
  Id new_record(uint32_t record_bytes) {
    const Id number = atomic(Op::OpAtomicIAdd, constant(0), constant(0), constant(1));
    const Id last = constant((report_bytes - sizeof(ReportHeader)) / record_bytes - 1);
    const Id kept = op(Op::OpSelect, uint_type(), {op(Op::OpULessThan, bool_type(), {number, last}), number, last});
    return binary(Op::OpIAdd, binary(Op::OpIMul, kept, constant(record_bytes / vector_bytes)),
                  constant(header_vectors));
  }

  Id pixel_number(Id width) {
    const Words coord = load(BuiltIn::FragCoord, float_type(4));
    const auto whole = [&](Id bits) {
      return op(Op::OpConvertFToU, uint_type(), {op(Op::OpBitcast, float_type(), {bits})});
    };
    return binary(Op::OpIAdd, binary(Op::OpIMul, whole(coord[1]), width), whole(coord[0]));
  }

  Id layer(const FragmentSources& sources) {
    if (!sources.view && !sources.layer) return constant(0);
    require(sources.view ? Capability::MultiView : Capability::Geometry);
    return scalar(sources.view ? BuiltIn::ViewIndex : BuiltIn::Layer);
  }

  // The words of a FragmentRecord that is not finished.
  Words fragment(const FragmentSources& sources) {
    require(Capability::DerivativeControl);
    if (sources.primitive) require(Capability::Geometry);
    if (sources.viewport) require(Capability::MultiViewport);
    Words words = load(BuiltIn::FragCoord, float_type(4));
    const Id depth = op(Op::OpBitcast, float_type(), {words[2]});
    for (const Op slope : {Op::OpDPdxFine, Op::OpDPdyFine})
      words.push_back(op(Op::OpBitcast, uint_type(), {op(slope, float_type(), {depth})}));
    words.push_back(load(BuiltIn::FrontFacing, bool_type())[0]);
    words.push_back(load(BuiltIn::SampleMask, declare(Op::OpTypeArray, {uint_type(), constant(1)}))[0]);
    words.push_back(sources.primitive ? scalar(BuiltIn::PrimitiveId) : constant(0));
    Words numbers(2, constant(0));
    if (sources.numbers) {
      const Id input = add_variable(StorageClass::Input, uint_type(4));
      decorate(input, {}, Decoration::Location, {*sources.numbers});
      decorate(input, {}, Decoration::Flat);
      numbers = load(Varying{.variable = input, .type = uint_type(4)});
    }
    words.insert(words.end(), {numbers[0], numbers[1], layer(sources)});
    words.push_back(sources.viewport ? scalar(BuiltIn::ViewportIndex) : constant(0));
    return words;
  }

  Id subdraw(bool draw_index) {
    if (!draw_index) return constant(0);
    require(Capability::DrawParameters);
    return scalar(BuiltIn::DrawIndex);
  }

  Id add_numbers(uint32_t location, bool draw_index) {
    const Id output = add_variable(StorageClass::Output, uint_type(4));
    decorate(output, {}, Decoration::Location, {location});
    decorate(output, {}, Decoration::Flat);
    const Words numbers{scalar(BuiltIn::InstanceIndex), subdraw(draw_index), scalar(BuiltIn::VertexIndex), constant(0)};
    statement(Op::OpStore, {output, op(Op::OpCompositeConstruct, uint_type(4), numbers)});
    call_original();
    return output;
  }

  // By their bits, since a compiler may take it that no float is a NaN.
  void keep(Only only) {
    if (only == Only{}) return;
    const Id infinity = constant(0x7f800000);
    const Op misses = !only.nans ? Op::OpINotEqual : only.infinities ? Op::OpULessThan : Op::OpULessThanEqual;
    Id none = op(Op::OpIEqual, bool_type(), {infinity, infinity});
    for (const Varying& output : varyings(StorageClass::Output)) {
      const ShaderScalar& kind = output.scalars[0];
      if (!kind.location || kind.number != ShaderScalar::Number::real || kind.bits == 64) continue;
      for (const Id bits : load(output)) {
        const Id size = binary(Op::OpBitwiseAnd, bits, constant(0x7fffffff));
        none = op(Op::OpLogicalAnd, bool_type(), {none, op(misses, bool_type(), {size, infinity})});
      }
    }
    discard_when(none);
  }

  Words load_all(const std::vector<Varying>& all) {
    Words words;
    for (const Varying& one : all) {
      const Words more = load(one);
      words.insert(words.end(), more.begin(), more.end());
    }
    return words;
  }

 private:
  uint64_t address_;
};

ShaderValues scalars_of(const std::vector<Varying>& all) {
  ShaderValues scalars;
  for (const Varying& one : all) scalars.insert(scalars.end(), one.scalars.begin(), one.scalars.end());
  return scalars;
}

uint32_t bytes_of_vectors(const ShaderValues& scalars) {
  uint64_t words = 0;
  for (const ShaderScalar& scalar : scalars) words += scalar.bits == 64 ? 2 : 1;
  return round_up(words * 4, vector_bytes);
}

bool is_built_in(const Varying& varying, BuiltIn built_in) {
  return varying.scalars[0].built_in == std::to_underlying(built_in);
}

}  // namespace

Instrumented recording_outputs(const spirv::Shader& fragment, const FragmentSources& sources) {
  Reporter shader(fragment, sources.address);
  const std::vector<Varying> outputs = shader.varyings(StorageClass::Output);
  Instrumented result{.scalars = scalars_of(outputs)};
  result.record_bytes = sizeof(FragmentRecord) + bytes_of_vectors(result.scalars);

  const Words start = shader.fragment(sources);
  const Id record = shader.new_record(result.record_bytes);
  shader.store(record, 0, start);
  // The bit of front faces is 1, and that of back faces 2.
  const Id face = shader.binary(Op::OpISub, shader.constant(2), start[offsetof(FragmentRecord, front_facing) / 4]);
  const Id skipped = shader.binary(Op::OpBitwiseAnd, face, shader.header(offsetof(ReportHeader, skipped_faces)));
  shader.when(shader.op(Op::OpIEqual, shader.bool_type(), {skipped, shader.constant(0)}), [&] {
    shader.call_original();
    shader.store(record, fragment_vectors - 1, {start.back(), shader.constant(1)});
    shader.store(record, fragment_vectors, shader.load_all(outputs));
  });
  result.code = shader.finish();
  return result;
}

Instrumented recording_inputs(const spirv::Shader& fragment, const FragmentSources& sources) {
  Reporter shader(fragment, sources.address);
  std::vector<Varying> inputs = shader.varyings(StorageClass::Input);
  std::erase_if(inputs, [](const Varying& one) {
    return is_built_in(one, BuiltIn::FragCoord) || is_built_in(one, BuiltIn::HelperInvocation);
  });
  Instrumented result{.scalars = scalars_of(inputs)};
  Words words = shader.load_all(inputs);
  const Words start = shader.fragment(sources);
  for (uint32_t element = 0; element < 4; ++element) {
    words.push_back(start[element]);
    result.scalars.push_back(
        {.name = "gl_FragCoord", .built_in = std::to_underlying(BuiltIn::FragCoord), .element = element});
  }
  words.push_back(shader.load(BuiltIn::HelperInvocation, shader.bool_type())[0]);
  result.scalars.push_back({.name = "gl_HelperInvocation",
                            .built_in = std::to_underlying(BuiltIn::HelperInvocation),
                            .number = ShaderScalar::Number::boolean});

  // A helper lane cannot store, so each fragment stores for its whole quad.
  shader.require(Capability::GroupNonUniform);
  shader.require(Capability::GroupNonUniformQuad);
  const Id scope = shader.constant(std::to_underlying(spv::Scope::Subgroup));
  Words lanes;
  for (const Id own : words) {
    for (uint32_t lane = 0; lane < 4; ++lane)
      lanes.push_back(
          shader.op(Op::OpGroupNonUniformQuadBroadcast, shader.uint_type(), {scope, own, shader.constant(lane)}));
  }
  result.record_bytes = sizeof(FragmentRecord) + words.size() * vector_bytes;
  const Id record = shader.new_record(result.record_bytes);
  shader.store(record, 0, start);
  shader.store(record, fragment_vectors, lanes);
  result.code = shader.finish();
  return result;
}

Instrumented marking(const spirv::Shader& fragment, const FragmentSources& sources, Only only) {
  Reporter shader(fragment, sources.address);
  shader.set_mode(spv::ExecutionMode::EarlyFragmentTests, true);
  shader.call_original();
  shader.keep(only);
  const Id pixel = shader.pixel_number(shader.header(offsetof(ReportHeader, width)));
  const auto field = [&](uint32_t shift, uint32_t mask) {
    return shader.binary(Op::OpBitwiseAnd, shader.binary(Op::OpShiftRightLogical, pixel, shader.constant(shift)),
                         shader.constant(mask));
  };
  const Id wanted = shader.header(offsetof(ReportHeader, layer));
  shader.when(shader.op(Op::OpIEqual, shader.bool_type(), {shader.layer(sources), wanted}), [&] {
    shader.atomic(Op::OpAtomicOr, shader.binary(Op::OpIAdd, field(7, ~0U), shader.constant(header_vectors)),
                  field(5, 3), shader.binary(Op::OpShiftLeftLogical, shader.constant(1), field(0, 31)));
  });
  return {shader.finish()};
}

Instrumented counting(const spirv::Shader& fragment, uint64_t address, Counting how) {
  Reporter shader(fragment, address);
  if (how.early_tests) shader.set_mode(spv::ExecutionMode::EarlyFragmentTests, true);
  const Id vector = shader.binary(Op::OpIAdd, shader.pixel_number(shader.header(0)), shader.constant(1));
  shader.atomic(Op::OpAtomicIAdd, vector, shader.constant(how.component), shader.constant(1));
  shader.call_original();
  return {shader.finish()};
}

Instrumented flat(const spirv::Shader& fragment) {
  ShaderEditor shader(fragment);
  shader.set_mode(spv::ExecutionMode::DepthReplacing, false);
  shader.statement(Op::OpNop, {});
  for (const Varying& output : shader.varyings(StorageClass::Output)) {
    if (output.scalars[0].location && !output.member)
      shader.statement(Op::OpStore, {output.variable, shader.zero(output.type)});
  }
  return {shader.finish()};
}

Instrumented with_late_tests(const spirv::Shader& fragment, Only only) {
  Reporter shader(fragment, 0);
  if (only != Only{}) {
    shader.call_original();
    shader.keep(only);
  }
  shader.set_mode(spv::ExecutionMode::EarlyFragmentTests, false);
  shader.set_mode(spv::ExecutionMode::PostDepthCoverage, false);
  return {shader.finish()};
}

Instrumented with_numbers(const spirv::Shader& vertex, uint32_t location, bool draw_index) {
  Reporter shader(vertex, 0);
  shader.add_numbers(location, draw_index);
  return {shader.finish()};
}

Instrumented recording_vertex(const spirv::Shader& vertex, uint64_t address, bool draw_index, bool view) {
  Reporter shader(vertex, address);
  const std::vector<Varying> outputs = shader.varyings(StorageClass::Output);
  Instrumented result{.scalars = scalars_of(outputs)};
  result.record_bytes = std::max(bytes_of_vectors(result.scalars), vector_bytes);
  shader.call_original();
  const Words own{shader.scalar(BuiltIn::VertexIndex), shader.scalar(BuiltIn::InstanceIndex),
                  shader.subdraw(draw_index), shader.layer({.view = view})};
  Id differences = shader.constant(0);
  for (size_t index = 0; index < own.size(); ++index) {
    const Id wanted = shader.header(offsetof(ReportHeader, vertex) + 4 * index);
    differences = shader.binary(Op::OpBitwiseOr, differences, shader.binary(Op::OpBitwiseXor, own[index], wanted));
  }
  shader.when(shader.op(Op::OpIEqual, shader.bool_type(), {differences, shader.constant(0)}),
              [&] { shader.store(shader.new_record(result.record_bytes), 0, shader.load_all(outputs)); });
  result.code = shader.finish();
  return result;
}

Instrumented feeding_back(const spirv::Shader& last_stage, uint32_t most_bytes, std::optional<uint32_t> numbers,
                          bool draw_index) {
  Reporter shader(last_stage, 0);
  std::vector<Varying> outputs = shader.varyings(StorageClass::Output);
  for (const Varying& output : outputs) {
    for (const Decoration own : {Decoration::XfbBuffer, Decoration::XfbStride, Decoration::Offset}) {
      shader.undecorate(output.variable, own);
      shader.undecorate(output.block, own);
    }
  }
  std::ranges::stable_partition(outputs, [](const Varying& one) { return is_built_in(one, BuiltIn::Position); });

  Instrumented result;
  std::set<Id> variables;
  if (numbers) {
    const Id output = shader.add_numbers(*numbers, draw_index);
    shader.decorate(output, {}, Decoration::Offset, {0});
    variables.insert(output);
    result.record_bytes = vector_bytes;
  }
  for (const Varying& output : outputs) {
    const uint32_t end = result.record_bytes + 4 * output.scalars.size();
    const bool plain = std::ranges::all_of(output.scalars, [](const ShaderScalar& one) { return one.bits == 32; });
    const bool wanted = output.scalars[0].location || is_built_in(output, BuiltIn::Position);
    if (!plain || !wanted || output.stream != 0 || end > most_bytes) continue;
    shader.decorate(output.member ? output.block : output.variable, output.member, Decoration::Offset,
                    {std::exchange(result.record_bytes, end)});
    variables.insert(output.variable);
    result.scalars.insert(result.scalars.end(), output.scalars.begin(), output.scalars.end());
  }
  for (const Id variable : variables) {
    shader.decorate(variable, {}, Decoration::XfbBuffer, {0});
    shader.decorate(variable, {}, Decoration::XfbStride, {result.record_bytes});
  }
  shader.require(Capability::TransformFeedback);
  shader.set_mode(spv::ExecutionMode::Xfb, true);
  result.code = shader.finish();
  return result;
}

}  // namespace gpuwhy::probe
