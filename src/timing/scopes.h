#pragma once

#include <set>

#include "timing/model.h"
#include "timing/object_book.h"

namespace gpuwhy::timing {

// Turns the marks of one queue's batches into spans. Markers stay open from one batch to the next.
class Scopes {
 public:
  // `start` is the batch's, and `frame_key` differs from frame to frame.
  void add(const feed::Batch& batch, int64_t start, uint64_t frame_key, const ObjectBook& objects,
           std::vector<Span>& spans);

  [[nodiscard]] const std::set<std::string>& never_ended() const { return never_ended_; }
  [[nodiscard]] uint64_t stray_ends() const { return stray_ends_; }

 private:
  struct Marker {
    std::string name;
    uint64_t frame_key;
  };

  // A marker that an earlier frame left open, and that is begun again, was never ended.
  void forget_stale(const feed::Batch& batch, uint64_t frame_key);

  std::vector<Marker> open_;
  uint64_t too_deep_ = 0;
  std::set<std::string> never_ended_;
  uint64_t stray_ends_ = 0;
  uint64_t counted_frame_ = 0;
  std::map<std::string, uint32_t> occurrences_;  // by path, in that frame
};

// "Frame 1234" becomes "Frame #", or else no two frames would have a pass in common.
std::string without_frame_number(std::string_view name);

}  // namespace gpuwhy::timing
