#include "ops/webgpu/places.h"

#include <fnmatch.h>

#include <ranges>

#include "base/text.h"
#include "ops/locate.h"
#include "ops/pass_pattern.h"

namespace gpuwhy::ops::web {
namespace {

using capture::Kind;

constexpr int64_t commands_on_each_side = 10;

bool matches(const std::string& pattern, const std::string& text) {
  return pattern == text || ::fnmatch(pattern.c_str(), text.c_str(), FNM_NOESCAPE) == 0;
}

// In the order of their ids.
Result<std::vector<const Event*>> markers_matching(const Recording& recording, const std::string& pattern) {
  std::vector<const Event*> found;
  for (const Event& event : recording.events()) {
    const std::string path =
        event.path.empty() || event.kind != Kind::marker ? event.name : event.path + "/" + event.name;
    if (event.kind == Kind::marker && (matches(pattern, event.name) || matches(pattern, path))) found.push_back(&event);
  }
  for (const capture::Pass& pass : TRY(recording.capture.passes({})).items) {
    const Event* begin = recording.find(pass.first_event);
    if (begin != nullptr && (matches(pattern, pass.name) || (pass.path != begin->path && matches(pattern, pass.path))))
      found.push_back(begin);
  }
  std::ranges::sort(found);
  if (found.empty())
    return fail("no debug group or pass matches `{}`; list them with `gpuwhy passes FILE`, or `gpuwhy events`",
                pattern);
  return found;
}

// Null if nothing is named.
Result<const Event*> named_event(const Recording& recording, const Args& args) {
  TRY(args.at_most_one({"event", "marker", "frame"}));
  if (const auto pattern = args.text("marker"))
    return std::ranges::max(TRY(markers_matching(recording, *pattern)), {}, &Event::batch);
  const std::optional<int64_t> id = args.integer("event");
  return id ? &recording.at_position(TRY(recording.position_of(EventId{*id}))) : nullptr;
}

Result<const Event*> last_work_in(const Recording& recording, const Event* scope, std::optional<Kind> kind) {
  const Position first = scope != nullptr ? TRY(recording.position_of(scope->id)) : 0;
  const Position last =
      scope != nullptr ? TRY(recording.position_of(scope->last.value_or(scope->id))) : recording.last();
  for (Position position = last; position >= first; --position) {
    const Event& event = recording.at_position(position);
    if (is_work(event) && (scope != nullptr || event.kind == kind.value_or(event.kind))) return &event;
  }
  return nullptr;
}

bool is_inside(const Recording& recording, const Event& event, const std::vector<const Event*>& scopes) {
  for (const Event* one = &event; one != nullptr;
       one = one->parent && *one->parent < one->id ? recording.find(*one->parent) : nullptr) {
    if (std::ranges::binary_search(scopes, one)) return true;
  }
  return false;
}

Result<std::optional<capture::Target>> target_at(const Recording& recording, const Event& event, const Args& args) {
  const std::vector<capture::Target> targets = TRY(recording.capture.targets_of(event));
  const std::string_view slot = args.has("depth")     ? "depth"
                                : args.has("stencil") ? "stencil"
                                : args.has("color")   ? "color"
                                                      : "";
  const auto found = std::ranges::find_if(targets, [&](const capture::Target& one) {
    return (slot.empty() || one.slot == slot) && one.number == args.integer("color").value_or(one.number);
  });
  return found != targets.end() ? std::optional(*found) : std::nullopt;
}

// What the event draws to, or else what was last drawn to before it.
Result<capture::Target> default_target(const Recording& recording, Position position, const Args& args) {
  const bool is_named = args.has("event") || args.has("marker");
  const bool has_slot = args.has("color") || args.has("depth") || args.has("stencil");
  const Event& event = recording.at_position(position);
  if (is_named && event.kind == Kind::dispatch)
    return fail("command {} is a dispatch, which has no targets; name a texture with --resource",
                std::to_underlying(event.id));
  for (const capture::Frame& frame : TRY(recording.capture.frames()).items) {
    if (frame.last_event == event.id && frame.image && !has_slot && (!is_named || event.kind == Kind::present))
      return capture::Target{"color", 0, *frame.image};
  }
  for (Position earlier = position; earlier >= 0; --earlier) {
    const Event& owner = recording.at_position(earlier);
    if (!owner.targets) continue;
    const std::optional<capture::Target> target = TRY(target_at(recording, owner, args));
    if (target && (earlier == position || has_slot || target->slot == "color")) return *target;
    if (earlier == position && is_named) break;
  }
  return fail(
      "there is no such target at command {}; name a texture with --resource, from `gpuwhy objects FILE --type "
      "texture`",
      std::to_underlying(event.id));
}

}  // namespace

Result<capture::Object> find_object(const capture::Capture& capture, const std::string& id_or_name,
                                    std::initializer_list<std::string_view> types) {
  if (const auto number = parse_number<double>(id_or_name); number && id_or_name.contains('.')) {
    for (capture::Object& view : TRY(capture.objects("texture_view", std::nullopt, {})).items) {
      if (at(view.properties, "file_id") == *number) return std::move(view);
    }
  }
  return ops::find_object(capture, id_or_name, types);
}

Result<capture::Listing<Event>> list_events(const capture::Capture& capture, const Args& args) {
  if (args.has("around_global_id"))
    return fail("this file has no Global IDs, which are PIX's; give a command's index to --around");
  const Recording recording = TRY(Recording::open(capture));
  std::vector<std::vector<const Event*>> scopes;
  if (const auto pattern = args.text("marker")) scopes.push_back(TRY(markers_matching(recording, *pattern)));
  if (const auto pattern = args.text("pass")) {
    const std::vector<int64_t> ids = TRY(passes_matching(capture, *pattern));
    std::vector<const Event*>& begins = scopes.emplace_back();
    for (const capture::Pass& pass : TRY(capture.passes({})).items) {
      if (std::ranges::contains(ids, pass.id)) begins.push_back(recording.find(pass.first_event));
    }
    std::ranges::sort(begins);
  }
  for (const char* key : {"children", "around"}) {
    if (args.has(key)) TRY(capture.event(EventId{*args.integer(key)}));
  }
  const std::optional<Kind> kind = capture::kind_named(args.text("kind").value_or(""));
  const std::optional<std::string> name = args.text("name");
  const std::optional<int64_t> parent = args.integer("children");
  const std::optional<int64_t> middle = args.integer("around");

  // By the page's call that each stands at.
  std::vector<std::pair<EventId, const Event*>> chosen;
  for (const Event& event : recording.events()) {
    EventId call = event.id;
    for (const Event* one = &event; one != nullptr && one->parent && *one->parent < one->id;) {
      one = recording.find(*one->parent);
      if (one != nullptr && one->kind == Kind::other) call = one->id;
    }
    if (event.kind != kind.value_or(event.kind) || (name && !matches(*name, event.name)) ||
        (parent && event.parent != EventId{*parent}) ||
        (middle && std::abs(std::to_underlying(event.id) - *middle) > commands_on_each_side))
      continue;
    if (std::ranges::all_of(scopes, [&](const auto& some) { return is_inside(recording, event, some); }))
      chosen.emplace_back(call, &event);
  }
  std::ranges::sort(chosen);
  const capture::Page page = page_in(args);
  capture::Listing<Event> found{.total = std::ssize(chosen)};
  for (const auto& [call, event] :
       chosen | std::views::drop(page.offset) | std::views::take(page.limit.value_or(INT64_MAX)))
    found.items.push_back(*event);
  return found;
}

Result<Position> find_position(const Recording& recording, const Args& args) {
  if (recording.last() < 0) return fail("the capture submits nothing; capture other frames");
  const Event* event = TRY(named_event(recording, args));
  if (event == nullptr)
    return args.has("frame") ? recording.position_of(TRY(find_frame(recording.capture, args)).last_event)
                             : recording.last();
  if (const Event* work = args.has("marker") ? TRY(last_work_in(recording, event, std::nullopt)) : nullptr)
    return *work->batch;
  return recording.position_of(event->kind == Kind::pass && !args.has("marker") ? event->id
                                                                                : event->last.value_or(event->id));
}

Result<const Event*> find_work(const Recording& recording, const Args& args, std::optional<Kind> kind) {
  const Event* scope = TRY(named_event(recording, args));
  if (const Event* work = TRY(last_work_in(recording, scope, kind))) return work;
  return fail(
      "{} is no draw or dispatch and holds none; choose one from `gpuwhy events FILE --kind draw`",
      scope != nullptr ? std::format("command {} ({})", std::to_underlying(scope->id), scope->name) : "the capture");
}

Result<TexturePart> find_texture_part(Recording& recording, const Args& args) {
  TRY(args.at_most_one({"color", "depth", "stencil"}));
  TRY(args.at_most_one({"color", "resource"}));
  TexturePart part{TRY(find_position(recording, args))};
  if (const auto name = args.text("resource")) {
    part.view = recording.objects.view(
        TRY(web::find_object(recording.capture, *name, {"texture", "texture_view", "external_texture"})).id);
  } else {
    const capture::Target target = TRY(default_target(recording, part.position, args));
    part.view = recording.objects.view(target.image);
    std::tie(part.view.mip, part.view.layer) = std::pair(target.mip, target.layer);
  }
  const Object& object = recording.objects[part.view.texture];
  const Texture texture(object);
  View& view = part.view;
  view.aspects = args.has("depth")     ? VkImageAspectFlags{VK_IMAGE_ASPECT_DEPTH_BIT}
                 : args.has("stencil") ? VkImageAspectFlags{VK_IMAGE_ASPECT_STENCIL_BIT}
                                       : view.aspects & (0 - view.aspects);
  if ((view.aspects & texture.aspects) == 0)
    return fail("{} is {}, which has no {} that can be read; choose another texture, or leave that flag out",
                object.label(), texture.format, aspect_name(view.aspects));
  view.mip = args.integer("mip").value_or(view.mip);
  part.slice = args.integer("layer").value_or(view.layer);
  if (view.mip >= texture.mips)
    return fail("{} has no mip {}; give --mip from 0 to {}", object.label(), view.mip, texture.mips - 1);
  if (const uint32_t slices = texture.extent_at(view.mip)[2]; part.slice >= slices)
    return fail("{} has no layer {}; give --layer from 0 to {}", object.label(), part.slice, slices - 1);
  view.layer = texture.is_3d ? 0 : part.slice;
  view.mips = view.layers = 1;
  return part;
}

}  // namespace gpuwhy::ops::web
