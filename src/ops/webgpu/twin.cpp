#include "ops/webgpu/twin.h"

#include <ranges>

#include "base/text.h"
#include "capture/amender.h"
#include "import/exports/cache.h"
#include "import/journal_import.h"
#include "launch/capture_run.h"
#include "launch/manifests.h"
#include "ops/device_job.h"
#include "ops/table.h"

namespace gpuwhy::ops::web {
namespace {

// The whole frame is compiled and run once, with no sign of life on the way.
constexpr double hangs_in_a_first_run = 10;
constexpr size_t longest_complaint = 400;
// Each touch of its file ends the worker that has it open.
constexpr std::chrono::minutes time_between_touches{5};

// What wgpu says as it ends a process follows the line that says where.
std::string complaint_in(const Path& log) {
  const std::string text = read_file(log).value_or("");
  const size_t place = text.find("panicked at");
  std::string_view rest =
      place != std::string::npos ? std::string_view(text).substr(std::min(text.find('\n', place), text.size())) : text;
  std::string line(trimmed(rest.substr(0, rest.find("\nnote:"))).substr(0, longest_complaint));
  std::ranges::replace(line, '\n', ' ');
  return line;
}

Result<void> make_twin(Recording& recording, const Args& args, const Path& draft) {
  const launch::Installation installation = launch::Installation::find();
  if (!launch::is_file(installation.webgpu_player()))
    return fail("{} is missing; build or install gpuwhy again", installation.webgpu_player().string());
  const TemporaryFolder folder = TRY(TemporaryFolder::beside(draft));
  const Path report = draft.parent_path() / "report";
  const Path log = draft.parent_path() / "log";
  const Result<launch::CaptureRun> run = launch::run_under_layer(
      {.command = {installation.webgpu_player().string(), recording.capture.path().string(), report.string()},
       .trigger = {.cue = journal::Cue::program, .any_unit = true},
       .gpu = args.text("gpu"),
       .log = log,
       .timeout_seconds = hangs_in_a_first_run * hang_seconds_in(args),
       .folder = folder.path()});
  if (!run || run->cut_short) {
    const std::string complaint = complaint_in(log);
    if (complaint.empty()) return std::unexpected(run ? *run->cut_short : run.error());
    return fail("wgpu cannot replay this capture ({}); see whether the browser refused it too with `gpuwhy validate`",
                complaint);
  }
  TRY(import::import_journal({run->journal, draft, draft, Json::array()}));
  return link_twin(recording, draft, Json::parse(TRY(read_file(report))));
}

template <class Map>
void read_pairs(const Json& flat, Map& into) {
  for (size_t index = 0; index + 1 < items(flat).size(); index += 2)
    into.emplace(flat[index].get<typename Map::key_type>(), flat[index + 1].get<typename Map::mapped_type>());
}

}  // namespace

Result<Twin> Twin::open(Recording& recording, const std::string& identity, const Args& args, const Front& front) {
  const std::string key = std::format("twin\n{}\n{}\n{}", identity, args.text("gpu").value_or(""), driver_settings());
  const auto make = [&](const Path& draft) -> Result<void> {
    front.progress("playing the capture through wgpu, which only the first such command does");
    TRY(make_twin(recording, args, draft));
    // wgpu may treat a shader's fault otherwise than the browser, and WebGPU Inspector's files may hold wrong bytes.
    const std::string doubt =
        TRY(doubt_about(recording, TRY(read(recording, TRY(capture::Capture::open(draft)))), args));
    capture::Amender amender = TRY(capture::Amender::open_draft(draft, draft));
    TRY(amender.set_meta("webgpu_doubt", doubt));
    return amender.finish();
  };
  return read(recording, TRY(import::cached_capture(key, make, time_between_touches)));
}

Result<Twin> Twin::read(Recording& recording, const capture::Capture& capture) {
  const Json links = TRY(capture.meta("webgpu"));
  Twin twin(recording);
  twin.path = capture.path();
  twin.doubt = text_in(TRY(capture.meta("webgpu_doubt")));
  for (const Json& refusal : items(at(links, "refusals"))) twin.refusals.emplace_back(text_in(refusal));
  read_pairs(at(links, "commands"), twin.commands_);
  read_pairs(at(links, "ends"), twin.ends_);
  read_pairs(at(links, "beginnings"), twin.beginnings_);
  read_pairs(at(links, "objects"), twin.objects_);
  return twin;
}

const Event& Twin::command_of(EventId event) const {
  const auto next = commands_.upper_bound(event);
  const Event* command = next != commands_.begin() ? recording_.find(std::prev(next)->second) : nullptr;
  return command != nullptr ? *command : recording_.at_position(0);
}

EventId Twin::event_after(Position position) const {
  for (; position >= 0; --position) {
    if (const auto found = ends_.find(recording_.at_position(position).id); found != ends_.end()) return found->second;
  }
  return ends_.at(EventId{before_all});
}

std::optional<EventId> Twin::event_for(const Event& command) const {
  const auto found = beginnings_.find(command.id);
  return found != beginnings_.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<ObjectId> Twin::object_of(ObjectId twin) const {
  const auto found = objects_.find(twin);
  return found != objects_.end() ? std::optional(found->second) : std::nullopt;
}

Result<ObjectId> Twin::object_for(ObjectId id) const {
  for (const auto& [twin, own] : objects_) {
    if (own == id) return twin;
  }
  return fail("the captured commands do not use {}, so its contents were not kept; capture a frame that does",
              recording_.objects[id].label());
}

Result<Answer> Twin::ask(std::string_view verb, Json arguments, const Question& question) const {
  const Operation& operation = *find_operation(verb);
  for (const Param& param : device_params()) {
    if (question.args.has(param.name)) arguments[param.name] = question.args.values()[param.name];
  }
  arguments.erase("replace");
  arguments["file"] = path.string();
  const auto in_own_terms = [&](std::string_view text) {
    const Path own = question.args.text("file").value_or("");
    return replaced(replaced(translate_text(*this, recording_, text), path.string(), own.string()),
                    path.filename().string(), "WebGPU");
  };
  const Front front{.progress = [&](std::string_view line) { question.front.progress(in_own_terms(line)); }};
  Result<Answer> answer = run_in_worker(operation, TRY(Args::check(operation.params, arguments)), front);
  if (!answer) return std::unexpected(Error{in_own_terms(answer.error().message)});
  TRY(translate_answer(*this, recording_, answer->data));
  // Flame graphs and meshes name events too.
  const Path written(text_in(at(answer->data, "file")));
  if (!written.empty() && (verb == "flamegraph" || verb == "mesh"))
    TRY(write_file(written, text_bytes(in_own_terms(TRY(read_file(written))))));
  return answer;
}

}  // namespace gpuwhy::ops::web
