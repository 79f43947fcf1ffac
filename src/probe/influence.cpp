#include "probe/influence.h"

#include <set>

#include "probe/writers.h"

namespace gpuwhy::probe {
namespace {

using image::Texel;
using interpreter::Outcome;
using interpreter::Read;
using vulkan::ObjectId;

constexpr double white_share = 1.0 / 16;
constexpr size_t most_tried_atoms = 32;  // of one input
constexpr size_t most_givens = 32;
constexpr uint64_t most_trial_instructions = 60'000'000;
// An unbound texture that could change the result by less than this is not to blame.
constexpr double least_unbound_effect = white_share / 255;

// One texel, or one number in a buffer.
struct Atom {
  std::optional<TexelAddress> texel;
  uint64_t offset = 0;
  std::vector<double> value;
  double weight = 0;
  bool real = true;
  const Read* read = nullptr;
};

// All that was read of one resource.
struct Source {
  std::vector<Atom> atoms;
  std::map<std::pair<std::optional<TexelAddress>, uint64_t>, size_t> known;
  std::optional<double> open_depth;  // that hides nothing
  std::string problem;

  void add(Atom atom) {
    const auto [entry, added] = known.try_emplace({atom.texel, atom.offset}, atoms.size());
    if (added) return atoms.push_back(std::move(atom));
    atoms[entry->second].weight += atom.weight;
  }
};

class Ranking {
 public:
  Ranking(ShaderRunner& runner, const Subject& subject, const Outcome& outcome, const Measure& measure)
      : runner_(runner),
        subject_(subject),
        outcome_(outcome),
        measure_(measure),
        plain_(measure(outcome).value_or(Texel{})) {}

  Result<Influences> rank(const Product& product) {
    result_.complete = outcome_.reads_complete;
    if (product.not_finite && product.not_finite->read) culprit_ = &outcome_.reads[*product.not_finite->read];
    for (const uint32_t index : product.reads) TRY(sort_out(outcome_.reads[index]));
    TRY(find_numbers());
    for (auto& [resource, source] : sources_) {
      if (!source.atoms.empty()) result_.inputs.push_back(TRY(input_of(resource, source)));
    }
    TRY(unmask_weak_inputs());
    for (auto& [descriptor, input] : unbound_) {
      input.effect = white_share * distance(plain_, TRY(rerun({.stand_in = descriptor})));
      result_.inputs.push_back(input);
    }
    sort_by_rank(result_.inputs);
    return std::move(result_);
  }

 private:
  Result<void> sort_out(const Read& read) {
    WorkHost& host = runner_.host();
    const bool described = read.from == Read::From::image || read.from == Read::From::buffer;
    std::string problem = described ? host.problem_at(read.descriptor) : "";
    if (problem.empty() && read.sampler) problem = host.problem_at(*read.sampler);
    const BoundImage* bound = read.from == Read::From::image ? host.image_at(read.descriptor) : nullptr;
    if (bound != nullptr && !read.missing) {
      add_texels(read, *bound, problem);
      return {};
    }
    if (!problem.empty()) {
      unbound_.try_emplace(read.descriptor, Input{.kind = Input::Kind::unbound,
                                                  .name = read.name,
                                                  .place = read.place,
                                                  .value = read.value.flattened(),
                                                  .problem = problem});
      return {};
    }
    const bool in_memory = read.from == Read::From::buffer || read.from == Read::From::address;
    const ObjectId buffer = in_memory && !read.missing ? WorkHost::buffer_named(read.buffer) : ObjectId::none;
    if (buffer != ObjectId::none && (&read == culprit_ || TRY(was_computed(buffer)))) {
      buffer_reads_.push_back(&read);
    } else if (read.lane == subject_.invocation.lane && result_.givens.size() < most_givens &&
               !std::ranges::contains(result_.givens, read.name, &Read::name)) {
      result_.givens.push_back(read);
    }
    return {};
  }

  Result<bool> was_computed(ObjectId buffer) {
    const auto [entry, added] = computed_.try_emplace(buffer);
    if (added) entry->second = TRY(is_computed(runner_.replayer(), buffer, runner_.work().event));
    return entry->second;
  }

