#pragma once

// The prompt of `debug --step`. The whole run is known beforehand, so it steps backwards as well.

#include <functional>
#include <istream>

#include "base/json.h"
#include "base/result.h"

namespace gpuwhy::cli {

// `answer` is that of `debug --step`. Ends at `quit`, or at the end of the input.
Result<void> step_through(Json answer, std::istream& input, bool coloured,
                          const std::function<Result<void>(std::string_view)>& print);

}  // namespace gpuwhy::cli
