#pragma once

// Takes what another tool does for its own ends out of the journal of that tool's replay, which leaves the program's
// frames with the program's numbers and final images.

#include "import/journal_import.h"
#include "import/recordings/rdc.h"
#include "vulkan/codec/schema.h"

namespace gpuwhy::import {

struct ProgramsWork {
  JournalEdits edits;
  std::vector<vulkan::ObjectId> presented;  // plain images, which stand in for the swapchain's
};

// After the frame's last submit, RenderDoc creates things for itself.
Result<ProgramsWork> without_renderdoc(const Path& journal, const RdcFrame& frame);

// GFXReconstruct has the program draw to images of its own, and copies one to the swapchain in a submit before each
// present. Its other way, with the captured indices, shows the wrong image whenever the driver hands out another.
// `first` is the program's number for the first frame or submit of the journal.
Result<ProgramsWork> without_gfxreconstruct(const Path& journal, uint64_t first);

}  // namespace gpuwhy::import
