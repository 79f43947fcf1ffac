#pragma once

// AMD's RDF container: named chunks, each with a header and with data that may be compressed.

#include "base/file.h"

namespace gpuwhy::crash::rgd {

struct Chunk {
  std::string name;
  bool compressed = false;
  uint32_t version = 0;
  uint64_t header_at = 0;
  uint64_t header_bytes = 0;
  uint64_t data_at = 0;
  uint64_t stored_bytes = 0;
  uint64_t bytes = 0;
};

class Container {
 public:
  // Checks every chunk's place against the file's size.
  static Result<Container> open(const File& file, std::string_view shown);

  // In the order of the index.
  [[nodiscard]] std::vector<const Chunk*> named(std::string_view name) const;
  Result<Bytes> header(const Chunk& chunk);
  Result<Bytes> data(const Chunk& chunk);
  // Of the first chunk with this name. Empty if there is none.
  Result<Bytes> data(std::string_view name);

  [[nodiscard]] std::unexpected<Error> damaged(std::string_view what) const;

 private:
  Container(const File& file, std::string_view shown) : file_(file), shown_(shown) {}

  Result<void> spend(uint64_t bytes);
  Result<Bytes> read(uint64_t at, uint64_t bytes);

  const File& file_;
  std::string shown_;
  std::vector<Chunk> chunks_;
  uint64_t allowance_ = 0;  // of bytes that may yet be read or unpacked
};

// A little-endian field, or 0 if the bytes end before it does.
template <class T>
T field(ByteView bytes, size_t at) {
  return at + sizeof(T) <= bytes.size() ? load<T>(&bytes[at]) : T{};
}

// Up to the first zero, within `most` bytes.
inline std::string_view text_at(ByteView bytes, size_t at, size_t most) {
  const std::string_view text = as_text(bytes).substr(std::min(at, bytes.size()), most);
  return text.substr(0, text.find('\0'));
}

}  // namespace gpuwhy::crash::rgd
