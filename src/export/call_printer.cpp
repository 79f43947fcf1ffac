#include "export/call_printer.h"

#include <ranges>

#include "base/text.h"
#include "export/source_text.h"
#include "vulkan/codec/describe.h"
#include "vulkan/codec/scalar.h"
#include "vulkan/state/graph.h"

namespace gpuwhy::repro {
namespace {

using namespace vulkan;
using schema::Enumeration;
using schema::Kind;

// Enough for all push constants.
constexpr size_t most_bytes_in_place = 256;

// What a member of 32 bits means by all ones, by the end of its name.
constexpr auto names_for_all_ones = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"QueueFamilyIndex", "VK_QUEUE_FAMILY_IGNORED"},
    {"levelCount", "VK_REMAINING_MIP_LEVELS"},
    {"layerCount", "VK_REMAINING_ARRAY_LAYERS"},
    {"attachment", "VK_ATTACHMENT_UNUSED"},
    {"Subpass", "VK_SUBPASS_EXTERNAL"},
});

// VkShaderEXT for VK_OBJECT_TYPE_SHADER_EXT.
std::string handle_type(VkObjectType type) {
  const std::string_view words = schema::enumerator_name("VkObjectType", type).substr(sizeof "VK_OBJECT_TYPE");
  std::string name = "Vk";
  for (const auto part : std::views::split(words, '_')) {
    const std::string_view word(part);
    name += word == "EXT" || word == "KHR" ? std::string(word) : word[0] + lower_case(word.substr(1));
  }
  return name;
}

std::string element_type(const schema::Member& member) {
  switch (member.kind) {
    case Kind::signed_int: return "int32_t";
    case Kind::boolean: return "VkBool32";
    case Kind::real: return "float";
    case Kind::enumeration: return schema::enumerations[member.detail].name;
    case Kind::flags: return member.size == sizeof(VkFlags) ? "VkFlags" : "VkFlags64";
    case Kind::string: return "const char*";
    case Kind::handle: return handle_type(static_cast<VkObjectType>(member.detail));
    case Kind::structure: return schema::structures[member.detail].name;
    default: return std::format("uint{}_t", 8 * member.size);
  }
}

std::string enumerator_text(const Enumeration& enumeration, uint64_t value) {
  const char* name = schema::find_enumerator(enumeration, value);
  return name != nullptr ? name : std::format("{}({})", enumeration.name, static_cast<int32_t>(value));
}

std::string flags_text(const Enumeration& bits, uint64_t value) {
  if (const char* name = schema::find_enumerator(bits, value)) return name;
  std::vector<std::string> names;
  for (; value != 0; value &= value - 1) {
    const uint64_t bit = value & (0 - value);
    const char* name = schema::find_enumerator(bits, bit);
    names.push_back(name != nullptr ? name : std::format("{:#x}", bit));
  }
  return names.empty() ? "0" : joined(names, " | ");
}

std::string unsigned_text(std::string_view member, uint32_t size, uint64_t value) {
  if (size == sizeof(uint64_t) && value == VK_WHOLE_SIZE) return "VK_WHOLE_SIZE";
  if (size == sizeof(uint32_t) && value == UINT32_MAX) {
    const auto* named = std::ranges::find_if(names_for_all_ones, [&](auto one) { return member.ends_with(one.first); });
    if (named != names_for_all_ones.end()) return std::string(named->second);
  }
  return value > INT32_MAX || (member.contains("Mask") && value > 9) ? std::format("{:#x}", value)
                                                                     : std::to_string(value);
}

std::string color_text(const VkClearColorValue& color) {
  const bool as_floats = std::ranges::all_of(color.uint32, looks_like_float);
  std::vector<std::string> values;
  for (const uint32_t word : color.uint32)
    values.push_back(as_floats ? float_literal(std::bit_cast<float>(word)) : unsigned_text("", sizeof word, word));
  return std::format("{{.{} = {{{}}}}}", as_floats ? "float32" : "uint32", joined(values, ", "));
}

bool is_zero(const schema::Member& member, const uint8_t* parent) {
  const uint8_t* at = parent + member.offset;
  if (member.pointer) return load<const void*>(at) == nullptr || member.count_in(parent) == 0;
  return std::all_of(at, at + member.size * member.count_in(parent), [](uint8_t byte) { return byte == 0; });
}

const Enumeration& enumeration_named(std::string_view name) {
  return *std::ranges::find(schema::enumerations, name, [](const Enumeration& one) { return one.name; });
}

}  // namespace

std::string layout_text(VkImageLayout layout) {
  return enumerator_text(schema::enumerations[schema::image_layout_enumeration], layout);
}

