#pragma once

// PIX's event list: the CSV that `pixtool save-event-list` writes, or the tab-separated text that the window copies.

#include "import/exports/contents.h"

namespace gpuwhy::import {

inline constexpr std::string_view pixtool_format = "pixtool CSV";
inline constexpr std::string_view pix_window_format = "PIX window copy";
inline constexpr std::string_view pixtool_export = "save-event-list events.csv \"--counters=*Duration*\"";

// Whether the start of a text has an event list's header.
bool is_pix_list(std::string_view text);
// An event's id is its Queue ID. `shown` is the name for errors.
Result<capture::ExportContents> read_pix_list(std::string_view text, std::string_view shown);

// The second half of that: finds the markers' times, the frames and the passes of events that are linked.
// `target_changes` are the indices of the calls that change the render targets, in order.
void find_pix_structure(capture::ExportContents& contents, const std::vector<int32_t>& target_changes,
                        Description& description);

}  // namespace gpuwhy::import
