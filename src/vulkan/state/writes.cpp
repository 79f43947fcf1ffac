#include "vulkan/state/writes.h"

namespace gpuwhy::vulkan {
namespace {

bool is_dynamic(VkDescriptorType type) {
  return type == VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC || type == VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC;
}

bool may_be_storage(VkDescriptorType type) {
  return type == VK_DESCRIPTOR_TYPE_STORAGE_BUFFER || type == VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC ||
         type == VK_DESCRIPTOR_TYPE_STORAGE_IMAGE || type == VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER ||
         type == VK_DESCRIPTOR_TYPE_MUTABLE_EXT;
}

// Its templates take both versions of a command, whose members have the same names.
class Reporter {
 public:
  Reporter(const Graph& graph, WriteListener& listener) : graph_(graph), listener_(listener) {}

  void buffer(ObjectId id, uint64_t offset, uint64_t size) {
    if (auto* found = graph_.find<Buffer>(id)) listener_.buffer_written(*found, found->range(offset, size));
  }

  void image(ObjectId id, const VkImageSubresourceRange& range) {
    if (auto* found = graph_.find<Image>(id)) listener_.image_written(*found, range);
  }

  void buffer_copy(const auto& copy) {
    for (const auto& region : items(copy.pRegions, copy.regionCount)) {
      buffer(id_in(copy.dstBuffer), region.dstOffset, region.size);
    }
  }

  void image_copy(const auto& copy) {
    for (const auto& region : items(copy.pRegions, copy.regionCount)) {
      image(id_in(copy.dstImage), range_of(region.dstSubresource));
    }
  }

  void upload(const auto& copy) {
    for (const auto& region : items(copy.pRegions, copy.regionCount)) {
      image(id_in(copy.dstImage), range_of(region.imageSubresource));
    }
  }

  void download(const auto& copy) {
    const auto* source = graph_.find<Image>(copy.srcImage);
    if (source == nullptr) return;
    for (const auto& region : items(copy.pRegions, copy.regionCount)) {
      const VkImageSubresourceLayers& layers = region.imageSubresource;
      const VkExtent3D& extent = region.imageExtent;
      const auto bytes = [&](uint32_t width, uint32_t height) {
        return source->size_of({{static_cast<VkImageAspectFlagBits>(layers.aspectMask)}, 0, {}, {width, height, 1}});
      };
      const uint32_t row_length = std::max(region.bufferRowLength, extent.width);
      const uint64_t slices =
          uint64_t{extent.depth} * std::min(layers.layerCount, source->info.arrayLayers - layers.baseArrayLayer);
      const uint64_t last_slice = bytes(row_length, extent.height) - bytes(row_length, 1) + bytes(extent.width, 1);
      buffer(id_in(copy.dstBuffer), region.bufferOffset,
             (slices - 1) * bytes(row_length, std::max(region.bufferImageHeight, extent.height)) + last_slice);
    }
  }

  void clear(const auto& command) {
    for (const auto& range : items(command.pRanges, command.rangeCount)) image(id_in(command.image), range);
  }

  void query_copy(const args::vkCmdCopyQueryPoolResults& copy) {
    const auto* pool = graph_.find<QueryPool>(copy.queryPool);
    if (pool == nullptr || copy.queryCount == 0) return;
    const uint64_t values =
        pool->values_per_query + ((copy.flags & VK_QUERY_RESULT_WITH_AVAILABILITY_BIT) != 0 ? 1 : 0);
    const uint64_t last = values * ((copy.flags & VK_QUERY_RESULT_64_BIT) != 0 ? 8 : 4);
    buffer(id_in(copy.dstBuffer), copy.dstOffset, (copy.queryCount - 1) * copy.stride + last);
  }

  void descriptor(const Descriptor& bound, uint64_t dynamic_offset) {
    if (!may_be_storage(bound.type)) return;
    if (const auto* view = graph_.find<ImageView>(bound.resource)) return image(view->image, view->range);
    if (const auto* view = graph_.find<BufferView>(bound.resource))
      return buffer(view->buffer, view->offset, view->range);
    buffer(bound.resource, bound.offset + dynamic_offset, bound.range);
  }

