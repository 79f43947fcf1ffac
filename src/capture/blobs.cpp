#include "capture/blobs.h"

namespace gpuwhy::capture {

Result<Blobs> Blobs::of(const Capture& capture) {
  return Blobs(capture, TRY(Database::open_for_reading(capture.path())));
}

Result<std::optional<int64_t>> Blobs::chunk_of(int64_t blob, uint64_t piece) {
  return database_.integer("SELECT chunk FROM blob_pieces WHERE blob = ? AND piece = ?", {blob, piece});
}

Result<void> Blobs::read(int64_t blob, uint64_t offset, std::span<uint8_t> into) {
  while (!into.empty()) {
    if (const std::pair wanted(blob, offset / piece_bytes); last_ != wanted) {
      const std::optional<int64_t> chunk = TRY(chunk_of(blob, wanted.second));
      piece_ = chunk ? TRY(capture_.chunk(ChunkId{*chunk})) : Bytes();
      last_ = wanted;
    }
    const uint64_t start = offset % piece_bytes;
    if (start >= piece_.size()) {
      return fail("{} is damaged (blob {} ends early); copy it again from its source, or capture again",
                  capture_.path().string(), blob);
    }
    const size_t size = std::min(into.size(), piece_.size() - start);
    std::memcpy(into.data(), &piece_[start], size);
    into = into.subspan(size);
    offset += size;
  }
  return {};
}

}  // namespace gpuwhy::capture
