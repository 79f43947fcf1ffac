#include "ops/pictures.h"

#include "image/encode.h"
#include "ops/overlays.h"

namespace gpuwhy::ops {
namespace {

Result<std::optional<image::Range>> range_in(const Args& args) {
  const std::optional<std::string> text = args.text("range");
  if (!text) return std::nullopt;
  const auto ends = parse_numbers<double, 2>(*text);
  if (ends && std::isfinite((*ends)[1] - (*ends)[0]) && (*ends)[0] != (*ends)[1])
    return image::Range{(*ends)[0], (*ends)[1]};
  return fail("--range cannot be `{}`; give two different numbers, such as 0,1", *text);
}

}  // namespace

Reading reading_of(image::Picture picture) {
  const VkFormat format = picture.format;
  const bool srgb = image::aspect_layout(format, picture.aspect).numeric == image::Numeric::srgb;
  return {std::move(picture), format, {}, srgb};
}

Result<void> check_screenshot_flags(const Args& args) {
  for (const std::string_view other :
       {"event", "marker", "color", "depth", "stencil", "resource", "mip", "layer", "sample", "plane"}) {
    TRY(args.at_most_one({"screenshot", other}));
  }
  return {};
}

Result<Answer> image_answer(const Request& request, const std::function<Result<Reading>()>& reader) {
  const Args& args = request.args;
  const Path output = args.text("output").value_or("");
  const std::string type = lower_case(output.extension().string());
  if (output.empty() && (!args.has("stats") || args.has("overlay")))
    return fail("--output is missing; name the .png or .exr to write, or ask only for --stats");
  if (args.has("overlay") && type == ".exr")
    return fail("an EXR holds the values themselves; write an overlay to a PNG");
  TRY(args.at_most_one({"screenshot", "overlay"}));
  if (!output.empty() && type != ".png" && type != ".exr")
    return fail("{} is of no type that gpuwhy writes; end its name in .png or .exr", output.string());
  const std::optional<image::Range> range = TRY(range_in(args));
  if (range && type == ".exr") return fail("an EXR holds the values themselves; leave out --range, or write a PNG");

  const Reading read = TRY(reader());
  Json answer{{"file", output.empty() ? Json() : Json(output.string())},
              {"width", read.picture.width},
              {"height", read.picture.height},
              {"range", nullptr}};
  answer.update(read.about);
  if (args.has("stats")) answer["statistics"] = TRY(statistics_of(read.picture, read.format));
  if (type == ".exr") {
    TRY(write_file(output, TRY(image::encode_exr(read.picture))));
  } else if (args.has("overlay")) {
    auto [shown, used] = TRY(image::as_shown(read.picture, range));
    answer["overlay"] = TRY(paint_overlay(request, read.picture, shown));
    answer["range"] = {used.low, used.high};
    TRY(write_file(output, TRY(image::encode_png(shown)).bytes));
  } else if (type == ".png") {
    // A window shows no alpha, and programs leave anything there.
    const image::Encoded png = TRY(image::encode_png(read.picture, range, read.presented || args.has("opaque")));
    answer["range"] = {png.range.low, png.range.high};
    TRY(write_file(output, png.bytes));
  }
  return Answer{answer};
}

Result<Answer> pixel_answer(Pixel at, const Reading& read) {
  const auto [x, y] = at;
  if (x < 0 || y < 0 || x >= read.picture.width || y >= read.picture.height)
    return fail("pixel {},{} is outside the picture; choose one from 0,0 to {},{}", x, y, read.picture.width - 1,
                read.picture.height - 1);
  const image::Texel texel = TRY(image::texel_at(read.picture, x, y));
  Json answer{{"pixel", at}, {"value", json_numbers(texel)}};
  if (read.srgb)
    answer["linear"] = {image::srgb_to_linear(texel[0]), image::srgb_to_linear(texel[1]),
                        image::srgb_to_linear(texel[2]), texel[3]};
  answer.update(read.about);
  return Answer{answer};
}

}  // namespace gpuwhy::ops
