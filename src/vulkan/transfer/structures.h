#pragma once

#include "vulkan/transfer/addressed_buffer.h"
#include "vulkan/transfer/transfer.h"

namespace gpuwhy::vulkan {

// Reads and restores acceleration structures in the driver's serialised form.
//
// That form gives back the very structure, however it was built, updated, copied or compacted, so it fits the place
// that the program gave it, as a rebuild might not. It also costs the program nothing before a capture. A top level
// refers to its bottom levels by address, which replay keeps. The price is that only a compatible driver can read it.
class StructureTransfer {
 public:
  using Receiver = std::function<Result<void>(const AccelerationStructure& structure, uint64_t offset,
                                              uint64_t whole_size, ByteView bytes)>;

  explicit StructureTransfer(Transfer& transfer) : transfer_(transfer), owner_(transfer.batch().gpu()) {}

  // Flushes. The structures must have been built.
  Result<void> read(std::span<const AccelerationStructure* const> structures, const Receiver& receiver);
  // Whether the device can restore a structure that starts with these bytes.
  [[nodiscard]] bool can_write(ByteView first_piece) const;
  // Takes the pieces in order, and restores the structure with the last.
  Result<void> write(const AccelerationStructure& structure, uint64_t offset, uint64_t whole_size, ByteView bytes);

 private:
  Result<std::vector<uint64_t>> serialised_sizes(std::span<const AccelerationStructure* const> structures);
  Result<void> make_room(uint64_t size);

  Transfer& transfer_;
  Owner owner_;
  AddressedBuffer staging_;
};

}  // namespace gpuwhy::vulkan
