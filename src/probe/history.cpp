// The events that may write the pixel are listed without running anything, but for the draws, of which one run with
// occlusion queries keeps those that cover it. Each is then examined between two readbacks.

#include "probe/history.h"

#include <cmath>
#include <ranges>

#include "probe/contents.h"
#include "probe/prober.h"
#include "probe/transfers.h"

namespace gpuwhy::probe {
namespace {

using namespace vulkan;
using analysis::How;
using capture::EventId;
using image::Texel;
using Kind = HistoryRow::Kind;

// A query costs a software driver far more than a small draw, so those of a larger pass are first counted in groups.
constexpr size_t most_counted_alone = 128;
// With more events that may store to the image, only those that change the pixel are found, by bisection.
constexpr size_t most_stores_tried = 64;

bool same(const Texel& a, const Texel& b) {
  return std::ranges::equal(a, b, [](double x, double y) { return x == y || (std::isnan(x) && std::isnan(y)); });
}

// An event that may write the pixel.
struct Suspect {
  enum class Proof : uint8_t {
    none,       // it surely does
    change,     // only a changed value shows that it did
    overwrite,  // its shaders only write to the image, so they can be given another value to replace
  };

  HistoryRow row;
  Proof proof = Proof::none;
};
using Suspects = std::multimap<EventId, Suspect>;

void add(Suspects& suspects, const HistoryRow& row, Suspect::Proof proof = Suspect::Proof::none) {
  suspects.emplace(row.event, Suspect{row, proof});
}

struct Reading {
  Texel value{};
  bool undefined = false;
};

class Search {
 public:
  Search(replay::Replayer& replayer, const replay::PictureRequest& spot, EventId first, EventId last)
      : replayer_(replayer), prober_(Prober::of(replayer)), spot_(spot), first_(first), last_(last) {}

  Result<History> forwards() {
    Suspects suspects = TRY(outside_passes());
    for (const replay::SurveyedPass* pass : TRY(passes())) TRY(add_pass(*pass, suspects));

    known_at_ = before(first_);
    known_ = TRY(read(known_at_));
    history_.initial = known_.value;
    history_.initial_undefined = known_.undefined;
    for (const auto& [event, suspect] : suspects) {
      std::vector<HistoryRow> rows = TRY(examine(suspect));
      if (rows.empty()) continue;
      TRY(explain_changes(before(event), found_before_));
      std::ranges::move(rows, std::back_inserter(history_.rows));
      known_at_ = event;
      known_ = found_after_;
    }
    const Reading end = TRY(read(last_));
    TRY(explain_changes(last_, end));
    history_.value = end.value;
    history_.undefined = end.undefined;
    return std::move(history_);
  }

  Result<std::vector<HistoryRow>> backwards() {
    Suspects suspects = TRY(outside_passes());
    std::vector<const replay::SurveyedPass*> unopened = TRY(passes());
    const Reading end = TRY(read(last_));
    while (!suspects.empty() || !unopened.empty()) {
      if (!unopened.empty() && suspects.upper_bound(static_cast<EventId>(unopened.back()->last)) == suspects.end()) {
        TRY(add_pass(*unopened.back(), suspects));
        unopened.pop_back();
        continue;
      }
      const Suspect suspect = suspects.extract(std::prev(suspects.end())).mapped();
      std::vector<HistoryRow> rows = TRY(examine(suspect));
      if (std::ranges::none_of(rows, [](const HistoryRow& row) { return row.wrote() || !row.checked; })) continue;
      known_at_ = suspect.row.event;
      known_ = found_after_;
      TRY(explain_changes(last_, end));
      return history_.rows.empty() ? rows : std::vector{history_.rows.back()};
    }
    known_at_ = before(first_);
    known_ = TRY(read(known_at_));
    TRY(explain_changes(last_, end));
    return history_.rows.empty() ? history_.rows : std::vector{history_.rows.back()};
  }

 private:
  [[nodiscard]] bool is_asked(EventId event) const { return first_ <= event && event <= last_; }

  Result<Reading> read_here() {
    const replay::ReadPicture read = TRY(replay::read_picture(replayer_, spot_));
    return Reading{TRY(image::texel_at(read.picture, 0, 0)), read.undefined};
  }

  Result<Reading> read(EventId event) {
    TRY(replayer_.seek(event, replay::Interest{spot_.image, spot_.subresource}));
    return read_here();
  }

  // That have the image attached.
  Result<std::vector<const replay::SurveyedPass*>> passes() {
    std::vector<const replay::SurveyedPass*> found;
    for (const replay::SurveyedPass& pass : TRY(replayer_.survey())->passes) {
      if (static_cast<EventId>(pass.last) < first_ || static_cast<EventId>(pass.first) > last_) continue;
      for (uint32_t index = 0; index < pass.begun.pass()->layout.attachments.size(); ++index) {
        const std::optional<DrawTarget> target = target_of(pass.begun, index, spot_.subresource.aspect);
        if (!target || target->image != spot_.image || target->mip != spot_.subresource.mip) continue;
        found.push_back(&pass);
        break;
      }
    }
    return found;
  }

