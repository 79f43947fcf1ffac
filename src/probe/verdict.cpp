#include "probe/verdict.h"

#include "probe/coverage.h"
#include "probe/debug_run.h"

namespace gpuwhy::probe {
namespace {

using analysis::How;
using capture::EventId;
using image::Picture;
using Outcome = Verdict::Outcome;

constexpr size_t pixels_tried = 4;

std::string_view spelling(VkCompareOp compare) {
  constexpr auto names = std::to_array<std::string_view>(
      {"NEVER", "LESS", "EQUAL", "LESS_OR_EQUAL", "GREATER", "NOT_EQUAL", "GREATER_OR_EQUAL", "ALWAYS"});
  return names[std::min<size_t>(compare, names.size() - 1)];
}

// The pixels that `keep` accepts, given whether they are the same in both pictures.
Coverage where(const Picture& a, const Picture& b, const std::function<bool(uint32_t x, uint32_t y, bool same)>& keep) {
  Coverage found{a.width, a.height, Words(round_up(uint64_t{a.width} * a.height, 32) / 32)};
  const size_t size = a.bytes.size() / a.width / a.height;
  for (uint64_t place = 0; place < uint64_t{a.width} * a.height; ++place) {
    const bool same = std::memcmp(&a.bytes[place * size], &b.bytes[place * size], size) == 0;
    if (keep(place % a.width, place / a.width, same)) found.bits[place / 32] |= 1U << place % 32;
  }
  return found;
}

uint64_t count_of(const Coverage& coverage) {
  uint64_t count = 0;
  for (const uint32_t word : coverage.bits) count += std::popcount(word);
  return count;
}

class Inquiry {
 public:
  Inquiry(replay::Replayer& replayer, PlannedDraw draw)
      : replayer_(replayer), draw_(std::move(draw)), setup_(*draw_.setup), state_(setup_.state) {}

  Result<Verdict> run() {
    TRY(count_primitives());
    if (state_.rasterizer_discard) {
      conclude(Outcome::not_rasterized, "rasterizer discard is on, so its primitives go no further");
    } else if (TRY(count_samples())) {
      TRY(follow_writes());
    }
    return std::move(verdict_);
  }

 private:
  void conclude(Outcome outcome, std::string why) {
    verdict_.outcome = outcome;
    verdict_.why = std::move(why);
  }

  // What only adds detail must not cost the verdict.
  template <class T>
  Result<std::optional<T>> optional(Result<T> result) {
    if (result) return *std::move(result);
    if (!replayer_.is_sound()) return std::unexpected(result.error());
    verdict_.notes.push_back(result.error().message);
    return std::nullopt;
  }

  Result<void> count_primitives() {
    const std::optional<Transformed> all = TRY(optional(transform(replayer_, draw_)));
    if (all) {
      const Census& census = verdict_.primitives.emplace(take_census(*all, state_));
      if (all->kept < all->primitives)
        verdict_.notes.push_back(
            std::format("only the first {} of {} primitives are counted", all->kept, all->primitives));
      if (census.inside_out) {
        verdict_.notes.emplace_back(
            "it looks inside out: the faces that are drawn lie behind those that are culled, so its winding or the "
            "front face may be reversed");
      }
      if (all->kept > 0) suspect_ = all->numbers(census.first_not_finite);
    }
    if (!setup_.program->has_stage(VK_SHADER_STAGE_VERTEX_BIT)) return {};
    const auto work = TRY(analysis::WorkState::at(replayer_.capture(), draw_.event));
    if (std::optional<VertexFetch> fetch = TRY(optional(VertexFetch::open(replayer_, *work))))
      std::ranges::copy(fetch->problems(), std::back_inserter(verdict_.notes));
    return {};
  }

