// Decides which results matter, from the end of the capture backwards, and names the work.

#include <set>

#include "base/text.h"
#include "judge/survey.h"
#include "vulkan/codec/chain.h"

namespace gpuwhy::judge {
namespace {

using namespace vulkan;

// Buffers that share bytes. A read of one may be a read of what was written to another.
Result<std::unordered_set<ObjectId>> aliased_buffers(const capture::Capture& capture) {
  struct Placed {
    int64_t memory;
    uint64_t begin;
    uint64_t end;
    ObjectId id;

    auto operator<=>(const Placed&) const = default;
  };
  std::vector<Placed> all;
  for (const capture::Object& buffer : TRY(capture.objects("buffer", std::nullopt, {})).items) {
    const auto begin = static_cast<uint64_t>(buffer.property("memory_offset"));
    if (buffer.property("memory") != 0 && buffer.destroyed != EventId{0})
      all.push_back(
          {buffer.property("memory"), begin, begin + buffer.property("size"), analysis::vulkan_id(buffer.id)});
  }
  std::ranges::sort(all);
  std::unordered_set<ObjectId> aliased;
  const Placed* furthest = nullptr;
  for (const Placed& one : all) {
    const bool same_memory = furthest != nullptr && furthest->memory == one.memory;
    if (same_memory && one.begin < furthest->end) aliased.insert({one.id, furthest->id});
    if (!same_memory || one.end > furthest->end) furthest = &one;
  }
  return aliased;
}

// Whether something may read it that the events do not show.
bool is_shared(Survey& survey, const Resource& resource, const std::unordered_set<ObjectId>& aliased) {
  if (survey.released.contains(resource.id) || aliased.contains(resource.id)) return true;
  if (resource.image != nullptr && (resource.image->info.flags & VK_IMAGE_CREATE_ALIAS_BIT) != 0) return true;
  if (resource.buffer != nullptr && survey.uses_addresses &&
      (resource.buffer->usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT) != 0) {
    return true;
  }
  Arena arena;
  const std::optional<CallRef> creation = survey.catalog.objects.creation(resource.id, arena);
  if (const auto* image = creation ? creation->as<args::vkCreateImage>() : nullptr) {
    const auto* external = find_in_chain<VkExternalMemoryImageCreateInfo>(
        image->pCreateInfo->pNext, VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMAGE_CREATE_INFO);
    return external != nullptr && external->handleTypes != 0;
  }
  const auto* buffer = creation ? creation->as<args::vkCreateBuffer>() : nullptr;
  return buffer != nullptr &&
         find_in_chain<VkExternalMemoryBufferCreateInfo>(
             buffer->pCreateInfo->pNext, VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO) != nullptr;
}

std::array<uint64_t, 8> shape_of(const Resource& resource) {
  if (resource.buffer != nullptr) return {resource.buffer->size, resource.buffer->usage};
  const VkImageCreateInfo& info = resource.image->info;
  return {info.extent.width, info.extent.height, info.extent.depth,      info.mipLevels,
          info.arrayLayers,  info.usage,         uint64_t{info.samples}, static_cast<uint64_t>(info.format)};
}

// Judges the writes that are still there when the capture ends.
class Leftovers {
 public:
  explicit Leftovers(Survey& survey) : survey_(survey), flow_(survey.flow), from_host_(survey.works.size()) {
    for (const Resource& resource : flow_.resources) {
      if (may_be_twin(resource)) twins_.insert(shape_of(resource));
    }
    for (Index index = 0; index < survey.works.size(); ++index) {
      const Work& work = survey.works[index];
      presents_ |= work.type == Work::Type::present;
      from_host_[index] = work.type == Work::Type::upload || work.type == Work::Type::copy;
      if (work.type == Work::Type::render || work.type == Work::Type::compute) last_shading_ = index;
    }
    for (const Read& read : flow_.reads) {
      if (read.write != none && read.kept_in == none && survey.works[read.work].type == Work::Type::copy)
        from_host_[read.work] = from_host_[read.work] && from_host_[flow_.writes[read.write].work];
    }
    reads_back_ = std::ranges::any_of(flow_.writes, [&](const Write& write) {
      return survey.works[write.work].type == Work::Type::copy && !from_host_[write.work] &&
             flow_.resources[write.resource].host_can_read();
    });
  }

