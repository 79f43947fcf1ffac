#include "crash/model.h"

#include <format>
#include <utility>

#include "base/text.h"

namespace gpuwhy::crash {
namespace {

constexpr int deepest_json = 64;

bool has_child_in_progress(const std::vector<Node>& nodes, size_t parent) {
  for (size_t at = parent + 1; at < nodes.size() && nodes[at].depth > nodes[parent].depth; ++at) {
    if (nodes[at].status == Status::in_progress && !nodes[at].internal) return true;
  }
  return false;
}

bool is_work(const Node& node) {
  return node.kind != "marker" && node.kind != "barrier" && node.kind != "pass";
}

void add_suspects(Crash& crash, uint32_t index, Paths paths) {
  const CommandBuffer& buffer = crash.buffers[index];
  const bool only_work = paths == Paths::markers && std::ranges::any_of(buffer.nodes, [](const Node& node) {
                           return node.status == Status::in_progress && is_work(node);
                         });
  std::vector<const Node*> open;
  for (uint32_t place = 0; place < buffer.nodes.size(); ++place) {
    const Node& node = buffer.nodes[place];
    open.resize(std::min<size_t>(open.size(), node.depth));
    open.push_back(&node);
    if (node.status != Status::in_progress || node.internal || (only_work && !is_work(node)) ||
        has_child_in_progress(buffer.nodes, place) || crash.suspect_count++ >= most_suspects)
      continue;
    std::vector<std::string_view> names;
    for (const Node* one : open) {
      if (paths == Paths::all || one->kind == "marker") names.push_back(one->name);
    }
    crash.suspects.push_back({index, place, buffer.id, buffer.name, joined(names, "/"), node});
  }
}

}  // namespace

std::string_view name_of(Status status) {
  constexpr auto names = std::to_array<std::string_view>({"not-started", "in-progress", "finished"});
  return names[std::to_underlying(status)];
}

void find_suspects(Crash& crash, Paths paths) {
  for (uint32_t index = 0; index < crash.buffers.size(); ++index) add_suspects(crash, index, paths);
}

std::string where_in_progress(const Crash& crash) {
  if (crash.suspects.empty()) return "";
  const Suspect& first = crash.suspects.front();
  std::string text = first.node.name;
  if (first.path.ends_with(first.node.name)) {
    text = std::format("\"{}\"", first.path);
  } else if (!first.path.empty()) {
    text += std::format(" in \"{}\"", first.path);
  }
  return crash.suspect_count == 1 ? " in " + text
                                  : std::format(" in one of {} commands, from {} on", crash.suspect_count, text);
}

std::string describe(const Resource& resource) {
  if (!resource.name.empty()) return std::format("{} \"{}\"", resource.type, resource.name);
  return std::format("an unnamed {} of {} bytes", resource.type == "memory" ? "allocation" : resource.type,
                     resource.size);
}

std::string hex(uint64_t value) {
  return std::format("{:#x}", value);
}

std::optional<Json> parse_shallow(std::string_view text) {
  bool too_deep = false;
  const auto keep = [&](int depth, Json::parse_event_t /*event*/, const Json& /*parsed*/) {
    too_deep = too_deep || depth > deepest_json;
    return !too_deep;
  };
  Json parsed = Json::parse(text, keep, false);
  if (too_deep || parsed.is_discarded()) return std::nullopt;
  return parsed;
}

}  // namespace gpuwhy::crash
