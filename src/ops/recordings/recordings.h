#pragma once

// RenderDoc's captures and GFXReconstruct's traces. Neither is read by us: its own tool replays it under our layer, and
// the capture of that replay is kept in the cache.

#include "ops/operation.h"

namespace gpuwhy::ops {

struct ToolRecording {
  enum class Tool : uint8_t { renderdoc, gfxreconstruct };
  struct Range {
    uint64_t first = 0;
    uint64_t last = 0;
  };

  Tool tool;
  Path path;
  std::optional<Range> chosen;  // as FILE@N or FILE@N-M
};

// By its first bytes. Nothing for any other file, or none.
Result<std::optional<ToolRecording>> recognise_recording(const std::string& file);
// FILE@N for a trace whose frames are not chosen yet, and otherwise the same.
std::string with_chosen_frame(const std::string& file, std::optional<int64_t> frame);

// Gives the path of its capture. It heeds `gpu` and `hang_timeout`.
Result<Path> open_recording(const ToolRecording& recording, const Args& args, const Front& front);
// The same for a recording, and any other file as it is.
Result<Path> readable_form_of(const Path& file, const Args& args, const Front& front);
// Answers from that capture, in the name of the user's file.
Result<Answer> run_on_recording(const Operation& operation, const Args& args, const Front& front,
                                const ToolRecording& recording);

}  // namespace gpuwhy::ops
