// What happened in a capture: its events, passes and frames.

#include <ranges>

#include "base/csv.h"
#include "capture/callstacks.h"
#include "ops/forms.h"
#include "ops/locate.h"
#include "ops/pass_pattern.h"
#include "ops/table.h"
#include "ops/workspace.h"

namespace gpuwhy::ops {
namespace {

using namespace capture;

constexpr int64_t events_on_each_side = 10;

// Also takes a command as WebGPU spells it, such as drawIndexed.
Result<std::string> name_in_capture(const Capture& capture, const std::string& typed) {
  std::string command = "vkCmd" + typed;
  command[5] = static_cast<char>(std::toupper(static_cast<unsigned char>(command[5])));
  for (const std::string& name : {typed, command}) {
    if (TRY(capture.events({.name = name}, {.limit = 0})).total > 0) return name;
  }
  return fail("no event is named `{}`; give a name such as vkCmdDraw, or a glob such as '*Draw*'", typed);
}

Result<EventFilter> filter_in(const Capture& capture, const Args& args) {
  EventFilter filter{.kind = kind_named(args.text("kind").value_or("")), .marker = args.text("marker")};
  if (filter.marker && !TRY(capture.last_marker(*filter.marker))) return no_such_marker(*filter.marker);
  if (const auto name = args.text("name")) filter.name = TRY(name_in_capture(capture, *name));
  if (const auto pattern = args.text("pass")) filter.passes = TRY(passes_matching(capture, *pattern));
  if (const auto parent = args.integer("children")) {
    const Event event = TRY(capture.event(EventId{*parent}));
    filter.parent = filter.first = event.id;
    if (event.last) filter.last = *event.last;
  }
  if (const auto middle = args.integer("around")) {
    TRY(capture.event(EventId{*middle}));
    filter.first = EventId{*middle - events_on_each_side};
    filter.last = EventId{*middle + events_on_each_side};
  }
  return filter;
}

Result<void> write_csv(const Path& path, const std::vector<Event>& events) {
  std::string text = "id,kind,name,parent,path\n";
  for (const Event& event : events) {
    text += std::format("{},{},{},{},{}\n", std::to_underlying(event.id), name_of(event.kind), csv_cell(event.name),
                        event.parent ? std::to_string(std::to_underlying(*event.parent)) : "", csv_cell(event.path));
  }
  return write_file(path, text_bytes(text));
}

// Outermost first.
Result<std::vector<Event>> parents_of(const Capture& capture, const Event& event) {
  std::vector<Event> parents;
  // A parent always comes first, which also ends the loop in a damaged file.
  for (const Event* child = &event; child->parent && child->parent < child->id; child = &parents.back()) {
    parents.push_back(TRY(capture.event(*child->parent)));
  }
  std::ranges::reverse(parents);
  return parents;
}

Json frames_of(const Callstack& stack) {
  const auto known = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  Json frames = Json::array();
  for (const StackFrame& frame : stack) {
    frames.push_back({{"function", known(frame.function)},
                      {"file", known(frame.file)},
                      {"line", frame.line != 0 ? Json(frame.line) : Json()},
                      {"module", known(frame.module)},
                      {"address", std::format("{:#x}", frame.address)}});
  }
  return frames;
}

Result<Answer> events(const Request& request) {
  const Capture& capture = request.workspace->capture();
  const Listing<Event> found = TRY(capture.events(TRY(filter_in(capture, request.args)), page_in(request.args)));
  if (const auto path = request.args.text("csv")) {
    std::error_code ignored;
    if (std::filesystem::equivalent(*path, capture.path(), ignored))
      return fail("--csv would overwrite the capture itself; name another file");
    TRY(write_csv(*path, found.items));
    return Answer{{{"file", *path}, {"rows", found.items.size()}, {"total", found.total}}};
  }
  Json list = Json::array();
  std::unordered_map<EventId, size_t> depths;  // of the children of each
  for (const Event& event : found.items) {
    const auto [depth, added] = depths.try_emplace(event.parent.value_or(EventId{0}));
    if (added) depth->second = TRY(parents_of(capture, event)).size();
    list.emplace_back(json_of(event))["depth"] = depth->second;
  }
  return Answer{{{"events", std::move(list)}, {"total", found.total}}};
}

Result<Answer> event(const Request& request) {
  const Capture& capture = request.workspace->capture();
  const Event found = TRY(capture.event(EventId{request.args.integer("id").value_or(0)}));
  Json answer = json_of(found);
  answer["last"] = or_null(found.last);
  answer["parents"] = Json::array();
  for (const Event& parent : TRY(parents_of(capture, found))) answer["parents"].push_back(json_of(parent));
  answer["targets"] = TRY(json_of(capture, TRY(capture.targets_of(found))));
  answer["arguments"] = TRY(arguments_in(capture, TRY(capture.payload(found.id))));
  answer["callstack"] = frames_of(TRY(callstack_of(capture.path(), found.id)));
  return Answer{answer};
}

Result<Answer> passes(const Request& request) {
  const Capture& capture = request.workspace->capture();
  const Listing<Pass> found = TRY(capture.passes(page_in(request.args)));
  Json list = Json::array();
  for (const Pass& pass : found.items) {
    const Json targets = TRY(json_of(capture, TRY(capture.targets_of_pass(pass.id))));
    list.push_back({{"id", pass.id},
                    {"name", pass.name},
                    {"path", pass.path},
                    {"type", pass.type},
                    {"first_event", pass.first_event},
                    {"last_event", pass.last_event},
                    {"last_draw", or_null(pass.last_draw)},
                    {"draws", pass.draws},
                    {"width", pass.width},
                    {"height", pass.height},
                    {"targets", targets},
                    {"gpu_ms", nullptr}});
  }
  return Answer{{{"passes", std::move(list)}, {"total", found.total}}};
}

Result<Answer> frames(const Request& request) {
  const Capture& capture = request.workspace->capture();
  const Listing<Frame> found = TRY(capture.frames(page_in(request.args)));
  Json list = Json::array();
  for (const Frame& frame : found.items) {
    const std::optional<Object> image = frame.image ? TRY(capture.object(*frame.image)) : std::nullopt;
    list.push_back({{"frame", or_null(frame.number)},
                    {"first_event", frame.first_event},
                    {"last_event", frame.last_event},
                    {"draws", frame.draws},
                    {"dispatches", frame.dispatches},
                    {"image", image ? json_of(*image) : Json()}});
  }
  return Answer{{{"frames", std::move(list)}, {"total", found.total}}};
}

}  // namespace

Operations event_operations() {
  return {
      {.name = "events",
       .summary = "List the events, as a tree of markers and passes",
       .details = "An event is one executed call or marker. Its id rises in the order of execution.",
       .returns = "`events[]` with `id`, `kind`, `name`, `parent`, `path`, `queue`, `submit`, `depth`; `total`",
       .needs = Needs::capture,
       .params = Params{{.name = "kind",
                         .value = "KIND",
                         .help = "only events of this kind",
                         .choices = {kind_names.begin(), kind_names.end()}},
                        {"marker", Type::text, "GLOB", "only the markers of this name or path, and what they hold"},
                        {"name", Type::text, "GLOB", "only the calls or markers of this name, such as vkCmdDraw*"},
                        {"pass", Type::text, "REGEX", "only the passes in whose name or path this regex is found"},
                        {"children", Type::integer, "ID", "only what this marker or pass holds directly"},
                        {"around", Type::integer, "ID", "only the ten events on each side of this one"},
                        {"csv", Type::path, "FILE", "write the list to this file instead"}} +
                 page_params(),
       .handler = events},
      {.name = "event",
       .summary = "Show one event's arguments, targets and parents",
       .returns =
           "an event's keys, `last`, `parents[]` (outermost first), `targets[]`, `arguments`, `callstack[]` (innermost "
           "first, with `function`, `file`, `line`, `module`, `address`; empty unless captured with `--callstacks`)",
       .needs = Needs::capture,
       .params = {{"id", Type::integer, "ID", "an event's id", true, true}},
       .handler = event},
      {.name = "passes",
       .summary = "List the render passes and the runs of dispatches",
       .details = "A pass takes the name of its marker, or else of its target.",
       .returns = "`passes[]` with `name`, `path`, `type`, `first_event`, `last_event`, `last_draw`, `draws`, `width`, "
                  "`height`, `targets[]`, `gpu_ms` (null where the file holds no times); `total`",
       .needs = Needs::capture,
       .params = page_params(),
       .handler = passes},
      {.name = "frames",
       .summary = "List the frames and their final images",
       .returns = "`frames[]` with `frame` (null where submits were counted), `first_event`, `last_event`, `draws`, "
                  "`dispatches`, `image`; `total`",
       .needs = Needs::capture,
       .params = page_params(),
       .handler = frames},
  };
}

}  // namespace gpuwhy::ops
