#pragma once

// `gpuwhy rgd`, which stands in for the command line of AMD's Radeon GPU Detective.

#include <vector>

#include "base/json.h"
#include "base/result.h"

namespace gpuwhy::cli {

// Gives what to print.
Result<std::string> run_rgd(std::vector<std::string> words);
// The answer of `crash`, with that tool's keys.
Json rgd_json(Json& report);

}  // namespace gpuwhy::cli
