#include "trim/dependencies.h"

#include <ranges>

#include "probe/contents.h"
#include "probe/transfers.h"
#include "probe/writers.h"
#include "trim/draw_questions.h"

namespace gpuwhy::trim {
namespace {

using namespace vulkan;
using analysis::How;
using analysis::Use;
using Because = Dependencies::Reason::Kind;

// Every bindless draw may use every texture.
constexpr uint64_t most_uses_seen = 100'000'000;

bool is_drawing(How how) {
  return how == How::target || how == How::depth || how == How::stencil;
}

bool reads_contents(const Use& use) {
  constexpr std::array others{How::sampler, How::pipeline, How::shader, How::descriptor_set, How::load};
  const bool reads = use.access == analysis::Access::read || use.access == analysis::Access::read_write;
  return reads && !std::ranges::contains(others, use.how);
}

How how_drawn(VkImageAspectFlagBits aspect) {
  return aspect == VK_IMAGE_ASPECT_DEPTH_BIT     ? How::depth
         : aspect == VK_IMAGE_ASPECT_STENCIL_BIT ? How::stencil
                                                 : How::target;
}

bool is_read_before_rasterising(const analysis::Program& program, const Use& use) {
  return std::ranges::any_of(program.stages, [&](const analysis::Stage& stage) {
    if (stage.bit == VK_SHADER_STAGE_FRAGMENT_BIT) return false;
    return !*stage.interface || std::ranges::any_of((*stage.interface)->bindings, [&](const spirv::UsedBinding& used) {
      return used.declared.set == use.set && used.declared.binding == use.binding;
    });
  });
}

// Whether a fragment that passes leaves nothing of what the target held.
bool replaces_colour(const probe::DrawSetup& setup, const probe::DrawTarget& target) {
  const probe::FixedState& state = setup.state;
  if (target.aspect != VK_IMAGE_ASPECT_COLOR_BIT || target.number >= state.blends.size()) return false;
  const VkPipelineColorBlendAttachmentState& blend = state.blends[target.number];
  return blend.blendEnable == VK_FALSE && blend.colorWriteMask == 0xf && !state.logic_op && state.samples == 1 &&
         setup.pass.layers == 1 && setup.pass.view_mask == 0;
}

class BackwardWalk {
 public:
  BackwardWalk(replay::Replayer& replayer, const analysis::UseIndex& uses, EventId first, Precision precision)
      : replayer_(replayer),
        prober_(probe::Prober::of(replayer)),
        uses_(uses),
        questions_(replayer, first),
        first_(first),
        precision_(precision) {}

  Result<Dependencies> from(const replay::PictureRequest& spot, EventId last) {
    const Plane plane = Plane::of(spot);
    event_ = EventId{std::to_underlying(last) + 1};
    demand(plane, Area::of({spot.pixel->x, spot.pixel->y}));
    demands_[plane].reader = EventId{0};
    while (!writers_.empty()) {
      const auto next = writers_.extract(std::prev(writers_.end()));
      event_ = next.key();
      TRY(examine(next.mapped()));
      if (uses_seen_ > most_uses_seen) return fail("its draws may use too many resources to follow each");
      if (std::to_underlying(event_) % 256 == 0) replayer_.report_progress("");
    }
    return std::move(found_);
  }

 private:
  // A plane in demand, as one of a pass's targets.
  struct Match {
    Plane plane;
    Demand* demand;
    probe::DrawTarget target;
    uint32_t layer;
  };

  // Gives whether any event before this one writes it. What the host writes is kept with the resource.
  bool watch(ObjectId resource) {
    const auto [first, added] = first_writers_.try_emplace(resource, analysis::never);
    if (added) {
      const std::array objects{analysis::stored_id(resource)};
      const auto by_device = [](const Use& use) { return probe::writes(use) && use.how != How::host_write; };
      const analysis::UseStream next = uses_.of_objects(objects, by_device).next;
      for (auto one = next(); one && one->event < event_; one = next(), ++uses_seen_) {
        if (one->event < first_) continue;
        first->second = std::min(first->second, one->event);
        writers_[one->event].push_back(one->use);
      }
    }
    return first->second < event_;
  }

