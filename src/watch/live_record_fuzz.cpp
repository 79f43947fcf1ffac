#include "crash/record.h"
#include "crash/report.h"
#include "watch/diagnosis.h"

// The entry that libFuzzer and AFL++ call. live_record_test.cpp calls it with seeded mutations.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {  // NOLINT(readability-identifier-naming)
  using namespace gpuwhy;
  File file = File::create_scratch(std::filesystem::temp_directory_path()).value();
  file.append({data, size}).value();
  const std::optional<watch::LiveRecord> record = watch::LiveRecord::open(std::move(file));
  if (!record) return 0;
  const crash::Crash found = watch::diagnose(&*record, {.timed_out = true});
  json_text(report(crash::read_record(write_record(found), "copy").value(), {true, true, true, true}));
  return 0;
}
