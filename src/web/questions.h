#pragma once

// What the page may ask. It never names a file or a program: the files are those of the command line.

#include "ops/operation.h"
#include "web/jobs.h"

namespace gpuwhy::web {

struct Subject {
  std::vector<Path> files;
  Json device_arguments = Json::object();  // such as `gpu`, for each operation that takes them
  Path folder;                             // private, for edited shaders
};

// The jobs that are no operation, and whose bytes an EventIndex reads.
inline constexpr std::string_view outline_job = "outline";
inline constexpr std::string_view times_job = "times";

// Null unless the table has it and it only reads.
const ops::Operation* offered_operation(std::string_view name);

// Runs in a job's process. `job` has `verb`, `file` (a place in `files`) and `arguments`.
Result<Reply> answer_question(const Subject& subject, const Json& job, const Path& scratch,
                              const std::function<void(std::string_view)>& progress);

}  // namespace gpuwhy::web
