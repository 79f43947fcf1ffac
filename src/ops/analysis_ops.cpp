// What a draw runs with, what uses a resource, and free questions in SQL.

#include <ranges>
#include <set>

#include "analysis/draw_state.h"
#include "analysis/sql.h"
#include "analysis/uses.h"
#include "base/text.h"
#include "capture/views.h"
#include "ops/device_job.h"
#include "ops/forms.h"
#include "ops/locate.h"
#include "ops/table.h"
#include "ops/workspace.h"

namespace gpuwhy::ops {
namespace {

using namespace capture;
using analysis::Use;

constexpr int64_t default_slots = 16;
constexpr int64_t default_elements = 16;
constexpr int64_t most_uses = 1'000'000;

Result<analysis::StateQuestion> question_in(const Args& args, EventId event) {
  analysis::StateQuestion question{
      .event = event,
      .first_slot = static_cast<uint32_t>(args.integer("first_slot").value_or(0)),
      .slots = static_cast<uint32_t>(args.integer("slots").value_or(default_slots)),
      .elements = static_cast<uint64_t>(args.integer("elements").value_or(default_elements))};
  const std::optional<std::string> text = args.text("binding");
  if (!text) return question;
  const size_t comma = std::min(text->find(','), text->size());
  const auto set = parse_number<uint32_t>(text->substr(0, comma));
  const auto binding = parse_number<uint32_t>(trimmed(text->substr(std::min(comma + 1, text->size()))));
  if (!set || !binding) return fail("--binding cannot be `{}`; give a set and a binding, such as 0,2", *text);
  question.binding = {*set, *binding};
  return question;
}

// By way of `buffer`, so that only this needs a worker, and whatever befalls that costs only the values.
Result<Json> read_before(const Request& request, Event event, ObjectId buffer, ByteRange range) {
  // A marker changes nothing, and would stand for the last event that it holds.
  do {
    event = TRY(request.workspace->capture().event(EventId{std::to_underlying(event.id) - 1}));
  } while (event.kind == Kind::marker);
  Json arguments{
      {"file", request.args.text("file").value_or("")},
      {"resource", buffer},
      {"event", std::to_underlying(event.id) - (TRY(request.workspace->capture().is_suspect(event.id)) ? 1 : 0)},
      {"as", "u8"},
      {"offset", range.begin},
      {"count", range.size()}};
  for (const Param& param : device_params()) {
    if (request.args.has(param.name)) arguments[param.name] = request.args.values()[param.name];
  }
  return TRY(run(*find_operation("buffer"), arguments, request.front)).data;
}

Result<Answer> state(const Request& request) {
  const Capture& capture = request.workspace->capture();
  const Event work = TRY(find_work(capture, request.args));
  analysis::StateQuestion question = TRY(question_in(request.args, work.id));
  // Each read would repeat the same notes.
  std::set<std::string> told;
  const Front front{.progress = [&](std::string_view line) {
    if (told.emplace(line).second) request.front.progress(line);
  }};
  Json lacks;
  const auto read_buffer = [&](ObjectId buffer, ByteRange range) -> Result<Bytes> {
    Json read = TRY(read_before({request.args, front, request.workspace}, work, buffer, range));
    lacks = read["capture_lacks"];
    return read["values"].get<Bytes>();
  };
  if (!request.args.has("no_replay")) question.read_buffer = read_buffer;

  Json answer{{"event", work.id}, {"kind", name_of(work.kind)}, {"name", work.name}, {"path", work.path}};
  answer["arguments"] = TRY(arguments_in(capture, TRY(capture.payload(work.id))));
  answer["targets"] = TRY(json_of(capture, TRY(capture.targets_of(work))));
  answer.update(TRY(analysis::draw_state(capture, question)));
  if (!lacks.is_null()) answer["capture_lacks"] = lacks;
  if (question.binding && answer["descriptors"].empty()) {
    return fail("event {} has no binding {} in set {}; leave out --binding to see those that it has",
                std::to_underlying(work.id), question.binding->second, question.binding->first);
  }
  return Answer{std::move(answer)};
}

// Programs often give an image, its view and its memory one name. Then the image is meant.
Result<Object> find_resource(const Capture& capture, const std::string& name) {
  Result<Object> any = find_object(capture, name);
  if (any) return any;
  for (const std::string_view type : {"image", "texture", "buffer"}) {
    if (Result<Object> found = find_object(capture, name, {type})) return found;
  }
  return any;
}

Json number_or_null(uint32_t number) {
  return number != Use::no_number ? Json(number) : Json();
}

Result<Answer> usage(const Request& request) {
  const Capture& capture = request.workspace->capture();
  const Object object = TRY(find_resource(capture, request.args.text("id").value_or("")));
  std::vector<ObjectId> ids{object.id};
  if (object.type == "device_memory" || object.type == "swapchain") {
    for (const Object& user : TRY(capture.users_of(object.id))) {
      if (user.type == "image" || user.type == "buffer") ids.push_back(user.id);
    }
  }
  const analysis::UseIndex index = TRY(analysis::find_uses(capture));
  const std::string access = request.args.text("access").value_or("");
  auto [total, next] = index.of_objects(ids, [&](const Use& use) { return name_of(use.access).contains(access); });

  const Page page = page_in(request.args);
  const int64_t count = std::min(page.limit.value_or(INT64_MAX), total - std::min(page.offset, total));
  if (count > most_uses)
    return fail("{} uses are more than the {} of one answer; list them in parts with --limit and --offset", count,
                most_uses);
  for (int64_t skipped = 0; count > 0 && skipped < page.offset; ++skipped) next();
  Json list = Json::array();
  while (std::ssize(list) < count) {
    const analysis::EventUse found = next().value();
    const Use& use = *found.use;
    const Event event = TRY(capture.event(found.event));
    list.push_back({{"event", event.id},
                    {"kind", name_of(event.kind)},
                    {"name", event.name},
                    {"path", event.path},
                    {"how", name_of(use.how)},
                    {"access", name_of(use.access)},
                    {"certainty", use.certainty()},
                    {"resource", use.resource},
                    {"via", use.via != ObjectId{0} ? Json(use.via) : Json()},
                    {"set", number_or_null(use.set)},
                    {"binding", number_or_null(use.binding)}});
  }
  return Answer{{{"resource", reference_to(object)}, {"uses", std::move(list)}, {"total", total}}};
}

Result<Answer> sql(const Request& request) {
  const Args& args = request.args;
  const analysis::Query query{args.text("query").value_or(""), page_in(args),
                              args.number("timeout").value_or(analysis::default_query_seconds), arguments_in};
  return Answer{TRY(analysis::run_query(request.workspace->capture().path(), query))};
}

std::string_view sql_details() {
  static const std::string text = [] {
    const auto described = [](const View& view) { return std::format("`{}({})`", view.name, view.columns); };
    return std::format("The query is one SELECT in SQLite's dialect, with its JSON functions. The tables are {}.",
                       joined(views | std::views::transform(described), ", "));
  }();
  return text;
}

Param count_param(std::string_view name, std::string_view help) {
  return {.name = name, .type = Type::integer, .value = "N", .help = help, .most = UINT32_MAX};
}

}  // namespace

Operations analysis_operations() {
  return {
      {.name = "state",
       .summary = "Show all that a draw or a dispatch runs with, with uniforms decoded by name",
       .details = "With no event, this is the last draw or dispatch. Values in buffers are those just before it, and "
                  "come from replay; where that is not possible, all else is still given. Settings that do not apply, "
                  "such as blend factors without blending, are left out. A matrix is a list of its columns.",
       .returns =
           "`event`, `kind`, `name`, `path`, `arguments`, `command_buffer`, `pipeline`, `libraries[]`, `shaders[]` "
           "(`stage`, `entry_point`, `object`, `constants`), `targets[]`, `pass`, `settings` (name to value), "
           "`dynamic` "
           "(name to the event that set it), `vertex_buffers[]` (with `attributes[]`), `index_buffer`, "
           "`feedback_buffers[]`, `predicate`, `sets[]` (`status` of `bound`, `unbound`, `disturbed` or "
           "`incompatible`), `descriptors[]` (`set`, `binding`, `name`, `type`, `used`, `may_be_read`, `stages[]`, "
           "`count`, `total` "
           "written, and `slots[]` with `index`, `certainty`, `resource`, `view`, `sampler`, `offset`, `size`, "
           "`values`, "
           "`shortened`), `push_constants[]` (`name`, `stages[]`, `values`), `problems[]` (what the program left "
           "undefined), `missing[]` (what could not be found out)",
       .needs = Needs::capture,
       .params = Params{{"event", Type::integer, "ID", "this draw or dispatch, or the last one in this marker or pass"},
                        {"marker", Type::text, "GLOB",
                         "the last draw or dispatch under the last marker of this name or path"},
                        {"binding", Type::text, "SET,BINDING", "only this one of the descriptors"},
                        count_param("slots", "how many written slots of each array of descriptors (default: 16)"),
                        count_param("first_slot", "where in each array of descriptors to start"),
                        count_param("elements", "how many elements of each array in a buffer (default: 16)"),
                        {"no_replay", Type::flag, "", "leave out the values in buffers, and so use no device"}} +
                 device_params(),
       .handler = state},
      {.name = "usage",
       .summary = "List the events that read or write an image, a buffer or another object",
       .details =
           "A descriptor counts only if the shaders use its binding. A use is `possible` where a shader computes "
           "an index into an array of descriptors, or follows device addresses; otherwise it is `bound`. Memory "
           "and swapchains stand for their images and buffers. Barriers are listed with the access `none`.",
       .returns = "`resource`; `uses[]` with `event`, `kind`, `name`, `path`, `how`, `access` (`read`, `write`, "
                  "`read_write` or `none`), `certainty`, `resource`, `via` (a view), `set`, `binding`; `total`",
       .needs = Needs::capture,
       .params = Params{{"id", Type::text, "ID|NAME", "an object's id or name", true, true},
                        {.name = "access",
                         .value = "ACCESS",
                         .help = "only the uses that do this",
                         .choices = {"read", "write"}}} +
                 page_params(),
       .handler = usage},
      {.name = "sql",
       .summary = "Run a read-only SQL query over events, arguments, objects, passes and resource use",
       .details = sql_details(),
       .returns = "`columns[]`; `rows[]`, each an object by column name; `total`",
       .needs = Needs::capture,
       .params = Params{{"query", Type::text, "QUERY", "one SELECT statement", true, true},
                        {"timeout", Type::number, "SECONDS", "give up after this long (default: 60)"}} +
                 page_params(),
       .handler = sql},
  };
}

}  // namespace gpuwhy::ops