  void demand(const Plane& plane, const Area& area) {
    if (!watch(plane.image)) return;
    Demand& one = demands_[plane];
    one.area.add(area);
    one.reader = event_;
  }

  // With no area, all of each plane.
  void demand_view(const Use& use, const Image& image, const Area* area = nullptr) {
    const auto* view = prober_.catalog().objects.find<ImageView>(analysis::vulkan_id(use.via));
    image.for_each(view != nullptr ? view->range : image.whole(), [&](const Subresource& at) {
      const VkExtent3D extent = image.extent_of(at);
      for (uint32_t slice = 0; slice < extent.depth; ++slice)
        demand({image.id, at, slice}, area != nullptr ? *area : Area{{{}, {extent.width, extent.height}}});
    });
  }

  [[nodiscard]] bool is_all_demanded(const Image& image) const {
    return image.info.extent.depth == 1 &&
           std::ranges::all_of(image.subresources(image.whole()), [&](const Subresource& at) {
             const auto found = demands_.find({image.id, at});
             const VkExtent3D extent = image.extent_of(at);
             return found != demands_.end() && !found->second.area.is_exact() &&
                    holds(found->second.area.box, {{}, {extent.width, extent.height}});
           });
  }

  const Image* image_of(const Use& use) {
    return prober_.catalog().objects.find<Image>(analysis::vulkan_id(use.resource));
  }

  // Visits the images that the event reads and an earlier one writes. All else is wholly in demand.
  Result<void> each_input(const std::function<void(const Use&, const Image&)>& visit) {
    const analysis::UseStream next = uses_.of_events(event_, event_);
    for (auto one = next(); one; one = next(), ++uses_seen_) {
      const Use& use = *one->use;
      const ObjectId id = analysis::vulkan_id(use.resource);
      if (!reads_contents(use) || !watch(id)) continue;
      if (use.how == How::query)
        return fail("event {} copies the results of queries, which any draw may change", std::to_underlying(event_));
      const Image* image = image_of(use);
      if (image != nullptr) visit(use, *image);
      if (image == nullptr) wholes_[id] = event_;
    }
    return {};
  }

  void keep(Because kind, ObjectId resource, EventId reader) {
    found_.events.try_emplace(event_, kind, resource, reader);
  }

  void note_widening(const Image& image, std::string why) {
    if (precision_ == Precision::texels && widened_.insert(image.id).second)
      found_.widenings.push_back({event_, image.id, std::move(why)});
  }

  auto planes_of(ObjectId image) {
    const Subresource least{VkImageAspectFlagBits{}};
    return std::ranges::subrange(demands_.lower_bound({image, least}),
                                 demands_.lower_bound({ObjectId{std::to_underlying(image) + 1}, least})) |
           std::views::filter([](const auto& one) { return !one.second.area.empty(); });
  }

  void add_matches(const probe::PassShape& shape, const probe::DrawTarget& target, std::vector<Match>& matches) {
    for (auto& [plane, demand] : planes_of(target.image)) {
      if (const auto layer = shape.layer_of(target, plane.at())) matches.push_back({plane, &demand, target, *layer});
    }
  }

  Result<void> examine(const std::vector<const Use*>& writes) {
    const replay::Survey& survey = *TRY(replayer_.survey());
    const auto position = static_cast<replay::Position>(event_);
    const replay::SurveyedPass* pass = survey.pass_cut_at(position - 1);
    if (pass == nullptr) pass = survey.pass_cut_at(position);
    bool draws = false;
    bool by_pass = false;
    for (const Use* use : writes) {
      const ObjectId id = analysis::vulkan_id(use->resource);
      const bool clears_or_resolves = use->how == How::clear || use->how == How::resolve;
      if (is_drawing(use->how) || (clears_or_resolves && pass != nullptr)) {
        (clears_or_resolves ? by_pass : draws) = true;
      } else if (const auto whole = wholes_.find(id); whole != wholes_.end()) {
        return keep_wholly(*use, whole->second);
      } else if (clears_or_resolves || use->how == How::copy_destination) {
        return examine_transfer(*use);
      } else if (auto planes = planes_of(id); !planes.empty()) {
        return keep_wholly(*use, planes.front().second.reader);
      }
    }
    if (by_pass) return examine_pass_writes(*TRY(prober_.plan_of(*pass)));
    return draws ? examine_draw(writes) : Result<void>{};
  }

