// What shaders print.

#include "ops/forms.h"
#include "ops/spot.h"
#include "ops/table.h"
#include "ops/workspace.h"
#include "probe/printer.h"
#include "spirv/variables.h"

namespace gpuwhy::ops {
namespace {

using capture::Event;
using spirv::Invoked;

constexpr uint64_t most_messages = 100'000;

Result<std::array<uint32_t, 4>> invocations_in(const Args& args) {
  constexpr uint32_t any = spirv::PrintHeader::any;
  TRY(args.at_most_one({"pixel", "vertex", "thread"}));
  if (const auto text = args.text("pixel")) {
    const auto at = parse_numbers<uint16_t, 2>(*text);
    if (!at) return fail("`{}` is not a pixel; give X,Y from the top left, such as 10,20", *text);
    return std::array<uint32_t, 4>{std::to_underlying(Invoked::per_pixel), (*at)[0], (*at)[1], any};
  }
  if (const auto text = args.text("thread")) {
    const auto at = parse_numbers<uint32_t, 3>(*text);
    if (!at || std::ranges::contains(*at, any)) return fail("`{}` is not a thread; give X,Y,Z, such as 5,0,0", *text);
    return std::array<uint32_t, 4>{std::to_underlying(Invoked::per_thread), (*at)[0], (*at)[1], (*at)[2]};
  }
  if (const auto vertex = args.integer("vertex"))
    return std::array<uint32_t, 4>{std::to_underlying(Invoked::per_vertex), static_cast<uint32_t>(*vertex), any, any};
  return spirv::PrintHeader{}.only;
}

Result<std::vector<Event>> work_in(const capture::Capture& capture, const Args& args) {
  TRY(args.at_most_one({"event", "marker"}));
  capture::EventFilter filter{.marker = args.text("marker")};
  if (filter.marker && !TRY(capture.last_marker(*filter.marker))) return no_such_marker(*filter.marker);
  if (const auto id = args.integer("event")) {
    const Event scope = TRY(capture.event(capture::EventId{*id}));
    filter.first = scope.id;
    filter.last = TRY(find_work(capture, args)).id;
  }
  std::vector<Event> work;
  for (const capture::Kind kind : {capture::Kind::draw, capture::Kind::dispatch}) {
    filter.kind = kind;
    std::ranges::move(TRY(capture.events(filter, {})).items, std::back_inserter(work));
  }
  std::ranges::sort(work, {}, &Event::id);
  return work;
}

Json as_json(const Event& event, const probe::Print& print) {
  const auto [x, y, z] = print.record.invocation;
  const auto model = static_cast<spv::ExecutionModel>(print.record.model);
  Json json{{"event", event.id}, {"path", event.path}, {"stage", spirv::stage_name(model)}};
  switch (print.record.invoked) {
    case Invoked::per_pixel: json["pixel"] = {x, y}; break;
    case Invoked::per_vertex: json.update({{"vertex", x}, {"instance", y}}); break;
    case Invoked::per_thread: json["thread"] = {x, y, z}; break;
    default:
      json["primitive"] = x;
      if (model != spv::ExecutionModel::TessellationEvaluation) json["invocation"] = y;
  }
  spirv::Printed printed = spirv::printed(*print.site, print.words);
  json.update({{"text", std::move(printed.text)},
               {"values", std::move(printed.values)},
               {"file", print.site->file.empty() ? Json() : Json(print.site->file)},
               {"line", or_null(print.site->line)}});
  return json;
}

Json warning(std::string_view rule, const Event& event, std::string why, std::string_view fix) {
  return {{"rule", rule},      {"severity", "warning"}, {"certainty", "certain"},
          {"event", event.id}, {"path", event.path},    {"why", std::move(why)},
          {"fix", fix}};
}

Json mismatch(const Event& event, const spirv::PrintSite& site, std::string_view cause) {
  return warning(
      "printf-format", event,
      std::format("in \"{}\"{}, {}", site.format, site.line ? std::format(" on line {}", *site.line) : "", cause),
      "correct the format; until then each value is shown as the type that it has");
}

Result<Answer> print(const Request& request) {
  const Args& args = request.args;
  const std::array<uint32_t, 4> only = TRY(invocations_in(args));
  const std::vector<Event> work = TRY(work_in(request.workspace->capture(), args));
  auto& printer = TRY(request.workspace->replayer(args))->companion<probe::Printer>();
  const capture::Page page = page_in(args);

  Json messages = Json::array();
  Json events = Json::array();
  Json findings = Json::array();
  std::set<const spirv::PrintSite*> checked;
  std::optional<Event> first_cut;
  int64_t kept = 0;
  uint64_t printed = 0;
  for (const Event& event : work) {
    const std::vector<const spirv::PrintSite*> sites = TRY(printer.sites_of(event));
    if (sites.empty()) continue;
    for (const spirv::PrintSite* site : sites) {
      if (const auto cause = checked.insert(site).second ? spirv::mismatch_in(*site) : std::nullopt)
        findings.push_back(mismatch(event, *site, *cause));
    }
    const probe::Prints prints = TRY(printer.run(event, only, most_messages - kept));
    events.push_back({{"event", event.id}, {"path", event.path}, {"printed", prints.total}});
    printed += prints.total;
    if (!first_cut && prints.kept.size() < prints.total) first_cut = event;
    for (const probe::Print& one : prints.kept) {
      if (kept++ >= page.offset && std::ssize(messages) < page.limit.value_or(INT64_MAX))
        messages.push_back(as_json(event, one));
    }
  }
  if (first_cut) {
    findings.push_back(
        warning("printf-limit", *first_cut,
                std::format("only {} of {} messages were kept, as an answer holds {} and an event 16 MiB", kept,
                            printed, most_messages),
                "choose fewer with --pixel, --vertex, --thread, --event or --marker"));
  }
  return Answer{{{"messages", std::move(messages)},
                 {"total", kept},
                 {"dropped", printed - kept},
                 {"events", std::move(events)},
                 {"findings", std::move(findings)}}};
}

}  // namespace

Operations printf_operations() {
  return {
      {.name = "printf",
       .summary = "List what shaders print with debugPrintfEXT, by event and invocation",
       .details =
           "To print from a shader that does not, give one that does with `--replace`. One answer keeps at most "
           "100,000 messages, and 16 MiB from one event; it counts the rest. `--pixel`, `--vertex` and `--thread` "
           "choose inside the shader, so no other invocation takes up that room.",
       .returns =
           "`messages[]` (`event`, `path`, `stage`, `text`, `values[]`, `file`, `line`, and `pixel`, or `vertex` "
           "and `instance`, or `thread`, or `primitive` and `invocation`), `total`, `dropped`, `events[]` (those "
           "whose shaders can print: `event`, `path`, `printed`), `findings[]` (`rule` of `printf-format` or "
           "`printf-limit`, `severity`, `certainty`, `event`, `path`, `why`, `fix`)",
       .needs = Needs::device,
       .params = Params{{"event", Type::integer, "ID", "only this draw or dispatch, or those in this marker or pass"},
                        {"marker", Type::text, "GLOB", "only those under the markers of this name or path"},
                        {"pixel", Type::text, "X,Y", "only fragments at this pixel of their target"},
                        {.name = "vertex",
                         .type = Type::integer,
                         .value = "N",
                         .help = "only vertices with this gl_VertexIndex",
                         .most = UINT32_MAX - 1},
                        {"thread", Type::text, "X,Y,Z", "only the thread with this global or launch id"}} +
                 page_params(),
       .handler = print},
  };
}

}  // namespace gpuwhy::ops
