// What happened in a capture: its events, passes and frames.

#include <ranges>

#include "base/csv.h"
#include "capture/callstacks.h"
#include "ops/export_forms.h"
#include "ops/forms.h"
#include "ops/json_object.h"
#include "ops/locate.h"
#include "ops/pass_pattern.h"
#include "ops/table.h"
#include "ops/webgpu/dispatch.h"
#include "ops/workspace.h"
#include "webgpu/forms.h"

namespace gpuwhy::ops {
namespace {

using namespace capture;

constexpr int64_t events_on_each_side = 10;
constexpr int64_t global_ids_on_each_side = 20;

// Also takes a command as WebGPU spells it, such as drawIndexed.
Result<std::string> name_in_capture(const Capture& capture, const std::string& typed) {
  std::string command = "vkCmd" + typed;
  command[5] = static_cast<char>(std::toupper(static_cast<unsigned char>(command[5])));
  for (const std::string& name : {typed, command}) {
    if (TRY(capture.events({.name = name}, {.limit = 0})).total > 0) return name;
  }
  return fail("no event is named `{}`; give a name such as vkCmdDraw, or a glob such as '*Draw*'", typed);
}

Result<EventFilter> filter_in(const Capture& capture, const std::optional<Exported>& exported, const Args& args) {
  TRY(args.at_most_one({"around", "around_global_id"}));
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
  if (const auto middle = args.integer("around_global_id"))
    std::tie(filter.first, filter.last) = TRY(around_global_id(exported, *middle, global_ids_on_each_side));
  return filter;
}

Result<void> write_csv(const Path& path, const std::vector<Event>& events, const std::optional<Exported>& exported) {
  const auto cell = [](const Json& number) { return number.is_null() ? "" : number.dump(); };
  std::string text = exported ? "id,kind,name,parent,path,global_id,gpu_ms\n" : "id,kind,name,parent,path\n";
  for (const Event& event : events) {
    text += std::format("{},{},{},{},{}", std::to_underlying(event.id), name_of(event.kind), csv_cell(event.name),
                        event.parent ? std::to_string(std::to_underlying(*event.parent)) : "", csv_cell(event.path));
    if (exported) {
      text += std::format(",{},{}", cell(global_id_of(*exported, event.id)),
                          cell(milliseconds_of(exported->facts_of(event.id).gpu_ns)));
    }
    text += '\n';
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

// The text of an export's answers is chosen by its `imported_from`.
Answer list_answer(const char* key, Json list, int64_t total, const std::optional<Exported>& exported) {
  Json answer = object_for(3);
  add_key(answer, key, std::move(list));
  add_key(answer, "total", total);
  if (exported) add_key(answer, "imported_from", exported->format());
  return {std::move(answer)};
}

Result<Answer> events(const Request& request) {
  const Capture& capture = request.workspace->capture();
  const std::optional<Exported> exported = TRY(Exported::of(capture));
  const Listing<Event> found =
      TRY(webgpu::is_webgpu(capture))
          ? TRY(web::list_events(capture, request.args))
          : TRY(capture.events(TRY(filter_in(capture, exported, request.args)), page_in(request.args)));
  if (const auto path = request.args.text("csv")) {
    std::error_code ignored;
    if (std::filesystem::equivalent(*path, request.args.text("file").value_or(""), ignored))
      return fail("--csv would overwrite the capture itself; name another file");
    TRY(write_csv(*path, found.items, exported));
    return Answer{{{"file", *path}, {"rows", found.items.size()}, {"total", found.total}}};
  }
  Json list = Json::array();
  std::unordered_map<EventId, size_t> depths;  // of the children of each
  for (const Event& event : found.items) {
    const auto [depth, added] = depths.try_emplace(event.parent.value_or(EventId{-1}));
    if (added) depth->second = TRY(parents_of(capture, event)).size();
    list.emplace_back(json_of(event))["depth"] = depth->second;
    if (exported) add_event_facts(*exported, event.id, list.back());
  }
  return list_answer("events", std::move(list), found.total, exported);
}

Result<Answer> event(const Request& request) {
  const Capture& capture = request.workspace->capture();
  std::optional<Exported> exported = TRY(Exported::of(capture));
  const std::optional<int64_t> id = request.args.integer("id");
  const std::optional<int64_t> global_id = request.args.integer("global_id");
  if (id && global_id) return fail("ID and --global-id contradict each other; give only one");
  if (!id && !global_id) return fail("ID is missing; give an event's id");
  const Event found = TRY(capture.event(id ? EventId{*id} : TRY(event_with_global_id(exported, *global_id))));
  Json answer = json_of(found);
  answer["last"] = or_null(found.last);
  answer["parents"] = Json::array();
  for (const Event& parent : TRY(parents_of(capture, found))) answer["parents"].push_back(json_of(parent));
  answer["targets"] = TRY(json_of(capture, TRY(capture.targets_of(found))));
  answer["arguments"] = TRY(arguments_in(capture, TRY(capture.payload(found.id))));
  answer["callstack"] = frames_of(TRY(callstack_of(capture.path(), found.id)));
  if (exported) {
    add_event_facts(*exported, found.id, answer);
    for (Json& parent : answer["parents"]) add_event_facts(*exported, parent["id"].get<EventId>(), parent);
    answer["arguments"] = TRY(exported->arguments_of(found.id));
    answer["counters"] = TRY(counters_of(*exported, found.id));
    answer["imported_from"] = exported->format();
  }
  return Answer{answer};
}

Result<Answer> passes(const Request& request) {
  const Capture& capture = request.workspace->capture();
  const Listing<Pass> found = TRY(capture.passes(page_in(request.args)));
  const std::optional<Exported> exported = TRY(Exported::of(capture));
  const std::vector<Frame> frames = exported ? TRY(capture.frames()).items : std::vector<Frame>();
  const bool is_webgpu = TRY(webgpu::is_webgpu(capture));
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
                    {"gpu_ms", exported ? milliseconds_of(exported->pass(pass.id).gpu_ns) : Json()}});
    if (is_webgpu)
      list.back()["gpu_ms"] =
          TRY(webgpu::parse_payload(TRY(capture.payload(pass.first_event)))).value("gpu_ms", Json());
    if (!exported) continue;
    add_pass_facts(*exported, pass, list.back());
    const auto frame = std::ranges::lower_bound(frames, pass.first_event, {}, &Frame::last_event);
    list.back()["frame"] = frame != frames.end() ? or_null(frame->number) : Json();
  }
  Answer answer = list_answer("passes", std::move(list), found.total, exported);
  if (is_webgpu) answer.data["notes"] = TRY(capture.meta("summary")).value("notes", Json::array());
  return answer;
}

Result<Answer> frames(const Request& request) {
  const Capture& capture = request.workspace->capture();
  const Listing<Frame> found = TRY(capture.frames(page_in(request.args)));
  const std::optional<Exported> exported = TRY(Exported::of(capture));
  const std::vector<FrameFacts> facts = exported ? TRY(exported->frames()) : std::vector<FrameFacts>();
  Json list = Json::array();
  for (const Frame& frame : found.items) {
    const std::optional<Object> image = frame.image ? TRY(capture.object(*frame.image)) : std::nullopt;
    list.push_back({{"frame", or_null(frame.number)},
                    {"first_event", frame.first_event},
                    {"last_event", frame.last_event},
                    {"draws", frame.draws},
                    {"dispatches", frame.dispatches},
                    {"image", image ? json_of(*image) : Json()}});
    if (frame.id < 1 || frame.id > std::ssize(facts)) continue;
    list.back()["gpu_ms"] = milliseconds_of(facts[frame.id - 1].gpu_ns);
    list.back().update(facts[frame.id - 1].more);
  }
  return list_answer("frames", std::move(list), found.total, exported);
}

}  // namespace

