#pragma once

// What last wrote a texel, or a byte of a buffer.

#include "analysis/use_index.h"
#include "probe/history.h"
#include "probe/site.h"

namespace gpuwhy::probe {

struct Write {
  Site site;
  // Those of one event, up to the one that wrote. A buffer's have only an event and a kind.
  std::vector<HistoryRow> rows;
  std::optional<Site> source;  // of a copy, a blit or a resolve

  [[nodiscard]] const HistoryRow& row() const { return rows.back(); }
};

// The last of one event's rows that wrote, if any did.
std::optional<Write> write_among(const Site& site, std::vector<HistoryRow> rows);
// Nothing if no event up to `last` wrote it. Both leave the replay anywhere.
Result<std::optional<Write>> last_writer(replay::Replayer& replayer, const Site& site, capture::EventId last);
// That which `write` replaced or blended with, which may be a fragment of the same draw.
Result<std::optional<Write>> writer_before(replay::Replayer& replayer, Write write);

bool writes(const analysis::Use& use);
// Whether a shader before the event may have stored to the buffer.
Result<bool> is_computed(replay::Replayer& replayer, vulkan::ObjectId buffer, capture::EventId event);

}  // namespace gpuwhy::probe
