#pragma once

// All that happened to one pixel.

#include "probe/fragments.h"

namespace gpuwhy::probe {

// One fragment, or one command that writes the pixel.
struct HistoryRow {
  enum class Kind : uint8_t {
    fragment,
    clear,
    dont_care,  // a pass began without loading it, which leaves it undefined
    copy,       // from an image or a buffer
    blit,
    resolve,
    storage,      // a shader of this draw or dispatch stored to it
    host,         // the program wrote it through a mapping or a host copy
    unexplained,  // it had changed by this event, and none of the above did it
  };

  capture::EventId event{};
  Kind kind = Kind::fragment;
  std::optional<image::Texel> after;  // missing only for a fragment
  std::optional<Fragment> fragment;
  uint32_t layer = 0;   // as in DrawFragments
  bool checked = true;  // likewise
  // Where a copy, a blit or a resolve took it from. For a blit that scales, the nearest texel.
  std::optional<replay::PictureRequest> source;
  std::optional<std::pair<vulkan::ObjectId, uint64_t>> source_buffer;  // and the offset of the texel's block

  [[nodiscard]] bool wrote() const { return !fragment || fragment->wrote; }
};
std::string_view name_of(HistoryRow::Kind kind);

struct History {
  image::Texel initial{};  // before the first event that was asked about
  bool initial_undefined = false;
  std::vector<HistoryRow> rows;
  image::Texel value{};  // read back after the last event
  bool undefined = false;
  // Each draw was checked, each event found the value that the one before had left, and the last row gives `value`.
  bool verified = true;
  std::vector<std::string> notes;  // what failed those checks, or was left out
};

// Of the events from `first` to `last`. `spot` must have a pixel. Both leave the replay anywhere.
Result<History> pixel_history(replay::Replayer& replayer, const replay::PictureRequest& spot, capture::EventId last,
                              capture::EventId first = capture::EventId{1});
// Searches back from `last`, and gives all the rows of the last event that wrote the pixel, dropped fragments too.
// Empty if no event did.
Result<std::vector<HistoryRow>> last_write(replay::Replayer& replayer, const replay::PictureRequest& spot,
                                           capture::EventId last);

}  // namespace gpuwhy::probe
