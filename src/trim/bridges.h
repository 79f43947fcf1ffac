#pragma once

// Where work is left out, so are the barriers and passes that ordered the rest and changed its layouts. One full
// barrier before each piece that remains does both.

#include "trim/source.h"

namespace gpuwhy::trim {

class Bridges {
 public:
  // `layouts` are those of the needed images at the start.
  Bridges(const Source& source, std::map<ObjectId, std::vector<VkImageLayout>> layouts)
      : source_(source), layouts_(std::move(layouts)) {}

  // The encoded barrier that gives images the layouts that they have in the source now, which is just before `event`.
  Bytes barrier(EventId event);
  // A kept pass or transition has left these as it did in the source.
  void adopt(ObjectId image, const VkImageSubresourceRange& range);

 private:
  const Source& source_;
  std::map<ObjectId, std::vector<VkImageLayout>> layouts_;
};

}  // namespace gpuwhy::trim
