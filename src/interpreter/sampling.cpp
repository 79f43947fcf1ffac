#include "interpreter/sampling.h"

namespace gpuwhy::interpreter {
namespace {

using Address = Sampler::Address;
using Filter = Sampler::Filter;

// What a device may err by: Vulkan lets it estimate the scale, and hardware weighs texels in 8 bits.
constexpr double lod_error = 0.5;
constexpr double weight_error = 1.0 / 256;
constexpr double srgb_error = 0.0045;
constexpr double most_anisotropy = 16;

// For each face of a cube, the axes and signs of s, t and the major axis.
struct Face {
  std::array<uint32_t, 3> axis;
  Vector sign;

  [[nodiscard]] Vector project(const Vector& direction) const {
    return {sign[0] * direction[axis[0]], sign[1] * direction[axis[1]], sign[2] * direction[axis[2]]};
  }
};
constexpr std::array<Face, 6> faces{{{{2, 1, 0}, {-1, -1, 1}},
                                     {{2, 1, 0}, {1, -1, -1}},
                                     {{0, 2, 1}, {1, 1, 1}},
                                     {{0, 2, 1}, {1, -1, -1}},
                                     {{0, 1, 2}, {1, -1, 1}},
                                     {{0, 1, 2}, {-1, -1, -1}}}};

uint32_t face_towards(const Vector& direction) {
  const double x = std::fabs(direction[0]);
  const double y = std::fabs(direction[1]);
  const double z = std::fabs(direction[2]);
  const uint32_t axis = z >= x && z >= y ? 2 : y >= x ? 1 : 0;
  return axis * 2 + (direction[axis] < 0 ? 1 : 0);
}

// Outside 0 to size - 1 only for the border.
int64_t wrapped(int64_t at, int64_t size, Address mode) {
  const auto modulo = [](int64_t value, int64_t by) { return (value % by + by) % by; };
  const auto mirror = [](int64_t value) { return value >= 0 ? value : -1 - value; };
  switch (mode) {
    case Address::repeat: return modulo(at, size);
    case Address::mirrored_repeat: return size - 1 - mirror(modulo(at, 2 * size) - size);
    case Address::clamp_to_border: return at;
    case Address::mirror_clamp_to_edge: return std::min(mirror(at), size - 1);
    default: return std::clamp<int64_t>(at, 0, size - 1);
  }
}

bool passes(Sampler::Compare compare, double reference, double depth) {
  switch (compare) {
    case Sampler::Compare::never: return false;
    case Sampler::Compare::less: return reference < depth;
    case Sampler::Compare::equal: return reference == depth;
    case Sampler::Compare::less_or_equal: return reference <= depth;
    case Sampler::Compare::greater: return reference > depth;
    case Sampler::Compare::not_equal: return reference != depth;
    case Sampler::Compare::greater_or_equal: return reference >= depth;
    default: return true;
  }
}

class Finder {
 public:
  Finder(const ImageView& view, const Sampler& sampler, const Sampling& sampling, Variation variation)
      : view_(view), sampler_(sampler), at_(sampling), variation_(variation) {}

  Footprint find() {
    if (at_.cube) project_onto_face();
    const uint32_t layers = std::max(at_.cube ? view_.layers / 6 : view_.layers, 1U);
    layer_ = static_cast<uint32_t>(clamped(std::nearbyint(at_.layer), 0, layers - 1)) * (at_.cube ? 6 : 1);
    if (at_.gather) {
      gather();
      return std::move(found_);
    }

    choose_level();
    const Filter texel_filter = found_.lod <= 0 ? sampler_.magnify : sampler_.minify;
    const double lower = std::floor(found_.level);
    const double upper_share = found_.level - lower;
    for (uint32_t i = 0; i < probes_; ++i) {
      Vector centre = at_.coordinate;
      for (uint32_t axis = 0; axis < 3 && probes_ > 1; ++axis)
        centre[axis] += major_[axis] * ((i + 1.0) / (probes_ + 1) - 0.5);
      add_level(centre, static_cast<uint32_t>(lower), texel_filter, (1 - upper_share) / probes_);
      if (upper_share > 0) add_level(centre, static_cast<uint32_t>(lower) + 1, texel_filter, upper_share / probes_);
    }
    return std::move(found_);
  }

