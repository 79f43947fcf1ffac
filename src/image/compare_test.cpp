#include "image/compare.h"

#include <gtest/gtest.h>

#include <cmath>

#include "image/test_pictures.h"

namespace gpuwhy::image {
namespace {

template <class Word>
Difference between(VkFormat format, std::initializer_list<Word> a, std::initializer_list<Word> b) {
  return compare(row_of(format, a), row_of(format, b)).value();
}

TEST(Compare, CountsPixelsAndFindsTheFirstAndLargest) {
  const Picture a{.format = VK_FORMAT_R8G8_UINT, .width = 2, .height = 3, .bytes = Bytes(12, 10)};
  Picture b = a;
  EXPECT_EQ(compare(a, b).value().first, std::nullopt);
  b.bytes[6] = 11;
  b.bytes[7] = 3;
  b.bytes[8] = 12;
  const Difference difference = compare(a, b).value();
  EXPECT_EQ(difference.pixels, 2);
  EXPECT_EQ(difference.first, (std::array<uint32_t, 2>{1, 1}));
  EXPECT_EQ(difference.largest, 7);
}

TEST(Compare, FloatsAreComparedByBits) {
  const Difference beside_nan = between<float>(VK_FORMAT_R32G32_SFLOAT, {NAN, 0, NAN, 1}, {NAN, 0, NAN, 3});
  EXPECT_EQ(beside_nan.pixels, 1);
  EXPECT_EQ(beside_nan.largest, 2);
  EXPECT_EQ(between<float>(VK_FORMAT_R32_SFLOAT, {NAN}, {1}).largest, INFINITY);
  const Difference signs = between<float>(VK_FORMAT_R32_SFLOAT, {0.0F, NAN}, {-0.0F, -NAN});
  EXPECT_EQ(signs.pixels, 2);
  EXPECT_EQ(signs.largest, 0);
}

TEST(Compare, WideIntegersAreNotRoundedFirst) {
  EXPECT_EQ(between<uint64_t>(VK_FORMAT_R64_UINT, {1ULL << 63}, {(1ULL << 63) - 1}).largest, 1);
  EXPECT_EQ(between<int64_t>(VK_FORMAT_R64_SINT, {-2}, {3}).largest, 5);
}

TEST(Compare, TwoFormatsAreComparedByValue) {
  const Picture rgba = row_of<uint8_t>(VK_FORMAT_R8G8B8A8_UNORM, {1, 2, 3, 4});
  EXPECT_EQ(compare(rgba, row_of<uint8_t>(VK_FORMAT_B8G8R8A8_SRGB, {3, 2, 1, 4})).value().pixels, 0);
  EXPECT_EQ(compare(rgba, row_of<uint8_t>(VK_FORMAT_B8G8R8A8_SRGB, {1, 2, 3, 4})).value().pixels, 1);
}

TEST(Compare, RefusesTwoSizes) {
  EXPECT_FALSE(compare(row_of<uint8_t>(VK_FORMAT_R8_UNORM, {1}), row_of<uint8_t>(VK_FORMAT_R8_UNORM, {1, 2})));
}

TEST(ClearPadding, ZeroesTheTopOfDepthAndTheBottomOfPaddedWords) {
  constexpr auto depth = VK_IMAGE_ASPECT_DEPTH_BIT;
  Bytes bytes(8, 0xff);
  clear_padding(VK_FORMAT_D24_UNORM_S8_UINT, depth, bytes);
  EXPECT_EQ(bytes, (Bytes{0xff, 0xff, 0xff, 0, 0xff, 0xff, 0xff, 0}));
  bytes.assign(4, 0xff);
  clear_padding(VK_FORMAT_R10X6_UNORM_PACK16, VK_IMAGE_ASPECT_COLOR_BIT, bytes);
  EXPECT_EQ(bytes, (Bytes{0xc0, 0xff, 0xc0, 0xff}));
}

// The name says whether there is padding, which checks the table from outside.
TEST(EveryFormat, OnlyThoseNamedSoHavePadding) {
  for (const FormatRow& row : format_table()) {
    const std::string_view name = row.name;
    const bool padded = name.contains("0X6") || name.contains("2X4") || name.contains("4X2") ||
                        (name.contains("D24") && row.aspect == VK_IMAGE_ASPECT_DEPTH_BIT);
    const Bytes ones(row.layout.block_bytes, 0xff);
    Bytes cleared = ones;
    clear_padding(row.format, row.aspect, cleared);
    EXPECT_EQ(cleared != ones, padded) << name;
  }
}

TEST(EveryFormat, AFlippedBitIsSeenUnlessItIsPadding) {
  std::mt19937_64 random(2);
  for (const FormatRow& row : format_table()) {
    if (row.channels().empty()) continue;
    const Picture original = random_picture(row, 2, 2, random);
    Bytes hashed = original.bytes;
    clear_padding(row.format, row.aspect, hashed);
    for (size_t bit = 0; bit < original.bytes.size() * 8; ++bit) {
      Picture changed = original;
      changed.bytes[bit / 8] ^= 1 << (bit % 8);
      const bool seen = compare(original, changed).value().pixels != 0;
      clear_padding(row.format, row.aspect, changed.bytes);
      ASSERT_EQ(seen, changed.bytes != hashed) << row.name << ", bit " << bit;
    }
  }
}

}  // namespace
}  // namespace gpuwhy::image
