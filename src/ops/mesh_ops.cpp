// A draw's vertices as they leave its shaders.

#include "ops/forms.h"
#include "ops/spot.h"
#include "ops/table.h"
#include "ops/verdict_form.h"
#include "ops/workspace.h"
#include "probe/primitive_census.h"
#include "probe/products.h"

namespace gpuwhy::ops {
namespace {

using probe::ClipPosition;
using probe::Transformed;

constexpr int64_t most_listed = 200'000;

Json vertex_of(const Transformed& mesh, uint64_t number, const probe::FixedState& state) {
  const ClipPosition position = mesh.position(number);
  const std::optional<Transformed::Numbers> numbers = mesh.numbers(number);
  Json outputs = Json::object();
  for (const probe::ShaderScalar& scalar : mesh.outputs(number)) {
    if (!scalar.location) continue;
    const std::string name = scalar.name.empty() ? std::format("location {}", *scalar.location) : scalar.name;
    const bool real = scalar.number == probe::ShaderScalar::Number::real;
    outputs[name].push_back(real ? json_number(scalar.value) : Json(static_cast<int64_t>(scalar.value)));
  }
  return {{"primitive", number / mesh.corners},
          {"vertex_index", numbers ? Json(numbers->vertex_index) : Json()},
          {"instance_index", numbers ? Json(numbers->instance_index) : Json()},
          {"position", json_numbers(position)},
          {"screen", position[3] > 0 ? json_numbers(probe::on_screen(position, state)) : Json()},
          {"outputs", std::move(outputs)}};
}

// Equal positions are joined, so that a viewer can shade it as a surface. Gives how many primitives it could not hold.
uint64_t write_obj(const Transformed& mesh, bool as_viewed, std::string& text) {
  std::map<std::array<float, 3>, uint64_t> numbers;
  std::string elements;
  uint64_t left_out = 0;
  for (uint64_t first = 0; first < mesh.vertices(); first += mesh.corners) {
    std::vector<std::array<float, 3>> points;
    for (uint32_t corner = 0; corner < mesh.corners; ++corner) {
      const auto [x, y, z, w] = mesh.position(first + corner);
      const std::array point = as_viewed ? std::array{x, -y, -w} : std::array{x / w, y / w, z / w};
      if (std::ranges::all_of(point, [](double one) { return std::abs(one) <= std::numeric_limits<float>::max(); }))
        points.push_back({static_cast<float>(point[0]), static_cast<float>(point[1]), static_cast<float>(point[2])});
    }
    if (points.size() < mesh.corners) {
      ++left_out;
      continue;
    }
    elements += mesh.corners == 3 ? 'f' : mesh.corners == 2 ? 'l' : 'p';
    for (const std::array<float, 3>& point : points) {
      const auto [entry, added] = numbers.try_emplace(point, numbers.size() + 1);
      if (added) std::format_to(std::back_inserter(text), "v {} {} {}\n", point[0], point[1], point[2]);
      std::format_to(std::back_inserter(elements), " {}", entry->second);
    }
    elements += '\n';
  }
  text += elements;
  return left_out;
}

Result<Answer> read_mesh(const Request& request) {
  const Args& args = request.args;
  const std::optional<std::string> output = args.text("output");
  if (output && lower_case(Path(*output).extension().string()) != ".obj")
    return fail("{} is of no type that `mesh` writes; end its name in .obj", *output);
  const capture::Event event = TRY(find_work(request.workspace->capture(), args));
  replay::Replayer& replayer = *TRY(request.workspace->replayer(args));
  const probe::PlannedDraw draw = TRY(probe::Prober::of(replayer).draw(event.id));
  const Transformed mesh = TRY(probe::transform(replayer, draw));
  constexpr auto kinds = std::to_array<std::string_view>({"none", "points", "lines", "triangles"});
  Json answer{{"event", event.id},
              {"path", event.path},
              {"topology", kinds[std::min(mesh.corners, 3U)]},
              {"primitives", json_of(probe::take_census(mesh, draw.setup->state))},
              {"omitted_primitives", mesh.primitives - mesh.kept},
              {"total", mesh.vertices()},
              {"vertices", Json::array()}};
  if (output) {
    const bool as_viewed = args.text("space") == "view";
    std::string text =
        std::format("# Event {}, as {}\n", std::to_underlying(event.id), as_viewed ? "x, -y, -w" : "x/w, y/w, z/w");
    answer.update({{"file", *output}, {"not_in_file", write_obj(mesh, as_viewed, text)}});
    TRY(write_file(*output, text_bytes(text)));
    return Answer{std::move(answer)};
  }
  const capture::Page page = page_in(args);
  const uint64_t first = std::min<uint64_t>(page.offset, mesh.vertices());
  const uint64_t count = std::min<uint64_t>(page.limit.value_or(INT64_MAX), mesh.vertices() - first);
  if (count > most_listed) {
    return fail(
        "the draw gives {} vertices, and at most {} are listed at once; give --limit and --offset, or -o FILE.obj",
        mesh.vertices(), most_listed);
  }
  answer["offset"] = first;
  for (uint64_t number = first; number < first + count; ++number)
    answer["vertices"].push_back(vertex_of(mesh, number, draw.setup->state));
  return Answer{std::move(answer)};
}

}  // namespace

Operations mesh_operations() {
  return {
      {.name = "mesh",
       .summary = "List a draw's vertices after its shaders, or write them to an OBJ file",
       .details = "These come from the device, after any tessellation and geometry shader, for all instances. A "
                  "vertex is listed once for each primitive that has it.",
       .returns = "`vertices[]` (`primitive`, `vertex_index`, `instance_index`, `position` in clip space, `screen` in "
                  "pixels with the depth, `outputs` by name), `total`, `topology`, `primitives` (how many are kept, "
                  "culled, outside and so on), `omitted_primitives` (past 128 MiB); with a file, `file` and "
                  "`not_in_file` (primitives that are not finite) in place of the list",
       .needs = Needs::device,
       .params =
           Params{{.name = "output", .type = Type::path, .value = "FILE", .help = "the .obj to write", .letter = 'o'},
                  {.name = "space",
                   .value = "NAME",
                   .help = "of the file: after the perspective divide (default), or without its distortion",
                   .choices = {"ndc", "view"}}} +
           where_params() + page_params(),
       .handler = read_mesh}};
}

}  // namespace gpuwhy::ops