 private:
  void project_onto_face() {
    face_ = face_towards(at_.coordinate);
    const Vector on = faces[face_].project(at_.coordinate);
    for (Vector* derivative : {&at_.dx, &at_.dy}) {
      const Vector change = faces[face_].project(*derivative);
      for (uint32_t i = 0; i < 2; ++i) (*derivative)[i] = (change[i] * on[2] - on[i] * change[2]) / (2 * on[2] * on[2]);
    }
    at_.coordinate = {on[0] / on[2] / 2 + 0.5, on[1] / on[2] / 2 + 0.5, 0};
    at_.dimensions = 2;
  }

  [[nodiscard]] double scale_of(const Vector& derivative) const {
    double sum = 0;
    for (uint32_t axis = 0; axis < at_.dimensions; ++axis) sum += std::pow(derivative[axis] * view_.extent[axis], 2);
    return std::sqrt(sum);
  }

  // A pixel covers an ellipse of texels, whose axes the two derivatives seldom are. Turning the pixel's own axes until
  // the derivatives are at right angles makes them so.
  void take_axes_of_ellipse() {
    double dot = 0;
    for (uint32_t axis = 0; axis < at_.dimensions; ++axis)
      dot += at_.dx[axis] * at_.dy[axis] * std::pow(view_.extent[axis], 2);
    const double angle = std::atan2(2 * dot, std::pow(scale_of(at_.dx), 2) - std::pow(scale_of(at_.dy), 2)) / 2;
    if (!std::isfinite(angle)) return;
    for (uint32_t axis = 0; axis < 3; ++axis) {
      const double x = at_.dx[axis];
      at_.dx[axis] = x * std::cos(angle) + at_.dy[axis] * std::sin(angle);
      at_.dy[axis] = at_.dy[axis] * std::cos(angle) - x * std::sin(angle);
    }
  }

  void choose_level() {
    double base = at_.lod.value_or(0);
    if (!at_.lod) {
      if (sampler_.anisotropy > 1) take_axes_of_ellipse();
      const double x = scale_of(at_.dx);
      const double y = scale_of(at_.dy);
      const double longer = std::fmax(x, y);
      const double ratio = clamped(longer / std::fmin(x, y), 1, clamped(sampler_.anisotropy, 1, most_anisotropy));
      major_ = x > y ? at_.dx : at_.dy;
      // Vulkan leaves the whole scheme of anisotropic filtering open, and so how far apart the taps are.
      for (double& part : major_) part *= 1 - std::fabs(variation_.error(8));
      probes_ = static_cast<uint32_t>(std::ceil(ratio));
      if (variation_.chooses(Variation::more_anisotropic_taps)) probes_ = std::bit_ceil(probes_);
      base = std::log2(longer / ratio) + variation_.error(1) * lod_error;
    }
    found_.raw_lod = base + sampler_.bias + at_.bias;
    found_.lod =
        clamped(found_.raw_lod, std::fmax(sampler_.min_lod, at_.min_lod.value_or(-HUGE_VAL)), sampler_.max_lod);
    found_.level = clamped(found_.lod, 0, std::max(view_.levels, 1U) - 1);
    if (sampler_.mipmap == Filter::nearest) found_.level = std::fabs(std::ceil(found_.level + 0.5) - 1);
  }

  [[nodiscard]] double in_texels(const Vector& centre, uint32_t axis, uint32_t level) const {
    // Rounded as the device's product is, since that decides the texel at an edge.
    const double scaled = rounded(centre[axis] * (sampler_.unnormalized ? 1 : extent_at(view_, level)[axis]), 32);
    return (std::isfinite(scaled) ? scaled : 0) + variation_.error(2 + axis) * weight_error;
  }

