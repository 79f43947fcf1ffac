#pragma once

#include "base/json.h"
#include "live/sheet.h"

namespace gpuwhy::cli {

// What the user has chosen to see.
struct TopState {
  enum class Page : uint8_t { times, statistics, memory };

  live::View view;
  Page page = Page::times;
  bool paused = false;
  bool typing = false;  // the filter
  int first_row = 0;
  size_t levels = 0;  // of the tree on the last screen
  std::string message;
};

// One whole screen of `top`. It keeps `first_row` within the rows.
std::string top_screen(const Json& snapshot, TopState& state, int columns, int lines);

}  // namespace gpuwhy::cli
