#include "probe/vertex_fetch.h"

#include "analysis/settings.h"
#include "base/text.h"
#include "image/format.h"
#include "probe/contents.h"
#include "replay/read.h"

namespace gpuwhy::probe {
namespace {

using namespace vulkan;
using analysis::WorkState;
using image::Numeric;

constexpr uint64_t vertex_page_bytes = 1 << 16;
constexpr size_t most_pages = 1024;
constexpr uint32_t most_draws = 1 << 22;

Subdraw unindexed(uint32_t count, uint32_t instances, uint32_t first, uint32_t base_instance) {
  return {count, instances, first, static_cast<int32_t>(first), base_instance};
}

// A location that the vertex shader declares.
struct Slot {
  std::string name;
  std::string type;
};

// A matrix or an array takes a location for each column or element, and a long vector of 64-bit numbers takes two.
std::map<uint32_t, Slot> slots_of(const std::vector<spirv::Varying>& inputs) {
  std::map<uint32_t, Slot> slots;
  for (const auto& [location, name, type] : inputs) {
    const std::string_view element = std::string_view(type).substr(0, type.find('['));
    const size_t matrix = element.find("mat");
    uint64_t count = matrix != std::string_view::npos ? element[matrix + 3] - '0' : 1;
    for (size_t at = type.find('['); at != std::string::npos; at = type.find('[', at + 1)) {
      count *= parse_number<uint32_t>(type.substr(at + 1, type.find(']', at) - at - 1)).value_or(1);
      count = std::min<uint64_t>(count, analysis::most_slots);
    }
    const bool doubled =
        (element.starts_with('d') || element.contains("64")) && (element.ends_with('3') || element.ends_with('4'));
    for (uint32_t index = 0; index < count; ++index) {
      const Slot slot{count > 1 && !name.empty() ? std::format("{}[{}]", name, index) : name, type};
      const auto [entry, added] = slots.try_emplace(location + index * (doubled ? 2 : 1), slot);
      // Variables may share a location, each with its own components.
      if (!added && !name.empty()) entry->second.name += ", " + slot.name;
    }
  }
  return slots;
}

image::AspectLayout layout_of(VkFormat format) {
  return image::aspect_layout(format, VK_IMAGE_ASPECT_COLOR_BIT);
}

// Within its vertex.
uint64_t end_of(const VertexAttribute& attribute) {
  return uint64_t{attribute.offset} + layout_of(attribute.format).block_bytes;
}

std::string attribute_label(const VertexAttribute& attribute) {
  const std::string label = std::format("location {}", attribute.location);
  return attribute.name.empty() ? label : std::format("{} ({})", label, attribute.name);
}

void add_problems(const VertexAttribute& attribute, std::vector<std::string>& problems) {
  if (attribute.type.empty()) return;
  if (!attribute.unknown.empty()) return problems.push_back(attribute_label(attribute) + ": " + attribute.unknown);
  const image::AspectLayout layout = layout_of(attribute.format);
  const char declared = attribute.type.starts_with('u') || attribute.type.starts_with('i') ? attribute.type[0] : 'f';
  const char given = layout.numeric == Numeric::uint ? 'u' : layout.numeric == Numeric::sint ? 'i' : 'f';
  if (declared != given) {
    problems.push_back(std::format("{} is a {} in the shader, which does not match its format {}",
                                   attribute_label(attribute), attribute.type, image::format_name(attribute.format)));
  }
}

// An offset beyond the stride is legal and some translation layers rely on it, so only bytes that two vertices, or two
// attributes of different vertices, would share are suspect.
void check_strides(std::span<const VertexAttribute> attributes, std::vector<std::string>& problems) {
  std::set<uint32_t> reported;
  for (const VertexAttribute& one : attributes) {
    const uint64_t stride = one.step.stride;
    if (stride == 0 || !one.unknown.empty() || one.type.empty()) continue;
    for (const VertexAttribute& other : attributes) {
      if (other.binding != one.binding || other.type.empty()) continue;
      // The first copy of `one`, in a later vertex, that ends after `other` begins.
      const uint64_t end = end_of(one);
      const uint64_t later = other.offset >= end ? (other.offset - end) / stride + 1 : 1;
      if (one.offset + later * stride >= end_of(other)) continue;
      if (!reported.insert(one.binding).second) continue;
      problems.push_back(
          std::format("the stride of binding {} may be too small: at {} bytes, {} shares bytes with {} "
                      "of a later vertex",
                      one.binding, stride, attribute_label(other), attribute_label(one)));
    }
  }
}

Result<std::array<double, 4>> decoded(VkFormat format, const Bytes& bytes) {
  image::Texel value = TRY(image::texel_at({format, VK_IMAGE_ASPECT_COLOR_BIT, 1, 1, bytes}, 0, 0));
  if (layout_of(format).numeric == Numeric::srgb) {
    for (double& channel : std::span(value).first(3)) channel = image::srgb_to_linear(channel);
  }
  return value;
}

std::unexpected<Error> lacks(capture::EventId event, std::string_view what, uint64_t number, uint64_t count) {
  if (count == 0) return fail("event {} has no {} at all; choose another event", std::to_underlying(event), what);
  return fail("event {} has no {} {}; choose one from 0 to {}", std::to_underlying(event), what, number, count - 1);
}

}  // namespace

Result<VertexFetch> VertexFetch::open(replay::Replayer& replayer, WorkState& work) {
  if (!is_draw(work.call->call()) || !work.program->has_stage(VK_SHADER_STAGE_VERTEX_BIT)) {
    return fail(
        "event {} ({}) has no vertex shader, and so no vertices; choose another from `gpuwhy events FILE --kind "
        "draw`",
        std::to_underlying(work.event), work.call->name());
  }
  VertexFetch fetch(replayer, work.event);
  TRY(replayer.seek(before(work.event)));
  if (work.call->name().contains("Indexed")) TRY(fetch.find_indices(work));
  TRY(fetch.read_draws(work));
  TRY(fetch.find_attributes(work));
  TRY(work.catalog.objects.check());
  return fetch;
}

Result<ByteView> VertexFetch::page(ObjectId buffer, uint64_t number) {
  if (const auto known = pages_.find({buffer, number}); known != pages_.end()) return known->second;
  if (pages_.size() >= most_pages) pages_.clear();
  Bytes bytes =
      TRY(replay::read_buffer(*replayer_, buffer, {number * vertex_page_bytes, (number + 1) * vertex_page_bytes}));
  return pages_[{buffer, number}] = std::move(bytes);
}

Result<Bytes> VertexFetch::read(ObjectId buffer, ByteRange range) {
  if (range.end < range.begin || range.end > TRY(replayer_->buffer(buffer))->size) {
    return fail("event {} reads beyond the end of buffer {}; check the program with `gpuwhy validate`",
                std::to_underlying(event_), std::to_underlying(buffer));
  }
  Bytes bytes;
  while (!range.empty()) {
    const ByteView rest = TRY(page(buffer, range.begin / vertex_page_bytes)).subspan(range.begin % vertex_page_bytes);
    const ByteView part = rest.first(std::min(rest.size(), range.size()));
    bytes.insert(bytes.end(), part.begin(), part.end());
    range.begin += part.size();
  }
  return bytes;
}

Result<void> VertexFetch::read_indirect(VkBuffer buffer, uint64_t offset, uint32_t count, uint32_t stride) {
  if (count > most_draws) {
    return fail("event {} makes {} draws, and at most {} can be read; check its count with `gpuwhy event`",
                std::to_underlying(event_), count, most_draws);
  }
  const uint64_t size = is_indexed() ? sizeof(VkDrawIndexedIndirectCommand) : sizeof(VkDrawIndirectCommand);
  for (; count > 0; --count, offset += stride) {
    const Bytes bytes = TRY(read(id_in(buffer), {offset, offset + size}));
    if (is_indexed()) {
      const auto one = load<VkDrawIndexedIndirectCommand>(bytes.data());
      draws_.push_back({one.indexCount, one.instanceCount, one.firstIndex, one.vertexOffset, one.firstInstance});
    } else {
      const auto one = load<VkDrawIndirectCommand>(bytes.data());
      draws_.push_back(unindexed(one.vertexCount, one.instanceCount, one.firstVertex, one.firstInstance));
    }
  }
  return {};
}

Result<void> VertexFetch::read_draws(WorkState& work) {
  using namespace args;
  const CallRef call = *work.call;
  const auto word_at = [&](VkBuffer buffer, uint64_t offset) -> Result<uint32_t> {
    return load<uint32_t>(TRY(read(id_in(buffer), {offset, offset + sizeof(uint32_t)})).data());
  };
  const auto fixed = [&](const auto& draw) {
    return read_indirect(draw.buffer, draw.offset, draw.drawCount, draw.stride);
  };
  const auto counted = [&](const auto& draw) -> Result<void> {
    const uint32_t count = TRY(word_at(draw.countBuffer, draw.countBufferOffset));
    return read_indirect(draw.buffer, draw.offset, std::min(count, draw.maxDrawCount), draw.stride);
  };
  if (const auto* draw = call.as<vkCmdDrawIndirect>()) return fixed(*draw);
  if (const auto* draw = call.as<vkCmdDrawIndexedIndirect>()) return fixed(*draw);
  if (const auto* draw = call.as<vkCmdDrawIndirectCount>()) return counted(*draw);
  if (const auto* draw = call.as<vkCmdDrawIndexedIndirectCount>()) return counted(*draw);

  if (const auto* plain = call.as<vkCmdDraw>()) {
    draws_ = {unindexed(plain->vertexCount, plain->instanceCount, plain->firstVertex, plain->firstInstance)};
  } else if (const auto* indexed = call.as<vkCmdDrawIndexed>()) {
    draws_ = {{indexed->indexCount, indexed->instanceCount, indexed->firstIndex, indexed->vertexOffset,
               indexed->firstInstance}};
  } else if (const auto* multi = call.as<vkCmdDrawMultiEXT>()) {
    for (const VkMultiDrawInfoEXT& one : items(multi->pVertexInfo, multi->drawCount))
      draws_.push_back(unindexed(one.vertexCount, multi->instanceCount, one.firstVertex, multi->firstInstance));
  } else if (const auto* both = call.as<vkCmdDrawMultiIndexedEXT>()) {
    for (const VkMultiDrawIndexedInfoEXT& one : items(both->pIndexInfo, both->drawCount)) {
      draws_.push_back({one.indexCount, both->instanceCount, one.firstIndex,
                        both->pVertexOffset != nullptr ? *both->pVertexOffset : one.vertexOffset, both->firstInstance});
    }
  } else if (const auto* fed = call.as<vkCmdDrawIndirectByteCountEXT>()) {
    const uint32_t bytes = TRY(word_at(fed->counterBuffer, fed->counterBufferOffset));
    const uint32_t count =
        fed->vertexStride != 0 ? (bytes - std::min(bytes, fed->counterOffset)) / fed->vertexStride : 0;
    draws_ = {unindexed(count, fed->instanceCount, 0, fed->firstInstance)};
  } else {
    return fail("the vertices of a {} cannot be read; choose another draw", call.name());
  }
  return {};
}

Result<void> VertexFetch::find_indices(WorkState& work) {
  const analysis::Bindings& bindings = work.state.bindings();
  if (!bindings.index_buffer) {
    return fail("event {} has no index buffer bound; check the program with `gpuwhy validate`",
                std::to_underlying(event_));
  }
  const VkIndexType type = bindings.index_type;
  index_bytes_ = type == VK_INDEX_TYPE_UINT32 ? 4 : type == VK_INDEX_TYPE_UINT16 ? 2 : 1;
  index_buffer_ = bindings.index_buffer->id;
  if (const auto* buffer = work.catalog.objects.find<Buffer>(index_buffer_))
    indices_ = buffer->range(bindings.index_buffer->offset, bindings.index_buffer->size);
  restarts_ = analysis::is_on(work.state.setting(*work.program, analysis::setting_index("primitive_restart")));
  return {};
}

Result<void> VertexFetch::find_attributes(WorkState& work) {
  const analysis::Program& program = *work.program;
  const analysis::Bindings& bindings = work.state.bindings();
  const Result<spirv::Interface>& interface = *program.stages.front().interface;
  std::map<uint32_t, Slot> slots = interface ? slots_of(interface->inputs) : std::map<uint32_t, Slot>();
  if (!interface) problems_.push_back("the vertex shader's inputs are not known: " + interface.error().message);

  const analysis::VertexInput none;
  const analysis::VertexInput* given = work.state.vertex_input(program);
  const analysis::VertexInput& input = given != nullptr ? *given : none;
  for (const VkVertexInputAttributeDescription& described : input.attributes) {
    VertexAttribute attribute{.location = described.location,
                              .format = described.format,
                              .binding = described.binding,
                              .offset = described.offset};
    if (const auto slot = slots.extract(described.location)) {
      attribute.name = slot.mapped().name;
      attribute.type = slot.mapped().type;
    }
    if (const auto step = input.bindings.find(described.binding); step != input.bindings.end()) {
      attribute.step = step->second;
    } else {
      attribute.unknown = "the vertex layout does not describe its binding";
    }
    if (!program.vertex_input || program.dynamic_strides) {
      const auto stride = bindings.strides.find(described.binding);
      if (stride == bindings.strides.end()) attribute.unknown = "its stride is dynamic, but was not set";
      attribute.step.stride = stride != bindings.strides.end() ? stride->second : 0;
    }
    const auto bound = bindings.vertex_buffers.find(described.binding);
    if (bound == bindings.vertex_buffers.end()) {
      attribute.unknown = std::format("no vertex buffer is bound to binding {}", described.binding);
    } else if (const auto* buffer = work.catalog.objects.find<Buffer>(bound->second.id)) {
      attribute.buffer = buffer->id;
      attribute.bound = buffer->range(bound->second.offset, bound->second.size);
    } else {
      attribute.unknown = std::format("a null buffer is bound to binding {}", described.binding);
    }
    if (layout_of(described.format).block_bytes == 0) attribute.unknown = "its format is not known";
    add_problems(attribute, problems_);
    attributes_.push_back(std::move(attribute));
  }
  for (const auto& [location, slot] : slots) {
    problems_.push_back(std::format("{} is read by the shader, but the vertex layout {}",
                                    attribute_label({.location = location, .name = slot.name}),
                                    given != nullptr ? "lacks it" : "is dynamic and was not set"));
  }
  std::ranges::stable_sort(attributes_, {}, &VertexAttribute::location);
  check_strides(attributes_, problems_);
  return {};
}

Result<std::optional<uint64_t>> VertexFetch::highest_vertex(const Subdraw& draw) {
  std::optional<uint64_t> highest;
  if (!is_indexed()) return draw.count > 0 ? std::optional(uint64_t{draw.first} + draw.count - 1) : highest;
  const uint64_t end = std::min(uint64_t{draw.first} + draw.count, indices_.size() / index_bytes_) * index_bytes_;
  for (uint64_t at = uint64_t{draw.first} * index_bytes_; at < end; at += vertex_page_bytes) {
    const Bytes bytes =
        TRY(read(index_buffer_, ByteRange{at, std::min(at + vertex_page_bytes, end)}.shifted(indices_.begin)));
    for (size_t place = 0; place < bytes.size(); place += index_bytes_) {
      uint32_t index = 0;
      std::memcpy(&index, &bytes[place], index_bytes_);
      if (!is_restart(index))
        highest = std::max<uint64_t>(highest.value_or(0), index + static_cast<uint32_t>(draw.base_vertex));
    }
  }
  return highest;
}

Result<std::vector<std::string>> VertexFetch::overruns(uint64_t draw) {
  std::vector<std::string> problems;
  if (draw >= draws_.size() || draws_[draw].instances == 0) return problems;
  const Subdraw& chosen = draws_[draw];
  TRY(replayer_->seek(before(event_)));
  if (const uint64_t end = uint64_t{chosen.first} + chosen.count; is_indexed() && end > indices_.size() / index_bytes_)
    problems.push_back(
        std::format("it reads {} indices, but the index buffer holds {}", end, indices_.size() / index_bytes_));
  const std::optional<uint64_t> highest = TRY(highest_vertex(chosen));
  for (const VertexAttribute& attribute : attributes_) {
    if (!highest || attribute.type.empty() || !attribute.unknown.empty()) continue;
    const auto [stride, per_instance, divisor] = attribute.step;
    const uint64_t last = per_instance
                              ? uint64_t{chosen.base_instance} + (divisor != 0 ? (chosen.instances - 1) / divisor : 0)
                              : *highest;
    const uint64_t room = attribute.bound.size() - std::min(attribute.bound.size(), end_of(attribute));
    if (end_of(attribute) <= attribute.bound.size() && (stride == 0 || last <= room / stride)) continue;
    std::string problem =
        std::format("{} lies beyond its vertex buffer: {} bytes at a stride of {} do not reach element {}",
                    attribute_label(attribute), attribute.bound.size(), stride, last);
    // Only where the buffer's size says so too, since a wrong count or index is as likely.
    const uint64_t implied = attribute.bound.size() / (last + 1);
    const auto fits = [&](const VertexAttribute& other) {
      return other.binding != attribute.binding || other.type.empty() || end_of(other) <= implied;
    };
    if (implied * (last + 1) == attribute.bound.size() && implied % 4 == 0 && std::ranges::all_of(attributes_, fits))
      problem += std::format("; the stride may be wrong, as one of {} would fill the buffer exactly", implied);
    problems.push_back(std::move(problem));
  }
  return problems;
}

Result<std::vector<FetchedVertex>> VertexFetch::fetch(uint64_t draw, uint64_t instance, uint64_t first_vertex,
                                                      uint64_t count) {
  if (draw >= draws_.size()) return lacks(event_, "draw", draw, draws_.size());
  const Subdraw& chosen = draws_[draw];
  if (instance >= chosen.instances) return lacks(event_, "instance", instance, chosen.instances);
  if (first_vertex > chosen.count || count > chosen.count - first_vertex)
    return lacks(event_, "vertex", std::max<uint64_t>(first_vertex, chosen.count), chosen.count);
  TRY(replayer_->seek(before(event_)));

  std::vector<FetchedVertex> vertices(count);
  for (uint64_t place = chosen.first + first_vertex; FetchedVertex& vertex : vertices) {
    const uint64_t number = place++;
    vertex.vertex_index = number;
    if (is_indexed()) {
      const ByteRange at = ByteRange{0, index_bytes_}.shifted(indices_.begin + number * index_bytes_);
      if (at.end > indices_.end) {
        vertex = {.status = FetchedVertex::Status::index_out_of_range};
        continue;
      }
      uint32_t index = 0;
      std::memcpy(&index, TRY(read(index_buffer_, at)).data(), index_bytes_);
      if (is_restart(index)) {
        vertex = {.status = FetchedVertex::Status::restart, .index = index};
        continue;
      }
      vertex.index = index;
      vertex.vertex_index = index + static_cast<uint32_t>(chosen.base_vertex);
    }
    vertex.instance_index = chosen.base_instance + instance;
    for (const VertexAttribute& attribute : attributes_) {
      const auto [stride, per_instance, divisor] = attribute.step;
      const uint64_t element =
          per_instance ? chosen.base_instance + (divisor != 0 ? instance / divisor : 0) : vertex.vertex_index;
      const uint64_t within = element * stride + attribute.offset;
      const uint64_t size = layout_of(attribute.format).block_bytes;
      AttributeValue& value = vertex.values.emplace_back(attribute.bound.begin + within);
      if (!attribute.unknown.empty() || within > attribute.bound.size() || size > attribute.bound.size() - within)
        continue;
      value.bytes = TRY(read(attribute.buffer, {value.offset, value.offset + size}));
      value.value = TRY(decoded(attribute.format, value.bytes));
    }
  }
  return vertices;
}

}  // namespace gpuwhy::probe
