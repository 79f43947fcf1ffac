#include <algorithm>
#include <bit>

#include "fixture.h"

namespace disguise_test {
namespace {

constexpr VkImageLayout general = VK_IMAGE_LAYOUT_GENERAL;
constexpr VkImageLayout undefined = VK_IMAGE_LAYOUT_UNDEFINED;
constexpr VkImageUsageFlags copyable_image = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;
constexpr uint32_t kept_word = 0x3e010203;  // also a depth within range
constexpr VkRect2D right_half{{1, 0}, {1, 1}};

struct Poison : Disguised {
  // Every subresource starts as `kept_word`, in the general layout.
  Image filled(ImageDesc desc) {
    desc.usage |= copyable_image;
    const Image image = make_image(gpu, desc);
    std::ranges::fill(staging.as<uint32_t>(), kept_word);
    gpu.run([&](VkCommandBuffer cmd) {
      transition(cmd, image, undefined, general);
      for (const VkImageAspectFlags aspect :
           {VK_IMAGE_ASPECT_COLOR_BIT, VK_IMAGE_ASPECT_DEPTH_BIT, VK_IMAGE_ASPECT_STENCIL_BIT}) {
        for (uint32_t mip = 0; mip < desc.mips && (aspect & aspects(desc.format)); ++mip) {
          const VkBufferImageCopy all = region(image, {aspect, mip, 0, desc.layers});
          vkCmdCopyBufferToImage(cmd, staging.handle, image.handle, general, 1, &all);
        }
      }
      barrier(cmd);
    });
    return image;
  }

  Image two_pixels() { return filled({.extent = {2, 1, 1}, .usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT}); }

  static VkBufferImageCopy region(const Image& image, VkImageSubresourceLayers part) {
    const auto [width, height] = image.size();
    return {.imageSubresource = part, .imageExtent = {width >> part.mipLevel, height >> part.mipLevel, 1}};
  }

  std::vector<uint32_t> read(const Image& image, VkImageSubresourceLayers part, size_t words) {
    gpu.run([&](VkCommandBuffer cmd) {
      barrier(cmd);
      const VkBufferImageCopy all = region(image, part);
      vkCmdCopyImageToBuffer(cmd, image.handle, general, staging.handle, 1, &all);
      barrier(cmd);
    });
    const auto first = staging.as<uint32_t>().first(words);
    return {first.begin(), first.end()};
  }

  void discard(const Image& image, VkImageSubresourceRange range, VkImageLayout to = general) {
    const VkImageMemoryBarrier2 change{.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER_2,
                                       .oldLayout = undefined,
                                       .newLayout = to,
                                       .image = image.handle,
                                       .subresourceRange = range};
    const VkDependencyInfo info{
        .sType = VK_STRUCTURE_TYPE_DEPENDENCY_INFO, .imageMemoryBarrierCount = 1, .pImageMemoryBarriers = &change};
    gpu.run([&](VkCommandBuffer cmd) { vkCmdPipelineBarrier2(cmd, &info); });
  }

  // Both draw nothing in the right half, and return the two pixels.
  std::vector<uint32_t> after_pass(VkImageLayout before, VkAttachmentLoadOp load, VkAttachmentStoreOp store) {
    const Image image = two_pixels();
    const Pass pass = make_pass(gpu, "", {{&image, load, store, before, general}});
    const VkClearValue zero{};
    const VkRenderPassBeginInfo info{
        VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO, nullptr, pass.render_pass, pass.framebuffer, right_half, 1, &zero};
    gpu.run([&](VkCommandBuffer cmd) {
      vkCmdBeginRenderPass(cmd, &info, VK_SUBPASS_CONTENTS_INLINE);
      vkCmdEndRenderPass(cmd);
    });
    return read_image(gpu, image, general);
  }