std::string aspects_text(VkImageAspectFlags aspects) {
  static const Enumeration& bits = enumeration_named("VkImageAspectFlagBits");
  return flags_text(bits, aspects);
}

// The type comes first and a number last, so that no name can make a keyword, a macro or a duplicate.
uint64_t CallPrinter::declare(VkObjectType type, const Object* object) {
  const std::string sort = object_type_name(type);
  variables_.push_back(
      {object != nullptr ? std::format("{}{}_{}", sort, identifier_words(object->name), std::to_underlying(object->id))
                         : std::format("helper_{}_{}", sort, ++helpers_),
       object});
  sources_.declare(handle_type(type), variables_.back().name);
  return variables_.size() - 1;
}

std::string CallPrinter::stored(ByteView bytes) {
  return std::format("Stored({}, {})", folder_.store(bytes), bytes.size());
}

std::string CallPrinter::data(ByteView bytes, size_t depth) {
  if (bytes.size() > most_bytes_in_place) return stored(bytes);
  std::vector<std::string> values;
  if (bytes.size() % sizeof(uint32_t) != 0) {
    for (const uint8_t byte : bytes) values.push_back(std::to_string(byte));
    return "list<uint8_t>(" + braced(values, depth) + ")";
  }
  std::vector<uint32_t> words(bytes.size() / sizeof(uint32_t));
  std::ranges::copy(bytes, reinterpret_cast<uint8_t*>(words.data()));
  const bool all_floats = std::ranges::all_of(words, looks_like_float);
  for (const uint32_t word : words) {
    const bool is_float = all_floats || (word != 0 && looks_like_float(word));
    std::string value = is_float ? float_literal(std::bit_cast<float>(word)) : unsigned_text("", sizeof word, word);
    values.push_back(is_float && !all_floats ? "bits_of(" + value + ")" : std::move(value));
  }
  return (all_floats ? "list<float>(" : "list<uint32_t>(") + braced(values, depth) + ")";
}

// Nothing beside a clear value says which member of the union it is.
bool CallPrinter::clears_depth(const Member& member, const uint8_t* parent, uint64_t index) const {
  const std::string_view name = member.name;
  if (name != "pClearValues") return name == "pDepthAttachment" || name == "pStencilAttachment";
  const Object* pass = variable(load<uint64_t>(parent + offsetof(VkRenderPassBeginInfo, renderPass))).object;
  return pass != nullptr &&
         std::ranges::any_of(static_cast<const RenderPass*>(pass)->layout.subpasses,
                             [&](const Subpass& one) { return one.depth == index || one.stencil == index; });
}

std::string CallPrinter::clear_value_text(const VkClearValue& value) const {
  if (!in_depth_attachment_) return "{.color = " + color_text(value.color) + "}";
  return std::format("{{.depthStencil = {{{}, {}}}}}", float_literal(value.depthStencil.depth),
                     value.depthStencil.stencil);
}

std::string CallPrinter::shader_text(const Structure& type, const uint8_t* at) {
  const Member& code = *std::ranges::find(type.members, std::string_view("pCode"), &Member::name);
  const ByteView bytes = items(load<const uint8_t*>(at + code.offset), code.count_in(at));
  return std::format("shader(\"{}\")", folder_.store_shader(bytes));
}

std::string CallPrinter::structure_text(const Structure& type, const uint8_t* at, size_t depth) {
  const std::string_view type_name = type.name;
  if (type_name == "VkClearValue") return clear_value_text(load<VkClearValue>(at));
  if (type_name == "VkClearColorValue") return color_text(load<VkClearColorValue>(at));
  if (type_name == "VkClearAttachment")
    in_depth_attachment_ = (load<VkClearAttachment>(at).aspectMask & VK_IMAGE_ASPECT_COLOR_BIT) == 0;

  std::vector<std::string> members;
  if (type.form == schema::Form::tagged) {
    static const Enumeration& tags = enumeration_named("VkStructureType");
    members.push_back(".sType = " + enumerator_text(tags, type.tag));
    if (const auto* next = reinterpret_cast<const VkBaseInStructure*>(at)->pNext) {
      const Structure& chained = schema::structures[schema::find_tag(next->sType)->structure];
      members.push_back(std::format(".pNext = one({}{})", chained.name,
                                    structure_text(chained, reinterpret_cast<const uint8_t*>(next), depth + 1)));
    }
  }
  for (const Member& member : type.members) {
    if (is_zero(member, at)) continue;
    const std::string_view name = member.name;
    const std::string value = name == "codeSize" ? shader_text(type, at) + ".size"
                              : name == "pCode"  ? shader_text(type, at) + ".code"
                                                 : member_text(member, at, depth + 1);
    // The tables list a union's members as those of the structure that holds it.
    const bool is_geometry = member.kind == Kind::structure && type_name == "VkAccelerationStructureGeometryKHR";
    members.push_back(is_geometry ? std::format(".geometry = {{.{} = {}}}", name, value)
                                  : std::format(".{} = {}", name, value));
  }
  return braced(members, depth);
}

