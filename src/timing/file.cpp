#include "timing/file.h"

#include "capture/schema.h"
#include "capture/timing_views.h"

namespace gpuwhy::timing {
namespace {

using capture::Row;

// Beyond this a text may be stored twice, which does no harm.
constexpr size_t most_remembered_strings = 20'000;
// A summary is read whole, and `sql` has them all.
constexpr size_t most_leaks_in_summary = 1000;

// A damaged file must not make a sum overflow.
int64_t time_in(const Row& row, int column) {
  return std::clamp<int64_t>(row.integer(column), 0, int64_t{1} << 50);
}

std::optional<int64_t> maybe_time_in(const Row& row, int column) {
  return row.is_null(column) ? std::nullopt : std::optional(time_in(row, column));
}

template <class Enum>
Enum named_in(std::span<const std::string_view> names, const std::string& name) {
  return static_cast<Enum>((std::ranges::find(names, name) - names.begin()) % names.size());
}

}  // namespace

Result<FileWriter> FileWriter::create(const Path& path, const Path& shown) {
  FileWriter writer(TRY(capture::Database::create(path, shown)));
  // No journal: a file that is not finished is thrown away whole.
  TRY(writer.database_.script(std::format("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN; "
                                          "PRAGMA application_id = {}; PRAGMA user_version = {}; {}{}",
                                          capture::application_id, capture::format_version, capture::schema,
                                          capture::timing_schema)
                                  .c_str()));
  return writer;
}

Result<int64_t> FileWriter::string_id(const std::string& text) {
  if (strings_.size() == most_remembered_strings) strings_.clear();
  const auto [entry, added] = strings_.try_emplace(text, last_string_ + 1);
  if (added) TRY(database_.run("INSERT INTO strings VALUES (?, ?)", {++last_string_, text}));
  return entry->second;
}

Result<void> FileWriter::add(uint32_t device, const Frame& frame) {
  const int64_t id = ++last_frame_;
  TRY(database_.run(
      "INSERT INTO timed_frame_rows VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      {id, device, frame.number, frame.presented, frame.vsync, frame.disturbed, frame.thread, frame.start, frame.ns,
       frame.cpu_ns, frame.thread_ns, frame.submit_ns, frame.display_ns, frame.gpu_ns, frame.allocated_bytes}));
  for (size_t place = 0; const Span& span : frame.spans) {
    const Statistics& counts = span.statistics;
    TRY(database_.run("INSERT INTO span_rows VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                      {id, place++, TRY(string_id(std::string(name_of(span.kind)))), span.parent, span.queue,
                       TRY(string_id(span.name)), TRY(string_id(span.path)), TRY(string_id(span.detail)), span.start,
                       span.ns, span.work.draws, span.work.dispatches, span.work.bytes, counts[0], counts[1], counts[2],
                       counts[3], counts[4], counts[5]}));
  }
  for (size_t place = 0; const Call& call : frame.calls) {
    TRY(database_.run("INSERT INTO call_rows VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                      {id, place++, TRY(string_id(std::string(name_of(call.activity)))), TRY(string_id(call.name)),
                       TRY(string_id(call.detail)), call.thread, call.start, call.ns, call.bytes}));
  }
  return {};
}

Result<void> FileWriter::keep_first(uint32_t device, uint64_t count) {
  constexpr std::string_view later = "SELECT id FROM timed_frame_rows WHERE device = ? ORDER BY id LIMIT -1 OFFSET ?";
  for (const char* rows : {"span_rows WHERE frame", "call_rows WHERE frame", "timed_frame_rows WHERE id"})
    TRY(database_.run(std::format("DELETE FROM {} IN ({})", rows, later), {device, count}));
  return {};
}

Result<void> FileWriter::finish(const Json& summary) {
  Json stored = summary;
  Json& leaks = stored["leaks"];
  for (const Json& leak : leaks) {
    const auto text = [&](const char* key) { return leak[key].get<std::string>(); };
    const auto number = [&](const char* key) { return leak[key].get<int64_t>(); };
    TRY(database_.run("INSERT INTO leak_rows VALUES (?, ?, ?, ?, ?, ?, ?)",
                      {number("device"), text("type"), text("name"),
                       leak["holds"].is_null() ? std::nullopt : std::optional(text("holds")), number("count"),
                       number("bytes"), number("first_frame")}));
  }
  if (leaks.size() > most_leaks_in_summary) leaks.erase(leaks.begin() + most_leaks_in_summary, leaks.end());
  TRY(database_.run("INSERT INTO meta VALUES ('summary', ?)", {json_text(stored)}));
  return database_.script("COMMIT");
}

