#include "compare/outputs.h"

#include "base/hash.h"
#include "compare/outline.h"
#include "probe/prober.h"
#include "probe/writers.h"
#include "replay/read.h"
#include "vulkan/state/writes.h"

namespace gpuwhy::compare {
namespace {

using analysis::How;
using analysis::Use;
using replay::Replayer;
using Role = Output::Role;

constexpr uint64_t longest_region = uint64_t{256} << 20;
// Shaders that follow addresses may write any buffer.
constexpr uint64_t most_possible_bytes = uint64_t{256} << 20;

vulkan::ObjectId id_of(const Region& region) {
  return replay::vulkan_id(ObjectId{region.resource});
}

vulkan::ImageBox box_of(const Region& region, uint32_t sample) {
  return {{static_cast<VkImageAspectFlagBits>(region.aspect), region.mip, region.layer},
          sample,
          {region.corner[0], region.corner[1], 0},
          {region.extent[0], region.extent[1], region.extent[2]}};
}

class Reader {
 public:
  explicit Reader(Replayer& replayer) : replayer_(replayer), objects_(probe::Prober::of(replayer).catalog().objects) {}

  Result<Outputs> outputs(EventId first, EventId last, bool is_render_pass) {
    TRY(load());
    Outputs outputs;
    const replay::Survey& survey = *TRY(replayer_.survey());
    const replay::Position start = std::to_underlying(first) - (is_render_pass ? 0 : 1);
    outputs.repeatable = survey.next_pause(start) == start;
    if (const replay::SurveyedPass* pass = is_render_pass ? survey.pass_cut_at(start) : nullptr)
      add_attachments(pass->begun, outputs.list);
    add_stores(first, last, outputs);
    if (!is_render_pass) TRY(add_transfers(first, last, outputs.list));
    TRY(replayer_.seek(last));
    TRY(add_hashes(outputs.list));
    return outputs;
  }

  Result<std::vector<Output>> inputs(const Json& job) {
    TRY(load());
    const vulkan::ObjectId id = replay::vulkan_id(job["resource"].get<ObjectId>());
    const uint64_t offset = job.value("offset", uint64_t{0});
    std::vector<Output> parts;
    add_bound({}, id, replay::vulkan_id(job.value("view", ObjectId{0})),
              {offset, offset + job.value("size", UINT64_MAX - offset)}, parts);
    TRY(replayer_.seek(job["at"].get<EventId>()));
    TRY(add_hashes(parts));
    return parts;
  }

  Result<void> read_to_file(const Json& job) {
    TRY(load());
    const auto at = job["at"].get<EventId>();
    const auto prepare = [&]() -> Result<void> {
      const File file = TRY(File::open(job["given_file"].get<std::string>()));
      for (uint64_t offset = 0; const Region& region : job["given"].get<std::vector<Region>>()) {
        Bytes bytes(region.size);
        offset += TRY(file.read_at(offset, bytes));
        TRY(write(region, bytes));
      }
      return {};
    };
    TRY(job.contains("again")
            ? replayer_.try_out(job["again"][0].get<EventId>(), at, job["again"][1].get<EventId>(), prepare)
            : replayer_.seek(at));
    File file = TRY(File::create(job["file"].get<std::string>()));
    for (const Region& region : job["regions"].get<std::vector<Region>>()) TRY(file.append(TRY(read(region))));
    return {};
  }

 private:
  struct Store {
    EventId event;
    Use use;
  };

