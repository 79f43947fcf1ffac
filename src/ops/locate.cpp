#include "ops/locate.h"

#include <ranges>

#include "base/text.h"

namespace gpuwhy::ops {
namespace {

using namespace capture;

constexpr size_t most_names_suggested = 8;

bool is_work(const Event& event) {
  return event.kind == Kind::draw || event.kind == Kind::dispatch;
}

Result<Event> find_marker(const Capture& capture, const std::string& pattern) {
  if (auto marker = TRY(capture.last_marker(pattern))) return *std::move(marker);
  return no_such_marker(pattern);
}

Result<Object> existing_object(const Capture& capture, ObjectId id) {
  if (auto object = TRY(capture.object(id))) return *std::move(object);
  return fail("there is no object {}; list them with `gpuwhy objects`", std::to_underlying(id));
}

uint32_t small_number(const Args& args, std::string_view name, uint32_t otherwise = 0) {
  return args.integer(name).value_or(otherwise);
}

std::string aspect_in(const Args& args) {
  return args.has("depth") ? "depth" : args.has("stencil") ? "stencil" : args.has("color") ? "color" : "";
}

Result<ImagePart> resource_part(const Capture& capture, const Event& event, const Args& args) {
  ImagePart part{event, TRY(find_object(capture, args.text("resource").value_or(""), {"image", "image_view"})),
                 aspect_in(args)};
  if (part.image.type == "image_view") {
    const Object view = part.image;
    part.image = TRY(existing_object(capture, ObjectId{view.property("image")}));
    part.mip = view.property("mip");
    part.layer = view.property("layer");
  }
  return part;
}

Result<ImagePart> frame_part(const Capture& capture, const Frame& frame) {
  if (!frame.image) {
    const std::vector<Pass> passes = TRY(capture.passes({})).items;
    for (const Pass& pass : std::views::reverse(passes)) {
      if (!pass.last_draw || pass.last_draw < frame.first_event || pass.last_draw > frame.last_event) continue;
      const Event draw = TRY(capture.event(*pass.last_draw));
      for (const Target& target : TRY(capture.targets_of(draw))) {
        if (target.slot != "color") continue;
        return ImagePart{
            draw,         TRY(existing_object(capture, target.image)), "color", target.mip, target.layer, std::nullopt,
            target.format};
      }
    }
    return fail(
        "the frame presents nothing and draws to no colour target; name an image with --resource, from "
        "`gpuwhy objects FILE --type image`");
  }
  return ImagePart{TRY(capture.event(frame.last_event)), TRY(existing_object(capture, *frame.image)), "color",
                   frame.mip, frame.layer};
}

Result<ImagePart> target_part(const Capture& capture, const Event& event, const Event& owner, const Args& args) {
  const std::vector<Target> targets = TRY(capture.targets_of(owner));
  if (targets.empty()) {
    return fail("event {} ({}) draws to no target; choose an image with --resource", std::to_underlying(owner.id),
                owner.name);
  }
  std::string slot = aspect_in(args);
  // A pass that draws only depth has nothing else to show.
  if (slot.empty()) slot = std::ranges::contains(targets, "color", &Target::slot) ? "color" : targets[0].slot;
  const bool chosen = args.has("color");
  const auto found = std::ranges::find_if(targets, [&](const Target& target) {
    return target.slot == slot && (!chosen || target.number == small_number(args, "color"));
  });
  if (found == targets.end()) {
    std::vector<std::string> flags;
    for (const Target& target : targets) {
      if (target.slot != "resolve")
        flags.push_back(target.slot == "color" ? std::format("--color {}", target.number) : "--" + target.slot);
    }
    flags.emplace_back("--resource");
    return fail("event {} ({}) has no such target; choose one with {}", std::to_underlying(owner.id), owner.name,
                joined(flags, " or "));
  }
  return ImagePart{
      event, TRY(existing_object(capture, found->image)), slot, found->mip, found->layer, std::nullopt, found->format};
}

// For an event outside any pass: the last one before it that has the target asked for.
Result<Event> earlier_owner(const Capture& capture, const Event& event, const Args& args) {
  const std::string slot = aspect_in(args).empty() ? "color" : aspect_in(args);
  if (const auto owner = TRY(capture.last_with_target(event.id, slot, small_number(args, "color"))))
    return capture.event(*owner);
  return fail("nothing up to event {} has such a {} target; choose a later event, or an image with --resource",
              std::to_underlying(event.id), slot);
}

Result<ImagePart> base_part(const Capture& capture, const Args& args) {
  const std::optional<Event> named = TRY(find_event(capture, args));
  if (!named && !args.has("resource") && aspect_in(args).empty())
    return frame_part(capture, TRY(find_frame(capture, args)));

  const Event event = named ? *named : TRY(capture.event(TRY(find_frame(capture, args)).last_event));
  if (args.has("resource")) return resource_part(capture, event, args);
  if (event.targets) return target_part(capture, event, event, args);
  if (named && event.kind == Kind::dispatch) {
    return fail("event {} is a dispatch, which has no targets; name an image with --resource",
                std::to_underlying(event.id));
  }
  if (event.kind == Kind::present && aspect_in(args).empty()) {
    const std::vector<Frame> frames = TRY(capture.frames()).items;
    const auto frame = std::ranges::lower_bound(frames, event.id, {}, &Frame::last_event);
    if (frame != frames.end()) return frame_part(capture, *frame);
  }
  const Event owner = TRY(earlier_owner(capture, event, args));
  // Without an event, the target is wanted as it was drawn, before its pass could discard it.
  if (!named && owner.kind == Kind::draw) return target_part(capture, owner, owner, args);
  return target_part(capture, event, owner, args);
}

}  // namespace

Params page_params() {
  return {{"limit", Type::integer, "N", "list at most this many"},
          {"offset", Type::integer, "N", "skip this many first"}};
}

Page page_in(const Args& args) {
  return {args.integer("offset").value_or(0), args.integer("limit")};
}

Params where_params() {
  return {{"event", Type::integer, "ID", "just after this event"},
          {"marker", Type::text, "GLOB", "after the last draw or dispatch under the last marker of this name or path"}};
}

Params what_params() {
  const auto small = [](std::string_view name, std::string_view help) {
    return Param{.name = name, .type = Type::integer, .value = "N", .help = help, .most = UINT16_MAX};
  };
  return {{"frame", Type::integer, "N", "at the end of this frame, by the program's count (default: the last)"},
          small("color", "this colour target (default: the first)"),
          {"depth", Type::flag, "", "the depth target, or a resource's depth"},
          {"stencil", Type::flag, "", "the stencil target, or a resource's stencil"},
          {"resource", Type::text, "ID|NAME", "any image or image view, instead of a target"},
          small("mip", "this mip level"),
          small("layer", "this array layer, or this slice of a 3D image"),
          small("sample", "this sample (default: the mean of a colour's samples, else the first)")};
}

Result<std::optional<Event>> find_event(const Capture& capture, const Args& args) {
  TRY(args.at_most_one({"event", "marker", "frame"}));
  if (const auto pattern = args.text("marker")) {
    const Event marker = TRY(find_marker(capture, *pattern));
    return TRY(capture.event(TRY(capture.last_work_in(marker)).value_or(marker.last.value_or(marker.id))));
  }
  const auto id = args.integer("event");
  if (!id) return std::nullopt;
  const Event event = TRY(capture.event(EventId{*id}));
  return event.kind != Kind::pass && event.last ? TRY(capture.event(*event.last)) : event;
}

Result<Event> find_work(const Capture& capture, const Args& args) {
  TRY(args.at_most_one({"event", "marker"}));
  Event scope{.id = EventId{1}, .name = "the capture", .last = TRY(capture.last_event())};
  if (const auto pattern = args.text("marker")) scope = TRY(find_marker(capture, *pattern));
  if (const auto id = args.integer("event")) scope = TRY(capture.event(EventId{*id}));
  if (is_work(scope)) return scope;
  if (scope.kind == Kind::pass) scope.last = TRY(capture.pass_at(scope.id)).value_or(Pass{}).last_event;
  if (const auto work = TRY(capture.last_work_in(scope))) return capture.event(*work);
  return fail("{} is no draw or dispatch and holds none; choose one from `gpuwhy events FILE --kind draw`", scope.name);
}

std::unexpected<Error> no_such_marker(std::string_view pattern) {
  return fail("no marker matches `{}`; list them with `gpuwhy events FILE --kind marker`", pattern);
}

Result<Object> find_object(const Capture& capture, const std::string& id_or_name,
                           std::initializer_list<std::string_view> types) {
  const std::string wanted = types.size() == 0 ? "object" : std::string(*types.begin());
  const std::string listing =
      types.size() == 0 ? "`gpuwhy objects`" : std::format("`gpuwhy objects FILE --type {}`", wanted);
  std::vector<Object> found;
  if (const auto id = parse_number<int64_t>(id_or_name)) {
    if (auto object = TRY(capture.object(ObjectId{*id}))) found.push_back(*std::move(object));
  }
  if (found.empty()) found = TRY(capture.objects(std::nullopt, id_or_name, {})).items;
  if (found.empty()) return fail("no {} has the id or name `{}`; list them with {}", wanted, id_or_name, listing);

  // Programs often give an image, its view and its memory one name, and leave a dead object's name to its successor.
  const auto prefer = [&](auto&& is_better) {
    if (std::ranges::any_of(found, is_better)) std::erase_if(found, std::not_fn(is_better));
  };
  prefer([&](const Object& one) { return std::ranges::contains(types, one.type); });
  prefer([&](const Object& one) { return one.name == id_or_name; });
  prefer([&](const Object& one) { return one.type == wanted; });
  prefer([&](const Object& one) { return one.destroyed != EventId{0}; });
  if (types.size() > 0 && !std::ranges::contains(types, found[0].type)) {
    return fail("{} is no {}; choose one from {}", label_of(found[0]), wanted, listing);
  }
  if (found.size() == 1) return found[0];
  return fail("{} objects are named `{}`; give the id of one: {}{}", found.size(), id_or_name,
              joined(found | std::views::take(most_names_suggested) | std::views::transform(label_of), ", "),
              found.size() > most_names_suggested ? ", ..." : "");
}

Result<void> check_exists(const Object& object, EventId event) {
  if (object.created > event) {
    return fail("{} is not created until event {}; choose a later event", label_of(object),
                std::to_underlying(*object.created));
  }
  if (object.destroyed == EventId{0})
    return fail("{} was destroyed before the capture; capture an earlier frame", label_of(object));
  if (object.destroyed && *object.destroyed <= event) {
    return fail("{} is destroyed at event {}; choose an earlier one with --event", label_of(object),
                std::to_underlying(*object.destroyed));
  }
  return {};
}

Result<Frame> find_frame(const Capture& capture, const Args& args) {
  const std::vector<Frame> frames = TRY(capture.frames()).items;
  if (frames.empty()) return Frame{.last_event = TRY(capture.last_event())};
  const std::optional<int64_t> number = args.integer("frame");
  if (!number) return frames.back();
  if (const auto found = std::ranges::find(frames, number, &Frame::number); found != frames.end()) return *found;
  return fail("frame {} is not in this capture; list those that are with `gpuwhy frames`", *number);
}

Result<ImagePart> find_image_part(const Capture& capture, const Args& args) {
  TRY(args.at_most_one({"color", "depth", "stencil"}));
  TRY(args.at_most_one({"color", "resource"}));
  ImagePart part = TRY(base_part(capture, args));
  TRY(check_exists(part.image, part.event.id));
  part.mip = small_number(args, "mip", part.mip);
  part.layer = small_number(args, "layer", part.layer);
  if (args.has("sample")) part.sample = small_number(args, "sample");

  const auto check = [&](std::string_view what, int64_t given, int64_t count) -> Result<void> {
    if (given < count) return {};
    return fail("{} has no {} {}; give --{} from 0 to {}", label_of(part.image), what, given, what, count - 1);
  };
  TRY(check("mip", part.mip, part.image.property("mips")));
  TRY(check("layer", part.layer,
            std::max(part.image.property("layers"), part.image.property("depth") >> std::min(part.mip, 31U))));
  TRY(check("sample", part.sample.value_or(0), part.image.property("samples")));
  return part;
}

std::string label_of(const Object& object) {
  const std::string label = std::format("{} {}", object.type, std::to_underlying(object.id));
  return object.name.empty() ? label : std::format("{} ({})", label, object.name);
}

}  // namespace gpuwhy::ops
