#pragma once

#include "capture/capture.h"

namespace gpuwhy::capture {

// Runs of bytes of any length, which a WebGPU capture's events and objects name by number. Each is stored in pieces.
class Blobs {
 public:
  static constexpr uint64_t piece_bytes = 4 << 20;

  static Result<Blobs> of(const Capture& capture);
  Result<void> read(int64_t blob, uint64_t offset, std::span<uint8_t> into);
  // The same for blobs that begin with the same piece.
  Result<std::optional<int64_t>> chunk_of(int64_t blob, uint64_t piece = 0);

 private:
  Blobs(const Capture& capture, Database database) : capture_(capture), database_(std::move(database)) {}

  const Capture& capture_;
  Database database_;
  std::optional<std::pair<int64_t, uint64_t>> last_;  // the blob and the number of the piece that was read last
  Bytes piece_;
};

}  // namespace gpuwhy::capture
