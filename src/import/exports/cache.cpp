#include "import/exports/cache.h"

#include <chrono>
#include <cstdlib>

#include "base/daemon.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "import/webgpu/wgpuc.h"

namespace gpuwhy::import {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr const char* budget_variable = "GPUWHY_CACHE_MIB";
constexpr uint32_t default_budget_mib = 1024;
constexpr size_t most_imports = 200;
// A command opens its import again, by name, within this time of choosing it.
constexpr auto time_in_use = 10s;
constexpr auto time_to_abandon_draft = 1h;

Path variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

struct Cache {
  Path folder;
  Locks locks;
};

Result<Cache> cache_in(const Path& folder) {
  std::error_code ignored;
  fs::create_directories(folder.parent_path(), ignored);
  TRY(make_private_folder(folder));
  return Cache{folder, TRY(Locks::open(folder / "locks"))};
}

// A user with no cache that can be written, as in many a container, gets one among the temporary files.
Result<Cache> open_cache() {
  const Path base = variable("XDG_CACHE_HOME").is_absolute() ? variable("XDG_CACHE_HOME") : variable("HOME") / ".cache";
  if (base.is_absolute()) {
    if (Result<Cache> cache = cache_in(base / "gpuwhy/imports")) return cache;
  }
  const Path temporary = variable("TMPDIR").empty() ? Path("/tmp") : variable("TMPDIR");
  return cache_in(temporary / std::format("gpuwhy-imports-{}", user_number()));
}

Result<uint64_t> budget_bytes() {
  const std::string text = variable(budget_variable).string();
  const std::optional<uint32_t> mib = text.empty() ? default_budget_mib : parse_number<uint32_t>(text);
  if (!mib) return fail("{} cannot be `{}`; give a whole number of MiB", budget_variable, text);
  return uint64_t{*mib} << 20;
}

// Removes the imports that were used longest ago, and the drafts of commands that were killed.
void trim(const Path& folder, uint64_t budget) {
  struct Import {
    fs::file_time_type used;
    uint64_t bytes;
    Path path;
  };
  const auto now = fs::file_time_type::clock::now();
  std::vector<Import> imports;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    std::error_code gone;
    const fs::file_time_type used = entry->last_write_time(gone);
    if (gone) continue;
    if (entry->path().filename().string().starts_with(".gpuwhy-")) {
      if (used < now - time_to_abandon_draft) fs::remove_all(entry->path(), gone);
    } else if (entry->path().extension() == ".gpuwhy") {
      if (const uint64_t bytes = entry->file_size(gone); !gone) imports.push_back({used, bytes, entry->path()});
    }
  }
  std::ranges::sort(imports, std::greater(), &Import::used);
  uint64_t bytes = 0;
  for (size_t count = 0; const Import& one : imports) {
    bytes += one.bytes;
    if ((++count > most_imports || bytes > budget) && one.used < now - time_in_use) fs::remove(one.path, error);
  }
}

Result<capture::Capture> open_and_keep(const Path& path, std::chrono::seconds time_between_touches) {
  std::error_code ignored;
  const auto now = fs::file_time_type::clock::now();
  if (fs::last_write_time(path, ignored) + time_between_touches <= now) fs::last_write_time(path, now, ignored);
  return capture::Capture::open(path);
}

Result<void> with_place_of_cache(Result<void> written) {
  if (written) return written;
  return fail("{} (XDG_CACHE_HOME says where imports are kept)", written.error().message);
}

Result<void> make_at(const Path& path, const MakeCapture& make) {
  const InterruptGuard guard;
  const Result<TemporaryFolder> draft = TemporaryFolder::beside(path);
  if (!draft) return with_place_of_cache(std::unexpected(draft.error()));
  TRY(make(draft->path() / "capture"));
  TRY(with_place_of_cache(replace_file(draft->path() / "capture", path)));
  return InterruptGuard::check();
}

}  // namespace

Result<capture::Capture> cached_capture(std::string_view name, const MakeCapture& make,
                                        std::chrono::seconds time_between_touches) {
  const uint64_t budget = TRY(budget_bytes());
  const Hash128 key = hash128(text_bytes(file_identity("/proc/self/exe") + std::string(name)));
  const auto first_half = load<uint64_t>(key.data());
  const Cache cache = TRY(open_cache());
  const Path path = cache.folder / std::format("{:016x}{:016x}.gpuwhy", first_half, load<uint64_t>(&key[8]));
  if (Result<capture::Capture> kept = open_and_keep(path, time_between_touches)) return kept;

  // Others that want the same one wait here, and then find it.
  cache.locks.lock(first_half >> 40);
  if (Result<capture::Capture> kept = open_and_keep(path, time_between_touches)) return kept;
  TRY(make_at(path, make));
  Result<capture::Capture> made = open_and_keep(path, time_between_touches);
  trim(cache.folder, budget);
  return made;
}

Result<capture::Capture> open_export(const ExportSource& source) {
  const Hash128 digest = TRY(digest_of(source));
  return cached_capture(as_text(digest), [&](const Path& draft) -> Result<void> {
    const Path cache = draft.parent_path().parent_path();
    if (source.tool == ExportSource::Tool::webgpu) {
      TRY(import_wgpuc(source.path, source.path.string(), draft, cache));
    } else {
      TRY(with_place_of_cache(capture::write_export(draft, cache, TRY(read_export(source)))));
    }
    if (TRY(digest_of(source)) == digest) return {};
    return fail("{} changed while it was being read; wait until it is written, and try again", source.path.string());
  });
}

}  // namespace gpuwhy::import
