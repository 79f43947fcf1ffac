#pragma once

#include <deque>
#include <map>

#include "recorder/record_file.h"
#include "vulkan/codec/schema.h"

namespace gpuwhy::recorder {

// The objects that a report may name. Those that a fault may touch are kept after they are destroyed, until the ring
// of the dead is full.
class Objects {
 public:
  explicit Objects(RecordFile& record) : record_(record) {}

  void add(const flight::Object& object, std::span<const flight::Stage> stages = {});
  // Shows the object to `change`, if it is known.
  template <class Change>
  void with(VkObjectType type, uint64_t handle, Change change) {
    const std::scoped_lock lock(mutex_);
    const auto found = live_.find({type, handle, 0});
    if (found != live_.end() && !record_.is_frozen()) change(*record_.contents<flight::Object>(found->second));
  }
  void name(VkObjectType type, uint64_t handle, std::string_view text);
  // Of a pipeline, or the one of a shader module.
  std::vector<flight::Stage> stages_of(VkObjectType type, uint64_t handle);
  void destroy(VkObjectType type, uint64_t handle) { end({type, handle, 0}); }
  void report(VkObjectType type, uint64_t handle, const VkDeviceAddressBindingCallbackDataEXT& binding);

 private:
  using Key = std::tuple<uint32_t, uint64_t, uint64_t>;  // type, handle, and the address of a reported binding

  void end(const Key& key);

  RecordFile& record_;
  std::mutex mutex_;  // never held during a call to the driver, which may report a binding
  std::map<Key, flight::Offset> live_;
  std::deque<flight::Offset> dead_;
};

}  // namespace gpuwhy::recorder
