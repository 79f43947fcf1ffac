#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "base/file.h"
#include "flight/layout.h"

namespace gpuwhy::recorder {

// One device's live record. What is stored in its mapping outlives the process, however that ends. Blocks and crumbs
// are reused, so it grows only with what is alive or in flight at once.
class RecordFile {
 public:
  // Null if the launcher named no folder, or there is no room in it.
  static std::unique_ptr<RecordFile> create();
  RecordFile(const RecordFile&) = delete;
  RecordFile& operator=(const RecordFile&) = delete;
  // Removes the file, unless the device was lost.
  ~RecordFile();

  [[nodiscard]] flight::Header& header() const { return *reinterpret_cast<flight::Header*>(base_); }
  [[nodiscard]] flight::Facts& facts() const { return header().facts; }
  // Once the device is lost, the record keeps that moment, and not how the program cleared up after it.
  [[nodiscard]] bool is_frozen() const { return frozen_; }
  // Gives whether this call was the first.
  bool freeze() { return !frozen_.exchange(true); }

  // 0 if there is no room. The block counts for a reader once it is published.
  flight::Offset allocate(size_t bytes);
  void publish(flight::Offset block, flight::Block::Kind kind) const { flight::publish(head(block).kind, kind); }
  void release(flight::Offset block);
  template <class T>
  [[nodiscard]] T* contents(flight::Offset block) const {
    return reinterpret_cast<T*>(base_ + block + sizeof(flight::Block));
  }

  // 0 if none is left.
  uint32_t take_crumb();
  void release_crumb(uint32_t crumb);

 private:
  RecordFile(Path path, File file, uint8_t* base) : path_(std::move(path)), file_(std::move(file)), base_(base) {}

  [[nodiscard]] flight::Block& head(flight::Offset block) const {
    return *reinterpret_cast<flight::Block*>(base_ + block);
  }

  Path path_;
  File file_;
  uint8_t* base_;
  std::atomic<bool> frozen_;

  std::mutex mutex_;  // guards all below
  uint64_t end_ = sizeof(flight::Header);
  uint64_t file_size_ = sizeof(flight::Header);
  std::array<std::vector<flight::Offset>, 32> free_blocks_;  // by the logarithm of their size
  std::vector<uint32_t> free_crumbs_;
};

}  // namespace gpuwhy::recorder
