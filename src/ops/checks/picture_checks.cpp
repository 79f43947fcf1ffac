// A pixel against a value, and a picture against a reference.

#include <ranges>

#include "base/tool.h"
#include "compare/pixels.h"
#include "image/decode.h"
#include "image/format_table.h"
#include "ops/checks/blind_spots.h"
#include "ops/spot.h"
#include "webgpu/formats.h"

namespace gpuwhy::ops::checks {
namespace {

using compare::gap_between;
using image::Numeric;
using image::Texel;

// Seven digits are printed, and a distance that equals the tolerance must not fail by its rounding.
constexpr double rounding = 1e-6;
constexpr std::string_view is_undefined =
    "the program had discarded these contents or never wrote them, so they may be anything; choose an event inside the "
    "pass that draws them";

// Such as 0.5, or 128/255.
std::optional<double> fraction_in(std::string_view text) {
  const size_t slash = text.find('/');
  const std::optional<double> top = parse_number<double>(trimmed(text.substr(0, slash)));
  if (!top || slash == std::string_view::npos) return top;
  const std::optional<double> bottom = parse_number<double>(trimmed(text.substr(slash + 1)));
  return bottom > 0 ? std::optional(*top / *bottom) : std::nullopt;
}

Result<std::optional<double>> tolerance_in(const Args& args) {
  const std::optional<std::string> text = args.text("tolerance");
  const std::optional<double> tolerance = text ? fraction_in(*text) : std::nullopt;
  if (!text || (tolerance && *tolerance >= 0 && std::isfinite(*tolerance))) return tolerance;
  return fail("--tolerance cannot be `{}`; give how far a channel may be off, such as 0.01 or 2/255", *text);
}

std::string numbers_text(std::span<const double> numbers) {
  return joined(numbers | std::views::transform([](double number) { return std::format("{:.7g}", number); }), ", ");
}

// Such as "image 12 (Scene) after event 30 in Frame/Sky".
std::string place_in(Json& read) {
  Json& resource = read["resource"];
  std::string text = "the picture";
  if (resource["id"].is_number()) text = std::format("{} {}", resource.value("type", ""), resource["id"].dump());
  if (!resource.value("name", "").empty()) text += std::format(" ({})", resource.value("name", ""));
  if (read["event"].is_number()) text += " after event " + read["event"].dump();
  if (read["path"].is_string() && !read.value("path", "").empty()) text += " in " + read.value("path", "");
  return text;
}

// Nothing if the value has a wrong form.
std::optional<std::vector<double>> channels_in(std::string_view text) {
  std::vector<double> values;
  if (text.starts_with('#') && (text.size() == 7 || text.size() == 9)) {
    for (const char* digits = &text[1]; digits != text.end(); digits += 2) {
      uint8_t byte = 0;
      if (std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2) return std::nullopt;
      values.push_back(byte / 255.0);
    }
    return values;
  }
  for (const auto part : std::views::split(text, ',')) {
    const std::optional<double> value = fraction_in(std::string_view(part));
    if (!value) return std::nullopt;
    values.push_back(*value);
  }
  return values.empty() || values.size() > 4 ? std::nullopt : std::optional(values);
}

// Null for a compressed format, or a channel that the format lacks.
const image::Channel* channel_in(Json& read, size_t slot) {
  std::string_view name =
      read["format"].is_string() ? read["format"].get_ref<const std::string&>() : std::string_view();
  for (const webgpu::TextureFormat& format : webgpu::texture_formats()) {
    if (format.name == name) name = image::format_name(format.vulkan);
  }
  for (const image::FormatRow& row : image::format_table()) {
    if (row.name != name || name_of(row.aspect) != read.value("aspect", "color")) continue;
    const auto found = std::ranges::find(row.channels(), slot, &image::Channel::slot);
    if (found != row.channels().end()) return &*found;
  }
  return nullptr;
}

bool is_normalised(const image::Channel* channel) {
  return channel != nullptr && (channel->numeric == Numeric::unorm || channel->numeric == Numeric::srgb);
}

// How far storing a value in this channel may move it.
double half_step(const image::Channel* channel, double value) {
  if (channel == nullptr) return 0;
  if (is_normalised(channel)) return 0.5 / (std::ldexp(1, channel->bits) - 1);
  if (channel->numeric == Numeric::snorm) return 0.5 / (std::ldexp(1, channel->bits - 1) - 1);
  const bool is_float = channel->numeric == Numeric::sfloat || channel->numeric == Numeric::ufloat;
  if (!is_float || channel->bits > 16 || !std::isfinite(value)) return 0;
  // All the small floats have five bits of exponent.
  const int fraction_bits = channel->bits - (channel->numeric == Numeric::sfloat ? 6 : 5);
  return std::ldexp(0.5, std::max(std::ilogb(value), -14) - fraction_bits);
}

bool is_near(double found, double expected, const image::Channel* channel, std::optional<double> tolerance) {
  const bool is_whole = channel != nullptr && (channel->numeric == Numeric::uint || channel->numeric == Numeric::sint);
  const double slack = is_whole || !std::isfinite(expected) ? 0 : rounding * std::abs(expected);
  return gap_between(found, expected) <= tolerance.value_or(half_step(channel, expected)) * (1 + rounding) + slack;
}

// `--tolerance 2` is far more likely to mean two steps of a byte than to mean that anything will do.
Result<void> check_can_fail(std::optional<double> tolerance, bool is_zero_to_one) {
  if (!is_zero_to_one || tolerance.value_or(0) < 1) return {};
  return fail("these values run from 0 to 1, so --tolerance {0} would pass any; for steps of a byte, give {0}/255",
              tolerance.value_or(0));
}

bool runs_to_one(Json& read) {
  return is_normalised(channel_in(read, 0)) || read["aspect"] == "depth";
}

// A named event's picture is right even if the capture ends soon after it.
Result<Json> ask_picture(const Subject& subject, std::string_view verb, Json arguments, const Params& more = {}) {
  if (!subject.args.has("event") && !subject.args.has("marker")) TRY(check_whole(subject));
  return subject.ask(verb, std::move(arguments), picture_params() + more);
}

// What the replay's answer says against itself.
Verdict with_doubts(Verdict verdict, Json& read) {
  verdict.found["undefined"] = read["undefined"] == true;
  if (read["undefined"] == true) {
    verdict.passed = false;
    verdict.message += std::format(", but {}", is_undefined);
  }
  for (const Json& lack : read["capture_lacks"]) verdict.message += "; note: " + lack.get<std::string>();
  return verdict;
}

Result<Verdict> judge_pixel(const Subject& subject, const std::string& at, std::span<const double> expected,
                            std::optional<double> tolerance) {
  Json read = TRY(ask_picture(subject, "pixel", {{"at", at}}));
  std::vector<double> found;
  bool passed = true;
  for (size_t slot = 0; slot < expected.size(); ++slot) {
    const Json& value = read.at("value").at(slot);
    found.push_back(value.is_number() ? value.get<double>()
                                      : parse_number<double>(value.get<std::string>()).value_or(NAN));
    passed = passed && is_near(found.back(), expected[slot], channel_in(read, slot), tolerance);
  }
  Verdict verdict{passed,
                  std::format("pixel {} of {} is {}", at, place_in(read), numbers_text(found)),
                  {{"value", read["value"]}, {"event", read["event"]}}};
  if (!passed) verdict.message += ", not " + numbers_text(expected);
  if (!passed && is_normalised(channel_in(read, 0)) && std::ranges::max(expected) > 1)
    verdict.message += "; this format's values run from 0 to 1, so give a byte as 128/255 or in #RRGGBB";
  TRY(check_can_fail(tolerance, runs_to_one(read)));
  return with_doubts(std::move(verdict), read);
}

Result<Check> pixel_check(const std::string& text, std::optional<double> tolerance) {
  const size_t equals = std::min(text.find('='), text.size());
  const auto at = parse_numbers<uint32_t, 2>(std::string_view(text).substr(0, equals));
  const auto expected = channels_in(trimmed(std::string_view(text).substr(std::min(equals + 1, text.size()))));
  if (!at || !expected)
    return fail("--pixel cannot be `{}`; give a place and one to four values, such as 10,20=1,0.5,0", text);
  return Check{"pixel", "pixel " + text, [=](const Subject& subject) {
                 return judge_pixel(subject, std::format("{},{}", (*at)[0], (*at)[1]), *expected, tolerance);
               }};
}

// How many pixels may be beyond the tolerance.
struct Allowance {
  double amount = 0;
  bool is_percentage = false;

