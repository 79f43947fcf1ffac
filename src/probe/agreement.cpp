#include "probe/agreement.h"

#include "image/format_table.h"
#include "probe/products.h"

namespace gpuwhy::probe {
namespace {

using interpreter::Doubts;
using interpreter::Number;
using interpreter::Outcome;
using interpreter::Store;
using interpreter::Value;

constexpr uint32_t variations = 12;
// Over all variations, so that a slow invocation is not run many times.
constexpr uint64_t most_varied_instructions = 100'000'000;
constexpr double largest_match = 0.01;

// One scalar of a result.
struct Scalar {
  std::array<uint64_t, 4> key{};  // the same in another run
  size_t result = 0;              // its output or store
  std::string_view name;
  double cpu = 0;
  std::optional<double> gpu;
  bool same_bits = false;
  double relative = 0;  // tolerances, which are 0 for an integer
  double absolute = 0;
  Doubts doubts;
};
using Scalars = std::vector<Scalar>;
// Gives the scalars of the last run, with the device's values.
using Observe = std::function<Result<Scalars>(const Outcome&)>;

double relative_tolerance(uint32_t bits) {
  return bits == 16 ? 0x1p-9 : bits == 32 ? 0x1p-18 : 0x1p-44;
}

Scalars output_scalars(const Outcome& outcome, const ShaderValues& gpu) {
  Scalars all;
  for (size_t index = 0; index < outcome.outputs.size(); ++index) {
    const interpreter::Output& output = outcome.outputs[index];
    if (!output.written) continue;
    uint64_t element = 0;
    const auto add = [&](const Value& cpu, const ShaderScalar* theirs) {
      const uint64_t mask = cpu.bits < 64 ? (uint64_t{1} << cpu.bits) - 1 : UINT64_MAX;
      const bool real = cpu.kind == Value::Kind::real;
      all.push_back({.key = {index, element++},
                     .result = index,
                     .name = output.name,
                     .cpu = cpu.real,
                     .gpu = theirs != nullptr ? std::optional(theirs->value) : std::nullopt,
                     .same_bits = theirs != nullptr && ((cpu.raw ^ theirs->raw) & mask) == 0,
                     .relative = real ? relative_tolerance(cpu.bits) : 0,
                     .doubts = cpu.doubts});
    };
    if (output.built_in) {
      each_scalar(output.value, [&](const Value& one) { add(one, at_built_in(gpu, *output.built_in, element)); });
    } else {
      each_slot(output, [&](const Value& one, uint32_t location, uint32_t component) {
        add(one, at_location(gpu, location, component, output.index));
      });
    }
  }
  return all;
}

double number_in(uint64_t raw, uint32_t size, Number number) {
  const uint32_t unused = 64 - 8 * size;
  if (number == Number::sint) return static_cast<double>(static_cast<int64_t>(raw << unused) >> unused);
  if (number != Number::real) return static_cast<double>(raw << unused >> unused);
  if (size == 2) return static_cast<double>(std::bit_cast<_Float16>(static_cast<uint16_t>(raw)));
  return size == 4 ? std::bit_cast<float>(static_cast<uint32_t>(raw)) : std::bit_cast<double>(raw);
}

// Makes the value what a channel of this kind would hold, and widens the tolerance to its steps.
void fit_to(const image::Channel& channel, Scalar& scalar) {
  using image::Numeric;
  const bool is_signed = channel.numeric == Numeric::snorm;
  if (channel.numeric == Numeric::unorm || is_signed) {
    scalar.cpu = std::isnan(scalar.cpu) ? 0 : std::clamp(scalar.cpu, is_signed ? -1.0 : 0.0, 1.0);
    scalar.absolute = 1 / (std::ldexp(1, channel.bits - (is_signed ? 1 : 0)) - 1);
  } else if (channel.numeric == Numeric::ufloat || (channel.numeric == Numeric::sfloat && channel.bits == 16)) {
    if (channel.numeric == Numeric::ufloat && scalar.cpu < 0) scalar.cpu = 0;
    scalar.relative = std::ldexp(1, channel.bits == 16 ? -10 : 5 - channel.bits);
    scalar.absolute = 0x1p-14 * scalar.relative;
    // A device may round what is too large to infinity, or to the largest number.
    constexpr double large = 64000;
    if (std::abs(scalar.cpu) > large && std::abs(*scalar.gpu) > large)
      scalar.cpu = std::copysign(*scalar.gpu, scalar.cpu);
  }
}

Result<void> add_texel(const Store& store, const BoundImage& bound, Contents& after, Scalar scalar, Scalars& all) {
  const TexelAddress at = bound.address_of(store.texel);
  const std::optional<image::Texel> gpu = bound.is_buffer
                                              ? TRY(after.texel(bound.resource, bound.offset_of(at.x), bound.format))
                                              : TRY(after.texel(at)).value;
  const image::FormatRow* row = image::find_row(bound.format, VK_IMAGE_ASPECT_COLOR_BIT);
  if (!gpu || row == nullptr) return {};
  std::vector<const Value*> stored;
  each_scalar(store.value, [&](const Value& one) { stored.push_back(&one); });
  for (const image::Channel& channel : row->channels()) {
    if (channel.slot >= stored.size()) continue;
    const Value& cpu = *stored[channel.slot];
    scalar.key = {std::to_underlying(bound.resource), uint64_t{at.y} << 32 | at.x,
                  uint64_t{at.z + at.subresource.layer} << 32 | at.subresource.mip, at.sample * 4 + channel.slot};
    scalar.cpu = cpu.real;
    scalar.gpu = (*gpu)[channel.slot];
    scalar.relative = cpu.kind == Value::Kind::real ? relative_tolerance(cpu.bits) : 0;
    scalar.doubts = cpu.doubts;
    fit_to(channel, scalar);
    scalar.same_bits = scalar.cpu == scalar.gpu;
    all.push_back(scalar);
  }
  return {};
}

Result<Scalars> store_scalars(const Outcome& outcome, const WorkHost& host, Contents& after) {
  Scalars all;
  for (size_t index = 0; index < outcome.stores.size(); ++index) {
    const Store& store = outcome.stores[index];
    // What an atomic leaves is the work of all threads.
    if (store.overwritten || store.out_of_bounds || store.atomic) continue;
    Scalar scalar{.result = index, .name = store.name, .doubts = store.value.doubts};
    if (store.to == Store::To::image) {
      if (const BoundImage* bound = host.image_at(store.descriptor)) TRY(add_texel(store, *bound, after, scalar, all));
      continue;
    }
    for (const Store::Scalar& part : store.scalars) {
      std::array<uint8_t, 8> bytes{};
      const vulkan::ObjectId buffer = WorkHost::buffer_named(store.buffer);
      if (!TRY(after.read(buffer, part.offset, std::span(bytes).first(part.size)))) continue;
      const auto theirs = load<uint64_t>(bytes.data());
      scalar.key = {store.buffer, part.offset};
      scalar.cpu = number_in(part.raw, part.size, part.number);
      scalar.gpu = number_in(theirs, part.size, part.number);
      scalar.same_bits = (part.raw ^ theirs) << (64 - 8 * part.size) == 0;
      scalar.relative = part.number == Number::real ? relative_tolerance(8 * part.size) : 0;
      all.push_back(scalar);
    }
  }
  return all;
}

Agreement doubted_as(const Doubts& doubts) {
  return doubts.missing     ? Agreement::missing_data
         : doubts.undefined ? Agreement::undefined
         : doubts.scheduled ? Agreement::scheduled
                            : Agreement::different;
}

// What the variations make of one scalar.
struct Spread {
  void add(double value) {
    if (!std::isfinite(value)) {
      not_finite = true;
      return;
    }
    low = std::min(low, value);
    high = std::max(high, value);
  }
  // A few samples do not reach the ends of a range, so it is widened.
  [[nodiscard]] bool holds(double value, double tolerance) const {
    if (!std::isfinite(value)) return not_finite && low <= high;
    const double margin = high - low + tolerance;
    return low <= high && value >= low - margin && value <= high + margin;
  }

