#include "base/printable.h"

#include <format>

namespace gpuwhy {

std::string printable(std::string_view text, bool lines) {
  std::string result;
  for (size_t index = 0; index < text.size(); ++index) {
    const auto byte = static_cast<uint8_t>(text[index]);
    const uint8_t next = index + 1 < text.size() ? text[index + 1] : 0;
    if (lines && byte == '\r' && next == '\n') continue;
    if (byte == 0xc2 && next >= 0x80 && next < 0xa0) {
      result += std::format("\\u{:04x}", next);
      ++index;
    } else if ((byte < 0x20 || byte == 0x7f) && !(lines && (byte == '\n' || byte == '\t'))) {
      result += std::format("\\x{:02x}", byte);
    } else {
      result += text[index];
    }
  }
  return result;
}

std::string byte_size(uint64_t bytes) {
  if (bytes < 1024) return std::format("{} B", bytes);
  auto size = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  for (; size >= 1024 && unit < 3; ++unit) size /= 1024;
  return std::format("{:.1f} {}iB", size, "KMGT"[unit]);
}

}  // namespace gpuwhy
