// Other WGSL in a capture.

#include "base/daemon.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "capture/amender.h"
#include "launch/manifests.h"
#include "ops/webgpu/twin.h"

namespace gpuwhy::ops::web {
namespace {

struct Choice {
  ObjectId id{};
  std::string stage;
};

// A label may hold a colon of its own.
Result<Choice> choice_in(const capture::Capture& capture, const std::string& typed) {
  const size_t colon = typed.rfind(':');
  const std::string stage = colon != std::string::npos ? typed.substr(colon + 1) : "";
  const bool has_stage = stage == "vertex" || stage == "fragment" || stage == "compute";
  const capture::Object found = TRY(web::find_object(capture, has_stage ? typed.substr(0, colon) : typed,
                                                     {"shader_module", "render_pipeline", "compute_pipeline"}));
  return Choice{found.id, has_stage ? stage : ""};
}

class ShaderReplacer {
 public:
  ShaderReplacer(const capture::Capture& capture, capture::Amender& copy)
      : capture_(capture), objects_(capture), copy_(copy) {}

  Result<Json> apply(const Replacement& wanted) {
    const std::string code = TRY(read_file(wanted.source));
    const wgsl::Module made = wgsl::reflect(code);
    if (made.entry_points.empty())
      return fail("{} has no WGSL entry point; start from what `gpuwhy shader` prints", wanted.source.string());
    const Choice choice = TRY(choice_in(capture_, wanted.shader));
    const bool is_module = objects_[choice.id].type == "shader_module";
    std::vector<ObjectId> pipelines{choice.id};
    if (is_module) {
      pipelines.clear();
      for (const capture::Object& user : TRY(capture_.users_of(choice.id))) pipelines.push_back(user.id);
    }
    const ObjectId module = is_module ? choice.id : TRY(copy_.unused_id());
    std::vector<std::string> stages;
    std::string entry_point;
    for (const ObjectId pipeline : pipelines) {
      for (const Stage& stage : objects_.program(pipeline).stages) {
        const wgsl::EntryPoint* entry = made.find(stage.name, text_in(at(*stage.state, "entryPoint")));
        if (is_module ? stage.module != module : choice.stage.empty() ? entry == nullptr : stage.name != choice.stage)
          continue;
        if (entry == nullptr) {
          return fail(
              "{} lacks the {} entry point `{}`, which {} uses; keep all of the module, or replace one stage with "
              "{}:STAGE",
              wanted.source.string(), stage.name, stage.entry != nullptr ? stage.entry->name : "",
              objects_[pipeline].label(), std::to_underlying(pipeline));
        }
        entry_point = entry->name;
        if (!std::ranges::contains(stages, stage.name)) stages.emplace_back(stage.name);
        if (!is_module) TRY(change_stage(pipeline, stage, module));
      }
    }
    if (!is_module && stages.empty())
      return fail("{} has no entry point for a stage of {}; see its stages with `gpuwhy shader`",
                  wanted.source.string(), objects_[choice.id].label());
    const std::string payload = json_text({{"descriptor", {{"code", code}}}});
    TRY(is_module ? copy_.set_payload(module, text_bytes(payload))
                  : copy_.add_object(module, "shader_module", wanted.source.filename().string(), text_bytes(payload)));
    TRY(objects_.check());
    return Json{{"stage", joined(stages, " and ")}, {"entry_point", entry_point},
                {"source", wanted.source.string()}, {"objects", Json::array({objects_[choice.id].reference()})},
                {"programs", pipelines.size()},     {"problems", Json::array()}};
  }

 private:
  Result<void> change_stage(ObjectId pipeline, const Stage& stage, ObjectId module) {
    Json& form = changed_.try_emplace(pipeline, objects_[pipeline].form).first->second;
    form["descriptor"][stage.name]["module"] = webgpu::reference_to(module);
    TRY(copy_.set_link(pipeline, module, true));
    const auto still_uses = [&](const Stage& other) {
      return id_in(form["descriptor"][other.name]["module"]) == stage.module;
    };
    TRY(copy_.set_link(pipeline, stage.module, std::ranges::any_of(objects_.program(pipeline).stages, still_uses)));
    return copy_.set_payload(pipeline, text_bytes(json_text(form)));
  }

  const capture::Capture& capture_;
  Objects objects_;
  capture::Amender& copy_;
  std::map<ObjectId, Json> changed_;
};

Result<std::vector<std::string>> refusals_of(const Path& path, const std::string& identity, const Question& question) {
  const capture::Capture capture = TRY(capture::Capture::open(path));
  Recording recording = TRY(Recording::open(capture));
  return TRY(Twin::open(recording, identity, question.args, {})).refusals;
}

}  // namespace

Result<Json> write_replaced(const capture::Capture& capture, std::span<const Replacement> replacements,
                            const Path& draft, const Path& shown) {
  capture::Amender copy = TRY(capture::Amender::copy(capture.path(), draft, shown));
  ShaderReplacer replacer(capture, copy);
  Json summary = TRY(capture.meta("summary"));
  for (const Replacement& one : replacements) summary["replaced"].push_back(TRY(replacer.apply(one)));
  TRY(copy.set_meta("summary", summary));
  TRY(copy.finish());
  return summary["replaced"].back();
}

Result<Answer> replace(Question& question) {
  const Args& args = question.args;
  const Path output = args.text("output").value_or("");
  const Replacement wanted{args.text("shader").value_or(""), args.text("source").value_or("")};
  for (const Path& input : {Path(args.text("file").value_or("")), wanted.source}) {
    if (launch::same_file(output, input))
      return fail("{} is an input, which `replace` never changes; give -o another name", output.string());
  }
  const InterruptGuard guard;
  const TemporaryFolder folder = TRY(TemporaryFolder::beside(output));
  const Path draft = folder.path() / "capture";
  Json answer{{"file", output.string()}};
  answer.update(TRY(write_replaced(question.recording.capture, {&wanted, 1}, draft, output)));
  // Only wgpu can tell whether it compiles, and fits.
  const std::vector<std::string> refusals = TRY(refusals_of(draft, file_identity(draft), question));
  const std::vector<std::string> before =
      refusals.empty() ? refusals : TRY(refusals_of(question.recording.capture.path(), question.identity, question));
  for (const std::string& refusal : refusals) {
    if (!std::ranges::contains(before, refusal))
      return fail("wgpu refuses {}; correct {}", refusal, wanted.source.string());
  }
  TRY(replace_file(draft, output));
  return Answer{std::move(answer)};
}

}  // namespace gpuwhy::ops::web
