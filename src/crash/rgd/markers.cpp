// The user-mode driver's execution markers, and how far the GPU got among them.

#include <map>
#include <ranges>
#include <unordered_map>

#include "crash/rgd/parts.h"

namespace gpuwhy::crash::rgd {
namespace {

constexpr uint8_t marker_begin = 16;
constexpr uint8_t marker_end = 17;
constexpr uint8_t marker_progress = 18;
constexpr uint8_t marker_detail = 19;
constexpr uint32_t never_seen = 0;
constexpr uint32_t not_begun = 0xffffaaaa;
constexpr uint32_t all_done = 0xffffbbbb;
constexpr int deepest_nested_buffer = 8;

struct Marker {
  Node node;
  uint32_t word = 0;
  size_t end = SIZE_MAX;  // its place among the ends
  bool has_detail = false;
  uint64_t pipeline = 0;
  std::optional<uint32_t> nested;
};

struct MarkedBuffer {
  size_t order = 0;
  uint32_t top = never_seen;
  uint32_t bottom = never_seen;
  std::string queue;
  std::vector<Marker> markers;
  std::vector<size_t> open;
  std::unordered_map<uint32_t, size_t> by_word;
  size_t ends = 0;
  std::array<uint64_t, 2> bound{};  // the compute pipeline, then the graphics one
  bool is_nested = false;
  std::array<bool, 3> taken{};  // by status: it is shown once for each, however often it runs
};

const char* source_of(uint32_t word) {
  constexpr auto names = std::to_array({"application", "api", "driver", "hardware"});
  return word >> 28 < names.size() ? names[word >> 28] : "system";
}

const char* kind_of(std::string_view name) {
  if (name.starts_with("Draw")) return "draw";
  if (name.starts_with("Dispatch")) return "dispatch";
  if (name.starts_with("Copy")) return "copy";
  const bool barrier = name == "Barrier" || name.starts_with("Release") || name.starts_with("Acquire");
  return barrier ? "barrier" : "other";
}

void begin_marker(MarkedBuffer& buffer, uint32_t word, std::string_view name) {
  Marker marker{.node = {.depth = std::min<uint32_t>(buffer.open.size(), deepest_node),
                         .kind = word >> 28 == 0 ? "marker" : kind_of(name),
                         .name = std::string(name),
                         .source = source_of(word)},
                .word = word};
  if (marker.node.kind == "barrier") marker.node.name = "Barrier";
  if (marker.node.is_shaded()) marker.pipeline = buffer.bound[marker.node.kind == "draw" ? 1 : 0];
  buffer.by_word[word] = buffer.markers.size();
  buffer.open.push_back(buffer.markers.size());
  buffer.markers.push_back(std::move(marker));
}

void end_marker(MarkedBuffer& buffer, uint32_t word) {
  const auto found = buffer.by_word.find(word);
  if (found == buffer.by_word.end() || buffer.markers[found->second].end != SIZE_MAX) return;
  // Any that it holds end with it.
  for (size_t ended = SIZE_MAX; ended != found->second; buffer.open.pop_back()) {
    ended = buffer.open.back();
    Marker& marker = buffer.markers[ended];
    marker.end = buffer.ends++;
    marker.node.internal = marker.node.kind == "barrier" && !marker.has_detail && ended + 1 == buffer.markers.size();
  }
}

void take_detail(MarkedBuffer& buffer, uint32_t word, uint8_t kind, ByteView fields) {
  constexpr auto queues = std::to_array({"Direct", "Compute", "Copy"});
  if (kind == 1 && field<uint8_t>(fields, 0) < queues.size()) buffer.queue = queues[field<uint8_t>(fields, 0)];
  if (kind == 2) buffer.bound[field<uint32_t>(fields, 0) != 0 ? 1 : 0] = field<uint64_t>(fields, 4);
  if (!buffer.open.empty()) buffer.markers[buffer.open.back()].has_detail = true;
  const auto found = buffer.by_word.find(word);
  if (found == buffer.by_word.end()) return;
  Marker& marker = buffer.markers[found->second];
  if (kind == 3) marker.node.counts = field<uint32_t>(fields, 0) == 1 ? Counts::indices : Counts::vertices;
  if (kind == 5) marker.node.counts = Counts::groups;
  if (kind == 3 || kind == 5)
    marker.node.values = {field<uint32_t>(fields, 4), field<uint32_t>(fields, 8), field<uint32_t>(fields, 12)};
  // The processor that records an indirect command does not know its counts.
  if (marker.node.name.contains("Indirect")) marker.node.counts = Counts::none;
  if (kind == 8) marker.nested = field<uint32_t>(fields, 0);
}

bool is_in_flight(const MarkedBuffer& buffer) {
  return buffer.top != never_seen && buffer.top != not_begun && buffer.top != all_done;
}

class TreeBuilder {
 public:
  TreeBuilder(std::map<uint32_t, MarkedBuffer>& buffers, Crash& crash) : buffers_(buffers), crash_(crash) {}