  void bound_sets(const auto& bind) {
    const std::span<const uint32_t> offsets = items(bind.pDynamicOffsets, bind.dynamicOffsetCount);
    size_t first_offset = 0;
    for (VkDescriptorSet id : items(bind.pDescriptorSets, bind.descriptorSetCount)) {
      const auto* set = graph_.find<DescriptorSet>(id);
      for (size_t index = 0; set != nullptr && index < set->bindings.size(); ++index) {
        const SetLayout::Binding& declared = set->layout->bindings[index];
        const auto& descriptors = set->bindings[index].descriptors;
        for (size_t element = 0; may_be_storage(declared.type) && element < descriptors.size(); ++element) {
          const bool moved = is_dynamic(declared.type) && first_offset + element < offsets.size();
          descriptor(descriptors[element], moved ? offsets[first_offset + element] : 0);
        }
        if (is_dynamic(declared.type)) first_offset += declared.count;
      }
    }
  }

  void pushed(const auto& push) {
    for (const auto& write : items(push.pDescriptorWrites, push.descriptorWriteCount)) {
      for (uint32_t index = 0; index < write.descriptorCount; ++index) {
        const Descriptor element = descriptor_in(write, index);
        if (!may_be_storage(element.type)) break;
        descriptor(element, 0);
      }
    }
  }

  void feedback_buffers(const args::vkCmdBindTransformFeedbackBuffersEXT& bind) {
    for (uint32_t index = 0; index < bind.bindingCount; ++index) {
      buffer(id_in(bind.pBuffers[index]), bind.pOffsets[index],
             bind.pSizes != nullptr ? bind.pSizes[index] : VK_WHOLE_SIZE);
    }
  }

  void feedback_counters(const args::vkCmdEndTransformFeedbackEXT& end) {
    for (size_t index = 0; VkBuffer counter : items(end.pCounterBuffers, end.counterBufferCount)) {
      buffer(id_in(counter), end.pCounterBufferOffsets != nullptr ? end.pCounterBufferOffsets[index] : 0, 4);
      ++index;
    }
  }

  void structure(VkAccelerationStructureKHR id) {
    if (const auto* found = graph_.find<AccelerationStructure>(id)) buffer(found->buffer, found->offset, found->size);
  }

  void from_address(VkDeviceAddress address) {
    for (const Buffer* found : graph_.buffers_at(address)) buffer(found->id, address - found->address, VK_WHOLE_SIZE);
  }

  void builds(const args::vkCmdBuildAccelerationStructuresKHR& build) {
    for (const auto& info : items(build.pInfos, build.infoCount)) {
      structure(info.dstAccelerationStructure);
      from_address(info.scratchData.deviceAddress);
    }
  }

  void attachments(const Execution& execution) {
    const PassLayout& layout = execution.pass()->layout;
    for (uint32_t index = 0; index < layout.attachments.size(); ++index) {
      const bool written = std::ranges::any_of(layout.subpasses, [&](const Subpass& subpass) {
        return subpass.draws_to(index) || std::ranges::contains(subpass.resolves, index);
      });
      const AttachedImage target = execution.attached(index);
      if (written && target.image != nullptr) listener_.image_written(*target.image, target.range);
    }
  }

