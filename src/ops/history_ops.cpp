// All that happened to one pixel.

#include <ranges>

#include "ops/forms.h"
#include "ops/spot.h"
#include "ops/table.h"
#include "ops/workspace.h"
#include "probe/history.h"

namespace gpuwhy::ops {
namespace {

using probe::HistoryRow;

Json json_or_null(const std::optional<image::Texel>& texel) {
  return texel ? json_numbers(*texel) : Json();
}

Json samples_in(uint32_t mask) {
  Json samples = Json::array();
  for (uint32_t sample = 0; sample < 32; ++sample) {
    if ((mask >> sample & 1) != 0) samples.push_back(sample);
  }
  return samples;
}

// Those with a location, each with its components.
Json outputs_of(const probe::ShaderValues& scalars) {
  Json outputs = Json::array();
  for (const probe::ShaderScalar& scalar : scalars) {
    if (!scalar.location) continue;
    const auto is_its = [&](const Json& one) {
      return one["location"] == *scalar.location && one["index"] == scalar.index;
    };
    auto output = std::ranges::find_if(outputs, is_its);
    if (output == outputs.end()) {
      outputs.push_back({{"location", *scalar.location}, {"index", scalar.index}, {"name", scalar.name}});
      output = outputs.end() - 1;
    }
    (*output)["value"][scalar.component] = json_number(scalar.value);
  }
  return outputs;
}

void add_fragment(const probe::Fragment& fragment, Json& row) {
  Json outputs = outputs_of(fragment.outputs);
  const auto own = std::ranges::find_if(outputs, [&](const Json& one) {
    return fragment.location && one["location"] == *fragment.location && one["index"] == 0;
  });
  row.update({{"result", probe::name_of(fragment.fate)},
              {"fragment", fragment.ordinal},
              {"primitive", or_null(fragment.primitive)},
              {"instance", or_null(fragment.instance)},
              {"subdraw", or_null(fragment.subdraw)},
              {"front_facing", fragment.front_facing},
              {"depth", json_number(fragment.depth)},
              {"output", own != outputs.end() ? (*own)["value"] : Json()},
              {"blended", fragment.blended},
              {"covered_samples", samples_in(fragment.covered_samples)},
              {"passed_samples", samples_in(fragment.passed_samples)}});
  row["outputs"] = std::move(outputs);
  row["after_is"] = fragment.after_is_read ? Json("read") : fragment.after ? Json("derived") : Json();
}

Result<Json> source_of(const capture::Capture& capture, const HistoryRow& row) {
  const auto reference = [&](vulkan::ObjectId id) { return reference_to(capture, static_cast<capture::ObjectId>(id)); };
  if (row.source_buffer)
    return Json{{"resource", TRY(reference(row.source_buffer->first))}, {"offset", row.source_buffer->second}};
  if (!row.source) return Json();
  const replay::PictureRequest& from = *row.source;
  return Json{{"resource", TRY(reference(from.image))},
              {"pixel", {from.pixel->x, from.pixel->y}},
              {"aspect", name_of(from.subresource.aspect)},
              {"mip", from.subresource.mip},
              {"layer", from.subresource.layer + from.slice}};
}

Result<Answer> history(const Request& request) {
  const capture::Capture& capture = request.workspace->capture();
  const Pixel pixel = TRY(pixel_in(request.args, "at"));
  const auto [part, spot] = TRY(find_spot(request, pixel));
  replay::Replayer& replayer = *TRY(request.workspace->replayer(request.args));
  const probe::History history = TRY(probe::pixel_history(replayer, spot, part.event.id));

  const capture::Page page = page_in(request.args);
  Json rows = Json::array();
  capture::Event event;
  for (const HistoryRow& one :
       history.rows | std::views::drop(page.offset) | std::views::take(page.limit.value_or(INT64_MAX))) {
    if (rows.empty() || event.id != one.event) event = TRY(capture.event(one.event));
    Json row{{"event", event.id},
             {"name", event.name},
             {"path", event.path},
             {"kind", probe::name_of(one.kind)},
             {"result", one.kind == HistoryRow::Kind::dont_care ? "undefined" : "passed"},
             {"wrote", one.wrote()},
             {"after", json_or_null(one.after)},
             {"after_is", "read"},
             {"checked", one.checked},
             {"source", TRY(source_of(capture, one))}};
    if (one.fragment) add_fragment(*one.fragment, row);
    rows.push_back(std::move(row));
  }
  const vulkan::Image& image = *TRY(replayer.image(spot.image));
  return Answer{{{"pixel", pixel},
                 {"event", part.event.id},
                 {"path", part.event.path},
                 {"resource", reference_to(part.image)},
                 {"aspect", name_of(spot.subresource.aspect)},
                 {"mip", part.mip},
                 {"layer", part.layer},
                 {"samples", image.info.samples},
                 {"sample", or_null(part.sample)},
                 {"initial", json_numbers(history.initial)},
                 {"initial_undefined", history.initial_undefined},
                 {"fragments", std::move(rows)},
                 {"total", history.rows.size()},
                 {"value", json_numbers(history.value)},
                 {"undefined", history.undefined},
                 {"verified", history.verified},
                 {"notes", history.notes}}};
}

}  // namespace

Operations history_operations() {
  return {
      {.name = "history",
       .summary =
           "List every fragment, clear, copy, resolve and storage write at one pixel, and what dropped each fragment",
       .details =
           "With no event, this is the frame's final image. Each fragment has a row, even where several of one draw "
           "overlap. Its `result` is passed, or the first of these that applied: culled, scissored, sample-masked, "
           "discarded, alpha-to-coverage, depth-bounds-failed, stencil-failed, depth-failed, masked. A write that is "
           "no fragment has passed too, and its `kind` says what it is. The rows are checked against readbacks.",
       .returns =
           "`fragments[]`, oldest first, with `event`, `name`, `path`, `kind`, `result`, `wrote`, `after`, `after_is` "
           "(read or derived), `checked`, `source`, and for a fragment `fragment`, `primitive`, `instance`, "
           "`subdraw`, `front_facing`, `depth`, `output`, `outputs[]`, `blended`, `covered_samples`, "
           "`passed_samples`; `total`, `initial`, `value` (read back), `undefined`, `verified`, `notes[]`",
       .needs = Needs::device,
       .params = Params{{"at", Type::text, "X,Y", "a pixel, from the top left", true, true}} + where_params() +
                 what_params() + page_params(),
       .handler = history},
  };
}

}  // namespace gpuwhy::ops
