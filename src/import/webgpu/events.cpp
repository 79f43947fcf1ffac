#include "import/webgpu/events.h"

#include "base/interrupt.h"
#include "import/webgpu/calls.h"

namespace gpuwhy::import::wgpuc {
namespace {

using namespace webgpu;
using capture::Kind;

// Markers nested deeper than this are kept, but hold nothing.
constexpr size_t deepest_group = 256;
constexpr size_t most_objects_held = 4096;
constexpr int64_t most_bundled_commands = 20'000'000;

class EventWriter {
 public:
  EventWriter(Document& document, capture::Writer& writer)
      : document_(document), writer_(writer), objects_([&document](ObjectId id) { return document.object(id); }) {}

  Result<EventTotals> run() {
    for (const Document::Place place : document_.executed) TRY(command(TRY(document_.value_at(place))));
    TRY(end_submit());
    if (frame_ && (frames_ == 0 || frame_->draws + frame_->dispatches > 0)) {
      // WebGPU Inspector captures one frame, and has no command for its end.
      if (!document_.is_ours()) frame_->number = whole_in(at(document_.head, "frame"));
      TRY(end_frame());
    }
    executes_ = false;
    for (const Document::Place place : document_.unsubmitted) TRY(command(TRY(document_.value_at(place))));
    TRY(close_down_to(0));
    TRY(objects_.check());
    const auto of = [&](Kind kind) { return by_kind_[std::to_underlying(kind)]; };
    totals_.counts = {{"events", events_},
                      {"commands", events_ - bundled_},
                      {"draws", of(Kind::draw)},
                      {"bundled_draws", bundled_draws_},
                      {"dispatches", of(Kind::dispatch)},
                      {"passes", passes_},
                      {"render_passes", render_passes_},
                      {"compute_passes", passes_ - render_passes_},
                      {"markers", of(Kind::marker)},
                      {"copies", of(Kind::copy)},
                      {"clears", of(Kind::clear)},
                      {"barriers", 0},
                      {"submits", of(Kind::submit)},
                      {"frames", frames_}};
    return totals_;
  }

 private:
  struct Scope {
    EventId event;
    std::string path;  // of what it holds
    bool is_pass = false;
  };

  Result<void> command(Json given) {
    TRY(InterruptGuard::check());
    if (objects_.held() > most_objects_held) objects_.forget();
    const std::string_view owner = text_in(at(given, "class"));
    is_encoded_ = owner.ends_with("Encoder");
    if (!is_encoded_) TRY(end_submit());
    const std::string method(text_in(at(given, "method")));
    Json arguments = arguments_of(method, given);
    if (const ObjectId self = document_.id_for(at(given, "object")); owner == "GPUBuffer" || owner == "GPUTexture")
      arguments[owner == "GPUBuffer" ? "buffer" : "texture"] = reference_to(self);
    if (const ObjectId made = document_.id_for(at(given, "result")); made != no_object)
      arguments["result"] = reference_to(made);
    if (at(given, "duration").is_number()) arguments["gpu_ms"] = given["duration"];
    const EventId id = given["index"].get<EventId>();
    TRY(add(id, method, arguments));
    return method == "executeBundles" && pass_ ? expand(id, at(arguments, "bundles")) : Result<void>{};
  }

  Json arguments_of(const std::string& method, Json& given) {
    Json arguments = named_arguments(method, std::move(given["args"]));
    for (const Json& stored : items(at(given, "bufferData"))) {
      if (!at(arguments, "stored").is_array()) arguments["stored"] = Json::array();
      arguments["stored"].push_back({{"entry", at(stored, "entryIndex")}, {"data", at(stored, "data")}});
    }
    totals_.cut_payloads += cuts_in(arguments);
    return arguments;
  }

