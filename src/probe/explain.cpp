#include "probe/explain.h"

#include "probe/blending.h"
#include "probe/prober.h"
#include "probe/thread_search.h"

namespace gpuwhy::probe {
namespace {

using image::Texel;
using interpreter::Outcome;
using interpreter::Read;
using Kind = HistoryRow::Kind;
using Origin = Explanation::Origin;

constexpr size_t most_steps = 128;
// An input is followed only if its effect is this much of the first input's.
constexpr double least_share_of_first = 0.25;

Texel blend(const Blender& blender, uint32_t location, const Product& product, const Texel& held) {
  ShaderValues outputs;
  for (uint32_t component = 0; component < 4; ++component) {
    outputs.push_back({.location = location, .component = component, .value = product.value[component]});
    outputs.push_back({.location = location, .component = component, .index = 1, .value = product.second[component]});
  }
  DerivedColor color{held};
  blender.write(outputs, color);
  return color.value;
}

class Walk {
 public:
  Walk(replay::Replayer& replayer, capture::EventId last) : replayer_(replayer), last_(last) {}

  Result<Explanation> from(std::optional<Write> write) {
    while (write) {
      if (result_.steps.size() == most_steps) {
        stop(std::format("the limit of {} steps is reached; go on from the last with --event", most_steps));
        break;
      }
      result_.steps.push_back({write->site, write->row(), write->source});
      Result<std::optional<Write>> next = examine(*write);
      if (!next && !replayer_.is_sound()) return std::unexpected(next.error());
      last_ = before(write->row().event);
      write = next ? *std::move(next) : stop(next.error().message);
    }
    return std::move(result_);
  }

 private:
  using Next = Result<std::optional<Write>>;

  Cause& step() { return result_.steps.back(); }

  std::nullopt_t end_as(Origin origin) {
    result_.origin = origin;
    return std::nullopt;
  }

  std::nullopt_t stop(std::string obstacle) {
    result_.obstacle = std::move(obstacle);
    return end_as(Origin::unknown);
  }

  // What should have been drawn over it is the likely bug.
  Next end_blank(const Write& write, Origin origin) {
    if (!write.site.texel || last_ <= write.row().event) return end_as(origin);
    Result<History> since = pixel_history(replayer_, *write.site.texel, last_, write.row().event);
    if (!since && !replayer_.is_sound()) return std::unexpected(since.error());
    for (HistoryRow& row : std::move(since).value_or(History{}).rows) {
      if (!row.wrote()) result_.dropped.push_back(std::move(row));
    }
    return end_as(origin);
  }

  Next examine(const Write& write) {
    if (write.source) return last_writer(replayer_, *write.source, before(write.row().event));
    switch (write.row().kind) {
      case Kind::fragment: return examine_fragment(write);
      case Kind::storage: return examine_thread(write);
      case Kind::clear: return end_blank(write, Origin::clear);
      case Kind::host: return end_as(Origin::host);
      case Kind::dont_care: return end_blank(write, Origin::undefined);
      case Kind::unexplained: return stop("it changed at this event, which does not name it; memory may be aliased");
      default: return stop("what this command copies is not followed");
    }
  }

  Result<std::unique_ptr<ShaderRunner>> open(VkShaderStageFlagBits stage) {
    std::unique_ptr<ShaderRunner> runner = TRY(ShaderRunner::open(replayer_, step().row.event, stage));
    step().stage = runner->stage().name;
    step().shader = runner->stage().object;
    return runner;
  }

