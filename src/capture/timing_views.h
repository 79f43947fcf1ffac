#pragma once

// What a timing capture holds besides the tables of schema.h, and what `sql` offers of it. Stored times are
// nanoseconds.

#include "base/json.h"
#include "capture/views.h"

namespace gpuwhy::capture {

// The value of `kind` in such a file's summary.
inline constexpr std::string_view timing_kind = "timing";

inline bool is_timing(const Json& summary) {
  return summary.contains("kind") && summary["kind"] == timing_kind;
}

inline constexpr const char* timing_schema = R"(
CREATE TABLE timed_frame_rows (
  id INTEGER PRIMARY KEY, device INTEGER NOT NULL, number INTEGER NOT NULL, presented INTEGER NOT NULL,
  vsync INTEGER NOT NULL, disturbed INTEGER NOT NULL, thread INTEGER NOT NULL, start INTEGER NOT NULL,
  ns INTEGER NOT NULL, cpu_ns INTEGER NOT NULL, thread_ns INTEGER, submit_ns INTEGER NOT NULL,
  display_ns INTEGER NOT NULL, gpu_ns INTEGER, allocated_bytes INTEGER NOT NULL);
CREATE TABLE span_rows (
  frame INTEGER, place INTEGER, kind INTEGER NOT NULL, parent INTEGER, queue INTEGER NOT NULL, name INTEGER NOT NULL,
  path INTEGER NOT NULL, detail INTEGER NOT NULL, start INTEGER NOT NULL, ns INTEGER, draws INTEGER NOT NULL,
  dispatches INTEGER NOT NULL, bytes INTEGER NOT NULL, input_vertices INTEGER, input_primitives INTEGER,
  vertex_invocations INTEGER, rasterized_primitives INTEGER, fragment_invocations INTEGER, compute_invocations INTEGER,
  PRIMARY KEY (frame, place)) WITHOUT ROWID;
CREATE TABLE call_rows (
  frame INTEGER, place INTEGER, kind INTEGER NOT NULL, name INTEGER NOT NULL, detail INTEGER NOT NULL,
  thread INTEGER NOT NULL, start INTEGER NOT NULL, ns INTEGER NOT NULL, bytes INTEGER NOT NULL,
  PRIMARY KEY (frame, place)) WITHOUT ROWID;
CREATE TABLE leak_rows (
  device INTEGER NOT NULL, type TEXT NOT NULL, name TEXT NOT NULL, holds TEXT, count INTEGER NOT NULL,
  bytes INTEGER NOT NULL, first_frame INTEGER NOT NULL);
)";

inline constexpr auto timing_views = std::to_array<View>({
    {"frames",
     "id, device, frame, presented, disturbed, start_ms, frame_ms, cpu_ms, submit_ms, gpu_ms, allocated_bytes",
     "SELECT id, device, number, presented, disturbed, start / 1e6, ns / 1e6, cpu_ns / 1e6, submit_ns / 1e6, "
     "gpu_ns / 1e6, allocated_bytes FROM main.timed_frame_rows"},
    {"spans",
     "frame_id, frame, id, parent, queue, type, name, path, detail, start_ms, gpu_ms, draws, dispatches, bytes, "
     "input_vertices, input_primitives, vertex_invocations, rasterized_primitives, fragment_invocations, "
     "compute_invocations",
     "SELECT s.frame, f.number, place, parent, queue, k.text, n.text, p.text, d.text, s.start / 1e6, s.ns / 1e6, "
     "draws, dispatches, bytes, input_vertices, input_primitives, vertex_invocations, rasterized_primitives, "
     "fragment_invocations, compute_invocations FROM main.span_rows s "
     "LEFT JOIN main.timed_frame_rows f ON f.id = s.frame LEFT JOIN main.strings k ON k.id = kind "
     "LEFT JOIN main.strings n ON n.id = name LEFT JOIN main.strings p ON p.id = path "
     "LEFT JOIN main.strings d ON d.id = detail"},
    {"calls", "frame_id, frame, type, name, detail, thread, start_ms, cpu_ms, bytes",
     "SELECT c.frame, f.number, k.text, n.text, d.text, c.thread, c.start / 1e6, c.ns / 1e6, bytes "
     "FROM main.call_rows c LEFT JOIN main.timed_frame_rows f ON f.id = c.frame "
     "LEFT JOIN main.strings k ON k.id = kind LEFT JOIN main.strings n ON n.id = name "
     "LEFT JOIN main.strings d ON d.id = detail"},
    {"leaks", "device, type, name, holds, count, bytes, first_frame", "SELECT * FROM main.leak_rows"},
});

}  // namespace gpuwhy::capture
