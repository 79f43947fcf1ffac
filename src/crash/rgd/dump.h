#pragma once

// The crash dumps of AMD's Radeon GPU Detective.

#include "base/file.h"
#include "crash/model.h"

namespace gpuwhy::crash::rgd {

// Also for a start of such a file that is too short to tell.
bool is_dump(std::string_view head);
Result<Crash> read_dump(const File& file, std::string_view shown);

}  // namespace gpuwhy::crash::rgd
