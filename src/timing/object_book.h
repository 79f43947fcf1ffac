#pragma once

#include <deque>
#include <map>

#include "base/json.h"
#include "feed/records.h"

namespace gpuwhy::timing {

// The objects that one device has.
class ObjectBook {
 public:
  struct Entry {
    feed::Created made;
    std::string name;
    std::string tenant;  // of memory: the name of something in it
    uint64_t memory = 0;
    int64_t frame = 0;   // in which it was made
    uint32_t count = 0;  // a driver may give equal objects one handle
  };

  void add(const feed::Created& created, int64_t frame);
  void bind(const feed::Bound& bound);
  void name(const feed::Named& named);
  void remove(const feed::Destroyed& destroyed);

  // It also finds those destroyed lately, as the GPU's times come late.
  [[nodiscard]] const Entry* find(VkObjectType type, uint64_t handle) const;
  // Its name or else what it is; empty if there is nothing to say.
  [[nodiscard]] std::string describe(VkObjectType type, uint64_t handle) const;
  // The image behind a framebuffer or a view.
  [[nodiscard]] std::string describe_target(VkObjectType type, uint64_t handle) const;
  [[nodiscard]] bool is_mappable(uint64_t buffer) const;

  [[nodiscard]] uint64_t allocated_bytes() const { return allocated_bytes_; }
  // `heaps[]`, and the largest `resources[]` by name.
  [[nodiscard]] Json memory(std::span<const feed::HeapFacts> heaps, size_t most_resources) const;
  // Those of one type and name together, named ones first.
  [[nodiscard]] Json survivors() const;

 private:
  using Key = std::pair<VkObjectType, uint64_t>;

  std::map<Key, Entry> entries_;
  std::deque<Key> destroyed_;
  uint64_t allocated_bytes_ = 0;
};

}  // namespace gpuwhy::timing
