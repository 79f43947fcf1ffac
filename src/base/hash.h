#pragma once

#include <array>

#include "base/bytes.h"

namespace gpuwhy {

// XXH3. Both are stored in files, so they must never change.
uint64_t hash64(ByteView bytes);

using Hash128 = std::array<uint8_t, 16>;
Hash128 hash128(ByteView bytes);

}  // namespace gpuwhy
