#pragma once

#include <termios.h>

#include <string>
#include <vector>

#include "base/channel.h"

namespace gpuwhy::cli {

// The whole screen and the keyboard, for as long as this lasts. Programs that are started meanwhile get no keys.
class Terminal {
 public:
  static bool is_there();

  Terminal();
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal();

  // Those pressed since the last call: each a byte, or an escape sequence.
  [[nodiscard]] std::vector<std::string> keys() const;
  // Columns and lines.
  static std::pair<int, int> size();
  void show(const std::string& screen);

 private:
  Descriptor keyboard_;
  termios settings_{};
  std::string shown_;
};

}  // namespace gpuwhy::cli