  Result<void> load() {
    if (loaded_) return {};
    const capture::Capture& capture = replayer_.capture();
    const bool has_addresses = TRY(capture.meta("summary")).value("device_addresses", Json()) != false;
    std::vector<ObjectId> resources;
    for (const char* type : {"image", "buffer"}) {
      for (const capture::Object& object : TRY(capture.objects(type, std::nullopt, {})).items) {
        resources.push_back(object.id);
        if (!has_addresses) continue;
        const Result<vulkan::Buffer*> buffer = replayer_.buffer(replay::vulkan_id(object.id));
        if (buffer && (*buffer)->address != 0) addresses_[(*buffer)->address] = (*buffer)->size;
      }
    }
    const auto is_store = [](const Use& use) {
      return probe::writes(use) && (use.how == How::storage || use.how == How::address || use.how == How::feedback);
    };
    const auto is_transfer = [](const Use& use) {
      return use.how == How::copy_destination || use.how == How::clear || use.how == How::resolve;
    };
    const analysis::UseIndex& index = *TRY(probe::Prober::of(replayer_).uses());
    const std::vector<capture::Pass> passes = TRY(capture.passes({})).items;
    has_passes_ = !passes.empty();
    // Only the first of each pass is kept, as every draw may have the same ones.
    std::unordered_map<uint32_t, EventId> known_until;
    for (const auto next = index.of_objects(resources, is_store).next; const auto found = next();) {
      EventId& until = known_until[found->lease];
      if (found->event <= until) continue;
      const auto pass = std::ranges::lower_bound(passes, found->event, {}, &capture::Pass::last_event);
      until = pass != passes.end() && pass->first_event <= found->event ? pass->last_event : found->event;
      stores_.push_back({found->event, *found->use});
    }
    for (const auto next = index.of_objects(resources, is_transfer).next; const auto found = next();)
      transfers_.push_back({found->event, *found->use});
    loaded_ = true;
    return {};
  }

  static std::span<const Store> among(std::span<const Store> all, EventId first, EventId last) {
    return {std::ranges::lower_bound(all, first, {}, &Store::event),
            std::ranges::upper_bound(all, last, {}, &Store::event)};
  }

  static void add_image(Output like, const vulkan::Image& image, const VkImageSubresourceRange& range,
                        std::vector<Output>& into, VkRect2D area = {{}, {UINT32_MAX, UINT32_MAX}}) {
    const uint64_t place = like.place;
    for (const vulkan::Subresource& at : image.subresources(range)) {
      const VkExtent3D whole = image.extent_of(at);
      const auto side = [](uint32_t length, int32_t from, uint32_t most) {
        return std::min(most, length - std::min<uint32_t>(from, length));
      };
      Region& region = like.region;
      region = {.resource = static_cast<int64_t>(image.id),
                .aspect = static_cast<uint32_t>(at.aspect),
                .mip = at.mip,
                .layer = at.layer,
                .format = static_cast<uint32_t>(image.info.format),
                .samples = static_cast<uint32_t>(image.info.samples),
                .corner = {area.offset.x, area.offset.y},
                .extent = {side(whole.width, area.offset.x, area.extent.width),
                           side(whole.height, area.offset.y, area.extent.height), whole.depth}};
      region.size = image.size_of(box_of(region, 0)) * region.samples;
      like.place = key_of({place, region.aspect, at.mip - range.baseMipLevel, at.layer - range.baseArrayLayer});
      if (region.size != 0) into.push_back(like);
    }
  }

  // Adds nothing for what has no memory.
  void add_bound(Output like, vulkan::ObjectId id, vulkan::ObjectId via, ByteRange bytes, std::vector<Output>& into) {
    if (const Result<vulkan::Image*> image = replayer_.image(id)) {
      const auto* view = via != vulkan::ObjectId::none ? objects_.find<vulkan::ImageView>(via) : nullptr;
      add_image(like, **image, view != nullptr ? view->range : (*image)->whole(), into);
    } else if (const Result<vulkan::Buffer*> buffer = replayer_.buffer(id)) {
      for (bytes = bytes.clipped({0, (*buffer)->size}); bytes.begin < bytes.end; bytes.begin += like.region.size) {
        like.region = {static_cast<int64_t>(id), std::min(bytes.size(), longest_region), bytes.begin};
        like.place = key_of({like.place});
        into.push_back(like);
      }
    }
  }

