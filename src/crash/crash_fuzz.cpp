#include <cstdlib>

#include "crash/files.h"
#include "crash/record.h"
#include "crash/report.h"

// The entry that libFuzzer and AFL++ call, for dumps and records. readers_test.cpp calls it with seeded mutations.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {  // NOLINT(readability-identifier-naming)
  using namespace gpuwhy;
  File file = File::create_scratch(std::filesystem::temp_directory_path()).value();
  file.append({data, size}).value();
  const Result<std::optional<crash::Crash>> read = crash::read_crash_file(file, "input");
  if (!read && !read.error().message.contains("; ")) std::abort();
  const std::optional<crash::Crash> found = read.value_or(std::nullopt);
  if (!found) return 0;
  json_text(report(*found, {true, true, true, true, true, true, true}));
  if (!crash::read_record(write_record(*found), "copy")) std::abort();
  return 0;
}
