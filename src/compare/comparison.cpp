#include "compare/comparison.h"

#include "compare/causes.h"
#include "compare/pixels.h"
#include "compare/structure.h"
#include "compare/timing.h"
#include "compare/verdict.h"
#include "image/encode.h"
#include "replay/read.h"
#include "webgpu/forms.h"

namespace gpuwhy::compare {
namespace {

using capture::Capture;
using capture::Frame;

// Timing takes eight replays of each capture.
constexpr size_t most_draws_timed_unasked = 10'000;

class Comparison {
 public:
  Comparison(Sides sides, const Options& options) : sides_(sides), options_(options) {}

  Result<Json> run() {
    TRY(choose_frames());
    Both<Outline> own;
    for (const size_t side : both_sides) own[side] = TRY(outline_of(side, sides_[side]->capture()));
    const double similarity = similarity_of({own.data(), &own[1]});
    answer_ = {{"same", false},
               {"related", similarity >= least_related_similarity},
               {"similarity", similarity},
               {"replayed", false},
               {"complete", false},
               {"pixels", nullptr},
               {"file", nullptr},
               {"first_divergence", nullptr}};
    for (const char* list : {"added_passes", "removed_passes", "changed_passes"}) answer_[list] = Json::array();
    answer_["timing"] = nullptr;
    if (answer_["related"] == true || options_.even_if_unrelated) {
      TRY(compare_all(own));
    } else {
      notes_.emplace_back(
          "the captures are unrelated, as they share too few shaders, markers and draws; --anyway compares them");
    }
    if (!options_.picture.empty() && answer_["file"].is_null()) notes_.emplace_back("no picture was written");
    answer_["notes"] = notes_;
    return std::move(answer_);
  }

 private:
  Result<void> choose_frames() {
    Both<std::vector<Frame>> all;
    for (const size_t side : both_sides) all[side] = TRY(sides_[side]->capture().frames()).items;
    const bool whole = !options_.frames && (all[0].size() == all[1].size() || all[0].empty() || all[1].empty());
    for (const size_t side : both_sides) {
      if (whole) continue;
      // An export that repeats one frame has the mean of its times under the first.
      const bool repeats = member(TRY(sides_[side]->capture().meta("summary")), "frame_rule") == "repeats";
      chosen_[side] = repeats ? 0 : all[side].size() - 1;
      if (!options_.frames) continue;
      const int64_t number = (*options_.frames)[side];
      chosen_[side] = std::ranges::find(all[side], number, &Frame::number) - all[side].begin();
      if (chosen_[side] == all[side].size()) {
        return fail("frame {} is not in {}; list those that are with `gpuwhy frames`", number, side == 0 ? "A" : "B");
      }
    }
    if (!whole && !options_.frames) {
      notes_.push_back(
          std::format("A and B have {} and {} frames, so one of each was compared; choose them with --frames",
                      all[0].size(), all[1].size()));
    }
    return {};
  }

  // Of the file, or of what is replayed for it.
  [[nodiscard]] Result<std::vector<Frame>> frames_of(size_t side, const Capture& capture) const {
    return TRY(capture.frames(chosen_[side] != absent ? capture::Page{static_cast<int64_t>(chosen_[side]), 1}
                                                      : capture::Page{}))
        .items;
  }

  [[nodiscard]] Result<Outline> outline_of(size_t side, const Capture& capture) const {
    return Outline::of(capture, chosen_[side] != absent ? TRY(frames_of(side, capture)) : std::vector<Frame>());
  }

