#include "export/memory_plan.h"

#include <ranges>

#include "base/text.h"
#include "export/source_text.h"

namespace gpuwhy::repro {
namespace {

using namespace vulkan;
using Run = MemoryPlan::Run;

// More than this in one write go to data.bin together, and not to a statement each.
constexpr size_t most_runs_spelled_out = 8;

// As in runtime/runtime.h.
struct StoredPiece {
  uint64_t offset;
  uint32_t size;
  uint16_t row;
  uint16_t slice;
};

void append_piece(WireWriter& pieces, uint64_t offset, ByteView bytes, uint16_t row = 0, uint16_t slice = 0) {
  pieces.raw(bytes_of(StoredPiece{offset, static_cast<uint32_t>(bytes.size()), row, slice}));
  pieces.raw(bytes);
}

ByteRange place_of(const Resource& resource) {
  return resource.type == Buffer::object_type ? static_cast<const Buffer&>(resource).in_memory()
                                              : static_cast<const Image&>(resource).in_memory();
}

ByteRange span_of(const Run& run) {
  return {run.offset, run.offset + run.bytes.size()};
}

// With its offset from the start of `range`. No bytes if they do not meet.
Run part_in(const Run& run, ByteRange range) {
  const ByteRange part = span_of(run).clipped(range);
  return part.empty() ? Run{} : Run{part.begin - range.begin, run.bytes.subspan(part.begin - run.offset, part.size())};
}

}  // namespace

bool MemoryPlan::is_aliased(const Resource& resource, std::span<const Resource* const> among) const {
  return std::ranges::any_of(among, [&](const Resource* other) {
    return other != &resource && !place_of(resource).clipped(place_of(*other)).empty() &&
           setup_.coexist(resource, *other);
  });
}

void MemoryPlan::place_tiled_images() {
  std::vector<std::vector<const Image*>> groups;
  std::multimap<std::pair<ObjectId, uint64_t>, size_t> by_place;
  for (const Image* image : setup_.graph.all<Image>()) {
    if (image->handle == 0 || !image->is_tiled()) continue;
    const auto [first, end] = by_place.equal_range({image->memory, image->memory_offset});
    const auto alike = std::find_if(
        first, end, [&](const auto& entry) { return made_alike(groups[entry.second][0]->info, image->info); });
    if (alike == end && image->memory != ObjectId::none)
      by_place.emplace(std::pair(image->memory, image->memory_offset), groups.size());
    (alike != end ? groups[alike->second] : groups.emplace_back()).push_back(image);
  }
  for (const auto& group : groups) {
    std::vector<std::string> names;
    for (const Image* image : group) names.push_back(transcript_.name_of(*image));
    transcript_.add(std::format("give_memory({});", braced(names, 1)));
  }
}

void MemoryPlan::place(Group& group) {
  const Resource& lowest = *group.members[0];
  const std::string address = addresses_.pins(lowest) ? ", " + addresses_.text_of(lowest) : "";
  if (group.members.size() == 1) {
    group.variable = transcript_.name_of(lowest);
    return transcript_.add(std::format("give_memory({}{});", group.variable, address));
  }
  std::vector<std::string> tenants;
  for (const Resource* member : group.members) {
    const auto* image = setup_.graph.find<Image>(member->id);
    std::string tenant = std::format("{{.{} = {}, .offset = {}", image != nullptr ? "image" : "buffer",
                                     transcript_.name_of(*member), member->memory_offset - group.captured.begin);
    if (is_aliased(*member, group.members)) tenant += ", .aliased = true";
    if (image != nullptr) {
      const LinearLayout& first = image->linear_layouts[0];
      tenant +=
          std::format(", .aspect = {}, .row_pitch = {}", aspects_text(first.subresource.aspect), first.layout.rowPitch);
    }
    tenants.push_back(tenant + "}");
  }
  group.variable = std::format("shared_memory_{}", ++shared_);
  sources_.declare("SharedMemory*", group.variable);
  transcript_.add(std::format("{} = share_memory({}{});", group.variable, braced(tenants, 1), address));
}

void MemoryPlan::give_memory() {
  std::map<ObjectId, std::vector<const Resource*>> by_memory;
  std::vector<const Image*> linear;
  for (const Buffer* buffer : setup_.graph.all<Buffer>()) {
    if (buffer->handle != 0) by_memory[buffer->memory].push_back(buffer);
  }
  for (const Image* image : setup_.graph.all<Image>()) {
    if (image->handle == 0 || image->is_tiled()) continue;
    linear.push_back(image);
    if (!image->linear_layouts.empty()) by_memory[image->memory].push_back(image);
  }
  // The rows of a linear image lie otherwise on another device, so it shares its bytes only if it must.
  for (const Image* image : linear) {
    std::vector<const Resource*>& others = by_memory[image->memory];
    const auto is_pinned_under_it = [&](const Resource* other) {
      return addresses_.pins(*other) && !place_of(*image).clipped(place_of(*other)).empty();
    };
    if (!image->linear_layouts.empty() && is_aliased(*image, others) &&
        std::ranges::none_of(others, is_pinned_under_it))
      continue;
    std::erase(others, image);
    lone_linear_.emplace(image->memory, image);
  }
  for (auto& [memory, resources] : by_memory) {
    std::ranges::stable_sort(resources, {}, &Resource::memory_offset);
    std::vector<Group>& groups = groups_[memory];
    for (const Resource* resource : resources) {
      if (groups.empty() || groups.back().captured.end <= resource->memory_offset)
        groups.push_back({.captured = place_of(*resource)});
      groups.back().members.push_back(resource);
      groups.back().captured.end = std::max(groups.back().captured.end, place_of(*resource).end);
    }
  }
  // Those with an address to keep come first, so that no other can take it.
  for (const bool pinned : {true, false}) {
    for (Group& group : groups_ | std::views::values | std::views::join) {
      if (addresses_.pins(*group.members[0]) == pinned) place(group);
    }
  }
  for (const auto& [memory, image] : lone_linear_)
    transcript_.add(std::format("give_linear_memory({});", transcript_.name_of(*image)));
  place_tiled_images();
}

void MemoryPlan::write(const Group& group, std::span<const Run> runs) {
  CallPrinter& printer = transcript_.printer();
  if (runs.size() > most_runs_spelled_out) {
    WireWriter pieces;
    for (const Run& run : runs) append_piece(pieces, run.offset, run.bytes);
    return transcript_.add(
        std::format("upload_pieces({}, {}, {});", group.variable, pieces.size(), printer.stored(pieces.bytes())));
  }
  for (const Run& run : runs) {
    transcript_.add(
        std::format("upload({}, {}, {}, {});", group.variable, run.offset, run.bytes.size(), printer.data(run.bytes)));
  }
}

void MemoryPlan::write_rows(const Image& linear, std::span<const Run> runs) {
  for (const auto& [at, theirs] : linear.linear_layouts) {
    const VkExtent3D extent = linear.extent_of(at);
    const uint64_t row_bytes = linear.size_of({at, 0, {}, {extent.width, 1, 1}});
    if (row_bytes == 0 || theirs.rowPitch == 0) continue;
    const uint64_t rows = linear.size_of({at, 0, {}, {extent.width, extent.height, 1}}) / row_bytes;
    WireWriter pieces;
    for (uint64_t z = 0; z < extent.depth; ++z) {
      const uint64_t slice = linear.memory_offset + theirs.offset + z * theirs.depthPitch;
      for (const Run& run : runs) {
        for (uint64_t y = run.offset > slice ? (run.offset - slice) / theirs.rowPitch : 0; y < rows; ++y) {
          const uint64_t row = slice + y * theirs.rowPitch;
          if (row >= span_of(run).end) break;
          const Run part = part_in(run, {row, row + row_bytes});
          if (!part.bytes.empty()) append_piece(pieces, part.offset, part.bytes, y, z);
        }
      }
    }
    if (pieces.size() == 0) continue;
    transcript_.submit();
    sources_.add(std::format("write_rows({}, {{{}, {}, {}}}, {}, {});", transcript_.name_of(linear),
                             aspects_text(at.aspect), at.mip, at.layer, pieces.size(),
                             transcript_.printer().stored(pieces.bytes())));
  }
}

void MemoryPlan::write(ObjectId memory, std::span<const Run> runs) {
  memory = setup_.origin_of(memory);
  const std::vector<Group>& groups = groups_[memory];
  std::map<const Group*, std::vector<Run>> parts;
  for (const Run& run : runs) {
    auto group = std::ranges::upper_bound(groups, run.offset, {}, [](const Group& one) { return one.captured.end; });
    for (; group != groups.end() && group->captured.begin < span_of(run).end; ++group) {
      if (const Run part = part_in(run, group->captured); !part.bytes.empty()) parts[&*group].push_back(part);
    }
  }
  for (const auto& [group, its_runs] : parts) write(*group, its_runs);
  for (auto [linear, end] = lone_linear_.equal_range(memory); linear != end; ++linear)
    write_rows(*linear->second, runs);
}

}  // namespace gpuwhy::repro
