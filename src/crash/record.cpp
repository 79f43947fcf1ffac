#include "crash/record.h"

#include <ranges>
#include <set>

namespace gpuwhy::crash {

// A line for each of a million commands has no room for keys.
void to_json(Json& json, const Node& node) {  // NOLINT(misc-use-internal-linkage): found by its arguments
  json = {node.depth,  node.status, node.kind,     node.name,  node.source,
          node.counts, node.values, node.pipeline, node.event, node.internal};
}

void from_json(const Json& json, Node& node) {  // NOLINT(misc-use-internal-linkage)
  size_t next = 0;
  const auto take = [&](auto&... fields) { (json.at(next++).get_to(fields), ...); };
  take(node.depth, node.status, node.kind, node.name, node.source, node.counts, node.values, node.pipeline, node.event,
       node.internal);
}

// NOLINTBEGIN(misc-use-internal-linkage)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Crash, cause, verdict, confirmed, suspect_count)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PageFault, address, precision, access, ms, verdict, confirmed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Suspect, buffer, place, buffer_id, buffer_name, path, node)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Shader, stage, entry_point, name, file, hash)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Pipeline, id, name, destroyed, shaders)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Moment, ms, what)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Range, address, size, allocation, bound, gone)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Resource, id, name, type, size, implicit, destroyed, flags, usage, details, ranges,
                                   timeline, relation, range)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CommandBuffer, id, name, queue, frame, submit, status)
// NOLINTEND(misc-use-internal-linkage)

namespace {

constexpr std::string_view record_start = R"({"gpuwhy_crash":)";
constexpr int record_version = 1;

bool is_sound(const Node& node) {
  return node.status <= Status::finished && node.counts <= Counts::groups && node.depth <= deepest_node;
}

// Gives whether the line made sense. One of an unknown kind is passed over.
bool take_line(const Json& line, Crash& crash) try {
  if (line.is_array()) {
    auto node = line.get<Node>();
    if (crash.buffers.empty() || !is_sound(node)) return false;
    std::vector<Node>& nodes = crash.buffers.back().nodes;
    if (node.depth > (nodes.empty() ? 0 : nodes.back().depth + 1)) return false;
    nodes.push_back(std::move(node));
  } else if (line.contains("resource")) {
    auto resource = line["resource"].get<Resource>();
    if (!resource.details.is_object() || (!resource.relation.empty() && resource.range >= resource.ranges.size()))
      return false;
    crash.resources.push_back(std::move(resource));
  } else if (line.contains("suspect")) {
    auto suspect = line["suspect"].get<Suspect>();
    if (!is_sound(suspect.node)) return false;
    crash.suspects.push_back(std::move(suspect));
  } else if (line.contains("command_buffer")) {
    auto buffer = line["command_buffer"].get<CommandBuffer>();
    if (buffer.status > Status::finished) return false;
    crash.buffers.push_back(std::move(buffer));
  } else if (line.contains("crash")) {
    line["crash"].get_to(crash);
  } else if (line.contains("fault")) {
    crash.fault = line["fault"].get<PageFault>();
  } else if (line.contains("pipeline")) {
    crash.pipelines.push_back(line["pipeline"].get<Pipeline>());
  } else if (line.contains("about")) {
    crash.about.update(line["about"]);
    line.at("notes").get_to(crash.notes);
  } else if (line.contains("end")) {
    crash.complete = line["end"].at("complete");
  }
  return true;
} catch (const Json::exception&) {
  return false;
}

}  // namespace

bool is_record(std::string_view head) {
  return head.starts_with(record_start) || (head.size() > 2 && record_start.starts_with(head));
}

std::string write_record(const Crash& crash) {
  std::string text;
  const auto write = [&](const Json& line) { text.append(json_text(line)).push_back('\n'); };
  const auto write_as = [&](const char* key, const Json& value) { write(Json::object({{key, value}})); };
  write({{"gpuwhy_crash", record_version}, {"crash", crash}});
  if (crash.fault) write_as("fault", *crash.fault);
  for (const Suspect& suspect : crash.suspects) write_as("suspect", suspect);

  std::set<uint64_t> related;
  for (const Resource& resource : crash.resources) {
    if (!resource.relation.empty()) related.insert({resource.id, resource.ranges[resource.range].allocation});
  }
  const auto write_resources = [&](bool of_fault) {
    for (const Resource& resource : crash.resources) {
      if (related.contains(resource.id) == of_fault) write_as("resource", resource);
    }
  };
  write_resources(true);
  for (const Pipeline& pipeline : crash.pipelines) write_as("pipeline", pipeline);
  write({{"about", crash.about}, {"notes", crash.notes}});
  for (const CommandBuffer& buffer : crash.buffers) {
    write_as("command_buffer", buffer);
    for (const Node& node : buffer.nodes) write(node);
  }
  write_resources(false);
  write_as("end", {{"complete", crash.complete}});
  return text;
}

Result<Crash> read_record(std::string_view text, std::string_view shown) {
  Crash crash{.complete = false};
  size_t lines = 0;
  bool ended = false;
  for (const auto part : std::views::split(text, '\n')) {
    const std::optional<Json> line = parse_shallow(std::string_view(part));
    if (lines == 0 && line && line->is_object() && line->value("gpuwhy_crash", Json()) != record_version)
      return fail("{} is a crash record of another version of gpuwhy; read it with the newest", shown);
    if (!line || !take_line(*line, crash)) break;
    ++lines;
    ended = line->contains("end");
    if (ended) break;
  }
  if (crash.cause.empty())
    return fail("{} is a crash record that is cut off or damaged in its first line; copy it again from its source",
                shown);
  if (!ended) {
    crash.notes.push_back(
        std::format("The record is cut off or damaged after line {}. This is what it holds up to there.", lines));
  }
  return crash;
}

}  // namespace gpuwhy::crash
