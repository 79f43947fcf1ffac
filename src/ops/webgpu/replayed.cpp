// Questions that the twin answers.

#include "ops/webgpu/places.h"
#include "ops/webgpu/twin.h"

namespace gpuwhy::ops::web {
namespace {

using capture::Kind;

// What a question is about decides which gaps in the capture matter to it.
enum class Subject : uint8_t { texture, work, frame };

Subject subject_of(std::string_view verb, const Args& args) {
  if (verb == "image" || verb == "pixel" || verb == "history" || verb == "export" || args.has("at") ||
      args.has("pixel"))
    return Subject::texture;
  const bool is_named = args.has("event") || args.has("marker");
  return verb == "debug" || verb == "mesh" || (is_named && (verb == "shader-cost" || verb == "explain"))
             ? Subject::work
             : Subject::frame;
}

Result<EventId> work_in_twin(const Twin& twin, const Event& work) {
  if (const std::optional<EventId> event = twin.event_for(work)) return *event;
  return fail(
      "command {} ({}) does nothing, as one of its counts is 0 or it is invalid; see its arguments with `gpuwhy event`",
      std::to_underlying(work.id), work.name);
}

// Gives the command that the answer is about.
Result<std::optional<EventId>> aim_at_texture(Question& question, Json& arguments) {
  Recording& recording = question.recording;
  const Args& args = question.args;
  const TexturePart part = TRY(find_texture_part(recording, args));
  TRY(question.accept(TRY(question.gaps_after(part.position)).of_texture(part.view)));
  const Twin& twin = *TRY(question.twin());
  const bool is_named = args.has("event") || args.has("marker");
  const bool needs_work = question.operation.name == "debug" || (args.has("overlay") && args.text("overlay") != "nan");
  if (is_named)
    arguments["event"] =
        needs_work ? TRY(work_in_twin(twin, *TRY(find_work(recording, args)))) : twin.event_after(part.position);
  // Inside a pass the twin finds the same target, and knows the view through which it is drawn.
  if (args.has("resource") || !is_named || !recording.at_position(part.position).targets) {
    arguments.erase("color");
    arguments.update(
        {{"resource", TRY(twin.object_for(part.view.texture))}, {"mip", part.view.mip}, {"layer", part.slice}});
  }
  // As for a Vulkan capture, a target is wanted as it was drawn, before its pass could discard it.
  const bool has_slot = args.has("color") || args.has("depth") || args.has("stencil");
  if (!is_named && has_slot && !args.has("resource")) {
    arguments.erase("resource");
    if (args.has("color")) arguments["color"] = *args.integer("color");
    return std::nullopt;
  }
  const bool writes_png = question.operation.name == "image" || question.operation.name == "export";
  if (writes_png && Texture(recording.objects[part.view.texture]).is_canvas) arguments["opaque"] = true;
  return needs_work ? std::nullopt : std::optional(recording.at_position(part.position).id);
}

Result<void> aim_at_work(Question& question, Json& arguments) {
  const Args& args = question.args;
  const Event& work = *TRY(find_work(question.recording, args, args.has("thread") ? Kind::dispatch : Kind::draw));
  TRY(question.accept(TRY(question.gaps_after(*work.batch)).of_last()));
  arguments["event"] = TRY(work_in_twin(*TRY(question.twin()), work));
  return {};
}

Result<void> aim_at_frame(Question& question, Json& arguments) {
  Recording& recording = question.recording;
  TRY(question.accept(TRY(question.gaps_after(recording.last())).first()));
  const Twin& twin = *TRY(question.twin());
  if (question.args.has("marker")) arguments["marker"] = *question.args.text("marker");
  for (const char* key : {"event", "after"}) {
    if (!question.args.has(key)) continue;
    const Position position = TRY(recording.position_of(EventId{*question.args.integer(key)}));
    const std::optional<EventId> own =
        key == std::string_view("event") ? twin.event_for(recording.at_position(position)) : std::nullopt;
    arguments[key] = own.value_or(twin.event_after(position));
  }
  return {};
}

}  // namespace

Result<Answer> ask_twin(Question& question) {
  if (question.recording.last() < 0) return fail("the capture submits nothing; capture other frames");
  Json arguments = question.args.values();
  arguments.erase("marker");
  std::optional<EventId> about;
  switch (subject_of(question.operation.name, question.args)) {
    case Subject::texture: about = TRY(aim_at_texture(question, arguments)); break;
    case Subject::work: TRY(aim_at_work(question, arguments)); break;
    case Subject::frame: TRY(aim_at_frame(question, arguments)); break;
  }
  Answer answer = TRY(TRY(question.twin())->ask(question.operation.name, std::move(arguments), question));
  // A command that only sets state has no event of its own in the twin.
  if (about) answer.data["event"] = *about;
  if (about && answer.data.contains("path")) answer.data["path"] = question.recording.find(*about)->path;
  if (question.operation.name == "export")
    answer.data["notes"].push_back(
        "these are the Vulkan calls that wgpu makes for the page, and not the browser's own");
  TRY(question.add_caveats(answer.data));
  return answer;
}

}  // namespace gpuwhy::ops::web
