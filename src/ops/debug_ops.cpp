// One invocation of a shader, line by line.

#include <ranges>

#include "ops/forms.h"
#include "ops/shader_forms.h"
#include "ops/spot.h"
#include "ops/table.h"
#include "ops/workspace.h"
#include "probe/debug_run.h"

namespace gpuwhy::ops {
namespace {

using interpreter::Invocation;
using interpreter::Outcome;
using interpreter::Read;
using interpreter::Store;
using probe::DebugRun;

constexpr int64_t longest_trace = 200'000;
constexpr size_t most_listed_reads = 256;
constexpr size_t most_listed_taps = 8;
constexpr size_t most_variables_suggested = 24;

Invocation options_in(const Args& args) {
  Invocation how;
  how.most_instructions = args.integer("max_instructions").value_or(how.most_instructions);
  how.most_steps = args.integer("steps").value_or(args.has("step") ? longest_trace : how.most_steps);
  how.every_instruction = args.has("instructions");
  for (const std::string& names : args.texts("watch")) {
    for (const auto name : std::views::split(names, ',')) how.watch.emplace_back(trimmed(std::string_view(name)));
  }
  return how;
}

Result<probe::Thread> thread_in(const Args& args) {
  const std::string typed = args.text("thread").value_or("");
  for (const char* rest : {"", ",0", ",0,0"}) {
    if (const auto thread = parse_numbers<uint32_t, 3>(typed + rest)) return *thread;
  }
  return fail("`{}` is not a thread; give its global id as X,Y,Z, such as 10,20,0", typed);
}

Result<DebugRun> run_chosen(const Request& request, const Invocation& how) {
  const Args& args = request.args;
  TRY(args.at_most_one({"pixel", "vertex", "thread"}));
  const capture::Capture& capture = request.workspace->capture();
  const auto number = [&](std::string_view name) { return static_cast<uint64_t>(args.integer(name).value_or(0)); };
  const bool named = args.has("event") || args.has("marker");
  if (args.has("pixel")) {
    const Spot spot = TRY(find_spot(request, TRY(pixel_in(args, "pixel"))));
    replay::Replayer& replayer = *TRY(request.workspace->replayer(args));
    const probe::FragmentChoice choice{args.integer("fragment"), args.integer("primitive")};
    if (named) return probe::debug_pixel(replayer, TRY(find_work(capture, args)).id, spot.request, choice, how);
    return probe::debug_last_writer(replayer, spot.part.event.id, spot.request, choice, how);
  }
  if (!args.has("vertex") && !args.has("thread"))
    return fail("no invocation is chosen; give --pixel X,Y, --vertex N or --thread X,Y,Z");

  capture::EventId event = TRY(find_work(capture, args)).id;
  if (!named) {
    const capture::EventFilter filter{.kind = args.has("vertex") ? capture::Kind::draw : capture::Kind::dispatch};
    const int64_t total = TRY(capture.events(filter, {.limit = 0})).total;
    if (total > 0) event = TRY(capture.events(filter, {total - 1, 1})).items.at(0).id;
  }
  replay::Replayer& replayer = *TRY(request.workspace->replayer(args));
  if (args.has("thread")) return probe::debug_thread(replayer, event, TRY(thread_in(args)), how);
  return probe::debug_vertex(
      replayer, event, {number("vertex"), number("instance"), number("draw"), static_cast<uint32_t>(number("layer"))},
      how);
}

// A variable that is misspelt would otherwise give an empty trace, as if it never changed.
Result<void> check_watched(const Request& request, const Invocation& how, const Outcome& watched) {
  const auto names = [](const std::string& wanted) {
    return [&](const interpreter::Change& change) {
      const auto root = [](std::string_view name) { return name.substr(0, name.find_first_of(".[")); };
      return root(change.name) == root(wanted);
    };
  };
  for (const std::string& wanted : how.watch) {
    if (std::ranges::any_of(watched.variables, names(wanted))) continue;
    Invocation all = how;
    all.watch.clear();
    const std::vector<interpreter::Change> known = TRY(run_chosen(request, all)).outcome.variables;
    return fail(
        "this invocation never sets `{}`; watch one of {}{}", wanted,
        joined(known | std::views::take(most_variables_suggested) | std::views::transform(&interpreter::Change::name),
               ", "),
        known.size() > most_variables_suggested ? ", ..." : "");
  }
  return {};
}

class Report {
 public:
  Report(const capture::Capture& capture, const DebugRun& run)
      : capture_(capture), run_(run), outcome_(run.outcome), runner_(*run.runner) {}

