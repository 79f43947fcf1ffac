// What an image holds at an event.

#include "ops/forms.h"
#include "ops/overlays.h"
#include "ops/pictures.h"
#include "ops/table.h"
#include "ops/workspace.h"

namespace gpuwhy::ops {
namespace {

using image::Picture;

Result<Reading> read_at_event(const Request& request, std::optional<Pixel> pixel) {
  const auto [part, wanted] = TRY(find_spot(request, pixel));
  replay::Replayer& replayer = *TRY(request.workspace->replayer(request.args));
  const vulkan::Image& image = *TRY(replayer.image(wanted.image));
  TRY(replayer.seek(part.event.id, replay::Interest{wanted.image, wanted.subresource}));
  replay::ReadPicture read = TRY(replay::read_picture(replayer, wanted));

  const VkImageAspectFlagBits aspect = wanted.subresource.aspect;
  const bool multisampled = image.info.samples != VK_SAMPLE_COUNT_1_BIT;
  Json about{{"event", part.event.id},
             {"path", part.event.path},
             {"resource", reference_to(part.image)},
             {"format", image::format_name(read.format)},
             {"aspect", name_of(aspect)},
             {"mip", part.mip},
             {"layer", part.layer},
             {"sample", read.is_mean   ? Json("mean")
                        : multisampled ? Json(part.sample.value_or(0))
                                       : Json()},
             {"undefined", read.undefined}};
  return Reading{std::move(read.picture), read.format, std::move(about),
                 image::aspect_layout(read.format, aspect).numeric == image::Numeric::srgb,
                 image.swapchain != vulkan::ObjectId::none || part.image.properties.contains("presented")};
}

Result<Reading> read_screenshot(const Request& request) {
  TRY(check_screenshot_flags(request.args));
  const capture::Capture& capture = request.workspace->capture();
  const capture::Frame frame = TRY(find_frame(capture, request.args));
  std::optional<Picture> picture = TRY(replay::produced_picture(capture, frame));
  if (!picture || !frame.image)
    return fail(
        "the capture holds no picture of this frame; leave out --screenshot, and name an image with --resource");
  const capture::Object shown = TRY(capture.object(*frame.image)).value_or(capture::Object{});
  Json about{{"event", frame.last_event},
             {"resource", reference_to(shown)},
             {"format", image::format_name(picture->format)},
             {"undefined", false}};
  const VkFormat format = picture->format;
  return Reading{.picture = *std::move(picture),
                 .format = format,
                 .about = std::move(about),
                 .presented = shown.properties.contains("swapchain") || shown.properties.contains("presented")};
}

Result<Answer> write_image(const Request& request) {
  return image_answer(request, [&] {
    return request.args.has("screenshot") ? read_screenshot(request) : read_at_event(request, std::nullopt);
  });
}

Result<Answer> read_pixel(const Request& request) {
  const Pixel at = TRY(pixel_in(request.args, "at"));
  Answer answer = TRY(pixel_answer({0, 0}, TRY(read_at_event(request, at))));
  answer.data["pixel"] = at;
  return answer;
}

// Those that change how a PNG shows the values.
Params look_params() {
  return {{"fit", Type::flag, "", "take the range from the least and greatest finite values"},
          {"channels", Type::text, "LETTERS", "show only some of r, g and b, or a; one alone is grey"},
          {"gamma", Type::flag, "", "apply the sRGB curve, as linear values need"},
          {.name = "max_size",
           .type = Type::integer,
           .value = "N",
           .help = "shrink a PNG until no side is longer than this",
           .least = 1,
           .most = INT32_MAX},
          {"histogram", Type::flag, "", "count the values in 128 bins over --range, or over all; needs no file"}};
}

}  // namespace

Operations picture_operations() {
  const Params choice =
      where_params() + what_params() +
      Params{{.name = "plane", .type = Type::integer, .value = "N", .help = "this plane of a YCbCr image", .most = 2}};
  return {
      {.name = "image",
       .summary = "Write a target or a texture, as it is after an event, to a PNG or an EXR",
       .details = "With no event, this is the frame's final image: what was presented, else the last draw's target. An "
                  "event may be in the middle of a pass. A PNG has 8 bits a channel and no gamma curve applied; an EXR "
                  "has the exact values.",
       .returns = "`file`, `width`, `height`, `range`, `overlay[]` (`name`, `color`, `pixels`), `statistics[]` "
                  "(`channel`, `min`, `max`, `mean`, `min_at`, `max_at`, `nans`, `infinities`, `first_not_finite`), "
                  "`histogram` (`range`, and `counts` by channel), "
                  "and the keys of `pixel` from `event` on",
       .needs = Needs::device,
       .params =
           Params{{.name = "output",
                   .type = Type::path,
                   .value = "FILE",
                   .help = "the .png or .exr to write",
                   .letter = 'o'},
                  {"screenshot", Type::flag, "", "the picture that the program itself produced, without replay"},
                  {"range", Type::text, "A,B", "the values that become black and white in a PNG"},
                  {"opaque", Type::flag, "", "leave alpha out of a PNG, as is always done for a swapchain's image"}} +
           look_params() + overlay_params() + choice,
       .handler = write_image},
      {.name = "pixel",
       .summary = "Read one pixel of a target or a texture after an event",
       .details =
           "Normalised formats give 0 to 1, and sRGB formats the stored value. Depth and stencil are the first number.",
       .returns =
           "`pixel`, `value` (four numbers), `linear` (for sRGB), `event`, `path`, `resource`, `format`, `aspect`, "
           "`mip`, `layer`, `sample`, `undefined` (the program had discarded the contents, or never written them)",
       .needs = Needs::device,
       .params = Params{{"at", Type::text, "X,Y", "a pixel, from the top left", true, true}} + choice,
       .handler = read_pixel},
  };
}

}  // namespace gpuwhy::ops
