#pragma once

// Copies of what a capture writes, kept on the device.

#include "replay/survey.h"
#include "vulkan/transfer/batch.h"

namespace gpuwhy::replay {

// Its memory is free again when the last pointer to it goes, which must not be while the batch has work on it.
struct PartCopy;

class PartCopies {
 public:
  explicit PartCopies(vulkan::Batch& batch) : batch_(batch) {}

  // Both record into the batch, and leave an image in its layouts.
  Result<std::shared_ptr<const PartCopy>> save(const Part& part);
  void restore(const Part& part, const PartCopy& copy);

  [[nodiscard]] uint64_t bytes() const { return bytes_; }
  [[nodiscard]] uint64_t images() const { return images_; }

 private:
  friend struct PartCopy;
  struct Slab;

  Result<void> save_page(const Part& part, PartCopy& copy);
  Result<void> save_image(const Part& part, PartCopy& copy);

  vulkan::Batch& batch_;
  std::set<Slab*> roomy_slabs_;
  uint64_t bytes_ = 0;
  uint64_t images_ = 0;
};

}  // namespace gpuwhy::replay