  // False if none is left.
  Result<bool> count_samples() {
    struct Test {
      std::string_view name;
      Outcome outcome;
      bool applies;
      bool Changes::* kept = nullptr;
    };
    const bool shaded = setup_.program->has_stage(VK_SHADER_STAGE_FRAGMENT_BIT);
    Changes changes;
    bool scissored = false;
    for (const Test& test : {
             Test{"rasterization", Outcome::degenerate, true},
             Test{"culling", Outcome::culled, state_.cull != 0, &Changes::culling},
             Test{"scissor", Outcome::scissored, true},
             Test{"sample-mask", Outcome::sample_masked, state_.sample_mask != ~0U, &Changes::sample_mask},
             Test{"shader", Outcome::discarded, shaded, &Changes::alpha_to_coverage},
             Test{"depth-bounds", Outcome::depth_bounds_rejected, state_.bounds_test, &Changes::depth_bounds},
             Test{"stencil", Outcome::stencil_rejected, state_.stencil_test, &Changes::stencil},
             Test{"depth", Outcome::depth_rejected, state_.depth_test, &Changes::depth},
         }) {
      if (!test.applies) continue;
      const Changes earlier = changes;
      const bool was_scissored = std::exchange(scissored, scissored || test.outcome == Outcome::scissored);
      if (test.kept != nullptr) changes.*test.kept = true;
      if (test.outcome == Outcome::discarded) changes.fragment = Changes::Fragment::late_tests;
      TRY(replayer_.seek(before(draw_.event)));
      const uint64_t samples = TRY(Prober::of(replayer_).count(
          {&draw_, 1}, changes, scissored ? std::nullopt : std::optional(setup_.pass.area)))[0];
      verdict_.stages.push_back({test.name, samples});
      if (samples > 0) continue;
      if (test.outcome == Outcome::degenerate) {
        TRY(blame_primitives());
      } else {
        TRY(find_pixel(earlier, was_scissored));
        TRY(blame_test(test.outcome));
      }
      return false;
    }
    TRY(find_pixel(changes, true));
    return true;
  }

  Result<void> find_pixel(Changes changes, bool scissored) {
    changes.empty_shader = changes.fragment == Changes::Fragment::none;
    for (const uint32_t layer : layers_of(setup_.pass)) {
      const std::optional<Coverage> coverage = TRY(optional(coverage_of(replayer_, draw_, changes, layer, scissored)));
      if (!coverage) return {};
      for (const VkOffset2D pixel : coverage->some(1)) verdict_.pixel = pixel;
      if (!verdict_.pixel) continue;
      layer_ = layer;
      break;
    }
    return {};
  }

  Result<void> blame_primitives() {
    if (!verdict_.primitives) {
      conclude(Outcome::off_screen, "it covers no sample: its primitives are off screen, have no area, or are none");
      return {};
    }
    const Census& census = *verdict_.primitives;
    const uint64_t clipped = census.behind + census.outside + census.too_near + census.too_far;
    const VkExtent2D& size = setup_.pass.area.extent;
    const std::string extent =
        census.low[0] > census.high[0]
            ? ""
            : std::format("; its corners lie from {:.6g},{:.6g} to {:.6g},{:.6g} in a target of {}x{}", census.low[0],
                          census.low[1], census.high[0], census.high[1], size.width, size.height);
    const VkOffset2D& start = setup_.pass.area.offset;
    const bool beside = census.high[0] < start.x || census.high[1] < start.y ||
                        census.low[0] > start.x + static_cast<double>(size.width) ||
                        census.low[1] > start.y + static_cast<double>(size.height);
    if (census.total == 0) {
      conclude(Outcome::empty, setup_.conditional ? "it gives no primitive; conditional rendering may skip it"
                                                  : "it gives no primitive: see its counts with `gpuwhy state`");
      return {};
    }
    if (census.not_finite * 2 >= census.total) {
      conclude(Outcome::not_finite, std::format("{} of its {} primitives have a position that is NaN or infinite",
                                                census.not_finite, census.total));
    } else if (census.degenerate * 2 > census.total) {
      conclude(Outcome::degenerate,
               std::format("{} of its {} primitives have no area{}", census.degenerate, census.total, extent));
    } else if (clipped >= census.kept + census.culled || beside) {
      const uint64_t most = std::max({census.behind, census.outside, census.too_near, census.too_far});
      conclude(Outcome::off_screen, std::format("it is {}{}",
                                                most == census.outside    ? "outside the view"
                                                : most == census.behind   ? "behind the eye, where w is not above 0"
                                                : most == census.too_near ? "nearer than the near plane"
                                                                          : "beyond the far plane",
                                                extent));
    } else {
      conclude(Outcome::degenerate, "its primitives are too small or thin to cover a sample" + extent);
    }
    if (suspect_) verdict_.line = TRY(optional(position_line(*suspect_))).value_or(std::nullopt);
    return {};
  }

