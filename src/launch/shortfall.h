#pragma once

// Puts into words why a run has given no capture, from the counts that the layer keeps.

#include <optional>

#include "base/child.h"
#include "journal/control.h"

namespace gpuwhy::launch {

// The program and all that it started have ended.
std::unexpected<Error> ended_too_soon(std::string_view program, const Ending& ending, const journal::Control& control,
                                      bool over_zink);

std::unexpected<Error> timed_out(std::string_view program, double seconds, const journal::Control& control);

// Advice, if the program works but never presents while we wait for a frame.
std::optional<std::string> submit_hint(std::string_view program, const journal::Control& control);

}  // namespace gpuwhy::launch
