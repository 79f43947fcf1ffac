// Gathers other operations' answers for one page.

#include "base/text.h"
#include "base/tool.h"
#include "capture/timing_views.h"
#include "launch/manifests.h"
#include "ops/device_job.h"
#include "ops/recordings/recordings.h"
#include "ops/table.h"
#include "report/page.h"

namespace gpuwhy::ops {
namespace {

constexpr int64_t most_passes = 1000;
constexpr size_t most_thumbnails = 48;
constexpr int64_t most_findings = 100;
constexpr int64_t picture_side = 1600;
constexpr int64_t thumbnail_side = 256;

class Reporter {
 public:
  Reporter(const Request& request, const Path& folder) : request_(request), picture_file_(folder / "picture.png") {}

  Result<report::Contents> gather() {
    const Path file = request_.args.text("file").value_or("");
    contents_.title = (file.has_filename() ? file : file.parent_path()).filename().string();
    contents_.crash = ask("crash").value_or(Json());
    const Result<Json> info = ask("info");
    if (!info && contents_.crash.is_null()) return std::unexpected(info.error());
    contents_.info = info.value_or(Json());
    if (capture::is_timing(contents_.info)) {
      contents_.recording = TRY(ask("profile", {{"top", most_findings}}));
      contents_.missing.emplace_back("pictures and findings: a timing capture holds no commands or resources");
      return std::move(contents_);
    }
    const bool is_export = !info || (info->contains("imported_from") && !is_webgpu());
    if (is_export && !contents_.crash.is_null()) return std::move(contents_);

    contents_.passes = optional("passes", {{"limit", most_passes}});
    if (is_export) {
      contents_.profile = optional("profile", {{"top", most_passes}});
      contents_.missing.emplace_back("pictures and findings: an export holds no commands or resources to replay");
      return std::move(contents_);
    }
    contents_.lint = optional("lint", {{"limit", most_findings}});
    if (!contents_.crash.is_null()) {
      contents_.missing.emplace_back("pictures and times: replaying the frame would repeat the crash");
      return std::move(contents_);
    }
    add_replayed();
    return std::move(contents_);
  }

 private:
  [[nodiscard]] bool is_webgpu() const {
    return lower_case(json_text(contents_.info.value("api", Json()))).contains("webgpu");
  }

  Result<Json> ask(std::string_view verb, Json arguments = Json::object()) {
    const Operation& operation = *find_operation(verb);
    arguments["file"] = request_.args.values()["file"];
    for (const Param& param : operation.needs == Needs::device ? device_params() : Params()) {
      if (request_.args.has(param.name)) arguments[param.name] = request_.args.values()[param.name];
    }
    Front front = request_.front;
    front.progress = [&](std::string_view line) {
      if (constexpr std::string_view start = "note: "; line.starts_with(start)) {
        if (std::ranges::contains(contents_.notes, line.substr(start.size()))) return;
        contents_.notes.emplace_back(line.substr(start.size()));
      }
      request_.front.progress(line);
    };
    return TRY(run(operation, arguments, front)).data;
  }

  Json optional(std::string_view verb, Json arguments = Json::object()) {
    Result<Json> answer = ask(verb, std::move(arguments));
    if (!answer) contents_.missing.push_back(std::format("{}: {}", verb, answer.error().message));
    return std::move(answer).value_or(Json());
  }

  Result<std::string> picture(Json arguments, int64_t side) {
    arguments.update({{"output", picture_file_.string()}, {"opaque", true}, {"max_size", side}});
    TRY(ask("image", std::move(arguments)));
    return read_file(picture_file_);
  }

  // The arguments of `image` for a pass's first target, or else the first image that it stores to. Null if it has none.
  Json view_of(Json& pass) {
    const Json event = pass[pass["last_draw"].is_null() ? "first_event" : "last_draw"];
    const auto is_linear = [](const Json& format) { return lower_case(json_text(format)).contains("float"); };
    if (!pass["targets"].empty()) {
      Json& target = pass["targets"][0];
      if (target["slot"] != "color") return {{"event", event}, {"fit", true}};
      return {{"event", event}, {"gamma", is_linear(target["format"])}};
    }
    if (pass["type"] != "compute") return {};
    Json state = ask("state", {{"event", event}, {"no_replay", true}}).value_or(Json());
    for (Json& descriptor : state["descriptors"]) {
      if (descriptor["used"] != true || !json_text(descriptor["type"]).contains("storage")) continue;
      for (Json& slot : descriptor["slots"]) {
        if (Json& stored = slot["resource"]; stored["type"] == "image" || stored["type"] == "texture")
          return {{"event", event}, {"resource", stored["id"]}, {"gamma", is_linear(slot["format"])}};
      }
    }
    return {};
  }

