#include "webgpu/contents.h"

#include <ranges>

namespace gpuwhy::webgpu {
namespace {

constexpr uint64_t row_alignment = 256;
constexpr int longest_chain_of_copies = 8;

VkFormat format_of_values(const Texture& texture, VkImageAspectFlagBits aspect) {
  if (aspect == VK_IMAGE_ASPECT_DEPTH_BIT) return VK_FORMAT_D32_SFLOAT;
  if (texture.format.ends_with("uint")) return VK_FORMAT_R32G32B32A32_UINT;
  return texture.format.ends_with("sint") ? VK_FORMAT_R32G32B32A32_SINT : VK_FORMAT_R32G32B32A32_SFLOAT;
}

int64_t blob_in(const Json& data) {
  return at(data, "blob").is_number_integer() ? data["blob"].get<int64_t>() : 0;
}

}  // namespace

StoredTexels::StoredTexels(const Texture& texture, const Json& form)
    : mip(whole_in(at(form, "mip"))),
      aspect(at(form, "aspect") == "depth"     ? VK_IMAGE_ASPECT_DEPTH_BIT
             : at(form, "aspect") == "stencil" ? VK_IMAGE_ASPECT_STENCIL_BIT
                                               : VK_IMAGE_ASPECT_COLOR_BIT),
      as_values(is_set(at(form, "as_values"))),
      samples(at(form, "samples") == texture.samples ? texture.samples : 1),
      format(as_values ? format_of_values(texture, aspect) : texture.vulkan),
      extent(texture.extent_at(mip)),
      blob(blob_in(at(form, "data"))) {
  const image::AspectLayout layout = image::aspect_layout(format, aspect);
  row_bytes = divide_up(extent[0], layout.block.width) * layout.block_bytes * samples;
  pitch = round_up(row_bytes, row_alignment);
  rows = divide_up(extent[1], layout.block.height);
  is_whole = row_bytes > 0 && extent[2] > 0 && mip < texture.mips &&
             whole_in(at(at(form, "data"), "bytes")) >= pitch * (rows * extent[2] - 1) + row_bytes;
}

std::vector<StoredTexels> texels_in(const Object& texture, std::string_view key) {
  std::vector<StoredTexels> all;
  for (const Json& form : items(at(texture.form, key))) {
    if (const StoredTexels one(Texture(texture), form); one.is_whole) all.push_back(one);
  }
  return all;
}

Result<Bytes> read_slice(capture::Blobs& blobs, const StoredTexels& texels, uint32_t slice) {
  Bytes bytes(texels.pitch * texels.rows);
  TRY(blobs.read(texels.blob, bytes.size() * slice,
                 std::span(bytes).first(bytes.size() - texels.pitch + texels.row_bytes)));
  return bytes;
}

image::Picture picture_of(const StoredTexels& texels, ByteView slice) {
  image::Picture picture{texels.format, texels.aspect, texels.extent[0], texels.extent[1]};
  for (uint64_t row = 0; row < texels.rows; ++row) {
    const ByteView bytes = slice.subspan(row * texels.pitch, texels.row_bytes);
    const uint64_t step = texels.samples > 1 ? texels.row_bytes / texels.extent[0] : texels.row_bytes;
    for (uint64_t start = 0; start < bytes.size(); start += step)
      picture.bytes.insert(picture.bytes.end(), &bytes[start], &bytes[start] + step / texels.samples);
  }
  return picture;
}

Result<Contents> Contents::of(Recording& recording) {
  Contents contents(recording);
  TRY(walk(recording, recording.last(), [&](const Step& step) -> Result<void> {
    contents.note(step);
    return contents.note_snapshots(step);
  }));
  return contents;
}

Contents::Touch Contents::touch_with(const Json& data, Position position, Touch::By by, ByteRange bytes) {
  const uint64_t held = std::min(whole_in(at(data, "bytes")), bytes.size());
  if (by == Touch::By::snapshot) bytes.end = bytes.begin + held;
  return {position, by, bytes, blob_in(data), held};
}

std::vector<Contents::Touch>& Contents::touches_of(ObjectId buffer) {
  const auto [entry, added] = touches_.try_emplace(buffer);
  if (!added) return entry->second;
  const Object& object = recording_.objects[buffer];
  const ByteRange all = recording_.objects.bytes_of(buffer);
  // WebGPU Inspector does not record what is written to a mapping.
  constexpr uint64_t map_write = 2;
  const bool is_mapped = is_set(at(object.descriptor(), "mappedAtCreation")) ||
                         (whole_in(at(object.descriptor(), "usage")) & map_write) != 0;
  if (object.is_new && (recording_.has_initial_state || !is_mapped)) {
    entry->second.push_back({before_all, Touch::By::snapshot, all, std::nullopt, all.size()});
  } else {
    entry->second.push_back(touch_with(at(object.form, "initial"), before_all, Touch::By::snapshot, all));
  }
  return entry->second;
}

void Contents::note(const Step& step) {
  for (const Access& access : step.accesses) {
    if (!access.writes) continue;
    if (access.view.texture != no_object) {
      texture_writes_[access.resource] = step.position;
      continue;
    }
    Touch touch{step.position, Touch::By::gpu, access.bytes};
    if (access.usage == Usage::upload) touch = touch_with(*access.data, step.position, Touch::By::data, access.bytes);
    if (access.usage == Usage::clear)
      touch = {step.position, Touch::By::data, access.bytes, std::nullopt, access.bytes.size()};
    if (step.event.name == "copyBufferToBuffer") {
      touch.by = Touch::By::copy;
      touch.source = step.accesses[0].resource;
      touch.source_offset = step.accesses[0].bytes.begin;
    }
    std::vector<Touch>& touches = touches_of(access.resource);
    // A shader that writes the same bytes again tells nothing new.
    const bool again = touch.by == Touch::By::gpu && touches.size() > 1 && touches.back().bytes == touch.bytes &&
                       std::ranges::all_of(std::span(touches).last(2), [&](const Touch& one) {
                         return one.by == Touch::By::gpu && one.bytes == touch.bytes;
                       });
    if (again) touches.pop_back();
    touches.push_back(touch);
  }
}

// WebGPU Inspector keeps them with the command that binds a buffer, but takes them when the pass ends.
Result<void> Contents::note_snapshots(const Step& step) {
  const Json& arguments = step.arguments;
  for (const Json& stored : items(at(arguments, "stored"))) {
    ObjectId buffer = id_in(at(arguments, arguments.contains("buffer") ? "buffer" : "indirectBuffer"));
    ByteRange bytes = recording_.objects.bytes_of(
        buffer, step.event.name == "setVertexBuffer" ? whole_in(at(arguments, "offset")) : 0);
    if (step.event.name == "setBindGroup") {
      const std::vector<Entry>& entries = step.pass.bound.groups.at(whole_in(at(arguments, "index"))).entries;
      const uint64_t index = whole_in(at(stored, "entry"));
      if (index >= entries.size()) continue;
      std::tie(buffer, bytes) = std::pair(entries[index].object, entries[index].bytes);
      if (const std::optional<int64_t> chunk = TRY(recording_.blobs.chunk_of(blob_in(at(stored, "data"))))) {
        const ObjectId first = first_holders_.try_emplace({index, *chunk}, buffer).first->second;
        if (first != buffer) look_alikes_.insert({{buffer, first}, {first, buffer}});
      }
    }
    awaiting_end_.emplace_back(buffer, touch_with(at(stored, "data"), 0, Touch::By::snapshot, bytes));
  }
  if (step.event.name != "end") return {};
  for (auto& [buffer, touch] : std::exchange(awaiting_end_, {})) {
    touch.position = step.position;
    touches_of(buffer).push_back(touch);
  }
  return {};
}

std::string Contents::mix_up(std::optional<ObjectId> buffer) const {
  const auto found = buffer ? look_alikes_.find(*buffer) : look_alikes_.begin();
  if (found == look_alikes_.end()) return "";
  return std::format(
      "WebGPU Inspector stored the same bytes for buffers {} and {}, as it does by mistake where a page "
      "reuses the entries of a bind group",
      std::to_underlying(found->first), std::to_underlying(found->second));
}

std::vector<ByteRange> Contents::take(const Touch& touch, ByteRange part, int depth, Sources& found) {
  if (touch.by == Touch::By::copy && depth < longest_chain_of_copies) {
    const uint64_t shift = touch.source_offset - touch.bytes.begin;
    Sources copied = sources(touch.source, part.shifted(shift), touch.position - 1, depth + 1);
    for (Sources::Piece& piece : copied.pieces)
      found.pieces.push_back({piece.bytes.shifted(0 - shift), piece.blob, piece.offset});
    found.computed |= copied.computed;
    std::vector<ByteRange> rest = copied.unknown.within();
    for (ByteRange& range : rest) range = range.shifted(0 - shift);
    return rest;
  }
  found.computed |= touch.by == Touch::By::gpu || touch.by == Touch::By::copy;
  const uint64_t edge = std::clamp(touch.bytes.begin + touch.held, part.begin, part.end);
  if (edge > part.begin) found.pieces.push_back({{part.begin, edge}, touch.blob, part.begin - touch.bytes.begin});
  return {{edge, part.end}};
}

Sources Contents::sources(ObjectId buffer, ByteRange range, Position after, int depth) {
  const std::vector<Touch>& touches = touches_of(buffer);
  const auto later = std::ranges::upper_bound(touches, after, {}, &Touch::position);
  Sources found;
  RangeSet sought;
  RangeSet open;  // to what a later snapshot shows, if nothing is written before it
  sought.add(range);
  for (const Touch& touch : std::ranges::subrange(touches.begin(), later) | std::views::reverse) {
    if (sought.empty()) break;
    for (const ByteRange part : sought.within(touch.bytes)) {
      sought.remove(part);
      for (const ByteRange rest : take(touch, part, depth, found)) open.add(rest);
    }
  }
  for (const ByteRange rest : sought.within()) open.add(rest);
  for (auto touch = later; touch != touches.end() && !open.empty(); ++touch) {
    for (const ByteRange part : open.within(touch->bytes)) {
      open.remove(part);
      if (touch->by == Touch::By::snapshot) {
        take(*touch, part, depth, found);
      } else {
        found.unknown.add(part);
      }
    }
  }
  for (const ByteRange rest : open.within()) found.unknown.add(rest);
  return found;
}

Result<Bytes> Contents::read(const Sources& sources, ByteRange range) {
  Bytes bytes(range.size());
  for (const auto& [whole, blob, offset] : sources.pieces) {
    const ByteRange part = whole.clipped(range);
    if (!blob || part.empty()) continue;
    TRY(recording_.blobs.read(*blob, offset + part.begin - whole.begin,
                              std::span(bytes).subspan(part.begin - range.begin, part.size())));
  }
  return bytes;
}

Position Contents::last_write(ObjectId texture) const {
  const auto found = texture_writes_.find(texture);
  return found != texture_writes_.end() ? found->second : before_all;
}

bool Contents::is_written(ObjectId resource) const {
  const auto touches = touches_.find(resource);
  return touches != touches_.end() ? std::ranges::contains(touches->second, Touch::By::gpu, &Touch::by)
                                   : texture_writes_.contains(resource);
}

std::vector<StoredTexels> Contents::initial_texels(const Object& texture) const {
  const bool is_unchanged = !recording_.has_initial_state && last_write(texture.id) == before_all;
  std::vector<StoredTexels> all = texels_in(texture, is_unchanged ? "stored" : "initial");
  std::erase_if(all, [samples = Texture(texture).samples](const StoredTexels& one) { return one.samples != samples; });
  return all;
}

}  // namespace gpuwhy::webgpu
