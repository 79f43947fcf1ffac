#pragma once

#include "crash/model.h"

namespace gpuwhy::crash {

struct ReportOptions {
  bool expand_markers = false;
  bool marker_source = false;
  bool timeline = false;
  bool all_resources = false;
  bool implicit_resources = false;
  bool internal_barriers = false;
  bool host = false;
};

// The answer of `crash`.
Json report(const Crash& crash, const ReportOptions& options);

}  // namespace gpuwhy::crash
