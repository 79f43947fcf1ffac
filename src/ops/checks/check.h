#pragma once

// The checks of `assert`. Each is made from the arguments once, and then asks other operations about each capture.

#include "import/exports/source.h"
#include "ops/operation.h"

namespace gpuwhy::ops::checks {

// One capture, and the arguments of `assert`.
struct Subject {
  std::string file;
  const Args& args;
  const Front& front;
  Json summary;                                        // from `info`
  std::optional<import::ExportSource::Tool> exporter;  // of a file that is imported

  // Those of `shared` that `assert` was given go with the question, as do the flags that choose a device.
  [[nodiscard]] Result<Json> ask(std::string_view verb, Json arguments, const Params& shared = {}) const;
  // For a query that gives one whole number.
  [[nodiscard]] Result<int64_t> ask_number(const std::string& query) const;
};

struct Verdict {
  bool passed = false;
  std::string message;  // what was found
  Json found;           // the same, for scripts
};

struct Check {
  std::string_view kind;
  std::string name;
  // An error means that it could not be decided.
  std::function<Result<Verdict>(const Subject&)> run;
};
using Checks = std::vector<Check>;

// Those that choose the picture for `pixel` and `image`.
Params picture_params();

// `pixel` and `image`.
Result<Checks> picture_checks(const Args& args);
// `count`, `budget_ms`, `no_validation_errors` and `sql`.
Result<Checks> frame_checks(const Args& args);

// From the answer of `assert`.
std::string junit_report(const Json& answer);

}  // namespace gpuwhy::ops::checks
