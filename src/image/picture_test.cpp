#include "image/picture.h"

#include <gmock/gmock.h>

#include <cmath>
#include <limits>

#include "image/test_pictures.h"

namespace gpuwhy::image {
namespace {

using testing::HasSubstr;

constexpr auto colour = VK_IMAGE_ASPECT_COLOR_BIT;
constexpr auto depth = VK_IMAGE_ASPECT_DEPTH_BIT;
constexpr auto stencil = VK_IMAGE_ASPECT_STENCIL_BIT;
constexpr double infinity = std::numeric_limits<double>::infinity();

template <class Word>
Texel decoded(VkFormat format, std::initializer_list<Word> words, VkImageAspectFlagBits aspect = colour) {
  return texel_at(row_of(format, words, aspect), 0, 0).value();
}

TEST(Format, DepthAndStencilAreCopiedApart) {
  EXPECT_EQ(format_aspects(VK_FORMAT_D24_UNORM_S8_UINT), depth | stencil);
  EXPECT_EQ(aspect_layout(VK_FORMAT_D16_UNORM_S8_UINT, depth).block_bytes, 2);
  EXPECT_EQ(aspect_layout(VK_FORMAT_D24_UNORM_S8_UINT, depth).block_bytes, 4);
  EXPECT_EQ(aspect_layout(VK_FORMAT_D32_SFLOAT_S8_UINT, depth).block_bytes, 4);
  EXPECT_EQ(aspect_layout(VK_FORMAT_D32_SFLOAT_S8_UINT, stencil).block_bytes, 1);
  EXPECT_EQ(aspect_layout(VK_FORMAT_D32_SFLOAT, stencil).block_bytes, 0);
}

TEST(Format, PlanesHaveTheirOwnSizes) {
  constexpr VkFormat p010 = VK_FORMAT_G10X6_B10X6R10X6_2PLANE_420_UNORM_3PACK16;
  EXPECT_EQ(format_aspects(p010), VK_IMAGE_ASPECT_PLANE_0_BIT | VK_IMAGE_ASPECT_PLANE_1_BIT);
  EXPECT_EQ(aspect_layout(p010, VK_IMAGE_ASPECT_PLANE_0_BIT).block_bytes, 2);
  EXPECT_EQ(aspect_layout(p010, VK_IMAGE_ASPECT_PLANE_1_BIT).block_bytes, 4);
  const AspectLayout chroma = aspect_layout(VK_FORMAT_G8_B8_R8_3PLANE_422_UNORM, VK_IMAGE_ASPECT_PLANE_2_BIT);
  EXPECT_EQ(chroma.width_divisor, 2);
  EXPECT_EQ(chroma.height_divisor, 1);
}

TEST(Format, CompressedBlocks) {
  const AspectLayout astc = aspect_layout(VK_FORMAT_ASTC_10x6_SRGB_BLOCK, colour);
  EXPECT_TRUE(astc.compressed);
  EXPECT_EQ(astc.block_bytes, 16);
  EXPECT_EQ(astc.block.width, 10);
  EXPECT_EQ(astc.block.height, 6);
  EXPECT_EQ(astc.numeric, Numeric::srgb);
}

TEST(Format, SrgbIsReportedThoughAlphaIsNamedFirst) {
  EXPECT_EQ(aspect_layout(VK_FORMAT_A8B8G8R8_SRGB_PACK32, colour).numeric, Numeric::srgb);
}

TEST(Format, NamesAndUnknowns) {
  EXPECT_EQ(format_name(VK_FORMAT_A8_UNORM), "VK_FORMAT_A8_UNORM");
  EXPECT_EQ(format_name(VK_FORMAT_MAX_ENUM), "");
  EXPECT_EQ(format_aspects(VK_FORMAT_UNDEFINED), 0);
}

TEST(Texel, Normalised) {
  EXPECT_EQ(decoded<uint8_t>(VK_FORMAT_B8G8R8A8_UNORM, {0, 51, 255, 102}), (Texel{1, 0.2, 0, 0.4}));
  EXPECT_EQ(decoded<uint8_t>(VK_FORMAT_R8G8B8_SRGB, {51, 0, 255}), (Texel{0.2, 0, 1, 1}));
  EXPECT_EQ(decoded<uint8_t>(VK_FORMAT_A8_UNORM, {51}), (Texel{0, 0, 0, 0.2}));
  EXPECT_EQ(decoded<int8_t>(VK_FORMAT_R8G8B8A8_SNORM, {-128, -127, 127, -1}), (Texel{-1, -1, 1, -1 / 127.0}));
}

TEST(Texel, Integers) {
  EXPECT_EQ(decoded<uint16_t>(VK_FORMAT_R16G16_USCALED, {65535, 7}), (Texel{65535, 7, 0, 1}));
  EXPECT_EQ(decoded<int16_t>(VK_FORMAT_R16G16_SSCALED, {-32768, 7}), (Texel{-32768, 7, 0, 1}));
  EXPECT_EQ(decoded<uint32_t>(VK_FORMAT_R32_UINT, {0xffffffff}), (Texel{4294967295, 0, 0, 1}));
  EXPECT_EQ(decoded<int64_t>(VK_FORMAT_R64G64B64A64_SINT, {-1, 1LL << 40, 3, -4}), (Texel{-1, 0x1p40, 3, -4}));
  EXPECT_EQ(decoded<uint64_t>(VK_FORMAT_R64_UINT, {1ULL << 63}), (Texel{0x1p63, 0, 0, 1}));
  EXPECT_EQ(decoded<int16_t>(VK_FORMAT_R16G16_SFIXED5_NV, {-48, 1}), (Texel{-1.5, 0.03125, 0, 1}));
}

TEST(Texel, PackedFieldsRunFromTheTopBit) {
  EXPECT_EQ(decoded<uint8_t>(VK_FORMAT_R4G4_UNORM_PACK8, {0xf3}), (Texel{1, 0.2, 0, 1}));
  EXPECT_EQ(decoded<uint16_t>(VK_FORMAT_R5G6B5_UNORM_PACK16, {0xf820}), (Texel{1, 1 / 63.0, 0, 1}));
  EXPECT_EQ(decoded<uint16_t>(VK_FORMAT_B5G6R5_UNORM_PACK16, {0xf820}), (Texel{0, 1 / 63.0, 1, 1}));
  EXPECT_EQ(decoded<uint16_t>(VK_FORMAT_B5G5R5A1_UNORM_PACK16, {0x003e}), (Texel{1, 0, 0, 0}));
  EXPECT_EQ(decoded<uint16_t>(VK_FORMAT_A4B4G4R4_UNORM_PACK16, {0x3f06}), (Texel{0.4, 0, 1, 0.2}));
  EXPECT_EQ(decoded<uint32_t>(VK_FORMAT_A8B8G8R8_UINT_PACK32, {0x04030201}), (Texel{1, 2, 3, 4}));
  EXPECT_EQ(decoded<uint32_t>(VK_FORMAT_A2R10G10B10_SINT_PACK32, {2U << 30 | 1023 << 20 | 511 << 10 | 512}),
            (Texel{-1, 511, -512, -2}));
  EXPECT_EQ(decoded<uint32_t>(VK_FORMAT_A2B10G10R10_SNORM_PACK32, {2U << 30 | 511}), (Texel{1, 0, 0, -1}));
}

TEST(Texel, PaddedWordsKeepTheirValueInTheTopBits) {
  EXPECT_EQ(decoded<uint16_t>(VK_FORMAT_R10X6G10X6_UNORM_2PACK16, {0xffc0, 0x007f}), (Texel{1, 1 / 1023.0, 0, 1}));
  EXPECT_EQ(decoded<uint16_t>(VK_FORMAT_R12X4_UNORM_PACK16, {0x001f}), (Texel{1 / 4095.0, 0, 0, 1}));
  EXPECT_EQ(decoded<uint8_t>(VK_FORMAT_G8_B8R8_2PLANE_420_UNORM, {255, 51}, VK_IMAGE_ASPECT_PLANE_1_BIT),
            (Texel{1, 0.2, 0, 1}));
}

TEST(Texel, Floats) {
  EXPECT_EQ(decoded<uint16_t>(VK_FORMAT_R16G16B16A16_SFLOAT, {0xc100, 0x0001, 0x7bff, 0xfc00}),
            (Texel{-2.5, 0x1p-24, 65504, -infinity}));
  EXPECT_TRUE(std::isnan(decoded<uint16_t>(VK_FORMAT_R16_SFLOAT, {0x7c01})[0]));
  EXPECT_EQ(decoded<float>(VK_FORMAT_R32G32B32_SFLOAT, {0.1F, -3, 1e30F}), (Texel{0.1F, -3, 1e30F, 1}));
  EXPECT_EQ(decoded<double>(VK_FORMAT_R64G64_SFLOAT, {0.1, 1e300}), (Texel{0.1, 1e300, 0, 1}));
}

TEST(Texel, UnsignedFloats) {
  constexpr VkFormat small = VK_FORMAT_B10G11R11_UFLOAT_PACK32;
  EXPECT_EQ(decoded<uint32_t>(small, {(16U << 5 | 16) << 22 | 1 << 11 | 15 << 6}), (Texel{1, 0x1p-20, 3, 1}));
  EXPECT_EQ(decoded<uint32_t>(small, {0x3dfU << 22 | 0x7c0 << 11 | 0x7bf}), (Texel{65024, infinity, 64512, 1}));
  constexpr VkFormat shared = VK_FORMAT_E5B9G9R9_UFLOAT_PACK32;
  EXPECT_EQ(decoded<uint32_t>(shared, {16U << 27 | 64 << 18 | 128 << 9 | 256}), (Texel{1, 0.5, 0.25, 1}));
  EXPECT_EQ(decoded<uint32_t>(shared, {31U << 27 | 511}), (Texel{65408, 0, 0, 1}));
}

TEST(Texel, DepthAndStencilAreInRed) {
  EXPECT_EQ(decoded<uint32_t>(VK_FORMAT_X8_D24_UNORM_PACK32, {0xab333333}, depth), (Texel{0.2, 0, 0, 1}));
  EXPECT_EQ(decoded<uint32_t>(VK_FORMAT_D24_UNORM_S8_UINT, {0x12ffffff}, depth), (Texel{1, 0, 0, 1}));
  EXPECT_EQ(decoded<uint16_t>(VK_FORMAT_D16_UNORM_S8_UINT, {0x3333}, depth), (Texel{0.2, 0, 0, 1}));
  EXPECT_EQ(decoded<float>(VK_FORMAT_D32_SFLOAT_S8_UINT, {0.75F}, depth), (Texel{0.75, 0, 0, 1}));
  EXPECT_EQ(decoded<uint8_t>(VK_FORMAT_D24_UNORM_S8_UINT, {200}, stencil), (Texel{200, 0, 0, 1}));
}

TEST(Texel, APairSharesRedAndBlue) {
  const Picture gbgr = row_of<uint8_t>(VK_FORMAT_G8B8G8R8_422_UNORM, {0, 0, 0, 0, 51, 102, 153, 255});
  EXPECT_EQ(texel_at(gbgr, 2, 0).value(), (Texel{1, 0.2, 0.4, 1}));
  EXPECT_EQ(texel_at(gbgr, 3, 0).value(), (Texel{1, 0.6, 0.4, 1}));
  const Picture bgrg = row_of<uint16_t>(VK_FORMAT_B10X6G10X6R10X6G10X6_422_UNORM_4PACK16, {0xffc0, 0, 0, 0xffc0});
  EXPECT_EQ(texel_at(bgrg, 0, 0).value(), (Texel{0, 0, 1, 1}));
  EXPECT_EQ(texel_at(bgrg, 1, 0).value(), (Texel{0, 1, 1, 1}));
}

TEST(Texel, Errors) {
  Picture picture = row_of<uint8_t>(VK_FORMAT_R8_UNORM, {1, 2});
  EXPECT_THAT(texel_at(picture, 2, 0).error().message, HasSubstr("within 2x1"));
  EXPECT_THAT(texel_at(picture, 0, 1).error().message, HasSubstr("within 2x1"));
  std::array<Texel, 3> too_many{};
  EXPECT_THAT(decode_row(picture, 0, too_many).error().message, HasSubstr("within 2x1"));
  picture.aspect = depth;
  EXPECT_THAT(texel_at(picture, 0, 0).error().message, HasSubstr("no aspect"));
  EXPECT_THAT(texel_at({}, 0, 0).error().message, HasSubstr("unknown"));
  EXPECT_THAT(texel_at(row_of<uint64_t>(VK_FORMAT_BC1_RGB_UNORM_BLOCK, {0}), 0, 0).error().message,
              HasSubstr("compressed"));
  // The size in bytes is a multiple of 2^64.
  const Picture huge{.format = VK_FORMAT_R32_UINT, .width = 1U << 31, .height = 1U << 31};
  EXPECT_THAT(texel_at(huge, 0, 0).error().message, HasSubstr("too few"));
}

TEST(Texel, SrgbCurve) {
  EXPECT_DOUBLE_EQ(srgb_to_linear(1), 1);
  EXPECT_NEAR(srgb_to_linear(0.5), 0.214041, 1e-6);
  EXPECT_NEAR(srgb_to_linear(0.02), 0.001548, 1e-6);
}

TEST(EveryFormat, RowsAgreeWithTexelsAndNeedEveryByte) {
  std::mt19937_64 random(1);
  for (const FormatRow& row : format_table()) {
    SCOPED_TRACE(row.name);
    Picture picture = random_picture(row, 5, 3, random);
    std::array<Texel, 5> texels{};
    ASSERT_EQ(decode_row(picture, 2, texels).has_value(), !row.channels().empty());
    if (row.channels().empty()) continue;

    const Numeric numeric = row.layout.numeric;
    const bool normalised = numeric == Numeric::unorm || numeric == Numeric::srgb || numeric == Numeric::snorm;
    for (uint32_t x = 0; x < picture.width; ++x) {
      EXPECT_THAT(texel_at(picture, x, 2).value(), testing::Pointwise(testing::NanSensitiveDoubleEq(), texels[x]));
      for (const double value : texels[x]) EXPECT_TRUE(!normalised || std::abs(value) <= 1);
    }
    picture.bytes.pop_back();
    EXPECT_FALSE(texel_at(picture, 0, 0));
  }
}

}  // namespace
}  // namespace gpuwhy::image