  Result<void> expand(EventId call, const Json& bundles) {
    const size_t outside = scopes_.size();
    scopes_.push_back({call, path()});
    for (const Json& bundle : items(bundles)) {
      for (bool first = true; const Json& stored : items(at(objects_[id_in(bundle)].descriptor(), "commands"))) {
        const std::string method(text_in(at(stored, "method")));
        const Kind kind = kind_of(method);
        if (kind != Kind::state && kind != Kind::draw && kind != Kind::marker && method != "popDebugGroup") continue;
        if (bundled_ == most_bundled_commands)
          return fail("the frame's bundles run more than {} commands; capture a smaller frame", most_bundled_commands);
        Json copy = stored;
        Json arguments = arguments_of(method, copy);
        arguments["bundle"] = bundle;
        if (std::exchange(first, false)) arguments["begins_bundle"] = true;
        bundled_draws_ += kind == Kind::draw ? 1 : 0;
        TRY(add(EventId{document_.slots + bundled_++}, method, arguments));
      }
    }
    pipeline_.reset();
    return close_down_to(outside);
  }

  [[nodiscard]] std::string path() const { return scopes_.empty() ? "" : scopes_.back().path; }
  [[nodiscard]] std::string path_with(std::string_view name) const {
    return path() + (path().empty() || name.empty() ? "" : "/") + std::string(name);
  }

  Result<void> add(EventId id, const std::string& method, const Json& arguments) {
    const Kind kind = kind_of(method);
    if (kind == Kind::pass || method == "finish") TRY(close_down_to(method == "finish" ? 0 : pass_depth_));
    Event event{.id = id,
                .kind = kind,
                .name = kind == Kind::marker ? std::string(text_in(at(arguments, "label"))) : method,
                .path = path()};
    if (!scopes_.empty()) event.parent = scopes_.back().event;
    if (executes_) event.batch = position_++;
    if (is_encoded_) event.submit = submit_;
    if (kind == Kind::pass) TRY(begin_pass(event, arguments));
    if (pass_) event.targets = pass_targets_;
    if (kind == Kind::copy && !pass_) event.targets = TRY(copy_target(arguments));
    if (method == "setPipeline") pipeline_ = std::to_underlying(id_in(at(arguments, "pipeline")));
    if (kind == Kind::draw || kind == Kind::dispatch) event.program = pipeline_;
    TRY(writer_.add(event, text_bytes(json_text(arguments))));
    count(event);

    if (kind == Kind::submit) submit_ = id;
    if (method == "pushDebugGroup") {
      if (scopes_.size() < deepest_group)
        scopes_.push_back({id, path_with(event.name)});
      else
        ++too_deep_;
    }
    if (method == "popDebugGroup" && too_deep_ > 0)
      --too_deep_;
    else if (method == "popDebugGroup" && !scopes_.empty() && !scopes_.back().is_pass)
      TRY(close_down_to(scopes_.size() - 1));
    if (method == "end") TRY(close_down_to(pass_depth_));
    if (kind != Kind::present || !frame_) return {};
    frame_->number = whole_in(at(arguments, "frame"));
    if (const ObjectId shown = id_in(at(arguments, "texture")); shown != no_object) frame_->image = shown;
    return end_frame();
  }

  void count(const Event& event) {
    last_ = event.id;
    ++events_;
    ++by_kind_[std::to_underlying(event.kind)];
    const bool works = event.kind == Kind::draw || event.kind == Kind::dispatch;
    if (pass_ && works) {
      ++pass_->draws;
      pass_->last_draw = event.id;
    }
    if (!executes_) return;
    if (!frame_) frame_ = {.id = frames_ + 1, .first_event = event.id};
    frame_->last_event = event.id;
    if (works) ++(event.kind == Kind::draw ? frame_->draws : frame_->dispatches);
  }

  Result<void> add_target(std::optional<int64_t> pass, std::string_view slot, uint32_t number, const View& view,
                          uint32_t slice) {
    if (Texture(objects_[view.texture]).is_canvas && frame_ && executes_) frame_->image = view.texture;
    return writer_.add(target_sets_, pass,
                       {std::string(slot), number, view.texture, view.mip, view.layer + slice,
                        static_cast<uint32_t>(vulkan_format(view.format))});
  }

  Result<std::optional<int64_t>> copy_target(const Json& arguments) {
    const View view = objects_.copied(at(arguments, "destination"), at(arguments, "size"));
    if (view.texture == no_object) return std::nullopt;
    ++target_sets_;
    TRY(add_target(std::nullopt, aspect_name(view.aspects), 0, view, 0));
    return target_sets_;
  }