  // They are named by their first use, so that their order in the framebuffer does not matter.
  static void add_attachments(const vulkan::Execution& begun, std::vector<Output>& into) {
    const vulkan::OpenPass& pass = *begun.pass();
    std::set<uint32_t> seen;
    const auto add = [&](uint32_t index, std::string_view slot, size_t number) {
      const vulkan::AttachedImage attached = begun.attached(index);
      if (attached.image == nullptr || attached.image->handle == 0 || !seen.insert(index).second) return;
      const size_t first = into.size();
      add_image({.place = key_of({key_of(slot), number})}, *attached.image, attached.range, into, pass.area);
      const vulkan::Attachment& own = pass.layout.attachments[index];
      for (Output& one : std::span(into).subspan(first)) {
        const bool is_stencil = one.region.aspect == VK_IMAGE_ASPECT_STENCIL_BIT;
        one.cleared = (is_stencil ? own.stencil_load : own.load) == VK_ATTACHMENT_LOAD_OP_CLEAR;
      }
    };
    for (const vulkan::Subpass& subpass : pass.layout.subpasses) {
      for (size_t number = 0; const uint32_t index : subpass.colors) add(index, "color", number++);
      for (const uint32_t index : {subpass.depth, subpass.stencil}) add(index, "depth", 0);
      for (size_t number = 0; const uint32_t index : subpass.resolves) add(index, "resolve", number++);
    }
  }

  void add_stores(EventId first, EventId last, Outputs& outputs) {
    std::set<std::pair<ObjectId, ObjectId>> seen;
    uint64_t possible_bytes = 0;
    for (const auto& [event, use] : among(stores_, first, last)) {
      if (!seen.emplace(use.resource, use.via).second) continue;
      const size_t before = outputs.list.size();
      add_bound({.role = Role::storage, .place = key_of({std::to_underlying(use.how), use.set, use.binding})},
                replay::vulkan_id(use.resource), replay::vulkan_id(use.via), {0, UINT64_MAX}, outputs.list);
      if (!use.possible) continue;
      for (const Output& one : std::span(outputs.list).subspan(before)) possible_bytes += one.region.size;
      if (possible_bytes <= most_possible_bytes) continue;
      outputs.list.resize(before);
      outputs.complete = false;
    }
  }

  Result<void> add_transfers(EventId first, EventId last, std::vector<Output>& into) {
    struct Listener : vulkan::WriteListener {
      void buffer_written(vulkan::Buffer& /*buffer*/, ByteRange range) override { bytes.add(range); }
      void image_written(vulkan::Image& /*image*/, const VkImageSubresourceRange& range) override {
        ranges.push_back(range);
      }

      RangeSet bytes;
      std::vector<VkImageSubresourceRange> ranges;
    };
    Arena arena;
    for (const auto& [event, use] : among(transfers_, first, last)) {
      arena.reset();
      const vulkan::CallRef call = TRY(analysis::call_in(TRY(replayer_.capture().payload(event)), arena));
      // As in the outline.
      if (has_passes_ && call.name().contains("Buffer")) continue;
      analysis::each_handle(call, [&](std::string_view, VkObjectType, vulkan::ObjectId id) { objects_.load(id); });
      Listener written;
      report_writes(call, objects_.graph(), vulkan::Execution(objects_.graph()), written);
      const vulkan::ObjectId id = replay::vulkan_id(use.resource);
      for (const ByteRange range : written.bytes.within()) add_bound({.role = Role::transfer}, id, {}, range, into);
      const Result<vulkan::Image*> image = replayer_.image(id);
      std::set<std::array<uint32_t, 3>> seen;
      for (const VkImageSubresourceRange& range : written.ranges) {
        if (image && seen.insert({range.aspectMask, range.baseMipLevel, range.baseArrayLayer}).second)
          add_image({.role = Role::transfer}, **image, range, into);
      }
    }
    return {};
  }

  Result<void> add_hashes(std::vector<Output>& outputs) {
    for (Output& one : outputs) {
      if (!one.region.is_buffer()) {
        const vulkan::Image& image = *TRY(replayer_.image(id_of(one.region)));
        const vulkan::Subresource at = box_of(one.region, 0).subresource;
        one.undefined = image.layout(at) == VK_IMAGE_LAYOUT_UNDEFINED || image.discarded[image.index_of(at)];
      }
      if (!one.undefined) one.hash = hash64(TRY(read(one.region)));
      replayer_.report_progress("");
    }
    return {};
  }

