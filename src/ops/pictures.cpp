#include "ops/pictures.h"

#include "image/look.h"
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

Result<image::Look> look_in(const Args& args) {
  image::Look look{lower_case(args.text("channels").value_or("rgb")), args.has("gamma")};
  if (look.channels == "a" || (!look.channels.empty() && look.channels.find_first_not_of("rgb") == std::string::npos))
    return look;
  return fail("--channels cannot be `{}`; give some of r, g and b, such as rg, or a alone", look.channels);
}

Result<Json> histogram_of(const image::Picture& picture, std::optional<image::Range> wanted, const image::Look& look) {
  const image::Range range = wanted ? *wanted : TRY(image::range_of_values(picture, look));
  Json counts = Json::object();
  for (const image::Histogram& one : TRY(image::histograms_of(picture, range, look)))
    counts[std::string(1, "rgba"[one.slot])] = one.counts;
  return Json{{"range", {range.low, range.high}}, {"counts", std::move(counts)}};
}

// For a PNG that is more than the stored values in a range.
Result<image::Encoded> painted_png(const Request& request, const image::Picture& picture,
                                   std::optional<image::Range> range, const image::Look& look, Json& answer) {
  const Args& args = request.args;
  const bool is_plain = !args.has("channels") && !look.gamma;
  auto [shown, used] = is_plain || !range ? TRY(image::as_shown(picture, range)) : std::pair(image::Picture(), *range);
  if (!is_plain) shown = TRY(image::as_looked_at(picture, used, look));
  if (args.has("overlay")) answer["overlay"] = TRY(paint_overlay(request, picture, shown));
  if (const auto side = args.integer("max_size")) shown = image::shrunk_to(std::move(shown), *side);
  return image::Encoded{TRY(image::encode_png(shown)).bytes, used};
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
  if (output.empty() && ((!args.has("stats") && !args.has("histogram")) || args.has("overlay")))
    return fail("--output is missing; name the .png or .exr to write, or ask only for --stats");
  if (args.has("overlay") && type == ".exr")
    return fail("an EXR holds the values themselves; write an overlay to a PNG");
  TRY(args.at_most_one({"screenshot", "overlay"}));
  if (!output.empty() && type != ".png" && type != ".exr")
    return fail("{} is of no type that gpuwhy writes; end its name in .png or .exr", output.string());
  TRY(args.at_most_one({"range", "fit"}));
  std::optional<image::Range> range = TRY(range_in(args));
  const image::Look look = TRY(look_in(args));
  const bool is_painted = args.has("overlay") || args.has("channels") || look.gamma || args.has("max_size");
  if ((is_painted || args.has("fit")) && type == ".exr")
    return fail("an EXR holds the values themselves; write a PNG to change how they are shown");
  if (range && type == ".exr") return fail("an EXR holds the values themselves; leave out --range, or write a PNG");

  const Reading read = TRY(reader());
  Json answer{{"file", output.empty() ? Json() : Json(output.string())},
              {"width", read.picture.width},
              {"height", read.picture.height},
              {"range", nullptr}};
  answer.update(read.about);
  if (args.has("stats")) answer["statistics"] = TRY(statistics_of(read.picture, read.format));
  if (args.has("histogram")) answer["histogram"] = TRY(histogram_of(read.picture, range, look));
  if (args.has("fit")) range = TRY(image::range_of_values(read.picture, look));
  if (type == ".exr") {
    TRY(write_file(output, TRY(image::encode_exr(read.picture))));
  } else if (type == ".png") {
    // A window shows no alpha, and programs leave anything there.
    const image::Encoded png =
        TRY(is_painted ? painted_png(request, read.picture, range, look, answer)
                       : image::encode_png(read.picture, range, read.presented || args.has("opaque")));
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
