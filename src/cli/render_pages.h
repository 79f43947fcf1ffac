#pragma once

#include "cli/render.h"

namespace gpuwhy::cli {

// A page's frame rate in the browser, and what limits it.
void show_frame_stats(Json& stats, Text& out);
// In rows, each with the index of its first.
void show_numbers(const Json& values, size_t first_index, Text& out);

}  // namespace gpuwhy::cli
