#include "probe/not_finite.h"

#include <ranges>

#include "probe/not_finite_outputs.h"
#include "probe/prober.h"
#include "probe/thread_search.h"
#include "spirv/floats.h"

namespace gpuwhy::probe {
namespace {

using namespace vulkan;
using analysis::How;
using capture::EventId;
using replay::PictureRequest;

constexpr size_t most_notes = 16;
constexpr uint32_t most_elements = 256;  // of an array of buffers that a computed index chooses from

// Events that are examined together: a render pass, a dispatch, or a run of copies and clears.
struct Span {
  EventId first{};
  EventId last{};
  bool is_pass = false;
  bool is_transfer = false;
  std::set<std::pair<ObjectId, ObjectId>> images;  // each with the view that writes it, if one does
  std::vector<EventId> storing;                    // to buffers
  std::set<ObjectId> addressed;
};

// Where a resource holds what is sought just after an event: pixels by their place in the rows, or offsets. In order.
using Scan = std::function<Result<std::vector<uint64_t>>(EventId after)>;
// The write at that place, among the events up to `last`, if it is of what is sought.
using Confirm = std::function<Result<std::optional<NotFiniteWrite>>(uint64_t place, EventId last, bool is_new)>;

bool holds_floats(VkFormat format) {
  const image::AspectLayout layout = image::aspect_layout(format, VK_IMAGE_ASPECT_COLOR_BIT);
  return layout.block_bytes != 0 && !layout.compressed &&
         (layout.numeric == image::Numeric::sfloat || layout.numeric == image::Numeric::ufloat);
}

class Hunt {
 public:
  Hunt(replay::Replayer& replayer, const Sought& sought)
      : replayer_(replayer), capture_(replayer.capture()), catalog_(Prober::of(replayer).catalog()), sought_(sought) {}

  Result<NotFiniteSearch> run() {
    for (const Span& span : TRY(spans())) {
      if (span.is_pass) TRY(tolerating(span, search_outputs(span)));
      for (const auto& [image, view] : span.images) TRY(tolerating(span, search_image(span, image, view)));
      if (!span.storing.empty()) TRY(tolerating(span, search_blocks(span)));
      for (const ObjectId buffer : span.addressed) TRY(tolerating(span, search_addressed(span, buffer)));
      if (result_.first) break;
    }
    return std::move(result_);
  }

 private:
  Result<void> tolerating(const Span& span, Result<void> done) {
    if (done || !replayer_.is_sound()) return done;
    if (result_.notes.size() < most_notes) {
      result_.notes.push_back(std::format("events {} to {} were not fully searched: {}", std::to_underlying(span.first),
                                          std::to_underlying(span.last), done.error().message));
    }
    return {};
  }

  // An image that may be seen in another format is kept whatever its own is.
  Result<std::vector<capture::ObjectId>> resources() {
    std::vector<capture::ObjectId> all;
    for (const capture::Object& one : TRY(capture_.objects("buffer", std::nullopt, {})).items) all.push_back(one.id);
    for (const capture::Object& one : TRY(capture_.objects("image", std::nullopt, {})).items) {
      const Result<Image*> image = replayer_.image(analysis::vulkan_id(one.id));
      if (image &&
          (holds_floats((*image)->info.format) || ((*image)->info.flags & VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT) != 0))
        all.push_back(one.id);
    }
    return all;
  }

  Result<std::vector<Span>> spans() {
    const EventId start{std::to_underlying(sought_.after) + 1};
    std::map<EventId, Span> by_last;
    for (const capture::Pass& pass : TRY(capture_.passes({})).items) {
      const EventId last = pass.last_draw.value_or(pass.first_event);
      if (pass.type == "render" && last >= start)
        by_last[pass.last_event] = {.first = std::max(pass.first_event, start), .last = last, .is_pass = true};
    }
    const analysis::UseStream next = TRY(Prober::of(replayer_).uses())->of_objects(TRY(resources()), writes).next;
    for (auto one = next(); one; one = next()) {
      const analysis::Use& use = *one->use;
      const ObjectId resource = analysis::vulkan_id(use.resource);
      const bool stores = use.how == How::storage || use.how == How::address;
      const bool is_image = replayer_.image(resource).has_value();
      // A resolve only passes on what its source holds.
      if (one->event < start || use.how == How::resolve || use.how == How::barrier || (!is_image && !stores)) continue;
      auto span = by_last.lower_bound(one->event);
      if (span == by_last.end() || span->second.first > one->event) {
        Span fresh{.first = one->event, .is_transfer = !stores};
        if (!stores && span != by_last.begin() && std::prev(span)->second.is_transfer)
          fresh = std::move(by_last.extract(std::prev(span)).mapped());
        fresh.last = one->event;
        span = by_last.emplace(one->event, std::move(fresh)).first;
      }
      Span& into = span->second;
      if (is_image) into.images.emplace(resource, analysis::vulkan_id(use.via));
      if (use.how == How::address && !into.is_pass) into.addressed.insert(resource);
      if (!is_image && use.how == How::storage && (into.storing.empty() || into.storing.back() != one->event))
        into.storing.push_back(one->event);
    }
    return std::ranges::to<std::vector>(by_last | std::views::values | std::views::as_rvalue);
  }

