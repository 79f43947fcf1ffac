// Reads the player's labels in a capture of it.

#include <ranges>

#include "capture/amender.h"
#include "ops/webgpu/twin.h"
#include "webgpu/labels.h"
#include "wgsl/rewrite.h"

namespace gpuwhy::ops::web {
namespace {

using capture::Kind;

template <class Map>
Json flat_pairs(const Map& pairs) {
  Json flat = Json::array();
  for (const auto& [key, value] : pairs) {
    flat.push_back(key);
    flat.push_back(value);
  }
  return flat;
}

class Linker {
 public:
  explicit Linker(Recording& recording) : recording_(recording) {}

  Result<void> read(const capture::Capture& twin) {
    for (const capture::Pass& pass : TRY(recording_.capture.passes({})).items) passes_[pass.first_event] = pass;
    for (const Event& event : TRY(twin.events({}, {})).items) take(event);
    last_event_ = TRY(twin.last_event());
    for (const capture::Object& object : TRY(twin.objects(std::nullopt, std::string(1, point_sign) + "*", {})).items) {
      const std::optional<ObjectId> own = id_in_label<ObjectId>(point_sign, object.name);
      if (!own) continue;
      objects_[object.id] = *own;
      if (object.type == "pipeline") TRY(take_shaders(twin, object.id, *own));
    }
    return {};
  }

  Result<void> write(capture::Amender& twin, const Json& refusals) {
    TRY(twin.rename([&](std::string_view text) { return name_for(text); }));
    for (const EventId point : points_) TRY(twin.set_kind(point, Kind::other));
    for (const auto& [id, own] : objects_) TRY(twin.set_name(id, recording_.objects[own].name));
    for (const auto& [module, payload] : modules_) TRY(twin.set_payload(module, payload));
    TRY(twin.set_frames(TRY(frames())));
    return twin.set_meta("webgpu", {{"commands", flat_pairs(commands_)},
                                    {"ends", flat_pairs(ends_)},
                                    {"beginnings", flat_pairs(beginnings_)},
                                    {"objects", flat_pairs(objects_)},
                                    {"refusals", refusals}});
  }

 private:
  void take(const Event& event) {
    if (event.kind == Kind::marker) {
      const std::optional<EventId> scope = id_in_label<EventId>(scope_sign, event.name);
      const std::optional<EventId> point = id_in_label<EventId>(point_sign, event.name);
      if (scope || point) current_ = recording_.find(commands_[event.id] = scope ? *scope : *point);
      if (scope) beginnings_[*scope] = event.id;
      if (!scope) points_.push_back(event.id);
      if (!scope) ends_.emplace(point.value_or(EventId{before_all}), event.id);
      return;
    }
    if (current_ == nullptr) return;
    // wgpu may add passes and copies of its own before a command, to clear what has not been written.
    const bool begins = current_->kind == Kind::pass
                            ? event.kind == Kind::pass && event.path.ends_with(label_for(scope_sign, current_->id))
                            : is_work(*current_) && event.kind == current_->kind;
    const bool transfers =
        (current_->kind == Kind::copy || current_->kind == Kind::clear) && event.kind == current_->kind;
    const bool ends_pass = current_->name == "end" && event.name.starts_with("vkCmdEndRender");
    if (begins) beginnings_[current_->id] = event.id;
    if (begins || transfers || ends_pass) ends_[current_->id] = event.id;
  }

  Result<void> take_shaders(const capture::Capture& twin, ObjectId pipeline, ObjectId own) {
    for (const capture::Shader& shader : TRY(twin.shaders(std::to_underlying(pipeline)))) {
      const std::vector<Stage>& stages = recording_.objects.program(own).stages;
      const auto stage = std::ranges::find(stages, shader.stage, &Stage::name);
      if (stage == stages.end() || !objects_.emplace(shader.object, stage->module).second) continue;
      // The SPIR-V holds the text that was compiled. The page's own has the same lines, and is no longer.
      std::string source(text_in(at(recording_.objects[stage->module].descriptor(), "code")));
      const std::string compiled = wgsl::for_replay(source, true);
      source.resize(compiled.size(), ' ');
      Bytes payload = TRY(twin.payload(shader.object));
      const size_t place = as_text(payload).find(compiled);
      if (place == std::string_view::npos) continue;
      std::ranges::copy(source, &payload[place]);
      modules_[shader.object] = std::move(payload);
    }
    return {};
  }

  // Of a marker, or of a path of them.
  std::string name_for(std::string_view text) const {
    if (const auto point = id_in_label<EventId>(point_sign, text))
      return std::format("command {}", std::to_underlying(*point));
    const std::optional<EventId> scope = id_in_label<EventId>(scope_sign, text.substr(text.rfind('/') + 1));
    const Event* command = scope ? recording_.find(*scope) : nullptr;
    if (command == nullptr) return std::string(text);
    const auto pass = passes_.find(*scope);
    const std::string& name = pass != passes_.end() ? pass->second.name : command->name;
    return !text.contains('/') || command->path.empty() ? name : command->path + "/" + name;
  }

  Result<std::vector<capture::Frame>> frames() {
    std::vector<capture::Frame> all = TRY(recording_.capture.frames()).items;
    auto next = commands_.begin();
    for (int64_t first = 1; capture::Frame& frame : all) {
      const Position end = TRY(recording_.position_of(frame.last_event));
      while (next != commands_.end() && TRY(recording_.position_of(next->second)) <= end) ++next;
      frame.first_event = EventId{first};
      first = next != commands_.end() ? std::to_underlying(next->first) : std::to_underlying(last_event_) + 1;
      frame.last_event = EventId{first - 1};
      const auto image = std::ranges::find_if(objects_, [&](const auto& one) { return one.second == frame.image; });
      frame.image = image != objects_.end() ? std::optional(image->first) : std::nullopt;
    }
    return all;
  }

  Recording& recording_;
  std::unordered_map<EventId, capture::Pass> passes_;
  const Event* current_ = nullptr;
  EventId last_event_{};
  std::vector<EventId> points_;
  std::map<EventId, EventId> commands_;
  std::map<EventId, EventId> ends_;
  std::map<EventId, EventId> beginnings_;
  std::map<ObjectId, ObjectId> objects_;
  std::map<ObjectId, Bytes> modules_;
};

}  // namespace

Result<void> link_twin(Recording& recording, const Path& twin, const Json& refusals) {
  Linker linker(recording);
  TRY(linker.read(TRY(capture::Capture::open(twin))));
  capture::Amender amender = TRY(capture::Amender::open_draft(twin, twin));
  TRY(linker.write(amender, refusals));
  return amender.finish();
}

}  // namespace gpuwhy::ops::web
