#pragma once

// Whether a copy, a blit, a resolve or a clear outside a pass reaches a pixel, and where it takes it from.

#include "probe/history.h"

namespace gpuwhy::probe {

// For an event that is known to write to the spot's image. The row has no value yet. Nothing if the event misses the
// pixel, or is none of those commands and no copy by the host.
Result<std::optional<HistoryRow>> transfer_to(replay::Replayer& replayer, capture::EventId event,
                                              const replay::PictureRequest& spot);

}  // namespace gpuwhy::probe
