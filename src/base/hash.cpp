#include "base/hash.h"

// Compiled in, so that the layer needs no library.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <bit>

namespace gpuwhy {

uint64_t hash64(ByteView bytes) {
  return XXH3_64bits(bytes.data(), bytes.size());
}

Hash128 hash128(ByteView bytes) {
  XXH128_canonical_t canonical;
  XXH128_canonicalFromHash(&canonical, XXH3_128bits(bytes.data(), bytes.size()));
  return std::bit_cast<Hash128>(canonical);
}

}  // namespace gpuwhy