  // For what writes we know not where.
  Result<void> keep_wholly(const Use& write, EventId reader) {
    keep(write.how == How::copy_destination ? Because::copies
         : write.how == How::clear          ? Because::clears
                                            : Because::writes,
         analysis::vulkan_id(write.resource), reader);
    return each_input([&](const Use& use, const Image& image) {
      demand_view(use, image);
      note_widening(image, "what it writes is not followed texel by texel");
    });
  }

  Result<void> examine_transfer(const Use& write) {
    const ObjectId image = analysis::vulkan_id(write.resource);
    // It may read the image that it writes.
    std::vector<std::pair<Plane, Demand>> planes;
    std::ranges::copy(planes_of(image), std::back_inserter(planes));
    std::map<Plane, Area> sources;
    for (const auto& [plane, wanted] : planes) {
      if (!wanted.area.is_exact()) return keep_wholly(write, wanted.reader);
    }
    for (const auto& [plane, wanted] : planes) {
      Area written;
      for (const Pixel& pixel : wanted.area.pixels) {
        const std::optional<probe::HistoryRow> row = TRY(probe::transfer_to(replayer_, event_, plane.at(pixel)));
        if (!row) continue;
        written.add(Area::of(pixel));
        keep(write.how == How::clear     ? Because::clears
             : write.how == How::resolve ? Because::resolves
                                         : Because::copies,
             image, wanted.reader);
        if (row->source_buffer && watch(row->source_buffer->first)) wholes_[row->source_buffer->first] = event_;
        if (row->source) TRY(add_source(*row, sources[Plane::of(*row->source)]));
      }
      if (!written.empty()) demands_[plane].area.remove(written);
    }
    for (const auto& [plane, area] : sources) demand(plane, area);
    return {};
  }

  // A blit may filter.
  Result<void> add_source(const probe::HistoryRow& row, Area& area) {
    const VkExtent3D extent = TRY(replayer_.image(row.source->image))->extent_of(row.source->subresource);
    const int32_t reach = row.kind == probe::HistoryRow::Kind::blit ? 1 : 0;
    const VkOffset2D middle = *row.source->pixel;
    for (int32_t y = middle.y - reach; y <= middle.y + reach; ++y) {
      for (int32_t x = middle.x - reach; x <= middle.x + reach; ++x)
        area.add(Area::of({x, y}).within({{}, {extent.width, extent.height}}));
    }
    return {};
  }

  Result<void> examine_pass_writes(const probe::PassPlan& plan) {
    const auto writes = std::ranges::equal_range(plan.writes, event_, {}, &probe::PassWrite::event);
    for (const probe::PassWrite& write : writes | std::views::reverse) {
      // What is not loaded may in fact be left as it was, and the pixel is to be the same even so.
      if (write.kind == probe::PassWrite::Kind::dont_care) continue;
      std::vector<Match> matches;
      add_matches(write.shape, write.target, matches);
      for (const Match& match : matches) {
        const Area written = match.demand->area.within(write.shape.area);
        if (written.empty()) continue;
        keep(write.source ? Because::resolves : Because::clears, match.plane.image, match.demand->reader);
        if (!write.conditional) match.demand->area.remove(written);
        if (write.source) demand(Plane::of(write.source->at(match.layer)), written);
        if (write.conditional) TRY(each_input([](const Use&, const Image&) {}));
      }
    }
    return {};
  }

