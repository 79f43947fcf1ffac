#include "timing/tally.h"

#include <ranges>

namespace gpuwhy::timing {
namespace {

// A program may put a new number in a marker's name in every frame.
constexpr size_t most_nodes = 100'000;
constexpr uint32_t deepest_node = 2 * feed::deepest_markers + 2;

// A float has about seven digits.
double rounded_ms(double ms) {
  return std::round(ms * 1e5) / 1e5;
}

}  // namespace

void Samples::add(int64_t ns) {
  values_.push_back(static_cast<float>(in_ms(ns)));
  sum_ += in_ms(ns);
  is_sorted_ = false;
}

double Samples::percentile(double share) const {
  if (values_.empty()) return 0;
  if (!std::exchange(is_sorted_, true)) std::ranges::sort(values_);
  const auto rank = static_cast<size_t>(std::ceil(share * static_cast<double>(values_.size()) - 1e-9));
  return rounded_ms(values_[std::clamp<size_t>(rank, 1, values_.size()) - 1]);
}

Json Samples::mean() const {
  return values_.empty() ? Json() : Json(rounded_ms(sum_ / static_cast<double>(values_.size())));
}

Json Samples::spread() const {
  Json all = Json::object();
  for (const auto& [key, share] : {std::pair("min_ms", 0.0),
                                   {"p50_ms", 0.5},
                                   {"p90_ms", 0.9},
                                   {"p95_ms", 0.95},
                                   {"p99_ms", 0.99},
                                   {"max_ms", 1.0}})
    all[key] = values_.empty() ? Json() : Json(percentile(share));
  return all;
}

uint64_t uploaded_bytes(const Frame& frame) {
  uint64_t bytes = 0;
  for (const Span& span : frame.spans) bytes += span.kind == Kind::upload ? span.work.bytes : 0;
  return bytes;
}

std::optional<uint32_t> Tally::node_for(uint32_t parent, const Span& span) {
  const auto known = by_name_.find(std::tie(parent, span.kind, span.name));
  if (known != by_name_.end()) return known->second;
  if (nodes_.size() == most_nodes || nodes_[parent].depth == deepest_node) return std::nullopt;
  const auto index = static_cast<uint32_t>(nodes_.size());
  nodes_.push_back({.kind = span.kind, .name = span.name, .path = span.path, .depth = nodes_[parent].depth + 1});
  nodes_[parent].children.push_back(index);
  if (is_pass(span.kind)) passes_by_path_.emplace(std::pair(span.kind, span.path), index);
  return by_name_[{parent, span.kind, span.name}] = index;
}

void Tally::add_pace(const Frame& one) {
  presented_ = one.presented;
  frame.add(one.ns);
  cpu.add(one.cpu_ns);
  submit.add(one.submit_ns);
  display.add(one.display_ns);
  if (one.thread_ns) thread.add(*one.thread_ns);
  if (one.gpu_ns) gpu.add(*one.gpu_ns);
  vsync_frames += one.vsync ? 1 : 0;
}

void Tally::add(const Frame& one) {
  add_pace(one);
  uploaded_.add(static_cast<int64_t>(uploaded_bytes(one)));
  std::array<int64_t, activity_names.size()> sums{};
  for (const Call& call : one.calls) sums[std::to_underlying(call.activity)] += call.thread == one.thread ? call.ns : 0;
  for (size_t index = 0; index < sums.size(); ++index) calls_[index].add(sums[index]);
  if (!one.gpu_ns) return;

  std::vector<std::optional<uint32_t>> nodes;
  std::map<uint32_t, int64_t> times;
  for (const Span& span : one.spans) {
    const std::optional<uint32_t> parent = span.parent ? nodes[*span.parent] : 0;
    const auto index = nodes.emplace_back(parent && span.kind != Kind::batch ? node_for(*parent, span) : std::nullopt);
    if (!index) continue;
    Node& node = nodes_[*index];
    ++node.runs;
    node.work = node.work + span.work;
    if (span.ns) times[*index] += *span.ns;
    for (size_t which = 0; which < span.statistics.size(); ++which) {
      node.statistics[which] += static_cast<double>(span.statistics[which].value_or(0));
      node.has_statistic[which] |= span.statistics[which].has_value();
    }
  }
  for (const auto& [index, ns] : times) nodes_[index].times.add(ns);
}

double Tally::usual_ms(const Span& pass) const {
  const auto found = passes_by_path_.find({pass.kind, pass.path});
  if (found == passes_by_path_.end()) return 0;
  const Samples& times = nodes_[found->second].times;
  return 2 * times.count() > gpu.count() ? times.median() : 0;
}

Json Tally::summary(std::optional<double> budget_ms) const {
  auto [bound, refresh_ms] = bound_of(*this, budget_ms);
  const double budget = bound["budget_ms"];
  int64_t dropped = 0;
  int64_t over = 0;
  for (const float ms : frame.values()) {
    dropped += std::max<int64_t>(std::llround(ms / budget) - 1, 0);
    // Under vsync, frames that keep up lie on either side of the period.
    over += ms > budget * (refresh_ms ? 1.5 : 1) ? 1 : 0;
  }
  return {{"unit", presented_ ? "frame" : "submit"},
          {"frames", frames()},
          {"fps", frame.sum() > 0 ? Json(1000 * static_cast<double>(frames()) / frame.sum()) : Json()},
          {"frame_ms", frame.mean()},
          {"worst_ms", frame.spread()["max_ms"]},
          {"refresh_ms", refresh_ms ? Json(*refresh_ms) : Json()},
          {"dropped_frames", presented_ ? Json(dropped) : Json()},
          {"frames_over_budget", over},
          {"cpu_ms", cpu.mean()},
          {"submit_ms", submit.mean()},
          {"gpu_ms", gpu.mean()},
          {"percentiles",
           {{"frame", frame.spread()}, {"cpu", cpu.spread()}, {"gpu", gpu.spread()}, {"submit", submit.spread()}}},
          {"bound", std::move(bound)}};
}

Json Tally::describe(const Node& node, const Node& pass) const {
  const auto in_a_frame = [&](double sum) { return rounded_ms(sum / static_cast<double>(gpu.count())); };
  const bool is_timed = node.times.count() > 0;
  Json item{{"name", node.name},
            {"type", name_of(pass.kind)},
            {"path", node.path},
            {"gpu_ms", is_timed ? Json(in_a_frame(node.times.sum())) : Json()},
            {"share", is_timed && gpu.sum() > 0 ? Json(node.times.sum() / gpu.sum()) : Json()}};
  item.update(node.times.spread());
  item["frames"] = node.times.count();
  item["runs"] = in_a_frame(static_cast<double>(node.runs));
  item["draws"] = in_a_frame(static_cast<double>(node.work.draws));
  item["dispatches"] = in_a_frame(static_cast<double>(node.work.dispatches));
  item["bytes"] = in_a_frame(static_cast<double>(node.work.bytes));
  Json statistics = Json::object();
  for (size_t which = 0; which < pass.statistics.size(); ++which) {
    if (pass.has_statistic[which]) statistics[feed::statistic_names[which]] = in_a_frame(pass.statistics[which]);
  }
  item["statistics"] = std::move(statistics);
  return item;
}

// A marker and the one pass that it names are shown as one.
void Tally::add_to_tree(const Node& node, uint32_t depth, Json& list) const {
  const Node* only = node.children.size() == 1 ? &nodes_[node.children[0]] : nullptr;
  const bool merges = only != nullptr && only->name == node.name && is_pass(only->kind) != is_pass(node.kind);
  Json item{{"depth", depth}};
  item.update(describe(node, merges && is_pass(only->kind) ? *only : node));
  list.push_back(std::move(item));
  for (const uint32_t child : (merges ? only : &node)->children) add_to_tree(nodes_[child], depth + 1, list);
}

Json Tally::tree() const {
  Json list = Json::array();
  for (const uint32_t child : nodes_.front().children) add_to_tree(nodes_[child], 0, list);
  return list;
}

Json Tally::passes() const {
  std::vector<const Node*> all;
  for (const Node& node : nodes_) {
    if (is_pass(node.kind)) all.push_back(&node);
  }
  std::ranges::stable_sort(all, std::greater{}, [](const Node* node) { return node->times.sum(); });
  Json list = Json::array();
  for (const Node* node : all) list.push_back(describe(*node, *node));
  return list;
}

}  // namespace gpuwhy::timing
