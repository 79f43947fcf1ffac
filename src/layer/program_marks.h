#pragma once

// Captures that the program asks for in its own code. Its calls arrive through in_app/marks.h.

#include "layer/hooks.h"

namespace gpuwhy::layer {

// None may be called with a lock held.

// Between the program's marks, the first device to submit is the one that is captured.
void begin_if_marked(Device& device, uint64_t submit);
// For a tool whose labels on a queue stand for the marks. `innermost` is the label that is open there, if any.
void mark_at_label(CallRef call, const std::string& innermost);
// At the start of a frame.
void begin_frames_if_asked(Device& device);

void add_program_mark_hooks(Hooks& hooks);

}  // namespace gpuwhy::layer