Operations event_operations() {
  return {
      {.name = "events",
       .summary = "List the events, as a tree of markers and passes",
       .details = "An event is one executed call or marker. Its id rises in the order of execution. In a PIX event "
                  "list, it is the Queue ID. In a WebGPU capture it is the command's index, in the order of the calls.",
       .returns = "`events[]` with `id`, `kind`, `name`, `parent`, `path`, `queue`, `submit`, `depth`, and in an "
                  "export `global_id` and `gpu_ms`; `total`",
       .needs = Needs::capture,
       .params =
           Params{{.name = "kind",
                   .value = "KIND",
                   .help = "only events of this kind",
                   .choices = {kind_names.begin(), kind_names.end()}},
                  {"marker", Type::text, "GLOB", "only the markers of this name or path, and what they hold"},
                  {"name", Type::text, "GLOB", "only the calls or markers of this name, such as vkCmdDraw*"},
                  {"pass", Type::text, "REGEX", "only the passes in whose name or path this regex is found"},
                  {"children", Type::integer, "ID", "only what this marker or pass holds directly"},
                  {"around", Type::integer, "ID", "only the ten events on each side of this one"},
                  {"around_global_id", Type::integer, "N", "only from 20 of PIX's Global IDs before this to 20 after"},
                  {"csv", Type::path, "FILE", "write the list to this file instead"}} +
           page_params(),
       .handler = events},
      {.name = "event",
       .summary = "Show one event's arguments, targets and parents",
       .returns =
           "an event's keys, `last`, `parents[]` (outermost first), `targets[]`, `arguments`, `callstack[]` (innermost "
           "first, with `function`, `file`, `line`, `module`, `address`; empty unless captured with `--callstacks`); "
           "in an export, `global_id`, `gpu_ms`, `counters`",
       .needs = Needs::capture,
       .params = {{"id", Type::integer, "ID", "an event's id", true},
                  {"global_id", Type::integer, "N", "in a PIX event list, the event with this Global ID instead"}},
       .handler = event},
      {.name = "passes",
       .summary = "List the render passes and the runs of dispatches",
       .details = "A pass takes the name of its marker, or else of its target.",
       .returns = "`passes[]` with `name`, `path`, `type`, `first_event`, `last_event`, `last_draw`, `draws`, `width`, "
                  "`height`, `targets[]`, `gpu_ms` (null where the file holds no times), and in an export `frame` and "
                  "`last_draw_global_id`; `total`",
       .needs = Needs::capture,
       .params = page_params(),
       .handler = passes},
      {.name = "frames",
       .summary = "List the frames and their final images",
       .returns = "`frames[]` with `frame` (null where submits were counted), `first_event`, `last_event`, `draws`, "
                  "`dispatches`, `image`; from PIX also `gpu_ms`, `has_scene`, `presents[]` (with `shows_older_frame`) "
                  "and `final_draw`; from O3DE `gpu_ms` and `cpu_ms`; `total`",
       .needs = Needs::capture,
       .params = page_params(),
       .handler = frames},
  };
}

}  // namespace gpuwhy::ops
