#pragma once

#include <cstdint>
#include <string>

namespace gpuwhy {

// Control characters become escapes such as \x1b. With `lines`, newlines and tabs stay.
std::string printable(std::string_view text, bool lines = false);
std::string byte_size(uint64_t bytes);

}  // namespace gpuwhy
