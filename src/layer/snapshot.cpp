#include "layer/snapshot.h"

#include "layer/addresses.h"
#include "vulkan/transfer/structures.h"

namespace gpuwhy::layer {
namespace {

using namespace vulkan;

// For calls that we make up, whose handles are ids already.
class IdFacts : public Facts {
 public:
  ObjectId id_of(VkObjectType /*type*/, uint64_t handle) override { return ObjectId{handle}; }
  SubpassUse subpass_use(VkRenderPass /*pass*/, uint32_t /*subpass*/) override { return {}; }
  void unknown_structure(VkStructureType /*tag*/) override {}
};

template <class Args>
void journal_call(Capturer& capturer, Args call) {
  IdFacts facts;
  WireWriter bytes;
  encode(call, facts, bytes);
  capturer.write(record::EncodedCall{bytes.bytes()});
}

template <class Args, class Handle>
void journal_bind(Capturer& capturer, const Resource& resource) {
  if (resource.memory == ObjectId::none) return;
  journal_call(capturer, Args{VK_NULL_HANDLE, id_as<Handle>(resource.id), id_as<VkDeviceMemory>(resource.memory),
                              resource.memory_offset});
}

record::Header header(const Device& device, uint64_t number) {
  const InstanceFunctions& vk = device.instance.next;
  VkPhysicalDeviceDriverProperties driver{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES};
  VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &driver};
  const VkPhysicalDeviceProperties& properties = all.properties;
  vk.vkGetPhysicalDeviceProperties(device.physical, &all.properties);
  const uint32_t api_version = std::min(properties.apiVersion, device.instance.api_version);
  if (api_version >= VK_API_VERSION_1_2) vk.vkGetPhysicalDeviceProperties2(device.physical, &all);
  std::error_code ignored;
  return {.program = std::filesystem::read_symlink("/proc/self/exe", ignored),
          .device = properties.deviceName,
          .driver = driver.driverName[0] != '\0' ? std::format("{} {}", &driver.driverName[0], &driver.driverInfo[0])
                                                 : std::format("version {:#x}", properties.driverVersion),
          .vendor_id = properties.vendorID,
          .device_id = properties.deviceID,
          .api_version = api_version,
          .counts_submits = device.progress.span.unit == journal::Unit::submit,
          .first = number,
          .hidden_extensions = device.instance.hidden_extensions(device.physical)};
}

void journal_objects(Device& device, Capturer& capturer) {
  for (const auto& queue : device.queues) {
    capturer.write(record::Queue{queue->id, queue->family, queue->index});
    for (const std::string& name : queue->labels.of_queue) capturer.write(record::OpenLabel{queue->id, true, name});
    for (const std::string& name : queue->labels.of_commands) capturer.write(record::OpenLabel{queue->id, false, name});
  }
  device.graph.sweep();
  for (const Object* object : device.graph.all()) {
    if (!object->creation.empty()) capturer.write(record::EncodedCall{object->creation});
    if (!object->name.empty()) capturer.write(record::Name{object->id, object->name});
    if (!object->alive) capturer.write(record::Retired{object->id});
  }
  for (const Memory* memory : device.graph.all<Memory>()) {
    if (memory->origin != ObjectId::none) capturer.write(record::SharedMemory{memory->id, memory->origin});
  }
}

void journal_descriptors(Device& device, Capturer& capturer) {
  for (const DescriptorSet* set : device.graph.all<DescriptorSet>()) {
    if (!set->alive) continue;
    Arena arena;
    const auto writes = set->as_writes([&](const Descriptor& one) { return device.graph.is_usable(one); }, arena);
    if (writes.empty()) continue;
    journal_call(capturer,
                 args::vkUpdateDescriptorSets{VK_NULL_HANDLE, static_cast<uint32_t>(writes.size()), writes.data()});
  }
}

void journal_queries(Device& device, Capturer& capturer) {
  for (const QueryPool* pool : device.graph.all<QueryPool>()) {
    for (uint32_t query = 0; pool->alive && query < pool->written.size(); ++query) {
      if (!pool->written[query]) continue;
      std::vector<uint64_t> values(pool->values_per_query);
      const size_t size = std::span(values).size_bytes();
      if (device.next.vkGetQueryPoolResults(device.gpu.device, pool->as<VkQueryPool>(), query, 1, size, values.data(),
                                            size, VK_QUERY_RESULT_64_BIT) == VK_SUCCESS) {
        capturer.write(record::QueryResult{pool->id, query, values});
      }
    }
  }
}

ByteRange range_in_memory(const AccelerationStructure& structure, const Buffer& buffer) {
  return buffer.range(structure.offset, structure.size).shifted(buffer.memory_offset);
}

Result<void> journal_rays(Device& device, Capturer& capturer) {
  for (const auto& [pipeline, handles] : device.group_handles) {
    for (const auto& [group, handle] : handles) capturer.write(record::GroupHandle{pipeline, group, handle});
  }
  for (const auto* structure : device.graph.all<AccelerationStructure>()) {
    if (structure->alive && structure->address != 0)
      capturer.write(record::StructureAddress{structure->id, structure->address});
  }
  return StructureTransfer(capturer.transfer())
      .read(
          built_structures(device.graph),
          [&](const AccelerationStructure& structure, uint64_t offset, uint64_t size, ByteView bytes) -> Result<void> {
            capturer.write(record::InitialStructure{structure.id, offset, size, bytes});
            return {};
          });
}

Result<void> journal_buffers(Device& device, Capturer& capturer) {
  std::unordered_map<ObjectId, RangeSet> done;  // by memory, so that aliased bytes are stored once
  std::unordered_map<ObjectId, std::vector<const AccelerationStructure*>> structures;  // by buffer
  for (const auto* structure : built_structures(device.graph)) structures[structure->buffer].push_back(structure);
  for (const Buffer* buffer : device.graph.all<Buffer>()) {
    if (!device.graph.is_backed(*buffer)) continue;
    journal_bind<args::vkBindBufferMemory, VkBuffer>(capturer, *buffer);
    if (buffer->address != 0) capturer.write(address_record(device, *buffer));
    const auto journal_piece = [&capturer, buffer](uint64_t offset, ByteView bytes) -> Result<void> {
      const bool zeros = bytes[0] == 0 && std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0;
      capturer.write(record::InitialMemory{buffer->memory, buffer->memory_offset + offset, bytes.size(),
                                           zeros ? ByteView{} : bytes});
      capturer.host_memory().snapshot_holds(buffer->memory, buffer->memory_offset + offset, bytes);
      return {};
    };
    RangeSet wanted;
    for (const ByteRange range : done[buffer->memory].gaps(buffer->in_memory())) wanted.add(range);
    for (const auto* structure : structures[buffer->id]) wanted.remove(range_in_memory(*structure, *buffer));
    for (const ByteRange range : wanted.within()) {
      TRY(capturer.transfer().read(buffer->as<VkBuffer>(), range.shifted(0 - buffer->memory_offset), journal_piece));
      done[buffer->memory].add(range);
    }
  }
  return capturer.transfer().flush();
}

}  // namespace

