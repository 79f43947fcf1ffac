#pragma once

// Finds an event list's header, and says what its columns hold.

#include "capture/exported.h"
#include "import/exports/cells.h"

namespace gpuwhy::import {

struct PixColumns {
  struct Duration {
    uint32_t counter;
    double nanoseconds;  // in one of its unit; 0 if that is not a unit of time
    bool unit_is_guessed;
    std::string_view caveat;  // empty if its times add up
  };

  RowReader rows;  // after the header
  size_t width = 0;
  size_t padding = 0;  // cells without a name, after those
  size_t name = 0;
  std::optional<size_t> queue_id;
  std::optional<size_t> parent;
  std::optional<size_t> global_id;
  std::vector<capture::Counter> counters;
  std::vector<size_t> counter_columns;
  std::vector<Duration> durations;  // the best first
};

// Skips a title above the header.
std::optional<PixColumns> find_pix_columns(std::string_view text);

}  // namespace gpuwhy::import