  Need need_of(Write& write) const {
    const Resource& resource = flow_.resources[write.resource];
    const Work& work = survey_.works[write.work];
    const bool shaded = work.type == Work::Type::render || work.type == Work::Type::compute;
    // Uploads are often made frames ahead of their use.
    if (from_host_[write.work]) return Need::yes;
    if (resource.image != nullptr && resource.image->swapchain != ObjectId::none) return Need::yes;
    if (resource.host_can_read() && (!shaded || !presents_ || survey_.last_host_barrier > work.last)) return Need::yes;
    if (!presents_ && is_last_result(write)) return Need::yes;
    write.has_twin = twins_.contains(shape_of(resource));
    return write.has_twin && is_made_from_twin(write) ? Need::yes : Need::unknown;
  }

 private:
  // An attachment that served its own pass: one that is resolved, or the depth of a pass that has colours.
  [[nodiscard]] bool is_scratch(const Write& write) const {
    const std::vector<Target>& targets = survey_.works[write.work].targets;
    return std::ranges::any_of(targets, [&](const Target& target) {
      return target.resource == write.resource &&
             (target.resolved_from || (!target.is_color() && std::ranges::any_of(targets, &Target::is_color)));
    });
  }

  // With no present, and no copy for the host, the work at the end is what the capture was made to show.
  [[nodiscard]] bool is_last_result(const Write& write) const {
    return !reads_back_ && (last_shading_ == none || write.work >= last_shading_) && !is_scratch(write);
  }

  // Frames that take turns with two resources each make one from the other, in a few steps at most.
  [[nodiscard]] bool is_made_from_twin(const Write& write) const {
    constexpr size_t most_steps = 32;
    constexpr size_t most_reads = 1024;
    const auto shape = shape_of(flow_.resources[write.resource]);
    std::vector<Index> sources{write.work};
    for (size_t done = 0; done < sources.size(); ++done) {
      const std::span<const Read> reads = of_work(flow_.reads, sources[done]);
      for (const Read& read : reads.first(std::min(reads.size(), most_reads))) {
        const Resource& source = flow_.resources[read.resource];
        if (may_be_twin(source) && shape_of(source) == shape) return true;
        if (read.write != none && sources.size() < most_steps &&
            !std::ranges::contains(sources, flow_.writes[read.write].work))
          sources.push_back(flow_.writes[read.write].work);
      }
    }
    return false;
  }

  [[nodiscard]] bool may_be_twin(const Resource& resource) const {
    return !resource.written && !resource.inherited.empty() && resource.is_renderable() &&
           !survey_.host_written.contains(resource.id);
  }

