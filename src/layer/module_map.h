#pragma once

#include <mutex>

#include "base/range_set.h"
#include "vulkan/state/callstack_records.h"

namespace gpuwhy::layer {

// Which file each address of code comes from. That is settled when a command is recorded, since by the time of the
// capture another library may lie at the same address.
class ModuleMap {
 public:
  static ModuleMap& get();

  // Writes each as a record::StackFrame, but for the layer's own at the start.
  void write_frames(std::span<const uintptr_t> addresses, WireWriter& out);
  vulkan::record::Modules modules();

 private:
  struct Segment {
    ByteRange range;
    uint64_t bias;  // what the dynamic linker added to the file's addresses
    uint64_t module = 0;
  };

  static std::vector<Segment> loaded_segments();
  void refresh(std::vector<Segment> segments);
  [[nodiscard]] vulkan::record::StackFrame frame_at(uintptr_t address) const;

  std::mutex mutex_;
  uint64_t changes_seen_ = 0;
  std::vector<Segment> segments_;  // sorted
  vulkan::record::Modules modules_;
};

}  // namespace gpuwhy::layer
