#include "judge/accesses.h"

#include "analysis/descriptor_uses.h"

namespace gpuwhy::judge {
namespace {

using namespace vulkan;
using analysis::how_for;
using analysis::SetBinding;

// Up to this many slots are followed anew for each draw.
constexpr uint32_t largest_small_array = 16;

VkExtent3D extent_between(const VkOffset3D (&corners)[2]) {
  const auto length = [](int64_t from, int64_t to) { return static_cast<uint32_t>(std::abs(to - from)); };
  return {length(corners[0].x, corners[1].x), length(corners[0].y, corners[1].y), length(corners[0].z, corners[1].z)};
}

uint64_t dynamic_offset(const analysis::BoundSet& bound, const DescriptorSet& set, const SetBinding& binding,
                        uint32_t slot) {
  if (!analysis::is_dynamic(binding.declared->type)) return 0;
  uint64_t place = slot;
  for (const SetLayout::Binding& earlier : set.layout->bindings) {
    if (earlier.number < binding.declared->number && analysis::is_dynamic(earlier.type)) place += earlier.count;
  }
  return place < bound.dynamic_offsets.size() ? bound.dynamic_offsets[place] : 0;
}

}  // namespace

Index Accesses::resource(ObjectId id) {
  const auto [entry, added] = resources_.try_emplace(id, none);
  if (!added) return entry->second;
  analysis::Objects& objects = survey_.catalog.objects;
  Resource found{id, objects.find<Image>(id), objects.find<Buffer>(id)};
  if (found.image != nullptr || found.buffer != nullptr) entry->second = flow_.add_resource(std::move(found));
  return entry->second;
}

Part Accesses::image_part(ObjectId image, const VkImageSubresourceRange& range) {
  const Index index = resource(image);
  const Image* found = index != none ? flow_.resources[index].image : nullptr;
  if (found == nullptr) return {};
  Part part{index, ranges_of(*found, range), true};
  const uint64_t layers = std::min(range.layerCount, found->info.arrayLayers);
  found->for_each({range.aspectMask, range.baseMipLevel, range.levelCount, 0, 1}, [&](const Subresource& at) {
    part.bytes += found->size_of({at, 0, {}, found->extent_of(at)}) * layers * found->info.samples;
  });
  return part;
}

Part Accesses::buffer_part(ObjectId buffer, uint64_t offset, uint64_t size) {
  const Index index = resource(buffer);
  const Buffer* found = index != none ? flow_.resources[index].buffer : nullptr;
  if (found == nullptr) return {};
  const ByteRange range = found->range(offset, size);
  return {index, {range}, true, range.size()};
}

Part Accesses::box_part(VkImage image, const VkImageSubresourceLayers& layers, VkExtent3D extent) {
  Part part = image_part(id_in(image), range_of(layers));
  if (part.ranges.empty()) return {};
  const Image& found = *flow_.resources[part.resource].image;
  part.bytes = 0;
  found.for_each({layers.aspectMask, layers.mipLevel, 1, 0, 1}, [&](const Subresource& at) {
    const VkExtent3D all = found.extent_of(at);
    part.whole &= extent.width >= all.width && extent.height >= all.height && extent.depth >= all.depth;
    part.bytes += found.size_of({at, 0, {}, extent}) * std::min(layers.layerCount, found.info.arrayLayers);
  });
  return part;
}

std::optional<Transfer> Accesses::transfer_in(CallRef call) {
  Transfer transfer;
  const auto add = [&](Part source, Part destination) {
    if (source.resource != none) transfer.sources.push_back(std::move(source));
    if (destination.resource != none) transfer.destinations.push_back(std::move(destination));
  };
  // Where the bytes lie among the buffer's is not worked out if they have gaps.
  const auto beside_image = [&](VkBuffer buffer, const auto& region, const Part& image) {
    const bool packed = region.bufferRowLength <= region.imageExtent.width &&
                        region.bufferImageHeight <= region.imageExtent.height && image.bytes > 0;
    Part part = buffer_part(id_in(buffer), region.bufferOffset, packed ? image.bytes : VK_WHOLE_SIZE);
    part.whole = packed;
    part.bytes = image.bytes;
    return part;
  };
  const auto buffers = [&](const auto& copy) {
    for (const auto& region : items(copy.pRegions, copy.regionCount)) {
      add(buffer_part(id_in(copy.srcBuffer), region.srcOffset, region.size),
          buffer_part(id_in(copy.dstBuffer), region.dstOffset, region.size));
    }
  };
  const auto images = [&](const auto& copy) {
    for (const auto& region : items(copy.pRegions, copy.regionCount)) {
      const Part source = box_part(copy.srcImage, region.srcSubresource, region.extent);
      Part destination = box_part(copy.dstImage, region.dstSubresource, region.extent);
      // The extent is in the source's texels, which are smaller if only it is compressed.
      destination.whole &= destination.bytes <= source.bytes;
      add(source, std::move(destination));
    }
  };
  const auto blits = [&](const auto& blit) {
    for (const auto& region : items(blit.pRegions, blit.regionCount)) {
      add(box_part(blit.srcImage, region.srcSubresource, extent_between(region.srcOffsets)),
          box_part(blit.dstImage, region.dstSubresource, extent_between(region.dstOffsets)));
    }
  };
  const auto to_image = [&](const auto& copy) {
    for (const auto& region : items(copy.pRegions, copy.regionCount)) {
      const Part image = box_part(copy.dstImage, region.imageSubresource, region.imageExtent);
      add(beside_image(copy.srcBuffer, region, image), image);
    }
  };
  const auto to_buffer = [&](const auto& copy) {
    for (const auto& region : items(copy.pRegions, copy.regionCount)) {
      const Part image = box_part(copy.srcImage, region.imageSubresource, region.imageExtent);
      add(image, beside_image(copy.dstBuffer, region, image));
    }
  };
  const auto clears = [&](const auto& clear) {
    transfer.type = Work::Type::clear;
    for (const auto& range : items(clear.pRanges, clear.rangeCount)) add({}, image_part(id_in(clear.image), range));
  };

  using namespace args;
  switch (call.call()) {
    case Call::vkCmdCopyBuffer: buffers(call.get<vkCmdCopyBuffer>()); break;
    case Call::vkCmdCopyBuffer2: buffers(*call.get<vkCmdCopyBuffer2>().pCopyBufferInfo); break;
    case Call::vkCmdCopyImage: images(call.get<vkCmdCopyImage>()); break;
    case Call::vkCmdCopyImage2: images(*call.get<vkCmdCopyImage2>().pCopyImageInfo); break;
    case Call::vkCmdResolveImage: images(call.get<vkCmdResolveImage>()); break;
    case Call::vkCmdResolveImage2: images(*call.get<vkCmdResolveImage2>().pResolveImageInfo); break;
    case Call::vkCmdBlitImage: blits(call.get<vkCmdBlitImage>()); break;
    case Call::vkCmdBlitImage2: blits(*call.get<vkCmdBlitImage2>().pBlitImageInfo); break;
    case Call::vkCmdCopyBufferToImage: to_image(call.get<vkCmdCopyBufferToImage>()); break;
    case Call::vkCmdCopyBufferToImage2: to_image(*call.get<vkCmdCopyBufferToImage2>().pCopyBufferToImageInfo); break;
    case Call::vkCmdCopyImageToBuffer: to_buffer(call.get<vkCmdCopyImageToBuffer>()); break;
    case Call::vkCmdCopyImageToBuffer2: to_buffer(*call.get<vkCmdCopyImageToBuffer2>().pCopyImageToBufferInfo); break;
    case Call::vkCmdClearColorImage: clears(call.get<vkCmdClearColorImage>()); break;
    case Call::vkCmdClearDepthStencilImage: clears(call.get<vkCmdClearDepthStencilImage>()); break;
    case Call::vkCmdFillBuffer: {
      const auto& fill = call.get<vkCmdFillBuffer>();
      transfer.type = Work::Type::clear;
      add({}, buffer_part(id_in(fill.dstBuffer), fill.dstOffset, fill.size));
      break;
    }
    case Call::vkCmdUpdateBuffer: {
      const auto& update = call.get<vkCmdUpdateBuffer>();
      transfer.type = Work::Type::upload;
      add({}, buffer_part(id_in(update.dstBuffer), update.dstOffset, update.dataSize));
      break;
    }
    case Call::vkCmdCopyQueryPoolResults: {
      const auto& copy = call.get<vkCmdCopyQueryPoolResults>();
      Part results = buffer_part(id_in(copy.dstBuffer), copy.dstOffset, VK_WHOLE_SIZE);
      results.whole = false;
      results.bytes = std::min(results.bytes, copy.stride * copy.queryCount);
      add({}, std::move(results));
      break;
    }
    default: return std::nullopt;
  }
  return transfer;
}

void Accesses::note_inherited(Index resource, Ranges ranges, How how, EventId event) {
  if (flow_.resources[resource].image == nullptr || inherited_.contains(resource)) return;
  inherited_[resource] = {{work(), event, resource, how}, {ranges.begin(), ranges.end()}};
}

void Accesses::read(Index resource, Ranges ranges, How how, EventId event, bool possible) {
  if (resource == none) return;
  bool is_target = false;
  for (Target& target : survey_.works.back().targets) {
    if (target.resource != resource || !overlap(target.ranges, ranges)) continue;
    target.consumed = target.read_by_shader = true;
    is_target |= std::ranges::equal(target.ranges, ranges);
  }
  // The pass accounts for its own attachments when it ends.
  if (is_target) return;
  const Seen seen = flow_.read({.work = work(), .resource = resource, .how = how, .possible = possible}, ranges);
  if (possible) return;
  if (seen.inherited && flow_.resources[resource].is_renderable()) note_inherited(resource, ranges, how, event);
  const bool attached = std::ranges::contains(survey_.works.back().targets, resource, &Target::resource);
  if (!seen.discard || attached || std::exchange(last_undefined_[resource], work() + 1) == work() + 1) return;
  // A shader may never reach its read, and programs bind images that were never filled in that case.
  const bool by_shader = how == How::sampled || how == How::storage;
  const bool loses = seen.write != none;
  survey_.undefined_reads.push_back({work(), event, resource, how, *seen.discard, loses, loses || !by_shader});
}

void Accesses::read_buffer(ObjectId buffer, How how, EventId event) {
  read(resource(buffer), {&all_bytes, 1}, how, event);
}

void Accesses::write(Index resource, Ranges ranges, How how, EventId event, bool whole, uint64_t bytes) {
  if (resource == none || ranges.empty()) return;
  const Index made = flow_.add_write(work(), resource, how, event);
  flow_.writes[made].bytes += bytes;
  flow_.write(made, ranges, whole);
}

// No resource for anything but a view.
const Part& Accesses::view_part(ObjectId view) {
  const auto [entry, added] = views_.try_emplace(view);
  if (!added) return entry->second;
  analysis::Objects& objects = survey_.catalog.objects;
  if (const auto* of_image = objects.find<ImageView>(view)) {
    entry->second = image_part(of_image->image, of_image->range);
  } else if (const auto* of_buffer = objects.find<BufferView>(view)) {
    entry->second = buffer_part(of_buffer->buffer, of_buffer->offset, of_buffer->range);
  }
  return entry->second;
}

void Accesses::use(const Descriptor& descriptor, uint64_t dynamic_offset, spirv::Access access, bool possible,
                   EventId event) {
  if (descriptor.type == Descriptor::unwritten || descriptor.resource == ObjectId::none) return;
  const Part& view = view_part(descriptor.resource);
  const Index index = view.resource != none ? view.resource : resource(descriptor.resource);
  if (index == none) return;
  ByteRange bytes;
  if (const Buffer* buffer = flow_.resources[index].buffer)
    bytes = buffer->range(descriptor.offset + dynamic_offset, descriptor.range);
  const Ranges ranges = view.resource != none ? Ranges(view.ranges) : Ranges(&bytes, 1);
  const How how = how_for(descriptor.type);
  if (access.reads) read(index, ranges, how, event, possible);
  if (!access.writes || how != How::storage || ranges.empty()) return;
  write(index, ranges, how, event);
  // To call a write unread that may never happen would be a guess.
  if (possible) flow_.writes[flow_.add_write(work(), index, how, event)].need = Need::yes;
}

void Accesses::use_array(ObjectId set, const SetBinding& binding, uint32_t end, spirv::Access access, EventId event) {
  const auto [entry, added] = arrays_[set].try_emplace({binding.declared->number, end});
  Array& array = entry->second;
  if (added) {
    for (uint32_t slot = 0; slot < end; ++slot) {
      const Descriptor descriptor = binding.at(slot);
      if (descriptor.type == Descriptor::unwritten) continue;
      const Part& view = view_part(descriptor.resource);
      const Index index = view.resource != none ? view.resource : resource(descriptor.resource);
      if (index == none) continue;
      array.slots[index].push_back(descriptor);
      if (!flow_.resources[index].written) flow_.resources[index].inherited.add(all_bytes);
    }
  }
  if (access.writes) {
    if (std::exchange(array.written_by, work()) == work()) return;
    for (uint32_t slot = 0; slot < end; ++slot) use(binding.at(slot), 0, access, true, event);
    return;
  }
  if (std::exchange(array.read_by, work()) == work()) return;
  for (; array.writes_seen < flow_.written.size(); ++array.writes_seen) {
    if (array.slots.contains(flow_.written[array.writes_seen]))
      array.written.push_back(flow_.written[array.writes_seen]);
  }
  for (const Index index : array.written) {
    for (const Descriptor& descriptor : array.slots[index]) use(descriptor, 0, access, true, event);
  }
}

uint64_t Accesses::use_descriptors(const analysis::BoundState& state, const analysis::BindPoint& point,
                                   const analysis::Program& program, EventId event) {
  uint64_t images = 0;
  const auto mix = [&](ObjectId id) { images = (images ^ std::to_underlying(id)) * 0x9e3779b97f4a7c15; };
  // All reads come first, or a write would hide from them what the shader may have found.
  for (const bool writing : {false, true}) {
    for (const analysis::ProgramBinding& used : program.bindings) {
      if (used.set >= point.sets.size() || (writing && !used.access.writes)) continue;
      const analysis::BoundSet& bound = point.sets[used.set];
      const DescriptorSet* set = state.contents_of(bound);
      const auto binding = set != nullptr ? survey_.catalog.layouts.binding_of(*set, used.number) : std::nullopt;
      if (!binding) continue;
      const spirv::Access access{.reads = !writing && used.access.reads, .writes = writing};
      const auto use_slot = [&](uint32_t slot, bool possible) {
        const Descriptor descriptor = binding->at(slot);
        if (how_for(descriptor.type) == How::sampled) {
          mix(descriptor.resource);
          mix(descriptor.sampler);
        }
        // What a shader also writes, it may write before it reads.
        possible |= program.unreadable ||
                    (!writing && used.access.writes && descriptor.type == VK_DESCRIPTOR_TYPE_STORAGE_IMAGE);
        use(descriptor, dynamic_offset(bound, *set, *binding, slot), access, possible, event);
      };
      for (const uint32_t slot : used.elements) use_slot(slot, false);
      const uint32_t end = std::min(used.computed_below, binding->end());
      if (end > largest_small_array && bound.pushed == nullptr && !analysis::is_dynamic(binding->declared->type)) {
        if (access.any()) use_array(bound.id, *binding, end, access, event);
        mix(bound.id);
        continue;
      }
      for (uint32_t slot = 0; slot < end; ++slot) use_slot(slot, end > 1);
    }
  }
  return images;
}

void Accesses::updated(const args::vkUpdateDescriptorSets& update) {
  for (const auto& one : items(update.pDescriptorWrites, update.descriptorWriteCount)) arrays_.erase(id_in(one.dstSet));
  for (const auto& one : items(update.pDescriptorCopies, update.descriptorCopyCount)) arrays_.erase(id_in(one.dstSet));
}

void Accesses::finish() {
  for (auto& [resource, inherited] : inherited_) {
    const Seen last = flow_.look(resource, inherited.ranges);
    if (!last.discard || last.discard->by != Discard::By::store || last.write == none) continue;
    inherited.read.discard = *last.discard;
    inherited.read.loses_a_write = inherited.read.next_frame = true;
    survey_.undefined_reads.push_back(inherited.read);
  }
  flow_.finish();
}

}  // namespace gpuwhy::judge
