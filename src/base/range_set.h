#pragma once

#include <cstdint>
#include <map>
#include <vector>

namespace gpuwhy {

// The bytes from `begin` up to `end`.
struct ByteRange {
  uint64_t begin = 0;
  uint64_t end = 0;

  [[nodiscard]] uint64_t size() const { return end - begin; }
  [[nodiscard]] bool empty() const { return end <= begin; }
  [[nodiscard]] ByteRange clipped(ByteRange to) const { return {std::max(begin, to.begin), std::min(end, to.end)}; }
  [[nodiscard]] ByteRange shifted(uint64_t by) const { return {begin + by, end + by}; }
  bool operator==(const ByteRange&) const = default;
};

inline constexpr ByteRange all_bytes{0, UINT64_MAX};

// A set of bytes, kept as ranges that neither overlap nor touch.
class RangeSet {
 public:
  void add(ByteRange range);
  void remove(ByteRange range);
  void clear() { ends_.clear(); }

  [[nodiscard]] bool empty() const { return ends_.empty(); }
  // The parts of `range` that are in the set, or that are not, in order.
  [[nodiscard]] std::vector<ByteRange> within(ByteRange range = all_bytes) const;
  [[nodiscard]] std::vector<ByteRange> gaps(ByteRange range) const;

 private:
  std::map<uint64_t, uint64_t> ends_;  // by begin
};

}  // namespace gpuwhy