  Result<std::optional<SourceLine>> position_line(const Transformed::Numbers& numbers) {
    constexpr uint64_t page = 4096;
    const auto runner = TRY(ShaderRunner::open(replayer_, draw_.event, VK_SHADER_STAGE_VERTEX_BIT));
    VertexFetch fetch = TRY(VertexFetch::open(replayer_, runner->work()));
    if (numbers.draw_index >= fetch.draws().size()) return std::nullopt;
    const Subdraw draw = fetch.draws()[numbers.draw_index];
    for (uint64_t first = 0; first < draw.count; first += page) {
      const std::vector<FetchedVertex> some =
          TRY(fetch.fetch(numbers.draw_index, 0, first, std::min(page, draw.count - first)));
      const auto found = std::ranges::find_if(some, [&](const FetchedVertex& one) {
        return one.status == FetchedVertex::Status::fetched && one.vertex_index == numbers.vertex_index;
      });
      if (found == some.end()) continue;
      const VertexNumber number{first + (found - some.begin()), numbers.instance_index - draw.base_instance,
                                numbers.draw_index};
      const auto position =
          built_in_product(TRY(runner->run_untraced(TRY(vertex_subject(*runner, fetch, number)).subject)),
                           std::to_underlying(spv::BuiltIn::Position));
      if (!position) break;
      const interpreter::Place& place = position->not_finite ? position->not_finite->place : position->place;
      verdict_.why +=
          std::format("; see `gpuwhy debug --event {} --vertex {}`", std::to_underlying(draw_.event), number.vertex);
      return SourceLine{place, runner->source_at(place)};
    }
    return std::nullopt;
  }

  Result<void> blame_test(Outcome outcome) {
    const uint64_t samples = verdict_.stages[verdict_.stages.size() - 2].samples;
    switch (outcome) {
      case Outcome::culled: blame_culling(); return {};
      case Outcome::scissored: {
        const VkRect2D scissor = state_.scissors.empty() ? VkRect2D{} : state_.scissors[0];
        conclude(outcome, std::format("all of it lies outside the scissor, which is {}x{} at {},{}",
                                      scissor.extent.width, scissor.extent.height, scissor.offset.x, scissor.offset.y));
        return {};
      }
      case Outcome::sample_masked:
        conclude(outcome, std::format("the sample mask is {:#x}, which drops every sample", state_.sample_mask));
        return {};
      case Outcome::discarded: return blame_shader(samples);
      case Outcome::depth_bounds_rejected:
        conclude(outcome,
                 std::format("the depth under it is outside the bounds {} to {}", state_.bounds[0], state_.bounds[1]));
        return blame_writer(VK_IMAGE_ASPECT_DEPTH_BIT);
      case Outcome::stencil_rejected:
        conclude(
            outcome,
            std::format(
                "all {} samples fail the stencil test, which for front faces is {} with reference {} and mask {:#x}",
                samples, spelling(state_.faces[0].compareOp), state_.faces[0].reference, state_.faces[0].compareMask));
        return blame_writer(VK_IMAGE_ASPECT_STENCIL_BIT);
      default:
        conclude(outcome, std::format("all {} samples fail the depth test, which is {}", samples,
                                      spelling(state_.depth_compare)));
        return blame_writer(VK_IMAGE_ASPECT_DEPTH_BIT);
    }
  }

  void blame_culling() {
    if (state_.cull == VK_CULL_MODE_FRONT_AND_BACK)
      return conclude(Outcome::culled, "both front and back faces are culled");
    const bool backs = state_.cull == VK_CULL_MODE_BACK_BIT;
    const bool counter = state_.front_face == VK_FRONT_FACE_COUNTER_CLOCKWISE;
    const auto turn = [](bool is_counter) { return is_counter ? "counter-clockwise" : "clockwise"; };
    conclude(
        Outcome::culled,
        std::format("its triangles wind {} on the screen, the front face is {}, and {} faces are culled; reverse the "
                    "winding or the front face",
                    turn(counter != backs), turn(counter), backs ? "back" : "front"));
  }

