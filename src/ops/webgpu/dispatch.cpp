#include "base/daemon.h"
#include "import/exports/cache.h"
#include "ops/replacements.h"
#include "ops/webgpu/question.h"
#include "ops/workspace.h"

namespace gpuwhy::ops::web {
namespace {

// Their usual handlers need nothing of Vulkan's.
constexpr auto shared_verbs = std::to_array<std::string_view>(
    {"info", "events", "event", "passes", "frames", "objects", "object", "usage", "sql", "graph", "lint"});

using Handler = Result<Answer> (*)(Question&);
constexpr auto own_handlers = std::to_array<std::pair<std::string_view, Handler>>({{"state", state},
                                                                                   {"shader", shader},
                                                                                   {"vertices", vertices},
                                                                                   {"buffer", buffer},
                                                                                   {"image", picture},
                                                                                   {"pixel", picture},
                                                                                   {"validate", validation_errors},
                                                                                   {"profile", profile},
                                                                                   {"replay", replay},
                                                                                   {"replace", replace}});

Result<capture::Capture> with_replacements(const capture::Capture& capture, const Args& args) {
  std::vector<Replacement> replacements;
  std::string key = "replaced\n" + identity_of(capture, args);
  for (const std::string& text : args.texts("replace")) {
    const edit::ReplacementRequest wanted = TRY(replacement_request_in(text));
    replacements.push_back({wanted.shader, wanted.source});
    key += std::format("\n{}\n{}", wanted.shader, TRY(read_file(wanted.source)));
  }
  return import::cached_capture(key, [&](const Path& draft) {
    return write_replaced(capture, replacements, draft, draft).transform([](const Json&) {});
  });
}

Result<void> doubt_dropped_work(const capture::Capture& capture, const Front& front, Json& answer) {
  const Json summary = TRY(capture.meta("summary"));
  if (whole_in(at(summary, "validation_messages")) == 0) return {};
  front.progress("note: the page raised validation errors, so this may count work that the browser dropped");
  if (!answer.contains("findings")) return {};
  for (Json& finding : answer["findings"]) finding["certainty"] = "heuristic";
  return {};
}

}  // namespace

// An import is named after its contents.
std::string identity_of(const capture::Capture& capture, const Args& args) {
  const bool is_import = capture.path() != args.text("file");
  return is_import ? capture.path().string() : file_identity(capture.path());
}

Result<Answer> run(const Operation& operation, const Args& args, const Front& front, capture::Capture capture) {
  if (operation.name == "printf")
    return fail("WGSL has no printf; see a shader's values with `gpuwhy debug --watch NAME`");
  if (operation.name == "trim") {
    return fail(
        "`trim` cuts Vulkan captures, and this is of WebGPU; capture less with the --pass-label of `gpuwhy "
        "capture-frames`, or find what a pixel depends on with `gpuwhy explain`");
  }
  if (args.has("replace")) capture = TRY(with_replacements(capture, args));
  if (std::ranges::contains(shared_verbs, operation.name)) {
    Workspace workspace(std::move(capture));
    Answer answer = TRY(operation.handler({args, front, &workspace}));
    if (operation.name == "usage") answer.data["api"] = api_name;
    if (operation.name == "lint" || operation.name == "graph")
      TRY(doubt_dropped_work(workspace.capture(), front, answer.data));
    return answer;
  }
  Recording recording = TRY(Recording::open(capture));
  Question question(operation, args, front, recording, identity_of(capture, args));
  const auto* own = std::ranges::find(own_handlers, operation.name, [](const auto& one) { return one.first; });
  Answer answer = TRY(own != own_handlers.end() ? own->second(question) : ask_twin(question));
  TRY(recording.objects.check());
  answer.data["api"] = api_name;
  return answer;
}

}  // namespace gpuwhy::ops::web
