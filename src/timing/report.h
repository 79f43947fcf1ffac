#pragma once

#include "timing/file.h"

namespace gpuwhy::timing {

struct ReportRequest {
  std::optional<std::string> device;  // its place, or a part of its name
  std::optional<int64_t> frame;
  std::optional<std::string> marker;  // a glob
  std::optional<double> least_ms;
  size_t offset = 0;
  std::optional<size_t> limit;
  bool tree = false;
};

// What `profile` says of a timing capture: percentiles for each pass, and the worst frames with their causes.
Result<Json> report_on(const FileReader& file, const ReportRequest& request);

}  // namespace gpuwhy::timing
