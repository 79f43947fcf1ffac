// A smaller capture. Each attempt is drafted, imported and then replayed, and the first that gives the original's
// results is kept.

#include "base/interrupt.h"
#include "launch/manifests.h"
#include "ops/device_job.h"
#include "ops/forms.h"
#include "ops/replacements.h"
#include "ops/spot.h"
#include "ops/trim_steps.h"
#include "ops/workspace.h"
#include "trim/finish.h"

namespace gpuwhy::ops {
namespace {

using capture::Capture;
using capture::Event;
using capture::EventId;
using capture::Kind;

struct Range {
  EventId first{1};
  EventId last{};
};

Result<Range> span_of(const Capture& capture, const Event& event) {
  const std::optional<capture::Pass> pass = event.kind == Kind::pass ? TRY(capture.pass_at(event.id)) : std::nullopt;
  return Range{event.id, pass ? pass->last_event : event.last.value_or(event.id)};
}

Result<Range> range_named(const Capture& capture, const Args& args) {
  for (const char* bound : {"start", "end"}) TRY(args.at_most_one({bound, "event", "marker", "frame"}));
  for (const Param& param : what_params()) {
    if (param.name != "frame" && args.has(param.name))
      return fail("{} chooses the image of a pixel; add --pixel X,Y, or leave it out", param.spelling());
  }
  if (const auto pattern = args.text("marker")) {
    const std::optional<Event> marker = TRY(capture.last_marker(*pattern));
    return marker ? span_of(capture, *marker) : no_such_marker(*pattern);
  }
  if (const auto id = args.integer("event")) return span_of(capture, TRY(capture.event(EventId{*id})));
  if (args.has("frame")) {
    const capture::Frame frame = TRY(find_frame(capture, args));
    if (frame.id == 0) return fail("this capture holds no whole frame; give --start and --end");
    return Range{frame.first_event, frame.last_event};
  }
  if (!args.has("start") && !args.has("end"))
    return fail("nothing says what to keep; give --start and --end, --marker, --frame, --event or --pixel");
  const Event first = TRY(capture.event(EventId{args.integer("start").value_or(1)}));
  if (!args.has("end")) return Range{first.id, TRY(capture.last_event())};
  const Event last = TRY(capture.event(EventId{*args.integer("end")}));
  if (last.id < first.id) {
    return fail("the range is reversed, as --start {} comes after --end {}; swap them", std::to_underlying(first.id),
                std::to_underlying(last.id));
  }
  return Range{first.id, last.last.value_or(last.id)};
}

Result<Range> range_in(const Capture& capture, const Args& args) {
  const Range range = TRY(range_named(capture, args));
  capture::EventFilter filter{.first = range.first, .last = range.last};
  for (const Kind kind : {Kind::pass, Kind::dispatch, Kind::copy, Kind::clear, Kind::draw, Kind::other}) {
    filter.kind = kind;
    if (kind == Kind::other) filter.name = "vkCmdBuild*";
    if (TRY(capture.events(filter, {.limit = 1})).total > 0) return range;
  }
  return fail(
      "the range from event {} to {} is empty: it has no pass, draw, dispatch, copy or clear; choose another "
      "from `gpuwhy events`",
      std::to_underlying(range.first), std::to_underlying(range.last));
}

Result<Range> range_behind_pixel(const Capture& capture, const Args& args) {
  if (args.has("end")) return fail("--end and --pixel contradict each other; say when to read the pixel with --event");
  TRY(pixel_in(args, "pixel"));
  Range range{.last = TRY(find_image_part(capture, args)).event.id};
  if (args.has("frame")) range.first = std::max(range.first, TRY(find_frame(capture, args)).first_event);
  if (const auto start = args.integer("start")) range.first = TRY(capture.event(EventId{*start})).id;
  if (range.first <= range.last) return range;
  return fail("the range is reversed, as it starts at event {} and the pixel is read at {}; give an earlier --start",
              std::to_underlying(range.first), std::to_underlying(range.last));
}

class Trimming {
 public:
  Trimming(const Request& request, Range range, const Path& folder)
      : request_(request),
        args_(request.args),
        range_(range),
        output_(*args_.text("output")),
        journal_(folder / "journal"),
        renewed_(folder / "renewed"),
        draft_(folder / "capture") {}

  Result<Answer> run() {
    for (const std::string_view attempt : trim_attempts) {
      if (attempt == "resources" && !args_.has("pixel")) continue;
      const std::string fault = TRY(try_out(attempt));
      if (fault.empty()) break;
      notes_.push_back(fault);
    }
    TRY(InterruptGuard::check());
    Answer answer{TRY(report()), verified_ == false};
    TRY(replace_file(draft_, output_));
    return answer;
  }