  void add_texels(const Read& read, const BoundImage& bound, const std::string& problem) {
    Source& source = sources_[bound.resource];
    if (!problem.empty()) source.problem = problem;
    if (bound.aspect == VK_IMAGE_ASPECT_DEPTH_BIT) source.open_depth = is_reversed(read) ? 0 : 1;
    for (const interpreter::Tap& tap : read.taps) {
      if (tap.border || tap.weight == 0) continue;
      source.add({bound.address_of(tap.place),
                  bound.is_buffer ? bound.offset_of(tap.place.x) : 0,
                  {tap.value.begin(), tap.value.end()},
                  std::abs(tap.weight),
                  true,
                  &read});
    }
  }

  bool is_reversed(const Read& read) {
    using Compare = interpreter::Sampler::Compare;
    const auto sampler =
        read.sampler ? runner_.host().bound_sampler(*read.sampler).value_or(std::nullopt) : std::nullopt;
    return sampler && (sampler->compare == Compare::greater || sampler->compare == Compare::greater_or_equal);
  }

  // A read may be of a whole structure, so the numbers are noted as another run asks for them.
  Result<void> find_numbers() {
    if (buffer_reads_.empty()) return {};
    const auto note = [&](ObjectId buffer, uint64_t offset, std::span<uint8_t> bytes) {
      const auto read = std::ranges::find_if(buffer_reads_, [&](const Read* one) {
        return WorkHost::buffer_named(one->buffer) == buffer && offset - one->offset < one->size;
      });
      if (read == buffer_reads_.end()) return;
      const double number = float_in(bytes);
      bool real = false;
      each_scalar((*read)->value, [&](const interpreter::Value& one) {
        real |= one.kind == interpreter::Value::Kind::real &&
                (one.real == number || (std::isnan(one.real) && std::isnan(number)));
      });
      uint64_t whole = 0;
      std::memcpy(&whole, bytes.data(), std::min(bytes.size(), sizeof whole));
      sources_[buffer].add({{}, offset, {real ? number : static_cast<double>(whole)}, 1, real, *read});
    };
    TRY(runner_.run_untraced(subject_, {.bytes = note}));
    return {};
  }

  Result<Texel> rerun(Alteration alteration) {
    if (spent_ > most_trial_instructions) {
      result_.complete = false;
      return plain_;
    }
    spent_ += outcome_.instructions;
    // A changed input may make a loop endless.
    Subject bounded = subject_;
    bounded.invocation.most_instructions = 8 * outcome_.instructions + 100'000;
    const Result<Outcome> other = runner_.run_untraced(std::move(bounded), std::move(alteration));
    if (!other && !runner_.replayer().is_sound()) return std::unexpected(other.error());
    return other ? measure_(*other).value_or(Texel{}) : plain_;
  }

  // With `only`, of that atom alone.
  Result<double> effect_of_changing(ObjectId resource, const Source& source, const Atom* only) {
    const auto changed_to = [&](double level) {
      const auto texel = [&](const TexelAddress& at, Texel& value) {
        if (at.image != resource || (only != nullptr && at != only->texel)) return;
        for (double& channel : value) channel = level > 0 && !source.open_depth ? std::max(channel, level) : level;
      };
      const auto bytes = [&](ObjectId buffer, uint64_t offset, std::span<uint8_t> number) {
        const auto known = source.known.find({std::nullopt, offset});
        if (buffer != resource || known == source.known.end() || (only != nullptr && offset != only->offset)) return;
        const Atom& atom = source.atoms[known->second];
        if (level == 0) std::ranges::fill(number, 0);
        const auto white = static_cast<float>(level);
        if (level > 0 && atom.real && number.size() == sizeof white && atom.value[0] < level)
          std::memcpy(number.data(), &white, sizeof white);
      };
      return rerun({texel, bytes});
    };
    if (source.open_depth) return distance(plain_, TRY(changed_to(*source.open_depth)));
    const Texel if_black = TRY(changed_to(0));
    return effect_of(plain_, if_black, TRY(changed_to(1)));
  }

  Result<Texel> with_black(const std::set<ObjectId>& resources) {
    const auto texel = [&](const TexelAddress& at, Texel& value) {
      if (resources.contains(at.image)) value = {};
    };
    const auto bytes = [&](ObjectId buffer, uint64_t offset, std::span<uint8_t> number) {
      if (resources.contains(buffer) && sources_[buffer].known.contains({std::nullopt, offset}))
        std::ranges::fill(number, 0);
    };
    return rerun({texel, bytes});
  }

