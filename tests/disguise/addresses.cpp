#include "addresses.h"

#include <sys/mman.h>

#include <atomic>
#include <cstdlib>
#include <utility>

#include "memory.h"
#include "table.h"

namespace disguise {
namespace {

// Far from where the system puts anything, and above the address sanitizer's shadow.
constexpr uint64_t first_address = uint64_t{0x2000} << 32;
constexpr uint64_t step_bytes = 1 << 16;
constexpr uint64_t most_steps = 1 << 16;

std::atomic<bool> enabled = false;  // by the latest device

std::string_view mode() {
  const char* value = std::getenv("GPUWHY_DISGUISE_ADDRESSES");
  return value != nullptr ? value : "";
}

// Visits each capture-replay feature in a chain, and says whether it is that of buffers.
void for_each_feature(void* chain, const auto& visit) {
  if (auto* core =
          find_in_chain<VkPhysicalDeviceVulkan12Features>(chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES))
    visit(core->bufferDeviceAddressCaptureReplay, true);
  if (auto* buffers = find_in_chain<VkPhysicalDeviceBufferDeviceAddressFeatures>(
          chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES))
    visit(buffers->bufferDeviceAddressCaptureReplay, true);
  if (auto* structures = find_in_chain<VkPhysicalDeviceAccelerationStructureFeaturesKHR>(
          chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ACCELERATION_STRUCTURE_FEATURES_KHR))
    visit(structures->accelerationStructureCaptureReplay, false);
}

// The low bits stand for what must be the same when the address is asked for again.
uint64_t opaque_form(uint64_t address, const VkMemoryAllocateInfo& info) {
  return address + 1 + (info.allocationSize * VK_MAX_MEMORY_TYPES + info.memoryTypeIndex) % (step_bytes - 1);
}

bool map_pages(uint64_t address, const VkMemoryAllocateInfo& info, Pages& pages) {
  void* wanted = reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
  const size_t size = align_up(info.allocationSize, step_bytes);
  void* got = mmap(wanted, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (got == MAP_FAILED) return false;
  std::shared_ptr<void> start(got, [size](void* first) { munmap(first, size); });
  if (got == wanted) pages = {std::move(start), opaque_form(address, info)};
  return got == wanted;
}

uint64_t vkGetDeviceMemoryOpaqueCaptureAddress(VkDevice, const VkDeviceMemoryOpaqueCaptureAddressInfo* info) {
  return all<Memory>().at(info->memory).pages.opaque_address;
}

uint64_t vkGetBufferOpaqueCaptureAddress(VkDevice device, const VkBufferDeviceAddressInfo* info) {
  return next.vkGetBufferDeviceAddress(device, info);
}

}  // namespace

void disguise_driver_id(void* properties_chain) {
  if (mode().empty()) return;
  if (auto* driver = find_in_chain<VkPhysicalDeviceDriverProperties>(
          properties_chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES))
    driver->driverID = VK_DRIVER_ID_MESA_VENUS;
  if (auto* core = find_in_chain<VkPhysicalDeviceVulkan12Properties>(
          properties_chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES))
    core->driverID = VK_DRIVER_ID_MESA_VENUS;
}

void offer_capture_replay(void* features_chain) {
  if (mode() == "opaque") for_each_feature(features_chain, [](VkBool32& feature, bool) { feature = VK_TRUE; });
}

// The chain is changed in place for the length of the call. Only a tool sets these features, in a chain of its own.
VkResult create_without_capture_replay(VkPhysicalDevice physical, const VkDeviceCreateInfo& info,
                                       const VkAllocationCallbacks* allocator, VkDevice* handle) {
  std::vector<VkBool32*> cleared;
  enabled = false;
  for_each_feature(const_cast<void*>(info.pNext), [&](VkBool32& feature, bool of_buffers) {
    if (feature == VK_FALSE || mode() != "opaque") return;
    if (of_buffers) enabled = true;
    feature = VK_FALSE;
    cleared.push_back(&feature);
  });
  const VkResult result = next.vkCreateDevice(physical, &info, allocator, handle);
  for (VkBool32* feature : cleared) *feature = VK_TRUE;
  return result;
}

VkResult take_pages(const VkMemoryAllocateInfo& info, Pages& pages) {
  const auto* flags =
      find_in_chain<VkMemoryAllocateFlagsInfo>(info.pNext, VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO);
  if (flags == nullptr || !(flags->flags & VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_CAPTURE_REPLAY_BIT)) return VK_SUCCESS;
  if (!enabled) return complain("an allocation asks for capture-replay; enable bufferDeviceAddressCaptureReplay");

  const auto* asked = find_in_chain<VkMemoryOpaqueCaptureAddressAllocateInfo>(
      info.pNext, VK_STRUCTURE_TYPE_MEMORY_OPAQUE_CAPTURE_ADDRESS_ALLOCATE_INFO);
  if (asked != nullptr && asked->opaqueCaptureAddress != 0) {
    const uint64_t address = asked->opaqueCaptureAddress / step_bytes * step_bytes;
    const bool given = opaque_form(address, info) == asked->opaqueCaptureAddress && map_pages(address, info, pages);
    return given ? VK_SUCCESS : VK_ERROR_INVALID_OPAQUE_CAPTURE_ADDRESS;
  }
  // The lowest that is free, so a freed address comes back at once.
  for (uint64_t step = 0; step < most_steps; ++step)
    if (map_pages(first_address + step * step_bytes, info, pages)) return VK_SUCCESS;
  return VK_ERROR_OUT_OF_DEVICE_MEMORY;
}

Hooks address_hooks() {
  return {HOOK(vkGetDeviceMemoryOpaqueCaptureAddress), HOOK(vkGetBufferOpaqueCaptureAddress)};
}

}  // namespace disguise
