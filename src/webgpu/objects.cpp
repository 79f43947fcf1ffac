#include "webgpu/objects.h"

#include <set>

namespace gpuwhy::webgpu {
namespace {

// Far above any device's limits.
constexpr uint64_t most_mips = 17;
constexpr uint64_t most_samples = 64;

VkImageAspectFlags aspects_in(const Json& aspect, VkImageAspectFlags all) {
  if (aspect == "depth-only") return VK_IMAGE_ASPECT_DEPTH_BIT;
  return aspect == "stencil-only" ? VkImageAspectFlags{VK_IMAGE_ASPECT_STENCIL_BIT} : all;
}

// The first and the count, kept below `total`.
std::pair<uint32_t, uint32_t> clipped(uint64_t first, uint64_t count, uint32_t total) {
  first = std::min<uint64_t>(first, total);
  return {first, std::min(count, total - first)};
}

}  // namespace

std::string Object::label() const {
  std::string text = std::format("{} {}", type.empty() ? "object" : type, std::to_underlying(id));
  std::ranges::replace(text, '_', ' ');
  return name.empty() ? text : std::format("{} ({})", text, name);
}

Json Object::reference() const {
  return id == no_object ? Json() : Json{{"id", id}, {"type", type}, {"name", name}};
}

Texture::Texture(const Object& object)
    : format(text_in(at(object.descriptor(), "format"))),
      vulkan(vulkan_format(format)),
      aspects(image::format_aspects(vulkan)),
      size(extent_in(at(object.descriptor(), "size"))),
      mips(std::clamp<uint64_t>(whole_in(at(object.descriptor(), "mipLevelCount")), 1, most_mips)),
      samples(std::clamp<uint64_t>(whole_in(at(object.descriptor(), "sampleCount")), 1, most_samples)),
      is_3d(at(object.descriptor(), "dimension") == "3d"),
      is_canvas(is_set(at(object.form, "canvas"))) {}

std::array<uint32_t, 3> Texture::extent_at(uint32_t mip) const {
  const auto shrunk = [&](uint32_t side) { return std::max(side >> std::min(mip, 31U), 1U); };
  return {shrunk(size[0]), shrunk(size[1]), is_3d ? shrunk(size[2]) : size[2]};
}

uint64_t Texture::bytes_at(uint32_t mip, VkImageAspectFlags wanted) const {
  const auto [width, height, depth] = extent_at(mip);
  uint64_t sum = 0;
  for (const VkImageAspectFlagBits aspect : all_aspects) {
    if ((aspect & wanted & aspects) == 0) continue;
    const image::AspectLayout layout = image::aspect_layout(vulkan, aspect);
    sum += divide_up(width, layout.block.width) * divide_up(height, layout.block.height) * layout.block_bytes;
  }
  return sum * depth * samples;
}

std::string_view aspect_name(VkImageAspectFlags aspect) {
  return (aspect & VK_IMAGE_ASPECT_DEPTH_BIT) != 0 ? "depth"
         : aspect == VK_IMAGE_ASPECT_STENCIL_BIT   ? "stencil"
                                                   : "color";
}

const wgsl::Member* Stage::input_at(uint64_t location) const {
  if (entry == nullptr) return nullptr;
  const auto found = std::ranges::find(entry->inputs, location, &wgsl::Member::location);
  return found != entry->inputs.end() ? &*found : nullptr;
}

Objects::Objects(const capture::Capture& capture)
    : load_([&capture](ObjectId id) -> Result<Object> {
        const std::optional<capture::Object> row = TRY(capture.object(id));
        if (!row) return Object{id};
        return Object{id, row->type, row->name, row->created.has_value(), TRY(parse_payload(TRY(capture.payload(id))))};
      }) {}

const Object& Objects::operator[](ObjectId id) {
  const auto [entry, added] = objects_.try_emplace(id, id);
  if (!added || id == no_object) return entry->second;
  Result<Object> loaded = load_(id);
  if (!loaded) state_ = std::unexpected(loaded.error());
  if (loaded) entry->second = *std::move(loaded);
  return entry->second;
}

void Objects::forget() {
  objects_.clear();
  modules_.clear();
  programs_.clear();
}

ByteRange Objects::bytes_of(ObjectId buffer, uint64_t offset, uint64_t size) {
  const uint64_t total = whole_in(at((*this)[buffer].descriptor(), "size"));
  offset = std::min(offset, total);
  return {offset, offset + std::min(size, total - offset)};
}

View Objects::view(ObjectId id) {
  const Object& named = (*this)[id];
  const Object& owner = named.is_texture() ? named : (*this)[id_in(at(named.form, "texture"))];
  if (!owner.is_texture()) return {};
  const Texture texture(owner);
  if (named.is_texture()) return {no_object, id, texture.format, texture.aspects, 0, texture.mips, 0, texture.layers()};
  const Json& wanted = named.descriptor();
  const Json& dimension = at(wanted, "dimension");
  const uint64_t usual_layers = dimension == "2d" ? 1 : dimension == "cube" ? 6 : to_the_end;
  View made{id, owner.id, std::string(text_in(at(wanted, "format"), texture.format)),
            aspects_in(at(wanted, "aspect"), texture.aspects)};
  std::tie(made.mip, made.mips) =
      clipped(whole_in(at(wanted, "baseMipLevel")), whole_in(at(wanted, "mipLevelCount"), to_the_end), texture.mips);
  std::tie(made.layer, made.layers) = clipped(whole_in(at(wanted, "baseArrayLayer")),
                                              whole_in(at(wanted, "arrayLayerCount"), usual_layers), texture.layers());
  return made;
}

View Objects::copied(const Json& place, const Json& size) {
  View made = view(id_in(at(place, "texture")));
  made.aspects = aspects_in(at(place, "aspect"), made.aspects);
  std::tie(made.mip, made.mips) = clipped(whole_in(at(place, "mipLevel")), 1, made.mips);
  if (!Texture((*this)[made.texture]).is_3d)
    std::tie(made.layer, made.layers) = clipped(origin_in(at(place, "origin"))[2], extent_in(size)[2], made.layers);
  return made;
}

std::vector<Attachment> Objects::attachments(const Json& pass) {
  std::vector<Attachment> all;
  const auto add = [&](Attachment one, VkImageAspectFlags aspect) {
    one.view.aspects &= aspect;
    if (one.view.aspects != 0) all.push_back(std::move(one));
  };
  const std::span<const Json> colors = items(at(pass, "colorAttachments"));
  for (uint32_t number = 0; const Json& color : colors) {
    add({"color", number++, view(id_in(at(color, "view"))), static_cast<uint32_t>(whole_in(at(color, "depthSlice"))),
         at(color, "loadOp") == "clear", at(color, "storeOp") == "discard"},
        VK_IMAGE_ASPECT_COLOR_BIT);
  }
  const Json& both = at(pass, "depthStencilAttachment");
  for (const VkImageAspectFlagBits aspect : {VK_IMAGE_ASPECT_DEPTH_BIT, VK_IMAGE_ASPECT_STENCIL_BIT}) {
    const std::string name(aspect_name(aspect));
    add({aspect_name(aspect), 0, view(id_in(at(both, "view"))), 0, at(both, name + "LoadOp") == "clear",
         at(both, name + "StoreOp") == "discard", is_set(at(both, name + "ReadOnly"))},
        aspect);
  }
  for (uint32_t number = 0; const Json& color : colors)
    add({"resolve", number++, view(id_in(at(color, "resolveTarget")))}, VK_IMAGE_ASPECT_COLOR_BIT);
  return all;
}

std::vector<Entry> Objects::entries(ObjectId group, const Json& dynamic_offsets) {
  const Json& descriptor = (*this)[group].descriptor();
  std::set<uint64_t> dynamic;
  if (!dynamic_offsets.empty()) {
    for (const Json& declared : items(at((*this)[id_in(at(descriptor, "layout"))].descriptor(), "entries"))) {
      if (is_set(at(at(declared, "buffer"), "hasDynamicOffset"))) dynamic.insert(whole_in(at(declared, "binding")));
    }
  }
  std::vector<Entry> all;
  for (const Json& given : items(at(descriptor, "entries"))) {
    const Json& resource = at(given, "resource");
    Entry entry{static_cast<uint32_t>(whole_in(at(given, "binding"))),
                id_in(resource.contains("buffer") ? resource["buffer"] : resource)};
    entry.view = view(entry.object);
    if ((*this)[entry.object].type == "buffer") {
      entry.bytes =
          bytes_of(entry.object, whole_in(at(resource, "offset")), whole_in(at(resource, "size"), to_the_end));
      if (const auto place = dynamic.find(entry.binding); place != dynamic.end()) {
        const uint64_t shift = whole_in(item(dynamic_offsets, std::distance(dynamic.begin(), place)));
        entry.bytes = bytes_of(entry.object, entry.bytes.begin + shift, entry.bytes.size());
      }
    }
    all.push_back(std::move(entry));
  }
  return all;
}

const wgsl::Module& Objects::module(ObjectId id) {
  const auto [entry, added] = modules_.try_emplace(id);
  if (added) entry->second = wgsl::reflect(text_in(at((*this)[id].descriptor(), "code")));
  return entry->second;
}

const Program& Objects::program(ObjectId pipeline) {
  const auto [entry, added] = programs_.try_emplace(pipeline);
  Program& made = entry->second;
  if (!added) return made;
  std::map<std::pair<uint32_t, uint32_t>, wgsl::BindingUse> uses;
  for (const std::string_view name : {"vertex", "fragment", "compute"}) {
    const Json& state = at((*this)[pipeline].descriptor(), name);
    const ObjectId holder = id_in(at(state, "module"));
    if (holder == no_object) continue;
    const wgsl::EntryPoint* start = module(holder).find(name, text_in(at(state, "entryPoint")));
    made.stages.push_back({name, holder, &state, start});
    if (start == nullptr) continue;
    for (const wgsl::BindingUse& use : start->uses) {
      wgsl::BindingUse& merged = uses.try_emplace({use.binding.group, use.binding.number}, use).first->second;
      merged.reads |= use.reads;
      merged.writes |= use.writes;
    }
  }
  for (auto& [place, use] : uses) made.uses.push_back(std::move(use));
  return made;
}

}  // namespace gpuwhy::webgpu
