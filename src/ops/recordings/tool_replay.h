#pragma once

// One import of a recording.

#include "import/recordings/tool_work.h"
#include "launch/capture_run.h"
#include "ops/recordings/recordings.h"

namespace gpuwhy::ops {

struct ToolReplay {
  const ToolRecording& recording;
  const Args& args;
  const Front& front;
  Path draft;  // in a folder of its own

  // The tools would take a name that begins with a hyphen for a flag.
  [[nodiscard]] std::string file() const { return absolute(recording.path).string(); }

  // Runs a command of the tool under the layer, in a new folder beside the draft, and gives the journal.
  [[nodiscard]] Result<Path> capture(launch::CaptureRequest request, std::string_view folder) const;
  // For a failure of that, or of any other command of the tool that printed `output`.
  [[nodiscard]] std::unexpected<Error> refusal(std::string_view output, const Error& otherwise) const;

  // Writes the draft. `source` and `notes` are for its summary.
  [[nodiscard]] Result<void> finish(const Path& journal, const import::ProgramsWork& work, Json source,
                                    const std::vector<std::string>& notes) const;
};

Result<void> import_rdc(const ToolReplay& replay);
Result<void> import_gfxr(const ToolReplay& replay);

}  // namespace gpuwhy::ops
