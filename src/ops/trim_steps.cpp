#include "ops/trim_steps.h"

#include "ops/device_job.h"
#include "ops/forms.h"
#include "ops/spot.h"
#include "ops/workspace.h"
#include "replay/verify.h"
#include "trim/dependencies.h"
#include "trim/results.h"
#include "trim/rewrite.h"

namespace gpuwhy::ops {
namespace {

using capture::EventId;
using Reason = trim::Dependencies::Reason;

Result<std::string> label_for(const capture::Capture& capture, vulkan::ObjectId id) {
  return label_of(TRY(capture.object(static_cast<capture::ObjectId>(id))).value_or(capture::Object{}));
}

std::string why_kept(const Reason& reason, const std::string& resource) {
  constexpr auto verbs = std::to_array<std::string_view>(
      {"draws to", "writes the depth of", "writes the stencil of", "clears", "resolves to", "copies to", "may write"});
  const std::string_view verb = verbs[std::to_underlying(reason.kind)];
  if (reason.reader == EventId{0}) return std::format("it {} {} at the pixel", verb, resource);
  return std::format("it {} {} where event {} reads it", verb, resource, std::to_underlying(reason.reader));
}

Result<void> describe(const capture::Capture& capture, const trim::Dependencies& found, Json& answer) {
  for (const auto& [id, reason] : found.events) {
    const capture::Event event = TRY(capture.event(id));
    answer["kept"].push_back({{"event", id},
                              {"trimmed_event", nullptr},
                              {"kind", name_of(event.kind)},
                              {"name", event.name},
                              {"path", event.path},
                              {"resource", TRY(reference_to(capture, static_cast<capture::ObjectId>(reason.resource)))},
                              {"read_by", reason.reader != EventId{0} ? Json(reason.reader) : Json()},
                              {"why", why_kept(reason, TRY(label_for(capture, reason.resource)))}});
  }
  answer["widened"] = !found.widenings.empty();
  for (const auto& [event, image, why] : found.widenings) {
    answer["notes"].push_back(std::format("event {} is taken to read all of {}, as {}", std::to_underlying(event),
                                          TRY(label_for(capture, image)), why));
  }
  return {};
}

// The bytes of each sample, or of the one that was asked for.
Result<Json> bytes_at(replay::Replayer& replayer, const Spot& spot) {
  TRY(replayer.seek(spot.part.event.id, replay::Interest{spot.request.image, spot.request.subresource}));
  Json samples = Json::array();
  replay::PictureRequest one = spot.request;
  for (uint32_t sample = 0; sample < spot.part.image.property("samples"); ++sample) {
    one.sample = sample;
    if (spot.request.sample.value_or(sample) == sample)
      samples.push_back(TRY(replay::read_picture(replayer, one)).picture.bytes);
  }
  return samples;
}

// The flags that find it again in the trimmed capture, but for the event.
Json flags_for(const Spot& spot, const Args& args) {
  Json flags{{"pixel", *args.text("pixel")},
             {"resource", spot.part.image.id},
             {"mip", spot.part.mip},
             {"layer", spot.part.layer},
             {"sample", or_null(spot.part.sample)}};
  if (const std::string_view aspect = name_of(spot.request.subresource.aspect); aspect != "color") flags[aspect] = true;
  return flags;
}

// Gives whether the attempt can go on.
Result<bool> choose_for_pixel(const Request& request, trim::Selection& selection, Json& answer) {
  const Args& args = request.args;
  const capture::Capture& capture = request.workspace->capture();
  const Spot spot = TRY(find_spot(request, TRY(pixel_in(args, "pixel"))));
  replay::Replayer& replayer = *TRY(request.workspace->replayer(args));
  selection.spot = spot.request;
  answer["flags"] = flags_for(spot, args);
  answer["bytes"] = TRY(bytes_at(replayer, spot));
  const replay::ReadPicture read = TRY(replay::read_picture(replayer, spot.request));
  answer["value"] = json_numbers(TRY(image::texel_at(read.picture, 0, 0)));
  if (read.undefined) answer["notes"].push_back("the program leaves this pixel undefined");
  if (args.text("attempt") == "range") return true;

  const auto precision = args.text("attempt") == "texels" ? trim::Precision::texels : trim::Precision::resources;
  request.front.progress("following the pixel back");
  const Result<trim::Dependencies> found =
      trim::dependencies_of(replayer, spot.request, selection.first, selection.last, precision);
  if (!found && !replayer.is_sound()) return std::unexpected(found.error());
  if (!found) {
    answer["obstacle"] = found.error().message.substr(0, found.error().message.find(';'));
    return false;
  }
  if (found->events.empty()) {
    return fail("no command from event {} to {} writes that pixel of {}; see what does with `gpuwhy history`",
                std::to_underlying(selection.first), std::to_underlying(selection.last), label_of(spot.part.image));
  }
  selection.chosen.emplace();
  for (const auto& [event, reason] : found->events) selection.chosen->insert(event);
  TRY(describe(capture, *found, answer));
  return true;
}

Result<Answer> draft(const Request& request) {
  const Args& args = request.args;
  replay::Replayer& replayer = *TRY(request.workspace->replayer(args));
  const EventId asked{*args.integer("first")};
  trim::Selection selection{.first = TRY(trim::possible_start(replayer, asked)),
                            .last = EventId{*args.integer("last")},
                            .whole_contents = args.text("attempt") != "texels"};
  Json answer{{"first", selection.first}, {"kept", Json::array()}, {"notes", Json::array()}};
  if (selection.first != asked) {
    answer["notes"].push_back(
        std::format("it starts at event {}, as event {} is inside transform feedback, a query whose result is copied, "
                    "or a pass that cannot be taken up in the middle",
                    std::to_underlying(selection.first), std::to_underlying(asked)));
  }
  if (args.has("pixel") && !TRY(choose_for_pixel(request, selection, answer))) return Answer{std::move(answer)};

  const trim::Rewritten written = TRY(trim::write_journal(replayer, selection, *args.text("journal")));
  answer["has_results"] = written.has_results;
  answer["event_map"] = Json::array();
  for (const trim::EventRun& run : written.events)
    answer["event_map"].push_back({{"event", run.original}, {"trimmed_event", run.trimmed}, {"count", run.count}});
  return Answer{std::move(answer)};
}

Result<Answer> check(const Request& request) {
  const Args& args = request.args;
  replay::Replayer& replayer = *TRY(request.workspace->replayer(args));
  Json answer = Json::object();
  if (args.has("pixel"))
    answer["bytes"] = TRY(bytes_at(replayer, TRY(find_spot(request, TRY(pixel_in(args, "pixel"))))));
  if (const auto renewed = args.text("renewed")) {
    TRY(replayer.restart());
    TRY(replayer.play_to(TRY(replayer.capture().last_event())));
    TRY(trim::renew_results(replayer, *args.text("journal"), *renewed));
    return Answer{std::move(answer)};
  }
  const replay::Verification result = TRY(replay::verify(replayer));
  answer["verified"] = result.compared > 0 ? Json(result.verified()) : Json();
  answer["has_undefined"] = std::ranges::any_of(result.mismatches, [](const auto& one) { return one.undefined > 0; });
  return Answer{std::move(answer)};
}

Params step_params(const Params& own) {
  return Params{{"file", Type::path}, {"pixel"}, {"journal", Type::path}} + own + where_params() + what_params() +
         device_params();
}

}  // namespace

const Operation& trim_drafting() {
  static const Operation step{.name = "trim: draft",
                              .needs = Needs::device,
                              .params = step_params({{"first", Type::integer}, {"last", Type::integer}, {"attempt"}}),
                              .handler = draft};
  return step;
}

const Operation& trim_checking() {
  static const Operation step{.name = "trim: check",
                              .needs = Needs::device,
                              .params = step_params({{"renewed", Type::path}}),
                              .handler = check};
  return step;
}

}  // namespace gpuwhy::ops
