#pragma once

#include <functional>

#include "base/range_set.h"
#include "timing/scopes.h"

namespace gpuwhy::timing {

// Puts one device's records together into frames. It holds only those that the GPU has yet to finish.
class Assembler {
 public:
  using Receiver = std::function<void(Frame)>;

  // `origin` is the host's time at which the program was started.
  Assembler(uint64_t origin, Receiver receiver) : origin_(origin), receiver_(std::move(receiver)) {}

  // Any bytes are safe.
  void take(ByteView record);
  // Hands over what is left, once no more records will come.
  void finish();

  [[nodiscard]] const feed::Hello& hello() const { return hello_; }
  [[nodiscard]] const ObjectBook& objects() const { return objects_; }
  [[nodiscard]] bool is_destroyed() const { return is_destroyed_; }
  // `name`, `driver`, `queues[]` and so on.
  [[nodiscard]] Json describe() const;
  // What could not be timed, or was not as Vulkan wants it.
  [[nodiscard]] std::vector<std::string> notes() const;
  // Whether all of the GPU's work has a time, and whether each marker has its own.
  [[nodiscard]] bool has_all_times() const;
  [[nodiscard]] bool has_all_markers() const;

 private:
  struct Pending {
    Frame frame;
    uint64_t key = 0;
    std::map<uint32_t, uint64_t> last_serials;  // by queue
    uint64_t missing_batches = 0;
    size_t submits = 0;
    std::vector<std::tuple<size_t, VkObjectType, uint64_t>> subjects;  // of calls, which are named later
    bool is_closed = false;
  };

  void call(const feed::HostCall& timed);
  void frame_end(const feed::FrameEnd& end);
  void batch(const feed::Batch& ran);
  Pending& open_frame();
  void close(int64_t number, int64_t end, uint32_t thread);
  [[nodiscard]] bool has_run(const Pending& pending) const;
  void hand_over(bool everything);
  void add_up(Pending& pending);
  [[nodiscard]] int64_t since_origin(uint64_t time) const;

  uint64_t origin_;
  Receiver receiver_;
  feed::Hello hello_;
  ObjectBook objects_;
  struct QueueState {
    Scopes scopes;
    uint64_t serial = 0;
    std::deque<feed::Batch> early;  // which came before the record of their submit
    uint64_t submitted = 0;
    uint64_t untimed_batches = 0;
  };
  std::vector<QueueState> queues_;
  std::deque<Pending> pending_;
  uint64_t keys_ = 0;
  int64_t last_end_ = 0;
  int64_t next_number_ = 0;
  std::optional<feed::FrameEnd> last_frame_end_;
  RangeSet busy_;
  bool has_window_ = false;
  bool is_destroyed_ = false;
  bool has_untimed_spans_ = false;
  bool lacks_markers_ = false;
};

}  // namespace gpuwhy::timing
