#pragma once

#include "cli/text.h"

namespace gpuwhy::cli {

enum class Headings : uint8_t { plain, rgd };
void render_crash(Json& report, Headings headings, Text& out);

}  // namespace gpuwhy::cli
