#include "probe/subjects.h"

#include <numeric>

#include "probe/fragments.h"

namespace gpuwhy::probe {
namespace {

using namespace vulkan;
using interpreter::InputRequest;

uint64_t bits_of(double value, const InputRequest& request) {
  if (request.number != interpreter::Number::real) {
    const auto whole = static_cast<uint64_t>(std::abs(value) < 0x1p62 ? static_cast<int64_t>(value) : 0);
    return request.bits < 64 ? whole & ((uint64_t{1} << request.bits) - 1) : whole;
  }
  if (request.bits == 16) return std::bit_cast<uint16_t>(static_cast<_Float16>(value));
  return request.bits == 32 ? std::bit_cast<uint32_t>(static_cast<float>(value)) : std::bit_cast<uint64_t>(value);
}

std::optional<uint64_t> attribute_scalar(const std::vector<VertexAttribute>& attributes, const FetchedVertex& vertex,
                                         const InputRequest& request) {
  const bool wide = request.bits == 64;
  uint32_t channel = wide ? request.component / 2 : request.component;
  auto found = std::ranges::find(attributes, request.location, &VertexAttribute::location);
  // Three or four 64-bit channels take two locations.
  if (found == attributes.end() && wide) {
    found = std::ranges::find(attributes, request.location - 1, &VertexAttribute::location);
    channel += 2;
  }
  if (found == attributes.end() || !found->unknown.empty() || channel > 3) return std::nullopt;
  const AttributeValue& value = vertex.values[found - attributes.begin()];
  if (value.bytes.empty() && found->buffer != ObjectId::none) return std::nullopt;
  if (wide && size_t{channel} * 8 + 8 <= value.bytes.size()) return load<uint64_t>(&value.bytes[size_t{channel} * 8]);
  return bits_of(value.value[channel], request);
}

}  // namespace

Result<Subject> fragment_subject(ShaderRunner& runner, VkOffset2D pixel, uint32_t layer, uint32_t ordinal) {
  const auto quad =
      std::make_shared<const Quad>(TRY(fragment_inputs(runner.replayer(), runner.work().event, pixel, layer, ordinal)));
  const auto input = [quad](uint32_t lane, const InputRequest& request) -> std::optional<uint64_t> {
    if (lane >= quad->lanes.size() || request.at != InputRequest::At::declared) return std::nullopt;
    const auto found = std::ranges::find_if(quad->lanes[lane], [&](const ShaderScalar& one) {
      return one.location == request.location && one.component == request.component && one.vertex == request.vertex;
    });
    return found != quad->lanes[lane].end() ? std::optional(found->raw) : std::nullopt;
  };
  const auto built_in = [quad](uint32_t lane, uint32_t number, uint32_t element) -> std::optional<uint32_t> {
    const ShaderScalar* found = lane < quad->lanes.size() ? at_built_in(quad->lanes[lane], number, element) : nullptr;
    return found != nullptr ? std::optional(static_cast<uint32_t>(found->raw)) : std::nullopt;
  };
  return Subject{{.lane = quad->lane, .helpers = quad->helpers, .subgroup_size = runner.subgroup_size()},
                 {input, built_in, layer}};
}

Result<VertexSubject> vertex_subject(ShaderRunner& runner, VertexFetch& fetch, const VertexNumber& number) {
  const FetchedVertex vertex = TRY(fetch.fetch(number.draw, number.instance, number.vertex)).front();
  if (vertex.status == FetchedVertex::Status::restart)
    return fail("vertex {} only restarts the strip, so no shader runs for it; choose another", number.vertex);
  if (vertex.status != FetchedVertex::Status::fetched) {
    return fail("the index of vertex {} lies beyond the index buffer; see the draw's range with `gpuwhy state`",
                number.vertex);
  }
  const OpenPass* pass = runner.work().state.execution().pass();
  const uint32_t views = std::max(pass != nullptr ? pass->current().view_mask : 0, 1U);
  if (number.view >= 32 || (views >> number.view & 1) == 0)
    return fail("the draw has no view {}; give --layer {}", number.view, std::countr_zero(views));

  const VertexChoice choice{vertex.vertex_index, vertex.instance_index, static_cast<uint32_t>(number.draw),
                            number.view};
  const auto input = [attributes = fetch.attributes(), vertex](uint32_t, const InputRequest& request) {
    return attribute_scalar(attributes, vertex, request);
  };
  const auto built_in = [choice, draw = fetch.draws()[number.draw]](uint32_t, uint32_t which,
                                                                    uint32_t) -> std::optional<uint32_t> {
    switch (static_cast<spv::BuiltIn>(which)) {
      case spv::BuiltIn::VertexIndex: return choice.vertex_index;
      case spv::BuiltIn::InstanceIndex: return choice.instance_index;
      case spv::BuiltIn::DrawIndex: return choice.draw_index;
      case spv::BuiltIn::ViewIndex: return choice.view;
      case spv::BuiltIn::BaseVertex: return static_cast<uint32_t>(draw.base_vertex);
      case spv::BuiltIn::BaseInstance: return draw.base_instance;
      case spv::BuiltIn::DeviceIndex: return 0;
      default: return std::nullopt;
    }
  };
  return VertexSubject{{{.subgroup_size = runner.subgroup_size()}, {input, built_in}}, choice, vertex};
}

Result<std::vector<uint64_t>> corners_of(VertexFetch& fetch, uint64_t draw, VkPrimitiveTopology topology,
                                         uint64_t primitive) {
  // How many vertices a primitive takes, and how many more each next one does. Numbered as the topologies.
  constexpr auto shapes = std::to_array<std::array<uint64_t, 2>>(
      {{1, 1}, {2, 2}, {2, 1}, {3, 3}, {3, 1}, {3, 1}, {4, 4}, {4, 1}, {6, 6}, {6, 2}});
  if (static_cast<size_t>(topology) >= shapes.size() || draw >= fetch.draws().size()) return std::vector<uint64_t>{};
  const auto [size, stride] = shapes[topology];
  uint64_t start = 0;  // of the strip
  if (fetch.is_indexed() && size != stride) {
    constexpr uint64_t page = 4096;
    const uint64_t count = fetch.draws()[draw].count;
    const auto end = [&] { return std::min(count, start + primitive * stride + size); };
    for (uint64_t next = 0; next < end();) {
      for (const FetchedVertex& vertex : TRY(fetch.fetch(draw, 0, next, std::min(page, end() - next)))) {
        if (vertex.status == FetchedVertex::Status::restart) {
          if (next - start >= size) primitive -= (next - start - size) / stride + 1;
          start = next + 1;
        }
        ++next;
      }
    }
  }
  std::vector<uint64_t> corners(size);
  std::ranges::iota(corners, start + primitive * stride);
  if (topology == VK_PRIMITIVE_TOPOLOGY_TRIANGLE_FAN) corners[0] = start;
  return corners;
}

Result<Grid> Grid::of(ShaderRunner& runner) {
  Grid grid{.size = runner.program().workgroup_size()};
  const CallRef call = *runner.work().call;
  if (const auto* plain = call.as<args::vkCmdDispatch>()) {
    grid.groups = {plain->groupCountX, plain->groupCountY, plain->groupCountZ};
  } else if (const auto* based = call.as<args::vkCmdDispatchBase>()) {
    grid.base = {based->baseGroupX, based->baseGroupY, based->baseGroupZ};
    grid.groups = {based->groupCountX, based->groupCountY, based->groupCountZ};
  } else if (const auto* indirect = call.as<args::vkCmdDispatchIndirect>()) {
    std::array<uint8_t, sizeof grid.groups> bytes{};
    if (!TRY(runner.host().contents().read(id_in(indirect->buffer), indirect->offset, bytes)))
      return fail("the dispatch's arguments lie beyond their buffer; check the program with `gpuwhy validate`");
    grid.groups = std::bit_cast<std::array<uint32_t, 3>>(bytes);
  } else {
    return fail("the threads of {} cannot be run; choose a compute dispatch", call.name());
  }
  return grid;
}

Result<Subject> thread_subject(const ShaderRunner& runner, const Grid& grid, const Thread& thread) {
  if (grid.is_empty()) {
    return fail("event {} dispatches {}x{}x{} workgroups, so no thread runs; choose another dispatch",
                std::to_underlying(runner.work().event), grid.groups[0], grid.groups[1], grid.groups[2]);
  }
  Subject subject{{.workgroups = grid.groups, .subgroup_size = runner.subgroup_size()}};
  for (const size_t axis : {2, 1, 0}) {
    if (thread[axis] - grid.first(axis) >= grid.count(axis)) {
      const auto last = [&](size_t one) { return grid.first(one) + grid.count(one) - 1; };
      return fail("thread {},{},{} is outside the dispatch; choose one from {},{},{} to {},{},{}", thread[0], thread[1],
                  thread[2], grid.first(0), grid.first(1), grid.first(2), last(0), last(1), last(2));
    }
    subject.invocation.workgroup[axis] = thread[axis] / grid.size[axis];
    subject.invocation.lane = subject.invocation.lane * grid.size[axis] + thread[axis] % grid.size[axis];
  }
  return subject;
}

}  // namespace gpuwhy::probe
