#include "ops/forms.h"

#include "image/format.h"
#include "vulkan/codec/decode.h"
#include "vulkan/codec/describe.h"
#include "vulkan/state/records.h"
#include "webgpu/formats.h"
#include "webgpu/forms.h"

namespace gpuwhy::ops {
namespace {

using namespace capture;
namespace record = vulkan::record;

constexpr size_t most_runs_shown = 64;

Result<void> name_objects(const Capture& capture, Json& value) {
  if (value.is_object() && value.size() == 1 && webgpu::at(value, "object").is_number_integer()) {
    if (const auto object = TRY(capture.object(value["object"].get<ObjectId>()))) {
      value["type"] = object->type;
      value["name"] = object->name;
    }
  } else if (value.is_structured()) {
    for (Json& inner : value) TRY(name_objects(capture, inner));
  }
  return {};
}

Json as_json(const record::HostWrite& write) {
  Json ranges = Json::array();
  uint64_t bytes = 0;
  for (const record::HostWrite::Run& run : write.runs) {
    if (ranges.size() < most_runs_shown) ranges.push_back({{"offset", run.offset}, {"size", run.bytes.size()}});
    bytes += run.bytes.size();
  }
  return {
      {"memory", {{"object", write.memory}}}, {"bytes", bytes}, {"range_count", write.runs.size()}, {"ranges", ranges}};
}

Json as_json(const record::HostTexels& texels) {
  const auto& [at, sample, offset, extent] = texels.box;
  return {{"image", {{"object", texels.image}}},
          {"mip", at.mip},
          {"layer", at.layer},
          {"offset", {offset.x, offset.y, offset.z}},
          {"extent", {extent.width, extent.height, extent.depth}}};
}

Result<Json> describe_record(ByteView payload) {
  if (webgpu::is_payload(payload)) return webgpu::parse_payload(payload);
  if (record::type_of(payload) == record::Type::host_write)
    return as_json(TRY(record::read<record::HostWrite>(payload)));
  if (record::type_of(payload) == record::Type::host_texels)
    return as_json(TRY(record::read<record::HostTexels>(payload)));
  Arena arena;
  return vulkan::describe(TRY(vulkan::decode(TRY(record::read<record::EncodedCall>(payload)).bytes, arena)));
}

}  // namespace

Json json_of(const Event& event) {
  return {{"id", event.id},
          {"kind", name_of(event.kind)},
          {"name", event.name},
          {"parent", or_null(event.parent)},
          {"path", event.path},
          {"queue", or_null(event.queue)},
          {"submit", or_null(event.submit)}};
}

Json reference_to(const Object& object) {
  return {{"id", object.id}, {"type", object.type}, {"name", object.name}};
}

Result<Json> reference_to(const Capture& capture, ObjectId id) {
  return reference_to(TRY(capture.object(id)).value_or(Object{.id = id}));
}

Json json_of(const Object& object) {
  Json json = reference_to(object);
  json["created"] = or_null(object.created);
  json["destroyed"] = or_null(object.destroyed);
  json["properties"] = object.properties;
  return json;
}

Result<Json> json_of(const Capture& capture, const std::vector<Target>& targets) {
  Json list = Json::array();
  for (const Target& target : targets) {
    // Depth and stencil of one image are one target to a reader.
    if (target.slot == "stencil" && !list.empty() && list.back()["slot"] == "depth" &&
        list.back()["id"] == target.image) {
      list.back()["slot"] = "depth_stencil";
      continue;
    }
    const Object object = TRY(capture.object(target.image)).value_or(Object{.id = target.image});
    const auto format = static_cast<VkFormat>(target.format);
    const auto own = std::ranges::find(webgpu::texture_formats(), format, &webgpu::TextureFormat::vulkan);
    Json& one = list.emplace_back(reference_to(object));
    one.update(
        {{"slot", target.slot},
         {"number", target.number},
         {"mip", target.mip},
         {"layer", target.layer},
         {"format", object.type == "texture" && own != webgpu::texture_formats().end() ? own->name
                                                                                       : image::format_name(format)}});
  }
  return list;
}

Result<Json> arguments_in(const Capture& capture, ByteView payload) {
  if (payload.empty()) return Json();
  Json arguments = TRY(describe_record(payload));
  TRY(name_objects(capture, arguments));
  return arguments;
}

}  // namespace gpuwhy::ops
