#pragma once

#include <memory>

#include "base/range_set.h"

namespace gpuwhy {

// Zeroed memory at exactly these addresses, which are whole pages, for as long as the pointer lives. Null if any of
// them is taken.
std::shared_ptr<void> map_at(ByteRange addresses);
// The same, but any access faults.
std::shared_ptr<void> forbid(ByteRange addresses);

}  // namespace gpuwhy
