#pragma once

// The file that the layer appends to: an 8-byte signature, then records, each after its length and a checksum of 4
// bytes each. Whatever was written before a crash or a full disk can therefore be read.

#include <optional>

#include "base/file.h"
#include "base/wire.h"

namespace gpuwhy::journal {

inline constexpr uint64_t largest_record = uint64_t{1} << 30;

class Writer {
 public:
  static Result<Writer> create(const Path& path);

  Result<void> append(ByteView record);
  Result<void> flush();

 private:
  explicit Writer(File file) : file_(std::move(file)) {}

  File file_;
  WireWriter pending_;
};

class Reader {
 public:
  static Result<Reader> open(const Path& path);

  // The next record, valid until the next call. Nothing at the end of the file, or at a torn or damaged record.
  Result<std::optional<ByteView>> next();

 private:
  Reader(File file, uint64_t size) : file_(std::move(file)), size_(size) {}

  // Empty if the file ends first.
  Result<ByteView> take(uint64_t size);

  File file_;
  uint64_t size_;
  uint64_t position_ = 0;
  uint64_t window_start_ = 0;
  Bytes window_;
};

}  // namespace gpuwhy::journal
