#pragma once

// What a running program shares with the gpuwhy that times it. Only the version that wrote these reads them.

#include <sys/mman.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <ctime>
#include <memory>

#include "base/file.h"

namespace gpuwhy::feed {

// The launcher names a folder in this variable, which holds the files below.
inline constexpr const char* folder_variable = "GPUWHY_FEED_FOLDER";
inline constexpr const char* board_name = "gpuwhy-board";
inline constexpr const char* panel_name = "panel";
inline constexpr const char* timers_socket_name = "timers";  // takes each device's ring
inline constexpr const char* viewers_socket_name = "viewers";
inline constexpr const char* question_name = "question";
inline constexpr const char* answer_name = "answer";

inline uint64_t clock_ns(clockid_t clock = CLOCK_MONOTONIC) {
  timespec time{};
  ::clock_gettime(clock, &time);
  return time.tv_sec * uint64_t{1'000'000'000} + time.tv_nsec;
}

// A question to the capture layer, which answers at the end of a frame.
struct Mailbox {
  enum class State : uint32_t { empty, asked, taken, answered, failed };

  std::atomic<State> state;
  std::atomic<uint64_t> process;  // with `device`, the one whose times are shown
  std::atomic<uint64_t> device;
  std::atomic<uint64_t> pauses;  // rises whenever we hold the program up
  std::array<char, 1024> failure;
};

struct Board {
  bool statistics = false;
  bool markers_in_passes = false;
  bool hud = false;
  bool has_capture_layer = false;

  // The timer asks for a capture after a frame that is longer than this, and sets it to 0.
  std::atomic<uint64_t> hitch_limit_ns;
  uint64_t first_hitch_frame = 0;
  std::atomic<uint64_t> hitch_frame;
  std::atomic<uint64_t> hitch_ns;

  Mailbox mailbox;
};

// The picture of the HUD. A reader may see parts of two, for one frame.
struct Panel {
  static constexpr uint32_t most_width = 520;
  static constexpr uint32_t most_height = 400;

  std::atomic<uint32_t> room_width;  // what the window has room for
  std::atomic<uint32_t> room_height;
  std::atomic<uint32_t> height;
  std::atomic<uint32_t> generation;
  std::array<uint32_t, size_t{most_width} * most_height> pixels;  // sRGB, red in the lowest byte
};

// One device's records, each after its length in 4 bytes. It outlives a crash. The writer never waits: what does not
// fit is dropped and counted.
struct Ring {
  static constexpr uint64_t capacity = 4 << 20;

  alignas(64) std::atomic<uint64_t> written;
  alignas(64) std::atomic<uint64_t> taken;
  alignas(64) std::atomic<uint64_t> lost_times;
  std::atomic<uint64_t> lost_objects;
  std::array<uint8_t, capacity> bytes;

  void put(uint64_t position, ByteView part) {
    const size_t first = std::min<uint64_t>(part.size(), capacity - position % capacity);
    std::memcpy(&bytes[position % capacity], part.data(), first);
    std::memcpy(bytes.data(), part.data() + first, part.size() - first);
  }
  void get(uint64_t position, void* into, size_t size) const {
    const size_t first = std::min<uint64_t>(size, capacity - position % capacity);
    std::memcpy(into, &bytes[position % capacity], first);
    std::memcpy(static_cast<uint8_t*>(into) + first, bytes.data(), size - first);
  }
};

struct Unmap {
  template <class T>
  void operator()(T* mapped) const {
    ::munmap(mapped, sizeof(T));
  }
};

template <class T>
using Shared = std::unique_ptr<T, Unmap>;

// With all its pages, so that none is faulted in during a frame. Null on failure.
template <class T>
Shared<T> map_shared(int descriptor) {
  void* memory = ::mmap(nullptr, sizeof(T), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, descriptor, 0);
  return Shared<T>(memory != MAP_FAILED ? static_cast<T*>(memory) : nullptr);
}

template <class T>
Result<Shared<T>> open_shared(const Path& path) {
  const File file = TRY(File::open_for_update(path));
  if (TRY(file.size()) != sizeof(T))
    return fail("{} is of another version of gpuwhy; start the program again with this one", path.string());
  Shared<T> mapped = map_shared<T>(file.descriptor());
  if (!mapped) return write_failure(path, errno);
  return mapped;
}

// Written, not merely sized: a store to a hole in a file on a full disk raises SIGBUS.
template <class T>
Result<Shared<T>> create_shared(const Path& path) {
  TRY(TRY(File::create(path)).append(Bytes(sizeof(T))));
  return open_shared<T>(path);
}

}  // namespace gpuwhy::feed
