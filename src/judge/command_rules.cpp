// The rules about single commands, and about shaders.

#include <ranges>

#include "base/text.h"
#include "judge/findings.h"
#include "judge/shader_habits.h"

namespace gpuwhy::judge {
namespace {

using Kind = Lapse::Kind;

// Fewer needless commands than this in a pass cost too little to warn of.
constexpr int64_t many_commands = 20;
constexpr int64_t many_draws = 200;
constexpr uint64_t large_upload_bytes = 4 << 20;
constexpr uint64_t small_upload_bytes = 64 << 10;
constexpr int64_t many_uploads = 32;
constexpr double many_samples = 16;
constexpr double much_arithmetic = 48;

std::string times(int64_t count) {
  return count == 1 ? "once" : std::format("{} times", count);
}

std::string pipeline_of(Survey& survey, ObjectId pipeline) {
  return pipeline != ObjectId::none ? survey.name_of(pipeline) : "shader objects";
}

void word_bind(Survey& survey, const Lapse& lapse, const std::string& place, Finding& finding) {
  const std::string_view call = vulkan::schema::info(lapse.call).arguments.name;
  finding.confirmed = true;
  finding.severity = lapse.count >= many_commands ? Severity::warning : Severity::info;
  finding.rule = lapse.kind == Kind::same_state ? Rule::redundant_state : Rule::redundant_bind;
  if (lapse.kind == Kind::unused_pipeline) {
    finding.why = std::format("{}, a pipeline is bound and then replaced before anything uses it, {}; the first is {}.",
                              place, times(lapse.count), survey.name_of(lapse.object));
    finding.fix = "Bind a pipeline only when the next draw or dispatch needs it.";
  } else if (lapse.kind == Kind::same_state) {
    finding.why = std::format("{}, {} sets the value that is already set, {}.", place, call, times(lapse.count));
    finding.fix = "Remember the last value, and skip the call when it has not changed.";
  } else {
    finding.why = std::format("{}, {} binds what is already bound, {}; the first is {}.", place, call,
                              times(lapse.count), survey.name_of(lapse.object));
    finding.fix = "Remember what is bound, and skip the call when it has not changed.";
  }
}

void word_depth(Survey& survey, const Lapse& lapse, const std::string& place, Finding& finding) {
  const std::string draws = std::format("{}, a draw with {}", place, pipeline_of(survey, lapse.object));
  const bool less = lapse.amount == VK_COMPARE_OP_LESS;
  finding.rule = Rule::depth_setup;
  finding.severity = Severity::warning;
  switch (lapse.kind) {
    case Kind::depth_never_passes:
    case Kind::depth_barely_passes:
      finding.confirmed = lapse.kind == Kind::depth_never_passes;
      if (finding.confirmed) finding.severity = Severity::error;
      finding.why = std::format("{} tests depth with {}{} where it has just been cleared to {}, so {}.", draws,
                                less ? "LESS" : "GREATER", finding.confirmed ? "" : "_OR_EQUAL", less ? 0 : 1,
                                finding.confirmed ? "no fragment can pass" : "only fragments at that very depth pass");
      finding.fix = std::format("Clear depth to {}, or turn the comparison round.", less ? 1 : 0);
      break;
    case Kind::depth_both_ways:
      finding.why = std::format(
          "{} writes depth under {} after others did under {}. They disagree on what is nearer, and "
          "GPUs give up their coarse depth test when the direction changes.",
          draws, less ? "LESS" : "GREATER", less ? "GREATER" : "LESS");
      finding.fix = "Use one direction for all the draws of a pass.";
      break;
    case Kind::depth_write_without_test:
      finding.why =
          std::format("{} has depth writes on but the depth test off, and Vulkan then writes no depth.", draws);
      finding.fix = "Turn the test on, with the comparison ALWAYS if it should not reject anything.";
      break;
    default:
      finding.why =
          std::format("{} tests and writes depth, but there is no depth attachment, so it hides nothing.", draws);
      finding.fix = "Give the pass a depth attachment, or turn the test off.";
  }
}

std::string_view stage_of(Work::Type type, How how) {
  switch (how) {
    case How::target:
    case How::resolve:
    case How::load:
      if (type == Work::Type::render) return "COLOR_ATTACHMENT_OUTPUT";
      break;
    case How::depth:
    case How::stencil: return "EARLY_FRAGMENT_TESTS and LATE_FRAGMENT_TESTS";
    case How::vertex:
    case How::index: return "VERTEX_INPUT";
    case How::indirect: return "DRAW_INDIRECT";
    default: break;
  }
  switch (type) {
    case Work::Type::render: return "the shader stage that uses it";
    case Work::Type::compute: return "COMPUTE_SHADER";
    case Work::Type::present: return "NONE";
    default: return "TRANSFER";
  }
}

struct Touch {
  Index work;
  How how;
};

// By resource, in the order of the work.
std::vector<std::vector<Touch>> touches_of(const Flow& flow) {
  std::vector<std::vector<Touch>> touches(flow.resources.size());
  for (const Read& read : flow.reads) {
    if (read.kept_in == none) touches[read.resource].push_back({read.work, read.how});
  }
  for (const Write& write : flow.writes) touches[write.resource].push_back({write.work, write.how});
  for (std::vector<Touch>& list : touches) std::ranges::stable_sort(list, {}, &Touch::work);
  return touches;
}

struct UploadTotal {
  void add(const Upload& upload) {
    if (events.size() < most_events_listed && !std::ranges::contains(events, upload.event))
      events.push_back(upload.event);
    ++count;
    bytes += upload.bytes;
    by_object[upload.to] += upload.bytes;
  }

