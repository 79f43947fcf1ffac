#pragma once

// What `replay --verify` compares a trimmed capture with.

#include "trim/cut.h"
#include "trim/draft.h"

namespace gpuwhy::trim {

// Each reads what the replay holds now.

// For a FrameEnd that is about to be written. Gives whether the frame has a picture that can be compared.
Result<bool> write_picture(replay::Replayer& replayer, const vulkan::record::FrameEnd& end, Draft& draft);
// Of all that the kept events write, but for the picture of `pictured`.
Result<void> write_hashes(replay::Replayer& replayer, const Source& source, const Needs& needs,
                          const vulkan::record::FrameEnd& pictured, Draft& draft);

// Copies a journal of one frame, with the results that this replay of it has.
Result<void> renew_results(replay::Replayer& replayer, const Path& journal, const Path& renewed);

}  // namespace gpuwhy::trim
