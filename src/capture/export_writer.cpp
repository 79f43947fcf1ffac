#include "capture/export_writer.h"

#include <sqlite3.h>

#include <cerrno>

#include "capture/schema.h"

namespace gpuwhy::capture {
namespace {

constexpr const char* export_schema = R"(
CREATE TABLE export_parts (name TEXT PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE export_details (last_event INTEGER PRIMARY KEY, data BLOB NOT NULL);
)";

constexpr size_t rows_per_statement = 64;
constexpr size_t block_bytes = 8000;

// Takes many rows in each statement, which is several times faster than Writer's one.
class BulkFile {
 public:
  // Sets the next column of a row. Text and bytes must last until the insert has returned.
  class Binder {
   public:
    explicit Binder(sqlite3_stmt* statement) : statement_(statement) {}
    void operator()(Database::Values values) {
      for (const Value& value : values) failed_ |= value.bind(statement_, ++index_) != SQLITE_OK;
    }
    [[nodiscard]] bool failed() const { return failed_; }

   private:
    sqlite3_stmt* statement_;
    int index_ = 0;
    bool failed_ = false;
  };

  static Result<BulkFile> create(const Path& path, const Path& shown) {
    BulkFile file;
    file.shown_ = shown;
    sqlite3* opened = nullptr;
    const int status = sqlite3_open_v2(std::filesystem::absolute(path).c_str(), &opened,
                                       SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, "unix-none");
    file.connection_.reset(opened);
    if (status != SQLITE_OK) return file.failure();
    return file;
  }

  Result<void> script(const std::string& sql) {
    if (sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) return failure();
    return {};
  }

  // `marks` is such as "(?, ?)".
  Result<void> insert(std::string_view into, std::string_view marks, size_t count,
                      const std::function<void(Binder&, size_t row)>& bind_row) {
    for (size_t row = 0; row < count;) {
      const size_t together = std::min(rows_per_statement, count - row);
      // With OR FAIL, SQLite keeps no journal from which to undo a statement.
      std::string sql = std::format("INSERT OR FAIL INTO {} VALUES {}", into, marks);
      for (size_t more = 1; more < together; ++more) sql.append(",").append(marks);
      sqlite3_stmt* prepared = nullptr;
      if (sqlite3_prepare_v2(connection_.get(), sql.c_str(), -1, &prepared, nullptr) != SQLITE_OK) return failure();
      const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement(prepared, sqlite3_finalize);
      while (count - row >= together) {
        Binder binder(prepared);
        for (const size_t end = row + together; row < end; ++row) bind_row(binder, row);
        if (binder.failed() || sqlite3_step(prepared) != SQLITE_DONE) return failure();
        sqlite3_reset(prepared);
      }
    }
    return {};
  }

