#include "launch/bundle.h"

namespace gpuwhy::launch {

const char* bundle_prefix() {
  return GPUWHY_BUNDLE;
}

}  // namespace gpuwhy::launch
