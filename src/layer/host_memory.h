#pragma once

// Finds what the host writes to mapped memory during a capture. No call announces such a write, so the memory is
// compared with a baseline before each submit and each unmapping. The baseline is always what replay will have at that
// point: exactly the bytes that were journalled, and what the GPU has written since. It is kept in a sparse file, so
// that we hold no second copy in memory.

#include <map>

#include "base/file.h"
#include "layer/device.h"

namespace gpuwhy::layer {

class HostMemory {
 public:
  HostMemory(Device& device, Capturer& capturer, File baseline)
      : device_(device), capturer_(capturer), baseline_(std::move(baseline)) {}

  [[nodiscard]] bool has_property(const vulkan::Memory& memory, VkMemoryPropertyFlags property) const;

  // The snapshot has journalled these bytes, or this image's texels.
  void snapshot_holds(ObjectId memory, uint64_t offset, ByteView bytes);
  void snapshot_holds(const vulkan::Image& image);
  // A resource now lies on memory whose bytes replay may not have.
  void bound(const vulkan::Buffer& buffer);
  void bound(const vulkan::Image& image);
  void mapped(ObjectId memory);
  // What lies here next cannot count on replay having these bytes.
  void vacated(ObjectId memory, ByteRange range);

  void journal_changes();
  void journal_changes(ObjectId memory);
  // The same, for bytes that were just read from the memory in another way.
  void journal_changes(ObjectId memory, uint64_t offset, ByteView bytes);

  // A change here will be the GPU's, which replay makes again by itself. It must not be journalled as the host's.
  void device_wrote(ObjectId memory, ByteRange range);
  void device_wrote(const vulkan::Image& image);
  void adopt_device_writes();

 private:
  enum class Report : uint8_t { nothing, changes, everything };

  struct Watched {
    ObjectId id;
    uint64_t file_offset;
    RangeSet covered;   // by a buffer or a linear image: other bytes mean nothing to replay
    RangeSet replayed;  // covered, and no tiled image has been put over it since
    RangeSet unknown;   // to replay, so to be journalled whole
    RangeSet stale;     // in the baseline
  };

  Watched* watch(ObjectId memory);
  void cover(Watched& watched, ByteRange range, RangeSet& state);
  [[nodiscard]] const Mapping* mapping_of(ObjectId memory) const;
  void adopt_stale(Watched& watched);
  Result<void> journal_unknown(Watched& watched);
  void scan(Watched& watched, const uint8_t* base, ByteRange range, Report report);
  Result<void> compare(Watched& watched, uint64_t offset, ByteView now, Report report);

  Device& device_;
  Capturer& capturer_;
  File baseline_;
  uint64_t baseline_end_ = 0;
  std::map<ObjectId, Watched> watched_;
  Bytes before_;
  Bytes now_;
};

}  // namespace gpuwhy::layer
