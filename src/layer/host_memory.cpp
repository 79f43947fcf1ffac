#include "layer/host_memory.h"

#include "layer/capturer.h"

namespace gpuwhy::layer {
namespace {

using namespace vulkan;

// Small enough that the copy and the baseline stay in the processor's cache.
constexpr uint64_t step_bytes = 256 << 10;

// The words of `now` that differ from `before`. Gaps are never bridged, as the GPU may own the bytes between.
std::vector<record::HostWrite::Run> changed_runs(uint64_t offset, ByteView before, ByteView now) {
  constexpr size_t word = 4;
  constexpr size_t line = 256;
  const auto same = [&](size_t at, size_t size) {
    return std::memcmp(&before[at], &now[at], std::min(size, now.size() - at)) == 0;
  };
  std::vector<record::HostWrite::Run> runs;
  for (size_t at = 0; at < now.size();) {
    if (at % line == 0 && same(at, line)) {
      at += line;
      continue;
    }
    const size_t first = at;
    while (at < now.size() && !same(at, word)) at += word;
    if (at == first) {
      at += word;
    } else {
      runs.push_back({offset + first, now.subspan(first, std::min(at, now.size()) - first)});
    }
  }
  return runs;
}

ByteRange range_in_memory(const Image& image, const LinearLayout& linear) {
  return ByteRange{linear.layout.offset, linear.layout.offset + linear.layout.size}.shifted(image.memory_offset);
}

}  // namespace

bool HostMemory::has_property(const Memory& memory, VkMemoryPropertyFlags property) const {
  const VkPhysicalDeviceMemoryProperties& all = device_.gpu.memory;
  return memory.type_index < all.memoryTypeCount && (all.memoryTypes[memory.type_index].propertyFlags & property) != 0;
}

HostMemory::Watched* HostMemory::watch(ObjectId memory) {
  const auto* object = device_.graph.find<Memory>(memory);
  if (object == nullptr || !object->alive || !has_property(*object, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT))
    return nullptr;
  const auto [found, added] = watched_.try_emplace(memory, memory, baseline_end_);
  if (added) baseline_end_ += round_up(object->size, 4096);
  return &found->second;
}

const Mapping* HostMemory::mapping_of(ObjectId memory) const {
  const auto found = device_.mappings.find(memory);
  return found != device_.mappings.end() ? &found->second : nullptr;
}

// Puts the part of `range` that is new to replay in `state`.
void HostMemory::cover(Watched& watched, ByteRange range, RangeSet& state) {
  range = range.clipped({0, device_.graph.find<Memory>(watched.id)->size});
  for (const ByteRange part : watched.replayed.gaps(range)) state.add(part);
  watched.replayed.add(range);
  watched.covered.add(range);
}

void HostMemory::snapshot_holds(ObjectId memory, uint64_t offset, ByteView bytes) {
  Watched* watched = watch(memory);
  if (watched == nullptr) return;
  const ByteRange range{offset, offset + bytes.size()};
  cover(*watched, range, watched->stale);
  if (mapping_of(memory) == nullptr) return;
  capturer_.expect(compare(*watched, offset, bytes, Report::nothing));
  watched->stale.remove(range);
}

void HostMemory::snapshot_holds(const Image& image) {
  Watched* watched = image.linear_layouts.empty() ? nullptr : watch(image.memory);
  if (watched == nullptr) return;
  for (const LinearLayout& linear : image.linear_layouts) {
    const bool only_bytes = image.layout(linear.subresource) == VK_IMAGE_LAYOUT_PREINITIALIZED;
    cover(*watched, range_in_memory(image, linear), only_bytes ? watched->unknown : watched->stale);
  }
  adopt_stale(*watched);
}

void HostMemory::bound(const Buffer& buffer) {
  if (Watched* watched = watch(buffer.memory)) cover(*watched, buffer.in_memory(), watched->unknown);
}

void HostMemory::bound(const Image& image) {
  Watched* watched = watch(image.memory);
  if (watched == nullptr) return;
  // Replay may give an image memory of its own, which shares nothing with what lay here before or will later.
  const ByteRange whole = image.in_memory();
  watched->replayed.remove(whole);
  for (const LinearLayout& linear : image.linear_layouts)
    cover(*watched, range_in_memory(image, linear), watched->unknown);
  watched->replayed.remove(whole);
}

void HostMemory::vacated(ObjectId memory, ByteRange range) {
  if (Watched* watched = watch(memory)) watched->replayed.remove(range);
}

void HostMemory::mapped(ObjectId memory) {
  if (Watched* watched = watch(memory)) adopt_stale(*watched);
}

void HostMemory::device_wrote(ObjectId memory, ByteRange range) {
  Watched* watched = watch(memory);
  if (watched == nullptr) return;
  for (const ByteRange part : watched->covered.within(range)) watched->stale.add(part);
}

void HostMemory::device_wrote(const Image& image) {
  for (const LinearLayout& linear : image.linear_layouts) device_wrote(image.memory, range_in_memory(image, linear));
}

void HostMemory::adopt_device_writes() {
  for (auto& [id, watched] : watched_) adopt_stale(watched);
}

void HostMemory::adopt_stale(Watched& watched) {
  const Mapping* mapping = mapping_of(watched.id);
  if (mapping == nullptr) return;
  for (const ByteRange range : watched.stale.within(mapping->shown))
    scan(watched, mapping->base, range, Report::nothing);
  watched.stale.remove(mapping->shown);
}

Result<void> HostMemory::journal_unknown(Watched& watched) {
  if (watched.unknown.empty()) return {};
  const DeviceFunctions& vk = device_.next;
  auto* handle = device_.graph.find(watched.id)->as<VkDeviceMemory>();
  const Mapping* mapping = mapping_of(watched.id);
  void* base = mapping != nullptr ? mapping->base : nullptr;
  if (mapping == nullptr)
    TRY(check(vk.vkMapMemory(device_.gpu.device, handle, 0, VK_WHOLE_SIZE, 0, &base), "vkMapMemory"));
  for (const ByteRange range : watched.unknown.within()) {
    scan(watched, static_cast<const uint8_t*>(base), range, Report::everything);
    watched.stale.remove(range);
  }
  watched.unknown.clear();
  if (mapping == nullptr) vk.vkUnmapMemory(device_.gpu.device, handle);
  return {};
}

void HostMemory::journal_changes() {
  std::erase_if(watched_, [&](const auto& entry) {
    const Object* memory = device_.graph.find(entry.first);
    return memory == nullptr || !memory->alive;
  });
  for (const auto& [id, watched] : watched_) journal_changes(id);
}

void HostMemory::journal_changes(ObjectId memory) {
  Watched* watched = watch(memory);
  if (watched == nullptr) return;
  capturer_.expect(journal_unknown(*watched));
  const Mapping* mapping = mapping_of(memory);
  if (mapping == nullptr) return;
  for (const ByteRange covered : watched->covered.within(mapping->shown)) {
    for (const ByteRange range : watched->stale.gaps(covered)) scan(*watched, mapping->base, range, Report::changes);
  }
}

void HostMemory::journal_changes(ObjectId memory, uint64_t offset, ByteView bytes) {
  Watched* watched = watch(memory);
  const Mapping* mapping = mapping_of(memory);
  if (watched == nullptr || mapping == nullptr) return;
  for (const ByteRange range : watched->stale.gaps(mapping->shown.clipped({offset, offset + bytes.size()}))) {
    capturer_.expect(
        compare(*watched, range.begin, bytes.subspan(range.begin - offset, range.size()), Report::changes));
  }
}

void HostMemory::scan(Watched& watched, const uint8_t* base, ByteRange range, Report report) {
  for (uint64_t offset = range.begin; offset < range.end; offset += step_bytes) {
    // Other threads go on writing, so the journal and the baseline must both come from one copy.
    now_.assign(base + offset, base + std::min(offset + step_bytes, range.end));
    capturer_.expect(compare(watched, offset, now_, report));
  }
}

Result<void> HostMemory::compare(Watched& watched, uint64_t offset, ByteView now, Report report) {
  before_.resize(now.size());
  const size_t stored = TRY(baseline_.read_at(watched.file_offset + offset, before_));
  std::ranges::fill(std::span(before_).subspan(stored), 0);
  if (report == Report::everything) capturer_.write(record::HostWrite{watched.id, true, {{offset, now}}});
  if (std::memcmp(before_.data(), now.data(), now.size()) == 0) return {};
  if (report == Report::changes)
    capturer_.write(record::HostWrite{watched.id, false, changed_runs(offset, before_, now)});
  return baseline_.write_at(watched.file_offset + offset, now);
}

}  // namespace gpuwhy::layer
