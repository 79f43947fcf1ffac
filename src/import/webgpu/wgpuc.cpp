#include "import/webgpu/wgpuc.h"

#include "base/interrupt.h"
#include "base/text.h"
#include "import/webgpu/events.h"
#include "webgpu/frame_stats.h"

namespace gpuwhy::import {
namespace {

using namespace webgpu;
using wgpuc::Document;

constexpr size_t most_object_types = 100;

struct ObjectTotals {
  Json by_type = Json::object();
  Json device{{"name", "unknown"}, {"driver", "unknown"}};
  uint64_t buffer_bytes = 0;
  uint64_t texture_bytes = 0;
  int64_t cut_payloads = 0;
};

Result<void> link_all(capture::Writer& writer, ObjectId object, const Json& value) {
  if (const ObjectId used = id_in(value); used != no_object) return writer.link(object, used);
  if (!value.is_structured()) return {};
  for (const Json& inner : value) TRY(link_all(writer, object, inner));
  return {};
}

Json properties_of(const Object& object, Objects& objects, ObjectTotals& totals) {
  if (object.type == "buffer") {
    const uint64_t size = whole_in(at(object.descriptor(), "size"));
    totals.buffer_bytes += size;
    return {{"size", size}};
  }
  if (object.type == "texture_view") {
    const View view = objects.view(object.id);
    return {{"texture", view.texture}, {"format", view.format}, {"mip", view.mip}, {"layer", view.layer}};
  }
  if (!object.is_texture()) return Json::object();
  const Texture texture(object);
  for (uint32_t mip = 0; mip < texture.mips; ++mip) totals.texture_bytes += texture.bytes_at(mip, texture.aspects);
  Json properties{{"format", texture.format},  {"width", texture.size[0]},
                  {"height", texture.size[1]}, {"depth", texture.is_3d ? texture.size[2] : 1},
                  {"mips", texture.mips},      {"layers", texture.layers()},
                  {"samples", texture.samples}};
  if (texture.is_canvas) properties["canvas"] = true;
  return properties;
}

Result<ObjectTotals> write_objects(Document& document, capture::Writer& writer) {
  ObjectTotals totals;
  Objects objects([&](ObjectId id) { return document.object(id); });
  for (const auto& [id, place] : document.objects) {
    TRY(InterruptGuard::check());
    objects.forget();
    const Object& object = objects[id];
    capture::Object row{
        .id = id, .type = object.type, .name = object.name, .properties = properties_of(object, objects, totals)};
    TRY(objects.check());
    if (object.is_new) row.created = document.created[id];
    if (document.fractional_ids.contains(id)) row.properties["file_id"] = document.fractional_ids[id];
    TRY(writer.add(row, text_bytes(json_text(object.form))));
    TRY(link_all(writer, id, object.form));
    if (totals.by_type.size() < most_object_types)
      totals.by_type[row.type] = whole_in(at(totals.by_type, row.type)) + 1;
    totals.cut_payloads += wgpuc::cuts_in(object.form);
    if (object.type != "adapter") continue;
    const auto about = [&](std::string_view key) { return std::string(text_in(at(object.descriptor(), key))); };
    totals.device["name"] =
        about("description").empty() ? about("vendor") + " " + about("architecture") : about("description");
  }
  totals.device["driver"] = text_in(at(document.head, "browser"), "in a browser");
  return totals;
}

Json frame_stats_of(const Json& given, std::optional<double> gpu_ms) {
  const auto number = [&](std::string_view key) { return at(given, key).is_number() ? given[key] : Json(); };
  Json stats{{"frame_ms", number("avgFrameMs")},  {"worst_ms", number("worstFrameMs")},
             {"refresh_ms", number("refreshMs")}, {"dropped_frames", number("skippedTotal")},
             {"cpu_ms", number("cpuSubmitMs")},   {"gpu_ms", gpu_ms ? Json(*gpu_ms) : Json()}};
  if (at(given, "frames").is_number()) stats["frames"] = given["frames"];
  stats["bound"] = bound_of(stats);
  return stats;
}

Json lacks_of(const Document& document, int64_t cut_payloads) {
  Json lacks = Json::array();
  if (!document.is_ours()) {
    lacks.push_back(
        "the state at the start of the frame: WebGPU Inspector copies a resource when a pass that uses it ends, and "
        "keeps no "
        "written bytes");
  }
  if (cut_payloads > 0)
    lacks.push_back(std::format("all or part of {} payloads, which the capture's limits cut", cut_payloads));
  for (const Json& lack : items(at(document.head, "lacks"))) lacks.push_back(text_in(lack));
  return lacks;
}

Json summary_of(const Document& document, wgpuc::EventTotals events, const ObjectTotals& objects) {
  const Json& head = document.head;
  events.counts["objects"] = document.objects.size();
  const bool by_submit = head.contains("submit");
  if (events.gpu_ms) *events.gpu_ms /= static_cast<double>(std::max<uint64_t>(whole_in(events.counts["frames"]), 1));
  Json summary{{"api", api_name},
               {"program", text_in(at(head, "url"), "a page")},
               {"command", Json::array()},
               {"device", objects.device},
               {by_submit ? "first_submit" : "first_frame", whole_in(at(head, by_submit ? "submit" : "frame"))},
               {"complete", true},
               {"counts", events.counts},
               {"method_counts", document.method_counts},
               {"object_counts", objects.by_type},
               {"memory",
                {{"allocated_bytes", objects.buffer_bytes + objects.texture_bytes},
                 {"buffer_bytes", objects.buffer_bytes},
                 {"image_bytes", objects.texture_bytes}}},
               {"validation_messages", document.error_count},
               {"frame_stats", frame_stats_of(at(head, "frameStats"), events.gpu_ms)},
               {"lacks_commands", is_set(at(head, "lacksCommands"))},
               {"shifted_times", document.has_shifted_times},
               {"lacks", lacks_of(document, events.cut_payloads + objects.cut_payloads)},
               {"notes", Json::array()}};
  if (!document.is_ours())
    summary["imported_from"] = trimmed(std::format("WebGPU Inspector {}", text_in(at(head, "toolVersion"))));
  if (document.has_shifted_times) {
    summary["notes"].push_back(
        "the pass times look shifted by one: WebGPU Inspector skips the first pass's timestamps, so each time probably "
        "belongs to the next pass, and the first pass's is lost");
  }
  return summary;
}

}  // namespace

bool is_wgpuc(std::string_view head) {
  if (head.starts_with("WGPUCAP")) return true;
  return trimmed(head).starts_with('{') && (head.contains("\"webgpu_inspector\"") || head.contains("\"commandId\"") ||
                                            (head.contains("\"schemaVersion\"") && head.contains("\"objects\"")));
}

Result<void> import_wgpuc(const Path& input, const std::string& shown_input, const Path& output,
                          const Path& shown_output) {
  capture::Writer writer = TRY(capture::Writer::create(output, shown_output));
  Document document = TRY(Document::read(input, shown_input, output.parent_path(), writer));
  const ObjectTotals objects = TRY(write_objects(document, writer));
  TRY(writer.set_meta("summary", summary_of(document, TRY(wgpuc::write_events(document, writer)), objects)));
  Json messages = Json::array();
  for (const Json& error : document.errors) {
    messages.push_back({{"id", std::format("error {}", messages.size() + 1)},
                        {"severity", "error"},
                        {"text", error["message"]},
                        {"objects", error["object"] == 0 ? Json::array() : Json::array({error["object"]})},
                        {"count", error["count"]}});
  }
  TRY(writer.set_meta("messages", messages));
  return writer.finish();
}

}  // namespace gpuwhy::import
