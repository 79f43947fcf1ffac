#pragma once

#include "crash/model.h"
#include "import/journal_import.h"

namespace gpuwhy::ops {

// What the name of a watch's working folder starts with.
std::string recording_name_for(const Path& output);

// From a record, a capture that holds one, an AMD dump, or the working folder of a watch that was killed.
Result<crash::Crash> load_crash(const Path& path);

// Imports the journal of the failing frame, ties the crash's commands to its events, and stores the crash in it.
Result<void> make_crash_capture(const import::JournalImport& job, crash::Crash& crash);

}  // namespace gpuwhy::ops
