#include "vulkan/codec/describe.h"

#include <format>

#include "base/text.h"
#include "vulkan/codec/scalar.h"

namespace gpuwhy::vulkan {
namespace {

using namespace schema;

// Enough for all push constants.
constexpr size_t most_bytes_shown = 256;

Json describe_members(const Structure& type, const uint8_t* data);

Json describe_enumerator(const Enumeration& enumeration, uint64_t value) {
  const char* name = find_enumerator(enumeration, value);
  return name != nullptr ? Json(name) : Json(value);
}

Json describe_flags(const Enumeration& bits, uint64_t value) {
  Json names = Json::array();
  if (value != 0 && find_enumerator(bits, value) != nullptr) return Json::array({find_enumerator(bits, value)});
  for (; value != 0; value &= value - 1) names.push_back(describe_enumerator(bits, value & (0 - value)));
  return names;
}

Json describe_bytes(ByteView bytes) {
  std::string hex;
  for (const uint8_t byte : bytes.first(std::min(bytes.size(), most_bytes_shown))) hex += std::format("{:02x}", byte);
  return {{"bytes", bytes.size()}, {"hex", hex}};
}

Json describe_structure(const Structure& type, const uint8_t* data) {
  Json result = describe_members(type, data);
  if (type.form != Form::tagged) return result;
  for (auto* link = reinterpret_cast<const VkBaseInStructure*>(data)->pNext; link != nullptr; link = link->pNext) {
    const Structure& chained = structures[find_tag(link->sType)->structure];
    result["pNext"][chained.name] = describe_members(chained, reinterpret_cast<const uint8_t*>(link));
  }
  return result;
}

Json describe_element(const Member& member, const uint8_t* at) {
  switch (member.kind) {
    case Kind::signed_int: return load<int32_t>(at);
    case Kind::boolean: return load<VkBool32>(at) != VK_FALSE;
    case Kind::real: return json_number(load<float>(at));
    case Kind::enumeration: return describe_enumerator(enumerations[member.detail], load_unsigned(at, member.size));
    case Kind::flags: return describe_flags(enumerations[member.detail], load_unsigned(at, member.size));
    case Kind::string: return load<const char*>(at) != nullptr ? Json(load<const char*>(at)) : Json();
    case Kind::handle: return load<uint64_t>(at) != 0 ? Json{{"object", load<uint64_t>(at)}} : Json();
    case Kind::structure: return describe_structure(structures[member.detail], at);
    default: return load_unsigned(at, member.size);
  }
}

Json describe_member(const Member& member, const uint8_t* parent) {
  const uint8_t* at = member.pointer ? load<const uint8_t*>(parent + member.offset) : parent + member.offset;
  if (at == nullptr) return nullptr;
  const uint64_t count = member.count_in(parent);
  if (member.kind == Kind::bytes) return describe_bytes({at, count});
  if ((member.count == nullptr || !member.pointer) && count == 1) return describe_element(member, at);
  Json list = Json::array();
  for (uint64_t index = 0; index < count; ++index) list.push_back(describe_element(member, at + index * member.size));
  return list;
}

Json describe_members(const Structure& type, const uint8_t* data) {
  Json result = Json::object();
  for (const Member& member : type.members) {
    if (member.pointer || member.count_in(data) > 0) result[member.name] = describe_member(member, data);
  }
  return result;
}

}  // namespace

Json describe(CallRef call) {
  return describe_members(call.info().arguments, static_cast<const uint8_t*>(call.arguments()));
}

std::string object_type_name(VkObjectType type) {
  constexpr std::string_view prefix = "VK_OBJECT_TYPE_";
  std::string_view name = enumerator_name("VkObjectType", type);
  if (name.empty()) return "unknown";
  name.remove_prefix(prefix.size());
  if (name.ends_with("_KHR") || name.ends_with("_EXT")) name.remove_suffix(4);
  return lower_case(name);
}

}  // namespace gpuwhy::vulkan
