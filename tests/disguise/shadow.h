// The host's view of non-coherent memory: a copy that meets the device's bytes only at a flush or an invalidation.
//
// A flush must leave alone the atoms that the host has not written, and those are found by comparison. That would miss
// a host that writes its old value again over the device's, so bytes that the device changes turn to poison in the
// host's view, where they are undefined until invalidated.
#pragma once

#include <cstdint>
#include <mutex>
#include <span>
#include <vector>

namespace disguise {

class Shadow {
 public:
  Shadow(std::span<uint8_t> device, size_t atom_bytes, uint8_t poison);

  [[nodiscard]] uint8_t* host() const { return host_; }
  // Both take whole atoms, or a range that runs to the end.
  void flush(size_t begin, size_t end);
  void invalidate(size_t begin, size_t end);
  void notice_device_writes();

 private:
  std::span<uint8_t> device_;
  size_t atom_bytes_;
  uint8_t poison_;
  std::mutex mutex_;
  std::vector<uint8_t> storage_;
  uint8_t* host_;                     // aligned, within storage_
  std::vector<uint8_t> host_before_;  // what host_ holds unless the host has written
  std::vector<uint8_t> device_before_;
};

}  // namespace disguise
