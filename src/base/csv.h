#pragma once

#include <string>
#include <string_view>

namespace gpuwhy {

// Text as one CSV cell. What a spreadsheet would take for a formula gets an apostrophe before it.
inline std::string csv_cell(std::string_view text) {
  std::string cell = text.find_first_of("=+-@\t\r") == 0 ? "'" : "";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return cell.find_first_of(",;\"\r\n\t") == std::string::npos ? cell : '"' + cell + '"';
}

}  // namespace gpuwhy
