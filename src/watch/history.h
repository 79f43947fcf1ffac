#pragma once

#include <map>

#include "crash/model.h"
#include "watch/live_record.h"

namespace gpuwhy::watch {

// The objects of a live record, the dead among them. Drivers reuse handles, so an object is found by a time as well.
class History {
 public:
  explicit History(const LiveRecord& record);

  // The last one that was created by then.
  [[nodiscard]] const LiveObject* find(uint32_t type, uint64_t handle, flight::Time time = UINT64_MAX) const;
  // Such as `event "Ready"`, or `event 0x5581` if it has no name.
  [[nodiscard]] std::string describe(std::string_view what, uint32_t type, uint64_t handle) const;
  [[nodiscard]] double ms_at(flight::Time time) const;
  [[nodiscard]] std::vector<crash::Resource> resources() const;

 private:
  [[nodiscard]] uint64_t id_of(const LiveObject* object) const {
    return object != nullptr ? object - objects_.data() + 1 : 0;
  }
  [[nodiscard]] crash::Resource resource(const LiveObject& object) const;
  [[nodiscard]] const LiveObject* owner_of(const LiveObject& binding) const;

  flight::Time started_;
  std::vector<LiveObject> objects_;
  std::map<std::pair<uint32_t, uint64_t>, std::vector<const LiveObject*>> by_handle_;
};

// Without their common prefix and the word BIT, in lower case: "fragment" of VkShaderStageFlagBits.
std::vector<std::string> flag_names(std::string_view enumeration, std::string_view prefix, uint64_t flags);

}  // namespace gpuwhy::watch
