#pragma once

#include <unordered_set>

#include "capture/capture.h"
#include "vulkan/state/graph.h"

namespace gpuwhy::analysis {

using capture::EventId;
using vulkan::ObjectId;

inline constexpr EventId never{INT64_MAX};

inline capture::ObjectId stored_id(ObjectId id) {
  return static_cast<capture::ObjectId>(id);
}

inline ObjectId vulkan_id(capture::ObjectId id) {
  return static_cast<ObjectId>(id);
}

// A capture's objects, each read when it is first asked for. One that cannot be read is as if it were not there, and
// check() then fails, so a caller checks once when it has finished.
class Objects {
 public:
  explicit Objects(const capture::Capture& capture) : capture_(capture) {}

  template <class T>
  T* find(ObjectId id) {
    if (graph_.find(id) == nullptr) load(id);
    return graph_.find<T>(id);
  }
  // Puts it in the graph, with the images, views and layouts that it is made of.
  void load(ObjectId id, int depth = 0);
  std::optional<vulkan::CallRef> creation(ObjectId id, Arena& arena);
  // The image or buffer behind a view. Anything else stands for itself.
  ObjectId resource_of(ObjectId id);
  EventId destroyed(ObjectId id);
  // Its id, type and name. Null for no object.
  Json reference(ObjectId id);

  [[nodiscard]] const capture::Capture& capture() const { return capture_; }
  vulkan::Graph& graph() { return graph_; }
  [[nodiscard]] const Result<void>& check() const { return state_; }

 private:
  template <class T>
  std::optional<T> take(Result<T> result);

  const capture::Capture& capture_;
  vulkan::Graph graph_;
  std::unordered_set<ObjectId> tried_;
  std::unordered_map<ObjectId, EventId> ends_;
  Result<void> state_;
};

// The call in an event's or an object's payload.
Result<vulkan::CallRef> call_in(ByteView payload, Arena& arena);

// Visits each object that a call names, with the name of the member that holds it.
using HandleVisit = std::function<void(std::string_view member, VkObjectType type, ObjectId id)>;
void each_handle(vulkan::CallRef call, const HandleVisit& visit);

}  // namespace gpuwhy::analysis
