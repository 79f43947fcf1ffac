#pragma once

#include "cli/text.h"
#include "live/sheet.h"

namespace gpuwhy::cli {

// A snapshot of a running program, as plain lines.
void show_sheet(const Json& snapshot, const live::View& view, Text& out);

}  // namespace gpuwhy::cli