std::string CallPrinter::element_text(const Member& member, const uint8_t* at, size_t depth) {
  switch (member.kind) {
    case Kind::signed_int: return std::to_string(load<int32_t>(at));
    case Kind::real: return float_literal(load<float>(at));
    case Kind::enumeration: return enumerator_text(schema::enumerations[member.detail], load<uint32_t>(at));
    case Kind::flags: return flags_text(schema::enumerations[member.detail], schema::load_unsigned(at, member.size));
    case Kind::string: return load<const char*>(at) != nullptr ? string_literal(load<const char*>(at)) : "nullptr";
    case Kind::handle: return variable(load<uint64_t>(at)).name;
    case Kind::structure: return structure_text(schema::structures[member.detail], at, depth);
    case Kind::boolean:
      if (load<VkBool32>(at) <= VK_TRUE) return load<VkBool32>(at) == VK_TRUE ? "VK_TRUE" : "VK_FALSE";
      [[fallthrough]];
    default: return unsigned_text(member.name, member.size, schema::load_unsigned(at, member.size));
  }
}

std::string CallPrinter::member_text(const Member& member, const uint8_t* parent, size_t depth) {
  if (member.pointer && is_zero(member, parent)) return "nullptr";
  const uint8_t* at = member.pointer ? load<const uint8_t*>(parent + member.offset) : parent + member.offset;
  const uint64_t count = member.count_in(parent);
  if (member.kind == Kind::bytes) return data({at, count}, depth);
  if (member.output) return "&" + element_text(member, at, depth);
  if (!member.pointer && count == 1) return element_text(member, at, depth);

  const bool is_one_structure = count == 1 && member.kind == Kind::structure;
  std::vector<std::string> elements;
  for (uint64_t index = 0; index < count; ++index) {
    in_depth_attachment_ = clears_depth(member, parent, index);
    elements.push_back(element_text(member, at + index * member.size, is_one_structure ? depth : depth + 1));
  }
  if (!member.pointer) return braced(elements, depth);
  if (is_one_structure) return std::format("one({}{})", element_type(member), elements[0]);
  return std::format("list<{}>({})", element_type(member), braced(elements, depth));
}

// The tables describe these as one flat array, which is how they are stored.
std::string CallPrinter::build_ranges_text(const Member& member,
                                           const args::vkCmdBuildAccelerationStructuresKHR& build) {
  std::vector<std::string> lists;
  for (uint32_t index = 0; index < build.infoCount; ++index) {
    std::vector<std::string> ranges;
    for (const auto& range : items(build.ppBuildRangeInfos[index], build.pInfos[index].geometryCount))
      ranges.push_back(element_text(member, reinterpret_cast<const uint8_t*>(&range), 3));
    lists.push_back(std::format("list<{}>({})", element_type(member), braced(ranges, 2)));
  }
  return std::format("list<const {}*>({})", element_type(member), braced(lists, 1));
}

std::string CallPrinter::argument(CallRef call, size_t index) {
  return member_text(call.info().arguments.members[index], static_cast<const uint8_t*>(call.arguments()), 1);
}

std::string CallPrinter::statement(CallRef call) {
  const std::string_view name = call.name();
  std::vector<std::string> arguments{name.starts_with("vkCmd") ? "cmd" : "device"};
  // The tables leave out the allocator.
  for (const Member& member : call.info().arguments.members) {
    if (member.output && name.starts_with("vkCreate")) arguments.emplace_back("nullptr");
    arguments.push_back(std::string_view(member.name) == "ppBuildRangeInfos"
                            ? build_ranges_text(member, call.get<args::vkCmdBuildAccelerationStructuresKHR>())
                            : member_text(member, static_cast<const uint8_t*>(call.arguments()), 1));
  }
  if (name.starts_with("vkDestroy")) arguments.emplace_back("nullptr");
  const std::string text = std::format("{}({})", name, joined(arguments, ", "));
  return call.info().result_offset != 0 ? "CHECK(" + text + ");" : text + ";";
}

}  // namespace gpuwhy::repro
