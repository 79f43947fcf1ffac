// What a buffer holds at an event.

#include <ranges>

#include "analysis/buffer_blocks.h"
#include "ops/forms.h"
#include "ops/locate.h"
#include "ops/table.h"
#include "ops/workspace.h"
#include "replay/read.h"

namespace gpuwhy::ops {
namespace {

constexpr uint64_t most_values = uint64_t{1} << 24;
constexpr int64_t default_buffer_elements = 16;

struct Element {
  std::string_view name;
  uint64_t size;
  Json (*read)(const uint8_t*);
};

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

Result<Answer> read_buffer(const Request& request) {
  const Args& args = request.args;
  const capture::Capture& capture = request.workspace->capture();
  const capture::Object buffer = TRY(find_object(capture, args.text("resource").value_or(""), {"buffer"}));
  const std::optional<capture::Event> named = TRY(find_event(capture, args));
  const capture::EventId event = named               ? named->id
                                 : args.has("frame") ? TRY(find_frame(capture, args)).last_event
                                                     : TRY(capture.last_event());
  TRY(check_exists(buffer, event));

  const Element& element = *std::ranges::find(element_types, args.text("as").value_or("u32"), &Element::name);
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

  replay::Replayer& replayer = *TRY(request.workspace->replayer(args));
  TRY(replayer.seek(event));
  const auto read = [&](ByteRange range) { return replay::read_buffer(replayer, replay::vulkan_id(buffer.id), range); };
  const Bytes bytes = TRY(read({offset * element.size, (offset + count) * element.size}));
  Json values = Json::array();
  for (uint64_t at = 0; at + element.size <= bytes.size(); at += element.size)
    values.push_back(element.read(&bytes[at]));
  Json answer{{"event", event}, {"resource", reference_to(buffer)}, {"as", element.name}, {"offset", offset},
              {"total", total}, {"values", std::move(values)}};
  if (args.has("as") || (!pages_blocks && (offset > 0 || args.has("count")))) return Answer{std::move(answer)};
  answer.update(TRY(analysis::buffer_blocks(
      capture, {buffer.id, event, static_cast<uint64_t>(args.integer("first_element").value_or(0)),
                static_cast<uint64_t>(args.integer("elements").value_or(default_buffer_elements)), read})));
  if (pages_blocks && answer["blocks"].empty())
    return fail("no shader binds {} as a block, so it has no elements; read it with --as and --offset",
                label_of(buffer));
  return Answer{std::move(answer)};
}

}  // namespace

Operations buffer_operations() {
  const auto names = element_types | std::views::transform(&Element::name);
  return {
      {.name = "buffer",
       .summary = "Read a buffer's contents after an event",
       .details = "With no event, this is the end of the capture. Without `--as`, `--offset` or `--count`, the "
                  "contents are also decoded by the "
                  "types of the draw or dispatch at the event, or else of the last that binds the buffer. One answer "
                  "holds at most "
                  "16,777,216 plain values, and 16 blocks of 65,536.",
       .returns = "`values[]`, `offset`, `total`, `as`, `event`, `resource`; when decoded, `typed_by` (`event`, "
                  "`name`, `path`) and "
                  "`blocks[]` (`name`, `kind`, `set`, `binding`, `index`, `offset`, `size`, `values` by member, "
                  "`array` (`name`, "
                  "`first`, `total`, `stride`) for a last member with no fixed length, `shortened`)",
       .needs = Needs::device,
       .params = Params{{.name = "resource", .value = "ID|NAME", .help = "a buffer's id or name", .required = true},
                        {.name = "as",
                         .value = "TYPE",
                         .help = "the type of the values (default: u32)",
                         .choices = {names.begin(), names.end()}},
                        {"count", Type::integer, "N", "how many values; the same as --limit"},
                        {"elements", Type::integer, "N", "how many elements of a block's runtime array (default: 16)"},
                        {"first_element", Type::integer, "N", "where in that array to start"},
                        {"frame", Type::integer, "N", "at the end of this frame, by the program's count"}} +
                 page_params() + where_params(),
       .handler = read_buffer},
  };
}

}  // namespace gpuwhy::ops
