#include "recorder/crumbs.h"

#include <csignal>

namespace gpuwhy::recorder {
namespace {

using namespace vulkan;

constexpr std::chrono::milliseconds mirror_period{10};
constexpr VkDeviceSize crumb_bytes = sizeof(flight::Header::crumbs);

}  // namespace

Crumbs::~Crumbs() {
  if (!mirror_.joinable()) return;
  {
    const std::scoped_lock lock(mutex_);
    ending_ = true;
  }
  wake_.notify_one();
  mirror_.join();
}

Result<void> Crumbs::create_buffer(std::span<const uint32_t> families, bool imported) {
  const DeviceFunctions& vk = *gpu_.vk;
  constexpr auto from_host = VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT;
  const VkExternalMemoryBufferCreateInfo external{VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, nullptr,
                                                  from_host};
  buffer_ =
      TRY(owner_.create(vk.vkCreateBuffer, vk.vkDestroyBuffer,
                        {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                         .pNext = imported ? &external : nullptr,
                         .size = crumb_bytes,
                         .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT,
                         .sharingMode = families.size() > 1 ? VK_SHARING_MODE_CONCURRENT : VK_SHARING_MODE_EXCLUSIVE,
                         .queueFamilyIndexCount = static_cast<uint32_t>(families.size()),
                         .pQueueFamilyIndices = families.data()},
                        "vkCreateBuffer"));
  VkMemoryRequirements needs;
  vk.vkGetBufferMemoryRequirements(gpu_.device, buffer_, &needs);
  if (imported && needs.size != crumb_bytes) return fail("the buffer is larger than its pages");
  void* pointer = record_.header().crumbs.data();
  const VkImportMemoryHostPointerInfoEXT import{VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT, nullptr,
                                                from_host, pointer};
  VkDeviceMemory memory =
      TRY(owner_.allocate(needs, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
                          VK_MEMORY_PROPERTY_HOST_CACHED_BIT, imported ? &import : nullptr));
  TRY(check(vk.vkBindBufferMemory(gpu_.device, buffer_, memory, 0), "vkBindBufferMemory"));
  if (!imported) {
    TRY(check(vk.vkMapMemory(gpu_.device, memory, 0, VK_WHOLE_SIZE, 0, &pointer), "vkMapMemory"));
    std::memset(pointer, 0, crumb_bytes);
  }
  written_ = static_cast<flight::Crumb*>(pointer);
  return {};
}

Result<void> Crumbs::create(const Abilities& abilities, std::span<const uint32_t> families,
                            PFN_vkGetDeviceProcAddr get) {
  const auto find = [&]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(get(gpu_.device, name));
  };
  if (abilities.buffer_markers) find(write_marker_, "vkCmdWriteBufferMarkerAMD");
  if (abilities.checkpoints) find(set_checkpoint_, "vkCmdSetCheckpointNV");
  if (abilities.checkpoints) find(get_checkpoints_, "vkGetQueueCheckpointDataNV");
  if (abilities.imports && create_buffer(families, true)) return {};

  owner_.clear();
  TRY(create_buffer(families, false));
  record_.facts().gpu.mirrored = 1;
  // The program's signals are not for our thread.
  sigset_t all;
  sigset_t before;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before);
  mirror_ = std::thread(&Crumbs::mirror, this);
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return {};
}

void Crumbs::mirror() {
  std::unique_lock lock(mutex_);
  while (!wake_.wait_for(lock, mirror_period, [this] { return ending_; }) && !record_.is_frozen()) copy_to_record();
}

void Crumbs::copy_to_record() const {
  flight::Header& header = record_.header();
  if (header.facts.gpu.mirrored != 0) std::copy_n(written_, header.facts.crumbs, header.crumbs.begin());
}

void Crumbs::clear(uint32_t crumb) {
  const std::scoped_lock lock(mutex_);
  if (!record_.is_frozen()) written_[crumb] = record_.header().crumbs[crumb] = {};
}

void Crumbs::write_between(VkCommandBuffer commands, uint32_t crumb, uint32_t place, bool shares_writes) const {
  const DeviceFunctions& vk = *gpu_.vk;
  constexpr VkPipelineStageFlags all = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  constexpr VkPipelineStageFlags transfer = VK_PIPELINE_STAGE_TRANSFER_BIT;
  const VkAccessFlags shared = shares_writes ? VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT : 0;
  // A write that stays in a cache is lost with the device, hence the host's part.
  const VkMemoryBarrier after{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_TRANSFER_WRITE_BIT | shared,
                              VK_ACCESS_HOST_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT | shared};
  const flight::Crumb value{place, place};
  const VkMemoryBarrier before{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_TRANSFER_WRITE_BIT,
                               VK_ACCESS_TRANSFER_WRITE_BIT};
  vk.vkCmdPipelineBarrier(commands, all, transfer, 0, 1, &before, 0, nullptr, 0, nullptr);
  vk.vkCmdUpdateBuffer(commands, buffer_, crumb * sizeof(value), sizeof(value), &value);
  // A software GPU has written it by now, and each barrier costs it a round trip to its threads.
  if (record_.facts().gpu.mirrored == 0 && !shares_writes) return;
  vk.vkCmdPipelineBarrier(commands, shares_writes ? all : transfer, all | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &after, 0,
                          nullptr, 0, nullptr);
}

void Crumbs::write_buffer_markers(VkCommandBuffer commands, uint32_t crumb, uint32_t place) const {
  const VkDeviceSize at = crumb * sizeof(flight::Crumb);
  constexpr VkPipelineStageFlagBits bottom = VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT;
  write_marker_(commands, place != 0 ? VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT : bottom, buffer_, at, place);
  write_marker_(commands, bottom, buffer_, at + offsetof(flight::Crumb, finished), place);
}

void Crumbs::set_checkpoint(VkCommandBuffer commands, uint32_t crumb, uint32_t place) const {
  set_checkpoint_(commands, handle_from<const void*>(uint64_t{crumb} << 32 | place));
}

bool Crumbs::finish_record(std::span<const VkQueue> queues) {
  const std::scoped_lock lock(mutex_);
  copy_to_record();
  if (get_checkpoints_ == nullptr) return false;
  bool found = false;
  for (VkQueue queue : queues) {
    uint32_t count = 0;
    get_checkpoints_(queue, &count, nullptr);
    std::vector<VkCheckpointDataNV> passed(count, {VK_STRUCTURE_TYPE_CHECKPOINT_DATA_NV});
    get_checkpoints_(queue, &count, passed.data());
    for (const VkCheckpointDataNV& one : items(passed.data(), count)) {
      const uint64_t index = handle_value(one.pCheckpointMarker) >> 32;
      const auto place = static_cast<uint32_t>(handle_value(one.pCheckpointMarker));
      // Every command buffer has a mark before its first checkpoint. So with a clear crumb, this is of an earlier run.
      if (index >= record_.facts().crumbs || record_.header().crumbs[index].begun == 0) continue;
      flight::Crumb& crumb = record_.header().crumbs[index];
      crumb.begun = std::max(crumb.begun, place);
      if (one.stage == VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT) crumb.finished = std::max(crumb.finished, place);
      found = true;
    }
  }
  return found;
}

}  // namespace gpuwhy::recorder
