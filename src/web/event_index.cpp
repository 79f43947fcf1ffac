#include "web/event_index.h"

#include <ranges>

#include "base/text.h"

namespace gpuwhy::web {
namespace {

using capture::Kind;

constexpr size_t most_words = 32;
constexpr size_t most_spans = 20'000;

bool is_work(Kind kind) {
  return kind == Kind::draw || kind == Kind::dispatch;
}

std::vector<std::string> words_of(std::string_view search) {
  std::vector<std::string> words;
  for (const auto part : std::views::split(search, ' ')) {
    if (!part.empty() && words.size() < most_words) words.push_back(lower_case(std::string_view(part)));
  }
  return words;
}

}  // namespace

EventIndex::EventIndex(capture::Outline outline) : names_(std::move(outline.names)) {
  const auto& entries = outline.entries;
  const auto count = static_cast<uint32_t>(entries.size());
  // Queues and encoders interleave, so what a group holds need not follow it directly. A parent does come first.
  std::vector<uint32_t> parents(count, none);
  for (uint32_t index = 0; index < count; ++index) {
    const capture::EventId parent = entries[index].parent;
    if (index > 0 && parent == entries[index - 1].parent && parents[index - 1] != none) {
      parents[index] = parents[index - 1];
      continue;
    }
    const auto before = std::span(entries).first(index);
    const auto found = std::ranges::lower_bound(before, parent, {}, &capture::Outline::Entry::id);
    if (found != before.end() && found->id == parent) parents[index] = found - before.begin();
  }
  std::vector<uint32_t> sizes(count, 1);
  for (uint32_t index = count; index-- > 0;) {
    if (parents[index] != none) sizes[parents[index]] += sizes[index];
  }

  nodes_.resize(count);
  by_id_.resize(count);
  std::vector<uint32_t> next_child(count);
  for (uint32_t index = 0, next_root = 0; index < count; ++index) {
    const bool is_root = parents[index] == none;
    uint32_t& next = is_root ? next_root : next_child[parents[index]];
    const uint32_t place = by_id_[index] = std::exchange(next, next + sizes[index]);
    next_child[index] = place + 1;
    const uint32_t parent = is_root ? none : by_id_[parents[index]];
    nodes_[place] = {.id = std::to_underlying(entries[index].id),
                     .parent = parent,
                     .end = place + sizes[index],
                     .name = entries[index].name,
                     .work = is_work(entries[index].kind) ? 1U : 0U,
                     .depth = static_cast<uint16_t>(is_root ? 0 : std::min(nodes_[parent].depth + 1, UINT16_MAX)),
                     .kind = entries[index].kind};
  }
  for (const Node& node : std::views::reverse(nodes_)) {
    if (node.parent != none) nodes_[node.parent].work += node.work;
  }
}

uint32_t EventIndex::place_of(int64_t event) const {
  const auto found = std::ranges::lower_bound(by_id_, event, {}, [&](uint32_t place) { return nodes_[place].id; });
  return found != by_id_.end() && nodes_[*found].id == event ? *found : none;
}

void EventIndex::set_times(std::span<const EventTime> times) {
  matched_for_ = listed_for_ = std::nullopt;
  times_.assign(nodes_.size(), NAN);
  for (const auto& [event, gpu_ms] : times) {
    if (const uint32_t place = place_of(std::to_underlying(event)); place != none) times_[place] = gpu_ms;
  }
  spans_.assign(nodes_.size(), {});
  std::vector<double> held_ms(nodes_.size());
  for (size_t place = nodes_.size(); place-- > 0;) {
    spans_[place].length_ms = std::isnan(times_[place]) ? held_ms[place] : std::max(times_[place], 0.0);
    if (nodes_[place].parent != none) held_ms[nodes_[place].parent] += spans_[place].length_ms;
  }
  // Draws overlap, so their times may add up to more than their pass's. They are then scaled to fit.
  std::vector<double> next_ms(nodes_.size());
  double next_root_ms = 0;
  for (size_t place = 0; place < nodes_.size(); ++place) {
    const uint32_t parent = nodes_[place].parent;
    Span& span = spans_[place];
    if (parent != none && held_ms[parent] > spans_[parent].length_ms)
      span.length_ms *= spans_[parent].length_ms / held_ms[parent];
    double& next = parent == none ? next_root_ms : next_ms[parent];
    next_ms[place] = span.start_ms = std::exchange(next, next + span.length_ms);
  }
}

bool EventIndex::is_open(const RowChoice& choice, uint32_t place) const {
  return choice.open != choice.toggled.contains(nodes_[place].id);
}

bool EventIndex::is_worth_a_row(uint32_t place) const {
  const Kind kind = nodes_[place].kind;
  return is_group(place) ||
         (kind != Kind::state && kind != Kind::barrier && kind != Kind::submit && kind != Kind::other);
}

void EventIndex::match(const RowChoice& choice) {
  const RowChoice wanted{choice.search, choice.flat, choice.slowest_first, choice.every_call};
  if (matched_for_ == wanted) return;
  const std::vector<std::string> words = words_of(choice.search);
  const auto every_word = static_cast<uint32_t>((uint64_t{1} << words.size()) - 1);
  // A bit for each word.
  std::vector<uint32_t> in_name(names_.size());
  for (size_t name = 0; !words.empty() && name < names_.size(); ++name) {
    const std::string lower = lower_case(names_[name]);
    for (size_t word = 0; word < words.size(); ++word) in_name[name] |= lower.contains(words[word]) ? 1U << word : 0;
  }
  std::vector<uint32_t> found(nodes_.size());
  for (size_t word = 0; word < words.size(); ++word) {
    if (const uint32_t place = place_of(parse_number<int64_t>(words[word]).value_or(-1)); place != none)
      found[place] |= 1U << word;
  }

  std::vector<bool> shown(nodes_.size());
  for (uint32_t place = 0; place < nodes_.size(); ++place) {
    const Node& node = nodes_[place];
    const bool is_named = (found[place] |= in_name[node.name]) != 0;
    if (node.parent != none) found[place] |= found[node.parent];
    if (found[place] != every_word || !(choice.every_call || is_named || is_worth_a_row(place))) continue;
    if (choice.flat) {
      shown[place] = !is_group(place);
      continue;
    }
    for (uint32_t up = place; up != none && !shown[up]; up = nodes_[up].parent) shown[up] = true;
  }
  matches_.clear();
  for (uint32_t index = 0; index < nodes_.size(); ++index) {
    if (const uint32_t place = choice.flat ? by_id_[index] : index; shown[place]) matches_.push_back(place);
  }
  if (choice.flat && choice.slowest_first && !times_.empty()) {
    std::ranges::stable_sort(matches_, std::greater(),
                             [&](uint32_t place) { return std::isnan(times_[place]) ? -1 : times_[place]; });
  }
  matched_for_ = wanted;
}

void EventIndex::list(const RowChoice& choice) {
  match(choice);
  if (listed_for_ == choice) return;
  listed_.clear();
  for (auto at = matches_.begin(); at != matches_.end();) {
    const uint32_t place = listed_.emplace_back(*at++);
    if (!choice.flat && is_group(place) && !is_open(choice, place))
      at = std::lower_bound(at, matches_.end(), nodes_[place].end);
  }
  listed_for_ = choice;
}

Json EventIndex::row_of(const RowChoice& choice, uint32_t place) const {
  const Node& node = nodes_[place];
  Json row{{"id", node.id}, {"kind", name_of(node.kind)}, {"name", names_[node.name]}, {"depth", node.depth}};
  if (!times_.empty() && !std::isnan(times_[place])) row["gpu_ms"] = times_[place];
  if (is_group(place)) row.update({{"open", is_open(choice, place)}, {"work", node.work}});
  if (choice.flat && node.parent != none) row["within"] = names_[nodes_[node.parent].name];
  return row;
}

Json EventIndex::rows(const RowChoice& choice, size_t offset, size_t limit) {
  list(choice);
  Json page = Json::array();
  for (size_t row = offset; row < listed_.size() && row - offset < limit; ++row)
    page.push_back(row_of(choice, listed_[row]));
  return {{"rows", std::move(page)}, {"total", listed_.size()}};
}

Json EventIndex::locate(RowChoice choice, int64_t event) {
  const uint32_t place = place_of(event);
  Json answer{{"parents", Json::array()}};
  for (uint32_t up = place != none ? nodes_[place].parent : none; up != none; up = nodes_[up].parent) {
    answer["parents"].push_back(nodes_[up].id);
    if (!is_open(choice, up) && choice.toggled.erase(nodes_[up].id) == 0) choice.toggled.insert(nodes_[up].id);
  }
  list(choice);
  if (place != none && nodes_[place].work > 0) {
    uint32_t last = nodes_[place].end - 1;
    while (!is_work(nodes_[last].kind)) --last;
    answer["last_work"] = row_of({}, last);
  }

  // An event that has no row stands between its neighbours.
  const auto seek = [&](const std::vector<uint32_t>& places) {
    if (!choice.flat) return std::ranges::lower_bound(places, event < 0 ? 0 : place);
    if (!choice.slowest_first || times_.empty())
      return std::ranges::lower_bound(places, event, {}, [&](uint32_t one) { return nodes_[one].id; });
    const auto found = std::ranges::find(places, place);
    return found != places.end() ? found : places.begin();
  };
  const auto add_neighbours = [&](const char* key, const std::vector<uint32_t>& places, auto is_wanted) {
    const auto at = seek(places);
    const auto before = std::find_if(std::make_reverse_iterator(at), places.rend(), is_wanted);
    const auto after = std::find_if(at != places.end() && *at == place ? at + 1 : at, places.end(), is_wanted);
    answer["previous"][key] = before != places.rend() ? Json(nodes_[*before].id) : Json();
    answer["next"][key] = after != places.end() ? Json(nodes_[*after].id) : Json();
  };
  const auto own = seek(listed_);
  answer["row"] = own != listed_.end() && *own == place ? Json(own - listed_.begin()) : Json();
  add_neighbours("row", listed_, [](uint32_t) { return true; });
  const auto does_work = [&](uint32_t one) { return is_work(nodes_[one].kind); };
  // Some exports know only of passes, and a search may find no draws.
  const bool has_work = std::ranges::any_of(matches_, does_work);
  add_neighbours("work", matches_, [&](uint32_t one) { return has_work ? does_work(one) : !is_group(one); });
  return answer;
}

Json EventIndex::timeline(double from_ms, double to_ms, size_t slices) const {
  double total_ms = 0;
  for (const Span& span : spans_) total_ms = std::max(total_ms, span.start_ms + span.length_ms);
  const double slice_ms = (std::min(to_ms, total_ms) - from_ms) / static_cast<double>(slices);
  struct Piece {
    uint32_t place;
    double end_ms;
    size_t count = 1;
  };
  std::vector<Piece> pieces;
  for (uint32_t place = 0; place < spans_.size() && pieces.size() < most_spans;) {
    const auto [start_ms, length_ms] = spans_[place];
    const double end_ms = start_ms + length_ms;
    const bool is_seen = length_ms > 0 && end_ms > from_ms && start_ms < to_ms;
    const bool is_wide = length_ms >= slice_ms;
    if (is_seen) {
      const bool joins = !is_wide && !pieces.empty() && nodes_[pieces.back().place].parent == nodes_[place].parent &&
                         pieces.back().end_ms - spans_[pieces.back().place].start_ms < slice_ms;
      if (joins) {
        pieces.back() = {pieces.back().place, end_ms, pieces.back().count + 1};
      } else {
        pieces.push_back({place, end_ms});
      }
    }
    place = is_seen && is_wide ? place + 1 : nodes_[place].end;
  }
  Json spans = Json::array();
  for (const auto& [place, end_ms, count] : pieces) {
    Json& span = spans.emplace_back(row_of({}, place));
    span.update({{"start_ms", spans_[place].start_ms}, {"end_ms", end_ms}, {"count", count}});
  }
  return {{"spans", std::move(spans)}, {"total_ms", total_ms}};
}

}  // namespace gpuwhy::web