std::vector<const AccelerationStructure*> built_structures(const Graph& graph) {
  std::vector<AccelerationStructure*> all = graph.all<AccelerationStructure>();
  std::ranges::sort(all, std::greater{}, &AccelerationStructure::built);
  std::unordered_map<ObjectId, RangeSet> taken;  // by memory
  std::vector<const AccelerationStructure*> built;
  for (const AccelerationStructure* structure : all) {
    const auto* buffer = graph.find<Buffer>(structure->buffer);
    if (!structure->alive || structure->built == 0 || buffer == nullptr || !graph.is_backed(*buffer)) continue;
    const ByteRange range = range_in_memory(*structure, *buffer);
    if (taken[buffer->memory].within(range).empty()) built.push_back(structure);
    taken[buffer->memory].add(range);
  }
  std::ranges::stable_sort(built, {}, &AccelerationStructure::top_level);
  return built;
}

bool is_readable(const Device& device, const Image& image, const Subresource& subresource) {
  return device.graph.is_backed(image) && !image.displaced && image.has(subresource) &&
         has_texels(image.layout(subresource)) &&
         (image.swapchain == ObjectId::none || device.acquired.contains(image.id)) &&
         (image.info.samples == VK_SAMPLE_COUNT_1_BIT || device.gpu.can_draw);
}

Result<void> journal_initial_texels(Device& device, Capturer& capturer, Image& image) {
  const auto journal_piece = [&capturer, id = image.id](const ImageBox& box, ByteView bytes) -> Result<void> {
    capturer.write(record::InitialTexels{id, box, bytes});
    return {};
  };
  const bool read = TRY(capturer.loans().borrow(image, [&]() -> Result<void> {
    for (const Subresource& at : image.subresources(image.whole())) {
      if (has_texels(image.layout(at))) TRY(capturer.transfer().read(image, at, journal_piece));
    }
    return {};
  }));
  if (!read) {
    device.note(
        std::format("the contents of image {} could not be read, as no queue of the family that owns it was free",
                    std::to_underlying(image.id)),
        image.swapchain == ObjectId::none);
  }
  return {};
}

Result<std::unordered_set<ObjectId>> take_snapshot(Device& device, Capturer& capturer, uint64_t number) {
  capturer.write(header(device, number));
  capturer.write(record::EncodedCall{device.creation});
  journal_objects(device, capturer);
  journal_descriptors(device, capturer);
  journal_queries(device, capturer);
  // Buffers are restored last, in case one has taken the memory of a structure that the program has kept.
  TRY(journal_rays(device, capturer));
  TRY(journal_buffers(device, capturer));

  std::unordered_set<ObjectId> unread;
  for (Image* image : device.graph.all<Image>()) {
    if (!device.graph.is_backed(*image)) continue;
    journal_bind<args::vkBindImageMemory, VkImage>(capturer, *image);
    capturer.write(record::Layouts{image->id, image->layouts});
    if (image->footprint != 0) capturer.write(record::Footprint{image->id, image->footprint, image->displaced});
    if (!image->linear_layouts.empty()) capturer.write(record::LinearLayouts{image->id, image->linear_layouts});
    capturer.host_memory().snapshot_holds(*image);
    if (image->swapchain != ObjectId::none && !device.acquired.contains(image->id)) {
      unread.insert(image->id);
    } else if (!image->displaced) {
      TRY(journal_initial_texels(device, capturer, *image));
    }
  }
  TRY(capturer.transfer().flush());
  return unread;
}

}  // namespace gpuwhy::layer
