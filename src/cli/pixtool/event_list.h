#pragma once

// A capture's events as pixtool lists them. Scripts that read its lists look for Direct3D's names, so calls get those.

#include "cli/pixtool/chain.h"
#include "ops/operation.h"

namespace gpuwhy::cli::pixtool {

// Runs an operation on the open capture.
using Ask = std::function<Result<Json>(std::string_view verb, Json arguments)>;

struct Row {
  int64_t event = 0;
  int64_t parent = -1;  // the place of the marker around it
  std::string name;
  int64_t global_id = 0;  // from 1, for the GPU's work alone
  Json queue;
  bool is_marker = false;
  bool is_work = false;  // a draw or a dispatch
};
using Rows = std::vector<Row>;

Result<Rows> rows_of(const Ask& ask);
Result<int64_t> event_of(const Rows& rows, int64_t global_id);

struct Column {
  std::string name;
  std::string group;
  std::string own_name;  // as `counters` has it; empty for a time
};
Result<std::vector<Column>> counter_columns(const Ask& ask);

// For a step of save-event-list.
Result<std::string> event_list_csv(const Ask& ask, const Rows& rows, const Step& step, const ops::Front& front);

}  // namespace gpuwhy::cli::pixtool
