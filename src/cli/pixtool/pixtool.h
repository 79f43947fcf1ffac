#pragma once

// `gpuwhy pixtool`, which stands in for the command line of Microsoft's PIX.

#include <functional>
#include <vector>

#include "base/result.h"

namespace gpuwhy::cli {

struct Console {
  std::function<Result<void>(std::string_view text)> print;
  std::function<void(std::string_view line)> tell;
  bool coloured = false;
};

// Gives the exit status.
Result<int> run_pixtool(const std::vector<std::string>& words, const Console& console);

}  // namespace gpuwhy::cli
