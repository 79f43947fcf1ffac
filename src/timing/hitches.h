#pragma once

#include "timing/tally.h"

namespace gpuwhy::timing {

// How many frames before it may still keep the GPU busy during a frame.
inline constexpr int64_t frames_in_flight = 8;

bool is_hitch(double frame_ms, const Tally& tally);

// Why the last of `frames` took longer than is usual in `tally`: its times, `cause`, and `causes[]`, largest first.
Json explain_frame(std::span<const Frame> frames, const Tally& tally);

}  // namespace gpuwhy::timing
