#pragma once

// The state from which a trimmed capture starts: the objects that it needs, and what they held before its first event.

#include "trim/cut.h"
#include "trim/draft.h"

namespace gpuwhy::trim {

class Snapshot {
 public:
  Snapshot(const Source& source, const Selection& selection, const Cut& cut, replay::Replayer& replayer, Draft& draft)
      : source_(source), selection_(selection), cut_(cut), replayer_(replayer), draft_(draft) {}

  // The source must have followed the events before the first.
  Result<void> write();
  // What is said of objects, once all have been created and bound.
  Result<void> write_facts();

  std::map<ObjectId, std::vector<VkImageLayout>> layouts;  // at the start, once written

 private:
  Result<void> write_header();
  Result<void> write_objects();
  Result<void> write_binds();
  Result<void> write_descriptors();
  Result<void> write_queries();
  Result<void> write_structures();
  Result<void> write_buffers();
  Result<void> write_image(const vulkan::Image& ours);

  const Source& source_;
  const Selection& selection_;
  const Cut& cut_;
  replay::Replayer& replayer_;
  Draft& draft_;
  std::set<ObjectId> undefined_;  // images
};

// By memory: the bytes of needed acceleration structures, which only the driver can read.
std::map<ObjectId, RangeSet> private_bytes(const Source& source, const Needs& needs);

}  // namespace gpuwhy::trim
