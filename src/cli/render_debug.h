#pragma once

// The parts of a shader's run as text, which the stepper shows too.

#include "cli/text.h"

namespace gpuwhy::cli {

// Lists in brackets and members in braces, to six digits.
std::string shader_value(const Json& value);
// "a = 1, b = (2, 3)".
std::string assignments(const Json& values);
// "blur.frag:12", or the instruction where there is no line.
std::string place_text(const Json& place);
// A texel or a byte of its resource.
std::string site_text(const Json& site);

void show_invocation(Json& answer, Text& out);
void show_reads(Json& answer, Text& out);
void show_results(Json& answer, Text& out);

}  // namespace gpuwhy::cli
