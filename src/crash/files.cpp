#include "crash/files.h"

#include "crash/record.h"
#include "crash/rgd/dump.h"

namespace gpuwhy::crash {

bool is_crash_file(std::string_view head) {
  return is_record(head) || rgd::is_dump(head);
}

Result<std::optional<Crash>> read_crash_file(const File& file, std::string_view shown) {
  Bytes bytes(64);
  bytes.resize(TRY(file.read_at(0, bytes)));
  if (rgd::is_dump(as_text(bytes))) return TRY(rgd::read_dump(file, shown));
  if (!is_record(as_text(bytes))) return std::nullopt;
  const uint64_t size = TRY(file.size());
  if (size > largest_record) return fail("{} is larger than 2 GiB; give its start, which holds the verdict", shown);
  bytes.resize(size);
  bytes.resize(TRY(file.read_at(0, bytes)));
  return TRY(read_record(as_text(bytes), shown));
}

}  // namespace gpuwhy::crash
