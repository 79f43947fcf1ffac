#pragma once

#include "import/event_tree.h"
#include "import/object_table.h"
#include "import/state_index.h"
#include "vulkan/state/records.h"
#include "vulkan/state/writes.h"

namespace gpuwhy::import {

// Turns what a Vulkan program did into events. A command buffer gives its events anew each time it runs, and a
// secondary one gives them right after the call that executes it.
class VulkanEvents {
 public:
  VulkanEvents(capture::Writer& writer, ObjectTable& objects, EventTree& tree)
      : writer_(writer), objects_(objects), tree_(tree) {}

  // A call that the program made on the host or on a queue.
  Result<void> host_call(vulkan::CallRef call, ByteView payload);
  Result<void> open_label(const vulkan::record::OpenLabel& label);
  void keep(const vulkan::record::Recording& recording);
  Result<void> execute(const vulkan::record::Execute& batch);

  // For a pass that no marker names.
  std::string name_of(const capture::Pass& pass);

  // Told of each event that a command gives, and of that command's offset in its recording.
  std::function<void(vulkan::ObjectId command_buffer, uint64_t offset, capture::EventId)> on_command;

 private:
  struct Bound {
    std::optional<int64_t> program;
    std::map<VkShaderStageFlagBits, vulkan::ObjectId> shader_objects;
  };

  Result<void> run(vulkan::ObjectId command_buffer, vulkan::Execution& execution, int depth);
  Result<void> command(vulkan::CallRef call, ByteView payload, vulkan::Execution& execution);
  Result<void> label(vulkan::CallRef call, capture::Event event, ByteView payload);
  void bind(vulkan::CallRef call);
  Result<std::optional<int64_t>> program_of(Bound& bound);
  Result<int64_t> add_targets(const std::vector<capture::Target>& targets, std::optional<int64_t> pass);
  Result<void> enter_subpass(const vulkan::Execution& execution);
  Result<std::optional<int64_t>> written_image(vulkan::CallRef call, const vulkan::Execution& execution);

  capture::Writer& writer_;
  ObjectTable& objects_;
  EventTree& tree_;
  StateIndex state_{writer_};
  std::unordered_map<vulkan::ObjectId, Bytes> recordings_;
  std::vector<capture::EventId> submits_;
  std::map<int64_t, std::vector<capture::Target>> first_targets_;  // by pass

  capture::Event current_;  // the queue, submit, batch and targets of the commands being read
  int64_t batches_ = 0;
  int64_t target_sets_ = 0;
  int64_t pass_ = 0;
  Bound graphics_;
  Bound compute_;
  Bound rays_;
  WireWriter payload_;
};

}  // namespace gpuwhy::import
