#include "cli/pixtool/event_list.h"

#include <unordered_map>

#include "base/csv.h"
#include "base/text.h"
#include "cli/render.h"
#include "ops/stored_timings.h"

namespace gpuwhy::cli::pixtool {
namespace {

using Renaming = std::pair<std::string_view, std::string_view>;

// As JSON, all of a large frame's would take gigabytes.
constexpr int64_t events_at_once = 50'000;

// By the start of the name, and the first that fits. A % stands for Graphics or Compute.
constexpr auto state_calls = std::to_array<Renaming>({
    {"vkCmdBindPipeline", "SetPipelineState"},
    {"vkCmdBindShaders", "SetPipelineState"},
    {"vkCmdBindDescriptorSets", "Set%RootDescriptorTable"},
    {"vkCmdPushDescriptorSet", "Set%RootDescriptorTable"},
    {"vkCmdPushConstants", "Set%Root32BitConstants"},
    {"vkCmdBindVertexBuffers", "IASetVertexBuffers"},
    {"vkCmdBindIndexBuffer", "IASetIndexBuffer"},
    {"vkCmdBindTransformFeedbackBuffers", "SOSetTargets"},
    {"vkCmdSetPrimitiveTopology", "IASetPrimitiveTopology"},
    {"vkCmdSetViewport", "RSSetViewports"},
    {"vkCmdSetScissor", "RSSetScissorRects"},
    {"vkCmdSetBlendConstants", "OMSetBlendFactor"},
    {"vkCmdSetStencilReference", "OMSetStencilRef"},
    {"vkCmdEndRender", "EndRenderPass"},
    {"vkCmdNextSubpass", "OMSetRenderTargets"},
    {"vkCmdExecuteCommands", "ExecuteBundle"},
    {"vkCmdBeginQuery", "BeginQuery"},
    {"vkCmdEndQuery", "EndQuery"},
    {"vkCmdWriteTimestamp", "EndQuery"},
    {"setPipeline", "SetPipelineState"},
    {"setBindGroup", "Set%RootDescriptorTable"},
    {"setVertexBuffer", "IASetVertexBuffers"},
    {"setIndexBuffer", "IASetIndexBuffer"},
    {"setViewport", "RSSetViewports"},
    {"setScissorRect", "RSSetScissorRects"},
});

constexpr auto counter_names = std::to_array<Renaming>({
    {"input_vertices", "IA Vertices"},
    {"input_primitives", "IA Primitives"},
    {"vertex_invocations", "VS Invocations"},
    {"geometry_invocations", "GS Invocations"},
    {"geometry_primitives", "GS Primitives"},
    {"clipper_input", "Clipper Primitives In"},
    {"clipper_output", "Clipper Primitives Out"},
    {"fragment_invocations", "PS Invocations"},
    {"tessellation_patches", "HS Invocations"},
    {"tessellation_invocations", "DS Invocations"},
    {"compute_invocations", "CS Invocations"},
    {"samples_passed", "Samples Rendered"},
});

// Events are timed one after another, so each begins as the one before it ends, and the two durations are the same.
constexpr auto time_columns = std::to_array<std::string_view>(
    {"EOP Start Time (ns)", "EOP to EOP Duration (ns)", "Execution Start Time (ns)", "TOP to EOP Duration (ns)"});

// Empty for a call that is no work of the GPU's. An indirect draw keeps a draw's name, as it has no rows inside it.
std::string_view work_name(std::string_view kind, std::string_view call) {
  const bool of_image = call.contains("Image") || call.contains("Texture");
  if (kind == "draw")
    return call.contains("Mesh") ? "DispatchMesh" : call.contains("Indexed") ? "DrawIndexedInstanced" : "DrawInstanced";
  if (kind == "dispatch") return call.contains("Rays") ? "DispatchRays" : "Dispatch";
  if (kind == "copy" && call.contains("Query")) return "ResolveQueryData";
  if (kind == "copy" && call.contains("Structure")) return "CopyRaytracingAccelerationStructure";
  if (kind == "copy")
    return call.contains("Resolve") ? "ResolveSubresource" : of_image ? "CopyTextureRegion" : "CopyBufferRegion";
  if (kind == "clear" && call.contains("Buffer")) return "ClearUnorderedAccessViewUint";
  if (kind == "clear") return call.contains("Depth") ? "ClearDepthStencilView" : "ClearRenderTargetView";
  if (kind == "barrier") return "ResourceBarrier";
  if (kind == "present") return "Present";
  if (kind == "pass") return "BeginRenderPass";
  return call.contains("BuildAcceleration") ? "BuildRaytracingAccelerationStructure" : "";
}

std::string_view state_name(std::string_view kind, std::string_view call) {
  if (kind == "submit") return "ExecuteCommandLists";
  const auto* found =
      std::ranges::find_if(state_calls, [&](const Renaming& one) { return call.starts_with(one.first); });
  return found != state_calls.end() ? found->second : call;
}

// pixtool puts a space before a cell's quote, so a spreadsheet sees no quote, and parts the name at its commas. Each
// piece must then be no formula either.
std::string name_cell(const std::string& name) {
  std::string text;
  for (const char letter : printable(trimmed(Json::parse(json_text(name)).get<std::string>()))) {
    const bool starts_piece = text.ends_with(',') || text.ends_with(';');
    if (starts_piece && std::string_view("=+-@\"").contains(letter)) text += ' ';
    text += letter;
  }
  return csv_cell(text);
}

Result<std::vector<Column>> chosen_columns(const Ask& ask, const Step& step, const ops::Front& front) {
  if (!step.has("counters") && !step.has("counter-groups")) return {};
  const std::vector<Column> columns = TRY(counter_columns(ask));
  std::vector<bool> wanted(columns.size());
  std::vector<std::string> unmatched;
  for (const auto& [flag, pattern] : step.flags) {
    if (!flag.starts_with("counter")) continue;
    const auto matches = ops::counter_choice(pattern);
    unmatched.push_back(std::format("--{}={}", flag, pattern));
    bool found = false;
    for (size_t index = 0; index < columns.size(); ++index) {
      const auto& [name, group, own_name] = columns[index];
      const bool by_name = matches(name) || (!own_name.empty() && matches(own_name));
      if (flag == "counters" ? by_name : matches(group) || matches("D3D: " + group)) found = wanted[index] = true;
    }
    if (found) unmatched.pop_back();
  }
  std::vector<Column> chosen;
  for (size_t index = 0; index < columns.size(); ++index) {
    if (wanted[index]) chosen.push_back(columns[index]);
  }
  if (chosen.empty())
    return fail("no counter matches {}; see which there are with list-counters", joined(unmatched, " "));
  for (const std::string& flag : unmatched) front.progress("note: no counter matches " + flag);
  return chosen;
}

// Null for all of them.
Result<Json> chosen_queue(const Ask& ask, const Step& step) {
  const std::optional<std::string> wanted = step.last("queue-name");
  if (!wanted) return Json();
  std::vector<std::string> names;
  Json listed = TRY(ask("objects", {{"type", "queue"}}));
  for (Json& queue : listed["objects"]) {
    if (queue["name"] == *wanted || queue["id"].dump() == *wanted) return queue["id"];
    names.push_back(queue["name"] != "" ? queue.value("name", "") : queue["id"].dump());
  }
  return fail("no queue has the name or id `{}`; give one of: {}", *wanted, joined(names, ", "));
}

struct Measured {
  std::optional<int64_t> start_ns;
  int64_t ns = 0;
  Json counters;
};

// A marker's time is the sum of what it holds, and a pass's own is what its draws leave, so that the durations add up.
Result<std::vector<Measured>> measure_rows(const Ask& ask, const Rows& rows, const std::vector<Column>& columns) {
  std::vector<Measured> all(rows.size());
  if (columns.empty()) return all;
  // A hardware counter costs whole runs, so only those that are wanted are asked for.
  std::vector<std::string> names;
  for (const Column& column : columns) {
    if (!column.own_name.empty()) names.push_back(column.own_name);
  }
  for (std::string& name : names)
    std::ranges::replace_if(name, [](char one) { return std::string_view(",[]\\").contains(one); }, '?');
  Json profile =
      TRY(ask("profile",
              {{"tree", true}, {"source", "replay"}, {"counters", names.empty() ? Json() : Json(joined(names, ","))}}));
  for (Json& item : profile["tree"]) {
    const auto row = std::ranges::lower_bound(rows, item["id"].get<int64_t>(), {}, &Row::event);
    if (row == rows.end() || item["id"] != row->event) continue;
    Measured& own = all[row - rows.begin()];
    if (row->global_id != 0 && item["self_ms"].is_number()) own.ns = std::llround(item["self_ms"].get<double>() * 1e6);
    // A pass's counters are its draws', which are not inside it here.
    if (row->is_work || row->is_marker) own.counters = std::move(item["counters"]);
  }
  int64_t now = 0;
  for (size_t place = 0; place < rows.size(); ++place) {
    if (rows[place].global_id == 0 || rows[place].name == "Present") continue;
    const int64_t ns = all[place].ns;
    all[place].start_ns = now;
    for (int64_t around = rows[place].parent; around >= 0; around = rows[around].parent) {
      all[around].start_ns = all[around].start_ns.value_or(now);
      all[around].ns += ns;
    }
    now += ns;
  }
  return all;
}

std::string value_cell(const Measured& measured, const Column& column) {
  if (column.own_name.empty())
    return measured.start_ns ? std::to_string(column.name.contains("Start") ? *measured.start_ns : measured.ns) : "";
  const auto found = measured.counters.find(column.own_name);
  return found != measured.counters.end() && found->is_number() ? found->dump() : "";
}

}  // namespace

Result<Rows> rows_of(const Ask& ask) {
  Rows rows;
  std::unordered_map<int64_t, int64_t> markers;  // the place of the marker that holds the children of each event
  int64_t global_ids = 0;
  const auto add = [&](Json& event) {
    const auto kind = event["kind"].get<std::string>();
    Row row{.event = event["id"],
            .name = event["name"],
            .queue = event["queue"],
            .is_marker = kind == "marker",
            .is_work = kind == "draw" || kind == "dispatch"};
    if (const auto around = markers.find(event["parent"].is_null() ? -1 : event["parent"].get<int64_t>());
        around != markers.end())
      row.parent = around->second;
    if (row.is_marker || kind == "pass") markers[row.event] = row.is_marker ? std::ssize(rows) : row.parent;
    if (!row.is_marker) {
      const std::string_view work = work_name(kind, row.name);
      if (!work.empty()) row.global_id = ++global_ids;
      row.name = std::string(work.empty() ? state_name(kind, row.name) : work);
    }
    rows.push_back(std::move(row));
  };
  // What the host does is no event of a queue's. WebGPU's commands name no queue.
  const bool has_queues = !is_webgpu(TRY(ask("info", Json::object())));
  for (int64_t offset = 0, total = 1; offset < total; offset += events_at_once) {
    Json listed = TRY(ask("events", {{"offset", offset}, {"limit", events_at_once}}));
    total = listed["total"];
    for (Json& event : listed["events"]) {
      if (!has_queues || !event["queue"].is_null()) add(event);
    }
  }
  std::string_view next_work = "Graphics";
  for (auto row = rows.rbegin(); row != rows.rend(); ++row) {
    if (row->is_work) next_work = row->name == "Dispatch" || row->name == "DispatchRays" ? "Compute" : "Graphics";
    if (!row->is_marker) row->name = replaced(row->name, "%", next_work);
  }
  return rows;
}

Result<int64_t> event_of(const Rows& rows, int64_t global_id) {
  const auto found = std::ranges::find(rows, global_id, &Row::global_id);
  if (found != rows.end()) return found->event;
  return fail("no event has Global ID {}; choose one up to {}, from save-event-list", global_id,
              std::ranges::count_if(rows, [](const Row& row) { return row.global_id != 0; }));
}

Result<std::vector<Column>> counter_columns(const Ask& ask) {
  std::vector<Column> columns;
  for (const std::string_view name : time_columns) columns.push_back({std::string(name), "Timing"});
  Json listed = TRY(ask("counters", Json::object()));
  for (const Json& counter : listed["counters"]) {
    const std::string name = counter.value("name", "");
    const std::string source = counter.value("source", "");
    const auto* known = std::ranges::find(counter_names, name, &Renaming::first);
    columns.push_back({known != counter_names.end() ? std::string(known->second) : name,
                       source == "statistics"  ? "Pipeline Statistics"
                       : source == "occlusion" ? "Occlusion"
                       : source == "shader"    ? "Shader Statistics"
                                               : "Hardware",
                       name});
  }
  return columns;
}

Result<std::string> event_list_csv(const Ask& ask, const Rows& rows, const Step& step, const ops::Front& front) {
  const Json queue = TRY(chosen_queue(ask, step));
  const std::vector<Column> columns = TRY(chosen_columns(ask, step, front));
  const std::vector<Measured> measured = TRY(measure_rows(ask, rows, columns));
  std::string text = "\xef\xbb\xbfQueue ID, Parent, Name, Global ID";
  for (const Column& column : columns) text += ", " + name_cell(column.name);
  std::vector<int64_t> queue_ids(rows.size(), -1);
  int64_t written = 0;
  for (size_t place = 0; place < rows.size(); ++place) {
    const Row& row = rows[place];
    if (!queue.is_null() && row.queue != queue) continue;
    queue_ids[place] = written++;
    text += std::format("\r\n{}, {}, {}, {}", queue_ids[place], row.parent >= 0 ? queue_ids[row.parent] : -1,
                        name_cell(row.name), row.global_id != 0 ? std::to_string(row.global_id) : "");
    for (const Column& column : columns) text += ", " + value_cell(measured[place], column);
  }
  return text + "\r\n";
}

}  // namespace gpuwhy::cli::pixtool
