#pragma once

// Keeps what has been imported, so that only the first command on an export pays for reading it.

#include "import/exports/source.h"

namespace gpuwhy::import {

// The capture of an export, from the user's cache. It is keyed by the export's bytes and by this very program, so
// neither a changed file nor a new version of gpuwhy meets an old import.
Result<capture::Capture> open_export(const ExportSource& source);

}  // namespace gpuwhy::import
