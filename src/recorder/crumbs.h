#pragma once

#include <condition_variable>
#include <thread>

#include "recorder/abilities.h"
#include "recorder/record_file.h"
#include "vulkan/transfer/gpu.h"

namespace gpuwhy::recorder {

// The buffer to which the GPU writes how far it has got, and the commands that write it.
//
// A software GPU writes straight into the record. Any other writes to coherent memory that was mapped in advance, which
// a thread copies to the record.
class Crumbs {
 public:
  Crumbs(const vulkan::Gpu& gpu, RecordFile& record) : gpu_(gpu), record_(record), owner_(gpu) {}
  Crumbs(const Crumbs&) = delete;
  Crumbs& operator=(const Crumbs&) = delete;
  ~Crumbs();

  Result<void> create(const Abilities& abilities, std::span<const uint32_t> families, PFN_vkGetDeviceProcAddr get);

  // Waits for all work before it and holds back all after it. With `shares_writes` it also makes the one see what the
  // other wrote. Vulkan allows it only outside a pass.
  void write_between(VkCommandBuffer commands, uint32_t crumb, uint32_t place, bool shares_writes = false) const;
  // These stall nothing. Place 0 clears the crumb.
  void write_buffer_markers(VkCommandBuffer commands, uint32_t crumb, uint32_t place) const;
  void set_checkpoint(VkCommandBuffer commands, uint32_t crumb, uint32_t place) const;

  [[nodiscard]] bool is_finished(uint32_t crumb) const { return std::atomic_ref(written_[crumb].finished) != 0; }
  void clear(uint32_t crumb);
  // For a signal handler, so it takes no lock.
  void copy_to_record() const;
  // Once the device is lost and the record frozen. Gives whether any checkpoint was ours.
  bool finish_record(std::span<const VkQueue> queues);

 private:
  Result<void> create_buffer(std::span<const uint32_t> families, bool imported);
  void mirror();

  const vulkan::Gpu& gpu_;
  RecordFile& record_;
  vulkan::Owner owner_;
  VkBuffer buffer_ = VK_NULL_HANDLE;
  flight::Crumb* written_ = nullptr;
  PFN_vkCmdWriteBufferMarkerAMD write_marker_ = nullptr;
  PFN_vkCmdSetCheckpointNV set_checkpoint_ = nullptr;
  PFN_vkGetQueueCheckpointDataNV get_checkpoints_ = nullptr;

  std::mutex mutex_;
  std::condition_variable wake_;
  bool ending_ = false;
  std::thread mirror_;
};

}  // namespace gpuwhy::recorder
