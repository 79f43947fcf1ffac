#pragma once

// The part of an image that a command's flags choose, in the terms of its replay.

#include "base/text.h"
#include "ops/locate.h"
#include "replay/read.h"

namespace gpuwhy::ops {

// Such as "3,4". Nothing unless the text has just that many.
template <class Number, size_t Count>
std::optional<std::array<Number, Count>> parse_numbers(std::string_view text) {
  std::array<Number, Count> numbers{};
  for (size_t index = 0; index < Count; ++index) {
    const size_t end = index + 1 < Count ? text.find(',') : text.size();
    const auto number =
        end != std::string_view::npos ? parse_number<Number>(trimmed(text.substr(0, end))) : std::nullopt;
    if (!number) return std::nullopt;
    numbers[index] = *number;
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return numbers;
}

using Pixel = std::array<int64_t, 2>;
// That the argument of this name gives.
Result<Pixel> pixel_in(const Args& args, std::string_view name);

struct Spot {
  ImagePart part;
  replay::PictureRequest request;
};
// Fails for a pixel outside the image.
Result<Spot> find_spot(const Request& request, std::optional<Pixel> pixel);

// color, depth or stencil.
std::string_view name_of(VkImageAspectFlagBits aspect);
// A list in which NaN and the infinities are text.
Json json_numbers(std::span<const double> numbers);

}  // namespace gpuwhy::ops
