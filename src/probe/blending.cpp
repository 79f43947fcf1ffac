#include "probe/blending.h"

#include <cmath>

namespace gpuwhy::probe {
namespace {

using image::linear_to_srgb;
using image::Numeric;
using image::Texel;

constexpr size_t alpha = 3;
constexpr uint32_t all_channels = 15;

// The distance between neighbouring values of a channel, near this one.
double step_of(const image::FormatRow& format, const image::Channel& channel, double near) {
  switch (channel.numeric) {
    case Numeric::unorm:
    case Numeric::srgb: return 1 / (std::ldexp(1, channel.bits) - 1);
    case Numeric::snorm: return 1 / (std::ldexp(1, channel.bits - 1) - 1);
    case Numeric::sfloat:
    case Numeric::ufloat: {
      const bool small = channel.bits < 32;
      const int fraction = format.shared_exponent ? 8 : !small ? 23 : channel.bits == 16 ? 10 : channel.bits - 5;
      const int least = small ? -14 : -126;
      return std::ldexp(1, (std::isnormal(near) ? std::max(std::ilogb(near), least) : least) - fraction);
    }
    default: return 0;
  }
}

// Nothing if Vulkan leaves it to the device.
std::optional<double> stored(const image::FormatRow& format, const image::Channel& channel, double value) {
  const double range = std::ldexp(1, channel.bits);
  if (channel.numeric == Numeric::uint) return value >= 0 && value < range ? std::optional(value) : std::nullopt;
  if (channel.numeric == Numeric::sint)
    return value >= -range / 2 && value < range / 2 ? std::optional(value) : std::nullopt;
  if (channel.numeric == Numeric::sfloat || channel.numeric == Numeric::ufloat) {
    if (channel.numeric == Numeric::ufloat && value < 0) return 0;
    if (!std::isfinite(value)) return value;
    if (channel.bits < 32 && std::abs(value) > 64000) return std::nullopt;
    const double step = step_of(format, channel, value);
    return std::nearbyint(value / step) * step;
  }
  if (std::isnan(value)) return std::nullopt;
  value = std::clamp(value, channel.numeric == Numeric::snorm ? -1.0 : 0.0, 1.0);
  if (channel.numeric == Numeric::srgb && channel.slot != alpha) value = linear_to_srgb(value);
  const double steps = channel.numeric == Numeric::snorm ? range / 2 - 1 : range - 1;
  return std::nearbyint(value * steps) / steps;
}

bool needs_target(VkBlendFactor factor) {
  return factor == VK_BLEND_FACTOR_DST_COLOR || factor == VK_BLEND_FACTOR_ONE_MINUS_DST_COLOR ||
         factor == VK_BLEND_FACTOR_DST_ALPHA || factor == VK_BLEND_FACTOR_ONE_MINUS_DST_ALPHA ||
         factor == VK_BLEND_FACTOR_SRC_ALPHA_SATURATE;
}

struct Equation {
  Equation(const VkPipelineColorBlendAttachmentState& blend, size_t channel)
      : source(channel == alpha ? blend.srcAlphaBlendFactor : blend.srcColorBlendFactor),
        target(channel == alpha ? blend.dstAlphaBlendFactor : blend.dstColorBlendFactor),
        op(channel == alpha ? blend.alphaBlendOp : blend.colorBlendOp) {}

