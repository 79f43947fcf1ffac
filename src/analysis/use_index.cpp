#include "analysis/use_index.h"

#include <algorithm>
#include <queue>

#include "base/hash.h"

namespace gpuwhy::analysis {

using capture::EventId;
using capture::ObjectId;

std::string_view name_of(How how) {
  constexpr auto names = std::to_array<std::string_view>({"target",
                                                          "depth",
                                                          "stencil",
                                                          "load",
                                                          "clear",
                                                          "resolve",
                                                          "resolve_source",
                                                          "sampled",
                                                          "input_attachment",
                                                          "storage",
                                                          "uniform",
                                                          "sampler",
                                                          "acceleration_structure",
                                                          "address",
                                                          "vertex",
                                                          "index",
                                                          "indirect",
                                                          "count",
                                                          "predicate",
                                                          "feedback",
                                                          "copy_source",
                                                          "copy_destination",
                                                          "query",
                                                          "host_write",
                                                          "initial_contents",
                                                          "present",
                                                          "barrier",
                                                          "pipeline",
                                                          "shader",
                                                          "descriptor_set",
                                                          "descriptor_update",
                                                          "argument"});
  static_assert(names.size() == std::to_underlying(How::argument) + 1);
  return names[std::to_underlying(how)];
}

std::string_view name_of(Access access) {
  constexpr auto names = std::to_array<std::string_view>({"none", "read", "write", "read_write"});
  return names[std::to_underlying(access)];
}

size_t UseHash::operator()(const Use& use) const {
  const std::array words{static_cast<uint64_t>(use.resource), static_cast<uint64_t>(use.via),
                         uint64_t{use.set} << 32 | use.binding,
                         static_cast<uint64_t>(use.how) << 8 | static_cast<uint64_t>(use.access)};
  return hash64(bytes_of(words));
}

UseIndex::SourceId UseIndex::add_source() {
  sources_.emplace_back();
  return sources_.size() - 1;
}

UseIndex::LeaseId UseIndex::add_lease(SourceId source, const Use& use, EventId first, EventId end) {
  const auto id = static_cast<LeaseId>(leases_.size());
  leases_.push_back({use, source, first, end});
  sources_[source].leases.push_back(id);
  by_object_[use.resource].push_back(id);
  if (use.via != ObjectId{0}) by_object_[use.via].push_back(id);
  return id;
}

void UseIndex::end_lease(LeaseId lease, EventId end) {
  leases_[lease].end = std::min(leases_[lease].end, end);
}

UseIndex::SourceId UseIndex::source_of(const Use& use, EventId end) {
  const auto [entry, added] = single_.try_emplace(use, sources_.size());
  if (added) add_lease(add_source(), use, EventId{0}, end);
  return entry->second;
}

void UseIndex::add_event(EventId event, std::span<const SourceId> sources) {
  if (sources.empty()) return;
  for (const SourceId source : sources) sources_[source].events.push_back(events_.size());
  if (!events_.empty() && std::ranges::equal(sources_of(events_.back()), sources)) {
    events_.push_back({event, events_.back().first_source, sources.size()});
    return;
  }
  events_.push_back({event, listed_.size(), sources.size()});
  listed_.insert(listed_.end(), sources.begin(), sources.end());
}

UseIndex::Selection UseIndex::of_objects(std::span<const ObjectId> objects,
                                         const std::function<bool(const Use&)>& wanted) const {
  std::vector<LeaseId> leases;
  for (const ObjectId object : objects) {
    if (const auto found = by_object_.find(object); found != by_object_.end())
      leases.insert(leases.end(), found->second.begin(), found->second.end());
  }
  std::ranges::sort(leases);
  leases.erase(std::ranges::unique(leases).begin(), leases.end());

  // What is left of a lease's events.
  struct Run {
    std::span<const uint32_t> events;
    LeaseId lease;

    bool operator>(const Run& other) const {
      return std::pair(events[0], lease) > std::pair(other.events[0], other.lease);
    }
  };
  std::priority_queue<Run, std::vector<Run>, std::greater<>> runs;
  Selection selection;
  for (const LeaseId id : leases) {
    const Lease& lease = leases_[id];
    const std::vector<uint32_t>& all = sources_[lease.source].events;
    const auto from = [&](EventId event) {
      return std::ranges::lower_bound(all, event, {}, [&](uint32_t place) { return events_[place].id; });
    };
    const auto first = from(lease.first);
    const auto end = from(lease.end);
    if (first >= end || !wanted(lease.use)) continue;
    runs.push({{first, end}, id});
    selection.total += end - first;
  }
  selection.next = [this, runs = std::move(runs)]() mutable -> std::optional<EventUse> {
    if (runs.empty()) return std::nullopt;
    const Run run = runs.top();
    runs.pop();
    if (run.events.size() > 1) runs.push({run.events.subspan(1), run.lease});
    return EventUse{events_[run.events[0]].id, &leases_[run.lease].use, run.lease};
  };
  return selection;
}

UseStream UseIndex::of_events(EventId first, EventId last) const {
  return [this, last, event = std::ranges::lower_bound(events_, first, {}, &Event::id), source = size_t{0},
          place = size_t{0}]() mutable -> std::optional<EventUse> {
    for (; event != events_.end() && event->id <= last; ++event, source = 0) {
      for (; source < event->sources; ++source, place = 0) {
        const std::vector<LeaseId>& leases = sources_[sources_of(*event)[source]].leases;
        while (place < leases.size()) {
          const Lease& lease = leases_[leases[place++]];
          if (lease.first <= event->id && event->id < lease.end)
            return EventUse{event->id, &lease.use, leases[place - 1]};
        }
      }
    }
    return std::nullopt;
  };
}

}  // namespace gpuwhy::analysis
