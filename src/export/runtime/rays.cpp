// Acceleration structures and shader groups.

#include <cstring>
#include <vector>

#include "runtime.h"

#define FUNCTION(name) reinterpret_cast<PFN_##name>(find_function({#name}))

namespace {

constexpr size_t handle_bytes = 32;

struct GroupHandle {
  VkPipeline pipeline;
  char captured[handle_bytes];
  char ours[handle_bytes];
};

struct SavedTable {
  Table table;
  std::vector<char> bytes;
};

std::vector<GroupHandle> changed_handles;
std::vector<SavedTable> saved_tables;

}  // namespace

VkAccelerationStructureKHR create_structure(VkAccelerationStructureCreateInfoKHR* info, VkDeviceAddress address) {
  if (can_place_structures && address != 0) {
    info->createFlags |= VK_ACCELERATION_STRUCTURE_CREATE_DEVICE_ADDRESS_CAPTURE_REPLAY_BIT_KHR;
    info->deviceAddress = address;
  }
  VkAccelerationStructureDeviceAddressInfoKHR made{VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_DEVICE_ADDRESS_INFO_KHR};
  CHECK(FUNCTION(vkCreateAccelerationStructureKHR)(device, info, nullptr, &made.accelerationStructure));
  if (address != 0 && FUNCTION(vkGetAccelerationStructureDeviceAddressKHR)(device, &made) != address)
    die("an acceleration structure cannot be given the address that it had; use the driver that made the capture");
  return made.accelerationStructure;
}

void restore_structure(VkAccelerationStructureKHR structure, size_t size, const void* serialised) {
  const VkAccelerationStructureVersionInfoKHR version{VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_VERSION_INFO_KHR,
                                                      nullptr, static_cast<const uint8_t*>(serialised)};
  VkAccelerationStructureCompatibilityKHR answer{};
  FUNCTION(vkGetDeviceAccelerationStructureCompatibilityKHR)(device, &version, &answer);
  if (answer != VK_ACCELERATION_STRUCTURE_COMPATIBILITY_COMPATIBLE_KHR)
    die("this device cannot read the captured acceleration structures; use the driver that made the capture");

  constexpr VkDeviceSize alignment = 256;
  const VkBufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                .size = size + alignment,
                                .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT |
                                         VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_BIT_KHR};
  VkBuffer source;
  CHECK(FUNCTION(vkCreateBuffer)(device, &info, nullptr, &source));
  give_memory(source);
  const VkDeviceAddress start = address_of(source);
  const VkDeviceSize lead = (0 - start) % alignment;
  upload(source, lead, size, serialised);
  const VkCopyMemoryToAccelerationStructureInfoKHR copy{
      .sType = VK_STRUCTURE_TYPE_COPY_MEMORY_TO_ACCELERATION_STRUCTURE_INFO_KHR,
      .src = {start + lead},
      .dst = structure,
      .mode = VK_COPY_ACCELERATION_STRUCTURE_MODE_DESERIALIZE_KHR};
  FUNCTION(vkCmdCopyMemoryToAccelerationStructureKHR)(cmd, &copy);
  submit();
  FUNCTION(vkDestroyBuffer)(device, source, nullptr);
}

void note_group_handle(VkPipeline pipeline, uint32_t group, const void* captured) {
  GroupHandle handle{pipeline};
  std::memcpy(handle.captured, captured, handle_bytes);
  CHECK(FUNCTION(vkGetRayTracingShaderGroupHandlesKHR)(device, pipeline, group, 1, handle_bytes, handle.ours));
  if (std::memcmp(handle.ours, captured, handle_bytes) != 0) changed_handles.push_back(handle);
}

void translate_tables(VkPipeline pipeline, std::initializer_list<Table> tables) {
  if (changed_handles.empty()) return;
  // All are read before any is written, as they may overlap.
  for (const Table& table : tables) {
    SavedTable& saved = saved_tables.emplace_back(SavedTable{table, std::vector<char>(table.size)});
    download(table.buffer, table.offset, table.size, saved.bytes.data());
  }
  for (const auto& [table, bytes] : saved_tables) {
    // With a stride of 0 there is one record.
    for (size_t at = 0; at + handle_bytes <= table.size; at += table.stride != 0 ? table.stride : table.size) {
      for (const GroupHandle& handle : changed_handles) {
        if (handle.pipeline == pipeline && std::memcmp(handle.captured, &bytes[at], handle_bytes) == 0)
          upload(table.buffer, table.offset + at, handle_bytes, handle.ours);
      }
    }
  }
}

void restore_tables() {
  if (saved_tables.empty()) return;
  full_barrier();
  for (const auto& [table, bytes] : saved_tables) upload(table.buffer, table.offset, table.size, bytes.data());
  saved_tables.clear();
}
