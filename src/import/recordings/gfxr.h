#pragma once

// What must be known of a GFXReconstruct trace to choose a part of its replay. Only the heads of its blocks are read.

#include <istream>
#include <optional>
#include <vector>

#include "base/result.h"

namespace gpuwhy::import {

inline constexpr std::string_view gfxr_signature = "GFXR";

struct GfxrTrace {
  // A trimmed trace opens with the state of its first frame. This is where that ends.
  std::optional<uint64_t> state_bytes;
  uint64_t first_frame = 0;  // by the program's count, from 0
  uint64_t frames = 0;
  uint64_t submits = 0;
  std::vector<std::pair<uint32_t, uint32_t>> devices;  // the vendor's and the device's id, of all that the program saw
  bool is_cut_short = false;
};

// Fails for a trace of another API, or one with no work.
Result<GfxrTrace> scan_gfxr(std::istream& file, std::string_view shown);

}  // namespace gpuwhy::import