  // The largest first.
  [[nodiscard]] std::vector<ObjectId> objects() const {
    std::vector<ObjectId> ids;
    for (const auto& [id, size] : by_object) ids.push_back(id);
    std::ranges::stable_sort(ids, std::greater{}, [&](ObjectId id) { return by_object.at(id); });
    ids.resize(std::min(ids.size(), most_events_listed));
    return ids;
  }

  std::vector<EventId> events;
  int64_t count = 0;
  uint64_t bytes = 0;
  std::map<ObjectId, uint64_t> by_object;
};

bool is_start_up(const Survey& survey, size_t frame) {
  return survey.begins_with_the_program && frame == 0;
}

}  // namespace

void judge_lapses(Survey& survey, Findings& findings) {
  for (const Lapse& lapse : survey.lapses) {
    const std::string place =
        lapse.work != none ? std::format("In `{}`", survey.works[lapse.work].name) : "Outside render passes";
    Finding finding{.events = lapse.events,
                    .work = lapse.work,
                    .objects = {lapse.object},
                    .sort = std::format("{} {}", std::to_underlying(lapse.kind), std::to_underlying(lapse.call)),
                    .count = lapse.count};
    switch (lapse.kind) {
      case Kind::same_bind:
      case Kind::unused_pipeline:
      case Kind::same_state: word_bind(survey, lapse, place, finding); break;
      case Kind::pipeline_switches:
        finding.rule = Rule::state_churn;
        finding.severity = lapse.count >= many_draws ? Severity::warning : Severity::info;
        finding.why =
            std::format("{}, draws that do not blend go back to an earlier pipeline {}, among only {} pipelines.",
                        place, times(lapse.count), lapse.amount);
        finding.fix = "Sort those draws by pipeline, unless their order matters more.";
        break;
      case Kind::same_draws:
        finding.rule = Rule::instanceable_draws;
        finding.severity = lapse.count >= many_draws ? Severity::warning : Severity::info;
        finding.why = std::format(
            "{}, {} draws come in runs that repeat the same vertices with the same pipeline and "
            "images. The first run draws {} vertices each time with {}.",
            place, lapse.count, lapse.amount, pipeline_of(survey, lapse.object));
        finding.fix = "Put what differs between them in a buffer, and make each run one instanced draw.";
        break;
      default: word_depth(survey, lapse, place, finding);
    }
    findings.push_back(std::move(finding));
  }
}

void judge_barriers(Survey& survey, Findings& findings) {
  if (survey.wide_barriers.empty()) return;
  const std::vector<std::vector<Touch>> touches = touches_of(survey.flow);
  for (const WideBarrier& barrier : survey.wide_barriers) {
    // At either end of a submit there may be nothing to hold up.
    if (barrier.next_work == 0 || barrier.next_work >= survey.works.size()) continue;
    const Work& before = survey.works[barrier.next_work - 1];
    const Work& after = survey.works[barrier.next_work];
    if (before.type == Work::Type::present || before.batch != barrier.batch || after.batch != barrier.batch ||
        after.type == Work::Type::present) {
      continue;
    }
    Finding finding{
        .rule = Rule::wide_barrier,
        .events = {barrier.event},
        .why = std::format("This barrier makes {0} after it wait for {0} before it, so `{1}` cannot begin "
                           "until `{2}` and everything earlier has drained.",
                           barrier.graphics_only ? "every graphics stage" : "every stage", after.name, before.name),
        .fix = "Name only the stages that write and the stages that read."};
    if (barrier.resource != none) {
      const std::vector<Touch>& list = touches[barrier.resource];
      const auto next = std::ranges::lower_bound(list, barrier.next_work, {}, &Touch::work);
      finding.objects = {survey.id_of(barrier.resource)};
      const auto describe = [&](const Touch& touch) {
        return std::format("{} (`{}`)", stage_of(survey.works[touch.work].type, touch.how),
                           survey.works[touch.work].name);
      };
      if (next != list.begin() && next != list.end()) {
        finding.fix = std::format("For {}, wait from {} to {}.", survey.name_of(finding.objects[0]),
                                  describe(*(next - 1)), describe(*next));
      }
    }
    findings.push_back(std::move(finding));
  }
}

void judge_uploads(Survey& survey, Findings& findings) {
  std::unordered_set<ObjectId> staging;
  for (const Read& read : survey.flow.reads) {
    if (survey.works[read.work].type == Work::Type::upload) staging.insert(survey.id_of(read.resource));
  }
  std::map<size_t, std::pair<UploadTotal, UploadTotal>> frames;  // all, and small commands
  for (const Upload& upload : survey.uploads) {
    if (is_start_up(survey, upload.frame) || (upload.mapped && staging.contains(upload.to))) continue;
    frames[upload.frame].first.add(upload);
    if (!upload.mapped && upload.bytes < small_upload_bytes) frames[upload.frame].second.add(upload);
  }
  for (const auto& [frame, totals] : frames) {
    const auto& [all, small] = totals;
    if (all.bytes >= large_upload_bytes) {
      const std::vector<ObjectId> objects = all.objects();
      const Upload& first = *std::ranges::find_if(
          survey.uploads, [&](const Upload& upload) { return upload.frame == frame && upload.to == objects[0]; });
      findings.push_back(
          {.rule = Rule::large_upload,
           .severity = Severity::warning,
           .events = {first.event},
           .objects = objects,
           .why = std::format("The frame sends {} from the host, of which {} go to {}. If every frame does, "
                              "that is {} a second at 60 frames.",
                              size_text(all.bytes), size_text(all.by_object.at(objects[0])), survey.name_of(objects[0]),
                              size_text(all.bytes * 60)),
           .fix = "Upload only what has changed, or spread the upload over several frames.",
           .count = all.count,
           .bytes = all.bytes});
    }
    if (small.count >= many_uploads) {
      findings.push_back(
          {.rule = Rule::many_uploads,
           .severity = small.count >= many_draws ? Severity::warning : Severity::info,
           .events = small.events,
           .objects = small.objects(),
           .why = std::format("The frame makes {} small uploads, of {} in all, to {} resource{}.", small.count,
                              size_text(small.bytes), small.by_object.size(), small.by_object.size() == 1 ? "" : "s"),
           .fix = "Gather them into one buffer and copy that once, or write a mapped buffer in place.",
           .count = small.count,
           .bytes = small.bytes});
    }
  }
}

void judge_shaders(Survey& survey, Findings& findings) {
  for (const FragmentShader& used : survey.fragment_shaders) {
    const Result<spirv::Shader> shader = survey.catalog.programs.shader_of(*used.stage);
    if (!shader) continue;
    const ShaderHabits habits = habits_of(*shader);
    const auto add = [&](Rule rule, const SourcePlace& place, const std::string& habit, std::string fix) {
      const std::string line = place.line == 0      ? ""
                               : place.file.empty() ? std::format(" (line {})", place.line)
                                                    : std::format(" ({}:{})", place.file, place.line);
      findings.push_back({.rule = rule,
                          .events = {used.first_draw},
                          .work = used.work,
                          .objects = {used.stage->object},
                          .why = std::format("The fragment shader of {} draw{}, first in `{}`, {}{}.", used.draws,
                                             used.draws == 1 ? "" : "s", survey.works[used.work].name, habit, line),
                          .fix = std::move(fix),
                          .count = used.draws,
                          .file = place.file,
                          .line = place.line});
      if (used.pipeline != used.stage->object) findings.back().objects.push_back(used.pipeline);
    };
    if (habits.sampling && habits.sampling->times.value_or(many_samples) >= many_samples) {
      add(Rule::sampling_in_loop, habits.sampling->place,
          habits.sampling->times
              ? std::format("reads images up to {:.0f} times for each fragment, in a loop", *habits.sampling->times)
              : "reads an image in a loop whose length is not a plain constant",
          "Take fewer samples: split a blur into two passes, let linear filtering or mips do the averaging, or work at "
          "a lower resolution.");
    }
    if (habits.uniform_work.operations >= much_arithmetic) {
      add(Rule::uniform_work, habits.uniform_work.place,
          std::format("does up to about {:.0f} operations on nothing but uniforms, which give the same result in every "
                      "fragment",
                      habits.uniform_work.operations),
          "Work it out once on the host, and pass the result as a uniform.");
    }
  }
}

Result<void> judge_messages(Survey& survey, Findings& findings) {
  constexpr size_t longest_text = 600;
  const Json messages = TRY(survey.capture.meta("messages"));
  if (!messages.is_array()) return {};
  for (const Json& message : messages) {
    const std::string id = message.value("id", "");
    std::string text = message.value("text", "");
    if (text.size() > longest_text)
      text = text.substr(0, text.rfind(' ', longest_text)).substr(0, longest_text) + " ...";
    std::ranges::replace(text, '\n', ' ');
    Finding finding{.rule = Rule::validation,
                    .severity = message.value("severity", "") == "error" ? Severity::error : Severity::warning,
                    .confirmed = true,
                    .objects = message.value("objects", std::vector<ObjectId>()),
                    .why = std::format("The validation layer raised {} while capturing: {}", id, text),
                    .fix =
                        "Mend this first, as a driver may do anything after invalid use. `gpuwhy validate` gives the "
                        "whole message.",
                    .sort = id,
                    .count = message.value("count", 1U)};
    if (const Json event = message.value("event", Json()); event.is_number()) finding.events = {event.get<EventId>()};
    findings.push_back(std::move(finding));
  }
  return {};
}

Result<void> judge_creations(Survey& survey, Findings& findings) {
  std::vector<capture::Object> made;
  for (const char* type : {"pipeline", "render_pipeline", "compute_pipeline", "shader_module", "shader"}) {
    for (capture::Object& object : TRY(survey.capture.objects(type, std::nullopt, {})).items) {
      // What a program makes before it first draws is not made in a frame.
      const bool at_start =
          survey.begins_with_the_program && !survey.frames.empty() && object.created <= survey.frames[0].last_event;
      if (object.created && !at_start) made.push_back(std::move(object));
    }
  }
  if (made.empty()) return {};
  const auto pipelines =
      std::ranges::count_if(made, [](const capture::Object& one) { return one.type.ends_with("pipeline"); });
  std::vector<std::string> parts;
  for (const auto& [count, noun] :
       {std::pair(pipelines, "pipeline"), std::pair(std::ssize(made) - pipelines, "shader")}) {
    if (count > 0) parts.push_back(std::format("{} {}{}", count, noun, count == 1 ? "" : "s"));
  }
  Finding finding{
      .rule = Rule::created_in_frame,
      .severity = Severity::warning,
      .confirmed = true,
      .why = std::format("The program creates {} while it renders, starting with {}. Compiling one can take "
                         "longer than a frame.",
                         joined(parts, " and "), survey.name_of(analysis::vulkan_id(made[0].id))),
      .fix = "Create them while loading or on another thread, keep them, and use a pipeline cache.",
      .count = std::ssize(made)};
  for (const capture::Object& object : made | std::views::take(most_events_listed)) {
    finding.events.push_back(*object.created);
    finding.objects.push_back(analysis::vulkan_id(object.id));
  }
  findings.push_back(std::move(finding));
  return {};
}

}  // namespace gpuwhy::judge
