#pragma once

// What one reading of a capture's events learns. The graph and the rules are both made from it.

#include "analysis/bound_state.h"
#include "judge/flow.h"

namespace gpuwhy::judge {

// One aspect of an attachment, and what its pass does with it.
struct Target {
  [[nodiscard]] bool is_color() const { return aspect == VK_IMAGE_ASPECT_COLOR_BIT; }
  [[nodiscard]] bool is_used() const { return drawn || consumed || cleared || resolved_to; }

  Index resource = none;
  uint32_t attachment = 0;
  VkImageAspectFlagBits aspect{};
  std::vector<ByteRange> ranges;
  VkAttachmentLoadOp load{};
  VkAttachmentStoreOp store{};
  bool loads_undefined = false;
  bool whole = false;  // the pass covers all of those subresources
  uint64_t bytes = 0;

  bool drawn = false;
  bool cleared = false;   // by a command
  bool consumed = false;  // by a test, a resolve or a shader, and so it may affect other targets
  bool tested = false;    // against an order of depths, by a draw that does not blend
  bool covered = false;   // its first draw looks like an opaque triangle over the whole screen
  bool loads_earlier_frame = false;
  bool read_by_shader = false;
  bool resolved_from = false;
  bool resolved_to = false;
  std::optional<EventId> cleared_first;  // all over, before anything else used it
  std::optional<EventId> needs_old;      // a draw that tests or blends before anything has been put there
  std::optional<float> uniform_depth;    // while it holds nothing but a clear
  Index loaded = none;                   // the one write that it starts from
  Index write = none;
};

// A render pass; or dispatches of one program, or transfers to one resource, with nothing between them.
struct Work {
  enum class Type : uint8_t { render, compute, copy, upload, clear, present };

  Type type{};
  EventId first{};
  EventId last{};
  int64_t commands = 0;  // draws, dispatches or transfers
  size_t frame = 0;
  std::string name;
  std::string path;
  ObjectId pipeline{};          // of dispatches
  uint32_t command_buffer = 0;  // rises with each primary one
  int64_t batch = 0;
  bool has_side_effects = false;  // a query counts it, or its shaders write through addresses
  bool uses_addresses = false;
  bool follows_other_commands = false;  // that no pass could hold, since the work before
  Need need = Need::no;

  VkRect2D area{};
  uint32_t layers = 1;
  uint32_t view_mask = 0;
  size_t subpasses = 0;
  std::vector<Target> targets;
};

// A command that is at fault, and others like it in the same pass.
struct Lapse {
  enum class Kind : uint8_t {
    same_bind,
    unused_pipeline,
    same_state,
    pipeline_switches,   // `amount` is how many pipelines there are
    same_draws,          // `amount` is the vertices of each
    depth_never_passes,  // `amount` is the VkCompareOp
    depth_barely_passes,
    depth_both_ways,
    depth_write_without_test,
    depth_test_without_target,
  };

  Kind kind{};
  vulkan::Call call{};
  Index work = none;
  ObjectId object{};
  uint64_t amount = 0;
  int64_t count = 0;
  std::vector<EventId> events;  // the first few
};
inline constexpr size_t most_events_listed = 10;

struct UndefinedRead {
  Index work = none;
  EventId event{};
  Index resource = none;
  How how{};
  Discard discard;
  bool loses_a_write = false;
  bool certain = false;
  bool next_frame = false;  // the discard comes later in the capture
};

struct WideBarrier {
  EventId event{};
  int64_t batch = 0;
  Index next_work = 0;
  Index resource = none;  // if it names only one
  bool graphics_only = false;
};

struct Upload {
  EventId event{};
  size_t frame = 0;
  ObjectId to{};
  uint64_t bytes = 0;
  bool mapped = false;  // the host wrote it in place, with no command
};

struct FragmentShader {
  const analysis::Stage* stage = nullptr;
  ObjectId pipeline{};
  Index work = none;
  EventId first_draw{};
  int64_t draws = 0;
};

struct Survey {
  explicit Survey(const capture::Capture& source) : capture(source), catalog(source) {}

  // Such as "Shadow map" or "image 12".
  std::string name_of(ObjectId id);
  // With the mip level, layer or aspect, where the image has several.
  std::string name_of(const Write& write);
  [[nodiscard]] ObjectId id_of(Index resource) const { return flow.resources[resource].id; }

  const capture::Capture& capture;
  analysis::Catalog catalog;
  std::vector<capture::Frame> frames;
  bool is_webgpu = false;
  bool begins_with_the_program = false;
  std::optional<EventId> last_host_barrier;
  std::unordered_set<ObjectId> host_written;
  std::unordered_set<ObjectId> released;  // to a queue family outside the program
  bool uses_addresses = false;

  Flow flow;
  std::vector<Work> works;
  std::vector<Lapse> lapses;
  std::vector<UndefinedRead> undefined_reads;
  std::vector<WideBarrier> wide_barriers;
  std::vector<Upload> uploads;
  std::vector<FragmentShader> fragment_shaders;

 private:
  std::unordered_map<ObjectId, std::string> names_;
};

// Reads every event once, with no device.
Result<std::unique_ptr<Survey>> take_survey(const capture::Capture& capture);

// Its first step, for a WebGPU capture.
Result<void> survey_webgpu(Survey& survey);
// Its two last steps. Each write and each piece of work gets its `need`, and each piece of work its name and path.
Result<void> find_needs(Survey& survey);
Result<void> name_works(Survey& survey);

}  // namespace gpuwhy::judge
