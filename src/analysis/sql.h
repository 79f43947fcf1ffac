#pragma once

// Read-only SQL over the views of capture/views.h.

#include "capture/capture.h"

namespace gpuwhy::analysis {

inline constexpr double default_query_seconds = 60;

struct Query {
  std::string text;
  capture::Page page;
  double timeout_seconds = default_query_seconds;
  // The arguments of a stored call.
  Result<Json> (*describe)(const capture::Capture& capture, ByteView payload) = nullptr;
};

// Gives `columns`, `rows` and `total`. The query runs in a child process, which alone bears its limits and can be ended
// in the middle of any function. So call this before starting threads.
Result<Json> run_query(const Path& capture, const Query& query);

}  // namespace gpuwhy::analysis
