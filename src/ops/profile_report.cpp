#include "ops/profile_report.h"

#include <map>

#include "ops/forms.h"
#include "ops/json_object.h"
#include "ops/locate.h"

namespace gpuwhy::ops {
namespace {

using namespace capture;

constexpr size_t keys_of_an_item = 10;

bool is_work(Activity activity) {
  return activity == Activity::draw || activity == Activity::dispatch;
}

Json ms_or_null(double ms) {
  return std::isnan(ms) ? Json() : Json(ms);
}

void add_spread(Json& item, const Timing& time) {
  if (time.samples < 2) return;
  add_key(item, "spread", {{"least_ms", time.least_ms}, {"most_ms", time.most_ms}, {"samples", time.samples}});
}

class ProfileReport {
 public:
  ProfileReport(const Capture& capture, const Timings& timings, const Args& args)
      : capture_(capture),
        timings_(timings),
        events_(timings.events),
        args_(args),
        least_ms_(args.number("min_ms").value_or(0)),
        hides_zero_(args.has("hide_zero")),
        offset_(args.integer("offset").value_or(0)),
        most_(std::min(args.integer("top").value_or(INT64_MAX), args.integer("limit").value_or(INT64_MAX))) {}

  Result<Json> make() {
    TRY(args_.at_most_one({"tree", "flat"}));
    if (const auto pattern = args_.text("marker")) TRY(select(*pattern));
    Json answer = head();
    std::vector<uint32_t> work;
    std::vector<uint32_t> waits;
    std::vector<uint32_t> copies;
    std::vector<uint32_t> others;
    for (uint32_t index = 0; index < events_.size(); ++index) {
      const auto& [id, parent, activity, time] = events_[index];
      if (!is_selected(index) || !is_shown(time)) continue;
      if (is_work(activity)) work.push_back(index);
      if (activity == Activity::wait && time.ms > 0) waits.push_back(index);
      if (activity == Activity::copy && time.ms > 0) copies.push_back(index);
      const bool is_other = activity == Activity::clear || activity == Activity::barrier || activity == Activity::other;
      if (is_other && time.ms > 0) others.push_back(index);
    }
    std::vector<uint32_t> passes;
    for (uint32_t index = 0; index < timings_.passes.size(); ++index) {
      const auto& [pass, time] = timings_.passes[index];
      if ((is_shown(time) || (timings_.shows_untimed_passes && !time.is_measured())) && is_selected(pass))
        passes.push_back(index);
    }
    add_key(answer, "totals",
            {{"passes", passes.size()}, {"waits", waits.size()}, {"copies", copies.size()}, {"others", others.size()}});

    Json listed = Json::array();
    for (const uint32_t index : slowest(passes, timings_.passes)) listed.push_back(TRY(pass_item(index)));
    add_key(answer, "passes", std::move(listed));
    if (args_.has("tree")) add_key(answer, "tree", TRY(tree()));
    // The last list is the one that `total` counts.
    for (const auto& [key, indices] : {std::pair("waits", &waits), std::pair("copies", &copies),
                                       std::pair("others", &others), std::pair("events", &work)}) {
      add_key(answer, key, TRY(event_items(slowest(*indices, events_))));
    }
    add_key(answer, "total", work.size());
    return answer;
  }

 private:
  Result<void> select(const std::string& pattern) {
    const std::vector<Event> markers = TRY(capture_.events({.kind = Kind::marker, .marker = pattern}, {})).items;
    if (markers.empty()) return no_such_marker(pattern);
    selected_.resize(events_.size());
    for (size_t index = 0; index < events_.size(); ++index) {
      const TimedEvent& event = events_[index];
      const bool is_inside = event.parent >= 0 && selected_[event.parent];
      selected_[index] = is_inside || std::ranges::binary_search(markers, event.id, {}, &Event::id);
      if (selected_[index] && !is_inside && event.time.is_measured())
        selected_ms_ = selected_ms_.value_or(0) + event.time.ms;
    }
    return {};
  }

  [[nodiscard]] bool is_selected(size_t index) const { return selected_.empty() || selected_[index]; }

