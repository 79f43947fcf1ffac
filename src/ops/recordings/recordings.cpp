#include "ops/recordings/recordings.h"

#include "base/daemon.h"
#include "base/text.h"
#include "import/exports/cache.h"
#include "import/recordings/gfxr.h"
#include "ops/device_job.h"
#include "ops/recordings/tool_replay.h"
#include "ops/table.h"

namespace gpuwhy::ops {
namespace {

using Tool = ToolRecording::Tool;

// Each touch of its file ends the worker that has it open.
constexpr std::chrono::minutes time_between_touches{5};
// What these say depends on the very things that RenderDoc changes.
constexpr auto verbs_of_habits =
    std::to_array<std::string_view>({"lint", "graph", "validate", "profile", "bottlenecks"});

std::optional<Tool> tool_of(const Path& path) {
  std::error_code ignored;
  if (!is_regular_file(path, ignored)) return std::nullopt;
  const Result<File> file = File::open(path);
  Bytes head(import::rdc_signature.size());
  head.resize(file ? file->read_at(0, head).value_or(0) : 0);
  if (as_text(head) == import::rdc_signature) return Tool::renderdoc;
  // A version follows, whose high bytes no text has.
  if (as_text(head).starts_with(import::gfxr_signature) && head.back() == 0) return Tool::gfxreconstruct;
  return std::nullopt;
}

Result<void> check_outputs(const Operation& operation, const Args& args, const Path& own) {
  for (const Param& param : operation.params) {
    std::error_code ignored;
    if (param.type == Type::path && param.name != "file" &&
        equivalent(own, args.text(param.name).value_or(""), ignored))
      return fail("{} would overwrite {} itself; name another file", param.spelling(), own.string());
  }
  return {};
}

}  // namespace

Result<std::optional<ToolRecording>> recognise_recording(const std::string& file) {
  if (const std::optional<Tool> tool = tool_of(file)) return ToolRecording{*tool, file};
  const size_t at = file.rfind('@');
  std::error_code ignored;
  if (at == std::string::npos || exists(Path(file), ignored)) return std::nullopt;
  const std::string path = file.substr(0, at);
  const std::optional<Tool> tool = tool_of(path);
  if (!tool) return std::nullopt;
  if (tool == Tool::renderdoc) return fail("{} holds one frame; leave out the {}", path, file.substr(at));
  const std::string_view range = std::string_view(file).substr(at + 1);
  const size_t dash = range.find('-');
  const auto first = parse_number<uint64_t>(range.substr(0, dash));
  const auto last = dash == std::string_view::npos ? first : parse_number<uint64_t>(range.substr(dash + 1));
  if (first && last && *first <= *last) return ToolRecording{*tool, path, ToolRecording::Range{*first, *last}};
  return fail("`@{0}` is no frame or range of frames; give {1}@5 or {1}@5-7", range, path);
}

std::string with_chosen_frame(const std::string& file, std::optional<int64_t> frame) {
  return frame && tool_of(file) == Tool::gfxreconstruct ? std::format("{}@{}", file, *frame) : file;
}

Result<Path> open_recording(const ToolRecording& recording, const Args& args, const Front& front) {
  // These files run to gigabytes, which is too much to hash for each command.
  const std::string identity = file_identity(recording.path);
  const std::string range =
      recording.chosen ? std::format("{}-{}", recording.chosen->first, recording.chosen->last) : "";
  const std::string key =
      std::format("recording\n{}\n{}\n{}\n{}", identity, range, args.text("gpu").value_or(""), driver_settings());
  const auto make = [&](const Path& draft) -> Result<void> {
    TRY((recording.tool == Tool::renderdoc ? import_rdc : import_gfxr)({recording, args, front, draft}));
    if (file_identity(recording.path) == identity) return {};
    return fail("{} changed while it was being read; wait until it is written, and try again", recording.path.string());
  };
  return TRY(import::cached_capture(key, make, time_between_touches)).path();
}

Result<Path> readable_form_of(const Path& file, const Args& args, const Front& front) {
  const std::optional<ToolRecording> recording = TRY(recognise_recording(file.string()));
  return recording ? open_recording(*recording, args, front) : file;
}

Result<Answer> run_on_recording(const Operation& operation, const Args& args, const Front& front,
                                const ToolRecording& recording) {
  TRY(check_outputs(operation, args, recording.path));
  ToolRecording wanted = recording;
  if (const auto frame = args.integer("frame"); frame && !wanted.chosen && wanted.tool == Tool::gfxreconstruct)
    wanted.chosen = {static_cast<uint64_t>(*frame), static_cast<uint64_t>(*frame)};
  const std::string capture = TRY(open_recording(wanted, args, front)).string();
  const std::string own = args.text("file").value_or("");
  Json arguments = args.values();
  arguments["file"] = capture;
  Result<Answer> answer = run(operation, arguments, front);
  if (!answer) return std::unexpected(Error{replaced(answer.error().message, capture, own)});

  Json& data = answer->data;
  if (data.value("file", Json()) == capture) {
    std::error_code ignored;
    data["file"] = own;
    if (data.contains("bytes")) data["bytes"] = file_size(recording.path, ignored);
  }
  if (recording.tool == Tool::renderdoc && std::ranges::contains(verbs_of_habits, operation.name)) {
    front.progress("note: this is of RenderDoc's replay, whose loads, stores, layouts and waits are not the program's");
    if (operation.name == "validate" && answer->failed)
      front.progress("note: RenderDoc's replay has errors of its own; confirm these with `gpuwhy capture --validate`");
    if (operation.name == "lint") {
      for (Json& finding : data["findings"]) finding["certainty"] = "heuristic";
    }
  }
  return answer;
}

}  // namespace gpuwhy::ops