  // Once something is found, only earlier events are of interest.
  [[nodiscard]] EventId end_of(const Span& span) const {
    return result_.first ? std::min(span.last, before(result_.first->write.row().event)) : span.last;
  }

  Result<void> search(const Span& span, const Scan& scan, const Confirm& confirm,
                      const std::function<Site(uint64_t)>& site) {
    const EventId last = end_of(span);
    if (last < span.first) return {};
    const std::vector<uint64_t> held = TRY(scan(last));
    if (held.empty()) return {};
    const std::vector<uint64_t> old = TRY(scan(before(span.first)));
    const auto fresh_in = [&](const std::vector<uint64_t>& places) -> std::optional<uint64_t> {
      const auto found =
          std::ranges::find_if(places, [&](uint64_t one) { return !std::ranges::binary_search(old, one); });
      return found != places.end() ? std::optional(*found) : std::nullopt;
    };
    std::optional<NotFiniteWrite> found;
    if (std::optional<uint64_t> fresh = fresh_in(held)) {
      int64_t clean = std::to_underlying(span.first) - 1;
      int64_t spoilt = std::to_underlying(last);
      while (spoilt - clean > 1) {
        const int64_t middle = (clean + spoilt) / 2;
        const std::optional<uint64_t> then = fresh_in(TRY(scan(EventId{middle})));
        (then ? spoilt : clean) = middle;
        if (then) fresh = then;
      }
      found = TRY(confirm(*fresh, EventId{spoilt}, true));
    }
    std::vector<uint64_t> stale;
    std::ranges::set_intersection(held, old, std::back_inserter(stale));
    for (const size_t index : std::set<size_t>{0, stale.size() / 2, stale.size() - 1}) {
      const EventId until = found ? before(found->write.row().event) : last;
      if (stale.empty() || until < span.first) break;
      if (auto earlier = TRY(confirm(stale[index], until, false))) found = std::move(earlier);
    }
    if (found) {
      result_.first = std::move(found);
    } else if (const Site one = site(held[0]);
               !std::ranges::contains(result_.left_over, one.resource(), &Site::resource)) {
      result_.left_over.push_back(one);
    }
    return {};
  }

  [[nodiscard]] bool any_fits(std::span<const double> numbers) const {
    return std::ranges::any_of(numbers, [&](double number) { return sought_.fits(number); });
  }

  Result<void> search_outputs(const Span& span) {
    result_.first = TRY(first_not_finite_output(replayer_, span.first, span.last, sought_));
    return {};
  }

  Result<void> search_image(const Span& span, ObjectId id, ObjectId view) {
    const Image& image = *TRY(replayer_.image(id));
    VkImageSubresourceRange range = image.whole();
    VkFormat format = image.info.format;
    Arena arena;
    const std::optional<CallRef> creation =
        view != ObjectId::none ? catalog_.objects.creation(view, arena) : std::nullopt;
    if (const auto* create = creation ? creation->as<args::vkCreateImageView>() : nullptr) {
      format = create->pCreateInfo->format;
      range = create->pCreateInfo->subresourceRange;
      if (image.info.imageType == VK_IMAGE_TYPE_3D) range.baseArrayLayer = 0;
    }
    if (!holds_floats(format)) return {};
    for (const Subresource& part : image.subresources(range)) {
      for (uint32_t slice = 0; slice < image.extent_of(part).depth; ++slice)
        TRY(search_picture(span, {.image = id, .subresource = part, .slice = slice, .seen_as = format},
                           image.extent_of(part).width));
    }
    return {};
  }

  Result<void> search_picture(const Span& span, const PictureRequest& whole, uint32_t width) {
    const Scan scan = [&](EventId after) -> Result<std::vector<uint64_t>> {
      TRY(replayer_.seek(after, replay::Interest{whole.image, whole.subresource}));
      const image::Picture picture = TRY(replay::read_picture(replayer_, whole)).picture;
      std::vector<uint64_t> places;
      std::vector<image::Texel> row(width);
      for (uint32_t y = 0; y < picture.height; ++y) {
        TRY(image::decode_row(picture, y, row));
        for (uint32_t x = 0; x < width; ++x) {
          if (any_fits(row[x])) places.push_back(uint64_t{y} * width + x);
        }
      }
      return places;
    };
    const auto site = [&](uint64_t place) {
      PictureRequest spot = whole;
      spot.pixel = {static_cast<int32_t>(place % width), static_cast<int32_t>(place / width)};
      return Site{spot};
    };
    const Confirm confirm = [&](uint64_t place, EventId last, bool) -> Result<std::optional<NotFiniteWrite>> {
      const std::vector<HistoryRow> rows = TRY(pixel_history(replayer_, *site(place).texel, last, span.first)).rows;
      const auto row = std::ranges::find_if(rows, [&](const HistoryRow& one) {
        return one.wrote() && one.kind != HistoryRow::Kind::dont_care && one.after && any_fits(*one.after);
      });
      if (row == rows.end()) return std::nullopt;
      const std::vector<HistoryRow> of_event(std::ranges::find(rows, row->event, &HistoryRow::event), row + 1);
      return NotFiniteWrite{*write_among(site(place), of_event), {row->after->begin(), row->after->end()}};
    };
    return search(span, scan, confirm, site);
  }

