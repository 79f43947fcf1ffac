#include "base/base64.h"
#include "base/interrupt.h"
#include "ops/elements.h"
#include "ops/locate.h"
#include "ops/overlays.h"
#include "ops/pictures.h"
#include "ops/table.h"
#include "ops/webgpu/page_capture.h"
#include "webgpu/contents.h"
#include "webgpu/frame_stats.h"
#include "wgsl/rewrite.h"

namespace gpuwhy::ops::web {
namespace {

using namespace webgpu;
using browser::Ask;
using browser::Tab;

constexpr int64_t default_sample_ms = 1000;
constexpr int64_t longest_sample_ms = 10'000;

Result<Tab> tab_in(const Args& args) {
  return Tab::find(TRY(browser::join_session()), args.integer("page"));
}

Result<Answer> open_pages(const Ask& ask) {
  Json pages = Json::array();
  for (const Json& page : TRY(ask({{"do", "pages"}}))) {
    if (page.value("ended", "").empty())
      pages.push_back(TRY(TRY(Tab::find(ask, page["id"].get<int64_t>())).describe()));
  }
  return Answer{{{"pages", pages}, {"total", pages.size()}}};
}

Result<Answer> with_page(const Ask& ask, const Args& args) {
  const Json opened = args.has("url") ? Json(TRY(Tab::open(ask, url_in(args), nullptr)).id()) : Json();
  Answer answer = TRY(open_pages(ask));
  answer.data["page"] = opened;
  return answer;
}

Result<Answer> launch_browser(const Request& request) {
  return with_page(TRY(browser::start_session(TRY(browser_options_in(request.args)))), request.args);
}

Result<Answer> attach_browser(const Request& request) {
  const Ask ask = TRY(browser::start_session({{"attach", request.args.text("address").value_or("9222")}}));
  TRY(ask({{"do", "adopt"}, {"reload", request.args.has("reload")}}));
  return open_pages(ask);
}

Result<Answer> open_page(const Request& request) {
  return with_page(TRY(browser::join_session()), request.args);
}

Result<Answer> list_pages(const Request& /*request*/) {
  return open_pages(TRY(browser::join_session()));
}

Result<Answer> close_browser(const Request& /*request*/) {
  return Answer{{{"closed", TRY(browser::end_session())}}};
}

Result<Answer> screenshot(const Request& request) {
  const Args& args = request.args;
  const Path output = args.text("output").value_or("");
  if (lower_case(output.extension().string()) != ".png")
    return fail("a screenshot is a PNG; end the name {} in .png", output.string());
  const Ask ask = TRY(browser::join_session());
  const int64_t page = TRY(Tab::find(ask, args.integer("page"))).id();
  const Json text = TRY(ask({{"do", "screenshot"},
                             {"page", page},
                             {"selector", args.text("selector").value_or("")},
                             {"full_page", args.has("full_page")}}));
  TRY(write_file(output, from_base64(text_in(text)).value_or(Bytes())));
  return Answer{{{"file", output.string()}, {"page", page}}};
}

Result<Answer> capture_frames(const Request& request) {
  const Args& args = request.args;
  const Json plan = TRY(plan_in(args));
  Tab tab = TRY(tab_in(args));
  const auto now = std::chrono::time_point_cast<std::chrono::milliseconds>(std::chrono::system_clock::now());
  const Path output = args.has("output") ? Path(*args.text("output"))
                                         : TRY(browser::session_folder()) / std::format("page-{}-{}.gpuwhy", tab.id(),
                                                                                        now.time_since_epoch().count());
  const InterruptGuard guard;
  TRY(tab.call("capture", plan));
  TRY(save_capture(tab, output, args, request.front));
  return ops::run(*find_operation("info"), {{"file", output.string()}}, request.front);
}

Result<Answer> frame_stats(const Request& request) {
  const int64_t ms = request.args.integer("duration_ms").value_or(default_sample_ms);
  Tab tab = TRY(tab_in(request.args));
  Json stats = TRY(tab.call("stats", {{"ms", ms}, {"withPasses", !request.args.has("no_passes")}},
                            60 + static_cast<double>(ms) / 100));
  if (stats["frames"] == 0)
    return fail("the page drew no frames in that time; make it draw, or give a longer --duration-ms");
  stats["fps"] = 1000 / real_in(stats["frame_ms"]);
  stats["bound"] = bound_of(stats);
  stats["page"] = tab.id();
  return Answer{std::move(stats)};
}

Result<Answer> page_objects(const Request& request) {
  Json all = TRY(TRY(tab_in(request.args)).call("objects"));
  const auto plain = [](std::string_view type) { return replaced(replaced(lower_case(type), "_", ""), "-", ""); };
  const capture::Page page = page_in(request.args);
  Json list = Json::array();
  int64_t total = 0;
  for (Json& one : all) {
    const std::string_view type = text_in(at(one, "type"));
    if (plain(request.args.text("type").value_or(std::string(type))) != plain(type)) continue;
    if (total++ >= page.offset && std::ssize(list) < page.limit.value_or(INT64_MAX)) list.push_back(std::move(one));
  }
  return Answer{{{"objects", std::move(list)}, {"total", total}}};
}

Result<Answer> read_live_buffer(const Request& request) {
  const Args& args = request.args;
  const Element& element = element_in(args);
  const uint64_t offset = args.integer("offset").value_or(0);
  const std::optional<int64_t> size = args.integer("size");
  Tab tab = TRY(tab_in(args));
  const Json read = TRY(tab.call(
      "readBuffer", {{"name", *args.text("resource")}, {"offset", offset}, {"size", size ? Json(*size) : Json()}}));
  const Bytes all = TRY(tab.offered(whole_in(at(read, "bytes"))));
  const ByteView rest = ByteView(all).subspan(std::min<uint64_t>(whole_in(at(read, "skip")), all.size()));
  return Answer{
      {{"resource", at(read, "resource")},
       {"as", element.name},
       {"offset", offset},
       {"size", at(read, "total")},
       {"values", values_in(rest.first(std::min<uint64_t>(size.value_or(INT64_MAX), rest.size())), element)}}};
}

Result<Reading> live_reading(const Args& args) {
  TRY(args.at_most_one({"depth", "stencil"}));
  const uint32_t layer = args.integer("layer").value_or(0);
  Tab tab = TRY(tab_in(args));
  const Json read = TRY(tab.call("readTexture", {{"name", *args.text("resource")},
                                                 {"mip", args.integer("mip").value_or(0)},
                                                 {"aspect", args.has("depth")     ? Json("depth")
                                                            : args.has("stencil") ? Json("stencil")
                                                                                  : Json()}}));
  const Texture texture(Object{.form = {{"descriptor", at(read, "descriptor")}}});
  const StoredTexels texels(texture, at(read, "form"));
  if (layer >= texels.extent[2])
    return fail("the texture has no layer {}; give --layer from 0 to {}", layer, texels.extent[2] - 1);
  if (image::aspect_layout(texels.format, texels.aspect).compressed)
    return fail("{} is decoded only by a replay; capture a frame with `gpuwhy capture-frames`, and use `gpuwhy image`",
                texture.format);
  const uint64_t slice_bytes = texels.pitch * texels.rows;
  Bytes bytes = TRY(tab.offered(std::min(whole_in(at(read, "bytes")), slice_bytes * (layer + 1))));
  bytes.resize(slice_bytes * (layer + 1));
  Reading reading = reading_of(picture_of(texels, ByteView(bytes).subspan(slice_bytes * layer)));
  reading.about = {{"resource", at(read, "resource")},
                   {"format", texture.format},
                   {"aspect", aspect_name(texels.aspect)},
                   {"mip", texels.mip},
                   {"layer", layer},
                   {"sample", texels.samples > 1 ? Json(0) : Json()}};
  return reading;
}

Result<Answer> read_live_texture(const Request& request) {
  const Args& args = request.args;
  if (!args.has("pixel")) return image_answer(request, [&] { return live_reading(args); });
  const Pixel pixel = TRY(pixel_in(args, "pixel"));
  Reading reading = TRY(live_reading(args));
  Answer answer = TRY(pixel_answer(pixel, reading));
  if (args.has("output") || args.has("stats"))
    answer.data.update(TRY(image_answer(request, [&] { return std::move(reading); })).data);
  return answer;
}

Result<Answer> replace_live_shader(const Request& request) {
  const Args& args = request.args;
  TRY(args.at_most_one({"source", "code"}));
  if (!args.has("source") && !args.has("code"))
    return fail("SOURCE is missing; give a WGSL file, or its text with --code");
  std::string code = args.has("code") ? *args.text("code") : TRY(read_file(*args.text("source")));
  Tab tab = TRY(tab_in(args));
  const Json old = TRY(tab.call("shader", {{"name", *args.text("shader")}}));
  if (is_set(at(old, "hasAutomaticLayout"))) code = TRY(wgsl::with_same_bindings(text_in(at(old, "code")), code));
  Json answer{{"shader", at(old, "shader")}};
  answer.update(TRY(tab.call("replace", {{"name", *args.text("shader")}, {"code", code}})));
  return Answer{std::move(answer)};
}

Result<Answer> restore_live_shader(const Request& request) {
  const std::optional<std::string> name = request.args.text("shader");
  return Answer{TRY(TRY(tab_in(request.args)).call("restore", {{"name", name ? Json(*name) : Json()}}))};
}

}  // namespace

Operations page_operations() {
  const Params page{{"page", Type::integer, "ID", "which page, where several are open"}};
  const auto small = [](std::string_view name, std::string_view help) {
    return Param{.name = name, .type = Type::integer, .value = "N", .help = help, .most = UINT16_MAX};
  };
  const auto output = [](std::string_view help, bool required) {
    return Param{
        .name = "output", .type = Type::path, .value = "FILE", .help = help, .required = required, .letter = 'o'};
  };
  constexpr std::string_view pages =
      "`pages[]` (`id`, `url`, `recorder`, `webgpu`, `frames`, `submits`), `total`, and `page` if one was opened";
  return {
      {.name = "launch-browser",
       .summary = "Start Chromium with the WebGPU recorder in each page, and keep it for later commands",
       .details = "It replaces any that gpuwhy has open, and ends after an idle hour. It opens no debugging port.",
       .returns = pages,
       .params = Params{{"url", Type::text, "URL", "a page to open", true}} + browser_params(),
       .handler = launch_browser},
      {.name = "attach-browser",
       .summary = "Use a Chromium that runs already with --remote-debugging-port",
       .details = "The recorder must come before a page's scripts, so a page that is open has it only after a reload.",
       .returns = pages,
       .params = {{"address", Type::text, "PORT", "its port, or a URL of this machine (default: 9222)", true},
                  {"reload", Type::flag, "", "reload the pages that are open"}},
       .handler = attach_browser},
      {.name = "open-page",
       .summary = "Open a page in that browser",
       .returns = pages,
       .params = {{"url", Type::text, "URL", "an address, or a file", true, true}},
       .handler = open_page},
      {.name = "list-pages", .summary = "List that browser's pages", .returns = pages, .handler = list_pages},
      {.name = "close-browser",
       .summary = "End the browser that gpuwhy started, or leave the one that it attached to",
       .returns = "`closed` (whether there was one)",
       .handler = close_browser},
      {.name = "screenshot-page",
       .summary = "Write what a live page shows to a PNG",
       .returns = "`file`, `page`",
       .params = Params{output("the .png to write", true),
                        {"selector", Type::text, "CSS", "only this element, such as canvas"},
                        {"full_page", Type::flag, "", "also what is scrolled out of view"}} +
                 page,
       .handler = screenshot},
      {.name = "capture-frames",
       .summary = "Capture the next frames of a live page",
       .returns = "the keys of `info`",
       .params =
           Params{output("the capture to write (default: a new one among the temporary files)", false),
                  {.name = "frames",
                   .type = Type::integer,
                   .value = "K",
                   .help = "how many frames (default: 1)",
                   .least = 1},
                  {.name = "submits", .type = Type::integer, .value = "K", .help = "or how many submits", .least = 1},
                  {"timeout", Type::number, "SECONDS", "give up after this long"}} +
           payload_params() + page,
       .handler = capture_frames},
      {.name = "frame-stats",
       .summary = "Measure a live page's frame rate and passes, and say what limits it",
       .details = "Times are means for a frame. Passes are timed by the browser's own GPU, and those of one label are "
                  "added up.",
       .returns = "`fps`, `frames`, `frame_ms`, `worst_ms`, `refresh_ms`, `dropped_frames`, `cpu_ms` (in "
                  "animation-frame callbacks), "
                  "`submit_ms`, `gpu_ms`, `passes[]` (`name`, `type`, `gpu_ms`, `runs`), `bound` (`verdict` of CPU, "
                  "GPU, vsync, "
                  "GPU-or-vsync or unknown, `why`, `budget_ms`), `page`",
       .params = Params{{.name = "duration_ms",
                         .type = Type::integer,
                         .value = "MS",
                         .help = "measure for this long or until 3 frames, and to that frame's end (default: 1000)",
                         .least = 1,
                         .most = longest_sample_ms},
                        {"no_passes", Type::flag, "", "add no timestamps to the passes"}} +
                 page,
       .handler = frame_stats},
      {.name = "page-objects",
       .summary = "List a live page's buffers, textures, shaders and pipelines",
       .details = "Their ids are those that its captures have.",
       .returns = "`objects[]` (`id`, `type`, `name`, `properties`), `total`",
       .params = Params{{"type", Type::text, "TYPE", "only this type, such as buffer or shader_module"}} + page +
                 page_params(),
       .handler = page_objects},
      {.name = "read-buffer",
       .summary = "Read a buffer of a live page",
       .returns = "`values[]`, `resource`, `as`, `offset`, `size` (of the buffer)",
       .params = Params{{"resource", Type::text, "ID|NAME", "a buffer's id or label", true, true},
                        element_param(),
                        {"offset", Type::integer, "BYTES", "start here"},
                        {"size", Type::integer, "BYTES", "read only this much"}} +
                 page,
       .handler = read_live_buffer},
      {.name = "read-texture",
       .summary = "Read a texture of a live page",
       .details = "Of several samples, it gives the first. For a canvas, use `screenshot-page`.",
       .returns = "the keys of `image`, and with --pixel those of `pixel`",
       .params = Params{{"resource", Type::text, "ID|NAME", "a texture's id or label", true, true},
                        output("the .png or .exr to write", false),
                        {"pixel", Type::text, "X,Y", "give this texel's value"},
                        {"range", Type::text, "A,B", "the values that become black and white in a PNG"},
                        overlay_params().back(),
                        small("mip", "this mip level"),
                        small("layer", "this array layer, or this slice of a 3D texture"),
                        {"depth", Type::flag, "", "its depth"},
                        {"stencil", Type::flag, "", "its stencil"}} +
                 page,
       .handler = read_live_texture},
      {.name = "replace-shader",
       .summary = "Give a shader module of a live page other WGSL",
       .details = "Every pipeline and bundle that uses it is made again. If the browser refuses any, the page stays as "
                  "it was.",
       .returns = "`shader`, `pipelines` (how many changed)",
       .params = Params{{"shader", Type::text, "ID|NAME", "a shader module's id or label", true, true},
                        {"source", Type::path, "SOURCE", "a WGSL file", true},
                        {"code", Type::text, "WGSL", "or the text itself"}} +
                 page,
       .handler = replace_live_shader},
      {.name = "restore-shader",
       .summary = "Give a live page its own shaders back",
       .returns = "`restored[]`",
       .params = Params{{"shader", Type::text, "ID|NAME", "only this module", true}} + page,
       .handler = restore_live_shader},
  };
}

}  // namespace gpuwhy::ops::web