  [[nodiscard]] bool is_selected(const Pass& pass) const {
    if (selected_.empty()) return true;
    const auto found = std::ranges::lower_bound(events_, pass.first_event, {}, &TimedEvent::id);
    return found != events_.end() && found->id <= pass.last_event && selected_[found - events_.begin()];
  }

  [[nodiscard]] bool is_shown(const Timing& time) const {
    if (!time.is_measured()) return !timings_.frame.is_measured();
    return time.ms >= least_ms_ && !(hides_zero_ && time.ms == 0);
  }

  [[nodiscard]] Json head() const {
    std::array<std::pair<int64_t, double>, activity_names.size()> by_activity{};
    int64_t untimed_work = 0;
    for (size_t index = 0; index < events_.size(); ++index) {
      const TimedEvent& event = events_[index];
      if (!is_selected(index)) continue;
      if (!event.time.is_measured()) {
        untimed_work += is_work(event.activity) || event.activity == Activity::pass ? 1 : 0;
      } else if (event.activity != Activity::marker && event.activity != Activity::group) {
        ++by_activity[static_cast<size_t>(event.activity)].first;
        by_activity[static_cast<size_t>(event.activity)].second += event.time.ms;
      }
    }
    Json answer = object_for(20);
    add_key(answer, "frame_ms", ms_or_null(timings_.frame.ms));
    add_spread(answer, timings_.frame);
    add_key(answer, "total_ms", ms_or_null(timings_.total_ms));
    if (args_.has("marker")) add_key(answer, "marker_ms", or_null(selected_ms_));
    add_key(answer, "timed_by", timings_.timed_by.empty() ? Json() : Json(timings_.timed_by));
    add_key(answer, "device", timings_.device);
    Json frames = Json::array();
    for (const auto& [number, time] : timings_.frames) {
      Json& frame = frames.emplace_back(Json::object());
      add_key(frame, "frame", or_null(number));
      add_time(frame, time, false);
    }
    add_key(answer, "frames", std::move(frames));
    Json kinds = Json::object();
    for (size_t activity = 0; activity < by_activity.size(); ++activity) {
      const auto& [count, ms] = by_activity[activity];
      if (count == 0) continue;
      Json& kind = kinds[activity_names[activity]] = {{"count", count}};
      add_time(kind, {.ms = ms});
    }
    add_key(answer, "by_kind", std::move(kinds));
    add_key(answer, "not_measured", untimed_work);
    add_key(answer, "notes", timings_.notes);
    return answer;
  }

  void add_time(Json& item, const Timing& time, bool with_share = true) const {
    add_key(item, "gpu_ms", ms_or_null(time.ms));
    if (with_share) add_key(item, "share", timings_.total_ms > 0 ? ms_or_null(time.ms / timings_.total_ms) : Json());
    if (time.derived) add_key(item, "derived", true);
    add_spread(item, time);
  }

  // Sorts no more than the page needs. Equal times stay in the order of execution.
  template <class Timed>
  [[nodiscard]] std::vector<uint32_t> slowest(const std::vector<uint32_t>& indices, const std::vector<Timed>& all,
                                              bool paged = true) const {
    std::vector<std::pair<double, uint32_t>> order;
    order.reserve(indices.size());
    for (const uint32_t index : indices)
      order.emplace_back(all[index].time.is_measured() ? -all[index].time.ms : 0, index);
    const int64_t first = std::min(paged ? offset_ : 0, std::ssize(order));
    const int64_t end = first + std::min(most_, std::ssize(order) - first);
    if (end == std::ssize(order)) {
      std::ranges::sort(order);
    } else {
      std::ranges::partial_sort(order, order.begin() + end);
    }
    std::vector<uint32_t> page;
    for (int64_t at = first; at < end; ++at) page.push_back(order[at].second);
    return page;
  }

  [[nodiscard]] Result<Json> pass_item(uint32_t index) const {
    const auto& [pass, time] = timings_.passes[index];
    Json item = object_for(keys_of_an_item + 4);
    add_key(item, "id", pass.id);
    add_key(item, "name", pass.name);
    add_key(item, "path", pass.path);
    add_key(item, "type", pass.type);
    add_key(item, "first_event", pass.first_event);
    add_key(item, "last_draw", or_null(pass.last_draw));
    add_key(item, "draws", pass.draws);
    add_time(item, time);
    if (timings_.add_to_pass) TRY(timings_.add_to_pass(pass, item));
    return item;
  }