  Result<void> begin_pass(const Event& event, const Json& descriptor) {
    const std::string_view label = text_in(at(descriptor, "label"));
    const bool renders = event.name == "beginRenderPass";
    render_passes_ += renders ? 1 : 0;
    pass_ = {++passes_, renders ? "render" : "compute", std::string(label), path_with(label), event.id};
    pass_depth_ = scopes_.size();
    scopes_.push_back({event.id, pass_->path, true});
    pipeline_.reset();
    if (executes_ && !frame_) frame_ = {.id = frames_ + 1, .first_event = event.id};
    const std::vector<Attachment> attachments = objects_.attachments(descriptor);
    pass_targets_ = attachments.empty() ? std::nullopt : std::optional(++target_sets_);
    for (const Attachment& one : attachments) TRY(add_target(pass_->id, one.slot, one.number, one.view, one.slice));
    if (!attachments.empty()) {
      const Object& first = objects_[attachments[0].view.texture];
      const std::array<uint32_t, 3> extent = Texture(first).extent_at(attachments[0].view.mip);
      std::tie(pass_->width, pass_->height) = std::pair(extent[0], extent[1]);
      const auto resolve = std::ranges::find(attachments, "resolve", &Attachment::slot);
      const Object& result = resolve != attachments.end() ? objects_[resolve->view.texture] : first;
      const std::string to = !result.name.empty() ? result.name : Texture(result).is_canvas ? "canvas" : result.label();
      if (label.empty())
        pass_->name = std::format("{} pass to {}", attachments[0].slot == "color" ? "Colour" : "Depth", to);
    }
    if (pass_->name.empty()) pass_->name = renders ? "Render pass" : "Compute pass";
    if (!at(descriptor, "gpu_ms").is_number()) return {};
    totals_.gpu_ms = totals_.gpu_ms.value_or(0) + real_in(descriptor["gpu_ms"]);
    return writer_.add_counter(event.id, "gpu_ms", real_in(descriptor["gpu_ms"]), "ms");
  }

  Result<void> close_down_to(size_t depth) {
    for (; scopes_.size() > depth; scopes_.pop_back()) {
      TRY(writer_.set_last(scopes_.back().event, last_));
      if (!scopes_.back().is_pass) continue;
      pass_->last_event = last_;
      TRY(writer_.add(*std::exchange(pass_, std::nullopt)));
      pass_depth_ = SIZE_MAX;
    }
    if (scopes_.empty()) too_deep_ = 0;
    return {};
  }

  Result<void> end_submit() {
    TRY(close_down_to(0));
    return submit_ ? writer_.set_last(*std::exchange(submit_, std::nullopt), last_) : Result<void>{};
  }

  Result<void> end_frame() {
    ++frames_;
    return writer_.add(*std::exchange(frame_, std::nullopt));
  }

  Document& document_;
  capture::Writer& writer_;
  Objects objects_;
  EventTotals totals_;
  std::array<int64_t, capture::kind_names.size()> by_kind_{};
  int64_t events_ = 0;
  int64_t bundled_ = 0;
  int64_t bundled_draws_ = 0;
  int64_t passes_ = 0;
  int64_t render_passes_ = 0;
  int64_t frames_ = 0;
  int64_t target_sets_ = 0;
  int64_t position_ = 0;

  bool executes_ = true;
  bool is_encoded_ = false;
  EventId last_{};
  std::vector<Scope> scopes_;
  size_t too_deep_ = 0;
  size_t pass_depth_ = SIZE_MAX;  // how many scopes lie outside the open pass
  std::optional<capture::Pass> pass_;
  std::optional<int64_t> pass_targets_;
  std::optional<int64_t> pipeline_;
  std::optional<EventId> submit_;
  std::optional<capture::Frame> frame_;
};

}  // namespace

int64_t cuts_in(const Json& value) {
  if (!value.is_structured()) return 0;
  int64_t cuts = value.contains("cut_from") ? 1 : 0;
  for (const Json& inner : value) cuts += cuts_in(inner);
  return cuts;
}

Result<EventTotals> write_events(Document& document, capture::Writer& writer) {
  return EventWriter(document, writer).run();
}

}  // namespace gpuwhy::import::wgpuc
