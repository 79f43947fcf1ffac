#include "compare/pixels.h"

#include "image/decode.h"
#include "image/encode.h"

namespace gpuwhy::compare {
namespace {

double texel_distance(const image::Texel& a, const image::Texel& b, size_t channels) {
  double largest = 0;
  for (size_t channel = 0; channel < channels; ++channel)
    largest = std::max(largest, gap_between(a[channel], b[channel]));
  return largest;
}

// Even the smallest change stands out: yellow, and redder as it grows.
void paint_change(uint8_t* rgb, double distance) {
  const auto faded = static_cast<uint8_t>(24 + (rgb[0] + rgb[1] + rgb[2]) / 8);
  const std::array<uint8_t, 3> colour =
      distance == 0
          ? std::array{faded, faded, faded}
          : std::array<uint8_t, 3>{255, static_cast<uint8_t>(224 * (1 - std::sqrt(std::min(distance, 1.0)))), 0};
  std::ranges::copy(colour, rgb);
}

}  // namespace

double gap_between(double a, double b) {
  if (a == b || (std::isnan(a) && std::isnan(b))) return 0;
  return std::isnan(a - b) ? INFINITY : std::abs(a - b);
}

Result<std::optional<image::Picture>> replayed_picture(Side& side, const capture::Frame& frame) {
  if (!frame.image) return std::nullopt;
  const Path path = side.scratch_file("picture");
  const Json read = TRY(side.run_job({{"job", "picture"},
                                      {"at", frame.last_event},
                                      {"resource", *frame.image},
                                      {"mip", frame.mip},
                                      {"layer", frame.layer},
                                      {"file", path.string()}}));
  if (read["undefined"] == true) return std::nullopt;
  const File file = TRY(File::open(path));
  image::Picture picture{read["format"].get<VkFormat>(), VK_IMAGE_ASPECT_COLOR_BIT, read["width"].get<uint32_t>(),
                         read["height"].get<uint32_t>(), Bytes(TRY(file.size()))};
  TRY(file.read_at(0, picture.bytes));
  return picture;
}

Result<std::optional<image::Picture>> browser_picture(Side& side, const capture::Frame& frame) {
  const Path path = side.scratch_file("browser.png");
  Json arguments{{"screenshot", true}, {"output", path.string()}};
  if (frame.number) arguments["frame"] = *frame.number;
  if (!side.ask("image", std::move(arguments))) return std::nullopt;
  const std::string png = TRY(read_file(path));
  return TRY(image::decode_png(text_bytes(png), UINT64_MAX)).picture;
}

Result<PixelChanges> compare_pixels(const Both<image::Picture>& pictures, bool opaque, bool wants_picture) {
  const auto& [a, b] = pictures;
  PixelChanges changes;
  if (wants_picture) changes.shown = TRY(image::as_shown(b, std::nullopt)).first;
  uint64_t count = 0;
  double largest = 0;
  Json first;
  std::array<uint32_t, 4> box{a.width, a.height, 0, 0};
  Both<std::vector<image::Texel>> rows{std::vector<image::Texel>(a.width), std::vector<image::Texel>(a.width)};
  const size_t row_bytes = a.bytes.size() / std::max(a.height, 1U);
  for (uint32_t y = 0; y < a.height; ++y) {
    const bool same =
        a.format == b.format && std::memcmp(&a.bytes[y * row_bytes], &b.bytes[y * row_bytes], row_bytes) == 0;
    if (same && !wants_picture) continue;
    for (const size_t side : both_sides) TRY(image::decode_row(pictures[side], y, rows[side]));
    for (uint32_t x = 0; x < a.width; ++x) {
      const double distance = texel_distance(rows[0][x], rows[1][x], opaque ? 3 : 4);
      if (wants_picture) paint_change(&changes.shown.bytes[3 * (size_t{y} * a.width + x)], distance);
      if (distance == 0) continue;
      if (count++ == 0) first = {x, y};
      largest = std::max(largest, distance);
      box = {std::min(box[0], x), std::min(box[1], y), std::max(box[2], x), y};
    }
  }
  changes.about = {{"width", a.width}, {"height", a.height}, {"changed", count}, {"largest", json_number(largest)},
                   {"first", first},   {"box", nullptr}};
  if (count > 0)
    changes.about["box"] = {
        {"x", box[0]}, {"y", box[1]}, {"width", box[2] - box[0] + 1}, {"height", box[3] - box[1] + 1}};
  return changes;
}

}  // namespace gpuwhy::compare
