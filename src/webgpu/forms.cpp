#include "webgpu/forms.h"

namespace gpuwhy::webgpu {
namespace {

const Json absent;

const Json& part_of(const Json& whole, size_t index, std::string_view key) {
  return whole.is_array() ? item(whole, index) : at(whole, key);
}

uint32_t side_of(const Json& whole, size_t index, std::string_view key, uint32_t otherwise) {
  constexpr uint64_t longest_side = 1 << 16;
  return std::min(whole_in(part_of(whole, index, key), otherwise), longest_side);
}

// Counts brackets outside strings, which is many times quicker than a parser's callback.
bool is_too_deep(std::string_view text) {
  int depth = 0;
  bool quoted = false;
  for (size_t index = 0; index < text.size() && depth <= 2 * deepest_json; ++index) {
    const char letter = text[index];
    if (letter == '\\') ++index;
    if (letter == '"') quoted = !quoted;
    if (!quoted) depth += letter == '{' || letter == '[' ? 1 : letter == '}' || letter == ']' ? -1 : 0;
  }
  return depth > 0;
}

}  // namespace

Result<bool> is_webgpu(const capture::Capture& capture) {
  const Json summary = TRY(capture.meta("summary"));
  return text_in(at(summary, "api")) == api_name;
}

Result<Json> parse_payload(ByteView bytes) {
  if (bytes.empty()) return Json::object();
  if (is_payload(bytes) && !is_too_deep(as_text(bytes))) {
    if (Json value = Json::parse(as_text(bytes), nullptr, false); value.is_object()) return value;
  }
  return fail("the capture has a damaged command or object; copy it again from its source, or capture again");
}

const Json& at(const Json& value, std::string_view key) {
  const auto found = value.find(key);
  return found != value.end() ? *found : absent;
}

std::span<const Json> items(const Json& list) {
  return list.is_array() ? std::span(list.get_ref<const Json::array_t&>()) : std::span<const Json>();
}

const Json& item(const Json& list, size_t index) {
  return index < items(list).size() ? list[index] : absent;
}

std::string_view text_in(const Json& value, std::string_view otherwise) {
  return value.is_string() ? std::string_view(value.get_ref<const std::string&>()) : otherwise;
}

double real_in(const Json& value, double otherwise) {
  return value.is_number() ? value.get<double>() : value.is_boolean() ? (value.get<bool>() ? 1 : 0) : otherwise;
}

uint64_t whole_in(const Json& value, uint64_t otherwise) {
  return value.is_number() ? static_cast<uint64_t>(std::clamp<double>(value.get<double>(), 0, to_the_end)) : otherwise;
}

bool is_set(const Json& value) {
  return real_in(value) != 0;
}

ObjectId id_in(const Json& reference) {
  const Json& id = at(reference, "object");
  return id.is_number_integer() ? id.get<ObjectId>() : no_object;
}

Json reference_to(ObjectId id) {
  return {{"object", id}};
}

std::array<uint32_t, 3> extent_in(const Json& size) {
  return {side_of(size, 0, "width", 1), side_of(size, 1, "height", 1), side_of(size, 2, "depthOrArrayLayers", 1)};
}

std::array<uint32_t, 3> origin_in(const Json& origin) {
  return {side_of(origin, 0, "x", 0), side_of(origin, 1, "y", 0), side_of(origin, 2, "z", 0)};
}

std::array<double, 4> color_in(const Json& color) {
  return {real_in(part_of(color, 0, "r")), real_in(part_of(color, 1, "g")), real_in(part_of(color, 2, "b")),
          real_in(part_of(color, 3, "a"))};
}

}  // namespace gpuwhy::webgpu
