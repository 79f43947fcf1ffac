#include "vulkan/state/records.h"

#include "base/hash.h"

namespace gpuwhy::vulkan::record {

// These are stored as their bytes.
static_assert(sizeof(ImageBox) == 40 && sizeof(LinearLayout) == 56);

Bytes block_hashes(ByteView bytes) {
  WireWriter hashes;
  for (uint64_t offset = 0; offset < bytes.size(); offset += hashed_block_bytes) {
    hashes.raw(bytes_of(hash64(bytes.subspan(offset, std::min(hashed_block_bytes, bytes.size() - offset)))));
  }
  return hashes.copy();
}

std::unexpected<Error> damaged(Type type) {
  return fail("the capture has a damaged record of type {}; capture again", static_cast<int>(type));
}

}  // namespace gpuwhy::vulkan::record
