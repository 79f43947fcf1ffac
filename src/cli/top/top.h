#pragma once

#include "cli/text.h"
#include "ops/operation.h"

namespace gpuwhy::cli {

using Print = std::function<Result<void>(std::string_view text)>;

// Shows `top` as it goes: on the whole screen in a terminal, and otherwise as plain lines. Gives its answer.
Result<ops::Answer> run_top(const ops::Operation& operation, const Json& arguments, const ops::Front& front,
                            const Print& print);

// False unless the answer is about a running program or a timing capture.
bool render_live(std::string_view verb, Json& answer, Text& out);

}  // namespace gpuwhy::cli
