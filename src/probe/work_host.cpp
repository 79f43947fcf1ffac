#include "probe/work_host.h"

#include "image/format_table.h"
#include "vulkan/codec/chain.h"

namespace gpuwhy::probe {
namespace {

using namespace vulkan;
using interpreter::BufferRange;
using interpreter::Sampler;

// Set in our name for an inline uniform block, and in no object's id.
constexpr uint64_t inline_block = uint64_t{1} << 63;
constexpr uint64_t stand_in_buffer = UINT64_MAX;
constexpr uint64_t most_push_bytes = 1 << 16;
constexpr size_t most_other_problems = 16;
constexpr std::string_view null_descriptor = "holds a null descriptor, so nothing is bound there and it reads as zeros";

void describe_format(BoundImage& bound) {
  const image::FormatRow* row = image::find_row(bound.format, bound.aspect);
  if (row == nullptr) row = image::find_row(bound.format, VK_IMAGE_ASPECT_COLOR_BIT);  // a view of one plane
  if (row == nullptr) return;
  if (row->channel_count > 0) bound.view.channels = row->channels().back().slot + 1;
  bound.view.fixed_point = row->layout.numeric == image::Numeric::unorm ||
                           row->layout.numeric == image::Numeric::snorm || row->layout.numeric == image::Numeric::srgb;
  bound.view.srgb = row->layout.numeric == image::Numeric::srgb;
}

std::array<double, 4> border_of(const VkSamplerCreateInfo& info) {
  const auto* custom = find_in_chain<VkSamplerCustomBorderColorCreateInfoEXT>(
      info.pNext, VK_STRUCTURE_TYPE_SAMPLER_CUSTOM_BORDER_COLOR_CREATE_INFO_EXT);
  std::array<double, 4> border{};
  switch (info.borderColor) {
    case VK_BORDER_COLOR_FLOAT_OPAQUE_BLACK:
    case VK_BORDER_COLOR_INT_OPAQUE_BLACK: return {0, 0, 0, 1};
    case VK_BORDER_COLOR_FLOAT_OPAQUE_WHITE:
    case VK_BORDER_COLOR_INT_OPAQUE_WHITE: return {1, 1, 1, 1};
    case VK_BORDER_COLOR_FLOAT_CUSTOM_EXT:
      if (custom != nullptr) std::ranges::copy(custom->customBorderColor.float32, border.begin());
      return border;
    case VK_BORDER_COLOR_INT_CUSTOM_EXT:
      if (custom != nullptr) std::ranges::copy(custom->customBorderColor.int32, border.begin());
      return border;
    default: return border;
  }
}

Sampler sampler_of(const VkSamplerCreateInfo& info) {
  const auto filter = [](bool linear) { return linear ? Sampler::Filter::linear : Sampler::Filter::nearest; };
  const auto address = [](VkSamplerAddressMode mode) { return static_cast<Sampler::Address>(mode); };
  Sampler sampler{.magnify = filter(info.magFilter == VK_FILTER_LINEAR),
                  .minify = filter(info.minFilter == VK_FILTER_LINEAR),
                  .mipmap = filter(info.mipmapMode == VK_SAMPLER_MIPMAP_MODE_LINEAR),
                  .address = {address(info.addressModeU), address(info.addressModeV), address(info.addressModeW)},
                  .bias = info.mipLodBias,
                  .min_lod = info.minLod,
                  .max_lod = info.maxLod,
                  .anisotropy = info.anisotropyEnable != VK_FALSE ? info.maxAnisotropy : 1,
                  .border = border_of(info),
                  .unnormalized = info.unnormalizedCoordinates != VK_FALSE,
                  .seamless = (info.flags & VK_SAMPLER_CREATE_NON_SEAMLESS_CUBE_MAP_BIT_EXT) == 0};
  if (info.compareEnable != VK_FALSE) sampler.compare = static_cast<Sampler::Compare>(info.compareOp);
  if (const auto* reduction = find_in_chain<VkSamplerReductionModeCreateInfo>(
          info.pNext, VK_STRUCTURE_TYPE_SAMPLER_REDUCTION_MODE_CREATE_INFO)) {
    sampler.reduction = static_cast<Sampler::Reduction>(reduction->reductionMode);
  }
  return sampler;
}

uint32_t count_within(uint32_t first, uint32_t count, uint32_t all) {
  return std::min(count, all - std::min(first, all));
}

}  // namespace

std::string label_of(const interpreter::Descriptor& descriptor) {
  const std::string label = std::format("set {}, binding {}", descriptor.set, descriptor.binding);
  return descriptor.element == 0 ? label : std::format("{}[{}]", label, descriptor.element);
}

TexelAddress BoundImage::address_of(const interpreter::TexelPlace& place) const {
  // The layers of a 2D view of a 3D image are its slices.
  return {.image = resource,
          .subresource = {aspect, view.base_level + place.level, first_slice ? 0 : view.base_layer + place.layer},
          .x = place.x,
          .y = place.y,
          .z = first_slice ? *first_slice + place.layer + place.z : 0,
          .sample = place.sample,
          .seen_as = format};
}

uint64_t BoundImage::offset_of(uint32_t texel) const {
  return buffer_offset + uint64_t{texel} * image::aspect_layout(format, aspect).block_bytes;
}

WorkHost::WorkHost(replay::Replayer& replayer, analysis::WorkState& work, VkShaderStageFlagBits stage)
    : replayer_(replayer), work_(work), contents_(replayer, before(work.event)) {
  for (const analysis::Push& push : work.state.bindings().pushes) {
    if ((push.stages & stage) == 0 || push.offset + push.bytes.size() > most_push_bytes) continue;
    pushed_.resize(std::max(pushed_.size(), push.offset + push.bytes.size()));
    std::ranges::copy(push.bytes, pushed_.begin() + push.offset);
    pushed_through_another_layout_ = push.layout->constants_shape != work.program->layout.constants_shape;
  }
}

void WorkHost::begin(StageInputs inputs, Alteration alteration) {
  inputs_ = std::move(inputs);
  alteration_ = std::move(alteration);
  images_.clear();
  inline_blocks_.clear();
  descriptor_problems_.clear();
  other_problems_.clear();
}

std::nullopt_t WorkHost::note(const interpreter::Descriptor& descriptor, std::string_view problem) {
  if (!descriptor_problems_.contains(descriptor))
    descriptor_problems_[descriptor] = std::format("{} {}", label_of(descriptor), problem);
  return std::nullopt;
}

void WorkHost::note(const std::string& problem) {
  if (other_problems_.size() < most_other_problems && !std::ranges::contains(other_problems_, problem))
    other_problems_.push_back(problem);
}

std::string WorkHost::problem_at(const interpreter::Descriptor& descriptor) const {
  const auto found = descriptor_problems_.find(descriptor);
  return found != descriptor_problems_.end() ? found->second : "";
}

std::vector<std::string> WorkHost::problems() const {
  std::vector<std::string> all = other_problems_;
  for (const auto& [descriptor, problem] : descriptor_problems_) all.push_back(problem);
  return all;
}

const BoundImage* WorkHost::image_at(const interpreter::Descriptor& descriptor) const {
  const auto found = images_.find(descriptor);
  return found != images_.end() && !found->second.view.null ? &found->second : nullptr;
}

ObjectId WorkHost::buffer_named(uint64_t buffer) {
  return (buffer & inline_block) != 0 ? ObjectId::none : ObjectId{buffer};
}

Result<std::optional<uint64_t>> WorkHost::input(uint32_t lane, const interpreter::InputRequest& request) {
  return inputs_.input(lane, request);
}

Result<std::optional<uint32_t>> WorkHost::built_in(uint32_t lane, uint32_t built_in, uint32_t element) {
  return inputs_.built_in(lane, built_in, element);
}

std::optional<WorkHost::Slot> WorkHost::slot_at(const interpreter::Descriptor& descriptor) {
  const std::vector<analysis::BoundSet>& sets = work_.point->sets;
  const DescriptorSet* set = descriptor.set < sets.size() ? work_.state.contents_of(sets[descriptor.set]) : nullptr;
  if (set == nullptr) return note(descriptor, "is read, but no set is bound there");
  const analysis::BoundSet& bound = sets[descriptor.set];
  if (!analysis::serves(bound, descriptor.set, work_.program->layout)) {
    return note(descriptor, std::format("is undefined, since event {} bound a set with a layout that does not fit",
                                        std::to_underlying(bound.disturbed.value_or(bound.event))));
  }
  const std::optional<analysis::SetBinding> binding = work_.catalog.layouts.binding_of(*set, descriptor.binding);
  if (!binding) return note(descriptor, "is not in the layout of the set that is bound");
  if (binding->declared->type == VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK)
    return Slot{.inline_bytes = &binding->held->inline_bytes};
  if (descriptor.element >= binding->count)
    return note(descriptor, std::format("is beyond the end of its array, which has {}", binding->count));

  Slot slot{binding->at(descriptor.element)};
  if (slot.descriptor.type == Descriptor::unwritten)
    return note(descriptor, "was never written, or names a destroyed object");
  analysis::Objects& objects = work_.catalog.objects;
  for (const ObjectId id : {slot.descriptor.resource, objects.resource_of(slot.descriptor.resource)}) {
    if (id != ObjectId::none && objects.destroyed(id) < work_.event)
      return note(descriptor, std::format("names object {}, which has been destroyed", std::to_underlying(id)));
  }
  if (!analysis::is_dynamic(slot.descriptor.type)) return slot;
  uint64_t index = descriptor.element;
  for (const SetLayout::Binding& earlier : std::span(set->layout->bindings.data(), binding->declared)) {
    if (analysis::is_dynamic(earlier.type)) index += earlier.count;
  }
  if (index >= bound.dynamic_offsets.size()) return note(descriptor, "was bound without its dynamic offset");
  slot.dynamic_offset = bound.dynamic_offsets[index];
  return slot;
}

Result<std::optional<BufferRange>> WorkHost::bound_buffer(const interpreter::Descriptor& descriptor) {
  if (descriptor == alteration_.stand_in) return BufferRange{stand_in_buffer, 0, UINT32_MAX};
  const std::optional<Slot> slot = slot_at(descriptor);
  if (!slot) return std::nullopt;
  if (slot->inline_bytes != nullptr) {
    if (!std::ranges::contains(inline_blocks_, slot->inline_bytes)) inline_blocks_.push_back(slot->inline_bytes);
    const uint64_t index = std::ranges::find(inline_blocks_, slot->inline_bytes) - inline_blocks_.begin();
    return BufferRange{inline_block | index, 0, slot->inline_bytes->size()};
  }
  if (slot->descriptor.resource == ObjectId::none) {
    note(descriptor, null_descriptor);
    return BufferRange{};
  }
  const Result<Buffer*> buffer = replayer_.buffer(slot->descriptor.resource);
  if (!buffer) return note(descriptor, "holds no buffer that has memory");
  const ByteRange written = (*buffer)->range(slot->descriptor.offset, slot->descriptor.range);
  const ByteRange range = (*buffer)->range(written.begin + slot->dynamic_offset, written.size());
  return BufferRange{std::to_underlying((*buffer)->id), range.begin, range.size()};
}

Result<std::optional<BufferRange>> WorkHost::addressed_buffer(uint64_t address) {
  if (!addressable_) {
    addressable_.emplace();
    for (const capture::Object& object : TRY(replayer_.capture().objects("buffer", std::nullopt, {})).items) {
      if (object.created > work_.event || object.destroyed.value_or(analysis::never) < work_.event) continue;
      const Result<Buffer*> buffer = replayer_.buffer(analysis::vulkan_id(object.id));
      if (buffer && (*buffer)->address != 0) addressable_->push_back(*buffer);
    }
  }
  // Where buffers overlap, the one that reaches furthest.
  std::optional<BufferRange> best;
  for (const Buffer* buffer : *addressable_) {
    const uint64_t offset = address - buffer->address;
    if (offset < buffer->size && (!best || buffer->size - offset > best->size))
      best = BufferRange{std::to_underlying(buffer->id), offset, buffer->size - offset};
  }
  if (!best) note(std::format("address {:#x} is in no buffer", address));
  return best;
}

Result<bool> WorkHost::read_buffer(uint64_t buffer, uint64_t offset, std::span<uint8_t> into) {
  if (buffer == stand_in_buffer) {
    const float one = 1;
    std::ranges::fill(into, 0);
    if (into.size() == sizeof one) std::memcpy(into.data(), &one, sizeof one);
    return true;
  }
  if ((buffer & inline_block) == 0) {
    const bool known = TRY(contents_.read(ObjectId{buffer}, offset, into));
    if (alteration_.bytes) alteration_.bytes(ObjectId{buffer}, offset, into);
    return known;
  }
  const ByteView bytes = *inline_blocks_[buffer & ~inline_block];
  if (offset + into.size() > bytes.size()) return false;
  std::ranges::copy(bytes.subspan(offset, into.size()), into.begin());
  return true;
}

Result<bool> WorkHost::read_push_constants(uint64_t offset, std::span<uint8_t> into) {
  // Drivers keep such bytes, so they are more use than none.
  if (pushed_through_another_layout_)
    note("the push constants are undefined, since they were pushed with a layout that does not fit");
  for (uint64_t at = offset; uint8_t& byte : into) {
    if (at >= pushed_.size() || !pushed_[at]) {
      note(std::format("the push constant at offset {} was never pushed", offset));
      return false;
    }
    byte = *pushed_[at++];
  }
  return true;
}

std::optional<BoundImage> WorkHost::describe_view(const interpreter::Descriptor& descriptor, const Descriptor& held) {
  Arena arena;
  const std::optional<CallRef> creation = work_.catalog.objects.creation(held.resource, arena);
  if (const auto* texels = creation ? creation->as<args::vkCreateBufferView>() : nullptr) {
    const VkBufferViewCreateInfo& info = *texels->pCreateInfo;
    const Result<Buffer*> buffer = replayer_.buffer(id_in(info.buffer));
    const uint32_t texel_bytes = image::aspect_layout(info.format, VK_IMAGE_ASPECT_COLOR_BIT).block_bytes;
    if (!buffer || texel_bytes == 0) return note(descriptor, "holds a view of a buffer that cannot be read");
    const ByteRange range = (*buffer)->range(info.offset, info.range);
    return BoundImage{.view = {.image = std::to_underlying((*buffer)->id),
                               .base_layer = static_cast<uint32_t>(range.begin / texel_bytes),
                               .extent = {static_cast<uint32_t>(range.size() / texel_bytes), 1, 1}},
                      .resource = (*buffer)->id,
                      .is_buffer = true,
                      .buffer_offset = range.begin,
                      .format = info.format};
  }
  const auto* view = creation ? creation->as<args::vkCreateImageView>() : nullptr;
  if (view == nullptr) return note(descriptor, "holds no image, though the shader reads one there");
  const VkImageViewCreateInfo& info = *view->pCreateInfo;
  const Result<Image*> found = replayer_.image(id_in(info.image));
  if (!found) return note(descriptor, "holds a view of an image that has no memory");
  const Image& whole = **found;
  const VkImageSubresourceRange& range = info.subresourceRange;
  const VkImageAspectFlags aspects = range.aspectMask & whole.aspects;
  if (aspects == 0) return note(descriptor, "holds a YCbCr image, whose conversion is not interpreted");
  const auto aspect = static_cast<VkImageAspectFlagBits>(aspects & (0 - aspects));
  if (!whole.has({aspect, range.baseMipLevel, 0})) return note(descriptor, "holds a view of no part of its image");
  if (image::aspect_layout(whole.info.format, aspect).compressed &&
      !image::aspect_layout(info.format, aspect).compressed) {
    return note(descriptor, "holds a view of the blocks of a compressed image, which is not interpreted");
  }

  const VkExtent3D extent = whole.extent_of({aspect, range.baseMipLevel, 0});
  const auto swizzle = [](VkComponentSwizzle one) { return static_cast<uint8_t>(one); };
  BoundImage bound{.view = {.image = std::to_underlying(whole.id),
                            .base_level = range.baseMipLevel,
                            .base_layer = range.baseArrayLayer,
                            .extent = {extent.width, extent.height, extent.depth},
                            .levels = count_within(range.baseMipLevel, range.levelCount, whole.info.mipLevels),
                            .layers = count_within(range.baseArrayLayer, range.layerCount, whole.info.arrayLayers),
                            .samples = static_cast<uint32_t>(whole.info.samples),
                            .swizzle = {swizzle(info.components.r), swizzle(info.components.g),
                                        swizzle(info.components.b), swizzle(info.components.a)}},
                   .resource = whole.id,
                   .format = info.format,
                   .aspect = aspect};
  if (held.type == VK_DESCRIPTOR_TYPE_INPUT_ATTACHMENT) bound.view.base_layer += inputs_.layer;
  if (const auto* floor = find_in_chain<VkImageViewMinLodCreateInfoEXT>(
          info.pNext, VK_STRUCTURE_TYPE_IMAGE_VIEW_MIN_LOD_CREATE_INFO_EXT);
      floor != nullptr && floor->minLod > static_cast<float>(range.baseMipLevel)) {
    return note(descriptor, "holds a view with a minimum level of detail, which is not interpreted");
  }
  if (whole.info.imageType != VK_IMAGE_TYPE_3D) return bound;
  bound.first_slice = bound.view.base_layer;
  if (info.viewType != VK_IMAGE_VIEW_TYPE_3D) {
    bound.view.extent[2] = 1;
    bound.view.layers = count_within(range.baseArrayLayer, range.layerCount, extent.depth);
  } else if (const auto* sliced = find_in_chain<VkImageViewSlicedCreateInfoEXT>(
                 info.pNext, VK_STRUCTURE_TYPE_IMAGE_VIEW_SLICED_CREATE_INFO_EXT);
             sliced != nullptr && held.type == VK_DESCRIPTOR_TYPE_STORAGE_IMAGE) {
    bound.first_slice = sliced->sliceOffset;
    bound.view.extent[2] = count_within(sliced->sliceOffset, sliced->sliceCount, extent.depth);
  }
  return bound;
}

Result<std::optional<interpreter::ImageView>> WorkHost::bound_image(const interpreter::Descriptor& descriptor) {
  if (descriptor == alteration_.stand_in) return interpreter::ImageView{.layers = 6};
  const std::optional<Slot> slot = slot_at(descriptor);
  if (!slot) return std::nullopt;
  if (slot->descriptor.resource == ObjectId::none) {
    note(descriptor, null_descriptor);
    return interpreter::ImageView{.null = true};
  }
  std::optional<BoundImage> bound = describe_view(descriptor, slot->descriptor);
  if (!bound) return std::nullopt;
  describe_format(*bound);
  return images_.insert_or_assign(descriptor, *bound).first->second.view;
}

Result<std::optional<Sampler>> WorkHost::bound_sampler(const interpreter::Descriptor& descriptor) {
  if (descriptor == alteration_.stand_in) return Sampler{};
  const std::optional<Slot> slot = slot_at(descriptor);
  if (!slot) return std::nullopt;
  Arena arena;
  const std::optional<CallRef> creation = slot->descriptor.sampler != ObjectId::none
                                              ? work_.catalog.objects.creation(slot->descriptor.sampler, arena)
                                              : std::nullopt;
  const auto* create = creation ? creation->as<args::vkCreateSampler>() : nullptr;
  if (create == nullptr) return note(descriptor, "holds no sampler");
  const VkSamplerCreateInfo& info = *create->pCreateInfo;
  if (find_in_chain<VkSamplerYcbcrConversionInfo>(info.pNext, VK_STRUCTURE_TYPE_SAMPLER_YCBCR_CONVERSION_INFO))
    return note(descriptor, "holds a YCbCr image, whose conversion is not interpreted");
  return sampler_of(info);
}

Result<std::optional<interpreter::Texel>> WorkHost::read_texel(const interpreter::Descriptor& image,
                                                               const interpreter::TexelPlace& place) {
  if (image == alteration_.stand_in) return interpreter::Texel{1, 1, 1, 1};
  const BoundImage* bound = image_at(image);
  if (bound == nullptr) return std::nullopt;
  const TexelAddress at = bound->address_of(place);
  if (bound->is_buffer) {
    std::optional<image::Texel> texel = TRY(contents_.texel(bound->resource, bound->offset_of(place.x), bound->format));
    if (texel && alteration_.texel) alteration_.texel(at, *texel);
    return texel;
  }
  Result<StoredTexel> stored = contents_.texel(at);
  if (!stored && !replayer_.is_sound()) return std::unexpected(stored.error());
  if (!stored) return note(image, "cannot be read: " + stored.error().message);
  if (stored->undefined) {
    note(image, std::format("shows image {}, whose contents the program has discarded or never written",
                            std::to_underlying(bound->resource)));
  }
  if (image::aspect_layout(bound->format, bound->aspect).numeric == image::Numeric::srgb) {
    for (double& channel : std::span(stored->value).first(3)) channel = image::srgb_to_linear(channel);
  }
  if (alteration_.texel) alteration_.texel(at, stored->value);
  return stored->value;
}

}  // namespace gpuwhy::probe
