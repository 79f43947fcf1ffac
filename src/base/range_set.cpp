#include "base/range_set.h"

namespace gpuwhy {

void RangeSet::add(ByteRange range) {
  if (range.empty()) return;
  auto next = ends_.upper_bound(range.begin);
  if (next != ends_.begin() && std::prev(next)->second >= range.begin) --next;
  for (; next != ends_.end() && next->first <= range.end; next = ends_.erase(next)) {
    range = {std::min(range.begin, next->first), std::max(range.end, next->second)};
  }
  ends_.emplace_hint(next, range.begin, range.end);
}

void RangeSet::remove(ByteRange range) {
  for (const ByteRange part : within(range)) {
    const auto holder = std::prev(ends_.upper_bound(part.begin));
    if (part.end < holder->second) ends_.emplace(part.end, holder->second);
    if (holder->first < part.begin) {
      holder->second = part.begin;
    } else {
      ends_.erase(holder);
    }
  }
}

std::vector<ByteRange> RangeSet::within(ByteRange range) const {
  std::vector<ByteRange> parts;
  auto next = ends_.upper_bound(range.begin);
  if (next != ends_.begin()) --next;
  for (; next != ends_.end() && next->first < range.end; ++next) {
    const ByteRange part = range.clipped({next->first, next->second});
    if (!part.empty()) parts.push_back(part);
  }
  return parts;
}

std::vector<ByteRange> RangeSet::gaps(ByteRange range) const {
  std::vector<ByteRange> parts;
  for (const ByteRange taken : within(range)) {
    if (range.begin < taken.begin) parts.push_back({range.begin, taken.begin});
    range.begin = taken.end;
  }
  if (!range.empty()) parts.push_back(range);
  return parts;
}

}  // namespace gpuwhy
