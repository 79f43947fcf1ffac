#include "image/look.h"

#include <gmock/gmock.h>

#include <cmath>

#include "image/test_pictures.h"

namespace gpuwhy::image {
namespace {

using testing::ElementsAre;

Picture two_float_texels() {
  return row_of<float>(VK_FORMAT_R32G32B32A32_SFLOAT, {0.5F, 1, NAN, 0.25F, -2, INFINITY, 6, 100});
}

TEST(Look, OneChannelIsGreyAndSeveralKeepTheirColours) {
  EXPECT_THAT(as_looked_at(two_float_texels(), {}, {"a"})->bytes, ElementsAre(64, 64, 64, 255, 255, 255));
  EXPECT_THAT(as_looked_at(two_float_texels(), {}, {"rb"})->bytes, ElementsAre(128, 0, 0, 0, 0, 255));
}

TEST(Look, GammaUndoesTheDecodingOfEverySrgbByte) {
  for (int byte = 0; byte < 256; ++byte) {
    const Picture linear = row_of<float>(VK_FORMAT_R32_SFLOAT, {static_cast<float>(srgb_to_linear(byte / 255.0))});
    EXPECT_EQ(as_looked_at(linear, {}, {.gamma = true})->bytes[0], byte);
  }
}

TEST(Look, TheRangeIsOfFiniteValuesInStoredChannels) {
  EXPECT_EQ(*range_of_values(two_float_texels(), {}), (Range{-2, 6}));
  EXPECT_EQ(*range_of_values(row_of<float>(VK_FORMAT_R32G32_SFLOAT, {3, 4}), {}), (Range{3, 4}));
  EXPECT_EQ(*range_of_values(row_of<float>(VK_FORMAT_R32_SFLOAT, {NAN}), {}), Range{});
}

TEST(Look, AHistogramCountsBothEndsOfItsRangeAndNothingElse) {
  const auto all = *histograms_of(row_of<float>(VK_FORMAT_R32_SFLOAT, {0, 1, 1, 2, 3, -1, NAN}), {0, 2}, {});
  std::array<uint64_t, Histogram::bin_count> expected{1};
  expected[Histogram::bin_count / 2] = 2;
  expected.back() = 1;
  ASSERT_EQ(all.size(), 1);
  EXPECT_EQ(all[0].counts, expected);
}

TEST(Look, ShrinkingTakesTheMeanOfWhatIsThere) {
  const Picture three = row_of<uint8_t>(VK_FORMAT_R8G8B8_UNORM, {0, 10, 20, 100, 30, 20, 7, 8, 9});
  EXPECT_THAT(shrunk_to(three, 2).bytes, ElementsAre(50, 20, 20, 7, 8, 9));
  EXPECT_EQ(shrunk_to(three, 3).bytes, three.bytes);
}

}  // namespace
}  // namespace gpuwhy::image