  Result<void> compare_all(const Both<Outline>& own) {
    path_ = align_with_moves(own[0].keys, own[1].keys);
    Both<const Capture*> replayed{};
    for (const size_t side : both_sides) replayed[side] = options_.replays ? TRY(sides_[side]->replayed()) : nullptr;
    const bool replays = replayed[0] != nullptr && replayed[1] != nullptr;
    answer_["replayed"] = replays;
    if (replays) {
      TRY(compare_replays(own, replayed));
    } else {
      notes_.emplace_back(options_.replays ? "an export cannot be replayed, so outputs and state were not compared"
                                           : "without a replay, outputs and state were not compared");
      TRY(compare_pictures({&sides_[0]->capture(), &sides_[1]->capture()}, false));
    }
    const PassChanges passes = compare_passes({own.data(), &own[1]}, path_);
    answer_.update(
        {{"added_passes", passes.added}, {"removed_passes", passes.removed}, {"changed_passes", passes.changed}});
    if (passes.reordered) notes_.emplace_back("some passes run in another order");
    add_timing(own, passes, replays);

    // Other draws that give the same results, or a replay's other times, are no failure.
    const Json& timing = answer_["timing"];
    const bool stored_times_differ = member(timing, "timed_by") != "replay" && !member(timing, "changes").empty();
    answer_["same"] = answer_["first_divergence"].is_null() && !pictures_differ_ && passes.added.empty() &&
                      passes.removed.empty() && (replays || (passes.changed.empty() && !stored_times_differ));
    return {};
  }

  Result<void> compare_replays(const Both<Outline>& own, Both<const Capture*> replayed) {
    Both<Outline> twins;
    Both<const Outline*> outlines{own.data(), &own[1]};
    for (const size_t side : both_sides) {
      if (replayed[side] == &sides_[side]->capture()) continue;
      twins[side] = TRY(outline_of(side, *replayed[side]));
      outlines[side] = &twins[side];
    }
    const Sweep sweep = TRY(find_divergence(sides_, outlines));
    std::ranges::copy(sweep.notes, std::back_inserter(notes_));
    answer_["complete"] = sweep.notes.empty();
    if (outlines[0] == own.data() && outlines[1] == &own[1]) path_ = sweep.path;
    if (sweep.divergence) answer_["first_divergence"] = TRY(describe_divergence(sides_, sweep, *sweep.divergence));
    const std::optional<Both<Frame>> frames = TRY(compare_pictures(replayed, true));
    if (!sweep.divergence && frames && pictures_differ_ && member(answer_["pixels"], "changed") != 0)
      answer_["first_divergence"] = TRY(describe_leftover(sides_, sweep, *frames));
    if (!pictures_differ_) TRY(check_against_program());
    return {};
  }

  Result<std::optional<image::Picture>> stored_picture(size_t side, const Frame& frame) const {
    if (TRY(webgpu::is_webgpu(sides_[side]->capture()))) return browser_picture(*sides_[side], frame);
    return replay::produced_picture(sides_[side]->capture(), frame);
  }

  // Two replays on one device hide what two drivers did differently.
  Result<void> check_against_program() {
    Both<std::optional<image::Picture>> stored;
    for (const size_t side : both_sides) {
      const std::vector<Frame> frames = TRY(frames_of(side, sides_[side]->capture()));
      if (!frames.empty()) stored[side] = TRY(stored_picture(side, frames.back()));
    }
    auto& [a, b] = stored;
    if (!a || !b || a->width != b->width || a->height != b->height) return {};
    const Json changed = TRY(compare_pixels({*std::move(a), *std::move(b)}, true, false)).about["changed"];
    if (changed == 0) return {};
    notes_.push_back(
        std::format("the replays agree, but the programs' own pictures differ in {} pixels, so the cause is the "
                    "device, undefined behaviour or data that a file lacks; see them with --no-replay, and check each "
                    "file with `gpuwhy replay --verify`",
                    json_text(changed)));
    pictures_differ_ = true;
    return {};
  }

