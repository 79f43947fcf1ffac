#pragma once

// Which events use which objects.
//
// Half a million draws that may each use any of 100,000 textures are too many pairs to list. So events name shared
// sources, and a source holds each of its uses for a span of events. Pairs are made only as they are asked for.

#include <functional>
#include <span>
#include <unordered_map>

#include "capture/model.h"

namespace gpuwhy::analysis {

enum class How : uint8_t {
  target,
  depth,
  stencil,
  load,
  clear,
  resolve,
  resolve_source,
  sampled,
  input_attachment,
  storage,
  uniform,
  sampler,
  acceleration_structure,
  address,
  vertex,
  index,
  indirect,
  count,
  predicate,
  feedback,
  copy_source,
  copy_destination,
  query,
  host_write,
  initial_contents,
  present,
  barrier,
  pipeline,
  shader,
  descriptor_set,
  descriptor_update,
  argument,
};

enum class Access : uint8_t { none, read, write, read_write };

std::string_view name_of(How how);
std::string_view name_of(Access access);

constexpr Access access_of(bool reads, bool writes) {
  return static_cast<Access>((reads ? 1 : 0) | (writes ? 2 : 0));
}

struct Use {
  static constexpr uint32_t no_number = UINT32_MAX;

  [[nodiscard]] std::string_view certainty() const { return possible ? "possible" : "bound"; }
  bool operator==(const Use&) const = default;

  capture::ObjectId resource{};
  How how{};
  Access access{};
  bool possible = false;
  capture::ObjectId via{};  // a view; 0 if there is none
  uint32_t set = no_number;
  uint32_t binding = no_number;  // or the number of a colour target
};

struct UseHash {
  size_t operator()(const Use& use) const;
};

struct EventUse {
  capture::EventId event;
  const Use* use;
  uint32_t lease;  // no other use of the event has the same
};

// Gives the next, in the order of the events.
using UseStream = std::function<std::optional<EventUse>()>;

class UseIndex {
 public:
  using SourceId = uint32_t;
  using LeaseId = uint32_t;

  SourceId add_source();
  // The source has the use at the events from `first` up to `end`.
  LeaseId add_lease(SourceId source, const Use& use, capture::EventId first, capture::EventId end);
  void end_lease(LeaseId lease, capture::EventId end);
  // The one source that has this use alone.
  SourceId source_of(const Use& use, capture::EventId end);
  // Events must come in order, each with no source twice.
  void add_event(capture::EventId event, std::span<const SourceId> sources);

  struct Selection {
    int64_t total = 0;
    UseStream next;
  };
  // The uses of these objects, or through them, that `wanted` accepts.
  [[nodiscard]] Selection of_objects(std::span<const capture::ObjectId> objects,
                                     const std::function<bool(const Use&)>& wanted) const;
  [[nodiscard]] UseStream of_events(capture::EventId first, capture::EventId last) const;

 private:
  struct Lease {
    Use use;
    SourceId source;
    capture::EventId first;
    capture::EventId end;
  };
  struct Source {
    std::vector<LeaseId> leases;
    std::vector<uint32_t> events;  // places in events_
  };
  struct Event {
    capture::EventId id;
    size_t first_source;  // in listed_
    size_t sources;
  };

  [[nodiscard]] std::span<const SourceId> sources_of(const Event& event) const {
    return std::span(listed_).subspan(event.first_source, event.sources);
  }

  std::vector<Lease> leases_;
  std::vector<Source> sources_;
  std::vector<Event> events_;
  std::vector<SourceId> listed_;
  std::unordered_map<Use, SourceId, UseHash> single_;
  std::unordered_map<capture::ObjectId, std::vector<LeaseId>> by_object_;
};

}  // namespace gpuwhy::analysis