  std::vector<uint32_t> after_rendering(VkAttachmentLoadOp load, VkAttachmentStoreOp store,
                                        const std::vector<VkRenderingFlags>& pieces = {0}) {
    const Image image = two_pixels();
    const VkRenderingAttachmentInfo color = attachment(image, load, store);
    gpu.run([&](VkCommandBuffer cmd) {
      for (const VkRenderingFlags flags : pieces) {
        render(cmd, {.flags = flags, .renderArea = right_half, .colorAttachmentCount = 1, .pColorAttachments = &color},
               flags & VK_RENDERING_SUSPENDING_BIT);
      }
    });
    return read_image(gpu, image, general);
  }

  static VkRenderingAttachmentInfo attachment(const Image& image, VkAttachmentLoadOp load, VkAttachmentStoreOp store) {
    return {.sType = VK_STRUCTURE_TYPE_RENDERING_ATTACHMENT_INFO,
            .imageView = image.view,
            .imageLayout = general,
            .loadOp = load,
            .storeOp = store};
  }

  static void render(VkCommandBuffer cmd, VkRenderingInfo info, bool draw_zero = false) {
    info.sType = VK_STRUCTURE_TYPE_RENDERING_INFO;
    info.layerCount = 1;
    vkCmdBeginRendering(cmd, &info);
    const VkClearAttachment zero{.aspectMask = VK_IMAGE_ASPECT_COLOR_BIT};
    const VkClearRect rect{info.renderArea, 0, 1};
    if (draw_zero) vkCmdClearAttachments(cmd, 1, &zero, 1, &rect);
    vkCmdEndRendering(cmd);
  }