  Result<std::vector<PlannedDraw>> covering(std::vector<PlannedDraw> draws) {
    const bool many = draws.size() > most_counted_alone;
    for (const size_t together : {static_cast<size_t>(std::sqrt(draws.size())), size_t{1}}) {
      // Examining one draw costs hardly more than asking about it.
      if (draws.size() < 2 || (together > 1 && !many)) continue;
      TRY(replayer_.seek(before(draws[0].event)));
      const std::vector<uint64_t> counts = TRY(prober_.count(draws, {}, VkRect2D{*spot_.pixel, {1, 1}}, together));
      std::vector<PlannedDraw> kept;
      for (size_t index = 0; index < draws.size(); ++index) {
        if (counts[index] != 0) kept.push_back(std::move(draws[index]));
      }
      draws = std::move(kept);
      if (together == 1) break;
    }
    return draws;
  }

  Result<void> add_pass(const replay::SurveyedPass& pass, Suspects& suspects) {
    const std::shared_ptr<const PassPlan> plan = TRY(prober_.plan_of(pass));
    const VkOffset2D pixel = *spot_.pixel;
    for (const PassWrite& write : plan->writes) {
      const std::optional<uint32_t> layer = write.shape.layer_of(write.target, spot_);
      // The rectangles of one clear may overlap.
      if (!is_asked(write.event) || !layer || !contains(write.shape.area, pixel) || suspects.contains(write.event))
        continue;
      constexpr std::array kinds{Kind::clear, Kind::dont_care, Kind::resolve};
      HistoryRow row{.event = write.event, .kind = kinds[std::to_underlying(write.kind)], .layer = *layer};
      if (write.source) row.source = write.source->at(*layer, pixel);
      add(suspects, row, write.conditional ? Suspect::Proof::change : Suspect::Proof::none);
    }
    std::vector<PlannedDraw> draws;
    std::ranges::copy_if(plan->draws, std::back_inserter(draws), [&](const PlannedDraw& draw) {
      const DrawSetup& setup = *draw.setup;
      return is_asked(draw.event) && !setup.state.rasterizer_discard && contains(setup.pass.area, pixel) &&
             setup.target_at(spot_) != nullptr;
    });
    for (const PlannedDraw& draw : TRY(covering(std::move(draws)))) add(suspects, {.event = draw.event});
    return {};
  }

  [[nodiscard]] bool shows_spot(capture::ObjectId view_id, const Image& image) const {
    const auto* view = prober_.catalog().objects.find<ImageView>(analysis::vulkan_id(view_id));
    return view == nullptr || image.info.imageType == VK_IMAGE_TYPE_3D ||
           std::ranges::contains(image.subresources(view->range), spot_.subresource);
  }

  // And the draws that store to the image.
  Result<Suspects> outside_passes() {
    const Image& image = *TRY(replayer_.image(spot_.image));
    const std::array objects{analysis::stored_id(spot_.image)};
    const auto may_write = [&](const analysis::Use& use) {
      const bool writes = use.access == analysis::Access::write || use.access == analysis::Access::read_write;
      return writes && use.how != How::target && use.how != How::depth && use.how != How::stencil &&
             (use.how != How::storage || shows_spot(use.via, image));
    };
    const analysis::UseStream next = TRY(prober_.uses())->of_objects(objects, may_write).next;

    Suspects suspects;
    std::map<EventId, bool> stores;  // and whether it reads the image too
    while (const std::optional<analysis::EventUse> one = next()) {
      const How how = one->use->how;
      if (!is_asked(one->event) || suspects.contains(one->event)) continue;
      if (how == How::storage) {
        stores[one->event] |= one->use->access != analysis::Access::write;
      } else if (const std::optional<HistoryRow> row = TRY(transfer_to(replayer_, one->event, spot_))) {
        add(suspects, *row);
      } else if (how == How::host_write || how == How::initial_contents) {
        add(suspects, {.event = one->event, .kind = Kind::host}, Suspect::Proof::change);
      }
    }
    if (stores.size() > most_stores_tried) {
      history_.notes.push_back(std::format(
          "{} events may store to this image, so only those that left the pixel changed are listed", stores.size()));
      untried_stores_ = std::exchange(stores, {});
    }
    for (const auto& [event, reads] : stores)
      add(suspects, {.event = event, .kind = Kind::storage},
          reads ? Suspect::Proof::change : Suspect::Proof::overwrite);
    return suspects;
  }