  Result<void> blame_shader(uint64_t samples) {
    conclude(Outcome::discarded, std::format("the fragment shader drops all {} samples{}", samples,
                                             state_.alpha_to_coverage ? ", or alpha-to-coverage does" : ""));
    if (!verdict_.pixel || setup_.targets.empty()) return {};
    const std::optional<DebugRun> run = TRY(optional(
        debug_pixel(replayer_, draw_.event, setup_.targets[0].at(layer_, verdict_.pixel), {}, {.most_steps = 0})));
    if (run && run->outcome.discarded_at)
      verdict_.line = {*run->outcome.discarded_at, run->runner->source_at(*run->outcome.discarded_at)};
    return {};
  }

  Result<void> blame_writer(VkImageAspectFlagBits aspect) {
    const DrawTarget* target = setup_.target_with(aspect);
    if (target == nullptr || !verdict_.pixel) return {};
    const replay::PictureRequest spot = target->at(layer_, verdict_.pixel);
    const DrawFragments own = TRY(draw_fragments(replayer_, draw_.event, spot));
    verdict_.why += std::format("; at {},{} the target holds {:.7g}", spot.pixel->x, spot.pixel->y, own.before[0]);
    if (verdict_.outcome == Outcome::depth_rejected && !own.fragments.empty())
      verdict_.why += std::format(" and this draw has {:.7g}", own.fragments.back().depth);
    if (const std::optional<Write> write = TRY(last_writer(replayer_, {spot}, before(draw_.event))))
      verdict_.by = write->row().event;
    return {};
  }

  [[nodiscard]] bool may_write(const DrawTarget& target) const {
    if (target.aspect == VK_IMAGE_ASPECT_DEPTH_BIT) return state_.depth_test && state_.depth_write;
    if (target.aspect == VK_IMAGE_ASPECT_STENCIL_BIT)
      return state_.stencil_test && (state_.faces[0].writeMask | state_.faces[1].writeMask) != 0;
    return target.number < state_.blends.size() && state_.blends[target.number].colorWriteMask != 0;
  }

  Result<replay::ReadPicture> picture_after(EventId event) {
    TRY(replayer_.seek(event, replay::Interest{verdict_.target->image, verdict_.target->subresource}));
    return replay::read_picture(replayer_, *verdict_.target);
  }

  // What the last frame left in a target is often just what this one draws there. Such a pixel counts as changed.
  Result<Coverage> changed_between(const Picture& earlier, const Picture& drawn) {
    Coverage differing = where(earlier, drawn, [](uint32_t, uint32_t, bool same) { return !same; });
    const std::optional<Coverage> passing = TRY(optional(coverage_of(replayer_, draw_, Changes::none(), layer_)));
    if (!passing) return differing;
    const Coverage kept =
        where(earlier, drawn, [&](uint32_t x, uint32_t y, bool same) { return same && passing->has(x, y); });
    for (const VkOffset2D pixel : kept.some(pixels_tried)) {
      replay::PictureRequest spot = *verdict_.target;
      spot.pixel = pixel;
      const std::optional<Write> write = TRY(last_writer(replayer_, {spot}, before(draw_.event)));
      if (!write || write->row().kind == HistoryRow::Kind::dont_care)
        return where(earlier, drawn, [&](uint32_t x, uint32_t y, bool same) { return !same || passing->has(x, y); });
    }
    return differing;
  }

  // Where it has colour targets, only those count.
  Result<void> follow_writes() {
    const bool colored = setup_.target_with(VK_IMAGE_ASPECT_COLOR_BIT) != nullptr;
    const uint64_t samples = verdict_.stages.back().samples;
    conclude(Outcome::masked, std::format("{} samples pass every test, but {}", samples,
                                          colored ? "the colour write mask is 0" : "it may write to no target"));
    if (setup_.targets.empty())
      conclude(Outcome::visible, std::format("{} samples are shaded; it has no targets", samples));
    for (const DrawTarget& target : setup_.targets) {
      if (!may_write(target) || (colored && target.aspect != VK_IMAGE_ASPECT_COLOR_BIT)) continue;
      verdict_.target = target.at(layer_);
      const Picture earlier = TRY(picture_after(before(draw_.event))).picture;
      const Picture drawn = TRY(picture_after(draw_.event)).picture;
      const Coverage changed = TRY(changed_between(earlier, drawn));
      verdict_.changed_pixels = count_of(changed);
      if (verdict_.changed_pixels > 0) return follow_pixels(drawn, changed);
      const bool blends = colored && state_.blends[target.number].blendEnable != VK_FALSE;
      conclude(Outcome::unchanged,
               std::format("{} samples pass every test, but each pixel keeps its value: {}", samples,
                           blends ? "blending leaves nothing of them, as with an alpha of 0"
                                  : "they write just what was there"));
    }
    return {};
  }

