#include "web/page.h"

namespace gpuwhy::web {

std::string_view page_script() {
  return
#include "web/page/viewer.js.inc"
      ;
}

std::string_view page_style() {
  return
#include "web/page/viewer.css.inc"
      ;
}

}  // namespace gpuwhy::web