  double low = INFINITY;
  double high = -INFINITY;
  bool not_finite = false;
};

class Judge {
 public:
  Judge(ShaderRunner& runner, const Subject& subject, const Outcome& outcome, Observe observe)
      : runner_(runner), subject_(subject), outcome_(outcome), observe_(std::move(observe)) {}

  Result<GpuComparison> compare() {
    Scalars scalars = TRY(observe_(outcome_));
    std::erase_if(scalars, [](const Scalar& one) { return !one.gpu; });
    // An error in a small component comes from the large terms that it shares with the others.
    std::map<size_t, double> largest;
    for (const Scalar& one : scalars) {
      if (std::isfinite(one.cpu)) largest[one.result] = std::max(largest[one.result], std::abs(one.cpu));
    }
    GpuComparison comparison;
    std::optional<size_t> result;
    for (const Scalar& one : scalars) {
      // A component that the shader never wrote.
      if (one.doubts.undefined && one.cpu == 0 && std::ranges::any_of(scalars, [&](const Scalar& other) {
            return other.result == one.result && !other.doubts.undefined;
          })) {
        continue;
      }
      if (std::exchange(result, one.result) != one.result) comparison.values.push_back({std::string(one.name)});
      Compared& compared = comparison.values.back();
      compared.cpu.push_back(one.cpu);
      compared.gpu.push_back(*one.gpu);
      compared.agreement = std::max(compared.agreement, TRY(judge(one, largest[one.result])));
      comparison.agreement = std::max(comparison.agreement.value_or(Agreement::equal), compared.agreement);
    }
    return comparison;
  }

  // For when only one of the two has discarded the fragment.
  Result<Agreement> judge_discard() {
    if (outcome_.discard_doubts.any()) return doubted_as(outcome_.discard_doubts);
    TRY(vary());
    return discard_varies_ ? Agreement::unstable : Agreement::different;
  }