  // The last event at which the target has yet to be read, resolved or discarded.
  Result<EventId> last_unread() {
    const std::array objects{analysis::stored_id(verdict_.target->image)};
    const auto reads = [](const analysis::Use& use) {
      return std::ranges::contains(std::array{How::sampled, How::input_attachment, How::storage, How::copy_source,
                                              How::resolve_source, How::present},
                                   use.how);
    };
    const analysis::UseStream next = TRY(Prober::of(replayer_).uses())->of_objects(objects, reads).next;
    for (auto one = next(); one; one = next()) {
      if (one->event > draw_.event) return before(one->event);
    }
    return replayer_.capture().last_event();
  }

  Result<void> follow_pixels(const Picture& drawn, const Coverage& changed) {
    EventId until = TRY(last_unread());
    replay::ReadPicture later = TRY(picture_after(until));
    if (later.undefined) {
      verdict_.notes.emplace_back("its target is discarded before anything reads it");
      until = TRY(replayer_.capture().pass_at(draw_.event)).value_or(capture::Pass{}).last_draw.value_or(draw_.event);
      later = TRY(picture_after(until));
    }
    verdict_.until = until;
    const Coverage lasting =
        where(drawn, later.picture, [&](uint32_t x, uint32_t y, bool same) { return same && changed.has(x, y); });
    verdict_.lasting_pixels = count_of(lasting);
    conclude(Outcome::visible,
             std::format("it changes {} pixels, and {} of them keep that value up to event {}", verdict_.changed_pixels,
                         verdict_.lasting_pixels, std::to_underlying(until)));
    for (const VkOffset2D pixel : lasting.some(1)) verdict_.pixel = pixel;
    if (verdict_.lasting_pixels > 0) return {};

    // It still shows if all that came later was blended over it.
    for (const VkOffset2D pixel : changed.some(pixels_tried) | std::views::reverse) {
      replay::PictureRequest spot = *verdict_.target;
      verdict_.pixel = spot.pixel = pixel;
      const EventId next{std::to_underlying(draw_.event) + 1};
      const std::vector<HistoryRow> rows = TRY(pixel_history(replayer_, spot, until, next)).rows;
      const auto replaces = std::ranges::find_if(
          rows, [](const HistoryRow& row) { return row.wrote() && !(row.fragment && row.fragment->blended); });
      verdict_.by = replaces != rows.end() ? std::optional(replaces->event) : std::nullopt;
      if (verdict_.by) continue;
      verdict_.why = std::format("it changes {} pixels, over which later draws are blended", verdict_.changed_pixels);
      return {};
    }
    conclude(Outcome::overwritten,
             std::format("it changes {} pixels, and all are overwritten before anything reads them",
                         verdict_.changed_pixels));
    return {};
  }

  replay::Replayer& replayer_;
  PlannedDraw draw_;
  const DrawSetup& setup_;
  const FixedState& state_;
  Verdict verdict_;
  std::optional<Transformed::Numbers> suspect_;  // the first vertex with a bad position, or else the first
  uint32_t layer_ = 0;                           // that holds the verdict's pixel
};

}  // namespace

std::string_view name_of(Outcome outcome) {
  constexpr auto names =
      std::to_array<std::string_view>({"visible", "empty", "not-rasterized", "not-finite", "off-screen", "degenerate",
                                       "culled", "scissored", "sample-masked", "discarded", "depth-bounds-rejected",
                                       "stencil-rejected", "depth-rejected", "masked", "unchanged", "overwritten"});
  return names[std::to_underlying(outcome)];
}

Result<Verdict> draw_verdict(replay::Replayer& replayer, EventId draw) {
  return Inquiry(replayer, TRY(Prober::of(replayer).draw(draw))).run();
}

}  // namespace gpuwhy::probe
