#include "vulkan/transfer/structures.h"

#include <algorithm>

namespace gpuwhy::vulkan {

Result<void> StructureTransfer::make_room(uint64_t size) {
  if (size <= staging_.size) return {};
  TRY(transfer_.flush());
  staging_ = {};
  owner_.clear();
  staging_ = TRY(AddressedBuffer::create(transfer_.batch().gpu(), owner_, std::max(size, Transfer::piece_bytes)));
  return {};
}

Result<std::vector<uint64_t>> StructureTransfer::serialised_sizes(
    std::span<const AccelerationStructure* const> structures) {
  constexpr VkQueryType type = VK_QUERY_TYPE_ACCELERATION_STRUCTURE_SERIALIZATION_SIZE_KHR;
  Batch& batch = transfer_.batch();
  const DeviceFunctions& vk = *batch.gpu().vk;
  std::vector<VkAccelerationStructureKHR> handles;
  for (const AccelerationStructure* structure : structures)
    handles.push_back(structure->as<VkAccelerationStructureKHR>());
  const auto count = static_cast<uint32_t>(handles.size());

  Owner owner(batch.gpu());
  VkQueryPool pool =
      TRY(owner.create(vk.vkCreateQueryPool, vk.vkDestroyQueryPool,
                       {VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO, nullptr, 0, type, count}, "vkCreateQueryPool"));
  vk.vkCmdResetQueryPool(batch.commands(), pool, 0, count);
  vk.vkCmdWriteAccelerationStructuresPropertiesKHR(batch.commands(), count, handles.data(), type, pool, 0);
  TRY(transfer_.flush());
  std::vector<uint64_t> sizes(count);
  TRY(check(vk.vkGetQueryPoolResults(batch.gpu().device, pool, 0, count, std::span(sizes).size_bytes(), sizes.data(),
                                     sizeof(uint64_t), VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
            "vkGetQueryPoolResults"));
  return sizes;
}

Result<void> StructureTransfer::read(std::span<const AccelerationStructure* const> structures,
                                     const Receiver& receiver) {
  if (structures.empty()) return {};
  const std::vector<uint64_t> sizes = TRY(serialised_sizes(structures));
  TRY(make_room(std::ranges::max(sizes)));
  Batch& batch = transfer_.batch();
  for (size_t index = 0; const AccelerationStructure* structure : structures) {
    const uint64_t size = sizes[index++];
    const VkCopyAccelerationStructureToMemoryInfoKHR copy{
        VK_STRUCTURE_TYPE_COPY_ACCELERATION_STRUCTURE_TO_MEMORY_INFO_KHR,
        nullptr,
        structure->as<VkAccelerationStructureKHR>(),
        {staging_.address},
        VK_COPY_ACCELERATION_STRUCTURE_MODE_SERIALIZE_KHR};
    batch.barrier();
    batch.gpu().vk->vkCmdCopyAccelerationStructureToMemoryKHR(batch.commands(), &copy);
    batch.barrier();
    TRY(transfer_.read(staging_.buffer, ByteRange{0, size}.shifted(staging_.offset),
                       [=, start = staging_.offset](uint64_t offset, ByteView bytes) {
                         return receiver(*structure, offset - start, size, bytes);
                       }));
  }
  return transfer_.flush();
}

bool StructureTransfer::can_write(ByteView first_piece) const {
  if (first_piece.size() < size_t{2} * VK_UUID_SIZE) return false;
  const Gpu& gpu = transfer_.batch().gpu();
  const VkAccelerationStructureVersionInfoKHR version{VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_VERSION_INFO_KHR,
                                                      nullptr, first_piece.data()};
  VkAccelerationStructureCompatibilityKHR answer{};
  gpu.vk->vkGetDeviceAccelerationStructureCompatibilityKHR(gpu.device, &version, &answer);
  return answer == VK_ACCELERATION_STRUCTURE_COMPATIBILITY_COMPATIBLE_KHR;
}

Result<void> StructureTransfer::write(const AccelerationStructure& structure, uint64_t offset, uint64_t whole_size,
                                      ByteView bytes) {
  TRY(make_room(whole_size));
  TRY(transfer_.write(staging_.buffer, {{{staging_.offset + offset, bytes}}}));
  if (offset + bytes.size() < whole_size) return {};
  const VkCopyMemoryToAccelerationStructureInfoKHR copy{
      VK_STRUCTURE_TYPE_COPY_MEMORY_TO_ACCELERATION_STRUCTURE_INFO_KHR,
      nullptr,
      {staging_.address},
      structure.as<VkAccelerationStructureKHR>(),
      VK_COPY_ACCELERATION_STRUCTURE_MODE_DESERIALIZE_KHR};
  Batch& batch = transfer_.batch();
  batch.barrier();
  batch.gpu().vk->vkCmdCopyMemoryToAccelerationStructureKHR(batch.commands(), &copy);
  return {};
}

}  // namespace gpuwhy::vulkan
