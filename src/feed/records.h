#pragma once

// What the timer writes to a ring. Times are nanoseconds of the host's monotonic clock.

#include "vulkan/state/records.h"

namespace gpuwhy::feed {

enum class Type : uint8_t { hello = 1, call, frame_end, batch, created, bound, named, destroyed, goodbye };

inline constexpr size_t longest_name = 256;
inline constexpr size_t deepest_markers = 64;
// A program that has no window by then is timed by its submits.
inline constexpr uint64_t longest_wait_for_frame_ns = 2'000'000'000;

// Those of a render pass, in the order of their bits, and then the one of a compute pass.
inline constexpr auto statistic_names =
    std::to_array<std::string_view>({"input_vertices", "input_primitives", "vertex_invocations",
                                     "rasterized_primitives", "fragment_invocations", "compute_invocations"});
inline constexpr size_t fragment_statistic = 4;
inline constexpr size_t compute_statistic = 5;

struct QueueFacts {
  uint32_t family = 0;
  uint32_t index = 0;
  VkQueueFlags flags = 0;
  bool timed = false;
  GPUWHY_FIELDS(family, index, flags, timed)
};

struct HeapFacts {
  uint64_t size = 0;
  bool on_device = false;
  GPUWHY_FIELDS(size, on_device)
};

struct Hello {
  static constexpr Type type = Type::hello;
  uint64_t time = 0;
  uint64_t process = 0;
  uint64_t handle = 0;  // the VkDevice
  std::string program;
  std::string device;
  std::string driver;
  uint32_t vendor_id = 0;
  uint32_t device_id = 0;
  bool may_have_frames = false;
  bool calibrated = false;
  std::vector<QueueFacts> queues;
  std::vector<HeapFacts> heaps;
  GPUWHY_FIELDS(time, process, handle, program, device, driver, vendor_id, device_id, may_have_frames, calibrated,
                queues, heaps)
};

enum class Activity : uint8_t { pipeline, allocation, upload, wait, acquire, present, submit };

// A call of the host that may take long.
struct HostCall {
  static constexpr Type type = Type::call;
  Activity activity{};
  vulkan::Call call{};
  uint32_t thread = 0;
  uint64_t begin = 0;
  uint64_t ns = 0;
  VkObjectType object_type{};
  uint64_t object = 0;
  uint64_t bytes = 0;
  // Of a submit: its batches are those of this queue, up to this serial number.
  uint64_t number = 0;
  uint32_t queue = 0;
  uint32_t batches = 0;
  uint64_t serial = 0;
  bool disturbed = false;  // by a capture or a question
  GPUWHY_FIELDS(activity, call, thread, begin, ns, object_type, object, bytes, number, queue, batches, serial,
                disturbed)
};

struct FrameEnd {
  static constexpr Type type = Type::frame_end;
  uint64_t number = 0;
  uint64_t time = 0;
  uint32_t thread = 0;
  uint64_t thread_ns = 0;  // that thread's processor time so far
  bool vsync = false;      // the present mode waits for the display
  bool disturbed = false;
  GPUWHY_FIELDS(number, time, thread, thread_ns, vsync, disturbed)
};

enum class Edge : uint8_t { begin_marker, end_marker, begin_render, begin_compute, begin_transfer, end_pass };

// How much has been done since the start of a batch.
struct Work {
  uint64_t draws = 0;
  uint64_t dispatches = 0;
  uint64_t bytes = 0;  // copied from buffers
  GPUWHY_FIELDS(draws, dispatches, bytes)

  Work operator+(const Work& other) const {
    return {draws + other.draws, dispatches + other.dispatches, bytes + other.bytes};
  }
  Work operator-(const Work& other) const {
    return {draws - other.draws, dispatches - other.dispatches, bytes - other.bytes};
  }
};

// What a pass is about. A render pass has its VkRenderPass and its framebuffer or first view, a compute pass its
// pipeline, and a transfer the source and the destination of its largest copy.
struct Subject {
  uint64_t first = 0;
  uint64_t second = 0;
  VkObjectType second_type{};
  GPUWHY_FIELDS(first, second, second_type)
};

struct Mark {
  Edge edge{};
  std::optional<uint64_t> ns;  // since the batch began; none where Vulkan allows no timestamp
  std::string name;
  Subject subject;
  Work work;
  std::vector<uint64_t> statistics;  // at the end of a pass: five of a render pass, or only its last, or one
  GPUWHY_FIELDS(edge, ns, name, subject, work, statistics)
};

// Command buffers that have run. Those of one queue come in order.
struct Batch {
  static constexpr Type type = Type::batch;
  uint32_t queue = 0;
  uint64_t serial = 0;
  bool timed = false;
  uint64_t begin = 0;
  uint64_t ns = 0;
  Work work;
  std::vector<std::string> queue_labels;
  std::vector<Mark> marks;
  bool lacks_markers = false;  // inside passes, as there were too many
  GPUWHY_FIELDS(queue, serial, timed, begin, ns, work, queue_labels, marks, lacks_markers)
};

struct Created {
  static constexpr Type type = Type::created;
  VkObjectType object_type{};
  uint64_t object = 0;
  uint64_t bytes = 0;
  uint64_t parent = 0;  // a view's image, or a framebuffer's first view
  uint32_t heap = 0;    // of memory
  bool mappable = false;
  VkFormat format{};  // of an image
  uint32_t width = 0;
  uint32_t height = 0;
  GPUWHY_FIELDS(object_type, object, bytes, parent, heap, mappable, format, width, height)
};

struct Bound {
  static constexpr Type type = Type::bound;
  VkObjectType object_type{};
  uint64_t object = 0;
  uint64_t memory = 0;
  GPUWHY_FIELDS(object_type, object, memory)
};

struct Named {
  static constexpr Type type = Type::named;
  VkObjectType object_type{};
  uint64_t object = 0;
  std::string name;
  GPUWHY_FIELDS(object_type, object, name)
};

struct Destroyed {
  static constexpr Type type = Type::destroyed;
  VkObjectType object_type{};
  uint64_t object = 0;
  GPUWHY_FIELDS(object_type, object)
};

// The device has been destroyed.
struct Goodbye {
  static constexpr Type type = Type::goodbye;
  GPUWHY_FIELDS()
};

}  // namespace gpuwhy::feed
