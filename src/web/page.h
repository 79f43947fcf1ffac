#pragma once

// The page that Vite built from viewer/.

#include <string_view>

namespace gpuwhy::web {

std::string_view page_script();
std::string_view page_style();

}  // namespace gpuwhy::web
