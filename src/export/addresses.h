#pragma once

// Device addresses may be stored anywhere, so a project keeps them as replay does, and translates none.

#include "export/sources.h"
#include "replay/setup.h"

namespace gpuwhy::repro {

class Addresses {
 public:
  // Keeps none.
  Addresses() = default;
  // Keeps those of all placed buffers.
  explicit Addresses(const replay::Setup& setup);

  [[nodiscard]] bool empty() const { return pinned_.empty(); }
  // Whether it has an address to keep, or overlaps a buffer that has.
  [[nodiscard]] bool pins(const vulkan::Object& resource) const { return pinned_.contains(resource.id); }
  // The runtime's Address for a pinned buffer.
  [[nodiscard]] std::string text_of(const vulkan::Resource& pinned) const;

  // Before the loader is opened, which could take the pages.
  void write_reservations(Sources& sources) const;
  // Once the device is chosen.
  void write_route(Sources& sources) const;

 private:
  void pin(std::span<const vulkan::Buffer* const> overlapping);

  const replay::Setup* setup_ = nullptr;
  std::map<vulkan::ObjectId, uint64_t> pinned_;
  RangeSet pages_;
};

}  // namespace gpuwhy::repro
