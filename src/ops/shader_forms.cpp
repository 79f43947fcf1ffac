#include "ops/shader_forms.h"

#include "ops/forms.h"
#include "ops/spot.h"

namespace gpuwhy::ops {

using interpreter::Value;

Json json_of(const Value& value) {
  switch (value.kind) {
    case Value::Kind::boolean: return value.raw != 0;
    case Value::Kind::sint: return static_cast<int64_t>(value.raw);
    case Value::Kind::uint: return value.raw;
    case Value::Kind::real: return json_number(value.real);
    case Value::Kind::address: return std::format("{:#x}", value.raw);
    case Value::Kind::opaque: return value.type;
    default: break;
  }
  Json all = value.kind == Value::Kind::list ? Json::array() : Json::object();
  for (size_t index = 0; index < value.items.size(); ++index) {
    if (all.is_array()) {
      all.push_back(json_of(value.items[index]));
    } else {
      const bool named = index < value.names.size() && !value.names[index].empty() && !all.contains(value.names[index]);
      all[named ? value.names[index] : std::format("_{}", index)] = json_of(value.items[index]);
    }
  }
  if (value.shortened && all.is_array()) all.push_back("...");
  return all;
}

Json json_of(const interpreter::Place& place, std::string_view source) {
  Json json{{"line", place.line != 0 ? Json(place.line) : Json()}};
  if (!place.file.empty()) json["file"] = place.file;
  if (!place.function.empty()) json["function"] = place.function;
  if (!source.empty()) json["source"] = source;
  if (!place.instruction.empty()) json["instruction"] = place.instruction;
  return json;
}

Json json_of(const interpreter::NotFinite& start, std::string_view source) {
  Json json = json_of(start.place, source);
  json["kind"] = start.nan ? "nan" : "inf";
  json["made_here"] = !start.read;
  json["operands"] = Json::array();
  for (const Value& operand : start.operands) json["operands"].push_back(json_of(operand));
  if (start.became_nan) json["became_nan"] = json_of(*start.became_nan, "");
  return json;
}

Json brief_of(const interpreter::Read& read) {
  constexpr auto sources =
      std::to_array<std::string_view>({"image", "buffer", "address", "push-constants", "input", "built-in"});
  return {{"name", read.name}, {"from", sources[std::to_underlying(read.from)]}, {"value", json_of(read.value)}};
}

Result<Json> json_of(const capture::Capture& capture, const probe::Site& site) {
  Json json{{"resource", TRY(reference_to(capture, analysis::stored_id(site.resource())))}, {"pixel", nullptr}};
  if (!site.texel) {
    json["offset"] = site.offset;
    return json;
  }
  const replay::PictureRequest& texel = *site.texel;
  json.update({{"pixel", {texel.pixel->x, texel.pixel->y}},
               {"aspect", name_of(texel.subresource.aspect)},
               {"mip", texel.subresource.mip},
               {"layer", texel.subresource.layer + texel.slice},
               {"sample", or_null(texel.sample)}});
  return json;
}

Json json_of(const probe::GpuComparison& comparison) {
  return {{"matches_gpu", or_null(comparison.matches())},
          {"agreement", comparison.agreement ? Json(name_of(*comparison.agreement)) : Json()},
          {"comparison", comparison.why}};
}

}  // namespace gpuwhy::ops