  // Fetches them in the order of execution, in which they are stored.
  [[nodiscard]] Result<Json> event_items(const std::vector<uint32_t>& indices) const {
    std::vector<std::pair<uint32_t, uint32_t>> places;
    for (const uint32_t index : indices) places.emplace_back(index, places.size());
    std::ranges::sort(places);
    Json::array_t items(indices.size());
    for (const auto& [index, place] : places) {
      Event event = TRY(capture_.event(events_[index].id));
      Json& item = items[place] = object_for(keys_of_an_item);
      add_key(item, "id", event.id);
      add_key(item, "kind", name_of(event.kind));
      add_key(item, "name", std::move(event.name));
      add_key(item, "parent", or_null(event.parent));
      add_key(item, "path", std::move(event.path));
      add_time(item, events_[index].time);
      if (timings_.add_to_event) TRY(timings_.add_to_event(event.id, item));
    }
    return Json(std::move(items));
  }

  // In the order of execution, with the slowest children of each.
  [[nodiscard]] Result<Json> tree() const {
    std::map<int32_t, std::vector<uint32_t>> children;
    std::vector<double> children_ms(events_.size());
    const auto parent_of = [&](uint32_t index) {
      return events_[index].parent >= 0 && is_selected(events_[index].parent) ? events_[index].parent : -1;
    };
    for (uint32_t index = 0; index < events_.size(); ++index) {
      const auto& [id, parent, activity, time] = events_[index];
      if (parent >= 0 && time.is_measured()) children_ms[parent] += time.ms;
      const bool matters = time.ms > 0 || is_work(activity) || activity <= Activity::pass;
      if (is_selected(index) && is_shown(time) && matters) children[parent_of(index)].push_back(index);
    }
    // A parent comes before its children, so it has its depth by the time that they are looked at.
    std::map<uint32_t, int64_t> depths;
    for (const auto& [parent, held] : children) {
      if (parent >= 0 && !depths.contains(parent)) continue;
      for (const uint32_t index : slowest(held, events_, false)) depths[index] = parent >= 0 ? depths[parent] + 1 : 0;
    }
    std::vector<uint32_t> shown;
    for (const auto& [index, depth] : depths) shown.push_back(index);
    Json items = TRY(event_items(shown));
    for (size_t place = 0; const uint32_t index : shown) {
      Json& item = items[place++];
      add_key(item, "depth", depths[index]);
      const Timing& time = events_[index].time;
      // What rounding leaves of a difference is less than any clock can tell.
      const double self_ms = children_ms[index] > 0 ? std::round((time.ms - children_ms[index]) * 1e9) / 1e9 : time.ms;
      add_key(item, "self_ms", time.is_measured() ? Json(self_ms > 0 ? self_ms : 0.0) : Json());
      const auto held = children.find(static_cast<int32_t>(index));
      if (held != children.end() && std::ssize(held->second) > most_)
        add_key(item, "children_left_out", std::ssize(held->second) - most_);
    }
    return items;
  }

  const Capture& capture_;
  const Timings& timings_;
  const std::vector<TimedEvent>& events_;
  const Args& args_;
  double least_ms_;
  bool hides_zero_;
  int64_t offset_;
  int64_t most_;
  std::vector<bool> selected_;  // empty for all
  std::optional<double> selected_ms_;
};

}  // namespace

Params report_params() {
  return Params{
             {"top", Type::integer, "N", "only the slowest N of each list, or of each marker in the tree (text: 20)"},
             {"min_ms", Type::number, "MS", "leave out what takes less than this"},
             {"hide_zero", Type::flag, "", "leave out what takes no time"},
             {"marker", Type::text, "GLOB", "only the markers of this name or path, and what they hold"},
             {"tree", Type::flag, "", "show the markers and what they hold, in the order of execution"},
             {"flat", Type::flag, "", "show lists, slowest first (the default)"}} +
         page_params();
}

Result<Json> profile_report(const Capture& capture, const Timings& timings, const Args& args) {
  return ProfileReport(capture, timings, args).make();
}

}  // namespace gpuwhy::ops
