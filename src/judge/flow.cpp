#include "judge/flow.h"

#include <algorithm>

namespace gpuwhy::judge {
namespace {

// Past this, a resource's cells are joined into one, so that no read costs more than this many steps.
constexpr size_t most_cells = 256;

void each_cell(auto& cells, Ranges ranges, const auto& visit) {
  for (const ByteRange range : ranges) {
    if (range.empty()) continue;
    for (auto cell = std::prev(cells.upper_bound(range.begin)); cell != cells.end() && cell->first < range.end; ++cell)
      visit(range.clipped({cell->first, cell->second.end}), cell->second);
  }
}

}  // namespace

std::vector<ByteRange> ranges_of(const vulkan::Image& image, const VkImageSubresourceRange& range) {
  const VkImageCreateInfo& info = image.info;
  // The layers of a view of a 3D image are its slices.
  const uint32_t first_layer = info.imageType == VK_IMAGE_TYPE_3D ? 0 : range.baseArrayLayer;
  std::vector<ByteRange> ranges;
  if (first_layer >= info.arrayLayers) return ranges;
  const uint32_t layers = std::min(range.layerCount, info.arrayLayers - first_layer);
  image.for_each({range.aspectMask, range.baseMipLevel, range.levelCount, first_layer, 1},
                 [&](const vulkan::Subresource& first) {
                   const uint64_t begin = image.index_of(first);
                   if (ranges.empty() || ranges.back().end != begin) ranges.push_back({begin, begin});
                   ranges.back().end += layers;
                 });
  return ranges;
}

uint32_t mip_of(const vulkan::Image& image, uint64_t subresource) {
  return subresource < image.layouts.size() ? subresource / image.info.arrayLayers % image.info.mipLevels : 0;
}

bool overlap(Ranges some, Ranges others) {
  return std::ranges::any_of(some, [&](ByteRange one) {
    return std::ranges::any_of(others, [&](ByteRange other) { return !one.clipped(other).empty(); });
  });
}

bool Resource::host_can_read() const {
  return image == nullptr || !image->is_tiled() || (image->info.usage & VK_IMAGE_USAGE_HOST_TRANSFER_BIT) != 0;
}

bool Resource::is_renderable() const {
  constexpr VkImageUsageFlags drawn =
      VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT | VK_IMAGE_USAGE_STORAGE_BIT;
  constexpr VkBufferUsageFlags2 stored = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT;
  return image != nullptr ? (image->info.usage & drawn) != 0 : (buffer->usage & stored) != 0;
}

Index Flow::add_resource(Resource resource) {
  resources.push_back(std::move(resource));
  contents_.emplace_back();
  return resources.size() - 1;
}

Flow::Cells::iterator Flow::isolate(Cells& cells, ByteRange range) {
  const auto cut = [&](uint64_t at) {
    const auto holder = std::prev(cells.upper_bound(at));
    if (holder->first == at || holder->second.end == at) return holder;
    const auto rest = cells.emplace(at, holder->second).first;
    holder->second.end = at;
    return rest;
  };
  cut(range.end);
  return cut(range.begin);
}

void Flow::note(Read read, const Cell& cell) {
  if (cell.write != none && writes[cell.write].work == read.work) return;
  read.write = cell.write;
  read.discarded = cell.discard.has_value();
  Index& last = cell.write != none ? last_reads_[cell.write] : contents_[read.resource].last_inherited_read;
  if (last != none && reads[last].work == read.work &&
      (reads[last].kept_in == none || reads[last].kept_in == read.kept_in)) {
    if (read.kept_in == none) reads[last].possible &= read.possible;
    return;
  }
  last = reads.size();
  reads.push_back(read);
  if (cell.write != none && writes[cell.write].first_reader == none) writes[cell.write].first_reader = read.work;
}

Seen Flow::look(Index resource, Ranges ranges) const {
  std::optional<Seen> seen;
  each_cell(contents_[resource].cells, ranges, [&](ByteRange, const Cell& cell) {
    const bool inherited = cell.write == none && !cell.discard;
    if (!seen) seen = {cell.discard, cell.write, inherited};
    if (!cell.discard) seen->discard.reset();
    if (seen->write != cell.write) seen->write = none;
    seen->inherited &= inherited;
  });
  return seen.value_or(Seen{});
}

Seen Flow::read(const Read& read, Ranges ranges) {
  each_cell(contents_[read.resource].cells, ranges, [&](ByteRange part, const Cell& cell) {
    if (cell.shows_inherited && !cell.discard) resources[read.resource].inherited.add(part);
    note(read, cell);
  });
  return look(read.resource, ranges);
}

Index Flow::add_write(Index work, Index resource, How how, EventId event, bool own) {
  Index& last = contents_[resource].last_write;
  if (!own && last != none && writes[last].work == work && writes[last].how == how) return last;
  if (!std::exchange(resources[resource].written, true)) written.push_back(resource);
  last = writes.size();
  writes.push_back(
      {.work = work, .resource = resource, .how = how, .event = event, .first = UINT64_MAX, .epoch = epoch_});
  last_reads_.push_back(none);
  return last;
}

void Flow::end(const Cell& cell, Write::End end, EventId event) {
  if (cell.write == none || cell.discard) return;
  Write& old = writes[cell.write];
  if (old.epoch != epoch_ && resources[old.resource].host_can_read()) old.need = Need::yes;
  if (old.end != Write::End::nothing) return;
  old.end = end;
  old.ended = event;
}

void Flow::write(Index write, Ranges ranges, bool whole) {
  Write& made = writes[write];
  Cells& cells = contents_[made.resource].cells;
  for (ByteRange range : ranges) {
    if (range.empty()) continue;
    made.first = std::min(made.first, range.begin);
    if (cells.size() > most_cells) {
      range = all_bytes;
      whole = false;
    }
    Cell fresh{.end = range.end, .write = write, .shows_inherited = false};
    auto cell = isolate(cells, range);
    for (; cell != cells.end() && cell->first < range.end; cell = cells.erase(cell)) {
      const Cell& old = cell->second;
      const bool by_same_work = old.write != none && writes[old.write].work == made.work;
      if (by_same_work && old.write != write) {
        // Two writes of one piece of work are in no known order.
        writes[old.write].need = Need::yes;
      } else if (whole && !by_same_work) {
        end(old, Write::End::overwritten, made.event);
      } else if (old.write != none && !old.discard) {
        note({.work = made.work, .resource = made.resource, .how = How::load, .kept_in = write}, old);
        const Write& kept = writes[old.write];
        if (kept.epoch != epoch_ && resources[made.resource].host_can_read()) writes[old.write].need = Need::yes;
      }
      fresh.shows_inherited |= !whole && !old.discard && old.shows_inherited;
    }
    cells.emplace_hint(cell, range.begin, fresh);
  }
}

void Flow::discard(Index resource, Ranges ranges, const Discard& discard) {
  Cells& cells = contents_[resource].cells;
  for (const ByteRange range : ranges) {
    // To forget a discard only makes more writes look needed.
    if (range.empty() || cells.size() > 2 * most_cells) continue;
    for (auto cell = isolate(cells, range); cell != cells.end() && cell->first < range.end; ++cell) {
      const bool own = cell->second.write != none && writes[cell->second.write].work == discard.work;
      end(cell->second, own ? Write::End::not_stored : Write::End::discarded, discard.event);
      if (!cell->second.discard) cell->second.discard = discard;
    }
  }
}

void Flow::finish() {
  for (const Index resource : written) {
    for (const auto& [begin, cell] : contents_[resource].cells) {
      if (cell.write == none) continue;
      // Where it was discarded, the next frame's read is the finding, and this write is not a second one.
      const bool inherited = !resources[resource].inherited.within({begin, cell.end}).empty();
      writes[cell.write].inherited |= inherited;
      writes[cell.write].survives |= !cell.discard;
    }
  }
}

}  // namespace gpuwhy::judge