  void add_thumbnails() {
    // The last passes are nearest to the picture, but a sample of all shows how it came about.
    Json& passes = contents_.passes["passes"];
    const size_t step = divide_up(passes.size(), most_thumbnails);
    for (size_t index = step > 0 ? (passes.size() - 1) % step : 0; index < passes.size(); index += step) {
      Json& pass = passes[index];
      Json where = view_of(pass);
      if (where.is_null()) continue;
      Result<std::string> thumbnail = picture(std::move(where), thumbnail_side);
      if (!thumbnail) return contents_.missing.push_back("pictures of passes: " + thumbnail.error().message);
      contents_.thumbnails[pass["id"]] = *std::move(thumbnail);
    }
  }

  void add_replayed() {
    request_.front.progress("drawing the pictures");
    // A replay on another driver need not show the bug, so the program's own picture comes first.
    if (!request_.args.has("replace")) contents_.picture = picture({{"screenshot", true}}, picture_side).value_or("");
    contents_.picture_caption =
        contents_.picture.empty() ? "The final picture, as replayed" : "The final picture, as the program produced it";
    if (contents_.picture.empty()) {
      const Result<std::string> replayed = picture(Json::object(), picture_side);
      if (!replayed) contents_.missing.push_back("the final picture: " + replayed.error().message);
      contents_.picture = replayed.value_or("");
    }
    add_thumbnails();
    request_.front.progress("timing the frame, and looking for NaNs");
    contents_.profile = optional("profile", {{"top", most_passes}});
    if (is_webgpu() && contents_.profile.is_object() && contents_.profile["frame_ms"].is_null())
      contents_.profile = optional("profile", {{"top", most_passes}, {"source", "replay"}});
    contents_.nan = optional("nan");
    if (request_.args.has("validate")) contents_.validate = optional("validate", {{"limit", most_findings}});
  }

  const Request& request_;
  Path picture_file_;
  report::Contents contents_;
};

Result<Answer> write_report(const Request& request) {
  const Path output = request.args.text("output").value_or("");
  const std::string file = request.args.text("file").value_or("");
  const std::optional<ToolRecording> recording = TRY(recognise_recording(file));
  if (launch::same_file(output, recording ? recording->path : Path(file)))
    return fail("{} is the file to report on; give -o another name", output.string());
  // Before the long part, so that an output that cannot be written is refused at once.
  TRY(TemporaryFolder::beside(output));
  const TemporaryFolder folder = TRY(TemporaryFolder::beside(temporary_root() / "report"));
  report::Contents contents = TRY(Reporter(request, folder.path()).gather());
  Json answer{{"file", output.string()},
              {"bytes", 0},
              {"pictures", contents.thumbnails.size() + (contents.picture.empty() ? 0 : 1)},
              {"missing", contents.missing}};
  const std::string page = report::page_of(std::move(contents));
  answer["bytes"] = page.size();
  TRY(write_file(output, text_bytes(page)));
  return Answer{std::move(answer)};
}

}  // namespace

Operations report_operations() {
  return {{.name = "report",
           .summary = "Write one self-contained page with the pictures, passes, findings and crash",
           .details = "The page has no script and loads nothing, so it can be attached to a bug. It lists what the "
                      "file could not give, with the reason.",
           .returns = "`file`, `bytes`, `pictures` (how many), `missing[]`",
           .params = Params{{"file", Type::path, "FILE", "the capture, export or crash to read", true, true},
                            {.name = "output",
                             .type = Type::path,
                             .value = "FILE",
                             .help = "the .html to write",
                             .required = true,
                             .letter = 'o'},
                            {"validate", Type::flag, "", "also check the frame with the validation layer"}} +
                     device_params(),
           .handler = write_report}};
}

}  // namespace gpuwhy::ops
