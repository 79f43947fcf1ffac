// The report in the JSON schema 1.3 of Radeon GPU Detective.

#include <format>
#include <set>

#include "cli/rgd.h"

namespace gpuwhy::cli {
namespace {

Json number_in_hex(const Json& text) {
  return text.is_string() ? Json(std::strtoull(text.get_ref<const std::string&>().c_str(), nullptr, 16)) : Json();
}

std::string with_underscores(std::string text) {
  std::ranges::replace(text, '-', '_');
  return text;
}

// Hours, minutes, seconds and microseconds.
std::string clock_text(const Json& ms) {
  const auto us = static_cast<uint64_t>(std::clamp(ms.get<double>(), 0.0, 1e15) * 1000);
  return std::format("{:02}:{:02}:{:02}.{:06}", us / 3'600'000'000, us / 60'000'000 % 60, us / 1'000'000 % 60,
                     us % 1'000'000);
}

Json nested_events(Json& tree, size_t& next, int64_t depth) {
  Json events = Json::array();
  while (next < tree.size() && tree[next]["depth"] >= depth) {
    Json& node = tree[next++];
    Json event{{"name", node["name"]}, {"execution_status", with_underscores(node["status"])}};
    if (node.contains("vertices")) event["vertex_count"] = node["vertices"];
    if (node.contains("indices")) event["index_count"] = node["indices"];
    if (node.contains("instances")) event["instance_count"] = node["instances"];
    if (node.contains("groups")) {
      Json& groups = node["groups"];
      event["thread_group_count"].push_back(
          {{"thread_x", groups[0]}, {"thread_y", groups[1]}, {"thread_z", groups[2]}});
    }
    if (node.contains("source")) event["marker_source"] = node["source"];
    if (Json inner = nested_events(tree, next, node["depth"].get<int64_t>() + 1); !inner.empty())
      event["events"] = std::move(inner);
    events.push_back(std::move(event));
  }
  return events;
}

Json resource_information(Json& one) {
  constexpr auto renamed = std::to_array<std::pair<const char*, const char*>>({{"commit", "commit_type"},
                                                                               {"image_type", "image_type"},
                                                                               {"width", "x_dimension"},
                                                                               {"height", "y_dimension"},
                                                                               {"depth", "z_dimension"},
                                                                               {"swizzle", "swizzle_pattern"},
                                                                               {"format", "image_format"},
                                                                               {"mips", "mip_levels"},
                                                                               {"layers", "slices"},
                                                                               {"samples", "sample_count"},
                                                                               {"fragments", "fragment_count"},
                                                                               {"tiling", "tiling_type"}});
  Json info{{"resource_id", one["id"]},     {"name", one["name"].is_null() ? Json("") : one["name"]},
            {"resource_type", one["type"]}, {"implicit_resource", one["implicit"]},
            {"create_flags", one["flags"]}, {"usage_flags", one["usage"]},
            {"size_in_bytes", one["size"]}};
  for (const auto& [ours, theirs] : renamed) {
    if (one["details"].contains(ours)) info[theirs] = one["details"][ours];
  }
  Json ranges = Json::array();
  Json timeline = Json::array();
  Json parent = one["allocation"];
  for (Json& moment : one["timeline"]) {
    timeline.push_back(Json::array({clock_text(moment["ms"]), moment["event"]}));
    if (moment["event"] != "bind" || !ranges.empty()) continue;
    ranges.push_back({{"bind_event_timestamp", clock_text(moment["ms"])},
                      {"virtual_address", number_in_hex(one["address"])},
                      {"parent_allocation_base_address", number_in_hex(parent["address"])},
                      {"offset_within_allocation", Json(parent["offset"])},
                      {"size_in_bytes", one["size"]},
                      {"preferred_heap", Json(parent["flags"][0])}});
  }
  info.update({{"bound_virtual_address_ranges", ranges}, {"resource_timeline", timeline}});
  return info;
}

Json resources_of(Json& list) {
  Json all = Json::array();
  for (Json& one : list) all.push_back(resource_information(one));
  return all;
}

Json system_info(Json& report) {
  const auto get = [&](const char* path) { return report.value(Json::json_pointer(path), Json()); };
  Json os{{"name", get("/system/os")}, {"description", get("/system/os_version")}};
  if (report.contains("host")) os["hostname"] = get("/host/name");
  os["memory"] = Json::array({{{"physical_bytes", get("/system/memory_bytes")}}});
  return {{"system_info_version", "2.0"},
          {"driver_info",
           {{"packaging_version", get("/driver/packaging_version")},
            {"software_version", get("/driver/version")},
            {"dev_driver_version", get("/driver/dev_driver_version")}}},
          {"os", os},
          {"cpu", Json::array({{{"name", get("/system/cpu")}, {"logical_core_count", get("/system/cores")}}})},
          {"gpu", Json::array(
                      {{{"name", get("/gpu/name")},
                        {"device_id", get("/gpu/device_id")},
                        {"revision", get("/gpu/revision")},
                        {"family", get("/gpu/family")},
                        {"memory", {{"type", get("/gpu/memory_type")}, {"local_bytes", get("/gpu/memory_bytes")}}}}})}};
}

Json shader_info(Json& report) {
  Json all = Json::array();
  std::set<Json> seen;
  for (Json& suspect : report["in_progress"]) {
    Json& pipeline = suspect["pipeline"];
    if (pipeline.is_null() || !seen.insert(pipeline["id"]).second) continue;
    for (Json& shader : pipeline["shaders"]) {
      std::string hash = shader["hash"].is_string() ? shader["hash"].get<std::string>() : "";
      hash.insert(0, 32 - std::min<size_t>(hash.size(), 32), '0');
      all.push_back({{"shader_info_id", std::format("ShaderInfoID{}", all.size() + 1)},
                     {"api_stage", shader["stage"]},
                     {"api_pso_hash", number_in_hex(pipeline["id"])},
                     {"api_shader_hash_hi", number_in_hex(hash.substr(0, 16))},
                     {"api_shader_hash_lo", number_in_hex(hash.substr(16))},
                     {"source_file_name", shader["file"]},
                     {"source_entry_point_name", shader["entry_point"]}});
    }
  }
  return all;
}

}  // namespace

Json rgd_json(Json& report) {
  const auto get = [&](const char* path) { return report.value(Json::json_pointer(path), Json()); };
  Json markers = Json::array();
  for (Json& suspect : report["in_progress"]) {
    const Json id = number_in_hex(suspect["command_buffer"]);
    if (markers.empty() || markers.back()["cmd_buffer_id"] != id) markers.push_back({{"cmd_buffer_id", id}});
    markers.back()["markers"].push_back(suspect["path"]);
  }
  Json trees = Json::array();
  for (Json& buffer : report["command_buffers"]) {
    size_t next = 0;
    trees.push_back({{"cmd_buffer_id", number_in_hex(buffer["id"])},
                     {"cmd_buffer_queue_type", buffer["queue"]},
                     {"events", nested_events(buffer["tree"], next, 0)}});
  }
  Json faults = Json::array();
  if (Json& fault = report["page_fault"]; !fault.is_null()) {
    faults.push_back({{"offending_va", number_in_hex(fault["address"])},
                      {"verdict", fault["verdict"]},
                      {"resource_information", resources_of(fault["resources"])}});
    if (fault.contains("timeline")) faults.back()["va_timeline"] = fault["timeline"];
  }
  Json all{{"crash_analysis_file",
            {{"input_crash_dump_file_name", get("/file")},
             {"input_crash_dump_file_creation_time", get("/file_time")},
             {"rgd_cli_version", "gpuwhy"},
             {"json_schema_version", "1.3"},
             {"crashing_process_id", get("/program/pid")},
             {"crashing_process_path", get("/program/path")},
             {"api", get("/api")},
             {"pdb_files", Json::array()},
             {"pdb_search_paths_from_rgd_file", Json::array()},
             {"pdb_search_paths_from_rgd_cli", Json::array()},
             {"hardware_crash_analysis", nullptr},
             {"sgpr_vgpr_collection", nullptr}}},
           {"system_info", system_info(report)},
           {"markers_in_progress", std::move(markers)},
           {"execution_marker_tree", std::move(trees)},
           {"page_fault_summary", std::move(faults)},
           {"shader_info", shader_info(report)}};
  if (report.contains("resources")) all["all_resources"] = resources_of(report["resources"]);
  return all;
}

}  // namespace gpuwhy::cli
