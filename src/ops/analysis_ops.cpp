#include "ops/table.h"

namespace gpuwhy::ops {

Operations analysis_operations() {
  return {};
}

}  // namespace gpuwhy::ops
