#pragma once

#include <functional>

#include "base/json.h"
#include "base/result.h"
#include "live/sheet.h"

namespace gpuwhy::live {

using Tell = std::function<void(std::string_view line)>;

// A program whose times are being followed: one that we have started, or another gpuwhy's.
class Watched {
 public:
  virtual ~Watched() = default;

  // Takes about 20 ms. False once the program has ended, or has run for as long as was asked.
  virtual Result<bool> step() = 0;
  // As Monitor::snapshot.
  virtual Json snapshot() = 0;
  // Of the next frame. How it went is told later.
  virtual void capture() = 0;
  virtual void show_in_hud(const View& /*view*/) {}
  // Ends a program that we have started. Gives the last snapshot, and how things ended.
  virtual Result<Json> finish() = 0;
};

}  // namespace gpuwhy::live
