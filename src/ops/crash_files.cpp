#include "ops/crash_files.h"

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
  std::vector<std::pair<crash::Node*, int64_t>> ties;
  for (const capture::Kind kind : {capture::Kind::draw, capture::Kind::dispatch}) {
    std::vector<crash::Node*> nodes;
    for (crash::CommandBuffer& buffer : crash.buffers) {
      for (crash::Node& node : buffer.nodes) {
        if (node.kind == capture::kind_names[std::to_underlying(kind)]) nodes.push_back(&node);
      }
    }
    const int64_t first = TRY(capture.events({.kind = kind}, {.limit = 0})).total - std::ssize(nodes);
    if (first < 0) return false;
    const std::vector<capture::Event> events = TRY(capture.events({.kind = kind}, {.offset = first})).items;
    for (const auto [node, event] : std::views::zip(nodes, events)) {
      if (node->name != event.name) return false;
      ties.emplace_back(node, std::to_underlying(event.id));
    }
  }
  for (const auto& [node, event] : ties) node->event = event;
  for (crash::Suspect& suspect : crash.suspects)
    suspect.node.event = crash.buffers[suspect.buffer].nodes[suspect.place].event;
  return true;
}

}  // namespace

std::string recording_name_for(const Path& output) {
  return output.filename().string() + ".recording-";
}

Result<crash::Crash> load_crash(const Path& path) {
  std::error_code ignored;
  if (is_directory(path, ignored)) return watch::read_recording(path);
  if (!exists(path, ignored)) {
    if (const std::optional<Path> left = recording_left_for(path)) return watch::read_recording(*left);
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
