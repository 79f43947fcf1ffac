#pragma once

#include <deque>

#include "capture/capture.h"
#include "export/sources.h"

namespace gpuwhy::repro {

// Gives the statements the capture's shape: a heading for each frame, a function for each pass with what leads up to
// it, and a label for each marker. It takes the events in order.
class Outline {
 public:
  static Result<Outline> read(const capture::Capture& capture, Sources& sources);

  void before(capture::EventId event, bool changes_batch);
  void after(capture::EventId event);
  // After another's function.
  void go_on() { sources_.enter(function_); }

 private:
  struct Marker {
    capture::EventId first;
    std::optional<capture::EventId> last;  // none for one that holds nothing
    std::string name;
  };

  explicit Outline(Sources& sources) : sources_(sources) {}

  void enter_next_pass();

  Sources& sources_;
  // Each holds those that have not begun.
  std::deque<capture::Frame> frames_;
  std::deque<capture::Pass> passes_;
  std::deque<Marker> markers_;
  std::vector<capture::EventId> open_;  // the last events of markers
  capture::Frame frame_;
  std::optional<capture::EventId> pass_end_;
  std::string function_ = "play";
};

}  // namespace gpuwhy::repro
