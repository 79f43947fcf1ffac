// Questions to a running Vulkan program. They share their names and parameters with those to a live page.

#include "ops/live/questions.h"

#include <deque>

#include "base/tool.h"
#include "edit/replace.h"
#include "live/remote.h"
#include "ops/elements.h"
#include "ops/live/live.h"
#include "ops/pictures.h"
#include "ops/table.h"

namespace gpuwhy::ops {
namespace {

using feed::Question;

constexpr int64_t default_sample_ms = 1000;
constexpr uint64_t most_live_values = uint64_t{1} << 24;

Result<live::Remote> program_in(const Args& args) {
  return live::Remote::find(static_cast<pid_t>(args.integer("pid").value_or(0)));
}

Json reference_in(const feed::Reply& reply, std::string_view type) {
  return {{"id", std::to_underlying(reply.id)}, {"type", type}, {"name", reply.name}};
}

Result<Answer> program_stats(const Request& request) {
  TRY(request.args.at_most_one({"pid", "no_passes"}));
  const live::Remote program = TRY(program_in(request.args));
  Json stats = TRY(program.statistics(request.args.integer("duration_ms").value_or(default_sample_ms)));
  if (stats["frames"] == 0) return fail("the program drew no frames in that time; make it draw, and ask again");
  return Answer{std::move(stats)};
}

Result<Answer> program_buffer(const Request& request) {
  const Args& args = request.args;
  const Element& element = element_in(args);
  const uint64_t offset = args.integer("offset").value_or(0);
  const uint64_t size =
      std::min<uint64_t>(args.integer("size").value_or(INT64_MAX), (most_live_values + 1) * element.size);
  const live::Remote program = TRY(program_in(args));
  const auto [reply, bytes] =
      TRY(program.ask({Question::Kind::buffer, args.text("resource").value_or(""), offset, size}));
  if (bytes.size() / element.size > most_live_values)
    return fail("one answer holds {} values; read them in parts with --size and --offset", most_live_values);
  return Answer{{{"resource", reference_in(reply, "buffer")},
                 {"frames_presented", reply.frame},
                 {"as", element.name},
                 {"offset", offset},
                 {"size", reply.size},
                 {"values", values_in(bytes, element)}}};
}

Result<Reading> program_reading(const Args& args) {
  TRY(args.at_most_one({"depth", "stencil"}));
  const Question question{.kind = Question::Kind::image,
                          .name = args.text("resource").value_or(""),
                          .aspect = args.has("depth")     ? VK_IMAGE_ASPECT_DEPTH_BIT
                                    : args.has("stencil") ? VK_IMAGE_ASPECT_STENCIL_BIT
                                                          : VK_IMAGE_ASPECT_NONE,
                          .mip = static_cast<uint32_t>(args.integer("mip").value_or(0)),
                          .layer = static_cast<uint32_t>(args.integer("layer").value_or(0))};
  const live::Remote program = TRY(program_in(args));
  auto [reply, bytes] = TRY(program.ask(question));
  Reading reading = reading_of({reply.format, reply.aspect, reply.width, reply.height, std::move(bytes)});
  reading.about = {{"resource", reference_in(reply, "image")},
                   {"frames_presented", reply.frame},
                   {"format", image::format_name(reply.format)},
                   {"aspect", name_of(reply.aspect)},
                   {"mip", question.mip},
                   {"layer", question.layer},
                   {"sample", reply.samples > 1 ? Json(0) : Json()}};
  return reading;
}

Result<Answer> program_image(const Request& request) {
  const Args& args = request.args;
  if (!args.has("pixel")) return image_answer(request, [&] { return program_reading(args); });
  const Pixel pixel = TRY(pixel_in(args, "pixel"));
  Reading reading = TRY(program_reading(args));
  Answer answer = TRY(pixel_answer(pixel, reading));
  if (args.has("output") || args.has("stats"))
    answer.data.update(TRY(image_answer(request, [&] { return std::move(reading); })).data);
  return answer;
}

// The shader is chosen, compiled and checked as for a capture, on one that holds only the program's objects.
Result<Answer> replace_in_program(const Request& request) {
  const Args& args = request.args;
  TRY(args.at_most_one({"source", "code"}));
  if (!args.has("source") && !args.has("code")) return fail("SOURCE is missing; give a file, or GLSL with --code");
  const live::Remote program = TRY(program_in(args));
  const TemporaryFolder folder = TRY(TemporaryFolder::beside(temporary_root() / "gpuwhy-objects"));
  const edit::ReplacementRequest wanted{args.text("shader").value_or(""),
                                        args.text("source").value_or(folder.path() / "code.glsl")};
  if (const std::optional<std::string> code = args.text("code")) TRY(write_file(wanted.source, text_bytes(*code)));
  TRY(program.save_objects(folder.path() / "objects"));
  const capture::Capture objects = TRY(capture::Capture::open(folder.path() / "objects"));
  const Result<edit::Replacements> prepared = edit::prepare(objects, {&wanted, 1});
  if (!prepared) {
    return fail("{}", replaced(prepared.error().message, "`gpuwhy shader FILE --event ID` gives a draw's",
                               "`gpuwhy live-objects` lists them"));
  }
  const edit::Replacement& one = prepared->front();
  Question question{.kind = Question::Kind::replace,
                    .name = wanted.shader,
                    .pipelines = {one.old.programs.begin(), one.old.programs.end()},
                    .code = one.code};
  for (const analysis::Stage& stage : one.old.stages) question.stages.push_back({stage.creator, stage.index});
  const feed::Reply reply = TRY(program.ask(question)).reply;
  return Answer{{{"shader", wanted.shader},
                 {"stage", one.report["stage"]},
                 {"pipelines", reply.pipelines},
                 {"frames_presented", reply.frame},
                 {"problems", one.report["problems"]}}};
}

Result<Answer> restore_in_program(const Request& request) {
  const live::Remote program = TRY(program_in(request.args));
  const feed::Reply reply = TRY(program.ask({Question::Kind::restore, request.args.text("shader").value_or("")})).reply;
  return Answer{{{"restored", reply.restored}, {"frames_presented", reply.frame}}};
}

Result<Answer> program_objects(const Request& request) {
  const live::Remote program = TRY(program_in(request.args));
  const TemporaryFolder folder = TRY(TemporaryFolder::beside(temporary_root() / "gpuwhy-objects"));
  TRY(program.save_objects(folder.path() / "objects"));
  Json arguments = request.args.values();
  arguments.erase("pid");
  arguments["file"] = (folder.path() / "objects").string();
  return run(*find_operation("objects"), arguments, request.front);
}

struct Shared {
  std::string_view name;
  Result<Answer> (*handler)(const Request&);
  std::string_view details;
};

constexpr auto shared_with_pages = std::to_array<Shared>({
    {"frame-stats", program_stats,
     "With `--pid` it measures a Vulkan program, and adds `percentiles`, `tree[]`, `timeline`, `memory` and "
     "`notes[]`."},
    {"read-buffer", program_buffer, "With `--pid` it reads a Vulkan program's, between two frames."},
    {"read-texture", program_image, "With `--pid` it reads a Vulkan program's image, between two frames."},
    {"replace-shader", replace_in_program,
     "With `--pid` it changes a Vulkan program, and takes the shaders and sources that `replace` takes."},
    {"restore-shader", restore_in_program, "With `--pid` it does so for a Vulkan program."},
});

// The table holds views of its texts.
void add_details(Operation& operation, std::string_view more) {
  static std::deque<std::string> texts;
  operation.details =
      texts.emplace_back(std::format("{}{}{}", operation.details, operation.details.empty() ? "" : " ", more));
}

}  // namespace

Param process_param() {
  return {.name = "pid",
          .type = Type::integer,
          .value = "PID",
          .help = "a program that runs under `top`, `record` or `capture --on-demand`",
          .least = 1,
          .most = INT32_MAX};
}

Operation live_objects_operation() {
  Param process = process_param();
  process.required = true;
  return {.name = "live-objects",
          .summary = "List the objects of a running Vulkan program",
          .details = "Their ids are those that its captures have.",
          .returns = "the keys of `objects`",
          .params = Params{process,
                           {"type", Type::text, "TYPE", "only this type, such as image, buffer or pipeline"},
                           {"name", Type::text, "GLOB", "only those of this name"}} +
                    page_params(),
          .handler = program_objects};
}

void extend_for_live_programs(Operations& all) {
  for (Operation& operation : all) {
    if (operation.name == "profile") {
      add_details(operation,
                  "For a timing capture from `record`, it gives `percentiles`, `bound`, `hitches`, `worst_frames[]` "
                  "(`frame`, `frame_ms`, `cause`, `why`, `causes[]`), and `passes[]` with `p50_ms` to `p99_ms`.");
    }
    const auto* shared = std::ranges::find(shared_with_pages, operation.name, &Shared::name);
    if (shared == shared_with_pages.end()) continue;
    add_details(operation, shared->details);
    operation.params.push_back(process_param());
  }
}

bool is_for_live_program(const Operation& operation, const Args& args) {
  return args.has("pid") && std::ranges::contains(shared_with_pages, operation.name, &Shared::name);
}

Result<Answer> run_on_live_program(const Operation& operation, const Args& args, const Front& front) {
  TRY(args.at_most_one({"pid", "page"}));
  return std::ranges::find(shared_with_pages, operation.name, &Shared::name)->handler({args, front, nullptr});
}

}  // namespace gpuwhy::ops
