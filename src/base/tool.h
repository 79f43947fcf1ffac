#pragma once

// Runs a short-lived program, such as a compiler, and waits for it.

#include <vector>

#include "base/child.h"
#include "base/file.h"

namespace gpuwhy {

struct ToolRun {
  Ending ending;
  std::string output;  // both of its streams
};

// A bare name is looked for on the PATH. `scratch` is a folder for its output.
Result<ToolRun> run_tool(const std::vector<std::string>& command, const Path& scratch);

// TMPDIR, or else /tmp.
Path temporary_root();

}  // namespace gpuwhy
