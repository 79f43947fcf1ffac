#pragma once

#include <optional>

#include "recorder/open_pass.h"
#include "recorder/record_file.h"

namespace gpuwhy::recorder {

struct Device;

// What a command buffer held when it was ended. It lasts while any batch in flight has it, whatever the program does.
struct Recording {
  explicit Recording(RecordFile& file) : record(file) {}
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording() {
    record.release(block);
    record.release_crumb(crumb);
  }

  RecordFile& record;
  flight::Offset block = 0;
  uint32_t crumb = 0;
  bool simultaneous = false;  // then the GPU clears its crumb, as the host cannot know when to
  std::vector<std::shared_ptr<const Recording>> secondaries;
  // What it does to the labels that are open on its queue.
  size_t ended_labels = 0;
  std::vector<std::string> open_labels;
};

// Lists a command buffer's work as it is recorded, and puts marks between. Vulkan lets one thread at a time touch a
// command buffer, so this needs no lock.
class CommandBuffer {
 public:
  CommandBuffer(Device& owner, VkCommandBuffer handle, bool is_secondary, bool takes_marks);
  CommandBuffer(const CommandBuffer&) = delete;
  CommandBuffer& operator=(const CommandBuffer&) = delete;
  ~CommandBuffer();

  static CommandBuffer* of(VkCommandBuffer handle);

  // Each of these forwards its call.
  void begin(vulkan::CallRef call);
  void end(vulkan::CallRef call);
  void label(vulkan::CallRef call);
  void work(flight::Entry::Kind kind, vulkan::CallRef call);
  void begin_pass(vulkan::CallRef call);
  void end_pass(vulkan::CallRef call);
  void execute(vulkan::CallRef call);

  // Before state is bound, so that a fault in that is put down to the command that the state is for.
  void pay_mark();
  void add(const flight::Entry& entry) { entries_.push_back(entry); }
  // `address` is 0 for a constant that is none.
  void push(uint32_t offset, uint64_t address);
  void set_name(std::string_view name);
  [[nodiscard]] const std::shared_ptr<Recording>& recording() const { return recording_; }

  Device& device;
  std::optional<OpenPass> pass;

 private:
  // Each does nothing where Vulkan or the tier allows no mark.
  void mark();
  void mark_before();
  void mark_after();
  void mark_inside_pass(uint32_t place);
  void write_crumb(uint32_t place) const;
  [[nodiscard]] bool marks_each_command() const;

  VkCommandBuffer handle_;
  bool is_secondary_;
  bool takes_marks_;
  flight::Text<128> name_;
  std::shared_ptr<Recording> recording_;
  std::vector<flight::Entry> entries_;
  std::string text_;
  uint64_t pushed_addresses_ = 0;  // a bit for each eight bytes
  bool has_marks_ = false;
  bool just_marked_ = false;  // no work has come since
  bool owes_mark_ = false;
  bool suspended_ = false;
};

}  // namespace gpuwhy::recorder
