#pragma once

// The operations on a running Vulkan program, and on its timing capture.

#include "live/watched.h"
#include "ops/operation.h"

namespace gpuwhy::capture {
class Capture;
}

namespace gpuwhy::ops {

Operations live_operations();
// Gives the operations on a live page their `pid`, and `profile` its words on timing captures.
void extend_for_live_programs(Operations& all);

// Whether `pid` turns this operation from a page to a program.
bool is_for_live_program(const Operation& operation, const Args& args);
Result<Answer> run_on_live_program(const Operation& operation, const Args& args, const Front& front);

// Nothing if it is not a timing capture.
Result<std::optional<Answer>> run_on_timing(const Operation& operation, const Args& args, const Front& front,
                                            const capture::Capture& capture);
bool is_perfetto_export(const Operation& operation, const Args& args);
// Of any file that `profile` takes.
Result<Answer> export_perfetto(const Args& args, const Front& front);

// For a front that shows `top` as it goes.
Result<std::unique_ptr<live::Watched>> start_top(const Args& args, const Front& front, bool holds_output);
live::View view_in(const Args& args);

// Times a program beside `capture`, so that `top` can attach and the HUD be drawn.
struct Companion {
  std::vector<std::string> environment;  // `env`, and what the timer needs
  std::function<void()> pump = [] {};
};
Result<Companion> companion_for_capture(const Args& args, const Path& folder);

}  // namespace gpuwhy::ops
