#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "base/bytes.h"

namespace gpuwhy {

// Zeroed memory for plain structures that point to each other. Moving it moves none of them.
class Arena {
 public:
  void* allocate(size_t size) {
    size = round_up(std::max<size_t>(size, 1), alignof(uint64_t));
    if (blocks_.empty() || size > block_size_ - used_) {
      block_size_ = std::max({size, std::min<size_t>(2 * block_size_, 1 << 16), size_t{256}});
      blocks_.push_back(std::make_unique_for_overwrite<uint8_t[]>(block_size_));
      used_ = 0;
    }
    used_ += size;
    return std::memset(blocks_.back().get() + used_ - size, 0, size);
  }

  template <class T>
  T* make(const T& value) {
    return new (allocate(sizeof(T))) T(value);
  }

  template <class T>
  std::span<T> array(size_t count) {
    return {static_cast<T*>(allocate(sizeof(T) * count)), count};  // NOLINT(bugprone-sizeof-expression)
  }

  template <class T>
  std::span<T> copy(std::span<const T> values) {
    const std::span<T> result = array<T>(values.size());
    std::ranges::copy(values, result.begin());
    return result;
  }

  // Frees everything, but keeps the newest block for reuse.
  void reset() {
    if (blocks_.size() > 1) blocks_.erase(blocks_.begin(), blocks_.end() - 1);
    used_ = 0;
  }

 private:
  std::vector<std::unique_ptr<uint8_t[]>> blocks_;
  size_t block_size_ = 0;
  size_t used_ = 0;
};

}  // namespace gpuwhy