  VkBlendFactor source;
  VkBlendFactor target;
  VkBlendOp op;
};

}  // namespace

Blender::Blender(const FixedState& state, const DrawTarget& target)
    : state_(state), location_(target.location), format_(image::find_row(target.format, VK_IMAGE_ASPECT_COLOR_BIT)) {
  if (format_ == nullptr || target.number >= state.blends.size() || location_ == VK_ATTACHMENT_UNUSED) return;
  blend_ = state.blends[target.number];
  for (const image::Channel& channel : format_->channels()) mask_ |= blend_.colorWriteMask & (1U << channel.slot);
  const Numeric numeric = format_->layout.numeric;
  if (numeric == Numeric::uint || numeric == Numeric::sint || state.logic_op) blend_.blendEnable = VK_FALSE;
  const bool has_logic = numeric != Numeric::sfloat && numeric != Numeric::ufloat && numeric != Numeric::srgb;
  is_beyond_us_ = (has_logic && state.logic_op.value_or(VK_LOGIC_OP_COPY) != VK_LOGIC_OP_COPY) ||
                  (blend_.blendEnable != VK_FALSE && blend_.colorBlendOp > VK_BLEND_OP_MAX);
}

Texel Blender::clamped(Texel texel) const {
  const Numeric numeric = format_->layout.numeric;
  if (numeric != Numeric::unorm && numeric != Numeric::srgb && numeric != Numeric::snorm) return texel;
  for (double& channel : texel) channel = std::clamp(channel, numeric == Numeric::snorm ? -1.0 : 0.0, 1.0);
  return texel;
}

Blender::Source Blender::source(const ShaderValues& outputs, uint32_t index) const {
  Source result;
  for (uint32_t channel = 0; channel < 4; ++channel) {
    const ShaderScalar* scalar = at_location(outputs, location_, channel, index);
    if (scalar != nullptr) result.value[channel] = scalar->value;
    if (scalar == nullptr) result.unknown |= 1U << channel;
  }
  if (state_.alpha_to_one && index == 0) result.value[alpha] = 1;
  result.value = clamped(result.value);
  return result;
}

double Blender::factor(VkBlendFactor which, size_t channel, const Texel& first, const Texel& second,
                       const Texel& held) const {
  const std::array<float, 4>& given = state_.blend_constants;
  const Texel constants = clamped({given[0], given[1], given[2], given[3]});
  if (which == VK_BLEND_FACTOR_SRC_ALPHA_SATURATE)
    return channel == alpha ? 1 : std::min(first[alpha], 1 - held[alpha]);
  // The others come in pairs, of a value and one minus it.
  const std::array values{0.0,          first[channel],     held[channel],    first[alpha],
                          held[alpha],  constants[channel], constants[alpha], second[channel],
                          second[alpha]};
  const size_t number = which - (which > VK_BLEND_FACTOR_SRC_ALPHA_SATURATE ? 1 : 0);
  const double value = number / 2 < values.size() ? values[number / 2] : 0;
  return number % 2 == 0 ? value : 1 - value;
}

bool Blender::reads_target(const ShaderValues& outputs) const {
  if (is_beyond_us_) return true;
  if (blend_.blendEnable == VK_FALSE || mask_ == 0) return false;
  const Texel first = source(outputs, 0).value;
  const Texel second = source(outputs, 1).value;
  for (size_t channel = 0; channel < 4; ++channel) {
    const Equation equation(blend_, channel);
    if ((mask_ >> channel & 1) != 0 &&
        (equation.op >= VK_BLEND_OP_MIN || needs_target(equation.source) || needs_target(equation.target) ||
         factor(equation.target, channel, first, second, {}) != 0)) {
      return true;
    }
  }
  return false;
}

void Blender::write(const ShaderValues& outputs, DerivedColor& color) const {
  if (mask_ == 0) return;
  const Source first = source(outputs, 0);
  const Texel second = source(outputs, 1).value;
  const bool srgb = format_->layout.numeric == Numeric::srgb;
  Texel held = color.value;
  for (size_t channel = 0; srgb && channel < alpha; ++channel) held[channel] = image::srgb_to_linear(held[channel]);
  const bool blends = reads_target(outputs);
  uint32_t unknown = is_beyond_us_ ? all_channels : first.unknown | (blends ? color.unknown : 0);
  if (blend_.blendEnable != VK_FALSE && (unknown >> alpha & 1) != 0) unknown = all_channels;

  for (const image::Channel& channel : format_->channels()) {
    const size_t slot = channel.slot;
    if ((mask_ >> slot & 1) == 0) continue;
    double value = first.value[slot];
    double size = std::abs(value);
    if (blend_.blendEnable != VK_FALSE) {
      const Equation equation(blend_, slot);
      const double from_source = value * factor(equation.source, slot, first.value, second, held);
      const double from_target = held[slot] * factor(equation.target, slot, first.value, second, held);
      // Devices differ on whether zero times an infinity or a NaN is zero.
      if (std::isnan(from_source) != std::isnan(value) || (!blends && std::isnan(from_target))) unknown |= 1U << slot;
      size = std::max({size, std::abs(from_source), std::abs(held[slot])});
      value = equation.op == VK_BLEND_OP_ADD                ? from_source + from_target
              : equation.op == VK_BLEND_OP_SUBTRACT         ? from_source - from_target
              : equation.op == VK_BLEND_OP_REVERSE_SUBTRACT ? from_target - from_source
              : equation.op == VK_BLEND_OP_MIN              ? std::min(value, held[slot])
                                                            : std::max(value, held[slot]);
    }
    const std::optional<double> kept = stored(*format_, channel, value);
    color.value[slot] = kept.value_or(0);
    color.unknown = (color.unknown & ~(1U << slot)) | (kept ? unknown & (1U << slot) : 1U << slot);
    // Blending may round its factors and products as the target does. A shader that is compiled again may round
    // differently too.
    const double step = step_of(*format_, channel, size);
    const double own =
        step == 0 ? 0 : (blend_.blendEnable != VK_FALSE ? 2.01 : 1.01) * step + 1e-5 * std::min(size, 1e30);
    color.slack[slot] = (blends ? color.slack[slot] : 0) + own;
  }
}

}  // namespace gpuwhy::probe