  Result<Json> all() {
    const capture::Event event = TRY(capture_.event(runner_.work().event));
    Json answer{{"event", event.id},
                {"path", event.path},
                {"stage", runner_.stage().name},
                {"shader", TRY(reference_to(capture_, analysis::stored_id(runner_.stage().object)))},
                {"entry_point", runner_.stage().entry_point}};
    add_invocation(answer);
    answer.update(json_of(run_.comparison));
    answer["gpu"] = Json::array();
    for (const probe::Compared& one : run_.comparison.values) {
      answer["gpu"].push_back({{"name", one.name},
                               {"cpu", json_numbers(one.cpu)},
                               {"gpu", json_numbers(one.gpu)},
                               {"agreement", name_of(one.agreement)}});
    }
    answer["outputs"] = outputs();
    answer["discarded"] = outcome_.discarded ? place(outcome_.discarded_at.value_or(interpreter::Place{})) : Json();
    answer["not_finite"] =
        outcome_.not_finite ? json_of(*outcome_.not_finite, runner_.source_at(outcome_.not_finite->place)) : Json();
    answer["missing"] = runner_.host().problems();
    answer["caveats"] = Json::array();
    for (const interpreter::Caveat& caveat : outcome_.caveats) {
      answer["caveats"].push_back(place(caveat.place));
      answer["caveats"].back()["text"] = caveat.text;
    }
    answer["stores"] = Json::array();
    for (const Store& one : outcome_.stores) answer["stores"].push_back(TRY(store(one)));
    answer["omitted_stores"] = outcome_.omitted_stores;
    TRY(add_reads(answer));
    add_trace(answer);
    return answer;
  }

 private:
  [[nodiscard]] Json place(const interpreter::Place& at) const { return json_of(at, runner_.source_at(at)); }

  static Json values(const std::vector<interpreter::Change>& changes) {
    Json all = Json::object();
    for (const interpreter::Change& change : changes) all[change.name] = json_of(change.value);
    return all;
  }

  void add_invocation(Json& answer) const {
    if (run_.pixel) answer["pixel"] = {run_.pixel->x, run_.pixel->y};
    if (run_.thread) answer["thread"] = *run_.thread;
    if (run_.vertex)
      answer.update({{"vertex_index", run_.vertex->vertex_index}, {"instance_index", run_.vertex->instance_index}});
    if (!run_.fragment) return;
    answer.update({{"fragment", run_.fragment->ordinal},
                   {"fragments", run_.fragments},
                   {"primitive", or_null(run_.fragment->primitive)},
                   {"result", name_of(run_.fragment->fate)}});
  }

  [[nodiscard]] Json outputs() const {
    Json all = Json::object();
    for (const interpreter::Output& output : outcome_.outputs) {
      if (!output.written) continue;
      std::string name = output.name;
      if (name.empty() || all.contains(name))
        name += std::format("@{}.{}", output.location.value_or(0), output.component);
      all[name] = json_of(output.value);
    }
    return all;
  }

  [[nodiscard]] Result<Json> site(const interpreter::Descriptor& image, const interpreter::TexelPlace& texel) const {
    const probe::BoundImage* bound = runner_.host().image_at(image);
    if (bound == nullptr) return Json::object();
    if (bound->is_buffer) return json_of(capture_, {{}, bound->resource, bound->offset_of(texel.x)});
    return json_of(capture_, {probe::request_for(bound->address_of(texel), bound->view.samples > 1)});
  }

  [[nodiscard]] Result<Json> site(uint64_t buffer, uint64_t offset) const {
    const vulkan::ObjectId id = probe::WorkHost::buffer_named(buffer);
    return id != vulkan::ObjectId::none ? json_of(capture_, {{}, id, offset}) : Json::object();
  }

  [[nodiscard]] Result<Json> store(const Store& one) const {
    Json json{{"name", one.name}, {"value", json_of(one.value)}, {"line", place(one.place)["line"]}};
    json.update(TRY(one.to == Store::To::image ? site(one.descriptor, one.texel) : site(one.buffer, one.offset)));
    if (one.to == Store::To::address) json["address"] = std::format("{:#x}", one.address);
    json.update({{"atomic", one.atomic}, {"out_of_bounds", one.out_of_bounds}});
    return json;
  }

  [[nodiscard]] Result<Json> read(const Read& one) const {
    Json json = brief_of(one);
    json.update({{"line", place(one.place)["line"]}, {"missing", one.missing}, {"out_of_bounds", one.out_of_bounds}});
    if ((one.from == Read::From::buffer || one.from == Read::From::address) && !one.missing)
      json.update(TRY(site(one.buffer, one.offset)));
    if (one.from != Read::From::image) return json;
    json.update({{"coordinate", json_numbers(one.coordinate)}, {"lod", one.lod ? json_number(*one.lod) : Json()}});
    json["texels"] = Json::array();
    for (const interpreter::Tap& tap : one.taps | std::views::take(most_listed_taps)) {
      Json texel = TRY(site(one.descriptor, tap.place));
      json["resource"] = texel["resource"];
      texel.erase("resource");
      texel.update({{"weight", json_number(tap.weight)}, {"value", json_numbers(tap.value)}, {"border", tap.border}});
      json["texels"].push_back(std::move(texel));
    }
    return json;
  }

