#include "base/base64.h"

#include <array>

namespace gpuwhy {
namespace {

constexpr std::string_view base64_digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

}  // namespace

std::string to_base64(ByteView bytes) {
  std::string text;
  for (size_t at = 0; at < bytes.size(); at += 3) {
    const size_t count = std::min<size_t>(3, bytes.size() - at);
    uint32_t group = 0;
    for (size_t byte = 0; byte < count; ++byte) group |= uint32_t{bytes[at + byte]} << (16 - 8 * byte);
    for (size_t digit = 0; digit < 4; ++digit)
      text += digit <= count ? base64_digits[group >> (18 - 6 * digit) & 63] : '=';
  }
  return text;
}

std::optional<Bytes> from_base64(std::string_view text) {
  static constexpr auto values = [] {
    std::array<int8_t, 256> all{};
    all.fill(-1);
    for (int8_t value = 0; const char digit : base64_digits) all[digit] = value++;
    return all;
  }();
  text = text.substr(0, text.find_last_not_of('=') + 1);
  Bytes bytes(text.size() * 3 / 4);
  uint32_t group = 0;
  for (size_t index = 0, done = 0; index < text.size(); ++index) {
    const int8_t value = values[static_cast<uint8_t>(text[index])];
    if (value < 0) return std::nullopt;
    group = group << 6 | value;
    if (index % 4 != 0) bytes[done++] = group >> (6 - 2 * (index % 4));
  }
  return bytes;
}

}  // namespace gpuwhy