  // An address becomes its offset in its buffer, which another run shares.
  void hide_addresses(const Region& region, Bytes& bytes) const {
    if (addresses_.empty()) return;
    for (uint64_t at = round_up(region.offset, 8) - region.offset; at + 8 <= bytes.size(); at += 8) {
      const auto word = gpuwhy::load<uint64_t>(&bytes[at]);
      const auto next = addresses_.upper_bound(word);
      if (next == addresses_.begin()) continue;
      const auto [address, size] = *std::prev(next);
      if (word - address <= size) store(&bytes[at], word - address);
    }
  }

  Result<Bytes> read(const Region& region) {
    if (region.is_buffer()) {
      Bytes bytes = TRY(replay::read_buffer(replayer_, id_of(region), {region.offset, region.offset + region.size}));
      hide_addresses(region, bytes);
      return bytes;
    }
    // Shared, as a failure leaves the reads that are queued to a later flush.
    const auto bytes = std::make_shared<Bytes>();
    bytes->reserve(region.size);
    vulkan::Image& image = *TRY(replayer_.image(id_of(region)));
    for (uint32_t sample = 0; sample < region.samples; ++sample) {
      TRY(replayer_.transfer().read(image, box_of(region, sample),
                                    [bytes](const vulkan::ImageBox&, ByteView piece) -> Result<void> {
                                      bytes->insert(bytes->end(), piece.begin(), piece.end());
                                      return {};
                                    }));
    }
    TRY(replayer_.transfer().flush());
    return std::move(*bytes);
  }

  Result<void> write(const Region& region, ByteView bytes) {
    if (region.is_buffer())
      return replayer_.transfer().write(TRY(replayer_.buffer(id_of(region)))->as<VkBuffer>(),
                                        {{{region.offset, bytes}}});
    const uint64_t each = region.size / region.samples;
    for (uint32_t sample = 0; sample < region.samples; ++sample) {
      TRY(replayer_.transfer().write(*TRY(replayer_.image(id_of(region))), box_of(region, sample),
                                     bytes.subspan(sample * each, each)));
    }
    return {};
  }

  Replayer& replayer_;
  analysis::Objects& objects_;
  bool loaded_ = false;
  bool has_passes_ = false;
  std::vector<Store> stores_;
  std::vector<Store> transfers_;
  std::map<uint64_t, uint64_t> addresses_;  // the sizes of buffers
};

Result<Json> picture_to_file(Replayer& replayer, const Json& job) {
  const replay::PictureRequest wanted{
      replay::vulkan_id(job["resource"].get<ObjectId>()),
      {VK_IMAGE_ASPECT_COLOR_BIT, job["mip"].get<uint32_t>(), job["layer"].get<uint32_t>()}};
  TRY(replayer.seek(job["at"].get<EventId>()));
  const replay::ReadPicture read = TRY(replay::read_picture(replayer, wanted));
  TRY(TRY(File::create(job["file"].get<std::string>())).append(read.picture.bytes));
  return Json{{"format", read.picture.format},
              {"width", read.picture.width},
              {"height", read.picture.height},
              {"undefined", read.undefined}};
}

}  // namespace

Result<Json> run_job(Replayer& replayer, const Json& job) {
  if (job["job"] == "picture") return picture_to_file(replayer, job);
  auto& reader = replayer.companion<Reader>();
  if (job["job"] == "inputs") return Json(TRY(reader.inputs(job)));
  if (job["job"] == "read") return reader.read_to_file(job).transform([] { return Json(); });
  Json all = Json::array();
  for (const Json& unit : job["units"])
    all.push_back(TRY(reader.outputs(unit[0].get<EventId>(), unit[1].get<EventId>(), unit[2].get<bool>())));
  return all;
}

}  // namespace gpuwhy::compare
