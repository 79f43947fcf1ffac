// Where a pixel, or a NaN, came from.

#include <ranges>

#include "ops/forms.h"
#include "ops/shader_forms.h"
#include "ops/spot.h"
#include "ops/table.h"
#include "ops/verdict_form.h"
#include "ops/workspace.h"
#include "probe/explain.h"
#include "probe/not_finite.h"

namespace gpuwhy::ops {
namespace {

std::string short_text(const Json& value) {
  if (value.is_number_float()) return std::format("{:.6g}", value.get<double>());
  if (value.is_string()) return value.get<std::string>();
  return value.is_array() ? std::format("({})", joined(value | std::views::transform(short_text), ", "))
                          : json_text(value);
}

using capture::Capture;
using probe::Cause;
using probe::Explanation;
using probe::Input;
using Origin = Explanation::Origin;

constexpr size_t most_dropped = 8;
constexpr std::string_view ranking =
    "NaNs and unbound descriptors come first. Other inputs are ranked by running the shader again: the effect is how "
    "far the result moves when that input is black, plus a sixteenth of how far when it is white.";

Result<Json> as_json(const Capture& capture, const Input& input, bool followed) {
  constexpr auto kinds = std::to_array<std::string_view>({"image", "buffer", "target", "unbound"});
  Json json{{"kind", kinds[std::to_underlying(input.kind)]}, {"name", input.name}};
  if (input.kind != Input::Kind::unbound) json.update(TRY(ops::json_of(capture, input.site)));
  json.update({{"line", input.place.line != 0 ? Json(input.place.line) : Json()},
               {"value", json_numbers(input.value)},
               {"count", input.count},
               {"effect", json_number(input.effect)},
               {"followed", followed}});
  if (!input.problem.empty()) json["problem"] = input.problem;
  return json;
}

// What tells one step from another.
Result<Json> heading_of(const Capture& capture, const Cause& step) {
  const capture::Event event = TRY(capture.event(step.row.event));
  Json json{{"event", event.id}, {"path", event.path}, {"name", event.name}};
  json.update(TRY(ops::json_of(capture, step.site)));
  json["line"] = nullptr;
  if (step.line) json.update(ops::json_of(step.line->place, step.line->text));
  if (!step.stage.empty())
    json.update({{"stage", step.stage}, {"shader", TRY(reference_to(capture, analysis::stored_id(step.shader)))}});
  if (step.thread) json["thread"] = *step.thread;
  if (step.vertex)
    json.update({{"vertex", step.vertex->vertex}, {"instance", step.vertex->instance}, {"draw", step.vertex->draw}});
  if (step.row.fragment)
    json.update({{"fragment", step.row.fragment->ordinal}, {"primitive", or_null(step.row.fragment->primitive)}});
  return json;
}

Result<Json> as_json(const Capture& capture, const Cause& step) {
  Json json = TRY(heading_of(capture, step));
  json["kind"] = step.vertex ? "vertex" : name_of(step.row.kind);
  json["value"] = step.row.after ? json_numbers(*step.row.after) : Json();
  if (step.source) json["from"] = TRY(ops::json_of(capture, *step.source));
  if (step.stage.empty()) return json;
  json.update(ops::json_of(step.comparison));
  json["not_finite"] = step.not_finite ? ops::json_of(*step.not_finite, "") : Json();
  json["inputs"] = Json::array();
  for (size_t index = 0; const Input& input : step.influences.inputs)
    json["inputs"].push_back(TRY(as_json(capture, input, step.followed == index++)));
  json["inputs_complete"] = step.influences.complete;
  json["caveats"] = Json::array();
  for (const interpreter::Caveat& caveat : step.caveats)
    json["caveats"].emplace_back(ops::json_of(caveat.place, ""))["text"] = caveat.text;
  json["givens"] = Json::array();
  for (const interpreter::Read& read : step.influences.givens) json["givens"].push_back(brief_of(read));
  return json;
}

Result<std::string> site_label(const Capture& capture, const probe::Site& site) {
  return ops::label_of(TRY(capture.object(analysis::stored_id(site.resource()))).value_or(capture::Object{}));
}

Result<std::string> reason_for(const Capture& capture, const Explanation& explanation) {
  if (explanation.steps.empty()) return "nothing in this capture writes it, so it was there before";
  const Cause& step = explanation.steps.back();
  const Input* input = step.followed ? &step.influences.inputs[*step.followed] : nullptr;
  switch (explanation.origin) {
    case Origin::computed: return "the shader computes it, with little from any image or computed buffer";
    case Origin::geometry: return "the primitive itself writes it";
    case Origin::not_finite: {
      std::vector<std::string> operands;
      for (const interpreter::Value& operand : step.not_finite->operands)
        operands.push_back(short_text(ops::json_of(operand)));
      return std::format("the shader makes {} here{}{}", step.not_finite->nan ? "a NaN" : "an infinity",
                         operands.empty() ? "" : ", from " + joined(operands, " and "),
                         step.not_finite->became_nan ? ", which later turns into a NaN" : "");
    }
    case Origin::given: return "the shader is given a NaN or an infinity here, which the program supplied";
    case Origin::unbound: return input->problem;
    case Origin::clear: return "it is cleared to this value";
    case Origin::host: return "the program writes it from the CPU";
    case Origin::undefined: return "the pass does not load its target and no fragment writes there, so it is undefined";
    case Origin::unknown: return explanation.obstacle;
    case Origin::initial: break;
  }
  if (input != nullptr && !input->problem.empty()) return input->problem;
  const probe::Site site = input != nullptr ? input->site : step.source.value_or(step.site);
  // A write by the host is found by the change that it makes.
  return std::format("it comes from {}, which held it before the capture began{}", TRY(site_label(capture, site)),
                     site.texel ? "" : "; the host may have written the same value again");
}

Result<Json> as_json(const Capture& capture, const Explanation& explanation) {
  Json origin{{"event", nullptr}, {"path", nullptr}, {"line", nullptr}};
  if (!explanation.steps.empty()) origin = TRY(heading_of(capture, explanation.steps.back()));
  // Where each step had one way back, or followed a NaN, no ranking had a say.
  const bool ranked = std::ranges::any_of(explanation.steps, [](const Cause& step) {
    const std::vector<Input>& inputs = step.influences.inputs;
    return step.comparison.matches() == false || (!step.not_finite && inputs.size() > (step.followed ? 1 : 0));
  });
  origin.update({{"kind", name_of(explanation.origin)},
                 {"why", TRY(reason_for(capture, explanation))},
                 {"certainty", ranked ? "heuristic" : "confirmed"}});
  origin["dropped"] = Json::array();
  for (const probe::HistoryRow& row : explanation.dropped | std::views::reverse | std::views::take(most_dropped)) {
    origin["dropped"].push_back({{"event", row.event},
                                 {"path", TRY(capture.event(row.event)).path},
                                 {"primitive", or_null(row.fragment->primitive)},
                                 {"fate", name_of(row.fragment->fate)}});
  }
  origin["dropped_total"] = explanation.dropped.size();
  Json steps = Json::array();
  for (const Cause& step : explanation.steps) steps.push_back(TRY(as_json(capture, step)));
  return Json{{"origin", std::move(origin)}, {"steps", std::move(steps)}, {"ranking", ranking}};
}

Result<Answer> explain(const Request& request) {
  const Args& args = request.args;
  const Capture& capture = request.workspace->capture();
  if (!args.has("at")) {
    if (args.has("event") || args.has("marker")) return Answer{TRY(explain_draw(request))};
    return fail("there is nothing to explain; give a pixel as X,Y, or a draw with --event or --marker");
  }
  const Spot spot = TRY(find_spot(request, TRY(pixel_in(args, "at"))));
  replay::Replayer& replayer = *TRY(request.workspace->replayer(args));
  TRY(replayer.seek(spot.part.event.id, replay::Interest{spot.request.image, spot.request.subresource}));
  const replay::ReadPicture read = TRY(replay::read_picture(replayer, spot.request));
  Json answer = TRY(ops::json_of(capture, {spot.request}));
  answer.update({{"event", spot.part.event.id},
                 {"value", json_numbers(TRY(image::texel_at(read.picture, 0, 0)))},
                 {"undefined", read.undefined}});
  answer.update(TRY(as_json(capture, TRY(probe::explain(replayer, {spot.request}, spot.part.event.id)))));
  return Answer{std::move(answer)};
}

Result<Answer> find_nan(const Request& request) {
  const Args& args = request.args;
  const Capture& capture = request.workspace->capture();
  const probe::Sought sought{args.text("only") != "inf", args.text("only") != "nan",
                             capture::EventId{args.integer("after").value_or(0)}};
  if (args.has("after") && sought.after != capture::EventId{0}) TRY(capture.event(sought.after));
  replay::Replayer& replayer = *TRY(request.workspace->replayer(args));
  probe::NotFiniteSearch search = TRY(probe::find_not_finite(replayer, sought));
  Json answer{{"first", nullptr}, {"left_over", Json::array()}, {"notes", search.notes}};
  for (const probe::Site& site : search.left_over) answer["left_over"].push_back(TRY(ops::json_of(capture, site)));
  if (!search.first) return Answer{std::move(answer)};

  const Explanation explanation = TRY(probe::explain(replayer, std::move(search.first->write)));
  // The draw's vertex shader may have made it.
  const std::vector<Cause>& steps = explanation.steps;
  Json first = TRY(heading_of(capture, steps.size() > 1 && steps[1].vertex ? steps[1] : steps[0]));
  const std::vector<double>& value = search.first->value;
  const bool nan =
      sought.nans && (value.empty() || std::ranges::any_of(value, [](double one) { return std::isnan(one); }));
  first.update({{"kind", nan ? "nan" : "inf"}, {"value", json_numbers(value)}});
  answer["first"] = std::move(first);
  answer.update(TRY(as_json(capture, explanation)));
  return Answer{std::move(answer)};
}

}  // namespace

Operations explain_operations() {
  return {
      {.name = "explain",
       .summary = "Follow a pixel back to where it came from, or say why a draw cannot be seen",
       .details = "From the fragment that decided the pixel, it follows the texel that matters most to whatever wrote "
                  "that, pass by pass. With a draw and no pixel, it says at which stage nothing is left of that draw.",
       .returns =
           "for a pixel, `value`, `steps[]`, last pass first (`event`, `path`, `kind`, `resource`, `pixel`, `value`, "
           "`line`, `source`, `matches_gpu`, `inputs[]` by rank, `givens[]`, `caveats[]`), `origin` (`event`, `path`, "
           "`pixel`, "
           "`line`, `kind`, `why`, `certainty`, `dropped[]`, `dropped_total`) and `ranking`; for a draw, `verdict`, "
           "`why`, `line`, `primitives`, "
           "`stages[]`, `changed_pixels`, `lasting_pixels`, `pixel`, `by` and `notes[]`",
       .needs = Needs::device,
       .params = Params{{"at", Type::text, "X,Y", "a pixel, from the top left", true}} + where_params() + what_params(),
       .handler = explain},
      {.name = "nan",
       .summary = "Find the first event, pixel and line that write a NaN or an infinity",
       .details = "It searches what fragments write to any colour target, and what anything writes to an image or a "
                  "buffer of floats.",
       .returns = "`first` (`event`, `path`, `resource`, `pixel` or `offset`, `line`, `source`, `kind`, `value`; null "
                  "if there is none), `steps[]` and `origin` as for `explain`, `left_over[]` (resources that hold some "
                  "which the capture does not write), `notes[]` (what could not be searched)",
       .needs = Needs::device,
       .params = {{.name = "only", .value = "KIND", .help = "seek only one of the two", .choices = {"nan", "inf"}},
                  {"after", Type::integer, "ID", "begin after this event"}},
       .handler = find_nan},
  };
}

}  // namespace gpuwhy::ops
