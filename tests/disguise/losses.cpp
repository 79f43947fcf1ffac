// Loses the device where a label says so, and offers the vendors' ways of finding out where and why.
#include "losses.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "commands.h"
#include "table.h"

namespace disguise {
namespace {

constexpr VkDeviceSize fault_offset = 0x1234;
constexpr VkDeviceSize fault_precision = 256;

std::atomic<bool> lost;
Progress last_progress;  // of the command buffer that lost it
std::atomic<uint64_t> last_freed;

struct BindingListener : VkDebugUtilsMessengerCreateInfoEXT {
  using Handle = VkDebugUtilsMessengerEXT;
};

std::string_view loss_mode() {
  const char* value = std::getenv("GPUWHY_DISGUISE_LOSSES");
  return value != nullptr ? value : "";
}

Progress& progress_of(VkCommandBuffer cmd) {
  return all<Commands>().at(cmd).progress;
}

void vkCmdInsertDebugUtilsLabelEXT(VkCommandBuffer cmd, const VkDebugUtilsLabelEXT* label) {
  const std::string_view name = label->pLabelName;
  if (loss_mode().empty() || (name != "disguise: hang" && name != "disguise: fault")) return;
  progress_of(cmd).stuck = true;
  progress_of(cmd).faults = name == "disguise: fault";
}

void vkCmdUpdateBuffer(VkCommandBuffer cmd, VkBuffer buffer, VkDeviceSize offset, VkDeviceSize size, const void* data) {
  if (!progress_of(cmd).stuck) next.vkCmdUpdateBuffer(cmd, buffer, offset, size, data);
}

// The front of the GPU gets one mark past the command that is stuck.
bool front_passes(Progress& progress) {
  return !progress.stuck || !std::exchange(progress.has_run_ahead, true);
}

void vkCmdWriteBufferMarkerAMD(VkCommandBuffer cmd, VkPipelineStageFlagBits stage, VkBuffer buffer, VkDeviceSize offset,
                               uint32_t marker) {
  Progress& progress = progress_of(cmd);
  const bool top = stage == VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT;
  if (top ? !front_passes(progress) : progress.stuck) return;
  constexpr VkPipelineStageFlags every = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  if (!top) next.vkCmdPipelineBarrier(cmd, every, every, 0, 0, nullptr, 0, nullptr, 0, nullptr);
  next.vkCmdFillBuffer(cmd, buffer, offset, sizeof marker, marker);
}

void vkCmdSetCheckpointNV(VkCommandBuffer cmd, const void* marker) {
  Progress& progress = progress_of(cmd);
  if (front_passes(progress)) progress.top = marker;
  if (!progress.stuck) progress.bottom = marker;
}

void vkGetQueueCheckpointDataNV(VkQueue, uint32_t* count, VkCheckpointDataNV* list) {
  if (!lost) complain("checkpoints can be read only once the device is lost");
  const std::array<std::pair<VkPipelineStageFlagBits, const void*>, 2> both{
      {{VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, last_progress.top},
       {VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, last_progress.bottom}}};
  uint32_t given = 0;
  for (const auto& [stage, marker] : both) {
    if (marker == nullptr || (list != nullptr && given == *count)) continue;
    if (list != nullptr) list[given] = {list[given].sType, list[given].pNext, stage, const_cast<void*>(marker)};
    ++given;
  }
  *count = given;
}

VkResult vkGetDeviceFaultInfoEXT(VkDevice, VkDeviceFaultCountsEXT* counts, VkDeviceFaultInfoEXT* info) {
  if (!lost) return complain("a fault can be read only once the device is lost");
  if (info != nullptr) {
    std::snprintf(info->description, VK_MAX_DESCRIPTION_SIZE, "%s", last_progress.faults ? "Page fault" : "Timeout");
    const std::array<VkDeviceFaultAddressInfoEXT, 2> addresses{
        {{VK_DEVICE_FAULT_ADDRESS_TYPE_INSTRUCTION_POINTER_UNKNOWN_EXT, 0x7000, 4},
         {VK_DEVICE_FAULT_ADDRESS_TYPE_READ_INVALID_EXT, last_freed + fault_offset, fault_precision}}};
    std::copy_n(addresses.begin(), std::min(counts->addressInfoCount, 2U), info->pAddressInfos);
    if (counts->vendorInfoCount > 0) *info->pVendorInfos = {"Engine 0", 0xe0, 1};
    return VK_SUCCESS;
  }
  counts->addressInfoCount = last_progress.faults ? 2 : 1;
  counts->vendorInfoCount = 1;
  counts->vendorBinarySize = 0;
  return VK_SUCCESS;
}

VkResult vkCreateDebugUtilsMessengerEXT(VkInstance instance, const VkDebugUtilsMessengerCreateInfoEXT* info,
                                        const VkAllocationCallbacks* allocator, VkDebugUtilsMessengerEXT* messenger) {
  const auto create = reinterpret_cast<PFN_vkCreateDebugUtilsMessengerEXT>(real_function(instance, __func__));
  const VkResult result = create(instance, info, allocator, messenger);
  if (result == VK_SUCCESS && (info->messageType & VK_DEBUG_UTILS_MESSAGE_TYPE_DEVICE_ADDRESS_BINDING_BIT_EXT) != 0)
    all<BindingListener>().add(*messenger, *info);
  return result;
}

void vkDestroyDebugUtilsMessengerEXT(VkInstance instance, VkDebugUtilsMessengerEXT messenger,
                                     const VkAllocationCallbacks* allocator) {
  all<BindingListener>().remove(messenger);
  reinterpret_cast<PFN_vkDestroyDebugUtilsMessengerEXT>(real_function(instance, __func__))(instance, messenger,
                                                                                           allocator);
}

}  // namespace

std::vector<const char*> loss_extensions() {
  if (loss_mode() == "checkpoints")
    return {VK_NV_DEVICE_DIAGNOSTIC_CHECKPOINTS_EXTENSION_NAME, VK_EXT_DEVICE_FAULT_EXTENSION_NAME};
  if (loss_mode() != "markers") return {};
  return {VK_AMD_BUFFER_MARKER_EXTENSION_NAME, VK_EXT_DEVICE_FAULT_EXTENSION_NAME,
          VK_EXT_DEVICE_ADDRESS_BINDING_REPORT_EXTENSION_NAME};
}

void offer_loss_reports(void* features_chain) {
  if (auto* faults = find_in_chain<VkPhysicalDeviceFaultFeaturesEXT>(
          features_chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FAULT_FEATURES_EXT))
    faults->deviceFault = !loss_extensions().empty();
  if (auto* bindings = find_in_chain<VkPhysicalDeviceAddressBindingReportFeaturesEXT>(
          features_chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ADDRESS_BINDING_REPORT_FEATURES_EXT))
    bindings->reportAddressBinding = loss_mode() == "markers";
}

bool is_loss_feature(VkStructureType tag) {
  return tag == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FAULT_FEATURES_EXT ||
         tag == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ADDRESS_BINDING_REPORT_FEATURES_EXT;
}

void report_binding(VkDeviceMemory memory, std::span<const uint8_t> bytes, bool bound) {
  const auto address = reinterpret_cast<uint64_t>(bytes.data());
  if (!bound) last_freed = address;
  if (loss_mode() != "markers") return;
  const VkDeviceAddressBindingCallbackDataEXT binding{
      VK_STRUCTURE_TYPE_DEVICE_ADDRESS_BINDING_CALLBACK_DATA_EXT,
      nullptr,
      0,
      address,
      bytes.size(),
      bound ? VK_DEVICE_ADDRESS_BINDING_TYPE_BIND_EXT : VK_DEVICE_ADDRESS_BINDING_TYPE_UNBIND_EXT};
  const VkDebugUtilsObjectNameInfoEXT object{VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT, nullptr,
                                             VK_OBJECT_TYPE_DEVICE_MEMORY, reinterpret_cast<uint64_t>(memory)};
  const VkDebugUtilsMessengerCallbackDataEXT data{.sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CALLBACK_DATA_EXT,
                                                  .pNext = &binding,
                                                  .objectCount = 1,
                                                  .pObjects = &object};
  all<BindingListener>().for_each([&](const BindingListener& one) {
    one.pfnUserCallback(VK_DEBUG_UTILS_MESSAGE_SEVERITY_INFO_BIT_EXT,
                        VK_DEBUG_UTILS_MESSAGE_TYPE_DEVICE_ADDRESS_BINDING_BIT_EXT, &data, one.pUserData);
  });
}

bool run_until_loss(std::vector<VkCommandBuffer>& commands) {
  if (lost) return false;
  const auto stuck = std::ranges::find_if(commands, [](VkCommandBuffer cmd) { return progress_of(cmd).stuck; });
  if (stuck == commands.end()) return true;
  last_progress = progress_of(*stuck);
  commands.erase(stuck + 1, commands.end());
  lost = true;
  return true;
}

bool is_lost() {
  return lost;
}

Hooks loss_hooks() {
  return {HOOK(vkCmdInsertDebugUtilsLabelEXT), HOOK(vkCmdUpdateBuffer), HOOK(vkCreateDebugUtilsMessengerEXT),
          HOOK(vkDestroyDebugUtilsMessengerEXT)};
}

Hooks added_loss_functions() {
  return {HOOK(vkCmdWriteBufferMarkerAMD), HOOK(vkCmdSetCheckpointNV), HOOK(vkGetQueueCheckpointDataNV),
          HOOK(vkGetDeviceFaultInfoEXT)};
}

}  // namespace disguise
