#include "timing/scopes.h"

#include <ranges>

#include "base/text.h"

namespace gpuwhy::timing {
namespace {

using feed::Edge;

constexpr size_t most_unended_named = 8;

void describe_pass(const feed::Mark& mark, const ObjectBook& objects, Span& pass) {
  const auto [first, second, second_type] = mark.subject;
  if (mark.edge == Edge::begin_render) {
    pass.kind = Kind::render;
    pass.detail = objects.describe_target(second_type, second);
    pass.name = objects.describe(VK_OBJECT_TYPE_RENDER_PASS, first);
    if (pass.name.empty()) pass.name = pass.detail.empty() ? "Pass without targets" : "Pass to " + pass.detail;
  } else if (mark.edge == Edge::begin_compute) {
    pass.kind = Kind::compute;
    pass.detail = objects.describe(VK_OBJECT_TYPE_PIPELINE, first);
    pass.name = pass.detail.empty() ? "Compute pass" : pass.detail;
  } else {
    pass.kind = objects.is_mappable(first) ? Kind::upload : Kind::transfer;
    pass.detail = objects.describe(second_type, second);
    pass.name = pass.kind == Kind::upload ? "Uploads" : "Copies and clears";
  }
}

void take_statistics(const feed::Mark& mark, Span& pass) {
  const size_t end = pass.kind == Kind::compute ? feed::compute_statistic + 1 : feed::fragment_statistic + 1;
  if (mark.statistics.size() > end) return;
  for (size_t place = end - mark.statistics.size(); const uint64_t value : mark.statistics)
    pass.statistics[place++] = static_cast<int64_t>(value);
}

// A pass takes the name of a marker that is about it alone, whether that stands around it or inside it. Gives which
// spans have.
std::vector<bool> name_after_markers(std::span<Span> spans, size_t first) {
  struct Held {
    uint32_t markers = 0;
    uint32_t renders = 0;
    uint32_t computes = 0;
    size_t last_marker = 0;
  };
  std::vector<Held> held(spans.size() - first);
  for (size_t place = first; place < spans.size(); ++place) {
    if (!spans[place].parent) continue;
    Held& around = held[*spans[place].parent - first];
    around.renders += spans[place].kind == Kind::render ? 1 : 0;
    around.computes += spans[place].kind == Kind::compute ? 1 : 0;
    if (spans[place].kind == Kind::marker)
      std::tie(around.markers, around.last_marker) = std::pair(around.markers + 1, place);
  }
  std::vector<bool> named(held.size());
  for (size_t place = first; place < spans.size(); ++place) {
    Span& pass = spans[place];
    if (!is_pass(pass.kind)) continue;
    const Held& inside = held[place - first];
    const Held around = pass.parent ? held[*pass.parent - first] : Held{.markers = 1};
    const bool is_alone = pass.kind == Kind::render    ? around.renders == 1
                          : pass.kind == Kind::compute ? around.renders == 0
                                                       : around.renders + around.computes == 0;
    if (around.markers == 0 && is_alone) {
      pass.name = spans[*pass.parent].name;
    } else if (inside.markers == 1 && spans[inside.last_marker].work.draws == pass.work.draws) {
      pass.name = spans[inside.last_marker].name;
    } else {
      continue;
    }
    named[place - first] = true;
  }
  return named;
}

}  // namespace

std::string without_frame_number(std::string_view name) {
  constexpr std::string_view digits = "0123456789";
  const size_t number = name.find_first_of(digits);
  if (number == std::string_view::npos) return std::string(name);
  const std::string_view before = name.substr(0, name.substr(0, number).find_last_not_of(" #:=_-([") + 1);
  if (!lower_case(before).ends_with("frame")) return std::string(name);
  const std::string_view rest = name.substr(std::min(name.find_first_not_of(digits, number), name.size()));
  return std::format("{}{}{}", name.substr(0, number), name[number - 1] == '#' ? "" : "#", rest);
}

void Scopes::forget_stale(const feed::Batch& batch, uint64_t frame_key) {
  size_t kept = open_.size();  // of those that the batch has not ended so far
  size_t depth = 0;
  for (const feed::Mark& mark : batch.marks) {
    if (kept == 0) return;
    if (mark.edge == Edge::end_marker) --(depth > 0 ? depth : kept);
    if (mark.edge != Edge::begin_marker) continue;
    ++depth;
    const std::string name = without_frame_number(mark.name);
    for (size_t place = 0; place < kept; ++place) {
      if (open_[place].name != name || open_[place].frame_key == frame_key) continue;
      if (never_ended_.size() < most_unended_named) never_ended_.insert(name);
      open_.erase(open_.begin() + place, open_.begin() + kept);
      kept = place;
      too_deep_ = 0;
    }
  }
}

void Scopes::add(const feed::Batch& batch, int64_t start, uint64_t frame_key, const ObjectBook& objects,
                 std::vector<Span>& spans) {
  forget_stale(batch, frame_key);
  if (std::exchange(counted_frame_, frame_key) != frame_key) occurrences_.clear();
  const feed::Mark head{.ns = batch.timed ? std::optional<uint64_t>(0) : std::nullopt};
  const feed::Mark tail{.ns = batch.timed ? std::optional(batch.ns) : std::nullopt, .work = batch.work};
  const size_t first = spans.size();
  std::vector<uint32_t> stack;
  uint64_t latest = 0;
  const auto open = [&](Kind kind, std::string name, const feed::Mark& mark) -> Span& {
    latest = std::min(mark.ns.value_or(latest), batch.ns);
    Span& span = spans.emplace_back(kind, stack.empty() ? std::nullopt : std::optional(stack.back()), batch.queue,
                                    std::move(name));
    span.start = start + static_cast<int64_t>(latest);
    span.ns = mark.ns ? std::optional<int64_t>(0) : std::nullopt;
    span.work = mark.work;
    stack.push_back(spans.size() - 1);
    return span;
  };
  const auto close = [&](size_t level, const feed::Mark& mark) {
    Span& span = spans[stack[level]];
    latest = std::min(mark.ns.value_or(latest), batch.ns);
    span.ns = span.ns && mark.ns ? std::optional(std::max<int64_t>(start + latest - span.start, 0)) : std::nullopt;
    span.work = mark.work - span.work;
    take_statistics(mark, span);
    stack.erase(stack.begin() + level);
  };
  // Markers need not nest with passes.
  const auto close_innermost = [&](bool pass, const feed::Mark& mark) {
    for (size_t level = stack.size(); level-- > 0;) {
      if (is_pass(spans[stack[level]].kind) == pass) return close(level, mark);
    }
  };

  open(Kind::batch, "Batch", head);
  close(0, tail);
  for (const std::string& name : batch.queue_labels | std::views::take(feed::deepest_markers))
    open(Kind::marker, without_frame_number(name), head);
  for (const Marker& marker : open_) open(Kind::marker, marker.name, head);
  for (const feed::Mark& mark : batch.marks) {
    if (mark.edge == Edge::begin_marker && open_.size() == feed::deepest_markers) {
      ++too_deep_;
    } else if (mark.edge == Edge::begin_marker) {
      open(Kind::marker, open_.emplace_back(without_frame_number(mark.name), frame_key).name, mark);
    } else if (mark.edge == Edge::end_marker && (too_deep_ > 0 || open_.empty())) {
      too_deep_ > 0 ? --too_deep_ : ++stray_ends_;
    } else if (mark.edge == Edge::end_marker) {
      open_.pop_back();
      close_innermost(false, mark);
    } else {
      close_innermost(true, mark);
      if (mark.edge != Edge::end_pass) describe_pass(mark, objects, open(Kind::render, {}, mark));
    }
  }
  while (!stack.empty()) close(stack.size() - 1, tail);

  const std::vector<bool> named = name_after_markers(spans, first);
  std::vector<std::string_view> marker_paths(named.size());
  for (size_t place = first + 1; place < spans.size(); ++place) {
    Span& span = spans[place];
    const std::string_view around = span.parent ? marker_paths[*span.parent - first] : "";
    const bool is_own_marker = named[place - first] && span.parent && spans[*span.parent].name == span.name;
    span.path =
        is_own_marker ? std::string(around) : std::format("{}{}{}", around, around.empty() ? "" : "/", span.name);
    if ((span.kind == Kind::render || span.kind == Kind::compute) && !named[place - first]) {
      if (const uint32_t occurrence = ++occurrences_[span.path]; occurrence > 1) {
        for (std::string* text : {&span.name, &span.path}) *text += std::format(" #{}", occurrence);
      }
    }
    marker_paths[place - first] = span.kind == Kind::marker ? std::string_view(span.path) : around;
  }
}

}  // namespace gpuwhy::timing
