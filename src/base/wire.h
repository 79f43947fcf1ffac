#pragma once

// The compact byte form of calls and journal records. Numbers are LEB128 varints.

#include <algorithm>
#include <memory>

#include "base/bytes.h"

namespace gpuwhy {

// Not a std::vector, whose growth checks and zero filling cost too much for each argument of each recorded command.
class WireWriter {
 public:
  void number(uint64_t value) {
    uint8_t* at = room(10);
    for (; value >= 0x80; value >>= 7) *at++ = static_cast<uint8_t>(value | 0x80);
    *at++ = static_cast<uint8_t>(value);
    size_ = at - data_.get();
  }
  void signed_number(int64_t value) {
    number((static_cast<uint64_t>(value) << 1) ^ static_cast<uint64_t>(value >> 63));
  }
  void raw(const void* data, size_t size) {
    if (size == 0) return;
    std::memcpy(room(size), data, size);
    size_ += size;
  }
  void raw(ByteView bytes) { raw(bytes.data(), bytes.size()); }
  void sized(ByteView bytes) {
    number(bytes.size());
    raw(bytes);
  }

  void clear() { size_ = 0; }
  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] ByteView bytes() const { return {data_.get(), size_}; }
  [[nodiscard]] Bytes copy() const { return {data_.get(), data_.get() + size_}; }

 private:
  uint8_t* room(size_t size) {
    if (capacity_ - size_ < size) [[unlikely]] {
      capacity_ = std::max<size_t>({2 * capacity_, size_ + size, 64});
      auto larger = std::make_unique_for_overwrite<uint8_t[]>(capacity_);
      std::copy_n(data_.get(), size_, larger.get());
      data_ = std::move(larger);
    }
    return data_.get() + size_;
  }

  std::unique_ptr<uint8_t[]> data_;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

// Reading past the end gives zeros and sets failed(), so a caller checks once when it has finished.
class WireReader {
 public:
  explicit WireReader(ByteView bytes) : rest_(bytes) {}

  uint64_t number() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
      const uint8_t byte = rest_.front();
      rest_ = rest_.subspan(1);
      value |= static_cast<uint64_t>(byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
    reject();
    return 0;
  }
  int64_t signed_number() {
    const uint64_t value = number();
    return static_cast<int64_t>((value >> 1) ^ (0 - (value & 1)));
  }
  ByteView raw(uint64_t size) {
    if (size > rest_.size()) {
      reject();
      return {};
    }
    const ByteView taken = rest_.first(size);
    rest_ = rest_.subspan(size);
    return taken;
  }
  void raw(void* into, uint64_t size) { std::ranges::copy(raw(size), static_cast<uint8_t*>(into)); }
  ByteView sized() { return raw(number()); }

  void reject() {
    failed_ = true;
    rest_ = {};
  }
  [[nodiscard]] bool failed() const { return failed_; }
  [[nodiscard]] ByteView rest() const { return rest_; }
  [[nodiscard]] bool at_end() const { return rest_.empty(); }

 private:
  ByteView rest_;
  bool failed_ = false;
};

}  // namespace gpuwhy
