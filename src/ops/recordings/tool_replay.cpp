#include "ops/recordings/tool_replay.h"

#include <ranges>

#include "base/interrupt.h"
#include "base/text.h"
#include "capture/amender.h"
#include "capture/capture.h"

namespace gpuwhy::ops {
namespace {

constexpr size_t longest_tool_complaint = 400;

// The first error is the cause of those after it.
std::string_view first_error_in(std::string_view output) {
  for (const auto part : std::views::split(output, '\n')) {
    const std::string_view line(part);
    for (const std::string_view lead : {"ERROR - ", "FATAL - ", "': "}) {
      const bool is_error = line.contains(lead) && (lead != "': " || line.starts_with("Couldn't"));
      if (is_error) return trimmed(line.substr(line.find(lead) + lead.size(), longest_tool_complaint));
    }
  }
  return {};
}

}  // namespace

Result<Path> ToolReplay::capture(launch::CaptureRequest request, std::string_view folder) const {
  request.folder = draft.parent_path() / folder;
  request.log = Path(request.folder).replace_extension(".log");
  request.gpu = args.text("gpu");
  request.timeout_seconds = args.number("hang_timeout");
  std::error_code ignored;
  create_directory(request.folder, ignored);
  const Result<launch::CaptureRun> run = launch::run_under_layer(request);
  if (run && !run->cut_short) return run->journal;
  TRY(InterruptGuard::check());
  return refusal(read_file(*request.log).value_or(""), run ? run->cut_short.value_or(Error{}) : run.error());
}

std::unexpected<Error> ToolReplay::refusal(std::string_view output, const Error& otherwise) const {
  const bool is_renderdoc = recording.tool == ToolRecording::Tool::renderdoc;
  const std::string_view program = is_renderdoc ? "renderdoccmd" : "gfxrecon-replay";
  const std::string_view tool = is_renderdoc ? "RenderDoc" : "GFXReconstruct";
  const std::string name = recording.path.string();
  if (otherwise.message.contains("was not found in PATH")) {
    return fail("{} is opened through {}'s {}, which is not in PATH; install {} (Debian's package is {})", name, tool,
                program, tool, is_renderdoc ? "renderdoccmd" : "gfxreconstruct");
  }
  // The launcher's own advice is about the flags of `capture`.
  std::string_view cause = first_error_in(output);
  if (cause.empty()) cause = std::string_view(otherwise.message).substr(0, otherwise.message.find(';'));
  return fail(
      "{} could not replay {} ({}); check that `{}{} {}` works here: the file may be damaged, or need a newer "
      "{} or the GPU that it was made on",
      tool, name, replaced(cause, ";", ","), program, is_renderdoc ? " replay" : "", name, tool);
}

Result<void> ToolReplay::finish(const Path& journal, const import::ProgramsWork& work, Json source,
                                const std::vector<std::string>& notes) const {
  TRY(import::import_journal(
      {.journal = journal, .output = draft, .shown = draft, .command = Json::array(), .edits = work.edits}));
  Json summary = TRY(TRY(capture::Capture::open(draft)).meta("summary"));
  summary["replayed_from"] = std::move(source);
  summary["notes"] = notes;
  capture::Amender amender = TRY(capture::Amender::open_draft(draft, draft));
  TRY(amender.set_meta("summary", summary));
  for (const vulkan::ObjectId image : work.presented)
    TRY(amender.set_property(static_cast<capture::ObjectId>(image), "presented", true));
  return amender.finish();
}

}  // namespace gpuwhy::ops
