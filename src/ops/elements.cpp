#include "ops/elements.h"

#include <ranges>

#include "ops/locate.h"

namespace gpuwhy::ops {
namespace {

constexpr uint64_t most_values = uint64_t{1} << 24;

template <class T>
constexpr Element whole(std::string_view name) {
  return {name, sizeof(T), [](const uint8_t* at) { return Json(load<T>(at)); }};
}

template <class T>
constexpr Element real(std::string_view name) {
  return {name, sizeof(T), [](const uint8_t* at) { return json_number(static_cast<double>(load<T>(at))); }};
}

constexpr std::array element_types{whole<uint32_t>("u32"), whole<int32_t>("i32"), real<float>("f32"),
                                   whole<uint8_t>("u8"),   whole<int8_t>("i8"),   whole<uint16_t>("u16"),
                                   whole<int16_t>("i16"),  real<_Float16>("f16"), whole<uint64_t>("u64"),
                                   whole<int64_t>("i64"),  real<double>("f64")};

}  // namespace

Param element_param() {
  const auto names = element_types | std::views::transform(&Element::name);
  return {.name = "as",
          .value = "TYPE",
          .help = "the type of the values (default: u32)",
          .choices = {names.begin(), names.end()}};
}

const Element& element_in(const Args& args) {
  return *std::ranges::find(element_types, args.text("as").value_or("u32"), &Element::name);
}

Json values_in(ByteView bytes, const Element& element) {
  Json values = Json::array();
  for (uint64_t at = 0; at + element.size <= bytes.size(); at += element.size)
    values.push_back(element.read(&bytes[at]));
  return values;
}

Result<BufferPage> buffer_page_in(const Args& args, const capture::Object& buffer) {
  const Element& element = element_in(args);
  const uint64_t total = static_cast<uint64_t>(buffer.property("size")) / element.size;
  const uint64_t offset = args.integer("offset").value_or(0);
  if (offset > 0 && offset >= total)
    return fail("{} holds {} values of {}; give a smaller --offset", label_of(buffer), total, element.name);
  for (const std::string_view paging : {"elements", "first_element"}) TRY(args.at_most_one({"as", paging}));
  const bool pages_blocks = args.has("elements") || args.has("first_element");
  const int64_t usual_count = pages_blocks ? 0 : args.integer("limit").value_or(INT64_MAX);
  const uint64_t count = std::min<uint64_t>(args.integer("count").value_or(usual_count), total - offset);
  if (count > most_values)
    return fail("{} values are more than the {} of one answer; read them in parts with --count and --offset", count,
                most_values);
  return BufferPage{element, offset,       count,
                    total,   pages_blocks, !args.has("as") && (pages_blocks || (offset == 0 && !args.has("count")))};
}

}  // namespace gpuwhy::ops
