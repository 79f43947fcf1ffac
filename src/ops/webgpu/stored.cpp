// What the browser itself produced: pictures, times and validation errors.

#include <ranges>

#include "base/text.h"
#include "ops/locate.h"
#include "ops/pictures.h"
#include "ops/profile_report.h"
#include "ops/webgpu/places.h"

namespace gpuwhy::ops::web {
namespace {

// Nothing if the answer must come from a replay.
Result<std::optional<StoredTexels>> stored_part(Question& question, const TexturePart& part) {
  const Args& args = question.args;
  const bool is_screenshot = args.has("screenshot");
  const bool needs_replay = args.has("replace") || args.has("sample") || args.text("overlay").value_or("nan") != "nan";
  if (!is_screenshot && (question.recording.has_initial_state || needs_replay)) return std::nullopt;
  for (const StoredTexels& texels : texels_in(question.recording.objects[part.view.texture], "stored")) {
    if (texels.mip != part.view.mip || texels.aspect != part.view.aspects ||
        image::aspect_layout(texels.format, texels.aspect).compressed)
      continue;
    if (is_screenshot || part.position >= TRY(question.contents())->last_write(part.view.texture)) return texels;
  }
  if (is_screenshot)
    return fail(
        "the capture holds no picture of this frame; leave out --screenshot, and name a texture with --resource");
  return std::nullopt;
}

Result<Reading> stored_reading(Recording& recording, const TexturePart& part, const StoredTexels& texels) {
  const Object& object = recording.objects[part.view.texture];
  const Event& event = recording.at_position(part.position);
  Reading reading = reading_of(picture_of(texels, TRY(read_slice(recording.blobs, texels, part.slice))));
  reading.presented = Texture(object).is_canvas;
  reading.about = {{"event", event.id},
                   {"path", event.path},
                   {"resource", object.reference()},
                   {"format", Texture(object).format},
                   {"aspect", aspect_name(texels.aspect)},
                   {"mip", texels.mip},
                   {"layer", part.slice},
                   {"sample", nullptr},
                   {"undefined", false},
                   {"stored", true}};
  return reading;
}

Result<Json> stored_profile(const Question& question, const Json& summary) {
  const Recording& recording = question.recording;
  if (question.args.has("counters"))
    return fail("the capture holds no counters; measure them in a replay, with --source replay");
  Timings timings{.timed_by = "the browser's timestamps", .device = {{"name", at(at(summary, "device"), "name")}}};
  std::pair<Position, Position> span{0, recording.last()};
  if (question.args.has("frame")) {
    const capture::Frame frame = TRY(find_frame(recording.capture, question.args));
    span = {TRY(recording.position_of(frame.first_event)), TRY(recording.position_of(frame.last_event))};
  }
  std::map<int64_t, double> next_ms;  // by pass
  for (const capture::Pass& pass : TRY(recording.capture.passes({})).items) {
    const Position position = recording.position_of(pass.first_event).value_or(before_all);
    if (position < span.first || position > span.second) continue;
    const Timing time{real_in(at(TRY(recording.arguments_of(pass.first_event)), "gpu_ms"), capture::not_measured)};
    if (time.is_measured()) timings.total_ms = time.ms + (std::isnan(timings.total_ms) ? 0 : timings.total_ms);
    timings.passes.push_back({pass, time});
    timings.events.push_back({pass.first_event, -1, capture::Activity::pass, time});
  }
  std::ranges::sort(timings.events, {}, &TimedEvent::id);
  const uint64_t frames =
      question.args.has("frame") ? 1 : std::max<uint64_t>(whole_in(at(at(summary, "counts"), "frames")), 1);
  timings.frame.ms = timings.total_ms / static_cast<double>(frames);
  for (const Json& note : items(at(summary, "notes"))) timings.notes.emplace_back(text_in(note));
  if (!timings.frame.is_measured())
    timings.notes.emplace_back("the passes were not timed in the browser; capture with --profile-passes");
  if (is_set(at(summary, "shifted_times"))) {
    std::vector<TimedPass> called = timings.passes;
    std::ranges::sort(called, {}, [](const TimedPass& one) { return one.pass.first_event; });
    const TimedPass* slowest = nullptr;
    for (size_t index = 1; index < called.size(); ++index) {
      if (!called[index - 1].time.is_measured()) continue;
      next_ms[called[index].pass.id] = called[index - 1].time.ms;
      if (slowest == nullptr || called[index - 1].time.ms > next_ms[slowest->pass.id]) slowest = &called[index];
    }
    if (slowest != nullptr)
      timings.notes.push_back(std::format("if so, the slowest pass is `{}`, with {:.3f} ms", slowest->pass.name,
                                          next_ms[slowest->pass.id]));
    timings.shows_untimed_passes = true;
    timings.add_to_pass = [&](const capture::Pass& pass, Json& item) -> Result<void> {
      item["likely_ms"] = next_ms.contains(pass.id) ? Json(next_ms[pass.id]) : Json();
      return {};
    };
  }
  return profile_report(recording.capture, timings, question.args);
}

}  // namespace

Result<Answer> picture(Question& question) {
  const Args& args = question.args;
  TRY(check_screenshot_flags(args));
  const TexturePart part = TRY(find_texture_part(question.recording, args));
  const std::optional<StoredTexels> texels = TRY(stored_part(question, part));
  if (!texels) return ask_twin(question);
  const auto read = [&] { return stored_reading(question.recording, part, *texels); };
  if (question.operation.name == "image") return image_answer({args, question.front, nullptr}, read);
  return pixel_answer(TRY(pixel_in(args, "at")), TRY(read()));
}

Result<Answer> profile(Question& question) {
  const Json summary = TRY(question.recording.capture.meta("summary"));
  const Json& stats = at(summary, "frame_stats");
  const std::optional<std::string> source = question.args.text("source");
  const bool may_store =
      !source && !question.args.has("replace") && !question.args.has("counters") && !question.args.has("partial");
  // WebGPU Inspector's files are read without a device wherever that gives an answer.
  const bool stored =
      source == "stored" || (may_store && (at(stats, "gpu_ms").is_number() || !question.recording.has_initial_state));
  Answer answer = stored ? Answer{TRY(stored_profile(question, summary))} : TRY(ask_twin(question));
  if (stored && !source) answer.data["notes"].push_back("`--source replay` times each draw in a replay instead");
  answer.data["frame_stats"] = stats;
  return answer;
}

Result<Answer> validation_errors(Question& question) {
  const Json messages = TRY(question.recording.capture.meta("messages"));
  const capture::Page page = page_in(question.args);
  Json findings = Json::array();
  for (const Json& message :
       items(messages) | std::views::drop(page.offset) | std::views::take(page.limit.value_or(INT64_MAX))) {
    Json objects = Json::array();
    for (const Json& id : items(at(message, "objects")))
      objects.push_back(question.recording.objects[id.get<ObjectId>()].reference());
    const std::string_view text = trimmed(text_in(at(message, "text")));
    // Dawn writes a place in a shader as " :LINE:COLUMN ".
    const std::string_view place =
        text.substr(std::min(text.find("WGSL: :"), text.size()))
            .substr(std::min<size_t>(7, text.size() - std::min(text.find("WGSL: :"), text.size())));
    const std::optional<int64_t> line = parse_number<int64_t>(place.substr(0, place.find(':')));
    findings.push_back(
        {{"rule", "webgpu-validation"},
         {"severity", "error"},
         {"certainty", "certain"},
         {"event", nullptr},
         {"name", nullptr},
         {"path", ""},
         {"why", text},
         {"fix", text.contains("previous error") ? "Mend the error that came before it."
                                                 : "Mend this, as the browser drops all work that depends on it."},
         {"objects", std::move(objects)},
         {"earlier", nullptr},
         {"line", line ? Json(*line) : Json()},
         {"count", at(message, "count")},
         {"raised", {"capture"}},
         {"url", nullptr}});
  }
  const Json summary = TRY(question.recording.capture.meta("summary"));
  const uint64_t errors = whole_in(at(summary, "validation_messages"));
  return Answer{{{"findings", std::move(findings)},
                 {"total", items(messages).size()},
                 {"errors", errors},
                 {"warnings", 0},
                 {"checks", {"browser"}},
                 {"complete", true},
                 {"missing", Json::array()}},
                errors > 0};
}

}  // namespace gpuwhy::ops::web