 private:
  // A step's arguments: these, and those of ours that it has too.
  Result<Json> ask(const Operation& step, Json own, const Params& shared) const {
    for (const Param& param : shared) {
      if (args_.has(param.name)) own[param.name] = args_.values()[param.name];
    }
    // The first step has given the notes on what the capture lacks.
    const Front quiet{.progress = [&](std::string_view line) {
      if (&step == &trim_drafting() || !line.starts_with("note: ")) request_.front.progress(line);
    }};
    return TRY(run_in_worker(step, TRY(Args::check(step.params, own)), quiet)).data;
  }

  Result<void> import(const Path& journal) {
    std::error_code ignored;
    std::filesystem::remove(draft_, ignored);
    const std::string what = args_.has("pixel") ? std::format("what pixel {} needs of ", *args_.text("pixel")) : "";
    const std::string note = std::format(
        "trimmed to {}events {} to {} of {}; what these do not read is left out, and its pictures are from "
        "a replay",
        what, json_text(drafted_["first"]), std::to_underlying(range_.last),
        Path(*args_.text("file")).filename().string());
    return trim::finish({request_.workspace->capture(), *args_.text("file"), events_, note, output_}, journal, draft_);
  }

  // Of the last event up to this one that is kept.
  [[nodiscard]] EventId trimmed_up_to(EventId event) const {
    const auto after = std::ranges::upper_bound(events_, event, {}, &trim::EventRun::original);
    if (after == events_.begin()) return EventId{1};
    const trim::EventRun& run = *std::prev(after);
    return trim::trimmed_id(events_, event).value_or(EventId{std::to_underlying(run.trimmed) + run.count - 1});
  }

  Result<Json> check(bool renews) {
    Json flags = drafted_.value("flags", Json::object());
    const Json& kept = drafted_["kept"];
    if (!flags.empty())
      flags["event"] = pixel_event_ = trimmed_up_to(kept.empty() ? range_.last : kept.back()["event"].get<EventId>());
    flags.update({{"file", draft_}, {"journal", journal_}, {"renewed", renews ? Json(renewed_) : Json()}});
    Params shared = device_params();
    std::erase_if(shared, [](const Param& param) { return param.name == "replace"; });
    return ask(trim_checking(), flags, shared);
  }

  // Gives what is wrong with the attempt, if anything is.
  Result<std::string> try_out(std::string_view attempt) {
    const bool is_last = attempt == trim_attempts.back();
    const std::string_view way = !args_.has("pixel")
                                     ? (is_last ? "with all contents" : "with only the contents that it reads")
                                 : attempt == "texels"    ? "following single texels"
                                 : attempt == "resources" ? "following whole resources"
                                                          : "with every event up to the pixel";
    std::error_code ignored;
    for (const Path& old : {journal_, renewed_}) std::filesystem::remove(old, ignored);
    attempt_ = attempt;
    drafted_ = TRY(ask(trim_drafting(),
                       {{"first", range_.first}, {"last", range_.last}, {"attempt", attempt}, {"journal", journal_}},
                       trim_drafting().params));
    if (drafted_.contains("obstacle"))
      return std::format("{} failed: {}", way, drafted_["obstacle"].get<std::string>());
    events_.clear();
    for (const Json& run : drafted_["event_map"]) events_.push_back({run["event"], run["trimmed_event"], run["count"]});
    TRY(import(journal_));
    if (drafted_["has_results"] == false) {
      notes_.push_back("it holds the work that crashed, so it was not replayed and has nothing to verify against");
      return "";
    }
    // The rest of the picture is not the original's, so it can only be compared with a replay of its own.
    const bool renews = args_.has("pixel") && !is_last;
    Result<Json> checked = check(renews);
    TRY(InterruptGuard::check());
    if (!checked && is_last) return std::unexpected(checked.error());
    if (!checked) return std::format("{} failed: {}", way, checked.error().message);
    verified_ = args_.has("pixel") ? Json((*checked)["bytes"] == drafted_["bytes"]) : (*checked)["verified"];
    if (verified_ == false) return std::format("{}, the replay differed from the original's", way);
    if (!args_.has("pixel") && !is_last && (*checked)["has_undefined"] == true)
      return "whole contents are kept, as the results depend on memory that the range does not define";
    if (renews) TRY(import(renewed_));
    return "";
  }

  static Result<Json> size_of(const Capture& capture, const Path& file) {
    Json counts = TRY(capture.meta("summary"))["counts"];
    std::error_code ignored;
    return Json{{"bytes", file_size(file, ignored)}, {"counts", std::move(counts)}};
  }

  Result<Json> report() {
    Json answer{{"file", output_.string()}, {"start", drafted_["first"]}, {"end", range_.last}};
    answer.update(TRY(size_of(TRY(Capture::open(draft_)), draft_)));
    answer["original"] = TRY(size_of(request_.workspace->capture(), *args_.text("file")));
    answer["verified"] = verified_;
    for (const Json& note : drafted_["notes"]) notes_.push_back(note);
    if (args_.has("pixel")) TRY(report_pixel(answer));
    answer["event_map"] = std::move(drafted_["event_map"]);
    answer["notes"] = notes_;
    if (drafted_.contains("capture_lacks")) answer["capture_lacks"] = drafted_["capture_lacks"];
    return answer;
  }

