#pragma once

#include "base/json.h"
#include "live/sheet.h"

namespace gpuwhy::live {

// Of Monitor::snapshot.
Sheet sheet_of(Json snapshot, const View& view);

}  // namespace gpuwhy::live
