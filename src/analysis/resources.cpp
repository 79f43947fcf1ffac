#include "analysis/resources.h"

namespace gpuwhy::analysis {
namespace {

namespace record = vulkan::record;

// From the start of each linear image.
Result<void> read_linear_images(const capture::Capture& capture, std::unordered_map<ObjectId, ByteRange>& images) {
  return capture.each_record(capture::Role::setup, [&](ByteView payload) -> Result<void> {
    if (record::type_of(payload) != record::Type::linear_layouts) return {};
    const auto stored = TRY(record::read<record::LinearLayouts>(payload));
    ByteRange& bytes = images[stored.image];
    for (const auto& [subresource, layout] : stored.layouts)
      bytes.end = std::max(bytes.end, layout.offset + layout.size);
    return {};
  });
}

ObjectId object_id_in(const capture::Object& object, std::string_view property) {
  return static_cast<ObjectId>(object.property(property));
}

}  // namespace

Result<Resources> Resources::load(const capture::Capture& capture) {
  Resources all;
  const auto place = [&](const capture::Object& object, ByteRange bytes) {
    return all.by_memory_[object_id_in(object, "memory")].emplace_back(
        vulkan_id(object.id), bytes.shifted(object.property("memory_offset")), object.created.value_or(EventId{0}),
        object.destroyed.value_or(never));
  };
  for (const capture::Object& buffer : TRY(capture.objects("buffer", std::nullopt, {})).items)
    all.buffers_.push_back(place(buffer, {0, static_cast<uint64_t>(buffer.property("size"))}));
  for (const capture::Object& structure : TRY(capture.objects("acceleration_structure", std::nullopt, {})).items)
    all.structures_.push_back(place(structure, {}));
  std::unordered_map<ObjectId, ByteRange> linear;
  TRY(read_linear_images(capture, linear));
  for (const capture::Object& image : TRY(capture.objects("image", std::nullopt, {})).items) {
    if (const auto bytes = linear.find(vulkan_id(image.id)); bytes != linear.end()) place(image, bytes->second);
    if (image.properties.contains("swapchain"))
      all.by_swapchain_[object_id_in(image, "swapchain")].push_back(vulkan_id(image.id));
  }
  for (auto& [memory, placed] : all.by_memory_) {
    std::ranges::sort(placed, {}, [](const Placed& one) { return one.bytes.begin; });
    for (uint64_t reach = 0; Placed& one : placed) one.reach = reach = std::max(reach, one.bytes.end);
  }
  return all;
}

std::vector<ObjectId> Resources::written_by(const record::HostWrite& write, EventId event) const {
  std::vector<ObjectId> ids;
  const auto memory = by_memory_.find(write.memory);
  if (memory == by_memory_.end()) return ids;
  const std::vector<Placed>& placed = memory->second;
  for (const record::HostWrite::Run& run : write.runs) {
    const ByteRange bytes{run.offset, run.offset + run.bytes.size()};
    for (auto one = std::ranges::upper_bound(placed, bytes.begin, {}, &Placed::reach);
         one != placed.end() && one->bytes.begin < bytes.end; ++one) {
      if (one->bytes.end > bytes.begin && one->created < event && event < one->destroyed) ids.push_back(one->id);
    }
  }
  return ids;
}

ObjectId Resources::swapchain_image(ObjectId swapchain, uint32_t index) const {
  const auto images = by_swapchain_.find(swapchain);
  return images != by_swapchain_.end() && index < images->second.size() ? images->second[index] : ObjectId::none;
}

}  // namespace gpuwhy::analysis
