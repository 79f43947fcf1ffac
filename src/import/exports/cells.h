#pragma once

// Splits delimited text into rows and cells. A strict CSV reader will not do: pixtool puts a space before a cell's
// opening quote, and nothing is known to escape the quotes inside a name.

#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace gpuwhy::import {

class RowReader {
 public:
  // Whatever follows this many cells is the last one.
  static constexpr size_t most_cells = 20'000;

  RowReader(std::string_view text, char separator);

  // False at the end of the text.
  bool next();
  // As they stand in the text, with their spaces and quotes.
  [[nodiscard]] const std::vector<std::string_view>& cells() const { return cells_; }
  // On which the row begins, from 1.
  [[nodiscard]] size_t line() const { return line_; }
  [[nodiscard]] bool has_line_end() const { return has_line_end_; }
  [[nodiscard]] char separator() const { return separator_; }

 private:
  // Just after the quote that closes the one at `open`, or null if that is only a letter of the cell.
  const char* after_quoted(const char* open);

  const char* at_;
  const char* end_;
  char separator_;
  std::array<bool, 256> ends_cell_{};
  std::vector<std::string_view> cells_;
  size_t line_ = 0;
  size_t next_line_ = 1;
  bool has_line_end_ = false;
};

// Without the spaces, no-break spaces and NULs around it.
std::string_view stripped(std::string_view text);
// What stands between a cell's quotes, or else the cell as it is. It is in `storage` if it had to be changed.
std::string_view unquoted(std::string_view cell, std::string& storage);
// Both of those.
std::string text_of(std::string_view cell);
// In lower case, and without all that is no letter or digit, so that "Queue ID" and "queue_id" are equal.
std::string letters_of(std::string_view text);
// Short enough for a message.
std::string excerpt(std::string_view text);

}  // namespace gpuwhy::import