  void add_level(const Vector& centre, uint32_t level, Filter texel_filter, double weight) {
    const bool linear = texel_filter == Filter::linear;
    Offset first{};
    Vector fraction{};
    for (uint32_t axis = 0; axis < at_.dimensions; ++axis) {
      const double position = in_texels(centre, axis, level) - (linear ? 0.5 : 0);
      first[axis] = to_integer(std::floor(position)) + at_.offset[axis];
      fraction[axis] = linear ? position - std::floor(position) : 0;
    }
    for (uint32_t corner = 0; corner < 1U << at_.dimensions; ++corner) {
      Offset texel = first;
      double share = weight;
      for (uint32_t axis = 0; axis < at_.dimensions; ++axis) {
        const bool far = (corner >> axis & 1) != 0;
        texel[axis] += far ? 1 : 0;
        share *= far ? fraction[axis] : 1 - fraction[axis];
      }
      if (share > 0) add_texel(texel, level, share, 0, linear);
    }
  }

  void gather() {
    constexpr std::array<Offset, 4> corners{{{0, 1, 0}, {1, 1, 0}, {1, 0, 0}, {0, 0, 0}}};
    for (uint32_t slot = 0; slot < 4; ++slot) {
      Offset texel = at_.gather_offsets ? (*at_.gather_offsets)[slot] : corners[slot];
      for (uint32_t axis = 0; axis < 2; ++axis)
        texel[axis] += to_integer(std::floor(in_texels(at_.coordinate, axis, 0) - 0.5)) + at_.offset[axis];
      add_texel(texel, 0, 1, slot, true);
    }
  }

  void add_texel(Offset texel, uint32_t level, double weight, uint32_t slot, bool linear) {
    const std::array<uint32_t, 3> extent = extent_at(view_, level);
    const bool seamless = at_.cube && sampler_.seamless;
    const auto inside = [&](uint32_t axis) { return std::clamp<int64_t>(texel[axis], 0, extent[axis] - 1); };
    uint32_t face = face_;
    bool border = false;
    if (seamless && linear) {
      const bool past_x = texel[0] != inside(0);
      const bool past_y = texel[1] != inside(1);
      if (past_x && past_y) {
        // Only three texels meet at a cube's corner, and their mean stands for the fourth.
        for (const Offset& meeting :
             {Offset{inside(0), inside(1), 0}, Offset{texel[0], inside(1), 0}, Offset{inside(0), texel[1], 0}})
          add_texel(meeting, level, weight / 3, slot, linear);
        return;
      }
      if (past_x || past_y) face = cross_edge(texel, extent[0]);
    }
    for (uint32_t axis = 0; axis < at_.dimensions; ++axis) {
      texel[axis] = wrapped(texel[axis], extent[axis], seamless ? Address::clamp_to_edge : sampler_.address[axis]);
      border |= texel[axis] != inside(axis);
    }

    const TexelPlace place{.x = static_cast<uint32_t>(inside(0)),
                           .y = static_cast<uint32_t>(inside(1)),
                           .z = static_cast<uint32_t>(inside(2)),
                           .layer = std::min(layer_ + face, std::max(view_.layers, 1U) - 1),
                           .level = level};
    for (Footprint::Part& part : found_.parts) {
      if (part.tap.place != place || part.tap.border != border || part.slot != slot) continue;
      part.tap.weight += weight;
      return;
    }
    Tap tap{.place = place, .weight = weight, .border = border};
    for (uint32_t i = 0; i < 4 && border; ++i) tap.value[i] = i < view_.channels ? sampler_.border[i] : i == 3 ? 1 : 0;
    found_.parts.push_back({.tap = tap, .slot = slot});
  }

