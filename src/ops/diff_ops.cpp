// What differs between two captures, or two events.

#include "base/tool.h"
#include "compare/comparison.h"
#include "ops/device_job.h"
#include "ops/diff_sides.h"
#include "ops/recordings/recordings.h"
#include "ops/spot.h"
#include "ops/table.h"

namespace gpuwhy::ops {
namespace {

Result<std::optional<compare::Both<int64_t>>> number_pair_in(const Args& args, std::string_view name) {
  const std::optional<std::string> text = args.text(name);
  if (!text) return std::nullopt;
  if (const auto numbers = parse_numbers<int64_t, 2>(*text)) return numbers;
  return fail("--{} cannot be `{}`; give two numbers, such as 12,40", name, *text);
}

Result<compare::Options> diff_options_in(const Args& args) {
  for (const std::string_view other : {"frames", "timing", "anyway"}) TRY(args.at_most_one({"events", other}));
  TRY(args.at_most_one({"timing", "no_timing"}));
  compare::Options options{.frames = TRY(number_pair_in(args, "frames")),
                           .replays = !args.has("no_replay"),
                           .even_if_unrelated = args.has("anyway"),
                           .picture = args.text("output").value_or("")};
  if (args.has("timing") || args.has("no_timing")) options.times = args.has("timing");
  if (!args.has("other") && !args.has("events") && !args.has("frames"))
    return fail("there is nothing to compare it with; name a second file, or give --events A,B or --frames A,B");
  if (!options.picture.empty() && lower_case(options.picture.extension().string()) != ".png")
    return fail("the picture of changes is a PNG; end the name of {} in .png", options.picture.string());
  return options;
}

void add_side_notes(const compare::Both<std::vector<std::string>>& notes, Json& answer) {
  for (const size_t side : compare::both_sides) {
    for (const std::string& note : notes[side]) {
      const bool of_both = std::ranges::contains(notes[1 - side], note);
      if (of_both && side == 1) continue;
      answer["notes"].push_back(std::format("{}: {}", of_both ? "A and B" : side == 0 ? "A" : "B", note));
    }
  }
}

// Zeros in place of missing data make other draws give the same picture.
void doubt_likeness(Json& answer) {
  answer["complete"] = false;
  if (!answer["changed_passes"].empty()) answer["same"] = false;
}

Result<Answer> diff(const Request& request) {
  const Args& args = request.args;
  const compare::Options options = TRY(diff_options_in(args));
  const auto events = TRY(number_pair_in(args, "events"));
  const TemporaryFolder scratch = TRY(TemporaryFolder::beside(std::filesystem::absolute(temporary_root()) / "diff"));

  // Each of the many questions would repeat the same notes.
  compare::Both<std::vector<std::string>> notes;
  const auto front_for = [&](size_t side) {
    return Front{.progress = [&, side](std::string_view line) {
      constexpr std::string_view start = "note: ";
      if (!line.starts_with(start)) return request.front.progress(line);
      line.remove_prefix(start.size());
      if (!std::ranges::contains(notes[side], line)) notes[side].emplace_back(line);
    }};
  };
  const Path first = args.text("file").value_or("");
  // A trace is opened by frames.
  const auto file_of = [&](size_t side) {
    const std::string file = side == 0 ? first.string() : args.text("other").value_or(first);
    return with_chosen_frame(file, options.frames ? std::optional((*options.frames)[side]) : std::nullopt);
  };
  const auto a = TRY(open_side(file_of(0), args, front_for(0), scratch.path()));
  const auto b = TRY(open_side(file_of(1), args, front_for(1), scratch.path()));
  Json answer = TRY(events ? compare::compare_events({a.get(), b.get()},
                                                     {capture::EventId{(*events)[0]}, capture::EventId{(*events)[1]}},
                                                     !args.has("other"), options.replays)
                           : compare::compare_captures({a.get(), b.get()}, options));
  if (events) answer["notes"] = Json::array();
  if (events && args.has("output")) {
    answer["file"] = nullptr;
    answer["notes"].push_back("no picture was written, as --events compares no pixels");
  }
  add_side_notes(notes, answer);
  if (answer.contains("complete") && !(a->is_exact() && b->is_exact())) doubt_likeness(answer);
  const bool differs = answer["same"] != true;
  return Answer{std::move(answer), differs};
}

}  // namespace

Operations diff_operations() {
  Params params{
      {"file", Type::path, "A", "the capture that is right, or older", true, true},
      {"other", Type::path, "B", "the capture to compare it with (default: the same one)", true},
      {.name = "output",
       .type = Type::path,
       .value = "FILE",
       .help = "a .png to write, with the changed pixels in colour",
       .letter = 'o'},
      {"events", Type::text, "A,B", "compare all that these two draws, dispatches or copies run with"},
      {"frames", Type::text, "A,B", "compare only these two frames, by their numbers in `frames`"},
      {"timing", Type::flag, "", "compare the times of passes even in a frame of over 10,000 draws"},
      {"no_timing", Type::flag, "", "do not compare times"},
      {"no_replay", Type::flag, "", "use no device: compare the structure, and the pictures that the programs made"},
      {"anyway", Type::flag, "", "compare even captures that seem unrelated"}};
  std::ranges::copy_if(device_params(), std::back_inserter(params),
                       [](const Param& one) { return one.name != "replace" && one.name != "partial"; });
  return {
      {.name = "diff",
       .summary = "Show what changed between two captures: pixels, the first event whose output differs, and why",
       .details =
           "Events are paired by structure, so handles, addresses and the order of threads do not count. Exports "
           "are compared by their passes, draws and times. The exit status is 1 unless `same` is true.",
       .returns =
           "`same`, `related`, `similarity`, `replayed`, `complete` (no output was left out); `pixels` (`changed`, "
           "`largest`, `first`, `box`, `width`, "
           "`height`, `frames`); `file`; `first_divergence` (`event`, `name` and `path`, in A where it has the event, "
           "and the same under `a` and `b`; `why`, `certainty`, `output`, `causes[]` with `kind`, `name`, `a` and `b`, "
           "`other_differences[]`, `missing[]`), or null; `added_passes[]`, `removed_passes[]`, `changed_passes[]`; "
           "`timing` (`timed_by`, `frame_ms`, `compared`, `changes[]`); `notes[]`. With `events`: `same`, `a`, `b`, "
           "`differences[]` like `causes[]`, `total`, `missing[]`, `notes[]`",
       .params = params,
       .handler = diff}};
}

}  // namespace gpuwhy::ops
