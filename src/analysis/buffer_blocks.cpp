#include "analysis/buffer_blocks.h"

#include "analysis/uses.h"
#include "analysis/work_state.h"
#include "spirv/blocks.h"

namespace gpuwhy::analysis {
namespace {

using namespace vulkan;

constexpr size_t most_blocks = 16;
constexpr uint64_t page_bytes = 1 << 16;

// The array with no fixed length that ends a block.
struct OpenArray {
  std::string name;
  uint64_t offset = 0;
  uint64_t stride = 0;
};

std::optional<OpenArray> open_array_of(const spirv::Shader& shader, spirv::Id block) {
  const std::span<const uint32_t> members = shader.binary().definition(block).from(1);
  if (members.empty() || shader.binary().definition(members.back()).op != spv::Op::OpTypeRuntimeArray)
    return std::nullopt;
  const spirv::Annotation member = shader.annotations().of_member(block, members.size() - 1);
  const uint64_t stride = shader.annotations().of(members.back()).array_stride.value_or(0);
  if (!member.offset || stride == 0) return std::nullopt;
  return OpenArray{member.name.empty() ? std::format("_{}", members.size() - 1) : std::string(member.name),
                   *member.offset, stride};
}

Result<Json> values_of(const spirv::Shader& shader, spirv::Id block, ByteRange range, const BlockQuestion& question) {
  // The reader is shown a block whose array has only the elements that are wanted.
  const std::optional<OpenArray> array = open_array_of(shader, block);
  const uint64_t total = array ? (range.size() - std::min(array->offset, range.size())) / array->stride : 0;
  const uint64_t first = std::min(question.first_element, total);
  const uint64_t size =
      array ? std::min(range.size(), array->offset + std::min(question.elements, total - first) * array->stride)
            : range.size();
  std::map<uint64_t, Result<Bytes>> pages;
  const auto read = [&](uint64_t offset, std::span<uint8_t> into) {
    if (array && offset >= array->offset) offset += first * array->stride;
    for (uint8_t& byte : into) {
      const uint64_t start = offset / page_bytes * page_bytes;
      const auto [page, added] = pages.try_emplace(start);
      if (added)
        page->second = question.read(ByteRange{start, std::min(start + page_bytes, range.size())}.shifted(range.begin));
      if (!page->second) return false;
      byte = page->second->at(offset++ - start);
    }
    return true;
  };
  spirv::BlockValues decoded = read_block(shader, block, {size, read}, UINT64_MAX);
  for (const auto& [start, page] : pages) {
    if (!page) return std::unexpected(page.error());
  }
  Json json{{"values", std::move(decoded.values)}, {"array", nullptr}};
  if (array) json["array"] = {{"name", array->name}, {"first", first}, {"total", total}, {"stride", array->stride}};
  if (!decoded.shortened.empty()) json["shortened"] = std::move(decoded.shortened);
  return json;
}

// The bytes of the buffer that each slot of a binding shows.
std::map<uint32_t, ByteRange> ranges_in(WorkState& work, const spirv::UsedBinding& used, const Buffer& buffer) {
  std::map<uint32_t, ByteRange> ranges;
  if (used.declared.set >= work.point->sets.size()) return ranges;
  const BoundSet& bound = work.point->sets[used.declared.set];
  const DescriptorSet* set =
      serves(bound, used.declared.set, work.program->layout) ? work.state.contents_of(bound) : nullptr;
  const auto held = set != nullptr ? work.catalog.layouts.binding_of(*set, used.declared.binding) : std::nullopt;
  if (!held) return ranges;
  uint64_t first_offset = 0;
  for (const SetLayout::Binding& earlier : std::span(set->layout->bindings.data(), held->declared)) {
    if (is_dynamic(earlier.type)) first_offset += earlier.count;
  }
  for (uint32_t index = 0; index < held->end(); ++index) {
    const Descriptor descriptor = held->at(index);
    const bool reached = used.computes_index || used.elements.empty() || used.elements.contains(index);
    if (descriptor.resource != buffer.id || !reached) continue;
    const bool moved = is_dynamic(descriptor.type) && first_offset + index < bound.dynamic_offsets.size();
    const ByteRange written = buffer.range(descriptor.offset, descriptor.range);
    ranges[index] =
        buffer.range(written.begin + (moved ? bound.dynamic_offsets[first_offset + index] : 0), written.size());
  }
  return ranges;
}

Result<Json> blocks_at(const capture::Capture& capture, const capture::Event& event, const BlockQuestion& question) {
  Json blocks = Json::array();
  if (!event.program) return blocks;
  const std::unique_ptr<WorkState> work = TRY(WorkState::at(capture, event.id));
  const auto* buffer = work->catalog.objects.find<Buffer>(vulkan_id(question.buffer));
  for (const Stage& stage : work->program->stages) {
    const Result<spirv::Shader> shader = work->catalog.programs.shader_of(stage);
    if (!shader || buffer == nullptr) continue;
    for (const spirv::UsedBinding& used : (*stage.interface)->bindings) {
      if (used.declared.kind != "uniform buffer" && used.declared.kind != "storage buffer") continue;
      for (const auto& [index, range] : ranges_in(*work, used, *buffer)) {
        if (blocks.size() == most_blocks) return blocks;
        Json block{{"name", used.declared.name},
                   {"kind", used.declared.kind},
                   {"set", used.declared.set},
                   {"binding", used.declared.binding},
                   {"index", index},
                   {"offset", range.begin},
                   {"size", range.size()}};
        block.update(TRY(values_of(*shader, used.block, range, question)));
        // Stages mostly declare a block alike.
        if (!std::ranges::contains(blocks, block)) blocks.push_back(std::move(block));
      }
    }
  }
  return blocks;
}

Result<std::optional<EventId>> nearest_binder(const capture::Capture& capture, const BlockQuestion& question) {
  const UseIndex index = TRY(find_uses(capture));
  const UseStream next =
      index
          .of_objects({&question.buffer, 1},
                      [](const Use& use) {
                        return (use.how == How::uniform || use.how == How::storage) && use.via == capture::ObjectId{0};
                      })
          .next;
  std::optional<EventId> nearest;
  for (auto use = next(); use && (!nearest || use->event <= question.event); use = next()) nearest = use->event;
  return nearest;
}

}  // namespace

Result<Json> buffer_blocks(const capture::Capture& capture, const BlockQuestion& question) {
  capture::Event event = TRY(capture.event(question.event));
  Json blocks = TRY(blocks_at(capture, event, question));
  if (const auto other = blocks.empty() ? TRY(nearest_binder(capture, question)) : std::nullopt) {
    event = TRY(capture.event(*other));
    blocks = TRY(blocks_at(capture, event, question));
  }
  return Json{
      {"typed_by", blocks.empty() ? Json() : Json{{"event", event.id}, {"name", event.name}, {"path", event.path}}},
      {"blocks", std::move(blocks)}};
}

}  // namespace gpuwhy::analysis
