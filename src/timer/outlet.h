#pragma once

#include <mutex>

#include "feed/layout.h"
#include "feed/records.h"
#include "journal/control.h"

namespace gpuwhy::timer {

// This process's link to the launcher.
struct Launcher {
  // Null if there is none, and then nothing is timed.
  static Launcher* get();

  // Whether a capture or a question has held the program up since `seen`, which this renews.
  bool has_disturbed(uint64_t& seen) const;
  // Asks for a capture of what comes next, if this frame is the hitch that the launcher waits for.
  void watch_for_hitch(uint64_t frame, uint64_t ns) const;

  Path folder;
  feed::Shared<feed::Board> board;
  feed::Shared<journal::Control> control;  // of the capture layer, if that lies above us
  std::atomic<uint64_t> frames;            // counted as that layer counts them
  std::atomic<uint64_t> submits;
};

// Writes one device's records.
class Outlet {
 public:
  // Null if the launcher has gone.
  static std::unique_ptr<Outlet> open(const Launcher& launcher);

  template <class Record>
  void send(const Record& record) {
    constexpr bool is_time = Record::type == feed::Type::call || Record::type == feed::Type::batch;
    const std::scoped_lock lock(mutex_);
    record_.clear();
    vulkan::record::write(record_, record);
    append(is_time);
  }

 private:
  void append(bool is_time);

  feed::Shared<feed::Ring> ring_;
  std::mutex mutex_;
  WireWriter record_;
};

uint32_t this_thread();

}  // namespace gpuwhy::timer