  Next examine_fragment(const Write& write) {
    const Fragment& fragment = *write.row().fragment;
    const replay::PictureRequest& spot = *write.site.texel;
    const bool is_color = spot.subresource.aspect == VK_IMAGE_ASPECT_COLOR_BIT;
    const auto depth = std::to_underlying(spv::BuiltIn::FragDepth);
    if (!is_color && (spot.subresource.aspect != VK_IMAGE_ASPECT_DEPTH_BIT || !at_built_in(fragment.outputs, depth)))
      return end_as(Origin::geometry);

    const std::unique_ptr<ShaderRunner> runner = TRY(open(VK_SHADER_STAGE_FRAGMENT_BIT));
    const std::shared_ptr<const DrawSetup> setup = TRY(Prober::of(replayer_).draw(write.row().event)).setup;
    const DrawTarget* target = setup->target_at(spot);
    if (target == nullptr) return stop("the draw's target cannot be told");
    const Subject subject = TRY(fragment_subject(*runner, *spot.pixel, write.row().layer, fragment.ordinal));
    const Outcome outcome = TRY(runner->run_untraced(subject));
    step().comparison = TRY(compare_fragment(*runner, subject, outcome, fragment));

    const auto made = [&](const Outcome& one) {
      return one.discarded ? std::nullopt : is_color ? product_at(one, target->location) : built_in_product(one, depth);
    };
    const std::optional<Product> product = made(outcome);
    if (!product && outcome.discarded) return stop(step().comparison.why);
    if (!product) return stop("the shader writes no output for this target, which leaves its value undefined");
    const Texel held = fragment.blended ? TRY(held_before(write)) : Texel{};
    const auto result = [&](const Product& one, const Texel& under) {
      return fragment.blended ? blend(Blender(setup->state, *target), target->location, one, under) : one.value;
    };
    const Measure measure = [&](const Outcome& one) {
      const std::optional<Product> other = made(one);
      return other ? std::optional(result(*other, held)) : fragment.blended ? std::optional(held) : std::nullopt;
    };
    step().influences = TRY(rank_inputs(*runner, subject, outcome, *product, measure));
    const Texel plain = result(*product, held);
    double own = distance(plain, {});
    if (fragment.blended) {
      const Texel alone = result(*product, {});
      Texel white = held;
      for (double& channel : white) channel = std::max(channel, 1.0);
      Input under{.kind = Input::Kind::target,
                  .site = write.site,
                  .value = {held.begin(), held.end()},
                  .effect = effect_of(plain, alone, result(*product, white)),
                  .not_finite = !all_finite(held)};
      own = std::min(own, distance(plain, held));
      step().influences.inputs.push_back(std::move(under));
      sort_by_rank(step().influences.inputs);
    }

    if (const Read* read = bringer_of(*product, outcome); read != nullptr && read->from == Read::From::input) {
      show(*runner, read->place);
      step().not_finite = product->not_finite;
      return examine_vertices(*runner, fragment, *setup, write.row().layer, read->location);
    }
    return go_on(*runner, *product, outcome, write, own);
  }

  Result<Texel> held_before(const Write& write) {
    for (const HistoryRow& row : std::views::reverse(write.rows) | std::views::drop(1)) {
      if (row.wrote() && row.after) return *row.after;
    }
    const replay::PictureRequest& spot = *write.site.texel;
    TRY(replayer_.seek(before(write.row().event), replay::Interest{spot.image, spot.subresource}));
    return image::texel_at(TRY(replay::read_picture(replayer_, spot)).picture, 0, 0);
  }

  Next examine_thread(const Write& write) {
    if (TRY(replayer_.capture().event(write.row().event)).kind != capture::Kind::dispatch)
      return stop("a shader of this draw stored it, and which of its invocations did is not known");
    const std::unique_ptr<ShaderRunner> runner = TRY(open(VK_SHADER_STAGE_COMPUTE_BIT));
    const std::optional<FoundThread> found = TRY(find_thread(*runner, write.site));
    if (!found) return stop("the thread that stored it was not found; try one with `gpuwhy debug --thread`");
    step().thread = found->thread;
    step().comparison = TRY(compare_thread(*runner, found->subject, found->outcome));
    const Product product = product_of(found->outcome.stores[found->store]);
    const Measure measure = [&](const Outcome& one) {
      return store_to(write.site, one, runner->host()).transform([&](size_t index) {
        return product_of(one.stores[index]).value;
      });
    };
    step().influences = TRY(rank_inputs(*runner, found->subject, found->outcome, product, measure));
    return go_on(*runner, product, found->outcome, write, distance(product.value, {}));
  }

  // For a varying that is NaN or infinite.
  Next examine_vertices(ShaderRunner& fragment_runner, const Fragment& fragment, const DrawSetup& setup, uint32_t layer,
                        uint32_t location) {
    constexpr VkShaderStageFlags others =
        VK_SHADER_STAGE_GEOMETRY_BIT | VK_SHADER_STAGE_TESSELLATION_EVALUATION_BIT | VK_SHADER_STAGE_MESH_BIT_EXT;
    if (fragment_runner.work().program->has_stage(others) || !fragment.primitive)
      return stop("it comes in as a varying, from a stage that is not interpreted; see it with `gpuwhy mesh`");
    const Cause of_fragment = step();
    const std::unique_ptr<ShaderRunner> runner =
        TRY(ShaderRunner::open(replayer_, of_fragment.row.event, VK_SHADER_STAGE_VERTEX_BIT));
    VertexFetch fetch = TRY(VertexFetch::open(replayer_, runner->work()));
    VertexNumber number{.draw = fragment.subdraw.value_or(0), .view = setup.pass.view_mask != 0 ? layer : 0};
    if (number.draw < fetch.draws().size() && fragment.instance)
      number.instance = *fragment.instance - fetch.draws()[number.draw].base_instance;
    for (const uint64_t corner : TRY(corners_of(fetch, number.draw, setup.state.topology, *fragment.primitive))) {
      number.vertex = corner;
      const VertexSubject vertex = TRY(vertex_subject(*runner, fetch, number));
      const Outcome outcome = TRY(runner->run_untraced(vertex.subject));
      const std::optional<Product> product = product_at(outcome, location);
      if (!product || !product->not_finite) continue;
      result_.steps.push_back({.site = of_fragment.site,
                               .row = of_fragment.row,
                               .stage = runner->stage().name,
                               .shader = runner->stage().object,
                               .vertex = number});
      const Measure measure = [&](const Outcome& one) {
        return product_at(one, location).transform([](const Product& made) { return made.value; });
      };
      step().influences = TRY(rank_inputs(*runner, vertex.subject, outcome, *product, measure));
      if (const Read* read = bringer_of(*product, outcome); read != nullptr && read->from == Read::From::input)
        add_attribute(*read, fetch, vertex.fetched);
      return go_on(*runner, *product, outcome, {of_fragment.site, {of_fragment.row}}, 0);
    }
    return stop("it comes in as a varying that is finite at each vertex, so interpolation made it: a w may be 0");
  }