  // A nested buffer with no progress of its own is as far as the marker that runs it.
  void add(MarkedBuffer& buffer, Status whole, uint32_t depth, int nesting) {
    buffer.taken[std::to_underlying(whole)] = true;
    const auto top = buffer.by_word.find(buffer.top);
    const auto bottom = buffer.by_word.find(buffer.bottom);
    const bool by_progress = is_in_flight(buffer) && top != buffer.by_word.end();
    if (is_in_flight(buffer) && !by_progress && nesting == 0)
      crash_.notes.emplace_back(
          "A command buffer's last marker is not in the dump, so all of it is shown as in progress.");
    const size_t last_end = bottom != buffer.by_word.end() ? buffer.markers[bottom->second].end : SIZE_MAX;
    for (size_t index = 0; index < buffer.markers.size(); ++index) {
      const Marker& marker = buffer.markers[index];
      Node node = marker.node;
      node.depth = std::min(node.depth + depth, deepest_node);
      node.status = whole;
      if (by_progress) node.status = index <= top->second ? Status::in_progress : Status::not_started;
      if (by_progress && last_end != SIZE_MAX && marker.end <= last_end) node.status = Status::finished;
      if (node.status == Status::in_progress && marker.pipeline != 0) node.pipeline = pipeline_index(marker.pipeline);
      crash_.buffers.back().nodes.push_back(node);
      const auto nested = marker.nested ? buffers_.find(*marker.nested) : buffers_.end();
      if (nested != buffers_.end() && !nested->second.taken[std::to_underlying(node.status)] &&
          nesting < deepest_nested_buffer)
        add(nested->second, node.status, node.depth + 1, nesting + 1);
    }
  }

 private:
  int32_t pipeline_index(uint64_t hash) {
    const auto [found, is_new] = pipelines_.emplace(hash, crash_.pipelines.size());
    if (is_new) crash_.pipelines.push_back({.id = hash});
    return found->second;
  }

  std::map<uint32_t, MarkedBuffer>& buffers_;
  Crash& crash_;
  std::unordered_map<uint64_t, int32_t> pipelines_;
};

}  // namespace

Result<void> read_markers(const Container& container, const EventStream& events, Crash& crash) {
  std::map<uint32_t, MarkedBuffer> buffers;
  size_t count = 0;
  const bool whole = events.each([&](uint8_t id, ByteView body) {
    if (id < marker_begin || id > marker_detail || body.size() < 8) return;
    MarkedBuffer& buffer = buffers[field<uint32_t>(body, 0)];
    const auto word = field<uint32_t>(body, 4);
    if (id == marker_begin) begin_marker(buffer, word, text_at(body, 10, field<uint16_t>(body, 8)));
    if (id == marker_end) end_marker(buffer, word);
    if (id == marker_detail && body.size() > 10) take_detail(buffer, word, body[10], body.subspan(11));
    if (id != marker_progress) return;
    // An id that was in use before begins afresh.
    if (buffer.order != 0) buffer = {};
    buffer.order = ++count;
    buffer.top = word;
    buffer.bottom = field<uint32_t>(body, 8);
  });
  if (!whole) return container.damaged("its last marker runs past the end of its chunk");

  std::map<size_t, uint32_t> in_order;
  for (const auto& [id, buffer] : buffers) {
    if (is_in_flight(buffer) || buffer.top == not_begun) in_order[buffer.order] = id;
    for (const Marker& marker : buffer.markers) {
      if (const auto nested = marker.nested ? buffers.find(*marker.nested) : buffers.end(); nested != buffers.end())
        nested->second.is_nested |= is_in_flight(buffer) && nested->first != id;
    }
  }
  TreeBuilder builder(buffers, crash);
  for (const auto& [order, id] : in_order) {
    MarkedBuffer& buffer = buffers[id];
    if (buffer.is_nested) continue;
    const Status status = is_in_flight(buffer) ? Status::in_progress : Status::not_started;
    crash.buffers.push_back({.id = id, .queue = buffer.queue, .status = status});
    builder.add(buffer, status, 0, 0);
    // A barrier of the driver's is hidden, unless there is no other command to suspect.
    const auto is_running = [](const Node& node) {
      return node.status == Status::in_progress && node.kind != "marker";
    };
    auto running = crash.buffers.back().nodes | std::views::filter(is_running);
    if (!std::ranges::all_of(running, &Node::internal)) continue;
    for (Node& node : running) node.internal = false;
  }
  return {};
}

}  // namespace gpuwhy::crash::rgd
