// The lives and names of objects, and how long the host takes to make them.

#include "image/format.h"
#include "timer/device.h"
#include "vulkan/codec/chain.h"
#include "vulkan/state/graph.h"

namespace gpuwhy::timer {
namespace {

using namespace vulkan;
using feed::Activity;

ViewMasks view_masks_in(CallRef call) {
  if (const auto* second = call.as<args::vkCreateRenderPass2>()) {
    ViewMasks masks;
    for (const auto& subpass : items(second->pCreateInfo->pSubpasses, second->pCreateInfo->subpassCount))
      masks.push_back(subpass.viewMask);
    return masks;
  }
  const VkRenderPassCreateInfo& info = *call.get<args::vkCreateRenderPass>().pCreateInfo;
  ViewMasks masks(info.subpassCount);
  const auto* views =
      find_in_chain<VkRenderPassMultiviewCreateInfo>(info.pNext, VK_STRUCTURE_TYPE_RENDER_PASS_MULTIVIEW_CREATE_INFO);
  if (views != nullptr) std::copy_n(views->pViewMasks, std::min(views->subpassCount, info.subpassCount), masks.begin());
  return masks;
}

void describe_image(Device& device, const VkImageCreateInfo& info, feed::Created& created) {
  created.format = info.format;
  created.width = info.extent.width;
  created.height = info.extent.height;
  if ((info.flags & VK_IMAGE_CREATE_DISJOINT_BIT) == 0) {
    VkMemoryRequirements needs;
    device.next.vkGetImageMemoryRequirements(device.gpu.device, handle_from<VkImage>(created.object), &needs);
    created.bytes = needs.size;
  }
  const VkImageAspectFlags aspects = image::format_aspects(info.format);
  const image::AspectLayout layout =
      image::aspect_layout(info.format, static_cast<VkImageAspectFlagBits>(aspects & (0 - aspects)));
  const uint64_t bits = 8 * layout.block_bytes / (layout.block.width * layout.block.height);
  device.facts.insert(VK_OBJECT_TYPE_IMAGE, created.object, {nullptr, ObjectId{bits}});
}

void describe(Device& device, CallRef call, feed::Created& created) {
  if (const auto* memory = call.as<args::vkAllocateMemory>()) {
    const VkMemoryType& type = device.gpu.memory.memoryTypes[memory->pAllocateInfo->memoryTypeIndex];
    created.bytes = memory->pAllocateInfo->allocationSize;
    created.heap = type.heapIndex;
    created.mappable = (type.propertyFlags & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT) != 0;
  } else if (const auto* buffer = call.as<args::vkCreateBuffer>()) {
    created.bytes = buffer->pCreateInfo->size;
  } else if (const auto* picture = call.as<args::vkCreateImage>()) {
    describe_image(device, *picture->pCreateInfo, created);
  } else if (const auto* view = call.as<args::vkCreateImageView>()) {
    created.parent = handle_value(view->pCreateInfo->image);
  } else if (const auto* frame = call.as<args::vkCreateFramebuffer>()) {
    const VkFramebufferCreateInfo& info = *frame->pCreateInfo;
    if (info.attachmentCount > 0 && (info.flags & VK_FRAMEBUFFER_CREATE_IMAGELESS_BIT) == 0)
      created.parent = handle_value(*info.pAttachments);
  } else if (const auto* queries = call.as<args::vkCreateQueryPool>()) {
    if (queries->pCreateInfo->queryType == VK_QUERY_TYPE_PIPELINE_STATISTICS) device.program_has_statistics = true;
  } else if (created.object_type == VK_OBJECT_TYPE_RENDER_PASS) {
    const std::scoped_lock lock(device.mutex);
    const auto entry = device.view_masks.emplace(handle_from<VkRenderPass>(created.object), view_masks_in(call));
    device.facts.insert(VK_OBJECT_TYPE_RENDER_PASS, created.object, {&entry->second});
  }
}

Activity activity_for(VkObjectType type) {
  const bool compiles = type == VK_OBJECT_TYPE_PIPELINE || type == VK_OBJECT_TYPE_SHADER_MODULE ||
                        type == VK_OBJECT_TYPE_SHADER_EXT || type == VK_OBJECT_TYPE_PIPELINE_CACHE;
  return compiles ? Activity::pipeline : Activity::allocation;
}

void bind_memory(Device& device, CallRef call) {
  send_if_slow(device, forward_timed(device, call, Activity::allocation));
  if (call.result() != VK_SUCCESS) return;
  const auto buffer = [&](const auto& one) {
    device.outlet->send(feed::Bound{VK_OBJECT_TYPE_BUFFER, handle_value(one.buffer), handle_value(one.memory)});
  };
  const auto picture = [&](const auto& one) {
    device.outlet->send(feed::Bound{VK_OBJECT_TYPE_IMAGE, handle_value(one.image), handle_value(one.memory)});
  };
  if (const auto* one = call.as<args::vkBindBufferMemory>()) buffer(*one);
  if (const auto* one = call.as<args::vkBindImageMemory>()) picture(*one);
  if (const auto* many = call.as<args::vkBindBufferMemory2>())
    std::ranges::for_each(items(many->pBindInfos, many->bindInfoCount), buffer);
  if (const auto* many = call.as<args::vkBindImageMemory2>())
    std::ranges::for_each(items(many->pBindInfos, many->bindInfoCount), picture);
}

void name_object(Device& device, CallRef call) {
  const auto send = [&](VkObjectType type, uint64_t handle, const char* text) {
    if (type == VK_OBJECT_TYPE_COMMAND_BUFFER || type == VK_OBJECT_TYPE_DESCRIPTOR_SET) return;
    const std::string_view name = text != nullptr ? text : "";
    device.outlet->send(feed::Named{type, handle, std::string(name.substr(0, feed::longest_name))});
  };
  if (const auto* utils = call.as<args::vkSetDebugUtilsObjectNameEXT>()) {
    send(utils->pNameInfo->objectType, utils->pNameInfo->objectHandle, utils->pNameInfo->pObjectName);
  } else {
    // The types of Vulkan 1.0 have the same numbers in both extensions.
    const VkDebugMarkerObjectNameInfoEXT& info = *call.get<args::vkDebugMarkerSetObjectNameEXT>().pNameInfo;
    send(static_cast<VkObjectType>(info.objectType), info.object, info.pObjectName);
  }
  forward(device, call);
}

void copy_to_image(Device& device, args::vkCopyMemoryToImage& call) {
  const VkCopyMemoryToImageInfo& info = *call.pCopyMemoryToImageInfo;
  feed::HostCall timed = forward_timed(device, call, Activity::upload);
  timed.object_type = VK_OBJECT_TYPE_IMAGE;
  timed.object = handle_value(info.dstImage);
  timed.bytes = device.bytes_in(info.dstImage, items(info.pRegions, info.regionCount));
  device.outlet->send(timed);
}

template <Activity Kind>
void time_call(Device& device, CallRef call) {
  send_if_slow(device, forward_timed(device, call, Kind));
}

}  // namespace

void create_object(Device& device, CallRef call) {
  const schema::Member& output = *created_member(call.call());
  const auto type = static_cast<VkObjectType>(output.detail);
  feed::HostCall timed = forward_timed(device, call, activity_for(type));
  // Of several pipelines, some may be there even after an error. Those of a deferred operation are not there yet.
  const bool has_several = type == VK_OBJECT_TYPE_PIPELINE || type == VK_OBJECT_TYPE_SHADER_EXT;
  const bool made = has_several ? call.result() != VK_OPERATION_DEFERRED_KHR : call.result() == VK_SUCCESS;
  const auto* handles = load<const uint64_t*>(static_cast<const uint8_t*>(call.arguments()) + output.offset);
  for (const uint64_t handle : items(handles, made ? output.count_in(call.arguments()) : 0)) {
    if (handle == 0) continue;
    feed::Created created{type, handle};
    describe(device, call, created);
    device.outlet->send(created);
    std::tie(timed.object_type, timed.object, timed.bytes) = std::tuple(type, handle, created.bytes);
  }
  if (has_several || type == VK_OBJECT_TYPE_DEVICE_MEMORY) return device.outlet->send(timed);
  send_if_slow(device, timed);
}

// Before the driver is told, after which another thread may be given the same handle.
void destroy_object(Device& device, CallRef call) {
  const schema::Member& object = call.info().arguments.members.back();
  const auto type = static_cast<VkObjectType>(object.detail);
  const auto handle = load<uint64_t>(static_cast<const uint8_t*>(call.arguments()) + object.offset);
  if (handle == 0) return forward(device, call);
  if (type == VK_OBJECT_TYPE_IMAGE) device.facts.erase(type, handle);
  if (type == VK_OBJECT_TYPE_RENDER_PASS) {
    const std::scoped_lock lock(device.mutex);
    const ViewMasks* found = device.facts.find(type, handle).value;
    device.facts.erase(type, handle);
    const auto [first, end] = device.view_masks.equal_range(handle_from<VkRenderPass>(handle));
    const auto entry = std::find_if(first, end, [&](const auto& one) { return &one.second == found; });
    if (entry != end) device.view_masks.erase(entry);
  }
  device.outlet->send(feed::Destroyed{type, handle});
  time_call<Activity::allocation>(device, call);
}

void add_object_hooks(Hooks& hooks) {
  for (size_t index = 0; index < call_count; ++index) {
    const schema::CallInfo& info = schema::calls[index];
    const std::string_view name = info.arguments.name;
    if (!info.recorded || info.invoke == nullptr) continue;
    if (name.starts_with("vkCreate") && created_member(static_cast<Call>(index)) != nullptr)
      hooks.hosts[index] = create_object;
    if (name.starts_with("vkDestroy")) hooks.hosts[index] = destroy_object;
  }
  hooks.add({Call::vkAllocateMemory}, create_object);
  hooks.add({Call::vkFreeMemory}, destroy_object);
  hooks.add({Call::vkBindBufferMemory, Call::vkBindBufferMemory2, Call::vkBindImageMemory, Call::vkBindImageMemory2},
            bind_memory);
  hooks.add({Call::vkMapMemory, Call::vkMapMemory2, Call::vkUnmapMemory, Call::vkUnmapMemory2},
            time_call<Activity::allocation>);
  hooks.add({Call::vkFlushMappedMemoryRanges}, time_call<Activity::upload>);
  hooks.add<args::vkCopyMemoryToImage, copy_to_image>();
  hooks.add({Call::vkSetDebugUtilsObjectNameEXT, Call::vkDebugMarkerSetObjectNameEXT}, name_object);
  hooks.add({Call::vkDebugMarkerSetObjectTagEXT}, [](Device& device, CallRef call) { forward(device, call); });
}

}  // namespace gpuwhy::timer
