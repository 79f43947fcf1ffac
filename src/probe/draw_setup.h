#pragma once

// What decides how a draw is rasterised, tested and written, as Vulkan's own types.

#include "analysis/bound_state.h"
#include "replay/read.h"

namespace gpuwhy::probe {

struct FixedState {
  // `cull`, or none if the draw gives points or lines.
  [[nodiscard]] VkCullModeFlags culled_faces() const { return has_faces ? cull : 0; }

  bool has_faces = true;
  bool rasterizer_discard = false;
  VkPrimitiveTopology topology{};
  VkPolygonMode polygon_mode{};
  VkCullModeFlags cull = 0;
  VkFrontFace front_face{};
  std::vector<VkViewport> viewports;
  std::vector<VkRect2D> scissors;
  bool counts_scissors = false;  // a command gives their number too
  bool depth_clamp = false;
  bool depth_clip = true;
  bool negative_one_to_one = false;

  uint32_t samples = 1;
  uint32_t sample_mask = ~0U;
  bool custom_sample_locations = false;
  bool alpha_to_coverage = false;
  bool alpha_to_one = false;

  // All are off where the draw lacks the attachment.
  bool depth_test = false;
  bool depth_write = false;
  bool bounds_test = false;
  bool stencil_test = false;
  VkCompareOp depth_compare{};
  std::array<float, 2> bounds{};
  std::array<VkStencilOpState, 2> faces{};  // front, back

  std::vector<VkPipelineColorBlendAttachmentState> blends;  // one for each colour attachment
  std::array<float, 4> blend_constants{};
  std::optional<VkLogicOp> logic_op;
};

// What a pass has attached of an image.
struct DrawTarget {
  vulkan::ObjectId image{};
  VkImageAspectFlagBits aspect{};
  VkFormat format{};  // of the view
  uint32_t mip = 0;
  uint32_t first_layer = 0;
  bool solid = false;  // its layers are the slices of a 3D image
  uint32_t number = 0;
  uint32_t location = 0;  // of the output that it gets

  [[nodiscard]] replay::PictureRequest at(uint32_t layer, std::optional<VkOffset2D> pixel = std::nullopt) const;
};

struct PassShape {
  VkRect2D area{};
  uint32_t layers = 1;
  uint32_t view_mask = 0;

  // The layer of the framebuffer, or the view, through which the target reaches the spot.
  [[nodiscard]] std::optional<uint32_t> layer_of(const DrawTarget& target, const replay::PictureRequest& spot) const;
};

struct DrawSetup {
  // `state` must be inside a pass.
  static DrawSetup of(const analysis::BoundState& state, const analysis::Program& program,
                      analysis::Programs& programs);

  const analysis::Program* program = nullptr;
  FixedState state;
  PassShape pass;
  std::vector<DrawTarget> targets;
  uint32_t subpass = 0;
  bool conditional = false;

  // Both give null if there is none.
  [[nodiscard]] const DrawTarget* target_at(const replay::PictureRequest& spot) const;
  [[nodiscard]] const DrawTarget* target_with(VkImageAspectFlagBits aspect) const;
};

bool contains(const VkRect2D& rectangle, VkOffset2D pixel);
// Its extent is zero if they do not meet.
VkRect2D intersection(const VkRect2D& a, const VkRect2D& b);

PassShape shape_of(const vulkan::OpenPass& pass);
// Nothing if the attachment is unused, or lacks that aspect.
std::optional<DrawTarget> target_of(const vulkan::Execution& execution, uint32_t attachment,
                                    VkImageAspectFlagBits aspect);

}  // namespace gpuwhy::probe
