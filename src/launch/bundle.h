#pragma once

namespace gpuwhy::launch {

// CMake's GPUWHY_BUNDLE. It differs between clones, so it has a translation unit to itself and the rest stay cached.
const char* bundle_prefix();

}  // namespace gpuwhy::launch
