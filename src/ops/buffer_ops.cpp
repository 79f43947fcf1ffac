// What a buffer holds at an event.

#include "analysis/buffer_blocks.h"
#include "ops/elements.h"
#include "ops/forms.h"
#include "ops/locate.h"
#include "ops/table.h"
#include "ops/workspace.h"
#include "replay/read.h"

namespace gpuwhy::ops {
namespace {

Result<Answer> read_buffer(const Request& request) {
  const Args& args = request.args;
  const capture::Capture& capture = request.workspace->capture();
  const capture::Object buffer = TRY(find_object(capture, args.text("resource").value_or(""), {"buffer"}));
  const std::optional<capture::Event> named = TRY(find_event(capture, args));
  const capture::EventId event = named               ? named->id
                                 : args.has("frame") ? TRY(find_frame(capture, args)).last_event
                                                     : TRY(capture.last_event());
  TRY(check_exists(buffer, event));
  const auto [element, offset, count, total, pages_blocks, wants_blocks] = TRY(buffer_page_in(args, buffer));

  replay::Replayer& replayer = *TRY(request.workspace->replayer(args));
  TRY(replayer.seek(event));
  const auto read = [&](ByteRange range) { return replay::read_buffer(replayer, replay::vulkan_id(buffer.id), range); };
  const Bytes bytes = TRY(read({offset * element.size, (offset + count) * element.size}));
  Json answer{{"event", event}, {"resource", reference_to(buffer)},   {"as", element.name}, {"offset", offset},
              {"total", total}, {"values", values_in(bytes, element)}};
  if (!wants_blocks) return Answer{std::move(answer)};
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
                        element_param(),
                        {"count", Type::integer, "N", "how many values; the same as --limit"},
                        {"elements", Type::integer, "N", "how many elements of a block's runtime array (default: 16)"},
                        {"first_element", Type::integer, "N", "where in that array to start"},
                        {"frame", Type::integer, "N", "at the end of this frame, by the program's count"}} +
                 page_params() + where_params(),
       .handler = read_buffer},
  };
}

}  // namespace gpuwhy::ops
