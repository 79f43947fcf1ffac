#pragma once

// Where two readings of a region differ.

#include "compare/side.h"

namespace gpuwhy::compare {

// One flag for each texel, block of texels, or word of a buffer.
using Mask = std::vector<uint8_t>;

// Only as far as both go. With `within`, only among those.
Mask differing(const Region& region, ByteView a, ByteView b, const Mask* within = nullptr);
bool any(const Mask& mask);

// `count`, and of one in their middle the `pixel` or `offset`; then for `a` and `b`, its `resource`, `mip`, `layer` and
// `value`. The mask must have one.
Result<Json> witness_of(Sides sides, const Both<Region>& regions, Both<ByteView> bytes, const Mask& mask);

// Its format and size, in words.
std::string shape_of(const Region& region);

}  // namespace gpuwhy::compare
