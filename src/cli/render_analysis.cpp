#include "cli/render.h"

namespace gpuwhy::cli {

Renderers analysis_renderers() {
  return {};
}

}  // namespace gpuwhy::cli
