#pragma once

#include <chrono>

#include "journal/control.h"

namespace gpuwhy::layer {

// What one capture covers.
struct Span {
  static constexpr uint64_t open_ended = UINT64_MAX;

  journal::Unit unit = journal::Unit::frame;
  uint64_t first = 0;
  uint64_t count = 1;
};

// How far one device has got, for deciding where a capture of it begins and ends.
struct Progress {
  std::chrono::steady_clock::time_point created = std::chrono::steady_clock::now();
  uint64_t frames = 0;
  uint64_t submits_in_frame = 0;
  bool at_boundary = false;  // a frame boundary ended the last frame, and no present has come since
  uint32_t postponements = 0;
  Span span;  // while capturing

  // A rolling capture goes on past the end of a frame until then, if its snapshot took long.
  std::chrono::steady_clock::time_point roll_after;
  bool freed_addresses = false;  // since the capture began
};

}  // namespace gpuwhy::layer
