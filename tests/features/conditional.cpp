// Conditional rendering. "Predicates" is set to 1, 0, f%2 at the start of the frame, and to the opposites at its end.
// Step n paints 10(n+1)+f, n, 0, unless its predicate says no, when its column stays clear.
//
//   n   marker                 predicate
//   0   Taken                  1, begun within the rendering
//   1   Taken too
//   2   Skipped                0
//   3   Skipped too            ... whose last draw comes after a clear of the attachment, which is skipped as well
//   4   Inverted               0, inverted
//   5   Odd                    f%2
//   6   Even                   f%2, inverted, and begun outside a second rendering
//   7   Even too
#include "allocations.h"
#include "stage.h"

#include "flat_frag.spv.h"

namespace features {

void conditional(const Options& options) {
  Stage stage("conditional", {.extensions = {VK_EXT_CONDITIONAL_RENDERING_EXTENSION_NAME},
                              .features = {FEATURE(ConditionalRenderingFeaturesEXT, CONDITIONAL_RENDERING_FEATURES_EXT,
                                                   conditionalRendering)}});
  Gpu& gpu = stage.gpu;
  const Buffer predicates = make_buffer(
      gpu, "Predicates", 12, VK_BUFFER_USAGE_CONDITIONAL_RENDERING_BIT_EXT | VK_BUFFER_USAGE_TRANSFER_DST_BIT);
  const Pipeline flat = stage.pipeline("Flat", flat_frag);

  VkCommandBuffer cmd = stage.cmd;
  constexpr VkConditionalRenderingFlagsEXT inverted = VK_CONDITIONAL_RENDERING_INVERTED_BIT_EXT;
  const auto provided = [&](uint32_t word, VkConditionalRenderingFlagsEXT flags, const Stage::Action& record) {
    const VkConditionalRenderingBeginInfoEXT info{VK_STRUCTURE_TYPE_CONDITIONAL_RENDERING_BEGIN_INFO_EXT, nullptr,
                                                  predicates.handle, 4 * word, flags};
    PROC(vkCmdBeginConditionalRenderingEXT)(cmd, &info);
    record();
    PROC(vkCmdEndConditionalRenderingEXT)(cmd);
  };
  stage.play(options, [&](uint32_t f) {
    const auto paint = [&](const char* marker, bool shows) {
      const uint32_t n = stage.area().x / column_width;
      const Rgba color{10 * (n + 1) + f, n, 0};
      stage.step(marker, shows ? color : stage.background(), [&] { stage.fill(flat, color); });
    };
    update(cmd, predicates, std::array{1U, 0U, f % 2});
    flat.bind(cmd);
    stage.render([&] {
      provided(0, 0, [&] {
        paint("Taken", true);
        paint("Taken too", true);
      });
      provided(1, 0, [&] {
        paint("Skipped", false);
        const VkClearAttachment white{VK_IMAGE_ASPECT_COLOR_BIT, 0, clear_to({255, 255, 255})};
        const VkClearRect everything{{.extent = size}, 0, 1};
        vkCmdClearAttachments(cmd, 1, &white, 1, &everything);
        paint("Skipped too", false);
      });
      provided(1, inverted, [&] { paint("Inverted", true); });
      provided(2, 0, [&] { paint("Odd", f % 2 == 1); });
    });
    provided(2, inverted, [&] {
      stage.render_more([&] {
        paint("Even", f % 2 == 0);
        paint("Even too", f % 2 == 0);
      });
    });
    update(cmd, predicates, std::array{0U, 1U, 1 - f % 2});
  });
}

}  // namespace features
