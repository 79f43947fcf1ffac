#pragma once

// The tables that `sql` offers. docs/sql.md promises their names and columns, so they stay as they are when those of
// schema.h change. The functions and the table whose names start with "gpuwhy_" come from the connection.

#include <array>
#include <string_view>

namespace gpuwhy::capture {

struct View {
  std::string_view name;
  std::string_view columns;
  std::string_view select;
};

// SQLite skips a LEFT JOIN of which a query uses no column.
inline constexpr auto views = std::to_array<View>({
    {"events", "id, kind, name, parent, path, last, queue, submit, global_id, gpu_ms",
     "SELECT e.id, gpuwhy_kind(e.kind), n.text, e.parent, p.text, e.last, e.queue, e.submit, "
     "gpuwhy_global_id(e.id), gpuwhy_event_ms(e.id) FROM main.event_rows e "
     "LEFT JOIN main.strings n ON n.id = e.name LEFT JOIN main.strings p ON p.id = e.path"},
    {"arguments", "event, name, json",
     "SELECT e.id, n.text, gpuwhy_arguments(e.id) FROM main.event_rows e LEFT JOIN main.strings n ON n.id = e.name"},
    {"objects", "id, type, name, created, destroyed, properties",
     "SELECT id, type, name, created, destroyed, properties FROM main.objects"},
    {"descriptions", "object, type, json", "SELECT id, type, gpuwhy_description(id) FROM main.objects"},
    {"links", "object, needs", "SELECT object, uses FROM main.object_links"},
    {"passes", "id, type, name, path, first_event, last_event, last_draw, draws, width, height, gpu_ms",
     "SELECT p.id, type, p.name, path, first_event, last_event, last_draw, draws, width, height, "
     "coalesce(gpuwhy_pass_ms(p.id), c.value) FROM main.passes p LEFT JOIN main.counter_rows c ON c.event = "
     "first_event AND c.name = 'gpu_ms'"},
    {"frames", "frame, first_event, last_event, draws, dispatches, image",
     "SELECT number, first_event, last_event, draws, dispatches, image FROM main.frames"},
    {"uses", "event, resource, via, how, access, certainty, set_number, binding", "SELECT * FROM gpuwhy_uses"},
    {"counters", "event, name, value, unit", "SELECT event, name, value, unit FROM main.counter_rows"},
});

}  // namespace gpuwhy::capture
