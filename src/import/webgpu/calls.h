#pragma once

#include "capture/model.h"

namespace gpuwhy::import::wgpuc {

capture::Kind kind_of(std::string_view method);

// A call's arguments under their names in the specification, with one form for each overload. A lone descriptor gives
// its own members.
Json named_arguments(std::string_view method, Json list);

}  // namespace gpuwhy::import::wgpuc
