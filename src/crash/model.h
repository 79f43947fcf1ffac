#pragma once

// What is known of one crash, whichever tool recorded it. Times are milliseconds from the start of the record.

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"

namespace gpuwhy::crash {

inline constexpr double never = -1;
inline constexpr uint32_t deepest_node = 256;
inline constexpr size_t most_suspects = 1000;

// Both are stored by number.
enum class Status : uint8_t { not_started, in_progress, finished };
enum class Counts : uint8_t { none, vertices, indices, groups };

std::string_view name_of(Status status);

struct Node {
  uint32_t depth = 0;
  Status status = Status::not_started;
  std::string kind;  // marker, pass, draw, dispatch, copy, clear, barrier, wait or other
  std::string name;
  std::string source;  // who made it: application, api, driver, hardware or system
  Counts counts = Counts::none;
  std::array<uint32_t, 3> values{};  // vertices or indices and then instances, or groups
  int32_t pipeline = -1;
  int64_t event = 0;      // in the capture of the failing frame
  bool internal = false;  // a barrier that the driver added

  [[nodiscard]] bool is_shaded() const { return kind == "draw" || kind == "dispatch"; }
};

struct CommandBuffer {
  uint64_t id = 0;
  std::string name;
  std::string queue;
  int64_t frame = -1;
  int64_t submit = -1;
  Status status = Status::not_started;
  std::vector<Node> nodes;  // each before its children
};

// A node in progress with no child in progress.
struct Suspect {
  uint32_t buffer = 0;  // both are indices
  uint32_t place = 0;
  uint64_t buffer_id = 0;
  std::string buffer_name;
  std::string path;
  Node node;
};

struct Shader {
  std::string stage;
  std::string entry_point;
  std::string name;
  std::string file;
  std::string hash;
};

struct Pipeline {
  uint64_t id = 0;  // a handle, or a hash
  std::string name;
  bool destroyed = false;
  std::vector<Shader> shaders;
};

struct Moment {
  double ms = 0;
  std::string what;  // create, bind, unbind, destroy, allocate, free, make_resident or evict
};

struct Range {
  uint64_t address = 0;
  uint64_t size = 0;
  uint64_t allocation = 0;  // the id of a resource
  double bound = never;
  double gone = never;  // when it was unbound or destroyed, or its memory freed
};

struct Resource {
  uint64_t id = 0;
  std::string name;
  std::string type;
  uint64_t size = 0;
  bool implicit = false;  // it only holds others, or the program never asked for it
  double destroyed = never;
  std::vector<std::string> flags;
  std::vector<std::string> usage;
  Json details = Json::object();
  std::vector<Range> ranges;
  std::vector<Moment> timeline;
  std::string relation;  // to the fault: covers, covered, covered-later, ends-before, starts-after, or none
  uint32_t range = 0;    // the one that is so related
};

struct PageFault {
  uint64_t address = 0;
  uint64_t precision = 1;  // the address is rounded down to a multiple of this
  std::string access;      // read, write or execute, if known
  double ms = never;
  std::string verdict;
  bool confirmed = false;
};

struct Crash {
  std::string cause;  // hang, page-fault, device-lost, killed or cpu-crash
  std::string verdict;
  bool confirmed = false;
  Json about = Json::object();  // further keys of the report
  Json host = Json::object();   // those that are shown only if asked for
  std::vector<std::string> notes;
  uint64_t suspect_count = 0;

  std::optional<PageFault> fault;
  std::vector<Suspect> suspects;  // the first of them
  std::vector<Pipeline> pipelines;
  std::vector<Resource> resources;  // those related to the fault first, and the blamed one before all
  std::vector<CommandBuffer> buffers;
  bool complete = true;
};

enum class Paths : uint8_t {
  markers,  // as an event's path is; barriers and markers are suspects only where nothing else is
  all,      // with the command's own name, where a driver's commands are markers like any other
};
void find_suspects(Crash& crash, Paths paths);

// ` in vkCmdDispatch in "Frame/Blur"`, or ` in one of 3 commands, from vkCmdDraw in "Frame/Sky" on`, or nothing.
std::string where_in_progress(const Crash& crash);
// `buffer "Particles"`, or `an unnamed buffer of 4096 bytes`.
std::string describe(const Resource& resource);
std::string hex(uint64_t value);

// Nothing if it is not JSON, or nests more deeply than any real file does.
std::optional<Json> parse_shallow(std::string_view text);

}  // namespace gpuwhy::crash