 private:
  const Graph& graph_;
  WriteListener& listener_;
};

}  // namespace

void report_writes(CallRef call, const Graph& graph, const Execution& execution, WriteListener& listener) {
  using namespace args;
  Reporter report(graph, listener);
  switch (call.call()) {
    case Call::vkCmdCopyBuffer: return report.buffer_copy(call.get<vkCmdCopyBuffer>());
    case Call::vkCmdCopyBuffer2: return report.buffer_copy(*call.get<vkCmdCopyBuffer2>().pCopyBufferInfo);
    case Call::vkCmdCopyImage: return report.image_copy(call.get<vkCmdCopyImage>());
    case Call::vkCmdCopyImage2: return report.image_copy(*call.get<vkCmdCopyImage2>().pCopyImageInfo);
    case Call::vkCmdBlitImage: return report.image_copy(call.get<vkCmdBlitImage>());
    case Call::vkCmdBlitImage2: return report.image_copy(*call.get<vkCmdBlitImage2>().pBlitImageInfo);
    case Call::vkCmdResolveImage: return report.image_copy(call.get<vkCmdResolveImage>());
    case Call::vkCmdResolveImage2: return report.image_copy(*call.get<vkCmdResolveImage2>().pResolveImageInfo);
    case Call::vkCmdCopyBufferToImage: return report.upload(call.get<vkCmdCopyBufferToImage>());
    case Call::vkCmdCopyBufferToImage2:
      return report.upload(*call.get<vkCmdCopyBufferToImage2>().pCopyBufferToImageInfo);
    case Call::vkCmdCopyImageToBuffer: return report.download(call.get<vkCmdCopyImageToBuffer>());
    case Call::vkCmdCopyImageToBuffer2:
      return report.download(*call.get<vkCmdCopyImageToBuffer2>().pCopyImageToBufferInfo);
    case Call::vkCmdClearColorImage: return report.clear(call.get<vkCmdClearColorImage>());
    case Call::vkCmdClearDepthStencilImage: return report.clear(call.get<vkCmdClearDepthStencilImage>());
    case Call::vkCmdCopyQueryPoolResults: return report.query_copy(call.get<vkCmdCopyQueryPoolResults>());
    case Call::vkCmdBindDescriptorSets: return report.bound_sets(call.get<vkCmdBindDescriptorSets>());
    case Call::vkCmdBindDescriptorSets2:
      return report.bound_sets(*call.get<vkCmdBindDescriptorSets2>().pBindDescriptorSetsInfo);
    case Call::vkCmdPushDescriptorSet: return report.pushed(call.get<vkCmdPushDescriptorSet>());
    case Call::vkCmdPushDescriptorSet2:
      return report.pushed(*call.get<vkCmdPushDescriptorSet2>().pPushDescriptorSetInfo);
    case Call::vkCmdBindTransformFeedbackBuffersEXT:
      return report.feedback_buffers(call.get<vkCmdBindTransformFeedbackBuffersEXT>());
    case Call::vkCmdEndTransformFeedbackEXT: return report.feedback_counters(call.get<vkCmdEndTransformFeedbackEXT>());
    case Call::vkCmdBuildAccelerationStructuresKHR:
      return report.builds(call.get<vkCmdBuildAccelerationStructuresKHR>());
    case Call::vkCmdCopyAccelerationStructureKHR:
      return report.structure(call.get<vkCmdCopyAccelerationStructureKHR>().pInfo->dst);
    case Call::vkCmdCopyMemoryToAccelerationStructureKHR:
      return report.structure(call.get<vkCmdCopyMemoryToAccelerationStructureKHR>().pInfo->dst);
    case Call::vkCmdCopyAccelerationStructureToMemoryKHR:
      return report.from_address(call.get<vkCmdCopyAccelerationStructureToMemoryKHR>().pInfo->dst.deviceAddress);
    case Call::vkCmdFillBuffer: {
      const auto& fill = call.get<vkCmdFillBuffer>();
      return report.buffer(id_in(fill.dstBuffer), fill.dstOffset, fill.size);
    }
    case Call::vkCmdUpdateBuffer: {
      const auto& update = call.get<vkCmdUpdateBuffer>();
      return report.buffer(id_in(update.dstBuffer), update.dstOffset, update.dataSize);
    }
    default:
      if (begins_pass(call.call()) && execution.pass() != nullptr) report.attachments(execution);
  }
}

}  // namespace gpuwhy::vulkan
