#pragma once

#include "analysis/objects.h"
#include "vulkan/state/records.h"

namespace gpuwhy::analysis {

// All buffers, images and acceleration structures, for the uses that name none: by memory, by swapchain and by address.
class Resources {
 public:
  struct Placed {
    ObjectId id;
    ByteRange bytes;  // of its memory
    EventId created;
    EventId destroyed;
    uint64_t reach = 0;  // the furthest end of this one and those before it
  };

  static Result<Resources> load(const capture::Capture& capture);

  // The buffers and linear images that hold any of the bytes at that event. One may come twice.
  [[nodiscard]] std::vector<ObjectId> written_by(const vulkan::record::HostWrite& write, EventId event) const;
  // None if there is no such image.
  [[nodiscard]] ObjectId swapchain_image(ObjectId swapchain, uint32_t index) const;
  [[nodiscard]] std::span<const Placed> buffers() const { return buffers_; }
  [[nodiscard]] std::span<const Placed> structures() const { return structures_; }

 private:
  std::vector<Placed> buffers_;
  std::vector<Placed> structures_;
  std::unordered_map<ObjectId, std::vector<Placed>> by_memory_;  // by where they begin
  std::unordered_map<ObjectId, std::vector<ObjectId>> by_swapchain_;
};

}  // namespace gpuwhy::analysis
