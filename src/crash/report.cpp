#include "crash/report.h"

#include <ranges>
#include <unordered_map>

namespace gpuwhy::crash {
namespace {

Json unless_empty(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

const char* certainty(bool confirmed) {
  return confirmed ? "confirmed" : "heuristic";
}

class Reporter {
 public:
  Reporter(const Crash& crash, const ReportOptions& options) : crash_(crash), options_(options) {
    for (const Resource& resource : crash.resources) by_id_[resource.id] = &resource;
  }

  [[nodiscard]] Json all() const {
    Json answer{{"cause", crash_.cause},
                {"verdict", crash_.verdict},
                {"certainty", certainty(crash_.confirmed)},
                {"complete", crash_.complete},
                {"in_progress", suspects()},
                {"in_progress_total", crash_.suspect_count},
                {"page_fault", crash_.fault ? page_fault(*crash_.fault) : Json()}};
    for (const auto& [key, value] : crash_.about.items()) answer.emplace(key, Json(value));
    if (options_.host) answer["host"] = crash_.host;
    answer["expanded"] = options_.expand_markers;
    answer["command_buffers"] = Json::array();
    for (const CommandBuffer& buffer : crash_.buffers) answer["command_buffers"].push_back(command_buffer(buffer));
    if (options_.all_resources) {
      Json& list = answer["resources"] = Json::array();
      for (const Resource& one : crash_.resources) list.push_back(resource(one, false));
    }
    answer["notes"] = crash_.notes;
    return answer;
  }

 private:
  [[nodiscard]] Json node_keys(const Node& node) const {
    Json keys{{"name", node.name}, {"kind", node.kind}};
    if (node.counts == Counts::groups) {
      keys["groups"] = node.values;
    } else if (node.counts != Counts::none) {
      keys[node.counts == Counts::indices ? "indices" : "vertices"] = node.values[0];
      keys["instances"] = node.values[1];
    }
    if (node.event != 0) keys["event"] = node.event;
    if (options_.marker_source) keys["source"] = node.source;
    return keys;
  }

  [[nodiscard]] Json pipeline(int32_t index) const {
    if (index < 0 || std::cmp_greater_equal(index, crash_.pipelines.size())) return {};
    const Pipeline& found = crash_.pipelines[index];
    Json shaders = Json::array();
    for (const Shader& one : found.shaders) {
      shaders.push_back({{"stage", one.stage},
                         {"name", unless_empty(one.name)},
                         {"entry_point", unless_empty(one.entry_point)},
                         {"file", unless_empty(one.file)},
                         {"hash", unless_empty(one.hash)}});
    }
    return {{"id", hex(found.id)},
            {"name", unless_empty(found.name)},
            {"destroyed", found.destroyed},
            {"shaders", shaders}};
  }

  [[nodiscard]] Json suspects() const {
    Json list = Json::array();
    for (const Suspect& one : crash_.suspects) {
      Json& item = list.emplace_back(Json{{"path", one.path}});
      item.update(node_keys(one.node));
      item.update({{"command_buffer", hex(one.buffer_id)},
                   {"command_buffer_name", unless_empty(one.buffer_name)},
                   {"pipeline", pipeline(one.node.pipeline)}});
    }
    return list;
  }

  [[nodiscard]] Json command_buffer(const CommandBuffer& buffer) const {
    Json tree = Json::array();
    uint32_t collapsed_at = UINT32_MAX;
    for (const Node& node : buffer.nodes) {
      if (node.internal && !options_.internal_barriers) continue;
      if (node.depth > collapsed_at) {
        tree.back()["collapsed"] = tree.back().value("collapsed", 0) + 1;
        continue;
      }
      collapsed_at = node.status == Status::in_progress || options_.expand_markers ? UINT32_MAX : node.depth;
      tree.emplace_back(Json{{"depth", node.depth}, {"status", name_of(node.status)}}).update(node_keys(node));
    }
    return {{"id", hex(buffer.id)},
            {"name", unless_empty(buffer.name)},
            {"queue", unless_empty(buffer.queue)},
            {"frame", buffer.frame >= 0 ? Json(buffer.frame) : Json()},
            {"submit", buffer.submit >= 0 ? Json(buffer.submit) : Json()},
            {"status", name_of(buffer.status)},
            {"tree", std::move(tree)}};
  }

  [[nodiscard]] const Resource* allocation_of(const Resource& one) const {
    const auto found = one.range < one.ranges.size() ? by_id_.find(one.ranges[one.range].allocation) : by_id_.end();
    return found != by_id_.end() ? found->second : nullptr;
  }

  [[nodiscard]] Json moment(const Moment& one) const {
    const bool timed = crash_.fault && crash_.fault->ms != never;
    return {{"event", one.what}, {"ms", one.ms}, {"before_fault_ms", timed ? Json(crash_.fault->ms - one.ms) : Json()}};
  }

  // With what happened to its memory, from just before it was bound.
  [[nodiscard]] std::vector<Moment> life_of(const Resource& one) const {
    std::vector<Moment> all = one.timeline;
    if (const Resource* allocation = allocation_of(one)) {
      const Range& range = one.ranges[one.range];
      for (const Moment& each : allocation->timeline) {
        if (each.what == "free" || (each.ms >= range.bound && (range.gone == never || each.ms <= range.gone)))
          all.push_back(each);
      }
    }
    std::ranges::stable_sort(all, {}, &Moment::ms);
    return all;
  }

  [[nodiscard]] Json resource(const Resource& one, bool with_memory) const {
    const Range range = one.range < one.ranges.size() ? one.ranges[one.range] : Range{};
    const double gone = one.ranges.empty() ? one.destroyed : range.gone;
    const bool timed = crash_.fault && crash_.fault->ms != never;
    Json keys{{"id", one.id},
              {"name", unless_empty(one.name)},
              {"type", one.type},
              {"destroyed", gone != never && (!timed || gone <= crash_.fault->ms)},
              {"relation", unless_empty(one.relation)},
              {"size", one.size != 0 ? one.size : range.size},
              {"address", range.address != 0 ? Json(hex(range.address)) : Json()},
              {"implicit", one.implicit},
              {"flags", one.flags},
              {"usage", one.usage},
              {"details", one.details},
              {"allocation", nullptr},
              {"timeline", Json::array()}};
    if (const Resource* allocation = allocation_of(one)) {
      const uint64_t base = allocation->ranges.empty() ? 0 : allocation->ranges.front().address;
      keys["allocation"] = {{"id", allocation->id},
                            {"name", unless_empty(allocation->name)},
                            {"address", base != 0 ? Json(hex(base)) : Json()},
                            {"size", allocation->size},
                            {"offset", base != 0 && range.address >= base ? Json(range.address - base) : Json()},
                            {"flags", allocation->flags}};
    }
    for (const Moment& each : with_memory ? life_of(one) : one.timeline) keys["timeline"].push_back(moment(each));
    return keys;
  }

  [[nodiscard]] Json page_fault(const PageFault& fault) const {
    Json keys{{"address", hex(fault.address)},
              {"precision", fault.precision},
              {"access", unless_empty(fault.access)},
              {"ms", fault.ms != never ? Json(fault.ms) : Json()},
              {"verdict", fault.verdict},
              {"certainty", certainty(fault.confirmed)},
              {"resources", Json::array()}};
    std::vector<std::pair<const Moment*, const Resource*>> events;
    for (const Resource& one : crash_.resources) {
      if (one.relation.empty()) continue;
      if (!one.implicit || options_.implicit_resources || keys["resources"].empty())
        keys["resources"].push_back(resource(one, true));
      for (const Moment& each : one.timeline) events.emplace_back(&each, &one);
    }
    if (!options_.timeline) return keys;
    std::ranges::stable_sort(events, {}, [](const auto& event) { return event.first->ms; });
    Json& timeline = keys["timeline"] = Json::array();
    for (const auto& [each, owner] : events) {
      timeline.emplace_back(moment(*each))
          .update({{"resource", owner->id},
                   {"name", unless_empty(owner->name)},
                   {"type", owner->type},
                   {"size", owner->size},
                   {"address", hex(owner->ranges[owner->range].address)}});
    }
    return keys;
  }

  const Crash& crash_;
  const ReportOptions& options_;
  std::unordered_map<uint64_t, const Resource*> by_id_;
};

}  // namespace

Json report(const Crash& crash, const ReportOptions& options) {
  return Reporter(crash, options).all();
}

}  // namespace gpuwhy::crash
