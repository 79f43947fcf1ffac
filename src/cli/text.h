#pragma once

// Text for people. All that comes from a capture goes through plain(), so that no name can command the terminal.

#include <string>
#include <vector>

#include "base/json.h"
#include "base/printable.h"

namespace gpuwhy::cli {

// A value on one line: text without quotes, an object by its type, id and name.
std::string plain(const Json& value);
// "1 draw", "2 draws".
std::string counted(const Json& count, std::string_view one, std::string_view many = {});

enum class Style : uint8_t { none, strong, faint, good, bad, accent };

class Text {
 public:
  struct Cell {
    Cell(std::string content, Style how = Style::none)
        : text(std::move(content)), style(how) {}  // NOLINT(google-explicit-constructor)
    Cell(const char* content) : text(content) {}   // NOLINT(google-explicit-constructor)

    std::string text;
    Style style = Style::none;
  };
  using Row = std::vector<Cell>;

  explicit Text(bool coloured) : coloured_(coloured) {}

  void line(std::string_view text = "", Style style = Style::none);
  // Columns of numbers are aligned to the right. `header` may be empty.
  void table(const Row& header, const std::vector<Row>& rows);
  // Any value, as indented keys. This is how an operation with no text of its own is shown.
  void outline(const Json& value, size_t depth = 0);
  // Says so if a list of `shown` items is only part of `total`.
  void note_rest(size_t shown, const Json& total);

  [[nodiscard]] const std::string& str() const { return text_; }

 private:
  void append(std::string_view text, Style style);

  bool coloured_;
  std::string text_;
};

}  // namespace gpuwhy::cli