Result<bool> FileReader::is_timing(const capture::Capture& capture) {
  const Json summary = TRY(capture.meta("summary"));
  return capture::is_timing(summary);
}

Result<FileReader> FileReader::open(const capture::Capture& capture) {
  Json summary = TRY(capture.meta("summary"));
  const Json& devices = summary["devices"];
  if (!devices.is_array() || devices.empty() || !std::ranges::all_of(devices, &Json::is_object))
    return fail("{} is damaged (it names no device); copy it again from its source, or record again",
                capture.path().string());
  return FileReader(TRY(capture::Database::open_for_reading(capture.path())), std::move(summary));
}

Result<void> FileReader::read(std::string_view clause, capture::Database::Values values, const Visit& visit) const {
  constexpr std::string_view spans =
      "SELECT k.text, parent, queue, n.text, p.text, d.text, start, ns, draws, dispatches, bytes, input_vertices, "
      "input_primitives, vertex_invocations, rasterized_primitives, fragment_invocations, compute_invocations "
      "FROM span_rows LEFT JOIN strings k ON k.id = kind LEFT JOIN strings n ON n.id = name "
      "LEFT JOIN strings p ON p.id = path LEFT JOIN strings d ON d.id = detail WHERE frame = ? ORDER BY place";
  constexpr std::string_view calls =
      "SELECT k.text, n.text, d.text, thread, start, ns, bytes FROM call_rows LEFT JOIN strings k ON k.id = kind "
      "LEFT JOIN strings n ON n.id = name LEFT JOIN strings d ON d.id = detail WHERE frame = ? ORDER BY place";
  const std::string frames = std::format(
      "SELECT id, number, presented, vsync, disturbed, thread, start, ns, cpu_ns, thread_ns, submit_ns, display_ns, "
      "gpu_ns, allocated_bytes FROM timed_frame_rows WHERE {}",
      clause);
  return database_.run(frames, values, [&](const Row& head) -> Result<void> {
    Frame frame{head.integer(0),         head.integer(1),        head.as<bool>(2),  head.as<bool>(3),
                head.as<bool>(4),        head.as<uint32_t>(5),   time_in(head, 6),  time_in(head, 7),
                time_in(head, 8),        maybe_time_in(head, 9), time_in(head, 10), time_in(head, 11),
                maybe_time_in(head, 12), head.as<uint64_t>(13)};
    TRY(database_.run(spans, {frame.id}, [&](const Row& row) -> Result<void> {
      std::optional<uint32_t> parent = row.maybe<uint32_t>(1);
      if (parent >= frame.spans.size()) parent.reset();
      Span& span =
          frame.spans.emplace_back(named_in<Kind>(kind_names, row.text(0)), parent, row.as<uint32_t>(2), row.text(3),
                                   row.text(4), row.text(5), time_in(row, 6), maybe_time_in(row, 7));
      span.work = {row.as<uint64_t>(8), row.as<uint64_t>(9), row.as<uint64_t>(10)};
      for (int column = 11; std::optional<int64_t>& count : span.statistics) count = row.maybe<int64_t>(column++);
      return {};
    }));
    frame.calls = TRY(database_.all(calls, {frame.id}, [](const Row& row) {
      return Call{named_in<Activity>(activity_names, row.text(0)),
                  row.text(1),
                  row.text(2),
                  row.as<uint32_t>(3),
                  time_in(row, 4),
                  time_in(row, 5),
                  row.as<uint64_t>(6)};
    }));
    return visit(std::move(frame));
  });
}

Result<void> FileReader::each_frame(uint32_t device, const Visit& visit) const {
  return read("device = ? ORDER BY id", {device}, visit);
}

Result<std::vector<Frame>> FileReader::frames_up_to(uint32_t device, int64_t id, int64_t earlier) const {
  std::vector<Frame> frames;
  TRY(read("device = ? AND id <= ? ORDER BY id DESC LIMIT ?", {device, id, earlier + 1}, [&](Frame frame) {
    frames.insert(frames.begin(), std::move(frame));
    return Result<void>();
  }));
  return frames;
}

}  // namespace gpuwhy::timing
