#include "trim/needs.h"

#include "analysis/objects.h"

namespace gpuwhy::trim {

using namespace vulkan;

void Needs::name(ObjectId id) {
  if (id == ObjectId::none || !objects.insert(id).second) return;
  std::vector<ObjectId> open{id};
  const auto add = [&](ObjectId part) {
    if (part != ObjectId::none && objects.insert(part).second) open.push_back(part);
  };
  for (Arena arena; !open.empty(); arena.reset()) {
    const Object* object = source_->graph().find(open.back());
    open.pop_back();
    if (object == nullptr) continue;
    if (object->type == Buffer::object_type || object->type == Image::object_type)
      add(static_cast<const Resource*>(object)->memory);
    // Loading the source has decoded it once already.
    analysis::each_handle(*decode(object->creation, arena),
                          [&](std::string_view, VkObjectType, ObjectId part) { add(part); });
  }
}

void Needs::name_all(CallRef call) {
  analysis::each_handle(call, [&](std::string_view, VkObjectType, ObjectId id) { name(id); });
}

void Needs::read(ObjectId buffer, uint64_t offset, uint64_t size) {
  const auto* found = source_->graph().find<Buffer>(buffer);
  if (found == nullptr) return;
  name(buffer);
  MemoryParts& parts = memories[found->memory];
  const ByteRange range = found->range(offset, size).shifted(found->memory_offset);
  parts.touched.add(range);
  for (const ByteRange gap : parts.replaced.gaps(range)) parts.wanted.add(gap);
}

void Needs::write(ObjectId buffer, uint64_t offset, uint64_t size, Writing how) {
  const auto* found = source_->graph().find<Buffer>(buffer);
  if (found == nullptr) return;
  const ByteRange range = found->range(offset, size);
  if (how == Writing::wholly) memories[found->memory].replaced.add(range.shifted(found->memory_offset));
  read(buffer, offset, size);
  written_buffers[buffer].add(range);
}

void Needs::each_part(ObjectId image, const VkImageSubresourceRange& range,
                      const std::function<void(ImagePart&)>& visit) {
  const auto* found = source_->graph().find<Image>(image);
  if (found == nullptr) return;
  name(image);
  const auto [parts, added] = images.try_emplace(image, found->layouts.size());
  if (added && !found->is_tiled())
    memories[found->memory].touched.add(found->footprint != 0 ? found->in_memory() : all_bytes);
  found->for_each(range, [&](const Subresource& at) { visit(parts->second[found->index_of(at)]); });
}

void Needs::read(ObjectId image, const VkImageSubresourceRange& range) {
  each_part(image, range, [](ImagePart& part) { part.wanted |= !part.replaced; });
}

void Needs::write(ObjectId image, const VkImageSubresourceRange& range, Writing how) {
  each_part(image, range, [&](ImagePart& part) {
    part.written = true;
    part.replaced |= how == Writing::wholly;
    part.wanted |= !part.replaced;
  });
}

void Needs::want_everything() {
  for (auto& [id, parts] : memories) parts.replaced.clear();
  for (const Buffer* buffer : source_->graph().all<Buffer>()) {
    if (has(buffer->id)) read(buffer->id, 0, VK_WHOLE_SIZE);
  }
  for (const Image* image : source_->graph().all<Image>()) {
    if (has(image->id)) each_part(image->id, image->whole(), [](ImagePart& part) { part.wanted = true; });
  }
}

}  // namespace gpuwhy::trim
