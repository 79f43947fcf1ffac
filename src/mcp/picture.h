#pragma once

#include "base/file.h"

namespace gpuwhy::mcp {

inline constexpr uint32_t longest_picture_side = 1536;
inline constexpr size_t most_picture_bytes = 750'000;  // so that its text is under 1 MB

struct SentPicture {
  std::string base64;  // of a PNG
  uint32_t width = 0;
  uint32_t height = 0;
  uint32_t scale = 1;  // each of its pixels is the mean of a square of this side
};

// Reads a PNG, and makes it smaller if it is beyond either limit.
Result<SentPicture> picture_to_send(const Path& path);

}  // namespace gpuwhy::mcp