  // The floats of the buffers that the span's shaders may store to, by those shaders' types.
  Result<void> search_blocks(const Span& span) {
    std::set<std::tuple<ObjectId, spirv::Id, uint64_t, uint64_t>> searched;
    for (const EventId event : span.storing) {
      const std::unique_ptr<analysis::WorkState> work = TRY(analysis::WorkState::at(capture_, event));
      for (const analysis::Stage& stage : work->program->stages) {
        if (stage.interface == nullptr || !*stage.interface) continue;
        WorkHost host(replayer_, *work, stage.bit);
        for (const spirv::UsedBinding& binding : (*stage.interface)->bindings) {
          if (!binding.access.writes || binding.declared.kind != "storage buffer") continue;
          std::set<uint32_t> elements = binding.elements;
          const uint32_t count = binding.computes_index
                                     ? std::min(binding.declared.count.value_or(most_elements), most_elements)
                                     : elements.empty();
          for (uint32_t element = 0; element < count; ++element) elements.insert(element);
          for (const uint32_t element : elements) {
            const auto range = TRY(host.bound_buffer({binding.declared.set, binding.declared.binding, element}));
            if (!range || range->size == 0 ||
                !searched.emplace(stage.object, binding.block, range->buffer, range->offset).second)
              continue;
            const spirv::Shader shader = TRY(work->catalog.programs.shader_of(stage));
            TRY(search_buffer(
                span, WorkHost::buffer_named(range->buffer), {range->offset, range->offset + range->size}, true,
                [&](const auto& visit) { spirv::each_float(shader, binding.block, range->size, visit); }));
          }
        }
      }
    }
    return {};
  }

  // An address has no type, so a word with the bits that devices give a NaN or an infinity is only a suspect.
  Result<void> search_addressed(const Span& span, ObjectId buffer) {
    const uint64_t size = TRY(replayer_.buffer(buffer))->size;
    return search_buffer(span, buffer, {0, size}, false, [&](const auto& visit) {
      for (uint64_t offset = 0; offset + 4 <= size; offset += 4) visit(offset, 4);
    });
  }

  using FloatVisitor = std::function<void(uint64_t offset, uint32_t bytes)>;

  Result<void> search_buffer(const Span& span, ObjectId buffer, ByteRange range, bool typed,
                             const std::function<void(const FloatVisitor&)>& each_float) {
    const Scan scan = [&](EventId after) -> Result<std::vector<uint64_t>> {
      TRY(replayer_.seek(after));
      const Bytes bytes = TRY(replay::read_buffer(replayer_, buffer, range));
      std::vector<uint64_t> places;
      each_float([&](uint64_t offset, uint32_t size) {
        const double number = float_in(ByteView(bytes).subspan(offset, size));
        if (!sought_.fits(number)) return;
        const auto bits = size == 4 ? load<uint32_t>(&bytes[offset]) : 0;
        if (!typed && (bits & 0x3fffff) != 0 && bits != 0x7fffffff) return;
        places.push_back(range.begin + offset);
      });
      std::ranges::sort(places);
      return places;
    };
    const auto site = [&](uint64_t place) { return Site{{}, buffer, place}; };
    const Confirm confirm = [&](uint64_t place, EventId last, bool is_new) -> Result<std::optional<NotFiniteWrite>> {
      NotFiniteWrite found{{site(place), {{last, HistoryRow::Kind::storage}}}};
      const bool certain = is_new && typed;
      if (span.is_pass) return certain ? std::optional(found) : std::nullopt;
      const auto runner = ShaderRunner::open(replayer_, last, VK_SHADER_STAGE_COMPUTE_BIT);
      const auto thread = runner ? find_thread(**runner, site(place)) : std::unexpected(runner.error());
      if (!thread && !certain) return std::unexpected(thread.error());
      if (thread && *thread) found.value = (*thread)->outcome.stores[(*thread)->store].value.flattened();
      return certain || any_fits(found.value) ? std::optional(found) : std::nullopt;
    };
    const size_t known = result_.left_over.size();
    TRY(search(span, scan, confirm, site));
    if (!typed) result_.left_over.resize(known);
    return {};
  }

  replay::Replayer& replayer_;
  const capture::Capture& capture_;
  analysis::Catalog& catalog_;
  const Sought& sought_;
  NotFiniteSearch result_;
};

}  // namespace

Result<NotFiniteSearch> find_not_finite(replay::Replayer& replayer, const Sought& sought) {
  return Hunt(replayer, sought).run();
}

}  // namespace gpuwhy::probe
