#include "shadow.h"

#include <algorithm>
#include <cstring>

#include "driver.h"

namespace disguise {
namespace {

constexpr size_t page_bytes = 4096;

}  // namespace

Shadow::Shadow(std::span<uint8_t> device, size_t atom_bytes, uint8_t poison)
    : device_(device),
      atom_bytes_(atom_bytes),
      poison_(poison),
      storage_(device.size() + page_bytes, poison),
      host_(reinterpret_cast<uint8_t*>(align_up(reinterpret_cast<uintptr_t>(storage_.data()), page_bytes))),
      host_before_(device.size(), poison),
      device_before_(device.begin(), device.end()) {}

void Shadow::flush(size_t begin, size_t end) {
  const std::scoped_lock lock(mutex_);
  for (size_t at = begin; at < end; at += atom_bytes_) {
    const size_t size = std::min(atom_bytes_, end - at);
    if (std::memcmp(host_ + at, &host_before_[at], size) == 0) continue;
    std::memcpy(&host_before_[at], host_ + at, size);
    std::memcpy(&device_before_[at], &host_before_[at], size);
    std::memcpy(&device_[at], &host_before_[at], size);
  }
}

void Shadow::invalidate(size_t begin, size_t end) {
  const std::scoped_lock lock(mutex_);
  std::memcpy(&device_before_[begin], &device_[begin], end - begin);
  std::memcpy(&host_before_[begin], &device_before_[begin], end - begin);
  std::memcpy(host_ + begin, &device_before_[begin], end - begin);
}

void Shadow::notice_device_writes() {
  const std::scoped_lock lock(mutex_);
  for (size_t page = 0; page < device_.size(); page += page_bytes) {
    const size_t end = std::min(page + page_bytes, device_.size());
    if (std::memcmp(&device_[page], &device_before_[page], end - page) == 0) continue;
    for (size_t at = page; at < end; ++at) {
      if (device_[at] == device_before_[at]) continue;
      device_before_[at] = device_[at];
      host_[at] = host_before_[at] = poison_;
    }
  }
}

}  // namespace disguise
