#pragma once

#include "probe/not_finite.h"

namespace gpuwhy::probe {

// The first fragment among these events of one pass that passes every test, and whose shader gives a colour target what
// is sought. Leaves the replay anywhere.
Result<std::optional<NotFiniteWrite>> first_not_finite_output(replay::Replayer& replayer, capture::EventId first,
                                                              capture::EventId last, const Sought& sought);

}  // namespace gpuwhy::probe
