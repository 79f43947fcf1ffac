#include "base/range_set.h"

#include <gtest/gtest.h>

#include <bitset>
#include <random>

namespace gpuwhy {
namespace {

using Bits = std::bitset<64>;

Bits bits_of(const std::vector<ByteRange>& ranges) {
  Bits bits;
  for (const ByteRange range : ranges) {
    for (uint64_t at = range.begin; at < range.end; ++at) bits.set(at);
  }
  return bits;
}

TEST(RangeSet, AgreesWithASetOfBits) {
  std::mt19937 random(1);
  const auto any_range = [&] { return ByteRange{random() % 65, random() % 65}; };
  RangeSet set;
  Bits model;
  for (int step = 0; step < 5000; ++step) {
    const ByteRange change = any_range();
    if (random() % 2 == 0) {
      set.add(change);
      model |= bits_of({change});
    } else {
      set.remove(change);
      model &= ~bits_of({change});
    }
    const ByteRange query = any_range();
    ASSERT_EQ(bits_of(set.within(query)), model & bits_of({query}));
    ASSERT_EQ(bits_of(set.gaps(query)), ~model & bits_of({query}));
    ASSERT_EQ(set.within().size(), (model & ~(model << 1)).count()) << "touching ranges were not joined";
  }
}

}  // namespace
}  // namespace gpuwhy