  const uint32_t poison = GetParam().poison_rgba;
  const Buffer staging =
      make_buffer(gpu, "", 4096, VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT, Memory::mapped);
};
UNDER_EACH_PROFILE(Poison);

constexpr auto load = VK_ATTACHMENT_LOAD_OP_LOAD;
constexpr auto no_load = VK_ATTACHMENT_LOAD_OP_DONT_CARE;
constexpr auto store = VK_ATTACHMENT_STORE_OP_STORE;
constexpr auto no_store = VK_ATTACHMENT_STORE_OP_DONT_CARE;
constexpr VkImageAspectFlags color = VK_IMAGE_ASPECT_COLOR_BIT;

TEST_P(Poison, ATransitionFromUndefinedLosesItsRangeAndNoMore) {
  enum Way : uint8_t { cleared, compressed, on_host };
  for (const Way way : {cleared, compressed, on_host}) {
    const Image image = filled({.format = way == compressed ? VK_FORMAT_BC3_UNORM_BLOCK : VK_FORMAT_R8G8B8A8_UNORM,
                                .extent = {8, 8, 1},
                                .mips = 2,
                                .layers = 3});
    const VkImageSubresourceRange range{color, 0, 1, 1, 1};
    if (way == on_host) {
      const VkHostImageLayoutTransitionInfo change{
          VK_STRUCTURE_TYPE_HOST_IMAGE_LAYOUT_TRANSITION_INFO, nullptr, image.handle, undefined, general, range};
      check(gpu.function<PFN_vkTransitionImageLayout>("vkTransitionImageLayoutEXT")(gpu.device, 1, &change));
    } else {
      discard(image, range);
    }
    const uint32_t lost = way == cleared ? poison : GetParam().poison_word;
    for (uint32_t mip = 0; mip < 2; ++mip) {
      const size_t words = (way == compressed ? 16 : 64) >> (2 * mip);
      for (uint32_t layer = 0; layer < 3; ++layer)
        EXPECT_THAT(read(image, {color, mip, layer, 1}, words), Each(mip == 0 && layer == 1 ? lost : kept_word))
            << "way " << +way << ", mip " << mip << ", layer " << layer;
    }
  }
}

TEST_P(Poison, UndefinedToUndefinedIsNoTransition) {
  const Image image = two_pixels();
  discard(image, image.whole(), undefined);
  EXPECT_THAT(read_image(gpu, image, general), Each(kept_word));
}

TEST_P(Poison, ARenderPassLosesWhatItDoesNotCareFor) {
  EXPECT_THAT(after_pass(general, load, store), ElementsAre(kept_word, kept_word));
  EXPECT_THAT(after_pass(general, no_load, store), ElementsAre(kept_word, poison));
  EXPECT_THAT(after_pass(general, load, no_store), ElementsAre(kept_word, poison));
  EXPECT_THAT(after_pass(undefined, load, store), ElementsAre(poison, poison));
  EXPECT_THAT(after_pass(undefined, VK_ATTACHMENT_LOAD_OP_CLEAR, store), ElementsAre(poison, 0));
}

TEST_P(Poison, SoDoesDynamicRendering) {
  EXPECT_THAT(after_rendering(load, store), ElementsAre(kept_word, kept_word));
  EXPECT_THAT(after_rendering(no_load, store), ElementsAre(kept_word, poison));
  EXPECT_THAT(after_rendering(load, no_store), ElementsAre(kept_word, poison));
}

TEST_P(Poison, ASuspendedPassKeepsWhatItDrew) {
  const std::vector<VkRenderingFlags> pieces = {VK_RENDERING_SUSPENDING_BIT, VK_RENDERING_RESUMING_BIT};
  EXPECT_THAT(after_rendering(no_load, store, pieces), ElementsAre(kept_word, 0));
  EXPECT_THAT(after_rendering(no_load, no_store, pieces), ElementsAre(kept_word, poison));
}

TEST_P(Poison, DepthAndStencilAreLostSeparately) {
  for (const bool by_barrier : {false, true}) {
    for (const VkImageAspectFlags lost : {VK_IMAGE_ASPECT_DEPTH_BIT, VK_IMAGE_ASPECT_STENCIL_BIT}) {
      const bool depth_lost = lost == VK_IMAGE_ASPECT_DEPTH_BIT;
      const Image image = filled({.format = VK_FORMAT_D32_SFLOAT_S8_UINT,
                                  .extent = {4, 1, 1},
                                  .usage = VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT});
      const auto depth = attachment(image, load, depth_lost ? no_store : store);
      const auto stencil = attachment(image, load, depth_lost ? store : no_store);
      if (by_barrier) {
        discard(image, {lost, 0, 1, 0, 1});
      } else {
        gpu.run([&](VkCommandBuffer cmd) {
          render(cmd, {.renderArea = {{}, image.size()}, .pDepthAttachment = &depth, .pStencilAttachment = &stencil});
        });
      }
      EXPECT_THAT(read(image, {VK_IMAGE_ASPECT_DEPTH_BIT, 0, 0, 1}, 4),
                  Each(depth_lost ? std::bit_cast<uint32_t>(GetParam().poison_depth) : kept_word));
      EXPECT_THAT(read(image, {VK_IMAGE_ASPECT_STENCIL_BIT, 0, 0, 1}, 1),
                  Each(depth_lost ? kept_word : GetParam().poison_word));
    }
  }
}

TEST_P(Poison, UnstoredSamplesAreLostButTheirResolveIsNot) {
  const Image samples = make_image(gpu, {.extent = {2, 1, 1},
                                         .usage = copyable_image | VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT,
                                         .samples = VK_SAMPLE_COUNT_4_BIT});
  const Image resolved = two_pixels();
  const Pass pass = make_pass(gpu, "",
                              {{.image = &samples, .store = no_store, .after = general},
                               {.image = &resolved, .load = no_load, .after = general, .resolve = true}});
  gpu.run([&](VkCommandBuffer cmd) {
    pass.begin(cmd, {VkClearValue{}});
    vkCmdEndRenderPass(cmd);
  });
  EXPECT_THAT(read_image(gpu, resolved, general), Each(0));
  gpu.run([&](VkCommandBuffer cmd) {
    const VkImageResolve all{{color, 0, 0, 1}, {}, {color, 0, 0, 1}, {}, samples.desc.extent};
    vkCmdResolveImage(cmd, samples.handle, general, resolved.handle, general, 1, &all);
  });
  EXPECT_THAT(read_image(gpu, resolved, general), Each(poison));
}

}  // namespace
}  // namespace disguise_test
