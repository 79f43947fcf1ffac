// Images with several planes, 8 by 8 with chroma at half of that. The conversion is the identity, so a colour is Cr, Y,
// Cb. Chroma is filled before the first frame, and Y within each frame, between its two renderings.
//
//   marker           colour           image
//   Joint stale      30, 99+f, 20     "Joint", whose two planes share an allocation
//   Disjoint stale   50, 149+f, 40    "Disjoint", whose three planes each have their own
//   Joint            30, 100+f, 20
//   Disjoint         50, 150+f, 40
//   Plane            20, 30, 0        a view of Joint's second plane alone
#include "viewer.h"

namespace features {
namespace {

constexpr uint32_t luma_side = 8;
constexpr std::array planes = {VK_IMAGE_ASPECT_PLANE_0_BIT, VK_IMAGE_ASPECT_PLANE_1_BIT, VK_IMAGE_ASPECT_PLANE_2_BIT};

VkFormatFeatureFlags features_of(const Gpu& gpu, VkFormat format) {
  VkFormatProperties offered;
  vkGetPhysicalDeviceFormatProperties(gpu.physical, format, &offered);
  return offered.optimalTilingFeatures;
}

Image make_planar(Gpu& gpu, const std::string& name, VkFormat format, VkImageCreateFlags flags) {
  const bool disjoint = flags & VK_IMAGE_CREATE_DISJOINT_BIT;
  if (disjoint && !(features_of(gpu, format) & VK_FORMAT_FEATURE_DISJOINT_BIT)) skip("disjoint planes");
  Image image{.desc = {.name = name, .format = format, .extent = {luma_side, luma_side, 1}}};
  image.handle = gpu.create(vkCreateImage, vkDestroyImage,
                            {.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                             .flags = flags,
                             .imageType = VK_IMAGE_TYPE_2D,
                             .format = format,
                             .extent = image.desc.extent,
                             .mipLevels = 1,
                             .arrayLayers = 1,
                             .samples = VK_SAMPLE_COUNT_1_BIT,
                             .usage = VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT});
  gpu.named(image.handle, name);
  std::array<VkBindImagePlaneMemoryInfo, 3> bound_planes{};
  std::vector<VkBindImageMemoryInfo> binds;
  for (uint32_t i = 0; i < (disjoint ? 3 : 1); ++i) {
    const VkImagePlaneMemoryRequirementsInfo plane{VK_STRUCTURE_TYPE_IMAGE_PLANE_MEMORY_REQUIREMENTS_INFO, nullptr,
                                                   planes[i]};
    const VkImageMemoryRequirementsInfo2 info{VK_STRUCTURE_TYPE_IMAGE_MEMORY_REQUIREMENTS_INFO_2,
                                              disjoint ? &plane : nullptr, image.handle};
    VkMemoryRequirements2 needed{.sType = VK_STRUCTURE_TYPE_MEMORY_REQUIREMENTS_2};
    vkGetImageMemoryRequirements2(gpu.device, &info, &needed);
    bound_planes[i] = {VK_STRUCTURE_TYPE_BIND_IMAGE_PLANE_MEMORY_INFO, nullptr, planes[i]};
    binds.push_back({VK_STRUCTURE_TYPE_BIND_IMAGE_MEMORY_INFO, disjoint ? &bound_planes[i] : nullptr, image.handle,
                     allocate(gpu, needed.memoryRequirements, Memory::device), 0});
  }
  check(vkBindImageMemory2(gpu.device, count(binds), binds.data()));
  return image;
}

VkImageView view_of(Gpu& gpu, const Image& image, VkFormat format, VkImageAspectFlags aspect,
                    const void* chain = nullptr) {
  return gpu.create(vkCreateImageView, vkDestroyImageView,
                    {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                     .pNext = chain,
                     .image = image.handle,
                     .viewType = VK_IMAGE_VIEW_TYPE_2D,
                     .format = format,
                     .subresourceRange = {aspect, 0, 1, 0, 1}});
}

Viewer view_converted(Stage& stage, Image image) {
  Gpu& gpu = stage.gpu;
  const VkChromaLocation sited = features_of(gpu, image.desc.format) & VK_FORMAT_FEATURE_COSITED_CHROMA_SAMPLES_BIT
                                     ? VK_CHROMA_LOCATION_COSITED_EVEN
                                     : VK_CHROMA_LOCATION_MIDPOINT;
  const VkSamplerYcbcrConversionInfo conversion{
      .sType = VK_STRUCTURE_TYPE_SAMPLER_YCBCR_CONVERSION_INFO,
      .conversion = gpu.create(vkCreateSamplerYcbcrConversion, vkDestroySamplerYcbcrConversion,
                               {.sType = VK_STRUCTURE_TYPE_SAMPLER_YCBCR_CONVERSION_CREATE_INFO,
                                .format = image.desc.format,
                                .xChromaOffset = sited,
                                .yChromaOffset = sited})};
  constexpr VkSamplerAddressMode clamp = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE;
  VkSampler sampler = gpu.create(vkCreateSampler, vkDestroySampler,
                                 {.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO,
                                  .pNext = &conversion,
                                  .addressModeU = clamp,
                                  .addressModeV = clamp,
                                  .addressModeW = clamp});
  image.view = view_of(gpu, image, image.desc.format, VK_IMAGE_ASPECT_COLOR_BIT, &conversion);
  // A driver may spend a descriptor on each plane.
  constexpr VkDescriptorType type = VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
  const Set set = allocate_set(gpu, {.name = image.desc.name + " set",
                                     .bindings = {{0, type, 1, VK_SHADER_STAGE_FRAGMENT_BIT, &sampler}},
                                     .pool_sizes = {{type, 8}}});
  write(gpu, set.handle, 0, 0, sampled(image, nullptr));
  return view_texture(stage, set);
}

// Fills a plane with the four bytes of `word`, over and over.
void fill_plane(VkCommandBuffer cmd, const Buffer& staging, const Image& image, uint32_t plane, uint32_t word,
                VkImageLayout before = readable) {
  vkCmdFillBuffer(cmd, staging.handle, 0, VK_WHOLE_SIZE, word);
  barrier(cmd);
  transition(cmd, image, before, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL);
  const uint32_t across = plane == 0 ? luma_side : luma_side / 2;
  const VkBufferImageCopy region{.imageSubresource = {planes[plane], 0, 0, 1}, .imageExtent = {across, across, 1}};
  vkCmdCopyBufferToImage(cmd, staging.handle, image.handle, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL, 1, &region);
  transition(cmd, image, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL, readable);
}

constexpr uint32_t repeated(uint32_t byte) {
  return std::min(byte, 255U) * 0x01010101;
}

}  // namespace

void ycbcr(const Options& options) {
  Stage stage("ycbcr", {.features = {FEATURE_1_1(samplerYcbcrConversion)}});
  Gpu& gpu = stage.gpu;
  const Image joint = make_planar(gpu, "Joint", VK_FORMAT_G8_B8R8_2PLANE_420_UNORM, VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT);
  const Image disjoint =
      make_planar(gpu, "Disjoint", VK_FORMAT_G8_B8_R8_3PLANE_420_UNORM, VK_IMAGE_CREATE_DISJOINT_BIT);
  const Buffer staging = make_buffer(gpu, "Staging", luma_side * luma_side,
                                     VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT);
  gpu.run([&](VkCommandBuffer cmd) {
    fill_plane(cmd, staging, joint, 0, repeated(99), VK_IMAGE_LAYOUT_UNDEFINED);
    fill_plane(cmd, staging, joint, 1, texel({20, 30, 20, 30}));
    fill_plane(cmd, staging, disjoint, 0, repeated(149), VK_IMAGE_LAYOUT_UNDEFINED);
    fill_plane(cmd, staging, disjoint, 1, repeated(40));
    fill_plane(cmd, staging, disjoint, 2, repeated(50));
  });
  Image chroma = joint;
  chroma.view = view_of(gpu, joint, VK_FORMAT_R8G8_UNORM, planes[1]);
  const std::array viewers = {view_converted(stage, joint), view_converted(stage, disjoint),
                              view_texture(stage, chroma)};

  stage.play(options, [&](uint32_t f) {
    stage.render([&] {
      viewers[0].step(stage, "Joint stale", {30, 99 + f, 20});
      viewers[1].step(stage, "Disjoint stale", {50, 149 + f, 40});
    });
    fill_plane(stage.cmd, staging, joint, 0, repeated(100 + f));
    fill_plane(stage.cmd, staging, disjoint, 0, repeated(150 + f));
    stage.render_more([&] {
      viewers[0].step(stage, "Joint", {30, 100 + f, 20});
      viewers[1].step(stage, "Disjoint", {50, 150 + f, 40});
      viewers[2].step(stage, "Plane", {20, 30, 0});
    });
  });
}

}  // namespace features
