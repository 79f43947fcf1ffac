// What a draw's vertex shader is given.

#include "image/format_table.h"
#include "ops/forms.h"
#include "ops/locate.h"
#include "ops/table.h"
#include "ops/workspace.h"
#include "probe/vertex_fetch.h"

namespace gpuwhy::ops {
namespace {

using probe::FetchedVertex;
using probe::VertexAttribute;

constexpr uint64_t most_vertices = 1 << 20;

// Only the channels that the format has.
Json as_json(const VertexAttribute& attribute, const probe::AttributeValue& value) {
  if (value.bytes.empty()) return nullptr;
  Json numbers = Json::array();
  for (const image::Channel& channel : image::find_row(attribute.format, VK_IMAGE_ASPECT_COLOR_BIT)->channels()) {
    const double number = value.value.at(channel.slot);
    const uint8_t* stored = &value.bytes[channel.first_bit / 8];
    if (channel.numeric == image::Numeric::uint) {
      numbers.push_back(channel.bits == 64 ? load<uint64_t>(stored) : static_cast<uint64_t>(number));
    } else if (channel.numeric == image::Numeric::sint) {
      numbers.push_back(channel.bits == 64 ? load<int64_t>(stored) : static_cast<int64_t>(number));
    } else {
      numbers.push_back(json_number(number));
    }
  }
  return numbers;
}

Json as_json(const probe::Subdraw& draw, bool indexed) {
  return {{"count", draw.count},
          {"instances", draw.instances},
          {"first", draw.first},
          {"vertex_offset", indexed ? Json(draw.base_vertex) : Json()},
          {"first_instance", draw.base_instance}};
}

// Gives the key of each attribute's values.
std::vector<std::string> describe_attributes(const probe::VertexFetch& fetch, analysis::Objects& objects, Json& list) {
  std::vector<std::string> keys;
  for (const VertexAttribute& one : fetch.attributes()) {
    const bool named = !one.name.empty() && !std::ranges::contains(keys, one.name);
    keys.push_back(named ? one.name : std::format("location{}", one.location));
    list.push_back({{"location", one.location},
                    {"name", keys.back()},
                    {"type", one.type.empty() ? Json() : Json(one.type)},
                    {"format", image::format_name(one.format)},
                    {"binding", one.binding},
                    {"resource", objects.reference(one.buffer)},
                    {"offset", one.bound.begin + one.offset},
                    {"stride", one.step.stride},
                    {"rate", one.step.per_instance ? "instance" : "vertex"},
                    {"divisor", one.step.divisor}});
  }
  return keys;
}

void add_vertices(const probe::VertexFetch& fetch, std::span<const FetchedVertex> vertices, uint64_t number,
                  std::span<const std::string> keys, Json& answer) {
  std::set<std::string> said;
  const auto problem = [&](const std::string& what) {
    if (said.insert(what).second) answer["problems"].push_back(std::format("{}, first at vertex {}", what, number));
  };
  Json list = Json::array();
  for (const FetchedVertex& vertex : vertices) {
    const bool fetched = vertex.status == FetchedVertex::Status::fetched;
    Json values = Json::object();
    for (size_t index = 0; index < vertex.values.size(); ++index) {
      const VertexAttribute& attribute = fetch.attributes()[index];
      const probe::AttributeValue& value = vertex.values[index];
      values[keys[index]] = as_json(attribute, value);
      if (attribute.type.empty() || !attribute.unknown.empty()) continue;
      if (!std::ranges::all_of(value.value, [](double channel) { return std::isfinite(channel); }))
        problem(keys[index] + " is not finite");
    }
    list.push_back({{"vertex", number++},
                    {"index", or_null(vertex.index)},
                    {"vertex_index", fetched ? Json(vertex.vertex_index) : Json()},
                    {"restart", vertex.status == FetchedVertex::Status::restart},
                    {"values", std::move(values)}});
  }
  answer["vertices"] = std::move(list);
}

// A frame often ends with a dispatch, which has no vertices.
Result<capture::Event> find_draw(const capture::Capture& capture, const Args& args) {
  if (args.has("event") || args.has("marker")) return find_work(capture, args);
  const capture::EventFilter draws{.kind = capture::Kind::draw};
  const int64_t total = TRY(capture.events(draws, {.limit = 0})).total;
  if (total == 0) return fail("the capture has no draws; read a dispatch's inputs with `gpuwhy state`");
  return TRY(capture.events(draws, {.offset = total - 1})).items.at(0);
}

Result<Answer> vertices(const Request& request) {
  const Args& args = request.args;
  const capture::Capture& capture = request.workspace->capture();
  const capture::Event event = TRY(find_draw(capture, args));
  const std::unique_ptr<analysis::WorkState> work = TRY(analysis::WorkState::at(capture, event.id));
  probe::VertexFetch fetch = TRY(probe::VertexFetch::open(*TRY(request.workspace->replayer(args)), *work));

  const uint64_t draw = args.integer("draw").value_or(0);
  const uint64_t instance = args.integer("instance").value_or(0);
  const bool exists = draw < fetch.draws().size();
  const capture::Page page = page_in(args);
  // That an indirect draw draws nothing is an answer, and often the bug.
  const bool empty = !exists || fetch.draws()[draw].instances == 0;
  const uint64_t total = empty ? 0 : fetch.draws()[draw].count;
  const uint64_t first = std::min<uint64_t>(page.offset, total);
  const uint64_t count = std::min<uint64_t>(page.limit.value_or(INT64_MAX), total - first);
  if (count > most_vertices) {
    return fail("{} vertices are more than the {} of one answer; read them in parts with --limit and --offset", count,
                most_vertices);
  }
  std::vector<FetchedVertex> fetched;
  if (!empty || instance > 0 || (draw > 0 && !exists)) fetched = TRY(fetch.fetch(draw, instance, first, count));

  Json answer{{"event", event.id},
              {"name", event.name},
              {"path", event.path},
              {"indexed", fetch.is_indexed()},
              {"draws", fetch.draws().size()},
              {"draw", draw},
              {"arguments", exists ? as_json(fetch.draws()[draw], fetch.is_indexed()) : Json()},
              {"instance", instance},
              {"attributes", Json::array()},
              {"problems", fetch.problems()},
              {"total", total}};
  for (const std::string& overrun : TRY(fetch.overruns(draw))) answer["problems"].push_back(overrun);
  if (total == 0) answer["problems"].push_back("it draws nothing, as a count of draws, instances or vertices is 0");
  const std::vector<std::string> keys = describe_attributes(fetch, work->catalog.objects, answer["attributes"]);
  add_vertices(fetch, fetched, first, keys, answer);
  return Answer{std::move(answer)};
}

}  // namespace

Operations vertex_operations() {
  return {
      {.name = "vertices",
       .summary = "List the decoded inputs of a draw's vertex shader",
       .details =
           "With no event, this is the last draw. Vertices are listed in the order of the draw, so an indexed one "
           "may come several times. A value that lies beyond its buffer is null. One answer holds at most "
           "1,048,576 vertices.",
       .returns =
           "`event`, `name`, `path`, `indexed`, `draws` (how many the command makes), `draw`, `arguments` "
           "(`count`, `instances`, `first`, `vertex_offset`, `first_instance`), `instance`, `attributes[]` "
           "(`location`, `name`, `type`, `format`, `binding`, `resource`, `offset`, `stride`, `rate`, `divisor`), "
           "`vertices[]` (`vertex`, `index`, `vertex_index`, `restart`, `values` by attribute name), `total`, "
           "`problems[]`",
       .needs = Needs::device,
       .params = Params{{"event", Type::integer, "ID", "this draw, or the last one in this marker or pass"},
                        {"marker", Type::text, "GLOB", "the last draw under the last marker of this name or path"},
                        {"instance", Type::integer, "N", "this instance, from 0 within the draw (default: 0)"},
                        {"draw", Type::integer, "N", "this one of an indirect or multi-draw's draws (default: 0)"}} +
                 page_params(),
       .handler = vertices},
  };
}

}  // namespace gpuwhy::ops