  // A loop reads the same uniform many times.
  Result<void> add_reads(Json& answer) const {
    Json list = Json::array();
    std::set<std::tuple<std::string, uint64_t, uint64_t, std::vector<std::string>>> seen;
    bool complete = outcome_.reads_complete;
    for (const Read& one : outcome_.reads) {
      if (one.lane != runner_.lane()) continue;
      std::vector<std::string> where;
      for (const double number : one.coordinate) where.push_back(std::format("{}", number));
      if (one.from == Read::From::image) where.push_back(std::to_string(one.place.index));
      if (!seen.emplace(one.name, one.buffer, one.offset, std::move(where)).second) continue;
      complete = complete && list.size() < most_listed_reads;
      if (list.size() < most_listed_reads) list.push_back(TRY(read(one)));
    }
    answer["reads"] = std::move(list);
    answer["reads_complete"] = complete;
    return {};
  }

  void add_trace(Json& answer) const {
    answer["variables"] = values(outcome_.variables);
    answer.update({{"has_lines", outcome_.has_lines},
                   {"instructions", outcome_.instructions},
                   {"omitted_steps", outcome_.omitted_steps},
                   {"omitted_at", outcome_.omitted_at}});
    Json trace = Json::array();
    for (const interpreter::Step& step : outcome_.trace) {
      Json json = place(step.place);
      json["depth"] = step.depth;
      json["values"] = values(step.changes);
      trace.push_back(std::move(json));
    }
    answer["trace"] = std::move(trace);
  }

  const capture::Capture& capture_;
  const DebugRun& run_;
  const Outcome& outcome_;
  probe::ShaderRunner& runner_;
};

Result<Answer> debug(const Request& request) {
  TRY(request.args.at_most_one({"step", "watch"}));
  const Invocation how = options_in(request.args);
  const DebugRun run = TRY(run_chosen(request, how));
  TRY(check_watched(request, how, run.outcome));
  Json answer = TRY(Report(request.workspace->capture(), run).all());
  if (!request.args.has("step")) return Answer{std::move(answer)};
  answer["sources"] = Json::object();
  for (const auto& [file, lines] : run.runner->lines()) {
    Json& list = answer["sources"][file] = Json::array();
    for (const auto& [number, text] : lines) list.push_back({number, text});
  }
  return Answer{std::move(answer)};
}

}  // namespace

Operations debug_operations() {
  const auto small = [](std::string_view name, std::string_view help) {
    return Param{.name = name, .type = Type::integer, .value = "N", .help = help, .most = UINT32_MAX};
  };
  return {
      {.name = "debug",
       .summary = "Run one vertex, fragment or compute invocation on the CPU, line by line",
       .details = "With --pixel and no event, this is the last shader that wrote that pixel of the final image. The "
                  "result is compared with the GPU's. A shader without debug information gives instructions.",
       .returns =
           "`trace[]` (`line`, `file`, `function`, `source` or `instruction`, `depth`, and `values`: those that the "
           "step changed, by name), `outputs` and `variables` (by name), `stores[]`, `reads[]`, `discarded`, "
           "`not_finite`, `matches_gpu` (null if nothing could be compared), `agreement`, `comparison`, `gpu[]`, "
           "`missing[]`, `caveats[]`, `omitted_steps`, `event`, `path`, `stage`, `shader`",
       .needs = Needs::device,
       .params =
           Params{{"pixel", Type::text, "X,Y", "the fragment at this pixel, or the thread that stores to it"},
                  small("vertex", "this vertex, counted from 0 within the draw"),
                  {"thread", Type::text, "X,Y,Z", "the compute thread with this global id"},
                  {"watch", Type::texts, "VARIABLE", "keep only the steps that change this variable"},
                  {"step", Type::flag, "", "step through it at a prompt, forwards and backwards, with breakpoints"},
                  small("fragment", "with --pixel: this one of the draw's fragments there, as `history` numbers them"),
                  small("primitive", "with --pixel: the fragment of this primitive"),
                  small("instance", "with --vertex: this instance, from 0"),
                  small("draw", "with --vertex: this draw of a multi-draw, from 0"),
                  {"instructions", Type::flag, "", "a step for each instruction, even where there are lines"},
                  {.name = "steps",
                   .type = Type::integer,
                   .value = "N",
                   .help = "keep this many steps, from the start and the end (default: 2000)",
                   .most = longest_trace},
                  {.name = "max_instructions",
                   .type = Type::integer,
                   .value = "N",
                   .help = "give up after this many, over all lanes (default: 50 million)",
                   .least = 1}} +
           where_params() + what_params(),
       .handler = debug},
  };
}

}  // namespace gpuwhy::ops