  // Moves a texel that lies just past an edge to the face on the other side, which it returns.
  uint32_t cross_edge(Offset& texel, double size) const {
    const Face& from = faces[face_];
    Vector direction{};
    for (uint32_t i = 0; i < 3; ++i)
      direction[from.axis[i]] = from.sign[i] * (i == 2 ? 1 : (2 * static_cast<double>(texel[i]) + 1) / size - 1);
    const uint32_t face = face_towards(direction);
    const Vector on = faces[face].project(direction);
    for (uint32_t i = 0; i < 2; ++i) texel[i] = to_integer(std::floor((on[i] / on[2] + 1) / 2 * size));
    return face;
  }

  const ImageView& view_;
  const Sampler& sampler_;
  Sampling at_;
  Variation variation_;
  Footprint found_;
  uint32_t face_ = 0;
  uint32_t layer_ = 0;
  uint32_t probes_ = 1;  // along `major_`, for anisotropy
  Vector major_{};
};

}  // namespace

bool lod_matters(const ImageView& view, const Sampler& sampler) {
  const bool has_levels = view.levels > 1 && sampler.max_lod > sampler.min_lod;
  return has_levels || sampler.minify != sampler.magnify || sampler.anisotropy > 1;
}

std::array<uint32_t, 3> extent_at(const ImageView& view, uint64_t level) {
  std::array<uint32_t, 3> extent = view.extent;
  for (uint32_t& size : extent) size = std::max(level < 32 ? size >> level : 0, 1U);
  return extent;
}

Texel swizzled(const ImageView& view, const Texel& texel) {
  // Identity, zero, one, then the channels.
  Texel result{};
  for (uint32_t i = 0; i < 4; ++i) {
    const uint8_t from = view.swizzle[i];
    result[i] = from == 0 ? texel[i] : from <= 2 ? from - 1 : texel[(from - 3) % 4];
  }
  return result;
}

Footprint find_footprint(const ImageView& view, const Sampler& sampler, const Sampling& sampling, Variation variation) {
  return Finder(view, sampler, sampling, variation).find();
}

Texel filter(const ImageView& view, const Sampler& sampler, const Sampling& sampling, const Footprint& footprint,
             Variation variation) {
  Texel result{};
  bool first = true;
  for (const auto& [tap, slot] : footprint.parts) {
    Texel texel = swizzled(view, tap.value);
    if (sampling.reference) {
      const double reference = view.fixed_point ? clamped(*sampling.reference, 0, 1) : *sampling.reference;
      const double depth = rounded(tap.value[0], 32);
      texel.fill(passes(sampler.compare.value_or(Sampler::Compare::never), reference, depth) ? 1 : 0);
    }
    if (sampling.gather) {
      result[slot] += tap.weight * texel[*sampling.gather % 4];
      continue;
    }
    for (uint32_t i = 0; i < 4; ++i) {
      switch (sampler.reduction) {
        case Sampler::Reduction::average: result[i] += tap.weight * texel[i]; break;
        case Sampler::Reduction::min: result[i] = first ? texel[i] : std::fmin(result[i], texel[i]); break;
        case Sampler::Reduction::max: result[i] = first ? texel[i] : std::fmax(result[i], texel[i]); break;
      }
    }
    first = false;
  }

  // A device need only decode sRGB to within half a stored step, which is about 0.45% of the value's square root.
  for (uint32_t i = 0; i < 3 && variation && view.srgb; ++i)
    result[i] += variation.error(5 + i) * srgb_error * std::sqrt(std::fabs(result[i]));
  // A device may filter 8-bit texels in 8 bits. Where all the texels agree, so does the result.
  if (variation && view.fixed_point && !sampling.gather && !sampling.reference) {
    for (uint32_t i = 0; i < 4; ++i)
      if (std::fabs(result[i] - swizzled(view, footprint.parts.at(0).tap.value)[i]) > 1e-9)
        result[i] += variation.error(5 + i) * 2 * weight_error;
  }
  return result;
}

}  // namespace gpuwhy::interpreter
