#pragma once

#include "image/format_table.h"
#include "image/picture.h"

namespace gpuwhy::image {

// A picture whose format and size have been checked once, so that reading it cannot fail. It borrows the bytes.
class Decoder {
 public:
  static Result<Decoder> open(const Picture& picture);

  [[nodiscard]] const FormatRow& format() const { return *format_; }

  // In all of these the texels must lie within the picture.
  [[nodiscard]] ByteView row_bytes(uint32_t y) const { return bytes_.subspan(y * row_size_, row_size_); }
  [[nodiscard]] uint64_t stored_bits(const Channel& channel, uint32_t x, uint32_t y) const;
  [[nodiscard]] Texel texel(uint32_t x, uint32_t y) const;
  void decode_row(uint32_t y, std::span<Texel> into) const;

 private:
  Decoder(const FormatRow* format, ByteView bytes, size_t row_size)
      : format_(format), bytes_(bytes), row_size_(row_size) {}

  [[nodiscard]] const uint8_t* block_at(uint32_t x, uint32_t y) const;

  const FormatRow* format_;
  ByteView bytes_;
  size_t row_size_;
};

constexpr bool belongs_to_column(const Channel& channel, uint32_t x) {
  return ((channel.texels >> (x % 2)) & 1) != 0;
}

}  // namespace gpuwhy::image