  Result<void> unmask_weak_inputs() {
    const double least = least_share_of_result * distance(plain_, {});
    std::set<ObjectId> weak;
    for (const Input& input : result_.inputs) {
      if (input.effect < least && !sources_[input.site.resource()].open_depth) weak.insert(input.site.resource());
    }
    if (weak.size() < 2) return {};
    const Texel without_any = TRY(with_black(weak));
    if (distance(plain_, without_any) < least) return {};
    for (Input& input : result_.inputs) {
      std::set<ObjectId> others = weak;
      if (others.erase(input.site.resource()) == 0) continue;
      input.effect = std::max(input.effect, distance(TRY(with_black(others)), without_any));
    }
    return {};
  }

  // Among equals, the one in the middle, as that of a blur.
  Result<const Atom*> weightiest(ObjectId resource, Source& source) {
    std::array<double, 2> middle{};
    const auto count = static_cast<double>(source.atoms.size());
    for (const Atom& atom : source.atoms) {
      if (atom.texel) middle = {middle[0] + atom.texel->x / count, middle[1] + atom.texel->y / count};
    }
    std::vector<const Atom*> order;
    for (const Atom& atom : source.atoms) order.push_back(&atom);
    std::ranges::stable_sort(order, {}, [&](const Atom* atom) {
      const double away = atom->texel ? std::hypot(atom->texel->x - middle[0], atom->texel->y - middle[1]) : 0;
      return std::tuple(all_finite(atom->value), atom->read != culprit_, away);
    });
    if (order.size() == 1 || !all_finite(order[0]->value)) return order[0];
    if (order.size() > most_tried_atoms) {
      std::ranges::stable_sort(order, std::greater(), [](const Atom* atom) {
        return atom->weight * (white_share + std::abs(std::ranges::max(atom->value | std::views::take(3))));
      });
      order.resize(most_tried_atoms);
    }
    const Atom* best = order[0];
    double most = 0;
    for (const Atom* atom : order) {
      const double effect = TRY(effect_of_changing(resource, source, atom));
      if (effect > most * 1.001) std::tie(best, most) = std::pair(atom, effect);
    }
    return best;
  }

  Result<Input> input_of(ObjectId resource, Source& source) {
    const double effect = TRY(effect_of_changing(resource, source, nullptr));
    const Atom& atom = *TRY(weightiest(resource, source));
    const Result<vulkan::Image*> image = runner_.replayer().image(resource);
    Input input{.kind = image ? Input::Kind::image : Input::Kind::buffer,
                .name = atom.read->name,
                .place = atom.read->place,
                .site = {{}, resource, atom.offset},
                .value = atom.value,
                .count = source.atoms.size(),
                .effect = effect,
                .not_finite = !all_finite(atom.value),
                .problem = source.problem};
    if (image) input.site = {request_for(*atom.texel, (*image)->info.samples != VK_SAMPLE_COUNT_1_BIT)};
    return input;
  }

  ShaderRunner& runner_;
  const Subject& subject_;
  const Outcome& outcome_;
  const Measure& measure_;
  Texel plain_;
  const Read* culprit_ = nullptr;  // that brought a NaN or an infinity in
  std::map<ObjectId, Source> sources_;
  std::map<ObjectId, bool> computed_;
  std::map<interpreter::Descriptor, Input> unbound_;
  std::vector<const Read*> buffer_reads_;
  uint64_t spent_ = 0;
  Influences result_;
};

}  // namespace

double distance(const Texel& a, const Texel& b) {
  double largest = 0;
  for (size_t channel = 0; channel < 3; ++channel) {
    const double difference = std::abs(a[channel] - b[channel]);
    const bool one_is_finite = std::isfinite(a[channel]) || std::isfinite(b[channel]);
    largest = std::max(largest, std::isfinite(difference) ? difference : one_is_finite ? 1 : 0);
  }
  return largest;
}

double effect_of(const Texel& plain, const Texel& if_black, const Texel& if_white) {
  return distance(plain, if_black) + white_share * distance(plain, if_white);
}

void sort_by_rank(std::vector<Input>& inputs) {
  std::ranges::stable_sort(inputs, std::greater(), [](const Input& input) {
    return std::tuple(input.not_finite, input.kind == Input::Kind::unbound && input.effect >= least_unbound_effect,
                      input.effect);
  });
}

Result<Influences> rank_inputs(ShaderRunner& runner, const Subject& subject, const Outcome& outcome,
                               const Product& product, const Measure& measure) {
  return Ranking(runner, subject, outcome, measure).rank(product);
}

}  // namespace gpuwhy::probe
