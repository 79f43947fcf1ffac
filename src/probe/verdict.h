#pragma once

// Why a draw cannot be seen.

#include "probe/explain.h"
#include "probe/primitive_census.h"

namespace gpuwhy::probe {

struct Verdict {
  // The stage at which nothing was left of it.
  enum class Outcome : uint8_t {
    visible,
    empty,           // it has no primitives, or conditional rendering skips it
    not_rasterized,  // rasterizer discard is on
    not_finite,      // its positions are NaN or infinite
    off_screen,
    degenerate,  // its primitives have no area, or too little to cover a sample
    culled,
    scissored,
    sample_masked,
    discarded,
    depth_bounds_rejected,
    stencil_rejected,
    depth_rejected,
    masked,       // it may write to no target
    unchanged,    // it writes, and every pixel stays as it was
    overwritten,  // before anything reads the target
  };

  // How many samples are left after a stage, tested against the targets as they were before the draw.
  struct Stage {
    std::string_view name;  // rasterized, culling, scissor, sample-mask, shader, depth-bounds, stencil, depth
    uint64_t samples = 0;
  };

  Outcome outcome = Outcome::visible;
  std::string why;                               // one sentence, with the numbers and the state that decide it
  std::optional<Census> primitives;              // missing where the device cannot give positions; `notes` says why
  std::vector<Stage> stages;                     // in the order in which they apply, as far as any sample is left
  std::optional<replay::PictureRequest> target;  // that was compared: the first that it may write
  uint64_t changed_pixels = 0;
  uint64_t lasting_pixels = 0;            // of those, that still have its value at `until`
  std::optional<capture::EventId> until;  // the last event before the target is read, or the frame's last
  std::optional<VkOffset2D> pixel;        // one that it covers, to ask `history` about
  std::optional<capture::EventId> by;     // what overwrote it, or last wrote the depth that rejects it, at that pixel
  std::optional<SourceLine> line;         // that discards, or that gives a bad position
  std::vector<std::string> notes;
};
// Such as "off-screen" and "depth-rejected".
std::string_view name_of(Verdict::Outcome outcome);

// Leaves the replay anywhere.
Result<Verdict> draw_verdict(replay::Replayer& replayer, capture::EventId draw);

}  // namespace gpuwhy::probe
