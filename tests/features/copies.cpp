// The extensible copy commands. Nothing is drawn: each step is a transfer into Target.
//
//   marker     colour         from
//   Buffer     10+f, 1, 0     the mapped "Upload", by way of "Relay"
//   Image      19+f, 2, 0     "Source", as the frame before left it
//   Blit       20+f, 2, 0     one texel of Source, which has now been cleared again
//   Resolve    30+f, 3, 0     "Samples", of which there are four
//   Returned   20+f, 2, 0     Source, by way of Relay
#include <algorithm>

#include "stage.h"

namespace features {

void copies(const Options& options) {
  Stage stage("copies", {});
  Gpu& gpu = stage.gpu;
  constexpr VkDeviceSize column_bytes = 4 * column_width * side;
  const Buffer upload = make_buffer(gpu, "Upload", column_bytes, VK_BUFFER_USAGE_TRANSFER_SRC_BIT, Memory::mapped);
  const Buffer relay =
      make_buffer(gpu, "Relay", column_bytes, VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT);
  const Image source = make_target(gpu, "Source");
  const Image samples = make_image(
      gpu,
      {.name = "Samples", .extent = {side, side, 1}, .usage = source.desc.usage, .samples = VK_SAMPLE_COUNT_4_BIT});
  constexpr VkImageLayout from = VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL;
  constexpr VkImageLayout to = VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL;
  gpu.run([&](VkCommandBuffer cmd) { clear(cmd, source, {19, 2, 0}, from); });

  VkCommandBuffer cmd = stage.cmd;
  VkImage target = stage.target.handle;
  constexpr VkImageSubresourceLayers first{VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1};
  constexpr VkExtent3D column{column_width, side, 1};
  const auto corner = [&] { return VkOffset3D{static_cast<int32_t>(stage.area().x), 0, 0}; };
  const auto from_relay = [&] {
    barrier(cmd);
    const VkBufferImageCopy2 region{VK_STRUCTURE_TYPE_BUFFER_IMAGE_COPY_2, nullptr, 0, 0, 0, first, corner(), column};
    const VkCopyBufferToImageInfo2 info{
        VK_STRUCTURE_TYPE_COPY_BUFFER_TO_IMAGE_INFO_2, nullptr, relay.handle, target, to, 1, &region};
    vkCmdCopyBufferToImage2(cmd, &info);
  };
  const auto transfer = [&](const char* marker, Rgba expected, const Stage::Action& record) {
    barrier(cmd);
    stage.step(marker, expected, record);
  };
  stage.play(options, [&](uint32_t f) {
    std::ranges::fill(upload.as<uint32_t>(), texel({10 + f, 1, 0}));
    stage.clear_target(to);
    transfer("Buffer", {10 + f, 1, 0}, [&] {
      const VkBufferCopy2 region{VK_STRUCTURE_TYPE_BUFFER_COPY_2, nullptr, 0, 0, column_bytes};
      const VkCopyBufferInfo2 info{
          VK_STRUCTURE_TYPE_COPY_BUFFER_INFO_2, nullptr, upload.handle, relay.handle, 1, &region};
      vkCmdCopyBuffer2(cmd, &info);
      from_relay();
    });
    transfer("Image", {19 + f, 2, 0}, [&] {
      const VkImageCopy2 region{VK_STRUCTURE_TYPE_IMAGE_COPY_2, nullptr, first, {}, first, corner(), column};
      const VkCopyImageInfo2 info{
          VK_STRUCTURE_TYPE_COPY_IMAGE_INFO_2, nullptr, source.handle, from, target, to, 1, &region};
      vkCmdCopyImage2(cmd, &info);
    });
    clear(cmd, source, {20 + f, 2, 0}, from);
    clear(cmd, samples, {30 + f, 3, 0}, from);
    transfer("Blit", {20 + f, 2, 0}, [&] {
      const VkOffset3D far{corner().x + int32_t{column_width}, side, 1};
      const VkImageBlit2 region{
          VK_STRUCTURE_TYPE_IMAGE_BLIT_2, nullptr, first, {{}, {1, 1, 1}}, first, {corner(), far}};
      const VkBlitImageInfo2 info{
          VK_STRUCTURE_TYPE_BLIT_IMAGE_INFO_2, nullptr, source.handle, from, target, to, 1, &region, VK_FILTER_NEAREST};
      vkCmdBlitImage2(cmd, &info);
    });
    transfer("Resolve", {30 + f, 3, 0}, [&] {
      const VkImageResolve2 region{
          VK_STRUCTURE_TYPE_IMAGE_RESOLVE_2, nullptr, first, corner(), first, corner(), column};
      const VkResolveImageInfo2 info{
          VK_STRUCTURE_TYPE_RESOLVE_IMAGE_INFO_2, nullptr, samples.handle, from, target, to, 1, &region};
      vkCmdResolveImage2(cmd, &info);
    });
    transfer("Returned", {20 + f, 2, 0}, [&] {
      const VkBufferImageCopy2 region{VK_STRUCTURE_TYPE_BUFFER_IMAGE_COPY_2, nullptr, 0, 0, 0, first, {}, column};
      const VkCopyImageToBufferInfo2 info{
          VK_STRUCTURE_TYPE_COPY_IMAGE_TO_BUFFER_INFO_2, nullptr, source.handle, from, relay.handle, 1, &region};
      vkCmdCopyImageToBuffer2(cmd, &info);
      from_relay();
    });
  });
}

}  // namespace features
