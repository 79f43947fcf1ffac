#pragma once

#include <random>

#include "image/format_table.h"
#include "image/picture.h"

namespace gpuwhy::image {

// A picture one row high, with as many texels as `words` fill.
template <class Word>
Picture row_of(VkFormat format, std::initializer_list<Word> words,
               VkImageAspectFlagBits aspect = VK_IMAGE_ASPECT_COLOR_BIT) {
  const AspectLayout layout = aspect_layout(format, aspect);
  Picture picture{.format = format, .aspect = aspect, .height = 1};
  for (const Word& word : words)
    for (const uint8_t byte : bytes_of(word)) picture.bytes.push_back(byte);
  picture.width = static_cast<uint32_t>(picture.bytes.size()) / layout.block_bytes * layout.block.width;
  return picture;
}

inline Picture random_picture(const FormatRow& row, uint32_t width, uint32_t height, std::mt19937_64& random) {
  Bytes bytes(divide_up(width, row.layout.block.width) * row.layout.block_bytes * height);
  for (uint8_t& byte : bytes) byte = static_cast<uint8_t>(random());
  return {.format = row.format, .aspect = row.aspect, .width = width, .height = height, .bytes = std::move(bytes)};
}

}  // namespace gpuwhy::image