  [[nodiscard]] bool covers(uint64_t pixels, uint64_t all) const {
    return static_cast<double>(pixels) * (is_percentage ? 100 : 1) <=
           amount * (is_percentage ? static_cast<double>(all) : 1);
  }
};

Result<Allowance> allowance_in(const Args& args) {
  const std::string text = args.text("max_pixels").value_or("0");
  if (const auto count = parse_number<uint64_t>(text)) return Allowance{static_cast<double>(*count)};
  const auto share = text.ends_with('%') ? parse_number<double>(text.substr(0, text.size() - 1)) : std::nullopt;
  if (share && *share >= 0 && *share < 100) return Allowance{*share, true};
  return fail("--max-pixels cannot be `{}`; give a whole number, or a share below 100% such as 0.1%", text);
}

struct Mismatch {
  uint64_t pixels = 0;
  double largest = 0;
  std::array<uint32_t, 2> largest_at{};
  Texel found{};
  Texel expected{};
};

// A 16-bit PNG is compared with exact values, which it holds only clamped and rounded.
Result<Mismatch> mismatch_between(const image::Picture& found, const image::Picture& expected, size_t channels,
                                  double tolerance) {
  const bool is_wide = expected.format == VK_FORMAT_R16G16B16A16_UNORM;
  const double allowed = (tolerance + (is_wide ? 0.51 / UINT16_MAX : 0)) * (1 + rounding);
  std::vector<Texel> ours(found.width);
  std::vector<Texel> theirs(found.width);
  Mismatch mismatch;
  for (uint32_t y = 0; y < found.height; ++y) {
    TRY(image::decode_row(found, y, ours));
    TRY(image::decode_row(expected, y, theirs));
    for (uint32_t x = 0; x < found.width; ++x) {
      double gap = 0;
      for (size_t slot = 0; slot < channels; ++slot) {
        const double value = is_wide ? std::clamp(ours[x][slot], 0.0, 1.0) : ours[x][slot];
        gap = std::max(gap, gap_between(value, theirs[x][slot]));
      }
      mismatch.pixels += gap > allowed ? 1 : 0;
      if (gap > mismatch.largest) mismatch = {mismatch.pixels, gap, {x, y}, ours[x], theirs[x]};
    }
  }
  return mismatch;
}

Result<image::Decoded> decode_file(const Path& path, std::string_view bytes, uint64_t most_pixels) {
  return image::decode_picture(text_bytes(bytes), most_pixels).transform_error([&](const Error& error) {
    return Error{std::format("{} cannot be compared with, as {}", path.string(), error.message)};
  });
}

// Gives why the picture matches no PNG of 8 bits, if it does not.
Result<std::string> lost_in_png(const Subject& subject, Json& read) {
  const image::Channel* channel = channel_in(read, 0);
  const bool is_whole = channel != nullptr && (channel->numeric == Numeric::uint || channel->numeric == Numeric::sint);
  if (is_whole && channel->bits > 8 && !subject.args.has("range"))
    return fail("a PNG stretches whole numbers to fit, which hides changes; give --range, or compare with an EXR");
  for (Json& one : read["statistics"]) {
    if (one["nans"] > 0) return "; it holds NaNs, which a PNG shows as black (see `gpuwhy nan`)";
  }
  return "";
}

// By way of a file from `image`, so that what that command wrote is always an exact match.
Result<Verdict> judge_image(const Subject& subject, const Path& reference, double tolerance, Allowance allowance) {
  const std::string bytes = TRY(read_file(reference));
  const image::Picture shape = TRY(decode_file(reference, bytes, 0)).picture;
  const bool is_bytes = shape.format == VK_FORMAT_R8G8B8A8_UNORM;
  if (!is_bytes && subject.args.has("range"))
    return fail("--range is for a PNG of 8 bits, which {} is not; leave it out", reference.string());
  const TemporaryFolder folder = TRY(TemporaryFolder::beside(temporary_root() / "picture"));
  const Path written = folder.path() / (is_bytes ? "picture.png" : "picture.exr");
  Json read = TRY(
      ask_picture(subject, "image", {{"output", written.string()}, {"stats", is_bytes}}, {{"range"}, {"screenshot"}}));
  const image::Decoded found = TRY(decode_file(written, TRY(read_file(written)), UINT64_MAX));
  const auto [width, height] = std::pair(found.picture.width, found.picture.height);
  Verdict verdict{.found = {{"width", width}, {"height", height}, {"event", read["event"]}}};
  if (shape.width != width || shape.height != height) {
    verdict.message = std::format("{} is {}x{}, and {} is {}x{}", place_in(read), width, height, reference.string(),
                                  shape.width, shape.height);
    return verdict;
  }

  const uint64_t all = uint64_t{width} * height;
  TRY(check_can_fail(tolerance, is_bytes || shape.format == VK_FORMAT_R16G16B16A16_UNORM || runs_to_one(read)));
  if (allowance.covers(all, all))
    return fail("the picture has {} pixels, so --max-pixels would pass any; give fewer", all);
  const std::string lost = is_bytes ? TRY(lost_in_png(subject, read)) : "";
  const image::Decoded expected = TRY(decode_file(reference, bytes, all));
  const size_t channels = found.has_alpha && expected.has_alpha ? 4 : 3;
  const Mismatch mismatch = TRY(mismatch_between(found.picture, expected.picture, channels, tolerance));
  verdict.passed = allowance.covers(mismatch.pixels, all) && lost.empty();
  verdict.found.update({{"pixels", mismatch.pixels},
                        {"largest", json_number(mismatch.largest)},
                        {"largest_at", mismatch.largest > 0 ? Json(mismatch.largest_at) : Json()}});
  verdict.message = std::format("{} of the {} pixels of {} differ", mismatch.pixels, all, place_in(read));
  if (tolerance > 0) verdict.message += std::format(" by more than {:.4g}", tolerance);
  if (mismatch.largest > 0) {
    verdict.message += std::format("; the furthest is {},{}, which is {} and not {}", mismatch.largest_at[0],
                                   mismatch.largest_at[1], numbers_text(std::span(mismatch.found).first(channels)),
                                   numbers_text(std::span(mismatch.expected).first(channels)));
  }
  verdict.message += lost;
  return with_doubts(std::move(verdict), read);
}

}  // namespace

Params picture_params() {
  return where_params() + what_params();
}

Result<Checks> picture_checks(const Args& args) {
  const std::optional<double> tolerance = TRY(tolerance_in(args));
  const Allowance allowance = TRY(allowance_in(args));
  Checks checks;
  for (const std::string& text : args.texts("pixel")) checks.push_back(TRY(pixel_check(text, tolerance)));
  for (const std::string& pattern : args.texts("image")) {
    checks.push_back({"image", "image " + pattern, [=](const Subject& subject) {
                        return judge_image(subject, replaced(pattern, "{}", Path(subject.file).stem().string()),
                                           tolerance.value_or(0), allowance);
                      }});
  }
  // A flag that changes nothing would leave the user believing that something else was checked.
  for (const Param& param : picture_params() + Params{{"tolerance"}}) {
    if (checks.empty() && args.has(param.name) && param.name != "marker" && param.name != "frame")
      return fail("{} is for --pixel and --image; give one of those, or leave it out", param.spelling());
  }
  for (const Param& param : Params{{"max_pixels"}, {"range"}, {"screenshot"}}) {
    if (args.has(param.name) && !args.has("image"))
      return fail("{} is for --image; give that, or leave it out", param.spelling());
  }
  return checks;
}

}  // namespace gpuwhy::ops::checks
