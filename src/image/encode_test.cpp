#include "image/encode.h"

#include <ImfChannelList.h>
#include <ImfFrameBuffer.h>
#include <ImfHeader.h>
#include <ImfInputFile.h>
#include <ImfStdIO.h>
#include <gmock/gmock.h>
#include <png.h>

#include <cmath>

#include "image/test_pictures.h"

namespace gpuwhy::image {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// The samples as the file stores them: one, three or four for each pixel.
Bytes read_png(const Result<Encoded>& encoded) {
  png_image image{.version = PNG_IMAGE_VERSION};
  EXPECT_TRUE(png_image_begin_read_from_memory(&image, encoded.value().bytes.data(), encoded.value().bytes.size()));
  Bytes samples(size_t{image.width} * image.height * PNG_IMAGE_PIXEL_CHANNELS(image.format));
  EXPECT_TRUE(png_image_finish_read(&image, nullptr, samples.data(), 0, nullptr));
  return samples;
}

// R, G, B and A of each pixel in turn.
template <class Sample>
std::vector<Sample> read_exr(const Result<Bytes>& encoded) {
  constexpr Imf::PixelType type = std::is_same_v<Sample, float> ? Imf::FLOAT : Imf::UINT;
  Imf::StdISStream stream;
  stream.str(std::string(as_text(encoded.value())));
  Imf::InputFile file(stream);
  const Imath::V2i last = file.header().dataWindow().max;
  const size_t row = size_t{4} * (last.x + 1);
  std::vector<Sample> samples(row * (last.y + 1));
  Imf::FrameBuffer frame;
  for (Sample* first = samples.data(); const char* name : {"R", "G", "B", "A"}) {
    EXPECT_EQ(file.header().channels()[name].type, type);
    frame.insert(name, Imf::Slice(type, reinterpret_cast<char*>(first++), 4 * sizeof(Sample), row * sizeof(Sample)));
  }
  file.setFrameBuffer(frame);
  file.readPixels(0, last.y);
  return samples;
}

TEST(Png, EightBitColourKeepsItsBytes) {
  std::mt19937_64 random(3);
  const Picture picture = random_picture(*find_row(VK_FORMAT_R8G8B8A8_SRGB, VK_IMAGE_ASPECT_COLOR_BIT), 67, 41, random);
  EXPECT_EQ(read_png(encode_png(picture)), picture.bytes);
  const Picture bgra = row_of<uint8_t>(VK_FORMAT_B8G8R8A8_UNORM, {1, 2, 3, 0, 5, 6, 7, 8});
  EXPECT_THAT(read_png(encode_png(bgra)), ElementsAre(3, 2, 1, 0, 7, 6, 5, 8));
  EXPECT_THAT(read_png(encode_png(bgra, std::nullopt, true)), ElementsAre(3, 2, 1, 7, 6, 5));
}

TEST(Png, OneChannelIsGrey) {
  EXPECT_THAT(read_png(encode_png(row_of<uint8_t>(VK_FORMAT_A8_UNORM, {7, 9}), std::nullopt, true)), ElementsAre(7, 9));
  EXPECT_THAT(read_png(encode_png(row_of<uint8_t>(VK_FORMAT_S8_UINT, {1, 200}, VK_IMAGE_ASPECT_STENCIL_BIT))),
              ElementsAre(1, 200));
  const Picture depth = row_of<uint32_t>(VK_FORMAT_D24_UNORM_S8_UINT, {0xff333333}, VK_IMAGE_ASPECT_DEPTH_BIT);
  EXPECT_THAT(read_png(encode_png(depth)), ElementsAre(51));
}

TEST(Png, FloatsAreClampedAndNanIsBlack) {
  const Picture picture = row_of<float>(VK_FORMAT_R32_SFLOAT, {-1, 0.2F, 9, NAN, INFINITY, -INFINITY});
  EXPECT_THAT(read_png(encode_png(picture)), ElementsAre(0, 51, 255, 0, 255, 0));
  EXPECT_THAT(read_png(encode_png(picture, Range{1, 0})), ElementsAre(255, 204, 0, 0, 0, 255));
}

TEST(Png, TheRangeLeavesAlphaAndMissingChannelsAlone) {
  EXPECT_THAT(read_png(encode_png(row_of<float>(VK_FORMAT_R32G32B32A32_SFLOAT, {10, 12, 20, 0.4F}), Range{10, 20})),
              ElementsAre(0, 51, 255, 102));
  EXPECT_THAT(read_png(encode_png(row_of<uint8_t>(VK_FORMAT_R8G8B8A8_UNORM, {1, 2, 3, 4}), Range{0, 0.5})),
              ElementsAre(2, 4, 6, 4));
  EXPECT_THAT(read_png(encode_png(row_of<int8_t>(VK_FORMAT_R8G8_SNORM, {0, 127}))), ElementsAre(128, 255, 0));
}

TEST(Png, IntegerRanges) {
  EXPECT_THAT(read_png(encode_png(row_of<uint8_t>(VK_FORMAT_R8G8B8A8_UINT, {1, 2, 3, 4}))), ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(read_png(encode_png(row_of<int8_t>(VK_FORMAT_R8_SINT, {-128, 0, 127}))), ElementsAre(0, 128, 255));
  const auto wide = encode_png(row_of<int32_t>(VK_FORMAT_R32G32B32A32_SINT, {-100, 0, 400, 9000}));
  EXPECT_EQ(wide.value().range, (Range{-100, 400}));
  EXPECT_THAT(read_png(wide), ElementsAre(0, 51, 255, 255));
  EXPECT_EQ(encode_png(row_of<uint16_t>(VK_FORMAT_R16_UINT, {7, 7})).value().range, (Range{0, 7}));
  EXPECT_EQ(encode_png(row_of<uint16_t>(VK_FORMAT_R16_UINT, {0})).value().range, (Range{0, 1}));
}

TEST(Encode, RefusesEmptyPicturesAndRanges) {
  const Picture picture = row_of<uint8_t>(VK_FORMAT_R8_UNORM, {1});
  for (const Range range : {Range{1, 1}, Range{0, NAN}, Range{0, INFINITY}}) EXPECT_FALSE(encode_png(picture, range));
  const Picture empty{.format = VK_FORMAT_R8_UNORM};
  EXPECT_THAT(encode_png(empty).error().message, HasSubstr("0x0"));
  EXPECT_THAT(encode_exr(empty).error().message, HasSubstr("0x0"));
}

TEST(Exr, KeepsValues) {
  EXPECT_THAT(read_exr<float>(encode_exr(row_of<float>(VK_FORMAT_R32G32B32_SFLOAT, {1e-40F, -INFINITY, NAN}))),
              ElementsAre(1e-40F, -INFINITY, testing::IsNan(), 1));
  EXPECT_THAT(read_exr<uint32_t>(encode_exr(row_of<uint32_t>(VK_FORMAT_R32G32_UINT, {0xffffffff, 7}))),
              ElementsAre(0xffffffff, 7, 0, 1));
  EXPECT_THAT(read_exr<float>(encode_exr(row_of<float>(VK_FORMAT_D32_SFLOAT, {0.3F}, VK_IMAGE_ASPECT_DEPTH_BIT))),
              ElementsAre(0.3F, 0.3F, 0.3F, 1));
}

TEST(Exr, RefusesToRound) {
  EXPECT_THAT(encode_exr(row_of<int32_t>(VK_FORMAT_R32_SINT, {-5, 16777217})).error().message,
              HasSubstr("pixel 1,0 holds 16777217"));
  EXPECT_FALSE(encode_exr(row_of<uint64_t>(VK_FORMAT_R64_UINT, {1ULL << 32})));
  EXPECT_FALSE(encode_exr(row_of<double>(VK_FORMAT_R64_SFLOAT, {0.1})));
}

TEST(EveryFormat, FilesHoldTheFirstChannelOfEveryTexel) {
  std::mt19937_64 random(4);
  for (const FormatRow& row : format_table()) {
    if (row.channels().empty()) continue;
    SCOPED_TRACE(row.name);
    // Taller than one compressed block of EXR rows, and odd so that a 4:2:2 row ends in half a pair.
    const Picture picture = random_picture(row, 3, 18, random);
    const size_t count = size_t{picture.width} * picture.height;
    const Channel& first = row.channels().front();
    std::vector<double> values;
    for (uint32_t i = 0; i < count; ++i) values.push_back(texel_at(picture, i % 3, i / 3).value()[first.slot]);

    const auto png = encode_png(picture);
    const Bytes samples = read_png(png);
    const auto [low, high] = png.value().range;
    for (size_t i = 0; i < count; ++i) {
      const double expected = std::isnan(values[i]) ? 0 : std::clamp((values[i] - low) / (high - low), 0.0, 1.0) * 255;
      ASSERT_NEAR(samples[i * (samples.size() / count)], expected, 0.501);
    }

    const auto exr = encode_exr(picture);
    ASSERT_EQ(exr.has_value(), first.bits < (first.numeric == Numeric::sint ? 32 : 64));
    if (!exr) continue;
    if (first.numeric == Numeric::uint) {
      const auto integers = read_exr<uint32_t>(exr);
      for (size_t i = 0; i < count; ++i) ASSERT_EQ(integers[4 * i], values[i]);
    } else {
      const auto floats = read_exr<float>(exr);
      for (size_t i = 0; i < count; ++i)
        ASSERT_TRUE(std::isnan(values[i]) ? std::isnan(floats[4 * i]) : floats[4 * i] == static_cast<float>(values[i]));
    }
  }
}

}  // namespace
}  // namespace gpuwhy::image
