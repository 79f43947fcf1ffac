// Why a pass or a shader is slow.

#include <ranges>

#include "base/text.h"
#include "image/encode.h"
#include "measure/bottlenecks.h"
#include "measure/flame.h"
#include "measure/shader_cost.h"
#include "ops/export_forms.h"
#include "ops/forms.h"
#include "ops/locate.h"
#include "ops/replayed_timings.h"
#include "ops/table.h"
#include "ops/workspace.h"

namespace gpuwhy::ops {
namespace {

constexpr int64_t default_flame_shaders = 3;

struct Heat {
  uint32_t from;
  std::array<uint8_t, 3> color;
};

// Fixed, so that two maps can be compared.
constexpr auto heats = std::to_array<Heat>({{0, {0, 0, 0}},
                                            {1, {30, 50, 140}},
                                            {2, {0, 140, 170}},
                                            {3, {60, 180, 75}},
                                            {4, {240, 220, 40}},
                                            {6, {245, 130, 30}},
                                            {10, {220, 30, 30}},
                                            {20, {255, 255, 255}}});

Json pass_head(const capture::Pass& pass) {
  return {{"id", pass.id},
          {"name", pass.name},
          {"path", pass.path},
          {"type", pass.type},
          {"first_event", pass.first_event},
          {"last_draw", or_null(pass.last_draw)},
          {"draws", pass.draws}};
}

Json time_keys(const measure::Spread& time) {
  return {{"gpu_ms", time.median},
          {"spread", {{"least_ms", time.least}, {"most_ms", time.most}, {"samples", time.samples}}}};
}

Json overdraw_keys(const measure::Overdraw& counts) {
  return {{"pixels", uint64_t{counts.width} * counts.height * counts.layers},
          {"covered", counts.covered},
          {"rasterized", counts.rasterized},
          {"shaded", counts.shaded},
          {"rejected_after_shading", or_null(counts.rejected)},
          {"overdraw", counts.per_pixel()},
          {"most", counts.most},
          {"most_at", counts.most > 0 ? Json{counts.most_at.x, counts.most_at.y} : Json()},
          {"exact", counts.is_exact}};
}

// All of them, the one that holds the event, or those under the markers.
Result<std::vector<capture::Pass>> chosen_passes(const capture::Capture& capture, const measure::Schedule& schedule,
                                                 const Args& args) {
  TRY(args.at_most_one({"event", "marker"}));
  std::vector<capture::Event> wanted;
  if (const auto id = args.integer("event")) wanted.push_back(TRY(capture.event(capture::EventId{*id})));
  if (const auto pattern = args.text("marker")) {
    wanted = TRY(capture.events({.kind = capture::Kind::marker, .marker = pattern}, {})).items;
    if (wanted.empty()) return no_such_marker(*pattern);
  }
  std::vector<capture::Pass> passes = schedule.passes;
  if (wanted.empty()) return passes;
  std::erase_if(passes, [&](const capture::Pass& pass) {
    return std::ranges::none_of(wanted, [&](const capture::Event& one) {
      return one.id <= pass.last_event && one.last.value_or(one.id) >= pass.first_event;
    });
  });
  if (passes.empty()) return fail("there is no pass at that event or marker; choose one from `gpuwhy passes FILE`");
  return passes;
}

Result<void> check_extension(const std::string& file, std::initializer_list<std::string_view> known,
                             std::string_view verb) {
  const std::string extension = lower_case(Path(file).extension().string());
  if (std::ranges::contains(known, extension)) return {};
  return fail("{} is of no type that `{}` writes; end its name in {}", file, verb, joined(known, " or "));
}

Result<Json> write_heat_map(const std::string& file, const measure::Overdraw& counts, bool rasterized) {
  image::Picture picture{.format = VK_FORMAT_R8G8B8_UNORM, .width = counts.width, .height = counts.height};
  picture.bytes.resize(size_t{3} * counts.width * counts.height);
  std::array<uint64_t, heats.size()> pixels{};
  for (size_t pixel = 0; const uint32_t count : rasterized ? counts.rasterized_map : counts.shaded_map) {
    const size_t step = std::ranges::upper_bound(heats, count, {}, &Heat::from) - heats.begin() - 1;
    ++pixels[step];
    std::ranges::copy(heats[step].color, &picture.bytes[3 * pixel++]);
  }
  TRY(write_file(file, TRY(image::encode_png(picture)).bytes));
  Json legend = Json::array();
  for (size_t step = 0; step < heats.size(); ++step)
    legend.push_back({{"from", heats[step].from}, {"color", heats[step].color}, {"pixels", pixels[step]}});
  return legend;
}

Result<Answer> overdraw_of_passes(const Request& request) {
  const Args& args = request.args;
  const std::optional<std::string> output = args.text("output");
  if (output) TRY(check_extension(*output, {".png"}, "overdraw"));
  replay::Replayer& replayer = *TRY(request.workspace->replayer(args));
  const measure::Schedule schedule = TRY(schedule_in(replayer, args));
  const bool rasterized = args.text("count") == "rasterized";
  const auto weight = [&](const measure::Overdraw& one) { return rasterized ? one.rasterized : one.shaded; };

  measure::OverdrawMeter meter(replayer);
  std::optional<std::pair<int64_t, measure::Overdraw>> heaviest;
  Json answer{{"passes", Json::array()}, {"notes", Json::array()}};
  for (const capture::Pass& pass : TRY(chosen_passes(replayer.capture(), schedule, args))) {
    if (pass.type != "render") continue;
    request.front.progress(std::format("counting the fragments of pass {}", pass.id));
    Result<measure::Overdraw> counts = meter.measure(schedule, pass);
    if (!counts && !replayer.is_sound()) return std::unexpected(counts.error());
    if (!counts) {
      answer["notes"].push_back(std::format("the pass at event {} is left out: {}",
                                            std::to_underlying(pass.first_event), counts.error().message));
      continue;
    }
    answer["passes"].emplace_back(pass_head(pass)).update(overdraw_keys(*counts));
    if (!heaviest || weight(*counts) > weight(heaviest->second)) heaviest.emplace(pass.id, *std::move(counts));
  }
  if (!heaviest) {
    if (!answer["notes"].empty()) return fail("{}", answer["notes"][0].get<std::string>());
    return fail("there is no render pass there, and so no overdraw; choose one from `gpuwhy passes FILE`");
  }
  answer["total"] = answer["passes"].size();
  if (output) {
    answer["legend"] = TRY(write_heat_map(*output, heaviest->second, rasterized));
    answer.update({{"file", *output},
                   {"pass", heaviest->first},
                   {"count", rasterized ? "rasterized" : "shaded"},
                   {"width", heaviest->second.width},
                   {"height", heaviest->second.height}});
  }
  return Answer{std::move(answer)};
}

Json bottleneck_keys(const measure::Bottleneck& found) {
  Json item = time_keys(found.time);
  item.update({{"verdict", found.verdict},
               {"certainty", found.confirmed ? "confirmed" : "heuristic"},
               {"why", found.why},
               {"fix", found.fix},
               {"experiments", Json::array()}});
  for (const auto& [name, time] : found.trials) {
    const double saved = found.time.least - time.least;
    item["experiments"].push_back(
        {{"name", name}, {"gpu_ms", time.least}, {"saved_ms", saved}, {"saved_share", saved / found.time.least}});
  }
  if (!found.parts) return item;
  item["parts_ms"] = {{"targets", found.parts->targets},
                      {"geometry", found.parts->geometry},
                      {"fill", found.parts->fill},
                      {"shading", found.parts->shading}};
  item["primitives"] = counter_value(found.primitives);
  item["target_bytes"] = counter_value(found.target_bytes);
  item["fragments"] = found.overdraw ? overdraw_keys(*found.overdraw) : Json();
  return item;
}

Result<Answer> bottlenecks_of_passes(const Request& request) {
  const Args& args = request.args;
  replay::Replayer& replayer = *TRY(request.workspace->replayer(args));
  const measure::Schedule schedule = TRY(schedule_in(replayer, args));
  std::vector<capture::Pass> passes = TRY(chosen_passes(replayer.capture(), schedule, args));
  const std::vector<measure::Lap> laps =
      TRY(measure::Stopwatch(replayer, schedule)
              .laps(schedule.first, schedule.last, measure::Stopwatch::Grain::passes, repeats_in(args)));
  const auto ms_of = [&](const capture::Pass& pass) {
    return measure::spread_of(laps, schedule.places(pass.first_event, pass.last_event)).median;
  };
  std::ranges::stable_sort(passes, std::greater(), ms_of);
  const double total_ms = measure::spread_of(laps, {0, schedule.items.size()}).median;

  measure::BottleneckFinder finder(replayer, schedule, repeats_in(args));
  Json listed = Json::array();
  for (const capture::Pass& pass : passes | std::views::take(args.integer("top").value_or(INT64_MAX))) {
    request.front.progress(std::format("experimenting on pass {} of {}", listed.size() + 1, passes.size()));
    Json& item = listed.emplace_back(pass_head(pass));
    item.update(bottleneck_keys(TRY(finder.examine(pass))));
    // From the runs that gave the order and the total. The experiments have their own, in `spread`.
    item["gpu_ms"] = ms_of(pass);
    item["share"] = total_ms > 0 ? Json(ms_of(pass) / total_ms) : Json();
  }
  return Answer{{{"total_ms", total_ms},
                 {"device", {{"name", replayer.device().name()}}},
                 {"passes", std::move(listed)},
                 {"total", passes.size()}}};
}

Result<Answer> cost_of_statements(const Request& request) {
  const Args& args = request.args;
  replay::Replayer& replayer = *TRY(request.workspace->replayer(args));
  capture::Event event = TRY(find_work(replayer.capture(), args));
  const bool chosen = args.has("event") || args.has("marker");
  const measure::Schedule schedule =
      TRY(chosen ? measure::Schedule::read(replayer, event.id, event.id) : schedule_in(replayer, args));
  if (!chosen) {
    const std::vector<measure::Lap> laps =
        TRY(measure::Stopwatch(replayer, schedule)
                .laps(schedule.first, schedule.last, measure::Stopwatch::Grain::items, repeats_in(args)));
    double slowest = -1;
    for (size_t place = 0; place < schedule.items.size(); ++place) {
      const double ms = measure::spread_of(laps, {place, place + 1}).median;
      if (schedule.items[place].is_work() && ms > slowest)
        std::tie(slowest, event.id) = std::pair(ms, schedule.items[place].id);
    }
    event = TRY(replayer.capture().event(event.id));
  }
  if (!chosen) request.front.progress(std::format("the slowest is event {}", std::to_underlying(event.id)));
  measure::ShaderCost cost =
      TRY(measure::shader_cost(replayer, schedule, event.id, args.text("stage"), repeats_in(args)));
  std::ranges::stable_sort(cost.statements, std::greater(), &measure::StatementCost::saved_ms);
  Json answer{{"event", event.id}, {"path", event.path}, {"stage", cost.stage}, {"shader", cost.shader}};
  answer.update(time_keys(cost.time));
  answer.update(
      {{"noise_ms", cost.noise_ms}, {"device", {{"name", replayer.device().name()}}}, {"statements", Json::array()}});
  for (const measure::StatementCost& one : cost.statements) {
    answer["statements"].push_back(
        {{"file", one.file},
         {"line", one.line != 0 ? Json(one.line) : Json()},
         {"function", one.function},
         {"source", one.text},
         {"saved_ms", or_null(one.saved_ms)},
         {"share", one.saved_ms && cost.time.least > 0 ? Json(*one.saved_ms / cost.time.least) : Json()},
         {"significant", one.saved_ms > cost.noise_ms},
         {"samples", one.samples},
         {"partial", one.is_partial},
         {"steers", one.steers}});
  }
  answer.update({{"total", cost.statements.size()}, {"left_out", cost.left_out}});
  return Answer{std::move(answer)};
}

void list_flames(const measure::Flame& flame, int64_t depth, Json& list) {
  list.push_back({{"name", flame.name},
                  {"level", flame.level},
                  {"depth", depth},
                  {"gpu_ms", flame.ms},
                  {"event", or_null(flame.event)}});
  for (const measure::Flame& child : flame.children) list_flames(child, depth + 1, list);
}

Result<Answer> flame_graph(const Request& request) {
  const Args& args = request.args;
  const std::optional<std::string> file = args.text("output");
  if (file) TRY(check_extension(*file, {".svg", ".folded", ".txt"}, "flamegraph"));
  replay::Replayer& replayer = *TRY(request.workspace->replayer(args));
  const measure::Schedule schedule = TRY(schedule_in(replayer, args));
  const measure::Flame root = TRY(measure::measure_flame(replayer, schedule, repeats_in(args),
                                                         args.integer("shaders").value_or(default_flame_shaders)));
  Json answer{{"total_ms", root.ms}, {"device", {{"name", replayer.device().name()}}}, {"nodes", Json::array()}};
  list_flames(root, 0, answer["nodes"]);
  const std::string folded = measure::folded_stacks(root);
  if (args.has("folded")) answer["folded"] = folded;
  const std::string title = std::format("{}: {:.3f} ms on {}", replayer.capture().path().filename().string(), root.ms,
                                        replayer.device().name());
  if (file) {
    TRY(write_file(*file, text_bytes(lower_case(*file).ends_with(".svg") ? measure::flame_svg(root, title) : folded)));
    answer["file"] = *file;
  }
  return Answer{std::move(answer)};
}

}  // namespace

Operations measure_operations() {
  const Params passes{{"event", Type::integer, "ID", "only the pass that holds this event"},
                      {"marker", Type::text, "GLOB", "only the passes at markers of this name or path"}};
  return {
      {.name = "bottlenecks",
       .summary = "Say what limits each pass, by replaying it with one kind of work taken away",
       .details =
           "A verdict is fill-rate, fragment-arithmetic, geometry, tiny-triangles, overdraw or heavy-targets; or "
           "none, compute or unknown. It is confirmed if the experiments put 40% of the pass's time on it, and more "
           "than the noise. It holds for the device that replays.",
       .returns =
           "`total_ms`, `device`, `total`; slowest first, `passes[]` with `name`, `path`, `first_event`, `gpu_ms`, "
           "`spread`, `share`, `verdict`, `certainty`, `why`, `fix`, `experiments[]` (`name`, `gpu_ms`, "
           "`saved_ms`, `saved_share`), `parts_ms`, `primitives`, `target_bytes`, `fragments` as in `overdraw`",
       .needs = Needs::device,
       .params = passes + Params{{"top", Type::integer, "N", "only the slowest N passes"}} + measuring_params(),
       .handler = bottlenecks_of_passes},
      {.name = "overdraw",
       .summary = "Count how often each pass shades its pixels, and draw a heat map",
       .details =
           "A fragment counts as shaded if a GPU with early depth and stencil tests would shade it. The map is of "
           "the chosen pass that has the most fragments.",
       .returns = "`passes[]` with `name`, `path`, `first_event`, `pixels`, `covered`, `rasterized`, `shaded`, "
                  "`rejected_after_shading`, `overdraw` (shaded for each covered pixel), `most`, `most_at`, `exact`; "
                  "`total`, `notes[]`; for a map, `file`, `pass`, `count`, `width`, `height`, `legend[]`",
       .needs = Needs::device,
       .params =
           passes +
           Params{{.name = "output", .type = Type::path, .value = "FILE", .help = "the .png to write", .letter = 'o'},
                  {.name = "count",
                   .value = "WHAT",
                   .help = "the fragments that the map shows (default: shaded)",
                   .choices = {"shaded", "rasterized"}},
                  measuring_params()[0]},
       .handler = overdraw_of_passes},
      {.name = "shader-cost",
       .summary = "Measure each statement of one draw's or dispatch's shader, by taking it out",
       .details =
           "By default it is the slowest draw or dispatch. Arithmetic and image reads are taken out, but not what "
           "decides an index or the end of a loop. Savings need not add up.",
       .returns =
           "`event`, `path`, `stage`, `shader`, `gpu_ms`, `spread`, `noise_ms`, `device`; costliest first, "
           "`statements[]` with `file`, `line`, `function`, `source`, `saved_ms` (null if it cannot be taken "
           "out), `share`, `significant`, `samples`, `partial`, `steers` (a branch depends on it); `total`, `left_out`",
       .needs = Needs::device,
       .params = where_params() +
                 Params{{"stage", Type::text, "STAGE", "such as vertex (default: fragment, or compute)"}} +
                 measuring_params(),
       .handler = cost_of_statements},
      {.name = "flamegraph",
       .summary = "Draw the frame's time by pass, pipeline, stage and statement",
       .details = "Passes are timed whole. Where their draws add up to more, those are scaled to fit.",
       .returns = "`total_ms`, `device`, `file`, `folded`; each before its children, `nodes[]` with `name`, `level`, "
                  "`depth`, `gpu_ms`, `event`",
       .needs = Needs::device,
       .params =
           Params{{.name = "output",
                   .type = Type::path,
                   .value = "FILE",
                   .help = "an .svg, or folded stacks in microseconds as .folded or .txt",
                   .letter = 'o'},
                  {"folded", Type::flag, "", "print the folded stacks"},
                  {"shaders", Type::integer, "N", "measure the statements of the N costliest shaders (default: 3)"}} +
           measuring_params(),
       .handler = flame_graph},
  };
}

}  // namespace gpuwhy::ops