  // Gives the first frames that differ, or else the last that have pictures.
  Result<std::optional<Both<Frame>>> compare_pictures(Both<const Capture*> captures, bool replays) {
    const std::vector<Frame> first = TRY(frames_of(0, *captures[0]));
    const std::vector<Frame> second = TRY(frames_of(1, *captures[1]));
    std::optional<Both<Frame>> compared;
    image::Picture shown;
    for (size_t index = 0; index < std::min(first.size(), second.size()) && !pictures_differ_; ++index) {
      const Both<Frame> frames{first[index], second[index]};
      Both<std::optional<image::Picture>> read;
      for (const size_t side : both_sides)
        read[side] = TRY(replays ? replayed_picture(*sides_[side], frames[side]) : stored_picture(side, frames[side]));
      auto& [a, b] = read;
      if (a.has_value() != b.has_value()) {
        notes_.push_back(std::format("only {} has a final picture to compare", a ? "A" : "B"));
        answer_["complete"] = false;
        // One frame shows something, and the other what is undefined.
        pictures_differ_ = replays && frames[0].image && frames[1].image;
      }
      if (!a || !b) continue;
      compared = frames;
      if (a->width != b->width || a->height != b->height) {
        notes_.push_back(std::format("the final pictures have other sizes, {}x{} and {}x{}", a->width, a->height,
                                     b->width, b->height));
        pictures_differ_ = true;
        answer_["pixels"] = nullptr;
        return compared;
      }
      const auto shown_image = TRY(captures[0]->object(frames[0].image.value_or(ObjectId{0})));
      const bool presented = shown_image && shown_image->properties.contains("swapchain");
      PixelChanges changes = TRY(compare_pixels({*std::move(a), *std::move(b)}, presented, !options_.picture.empty()));
      pictures_differ_ = changes.about["changed"] != 0;
      answer_["pixels"] = std::move(changes.about);
      for (const size_t side : both_sides) {
        const std::optional<int64_t>& number = frames[side].number;
        answer_["pixels"]["frames"][side_names[side]] = number ? Json(*number) : Json();
      }
      shown = std::move(changes.shown);
    }
    if (shown.bytes.empty()) return compared;
    TRY(write_file(options_.picture, TRY(image::encode_png(shown)).bytes));
    answer_["file"] = options_.picture.string();
    return compared;
  }

  void add_timing(const Both<Outline>& own, const PassChanges& passes, bool replays) {
    size_t draws = 0;
    for (const Unit& unit : own[0].units) draws += unit.members.size();
    if (options_.times == false || passes.pairs.empty()) return;
    if (!options_.times && (!options_.replays || (replays && draws > most_draws_timed_unasked))) {
      notes_.emplace_back("times were not compared, as that takes many replays; ask for it with --timing");
      return;
    }
    Both<Json> arguments{Json::object(), Json::object()};
    for (const size_t side : both_sides) {
      if (options_.frames) arguments[side]["frame"] = (*options_.frames)[side];
    }
    const Result<Json> timing = compare_timing(sides_, passes.pairs, arguments);
    if (timing) answer_["timing"] = *timing;
    if (!timing) notes_.push_back("times were not compared: " + timing.error().message);
  }

  Sides sides_;
  const Options& options_;
  Both<size_t> chosen_{absent, absent};  // the place of the one frame, if it is not all of them
  std::vector<Pairing> path_;            // of the files' own units
  bool pictures_differ_ = false;
  Json answer_;
  std::vector<std::string> notes_;
};

}  // namespace

Result<Json> compare_captures(Sides sides, const Options& options) {
  return Comparison(sides, options).run();
}

Result<Json> compare_events(Sides sides, Both<EventId> events, bool same_run, bool replays) {
  Json answer{{"same", false}};
  for (const size_t side : both_sides) {
    answer[side_names[side]] = TRY(brief_event(sides[side]->capture(), events[side]));
    replays = replays && TRY(sides[side]->replayed()) != nullptr;
  }
  const Causes causes = TRY(find_causes(sides, {events, same_run, replays}));
  answer.update({{"same", causes.total == 0},
                 {"differences", causes.list},
                 {"total", causes.total},
                 {"missing", causes.missing}});
  return answer;
}

}  // namespace gpuwhy::compare