 private:
  Result<Agreement> judge(const Scalar& one, double magnitude) {
    const double gpu = *one.gpu;
    const bool real = one.relative > 0;
    if (one.same_bits || (real && (one.cpu == gpu || (std::isnan(one.cpu) && std::isnan(gpu)))))
      return Agreement::equal;
    const double scale = one.absolute > 0 ? std::abs(one.cpu) : magnitude;
    const double tolerance = real ? one.absolute + one.relative * scale + 0x1p-126 : 0;
    const double error = std::abs(one.cpu - gpu);
    if (real && std::isfinite(error) && error <= tolerance) return Agreement::rounding;
    if (one.doubts.any()) return doubted_as(one.doubts);
    TRY(vary());
    Spread spread = spreads_[one.key];
    spread.add(one.cpu);
    if (!spread.holds(gpu, tolerance)) return Agreement::different;
    return real && error <= largest_match * std::max(magnitude, 1.0) ? Agreement::precision : Agreement::unstable;
  }

  Result<void> vary() {
    if (std::exchange(varied_, true)) return {};
    Subject varied = subject_;
    for (uint32_t run = 1; run <= variations && run * outcome_.instructions <= most_varied_instructions; ++run) {
      varied.invocation.variation = run;
      varied.invocation.fine_derivatives = subject_.invocation.fine_derivatives != (run % 2 == 0);
      const Result<Outcome> other = runner_.run_untraced(varied);
      if (!other) continue;
      discard_varies_ |= other->discarded != outcome_.discarded;
      if (other->discarded) continue;
      for (const Scalar& one : TRY(observe_(*other))) spreads_[one.key].add(one.cpu);
    }
    // So that the host describes the plain run again.
    TRY(runner_.run_untraced(subject_));
    return {};
  }

  ShaderRunner& runner_;
  const Subject& subject_;
  const Outcome& outcome_;
  Observe observe_;
  std::map<std::array<uint64_t, 4>, Spread> spreads_;
  bool varied_ = false;
  bool discard_varies_ = false;
};

std::string_view reason_for(Agreement agreement) {
  switch (agreement) {
    case Agreement::equal: return "is identical";
    case Agreement::rounding: return "differs only by rounding";
    case Agreement::precision: return "differs by no more than the precision that Vulkan leaves to the device";
    case Agreement::unstable:
      return "differs, and errors of the size that Vulkan allows a device change it as much: the shader is unstable "
             "here";
    case Agreement::scheduled: return "differs, as it depends on the order in which invocations run";
    case Agreement::undefined: return "differs, as it follows from something that Vulkan leaves undefined";
    case Agreement::missing_data: return "differs, as it follows from data that is missing";
    default: return "differs for no known reason: a race, the driver's optimiser, or a fault of the interpreter";
  }
}

GpuComparison with_reason(GpuComparison comparison, std::string_view if_nothing) {
  if (!comparison.agreement) return {.why = std::string(if_nothing)};
  const auto worst = std::ranges::max_element(comparison.values, {}, &Compared::agreement);
  const bool named = *comparison.agreement != Agreement::equal && !worst->name.empty();
  comparison.why = std::format("{} {}", named ? worst->name : "the result", reason_for(*comparison.agreement));
  return comparison;
}

}  // namespace

std::string_view name_of(Agreement agreement) {
  constexpr auto names = std::to_array<std::string_view>(
      {"equal", "rounding", "precision", "unstable", "scheduled", "undefined", "missing-data", "different"});
  return names[std::to_underlying(agreement)];
}

Result<GpuComparison> compare_fragment(ShaderRunner& runner, const Subject& subject, const Outcome& outcome,
                                       const Fragment& gpu) {
  if (!gpu.shader_ran) return GpuComparison{.why = "the device ran no shader for this fragment"};
  Judge judge(runner, subject, outcome, [&](const Outcome& one) { return output_scalars(one, gpu.outputs); });
  if (outcome.discarded && gpu.shader_discarded) return GpuComparison{Agreement::equal, "both discard the fragment"};
  if (outcome.discarded == gpu.shader_discarded)
    return with_reason(TRY(judge.compare()), "the shader has no output to compare");
  const Agreement agreement = TRY(judge.judge_discard());
  return GpuComparison{agreement, std::format("only the {} discards the fragment; that decision {}",
                                              outcome.discarded ? "interpreter" : "GPU", reason_for(agreement))};
}

Result<GpuComparison> compare_vertex(ShaderRunner& runner, const Subject& subject, const Outcome& outcome,
                                     const ShaderValues& gpu) {
  Judge judge(runner, subject, outcome, [&](const Outcome& one) { return output_scalars(one, gpu); });
  return with_reason(TRY(judge.compare()), "the shader has no output to compare");
}

Result<GpuComparison> compare_thread(ShaderRunner& runner, const Subject& subject, const Outcome& outcome) {
  if (TRY(runner.is_skipped())) return GpuComparison{.why = "conditional rendering skips this dispatch on the GPU"};
  Contents after(runner.replayer(), runner.work().event);
  Judge judge(runner, subject, outcome, [&](const Outcome& one) { return store_scalars(one, runner.host(), after); });
  return with_reason(TRY(judge.compare()), outcome.stores.empty()
                                               ? "this thread stores nothing"
                                               : "all that this thread stores is atomic, overwritten or out of bounds");
}

}  // namespace gpuwhy::probe