  void add_attribute(const Read& read, const VertexFetch& fetch, const FetchedVertex& vertex) {
    for (size_t index = 0; index < vertex.values.size(); ++index) {
      const VertexAttribute& attribute = fetch.attributes()[index];
      const AttributeValue& value = vertex.values[index];
      if (attribute.location < read.location || all_finite(value.value)) continue;
      std::vector<Input>& inputs = step().influences.inputs;
      inputs.insert(inputs.begin(), {.kind = Input::Kind::buffer,
                                     .name = read.name,
                                     .place = read.place,
                                     .site = {{}, attribute.buffer, value.offset},
                                     .value = {value.value.begin(), value.value.end()},
                                     .not_finite = true});
      return;
    }
  }

  static const Read* bringer_of(const Product& product, const Outcome& outcome) {
    return product.not_finite && product.not_finite->read ? &outcome.reads[*product.not_finite->read] : nullptr;
  }

  void show(const ShaderRunner& runner, const interpreter::Place& place) {
    step().line = {place, runner.source_at(place)};
  }

  // Chooses among the ranked inputs. `own` is the size of what the shader itself gave to the result.
  Next go_on(const ShaderRunner& runner, const Product& product, const Outcome& outcome, const Write& write,
             double own) {
    step().not_finite = product.not_finite;
    step().caveats = outcome.caveats;
    show(runner, product.not_finite ? product.not_finite->place : product.place);
    if (product.not_finite && !product.not_finite->read) return end_as(Origin::not_finite);
    const std::vector<Input>& inputs = step().influences.inputs;
    if (bringer_of(product, outcome) != nullptr && (inputs.empty() || !inputs[0].not_finite))
      return end_as(Origin::given);

    const auto choose = [&](size_t index) {
      step().followed = index;
      if (inputs[index].kind != Input::Kind::target) show(runner, inputs[index].place);
    };
    std::optional<size_t> unwritten;
    for (size_t index = 0; index < inputs.size(); ++index) {
      const Input& input = inputs[index];
      // What lies under a fragment is followed only if it is the larger part.
      const double least = input.kind == Input::Kind::target ? own : least_share_of_result * own;
      const bool matters =
          input.effect > 0 && input.effect >= least && input.effect >= least_share_of_first * inputs[0].effect;
      if (input.kind == Input::Kind::unbound && index == 0 && input.effect > 0) {
        choose(index);
        return end_as(Origin::unbound);
      }
      if (input.kind == Input::Kind::unbound || !(matters || input.not_finite)) continue;
      std::optional<Write> next =
          TRY(input.kind == Input::Kind::target ? writer_before(replayer_, write)
                                                : last_writer(replayer_, input.site, before(write.row().event)));
      // A table or a mask may outrank the picture that it is applied to, so what this capture wrote comes first.
      if (next || input.not_finite) {
        choose(index);
        return next;
      }
      if (!unwritten) unwritten = index;
    }
    if (!unwritten) return end_as(Origin::computed);
    choose(*unwritten);
    return end_as(Origin::initial);
  }

  replay::Replayer& replayer_;
  capture::EventId last_;  // after which the site of the last step was read
  Explanation result_;
};

}  // namespace

std::string_view name_of(Origin origin) {
  constexpr auto names = std::to_array<std::string_view>(
      {"computed", "geometry", "not-finite", "given", "unbound", "initial", "clear", "host", "undefined", "unknown"});
  return names[std::to_underlying(origin)];
}

Result<Explanation> explain(replay::Replayer& replayer, const Site& site, capture::EventId last) {
  return Walk(replayer, last).from(TRY(last_writer(replayer, site, last)));
}

Result<Explanation> explain(replay::Replayer& replayer, Write write) {
  Walk walk(replayer, write.row().event);
  return walk.from(std::move(write));
}

}  // namespace gpuwhy::probe