  Result<void> examine_draw(const std::vector<const Use*>& writes) {
    const probe::PlannedDraw draw = TRY(prober_.draw(event_));
    const probe::DrawSetup& setup = *draw.setup;
    std::vector<Match> matches;
    for (const probe::DrawTarget& target : setup.targets) {
      const auto is_its = [&](const Use* use) {
        return analysis::vulkan_id(use->resource) == target.image && use->how == how_drawn(target.aspect);
      };
      if (std::ranges::any_of(writes, is_its)) add_matches(setup.pass, target, matches);
    }
    VkRect2D box{};
    for (const Match& match : matches) box = around(box, match.demand->area.box);
    box = probe::intersection(box, setup.pass.area);
    if (Area{box}.empty() || !TRY(questions_.covers(draw, box))) return {};

    std::map<uint32_t, std::pair<Plane, Area>> reached;  // by layer, with one of its planes
    for (const Match& match : matches) {
      // A fragment that fails a test may still change the stencil.
      const How how = how_drawn(match.target.aspect);
      const bool tested = precision_ == Precision::texels && how != How::stencil;
      const DrawQuestions::Reach reach = TRY(questions_.reach(draw, match.demand->area, tested));
      if (reach.area.empty()) continue;
      keep(how == How::target  ? Because::draws
           : how == How::depth ? Because::depth
                               : Because::stencil,
           match.plane.image, match.demand->reader);
      reached.try_emplace(match.layer, match.plane, Area{}).first->second.second.add(reach.area);
      if (tested && reach.is_sure && replaces_colour(setup, match.target)) match.demand->area.remove(reach.area);
    }
    for (const auto& [layer, where] : reached) TRY(demand_inputs(draw, where.first, layer, where.second));
    return {};
  }

  Result<void> demand_inputs(const probe::PlannedDraw& draw, const Plane& plane, uint32_t layer, const Area& area) {
    const probe::FixedState& state = draw.setup->state;
    const bool tests_depth = (state.depth_test && state.depth_compare != VK_COMPARE_OP_ALWAYS) || state.bounds_test;
    for (const probe::DrawTarget& target : draw.setup->targets) {
      const How how = how_drawn(target.aspect);
      if ((how == How::depth && tests_depth) || (how == How::stencil && state.stencil_test))
        demand(Plane::of(target.at(layer)), area);
    }
    std::vector<std::pair<Use, const Image*>> sampled;
    TRY(each_input([&](const Use& use, const Image& image) {
      if (is_drawing(use.how)) return;
      if (use.how == How::input_attachment) return demand_view(use, image, &area);
      if (precision_ == Precision::texels && !is_read_before_rasterising(*draw.setup->program, use))
        return sampled.push_back({use, &image});
      demand_view(use, image);
      note_widening(image, "it reads that before the fragment stage");
    }));
    std::erase_if(sampled, [&](const auto& one) { return is_all_demanded(*one.second); });
    if (sampled.empty()) return {};
    const Result<std::map<Plane, Area>> texels = questions_.texels_read(draw, plane, layer, area);
    if (!texels && !replayer_.is_sound()) return std::unexpected(texels.error());
    if (texels) {
      for (const auto& [source, read] : *texels) demand(source, read);
      return {};
    }
    const std::string& message = texels.error().message;
    for (const auto& [use, image] : sampled) {
      demand_view(use, *image);
      note_widening(*image, message.substr(0, message.find(';')));
    }
    return {};
  }

  replay::Replayer& replayer_;
  probe::Prober& prober_;
  const analysis::UseIndex& uses_;
  DrawQuestions questions_;
  EventId first_;
  Precision precision_;

  EventId event_{};
  std::map<EventId, std::vector<const Use*>> writers_;  // of what has been in demand, before this event
  std::unordered_map<ObjectId, EventId> first_writers_;
  std::map<Plane, Demand> demands_;
  std::unordered_map<ObjectId, EventId> wholes_;  // buffers and structures, with their earliest readers
  uint64_t uses_seen_ = 0;
  std::set<ObjectId> widened_;
  Dependencies found_;
};

}  // namespace

Result<Dependencies> dependencies_of(replay::Replayer& replayer, const replay::PictureRequest& spot, EventId first,
                                     EventId last, Precision precision) {
  return BackwardWalk(replayer, *TRY(probe::Prober::of(replayer).uses()), first, precision).from(spot, last);
}

}  // namespace gpuwhy::trim
