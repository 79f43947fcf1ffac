#pragma once

// The fragments of one draw at one pixel.

#include "probe/shader_values.h"
#include "replay/read.h"

namespace gpuwhy::probe {

// The first thing that dropped a fragment. With several samples, that of the sample which got furthest.
enum class Fate : uint8_t {
  passed,
  masked,  // it passed every test, but no channel of the colour target may be written
  culled,
  scissored,
  sample_masked,  // by the pipeline's mask, or the shader's
  discarded,
  alpha_to_coverage,
  depth_bounds_failed,
  stencil_failed,
  depth_failed,
};
// Such as "depth-failed".
std::string_view name_of(Fate fate);

struct Fragment {
  uint32_t ordinal = 0;               // among those of its draw at this pixel and layer, in the order of rasterisation
  std::optional<uint32_t> primitive;  // as the fragment shader sees it: a patch, under tessellation
  std::optional<uint32_t> instance;   // InstanceIndex. It and `subdraw` are not known past a geometry or other stage.
  std::optional<uint32_t> subdraw;    // DrawIndex
  bool front_facing = true;
  uint32_t covered_samples = 1;
  uint32_t passed_samples = 0;
  Fate fate = Fate::passed;
  double depth = 0;         // that was tested: the shader's, if it writes one
  bool shader_ran = false;  // false if it was culled or scissored, or the draw has no fragment shader
  bool shader_discarded = false;
  ShaderValues outputs;  // unclamped and before blending; empty unless the shader ran to its end
  bool blended = false;  // what the target held has a part in the result
  bool wrote = false;    // to the image that was asked about
  // Of that image. A readback for the draw's last fragment that writes; derived for the others, and missing where that
  // cannot be done.
  std::optional<image::Texel> after;
  bool after_is_read = false;
  std::optional<uint32_t> location;  // of the output that goes to that image, if it is a colour target
};

struct DrawFragments {
  std::vector<Fragment> fragments;
  image::Texel before{};  // both are read back
  image::Texel after{};
  uint32_t layer = 0;  // of the framebuffer, or the view with multiview
  // Whether testing and blending these fragments gives the colour, depth and stencil that the device has after the
  // draw. If not, `doubt` says what differs, and the fates may be wrong.
  bool checked = true;
  std::string doubt;
};

// `spot` must have a pixel, and name a colour, depth or stencil target of the draw. With no sample it has all of them,
// and values are as read_picture() gives them. Leaves the replay anywhere.
Result<DrawFragments> draw_fragments(replay::Replayer& replayer, capture::EventId draw,
                                     const replay::PictureRequest& spot);

// The four invocations that compute one fragment's derivatives.
struct Quad {
  // By x % 2 + 2 * (y % 2). Each has every input and built-in that the shader declares, and always FragCoord.
  std::array<ShaderValues, 4> lanes;
  uint32_t lane = 0;              // the fragment's own
  std::array<bool, 4> helpers{};  // the lanes that the primitive does not cover, or that the scissor drops
};

// For the fragment of draw_fragments() with this ordinal, in that answer's layer. Leaves the replay anywhere.
Result<Quad> fragment_inputs(replay::Replayer& replayer, capture::EventId draw, VkOffset2D pixel, uint32_t layer,
                             uint32_t ordinal);

}  // namespace gpuwhy::probe