 private:
  [[nodiscard]] std::unexpected<Error> failure() const {
    sqlite3* connection = connection_.get();
    const int code = sqlite3_errcode(connection);
    if (code == SQLITE_FULL) return write_failure(shown_, ENOSPC);
    if (code == SQLITE_IOERR || code == SQLITE_CANTOPEN) return write_failure(shown_, sqlite3_system_errno(connection));
    return fail("cannot write {} ({}); please report this", shown_.string(), sqlite3_errmsg(connection));
  }

  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_{nullptr, sqlite3_close_v2};
  Path shown_;
};

Result<void> write_model(BulkFile& file, const ExportContents& contents) {
  using Binder = BulkFile::Binder;
  const auto id_at = [&](int32_t index) {
    return index >= 0 ? Value(contents.events[index].event) : Value(std::nullopt);
  };
  TRY(file.insert("strings", "(?,?)", contents.strings.size(),
                  [&](Binder& bind, size_t row) { bind({row, contents.strings[row]}); }));
  TRY(file.insert("event_rows (id, kind, name, parent, path, last)", "(?,?,?,?,?,?)", contents.events.size(),
                  [&](Binder& bind, size_t row) {
                    const ExportedEvent& one = contents.events[row];
                    bind({one.event, one.kind, one.name, id_at(one.parent), one.path, id_at(one.last)});
                  }));
  TRY(file.insert("passes", "(?,?,?,?,?,?,?,?,0,0)", contents.passes.size(), [&](Binder& bind, size_t row) {
    const Pass& one = contents.passes[row].first;
    bind({row + 1, one.type, one.name, one.path, one.first_event, one.last_event, one.last_draw, one.draws});
  }));
  return file.insert("frames", "(?,?,?,?,?,?,NULL,0,0)", contents.frames.size(), [&](Binder& bind, size_t row) {
    const Frame& one = contents.frames[row].first;
    bind({row + 1, one.number, one.first_event, one.last_event, one.draws, one.dispatches});
  });
}

Result<void> write_details(BulkFile& file, const ExportContents& contents) {
  std::vector<std::pair<EventId, WireWriter>> blocks(rows_per_statement);
  size_t full = 0;
  const auto flush = [&](size_t count) {
    return file.insert("export_details", "(?,?)", count, [&](BulkFile::Binder& bind, size_t row) {
      bind({blocks[row].first, blocks[row].second.bytes()});
    });
  };
  for (const ExportedEvent& event : contents.events) {
    if (event.details_size == 0) continue;
    auto& [last, block] = blocks[full];
    block.number(std::to_underlying(event.event) - (block.size() == 0 ? 0 : std::to_underlying(last)));
    block.sized(contents.details_of(event));
    last = event.event;
    if (block.size() < block_bytes || ++full < blocks.size()) continue;
    TRY(flush(std::exchange(full, 0)));
    for (auto& one : blocks) one.second.clear();
  }
  return flush(full + (blocks[full].second.size() > 0 ? 1 : 0));
}

// Gives how many it packed.
size_t pack_events(WireWriter& out, const std::vector<ExportedEvent>& events) {
  std::vector<uint32_t> places(events.size());
  uint32_t count = 0;
  int64_t previous = 0;
  for (size_t index = 0; index < events.size(); ++index) {
    const ExportedEvent& one = events[index];
    if (one.global_id == no_global_id && std::isnan(one.gpu_ns) && one.last < 0 && one.series == 0) continue;
    out.number(std::to_underlying(one.event) - std::exchange(previous, std::to_underlying(one.event)));
    out.number(one.global_id + 1);
    out.raw(bytes_of(one.gpu_ns));
    out.number(one.parent >= 0 ? count - places[one.parent] : 0);
    out.number(one.series);
    out.number(static_cast<uint64_t>(one.activity) << 1 | (one.derived ? 1 : 0));
    places[index] = count++;
  }
  return count;
}

Result<void> write_parts(BulkFile& file, const ExportContents& contents) {
  constexpr auto names = std::to_array<std::string_view>({"events", "passes", "frames", "counters"});
  std::array<WireWriter, names.size()> parts;
  auto& [events, passes, frames, counters] = parts;
  const size_t packed = pack_events(events, contents.events);
  for (const auto& [pass, facts] : contents.passes) {
    passes.raw(bytes_of(facts.gpu_ns));
    passes.number(facts.occurrence);
    passes.number(facts.derived ? 1 : 0);
  }
  for (const auto& [frame, facts] : contents.frames) {
    frames.raw(bytes_of(facts.gpu_ns));
    frames.sized(text_bytes(json_text(facts.more)));
  }
  for (const Counter& counter : contents.counters) {
    counters.sized(text_bytes(counter.name));
    counters.sized(text_bytes(counter.unit));
    counters.number(counter.adds_up ? 1 : 0);
    counters.number(counter.events);
    counters.raw(bytes_of(counter.least));
    counters.raw(bytes_of(counter.most));
  }
  TRY(file.insert("export_parts", "(?,?)", parts.size(),
                  [&](BulkFile::Binder& bind, size_t row) { bind({names[row], parts[row].bytes()}); }));

  const std::string head = json_text({{"format", contents.format}, {"events", packed}});
  const std::string summary = json_text(contents.summary);
  return file.insert("meta", "('export', ?), ('summary', ?)", 1,
                     [&](BulkFile::Binder& bind, size_t) { bind({head, summary}); });
}

}  // namespace

Result<void> write_export(const Path& path, const Path& shown, const ExportContents& contents) {
  BulkFile file = TRY(BulkFile::create(path, shown));
  // No journal: a file that is not finished is thrown away whole.
  TRY(
      file.script(std::format("PRAGMA page_size = 16384; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN; "
                              "PRAGMA application_id = {}; PRAGMA user_version = {}; {} {}",
                              application_id, format_version, schema, export_schema)));
  TRY(write_model(file, contents));
  TRY(write_details(file, contents));
  TRY(write_parts(file, contents));
  return file.script("COMMIT");
}

}  // namespace gpuwhy::capture
