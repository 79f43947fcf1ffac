// What these scenes draw: sheets, which are rectangles of two triangles each, on top of each other. Case number n has
// the cell of 8 by 8 pixels at x = 8(n%8), y = 8(n/8). Its pixel 1,1 is in the first triangle of each sheet.
#pragma once

#include <map>
#include <optional>

#include "recipe.h"

namespace pixels {

using namespace features;

// The push constants of stack.vert.
struct Stack {
  Area area;
  Vec4 color = floats({10, 0, 0});  // of the first sheet
  Vec4 depths{};                    // by sheet, repeating
  float red_step = 10 / 255.0F;     // from one sheet to the next
  float slope = 0;                  // added to depth at the right edge
  uint32_t reversed = 0;            // a bit for each sheet that faces back
  uint32_t discarded = 0;           // and for each that the shader discards
};

constexpr Rgba background{5, 5, 5};
constexpr VkClearValue first_depth_stencil{.depthStencil = {0.5F, 3}};

Area cell(uint32_t number);

// It starts with depth tested by LESS and written, and nothing else.
struct Style {
  std::span<const uint32_t> fragment;  // by default, stack.frag with no extra
  std::span<const uint32_t> vertex;
  VkCullModeFlags cull = VK_CULL_MODE_NONE;
  VkCompareOp depth = VK_COMPARE_OP_LESS;
  bool depth_write = true;
  bool bounds = false;  // 0.6 to 0.7
  std::optional<VkStencilOpState> stencil;
  VkPipelineColorBlendAttachmentState blend{.colorWriteMask = 0xf};
  VkSampleMask sample_mask = ~0U;
  bool alpha_to_coverage = false;
};

// Makes each case's pipeline when it is first drawn.
class Painter {
 public:
  Painter(Gpu& gpu, VkRenderPass pass, VkPipelineLayout layout, VkSampleCountFlagBits samples = VK_SAMPLE_COUNT_1_BIT)
      : gpu_(gpu), pass_(pass), layout_(layout), samples_(samples) {}

  void draw(VkCommandBuffer cmd, const std::string& marker, const Style& style, const Stack& stack, uint32_t sheets = 1,
            uint32_t instances = 1);

 private:
  Gpu& gpu_;
  VkRenderPass pass_;
  VkPipelineLayout layout_;
  VkSampleCountFlagBits samples_;
  std::map<std::string, Pipeline> pipelines_;
};

// Records and shows each frame, and checks these pixels of the last. `record` must leave `shown` showable.
void play(Gpu& gpu, const Options& options, const Image& shown, const std::vector<Pixel>& expected,
          const std::function<void(VkCommandBuffer)>& record);

}  // namespace pixels
