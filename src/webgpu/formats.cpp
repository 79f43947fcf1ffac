#include "webgpu/formats.h"

#include <algorithm>

#include "base/text.h"

namespace gpuwhy::webgpu {
namespace {

constexpr auto all_formats = std::to_array<TextureFormat>({
    {"r8unorm", VK_FORMAT_R8_UNORM},
    {"r8snorm", VK_FORMAT_R8_SNORM},
    {"r8uint", VK_FORMAT_R8_UINT},
    {"r8sint", VK_FORMAT_R8_SINT},
    {"r16uint", VK_FORMAT_R16_UINT},
    {"r16sint", VK_FORMAT_R16_SINT},
    {"r16float", VK_FORMAT_R16_SFLOAT},
    {"rg8unorm", VK_FORMAT_R8G8_UNORM},
    {"rg8snorm", VK_FORMAT_R8G8_SNORM},
    {"rg8uint", VK_FORMAT_R8G8_UINT},
    {"rg8sint", VK_FORMAT_R8G8_SINT},
    {"r32float", VK_FORMAT_R32_SFLOAT},
    {"r32uint", VK_FORMAT_R32_UINT},
    {"r32sint", VK_FORMAT_R32_SINT},
    {"rg16uint", VK_FORMAT_R16G16_UINT},
    {"rg16sint", VK_FORMAT_R16G16_SINT},
    {"rg16float", VK_FORMAT_R16G16_SFLOAT},
    {"rgba8unorm", VK_FORMAT_R8G8B8A8_UNORM},
    {"rgba8unorm-srgb", VK_FORMAT_R8G8B8A8_SRGB},
    {"rgba8snorm", VK_FORMAT_R8G8B8A8_SNORM},
    {"rgba8uint", VK_FORMAT_R8G8B8A8_UINT},
    {"rgba8sint", VK_FORMAT_R8G8B8A8_SINT},
    {"bgra8unorm", VK_FORMAT_B8G8R8A8_UNORM},
    {"bgra8unorm-srgb", VK_FORMAT_B8G8R8A8_SRGB},
    {"rgb10a2uint", VK_FORMAT_A2B10G10R10_UINT_PACK32},
    {"rgb10a2unorm", VK_FORMAT_A2B10G10R10_UNORM_PACK32},
    {"rg11b10ufloat", VK_FORMAT_B10G11R11_UFLOAT_PACK32},
    {"rgb9e5ufloat", VK_FORMAT_E5B9G9R9_UFLOAT_PACK32},
    {"rg32float", VK_FORMAT_R32G32_SFLOAT},
    {"rg32uint", VK_FORMAT_R32G32_UINT},
    {"rg32sint", VK_FORMAT_R32G32_SINT},
    {"rgba16uint", VK_FORMAT_R16G16B16A16_UINT},
    {"rgba16sint", VK_FORMAT_R16G16B16A16_SINT},
    {"rgba16float", VK_FORMAT_R16G16B16A16_SFLOAT},
    {"rgba32float", VK_FORMAT_R32G32B32A32_SFLOAT},
    {"rgba32uint", VK_FORMAT_R32G32B32A32_UINT},
    {"rgba32sint", VK_FORMAT_R32G32B32A32_SINT},
    {"stencil8", VK_FORMAT_S8_UINT},
    {"depth16unorm", VK_FORMAT_D16_UNORM},
    {"depth24plus", VK_FORMAT_X8_D24_UNORM_PACK32},
    {"depth24plus-stencil8", VK_FORMAT_D24_UNORM_S8_UINT},
    {"depth32float", VK_FORMAT_D32_SFLOAT},
    {"depth32float-stencil8", VK_FORMAT_D32_SFLOAT_S8_UINT},
    {"bc1-rgba-unorm", VK_FORMAT_BC1_RGBA_UNORM_BLOCK},
    {"bc1-rgba-unorm-srgb", VK_FORMAT_BC1_RGBA_SRGB_BLOCK},
    {"bc2-rgba-unorm", VK_FORMAT_BC2_UNORM_BLOCK},
    {"bc2-rgba-unorm-srgb", VK_FORMAT_BC2_SRGB_BLOCK},
    {"bc3-rgba-unorm", VK_FORMAT_BC3_UNORM_BLOCK},
    {"bc3-rgba-unorm-srgb", VK_FORMAT_BC3_SRGB_BLOCK},
    {"bc4-r-unorm", VK_FORMAT_BC4_UNORM_BLOCK},
    {"bc4-r-snorm", VK_FORMAT_BC4_SNORM_BLOCK},
    {"bc5-rg-unorm", VK_FORMAT_BC5_UNORM_BLOCK},
    {"bc5-rg-snorm", VK_FORMAT_BC5_SNORM_BLOCK},
    {"bc6h-rgb-ufloat", VK_FORMAT_BC6H_UFLOAT_BLOCK},
    {"bc6h-rgb-float", VK_FORMAT_BC6H_SFLOAT_BLOCK},
    {"bc7-rgba-unorm", VK_FORMAT_BC7_UNORM_BLOCK},
    {"bc7-rgba-unorm-srgb", VK_FORMAT_BC7_SRGB_BLOCK},
    {"etc2-rgb8unorm", VK_FORMAT_ETC2_R8G8B8_UNORM_BLOCK},
    {"etc2-rgb8unorm-srgb", VK_FORMAT_ETC2_R8G8B8_SRGB_BLOCK},
    {"etc2-rgb8a1unorm", VK_FORMAT_ETC2_R8G8B8A1_UNORM_BLOCK},
    {"etc2-rgb8a1unorm-srgb", VK_FORMAT_ETC2_R8G8B8A1_SRGB_BLOCK},
    {"etc2-rgba8unorm", VK_FORMAT_ETC2_R8G8B8A8_UNORM_BLOCK},
    {"etc2-rgba8unorm-srgb", VK_FORMAT_ETC2_R8G8B8A8_SRGB_BLOCK},
    {"eac-r11unorm", VK_FORMAT_EAC_R11_UNORM_BLOCK},
    {"eac-r11snorm", VK_FORMAT_EAC_R11_SNORM_BLOCK},
    {"eac-rg11unorm", VK_FORMAT_EAC_R11G11_UNORM_BLOCK},
    {"eac-rg11snorm", VK_FORMAT_EAC_R11G11_SNORM_BLOCK},
    {"astc-4x4-unorm", VK_FORMAT_ASTC_4x4_UNORM_BLOCK},
    {"astc-4x4-unorm-srgb", VK_FORMAT_ASTC_4x4_SRGB_BLOCK},
    {"astc-5x4-unorm", VK_FORMAT_ASTC_5x4_UNORM_BLOCK},
    {"astc-5x4-unorm-srgb", VK_FORMAT_ASTC_5x4_SRGB_BLOCK},
    {"astc-5x5-unorm", VK_FORMAT_ASTC_5x5_UNORM_BLOCK},
    {"astc-5x5-unorm-srgb", VK_FORMAT_ASTC_5x5_SRGB_BLOCK},
    {"astc-6x5-unorm", VK_FORMAT_ASTC_6x5_UNORM_BLOCK},
    {"astc-6x5-unorm-srgb", VK_FORMAT_ASTC_6x5_SRGB_BLOCK},
    {"astc-6x6-unorm", VK_FORMAT_ASTC_6x6_UNORM_BLOCK},
    {"astc-6x6-unorm-srgb", VK_FORMAT_ASTC_6x6_SRGB_BLOCK},
    {"astc-8x5-unorm", VK_FORMAT_ASTC_8x5_UNORM_BLOCK},
    {"astc-8x5-unorm-srgb", VK_FORMAT_ASTC_8x5_SRGB_BLOCK},
    {"astc-8x6-unorm", VK_FORMAT_ASTC_8x6_UNORM_BLOCK},
    {"astc-8x6-unorm-srgb", VK_FORMAT_ASTC_8x6_SRGB_BLOCK},
    {"astc-8x8-unorm", VK_FORMAT_ASTC_8x8_UNORM_BLOCK},
    {"astc-8x8-unorm-srgb", VK_FORMAT_ASTC_8x8_SRGB_BLOCK},
    {"astc-10x5-unorm", VK_FORMAT_ASTC_10x5_UNORM_BLOCK},
    {"astc-10x5-unorm-srgb", VK_FORMAT_ASTC_10x5_SRGB_BLOCK},
    {"astc-10x6-unorm", VK_FORMAT_ASTC_10x6_UNORM_BLOCK},
    {"astc-10x6-unorm-srgb", VK_FORMAT_ASTC_10x6_SRGB_BLOCK},
    {"astc-10x8-unorm", VK_FORMAT_ASTC_10x8_UNORM_BLOCK},
    {"astc-10x8-unorm-srgb", VK_FORMAT_ASTC_10x8_SRGB_BLOCK},
    {"astc-10x10-unorm", VK_FORMAT_ASTC_10x10_UNORM_BLOCK},
    {"astc-10x10-unorm-srgb", VK_FORMAT_ASTC_10x10_SRGB_BLOCK},
    {"astc-12x10-unorm", VK_FORMAT_ASTC_12x10_UNORM_BLOCK},
    {"astc-12x10-unorm-srgb", VK_FORMAT_ASTC_12x10_SRGB_BLOCK},
    {"astc-12x12-unorm", VK_FORMAT_ASTC_12x12_UNORM_BLOCK},
    {"astc-12x12-unorm-srgb", VK_FORMAT_ASTC_12x12_SRGB_BLOCK},
    {"r16unorm", VK_FORMAT_R16_UNORM},
    {"r16snorm", VK_FORMAT_R16_SNORM},
    {"rg16unorm", VK_FORMAT_R16G16_UNORM},
    {"rg16snorm", VK_FORMAT_R16G16_SNORM},
    {"rgba16unorm", VK_FORMAT_R16G16B16A16_UNORM},
    {"rgba16snorm", VK_FORMAT_R16G16B16A16_SNORM},
});

}  // namespace

std::span<const TextureFormat> texture_formats() {
  return all_formats;
}

VkFormat vulkan_format(std::string_view name) {
  const auto* found = std::ranges::find(all_formats, name, &TextureFormat::name);
  return found != all_formats.end() ? found->vulkan : VK_FORMAT_UNDEFINED;
}

std::optional<VertexFormat> VertexFormat::named(std::string_view name) {
  if (name == "unorm10-10-10-2") return VertexFormat{VK_FORMAT_A2B10G10R10_UNORM_PACK32, 1, 4, 4};
  if (name == "unorm8x4-bgra") return VertexFormat{VK_FORMAT_B8G8R8A8_UNORM, 1, 4, 4};
  const size_t digits = std::min(name.find_first_of("0123456789"), name.size());
  const size_t times = std::min(name.find('x', digits), name.size());
  const std::string_view bits = name.substr(digits, times - digits);
  const VkFormat channel = vulkan_format(std::string("r").append(bits).append(name.substr(0, digits)));
  const uint32_t count = times < name.size() ? parse_number<uint32_t>(name.substr(times + 1)).value_or(0) : 1;
  if (channel == VK_FORMAT_UNDEFINED || count < 1 || count > 4) return std::nullopt;
  return VertexFormat{channel, count, 1, count * parse_number<uint32_t>(bits).value_or(0) / 8};
}

std::vector<double> VertexFormat::decode(ByteView stored) const {
  const image::Picture row{texel, VK_IMAGE_ASPECT_COLOR_BIT, texels, 1, {stored.begin(), stored.end()}};
  std::vector<double> numbers;
  for (uint32_t index = 0; index < texels; ++index) {
    const image::Texel value = image::texel_at(row, index, 0).value_or(image::Texel{});
    numbers.insert(numbers.end(), value.begin(), value.begin() + channels);
  }
  return numbers;
}

}  // namespace gpuwhy::webgpu
