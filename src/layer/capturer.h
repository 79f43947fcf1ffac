#pragma once

#include <set>

#include "journal/journal.h"
#include "layer/host_memory.h"
#include "layer/image_loans.h"
#include "vulkan/state/records.h"
#include "vulkan/state/writes.h"
#include "vulkan/transfer/transfer.h"

namespace gpuwhy::layer {

// One capture of one device, from its snapshot to its results. All of it runs under Device::mutex.
//
// While it lasts, each submit is waited for. That is what lets the host's writes to mapped memory be told from the
// GPU's. Its first error is kept and reported at the next frame or submit, and the program runs on.
class Capturer : private vulkan::WriteListener {
 public:
  // The device is idle, and its queues are ours.
  static Result<std::unique_ptr<Capturer>> begin(Device& device, uint64_t number);
  ~Capturer() override;

  template <class Record>
  void write(const Record& record) {
    if (error_) return;
    record_.clear();
    vulkan::record::write(record_, record);
    expect(journal_.append(record_.bytes()));
  }
  // So that what has been captured outlives the program.
  void flush() { expect(journal_.flush()); }
  void keep_unfinished() { finished_ = true; }
  void expect(const Result<void>& result);
  [[nodiscard]] const std::optional<Error>& error() const { return error_; }

  HostMemory& host_memory() { return host_memory_; }
  vulkan::Transfer& transfer() { return *transfer_; }

  ImageLoans& loans() { return *loans_; }
  void destroyed(const vulkan::Buffer& buffer);
  // For what must not be destroyed while the capture lasts.
  void at_end(std::function<void()> destroy) { kept_.on_clear(std::move(destroy)); }

  // Returns which of the capture's submit calls this is.
  uint64_t count_submit() { return submits_++; }
  [[nodiscard]] uint64_t submits() const { return submits_; }
  [[nodiscard]] uint64_t frames() const { return frames_; }
  void journal_recording(const CommandBuffer& commands);
  // Before the driver can start these batches.
  void execute(const std::vector<SubmittedBatch>& batches);
  // After a submit call has reached the driver, with its queue still locked.
  void submitted(Queue& queue);
  void host_waited(const vulkan::record::HostWait& wait);
  // Waits for all that can finish, and takes in what it wrote to mapped memory.
  void settle();

  // These need the queue that we borrow.

  // A swapchain image cannot be read before the program acquires it, so its part of the snapshot comes late.
  void acquired(vulkan::Image& image);
  void end_frame(std::optional<uint64_t> number, vulkan::Image* image, const vulkan::Subresource& subresource);
  // For a capture that counts submits: ends its one frame with the target of the last draw.
  void end_submits();
  // Journals what the frames wrote, and returns the complete journal.
  Result<Path> finish();

  [[nodiscard]] bool awaits_acquire() const { return !unread_.empty(); }

 private:
  Capturer(Device& device, Path path, journal::Writer journal, File baseline);

  void buffer_written(vulkan::Buffer& buffer, ByteRange range) override;
  void image_written(vulkan::Image& image, const VkImageSubresourceRange& range) override;
  void note_private_bytes(const vulkan::AccelerationStructure* structure);
  void note_private_bytes(CallRef call);
  Result<void> journal_hashes();

  Device& device_;
  Path path_;
  journal::Writer journal_;
  WireWriter record_;
  std::optional<Error> error_;
  bool finished_ = false;
  HostMemory host_memory_;
  vulkan::Owner kept_;
  std::unique_ptr<vulkan::Transfer> transfer_;
  std::unique_ptr<ImageLoans> loans_;

  uint64_t submits_ = 0;
  uint64_t frames_ = 0;
  std::unordered_map<ObjectId, uint64_t> journalled_generations_;
  std::vector<std::pair<Queue*, VkFence>> running_;
  std::unordered_set<ObjectId> unread_;
  std::map<ObjectId, RangeSet> written_buffers_;
  std::map<ObjectId, std::set<vulkan::Subresource>> written_images_;
  std::map<ObjectId, RangeSet> private_bytes_;  // by memory: what a driver may fill differently each time
  std::map<ObjectId, RangeSet> tiled_bytes_;    // by memory: what a tiled image wrote last
  ObjectId last_target_{};
  vulkan::Subresource last_target_at_;
  std::set<std::pair<ObjectId, uint64_t>> waits_;  // since work last ran, as a program may poll
};

}  // namespace gpuwhy::layer