  // Whether an event that leaves the pixel as it was has stored that same value.
  Result<bool> overwrites(EventId event) {
    Image& image = *TRY(replayer_.image(spot_.image));
    const ImageBox box{spot_.subresource,
                       spot_.sample.value_or(0),
                       {spot_.pixel->x, spot_.pixel->y, static_cast<int32_t>(spot_.slice)},
                       {1, 1, 1}};
    if (image::aspect_layout(image.info.format, box.subresource.aspect).compressed) return false;
    replay::PictureRequest texel = spot_;
    texel.sample = box.sample;
    Bytes other;
    TRY(replayer_.try_out(event, [&]() -> Result<void> {
      other = TRY(replay::read_picture(replayer_, texel)).picture.bytes;
      other[0] ^= 1;
      return replayer_.transfer().write(image, box, other);
    }));
    return TRY(replay::read_picture(replayer_, texel)).picture.bytes != other;
  }

  // The rows of one event. If there are any, it sets `found_before_` and `found_after_`.
  Result<std::vector<HistoryRow>> examine(const Suspect& suspect) {
    if (suspect.row.kind == Kind::fragment) return examine_draw(suspect.row.event);
    std::vector rows{suspect.row};
    const EventId event = suspect.row.event;
    found_before_ = TRY(read(before(event)));
    found_after_ = TRY(read(event));
    found_after_.undefined |= suspect.row.kind == Kind::dont_care;
    rows[0].after = found_after_.value;
    if (suspect.proof == Suspect::Proof::none || !same(found_before_.value, found_after_.value)) return rows;
    if (suspect.proof == Suspect::Proof::change || !TRY(overwrites(event))) rows.clear();
    return rows;
  }

  Result<std::vector<HistoryRow>> examine_draw(EventId event) {
    DrawFragments draw = TRY(draw_fragments(replayer_, event, spot_));
    found_before_ = {draw.before};
    found_after_ = {draw.after};
    std::vector<HistoryRow> rows;
    for (Fragment& fragment : draw.fragments) {
      rows.push_back({.event = event,
                      .after = fragment.after,
                      .fragment = std::move(fragment),
                      .layer = draw.layer,
                      .checked = draw.checked});
    }
    if (rows.empty() || draw.doubt.empty()) return rows;
    history_.verified &= draw.checked;
    history_.notes.push_back(std::format("the {} of event {} are in doubt: {}", draw.checked ? "values" : "results",
                                         std::to_underlying(event), draw.doubt));
    return rows;
  }

  // Adds a row for each change from what is known up to `end`, which no suspect has accounted for.
  Result<void> explain_changes(EventId end, const Reading& at_end) {
    while (known_at_ < end && !same(known_.value, at_end.value)) {
      int64_t low = std::to_underlying(known_at_);
      int64_t high = std::to_underlying(end);
      Reading changed = TRY(read(end));
      // A draw's values are in the format of its own view.
      if (same(changed.value, TRY(read(known_at_)).value)) break;
      for (const Texel held = TRY(read_here()).value; high - low > 1;) {
        const int64_t middle = low + (high - low) / 2;
        const Reading there = TRY(read(EventId{middle}));
        const bool still = same(there.value, held);
        (still ? low : high) = middle;
        if (!still) changed = there;
      }
      known_at_ = EventId{high};
      known_ = changed;
      // A storage image is never known to be undefined, but a barrier can change it only by discarding it.
      const bool discards =
          changed.undefined || TRY(replayer_.capture().event(known_at_)).kind == capture::Kind::barrier;
      const Kind kind = untried_stores_.contains(known_at_) ? Kind::storage
                        : discards                          ? Kind::dont_care
                                                            : Kind::unexplained;
      history_.rows.push_back({.event = known_at_, .kind = kind, .after = changed.value});
      if (kind != Kind::unexplained) continue;
      history_.verified = false;
      history_.notes.push_back(std::format(
          "event {} changed the pixel without naming the image; something else may share its memory", high));
    }
    return {};
  }

  replay::Replayer& replayer_;
  Prober& prober_;
  replay::PictureRequest spot_;
  EventId first_;
  EventId last_;
  std::map<EventId, bool> untried_stores_;

  History history_;
  EventId known_at_{};
  Reading known_;
  Reading found_before_;
  Reading found_after_;
};

Result<Search> search_for(replay::Replayer& replayer, replay::PictureRequest spot, EventId first, EventId last) {
  if (!spot.pixel) return fail("a history is of one pixel; give X,Y");
  spot.size = {1, 1};
  return Search(replayer, spot, std::max(first, EventId{1}), last);
}

}  // namespace

std::string_view name_of(HistoryRow::Kind kind) {
  constexpr auto names = std::to_array<std::string_view>(
      {"fragment", "clear", "dont-care", "copy", "blit", "resolve", "storage", "host", "unexplained"});
  static_assert(names.size() == std::to_underlying(Kind::unexplained) + 1);
  return names[std::to_underlying(kind)];
}

Result<History> pixel_history(replay::Replayer& replayer, const replay::PictureRequest& spot, EventId last,
                              EventId first) {
  return TRY(search_for(replayer, spot, first, last)).forwards();
}

Result<std::vector<HistoryRow>> last_write(replay::Replayer& replayer, const replay::PictureRequest& spot,
                                           EventId last) {
  return TRY(search_for(replayer, spot, EventId{1}, last)).backwards();
}

}  // namespace gpuwhy::probe
