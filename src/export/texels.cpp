#include "export/texels.h"

#include "export/source_text.h"
#include "image/format_table.h"
#include "vulkan/transfer/stand_in.h"
#include "vulkan/transfer/transfer.h"

namespace gpuwhy::repro {
namespace {

using namespace vulkan;

// As in runtime/runtime.h, by image::Numeric.
constexpr auto numeric_names = std::to_array<std::string_view>(
    {"unorm", "snorm", "uscaled", "sscaled", "uinteger", "sinteger", "ufloat", "sfloat", "srgb", "sfixed5"});

std::string layers_text(const Subresource& at) {
  return std::format("{{{}, {}, {}, 1}}", aspects_text(at.aspect), at.mip, at.layer);
}

ImageBox in_first_layer(const ImageBox& box) {
  return {{box.subresource.aspect}, 0, box.offset, box.extent};
}

// A view's format counts where it is only another reading of the same bytes.
const image::FormatRow* row_seen(const Image& image, VkImageAspectFlagBits aspect, VkFormat seen_as) {
  const image::FormatRow* own = image::find_row(image.info.format, aspect);
  const image::FormatRow* seen = aspect == VK_IMAGE_ASPECT_COLOR_BIT ? image::find_row(seen_as, aspect) : nullptr;
  const bool fits = own != nullptr && seen != nullptr && !own->layout.compressed && !seen->layout.compressed &&
                    seen->layout.block_bytes == own->layout.block_bytes;
  return fits ? seen : own;
}

}  // namespace

Result<Image*> Texels::stand_in_for(const Image& multisampled) {
  const VkImageCreateInfo& like = multisampled.info;
  Image& plain = stand_ins_[{like.format, like.extent.width, like.extent.height}];
  if (plain.handle != 0) return &plain;
  plain.describe_with(stand_in_info(multisampled));
  const DeviceFunctions& vk = *batch_.gpu().vk;
  plain.handle = handle_value(TRY(owner_.create(vk.vkCreateImage, vk.vkDestroyImage, plain.info, "vkCreateImage")));
  transcript_.add(std::format("give_memory({{{}}});", transcript_.name_of(plain)));
  batch_.transition(plain, plain.whole(), VK_IMAGE_LAYOUT_GENERAL);
  return &plain;
}

Result<void> Texels::upload(Image& image, const ImageBox& box, ByteView bytes) {
  if (!image.contains(box) || image.size_of(box) != bytes.size()) return record::damaged(record::Type::initial_texels);
  const bool is_plain = image.info.samples == VK_SAMPLE_COUNT_1_BIT;
  Image& target = is_plain ? image : *TRY(stand_in_for(image));
  const ImageBox in_target = is_plain ? box : in_first_layer(box);
  const Subresource& at = in_target.subresource;
  {
    std::optional<BorrowedLayout> borrowed;
    if (target.layout(at) != VK_IMAGE_LAYOUT_GENERAL)
      borrowed.emplace(batch_, target, at, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL);
    if (!is_plain) batch_.barrier();
    for (const ImageBox& piece : target.split(in_target, Transfer::piece_bytes)) {
      const auto& [x, y, z] = piece.offset;
      const auto& [width, height, depth] = piece.extent;
      const uint64_t size = target.size_of(piece);
      transcript_.add(std::format("upload({}, {}, {}, {{{}, {}, {}}}, {{{}, {}, {}}}, {}, {});",
                                  transcript_.name_of(target), layout_text(target.layout(at)), layers_text(at), x, y, z,
                                  width, height, depth, size, transcript_.printer().stored(bytes.first(size))));
      bytes = bytes.subspan(size);
    }
  }
  return is_plain ? Result<void>{} : samples_.copy(target, in_target, image, box);
}

Result<void> Texels::write_picture(Image& image, const PictureChoice& choice) {
  const auto aspect = static_cast<VkImageAspectFlagBits>(image.aspects & (0 - image.aspects));
  const image::FormatRow* format = row_seen(image, aspect, choice.seen_as);
  if (format == nullptr || format->channels().empty() || format->layout.block.width != 1) {
    return fail("a project cannot write a picture of {}; name another image with --resource",
                image::format_name(image.info.format));
  }
  const bool solid = image.info.imageType == VK_IMAGE_TYPE_3D;
  ImageBox box{{aspect, choice.mip, solid ? 0 : choice.layer}};
  if (!image.has(box.subresource)) return record::damaged(record::Type::frame_end);
  box.extent = {image.extent_of(box.subresource).width, image.extent_of(box.subresource).height, 1};

  const image::Numeric numeric = format->layout.numeric;
  const bool has_mean =
      aspect == VK_IMAGE_ASPECT_COLOR_BIT && numeric != image::Numeric::uint && numeric != image::Numeric::sint;
  const bool is_plain = image.info.samples == VK_SAMPLE_COUNT_1_BIT;
  const uint32_t samples = has_mean ? std::clamp<uint32_t>(image.info.samples, 1, VK_SAMPLE_COUNT_64_BIT) : 1;
  Image& source = is_plain ? image : *TRY(stand_in_for(image));
  const ImageBox in_source = is_plain ? box : in_first_layer(box);
  for (; box.sample < samples; ++box.sample) {
    if (!is_plain) TRY(samples_.copy(image, box, source, in_source));
    const BorrowedLayout borrowed(batch_, source, in_source.subresource, VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL);
    transcript_.add(std::format("read_sample({}, {}, {}, {{{}, {}}}, {});", transcript_.name_of(source),
                                layers_text(in_source.subresource), solid ? choice.layer : 0, box.extent.width,
                                box.extent.height, format->layout.block_bytes));
  }

  std::vector<std::string> channels;
  for (const image::Channel& channel : format->channels()) {
    channels.push_back(std::format("{{{}, {}, {}, Numeric::{}}}", channel.slot, channel.first_bit, channel.bits,
                                   numeric_names[std::to_underlying(channel.numeric)]));
  }
  std::vector<std::string> members{".channels = " + braced(channels, 2)};
  if (format->shared_exponent) members.emplace_back(".shared_exponent = true");
  // A window shows no alpha, and programs leave anything there.
  if (choice.opaque || image.swapchain != ObjectId::none) members.emplace_back(".opaque = true");
  transcript_.add(std::format("write_picture({});  // {}", braced(members, 1), format->name));
  return {};
}

}  // namespace gpuwhy::repro