  Result<void> report_pixel(Json& answer) {
    const Json flags = drafted_["flags"];
    answer["pixel"] = {{"at", TRY(pixel_in(args_, "pixel"))},
                       {"resource", TRY(reference_to(request_.workspace->capture(), flags["resource"]))},
                       {"aspect", flags.contains("depth")     ? "depth"
                                  : flags.contains("stencil") ? "stencil"
                                                              : "color"},
                       {"mip", flags["mip"]},
                       {"layer", flags["layer"]},
                       {"sample", flags["sample"]},
                       {"event", range_.last},
                       {"trimmed_event", pixel_event_ != EventId{0} ? Json(pixel_event_) : Json()},
                       {"value", drafted_["value"]}};
    answer["precision"] = attempt_;
    for (Json& one : drafted_["kept"]) one["trimmed_event"] = or_null(trim::trimmed_id(events_, one["event"]));
    answer["kept"] = std::move(drafted_["kept"]);
    const int64_t draws = answer["counts"]["draws"];
    const int64_t all = answer["original"]["counts"].value("draws", 0);
    if (attempt_ != "range" && draws > 1 && 2 * draws >= all) {
      const bool is_exact = attempt_ == "texels" && drafted_["widened"] == false;
      notes_.push_back(
          std::format("{} of the {} draws remain, since each writes the pixel or something that {} on the way to it{}",
                      draws, all, is_exact ? "is read" : "may be read",
                      is_exact ? "" : "; a pixel of an earlier pass, chosen with --event, may need fewer"));
    }
    return {};
  }

  const Request& request_;
  const Args& args_;
  Range range_;
  Path output_;
  Path journal_;
  Path renewed_;
  Path draft_;
  Json notes_ = Json::array();

  // Of the last attempt.
  std::string_view attempt_;
  Json drafted_;
  std::vector<trim::EventRun> events_;
  EventId pixel_event_{};
  Json verified_;
};

Result<Answer> trim_capture(const Request& request) {
  const Args& args = request.args;
  const Capture& capture = request.workspace->capture();
  const Path output = *args.text("output");
  std::vector<Path> inputs{*args.text("file")};
  for (const std::string& text : args.texts("replace")) inputs.push_back(TRY(replacement_request_in(text)).source);
  if (std::ranges::any_of(inputs, [&](const Path& input) { return launch::same_file(output, input); }))
    return fail("{} is an input, which `trim` never changes; give -o another name", output.string());
  const Range range = TRY(args.has("pixel") ? range_behind_pixel(capture, args) : range_in(capture, args));

  const InterruptGuard guard;
  const TemporaryFolder folder = TRY(TemporaryFolder::beside(output));
  return Trimming(request, range, folder.path()).run();
}

}  // namespace

Operations trim_operations() {
  const Params own{
      {.name = "output",
       .type = Type::path,
       .value = "FILE",
       .help = "the capture to write",
       .required = true,
       .letter = 'o'},
      {"start", Type::integer, "ID", "the first event to keep (default: the capture's first)"},
      {"end", Type::integer, "ID", "the last, with all that a marker or a submit holds (default: the capture's last)"},
      {"event", Type::integer, "ID", "keep this event with all that it holds; with --pixel, read that just after it"},
      {"marker", Type::text, "GLOB", "likewise for the last marker of this name or path"},
      {"frame", Type::integer, "N", "likewise for this frame, by the program's count"},
      {"pixel", Type::text, "X,Y", "keep only what this pixel depends on"}};
  Params targets = what_params();
  std::erase_if(targets, [](const Param& param) { return param.name == "frame"; });
  return {
      {.name = "trim",
       .summary = "Write a smaller capture of some events, or of what one pixel depends on",
       .details =
           "It holds those events and the objects, contents and descriptors that they use. A range may start or "
           "end inside a pass. Objects keep their ids, and events are numbered anew. The new capture is replayed, "
           "and the exit status is 1 if it does not give the original's results. An existing output file is "
           "replaced only by a complete one.",
       .returns =
           "`file`, `start`, `end`, `bytes`, `counts`, `original` (`bytes`, `counts`), `verified` (null if there "
           "was nothing to compare), `event_map[]` (runs of `count` events, from `event` in the original and "
           "`trimmed_event` in the new), `notes[]`; with `--pixel`: `pixel` (`at`, `resource`, `aspect`, `mip`, "
           "`layer`, `sample`, `event`, `trimmed_event`, `value`), `precision` (`texels`, `resources` or "
           "`range`), `kept[]` (`event`, `trimmed_event`, `kind`, `name`, `path`, `resource`, `read_by`, `why`)",
       .needs = Needs::capture,
       .params = own + targets + device_params(),
       .handler = trim_capture},
  };
}

}  // namespace gpuwhy::ops
