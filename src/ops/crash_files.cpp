#include "ops/crash_files.h"

#include <map>
#include <ranges>

#include "capture/amender.h"
#include "capture/capture.h"
#include "crash/files.h"
#include "crash/record.h"
#include "watch/watchdog.h"

namespace gpuwhy::ops {
namespace {

std::optional<Path> recording_left_for(const Path& output) {
  std::optional<Path> newest;
  std::error_code error;
  const Path folder = std::filesystem::absolute(output, error).parent_path();
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    if (!entry->path().filename().string().starts_with(recording_name_for(output))) continue;
    if (!newest || entry->last_write_time(error) > last_write_time(*newest, error)) newest = entry->path();
  }
  return newest;
}

Result<crash::Crash> crash_in_capture(const Path& path) {
  const capture::Capture capture = TRY(capture::Capture::open(path));
  const Json stored = TRY(capture.meta("crash"));
  if (stored.is_null())
    return fail("{} is a capture with no crash in it; record one with `gpuwhy watch -o FILE -- PROGRAM`",
                path.string());
  return crash::read_record(as_text(TRY(capture.chunk(stored.at("record").get<capture::ChunkId>()))), path.string());
}

// A capture waits for each submit, so its last commands are those in flight. Gives whether they are.
Result<bool> tie_to_events(const capture::Capture& capture, crash::Crash& crash) {
  std::map<std::string, std::vector<crash::Node*>> by_name;
  for (crash::CommandBuffer& buffer : crash.buffers) {
    for (crash::Node& node : buffer.nodes) {
      if (node.kind != "marker" && node.kind != "barrier" && node.kind != "pass") by_name[node.name].push_back(&node);
    }
  }
  std::map<const crash::Node*, capture::Event> ties;
  for (const auto& [name, nodes] : by_name) {
    const int64_t first = TRY(capture.events({.name = name}, {.limit = 0})).total - std::ssize(nodes);
    if (first < 0) return false;
    for (auto&& [node, event] : std::views::zip(nodes, TRY(capture.events({.name = name}, {.offset = first})).items))
      ties.emplace(node, std::move(event));
  }
  const auto node_of = [&](const crash::Suspect& suspect) {
    return &crash.buffers[suspect.buffer].nodes[suspect.place];
  };
  for (const crash::Suspect& suspect : crash.suspects) {
    const auto tie = ties.find(node_of(suspect));
    if (tie != ties.end() && !suspect.path.ends_with(tie->second.path) && !tie->second.path.ends_with(suspect.path))
      return false;
  }
  for (const auto& [name, nodes] : by_name) {
    for (crash::Node* node : nodes) node->event = std::to_underlying(ties[node].id);
  }
  for (crash::Suspect& suspect : crash.suspects) suspect.node.event = node_of(suspect)->event;
  return true;
}

}  // namespace

std::string recording_name_for(const Path& output) {
  return output.filename().string() + ".recording-";
}

Result<crash::Crash> load_crash(const Path& path) {
  std::error_code ignored;
  if (is_directory(path, ignored)) return watch::read_recording(path);
  // A watch that was killed never replaced the file of an earlier run.
  if (const std::optional<Path> left = recording_left_for(path);
      left && (!exists(path, ignored) || last_write_time(*left, ignored) > last_write_time(path, ignored))) {
    Result<crash::Crash> newer = watch::read_recording(*left);
    if (newer)
      newer->notes.push_back(std::format("It is read from {}, which may be removed afterwards.", left->string()));
    if (newer || !exists(path, ignored)) return newer;
  }
  if (is_other(path, ignored)) return fail("{} is not an ordinary file; save it to one, and give that", path.string());
  const File file = TRY(File::open(path));
  if (std::optional<crash::Crash> found = TRY(crash::read_crash_file(file, path.string()))) return *std::move(found);
  constexpr std::string_view sqlite = "SQLite";
  Bytes head(sqlite.size());
  if (TRY(file.read_at(0, head)) > 0 && as_text(head) == sqlite) return crash_in_capture(path);
  return fail("{} is {}; give the file that `gpuwhy watch -o FILE -- PROGRAM` wrote, or a .rgd dump", path.string(),
              TRY(file.size()) == 0 ? "empty" : "neither a crash record nor an AMD crash dump");
}

Result<void> make_crash_capture(const import::JournalImport& job, crash::Crash& crash) {
  import::JournalImport plain = job;
  plain.output += ".plain";
  TRY(import::import_journal(plain));
  const capture::Capture capture = TRY(capture::Capture::open(plain.output));
  if (!TRY(tie_to_events(capture, crash)))
    crash.notes.emplace_back("The capture ends before some of the work in flight, which still waited for a signal.");
  crash.about["capture"] = true;

  capture::Amender amender = TRY(capture::Amender::copy(plain.output, job.output, job.shown));
  TRY(amender.set_meta("crash", {{"record", TRY(amender.add_chunk(text_bytes(write_record(crash))))}}));
  Json summary = TRY(capture.meta("summary"));
  summary["crash"] = {{"cause", crash.cause}, {"verdict", crash.verdict}};
  if (crash.fault) summary["crash"]["fault_address"] = crash.fault->address;
  auto events = crash.suspects | std::views::transform([](const auto& one) { return one.node.event; }) |
                std::views::filter([](int64_t event) { return event != 0; });
  if (!events.empty() && crash.cause != "cpu-crash") {
    const auto [first, last] = std::ranges::minmax(events);
    summary["crash"]["events"] = {
        first, crash.suspect_count > crash.suspects.size() ? std::to_underlying(TRY(capture.last_event())) : last};
  }
  TRY(amender.set_meta("summary", summary));
  return amender.finish();
}

}  // namespace gpuwhy::ops