  Survey& survey_;
  Flow& flow_;
  std::vector<bool> from_host_;              // by work: it only moves what the host gave, or what was there before
  std::set<std::array<uint64_t, 8>> twins_;  // by shape
  Index last_shading_ = none;
  bool presents_ = false;
  bool reads_back_ = false;
};

std::string name_from_targets(Survey& survey, Index index) {
  constexpr size_t most_names = 2;
  const Work& work = survey.works[index];
  std::vector<std::string> names;
  const auto add = [&](const std::string& name) {
    if (names.size() <= most_names && !std::ranges::contains(names, name)) names.push_back(name);
  };
  const bool has_color = std::ranges::any_of(work.targets, &Target::is_color);
  for (const Target& target : work.targets) {
    if (target.is_color() == has_color && !(has_color && target.resolved_from))
      add(survey.name_of(survey.id_of(target.resource)));
  }
  if (work.targets.empty()) {
    for (const Write& write : of_work(survey.flow.writes, index)) add(survey.name_of(write));
  }
  if (names.size() > most_names) names.back() = "others";
  const std::string to = joined(names, ", ");
  switch (work.type) {
    case Work::Type::render:
      if (work.targets.empty()) return names.empty() ? "Pass without targets" : "Pass to " + to;
      return std::format("{} pass to {}", has_color ? "Colour" : "Depth", to);
    case Work::Type::compute:
      return names.empty() ? "Dispatch of " + survey.name_of(work.pipeline) : "Dispatch to " + to;
    case Work::Type::copy: return "Copy to " + to;
    case Work::Type::upload: return "Upload to " + to;
    case Work::Type::clear: return "Clear of " + to;
    default: return "Present";
  }
}

}  // namespace

std::string Survey::name_of(ObjectId id) {
  const auto [entry, added] = names_.try_emplace(id);
  if (!added) return entry->second;
  const Json object = catalog.objects.reference(id);
  if (object.is_null()) return entry->second = "nothing";
  entry->second = object["name"].get<std::string>();
  if (!entry->second.empty()) return entry->second;
  const auto* image = catalog.objects.find<Image>(id);
  if (image != nullptr && image->swapchain != ObjectId::none) return entry->second = "the swapchain";
  std::string type = object["type"].get<std::string>();
  std::ranges::replace(type, '_', ' ');
  return entry->second = std::format("{} {}", type, std::to_underlying(analysis::stored_id(id)));
}

std::string Survey::name_of(const Write& write) {
  std::string name = name_of(id_of(write.resource));
  const Image* image = flow.resources[write.resource].image;
  if (image == nullptr || write.first >= image->layouts.size()) return name;
  const uint64_t layers = image->info.arrayLayers;
  if (const uint32_t mip = mip_of(*image, write.first); mip != 0) name += std::format(" mip {}", mip);
  if (write.first % layers != 0) name += std::format(" layer {}", write.first % layers);
  return write.how == How::stencil ? "the stencil of " + name : name;
}

Result<void> find_needs(Survey& survey) {
  Flow& flow = survey.flow;
  const std::unordered_set<ObjectId> aliased = TRY(aliased_buffers(survey.capture));
  std::vector<bool> shared(flow.resources.size());
  for (const Index resource : flow.written) shared[resource] = is_shared(survey, flow.resources[resource], aliased);
  std::erase_if(survey.undefined_reads,
                [&](const UndefinedRead& read) { return is_shared(survey, flow.resources[read.resource], aliased); });

  const Leftovers leftovers(survey);
  for (Write& write : flow.writes) {
    const Resource& resource = flow.resources[write.resource];
    if (shared[write.resource] || write.inherited) write.need = Need::yes;
    if (!write.survives) continue;
    const EventId destroyed = survey.catalog.objects.destroyed(resource.id);
    if (destroyed == analysis::never) {
      write.need = std::max(write.need, leftovers.need_of(write));
    } else if (resource.host_can_read()) {
      write.need = Need::yes;
    } else if (write.end == Write::End::nothing) {
      write.end = Write::End::destroyed;
      write.ended = destroyed;
    }
  }

  // Writes and reads are both in the order of their work, and a read sees only earlier work.
  auto write = flow.writes.rbegin();
  auto read = flow.reads.rbegin();
  for (Index index = survey.works.size(); index-- > 0;) {
    Work& work = survey.works[index];
    // Work that writes nothing that is followed here, such as a shader's printf, is not judged.
    if (work.has_side_effects || write == flow.writes.rend() || write->work != index) work.need = Need::yes;
    for (; write != flow.writes.rend() && write->work == index; ++write) work.need = std::max(work.need, write->need);
    for (; read != flow.reads.rend() && read->work == index; ++read) {
      if (read->write == none) continue;
      Need& need = flow.writes[read->write].need;
      need = std::max(need, read->kept_in != none ? flow.writes[read->kept_in].need : work.need);
    }
  }
  return {};
}

Result<void> name_works(Survey& survey) {
  std::vector<capture::Pass> passes = TRY(survey.capture.passes({})).items;
  std::ranges::stable_sort(passes, {}, &capture::Pass::first_event);
  std::vector<std::string> markers(survey.works.size());
  std::map<std::pair<size_t, std::string_view>, int64_t> sharing;  // by frame and path
  auto pass = passes.begin();
  for (Index index = 0; index < survey.works.size(); ++index) {
    Work& work = survey.works[index];
    // WebGPU's ids follow the page's calls, and not the work.
    if (survey.is_webgpu) pass = std::ranges::lower_bound(passes, work.first, {}, &capture::Pass::first_event);
    while (pass != passes.end() && pass->last_event < work.first) ++pass;
    const bool listed = pass != passes.end() && pass->first_event <= work.first &&
                        (work.type == Work::Type::render || work.type == Work::Type::compute);
    work.path = listed ? pass->path : TRY(survey.capture.event(work.first)).path;
    if (!listed || work.path.empty()) continue;
    markers[index] = pass->name;
    ++sharing[{work.frame, work.path}];
  }

  for (Index index = 0; index < survey.works.size(); ++index) {
    Work& work = survey.works[index];

    if (!markers[index].empty() && sharing[{work.frame, work.path}] == 1) {
      work.name = markers[index];
    } else {
      work.name = (markers[index].empty() ? "" : markers[index] + ": ") + name_from_targets(survey, index);
    }
  }
  return {};
}

}  // namespace gpuwhy::judge
