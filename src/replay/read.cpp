#include "replay/read.h"

#include <cmath>

namespace gpuwhy::replay {
namespace {

using namespace vulkan;
using image::Numeric;
using image::Picture;

Result<Picture> read_box(Transfer& transfer, Image& image, const ImageBox& box) {
  Picture picture{image.info.format, box.subresource.aspect, box.extent.width, box.extent.height};
  picture.bytes.reserve(image.size_of(box));
  TRY(transfer.read(image, box, [&](const ImageBox&, ByteView bytes) -> Result<void> {
    picture.bytes.insert(picture.bytes.end(), bytes.begin(), bytes.end());
    return {};
  }));
  TRY(transfer.flush());
  return picture;
}

Result<Picture> decompress(Replayer& replayer, Image& image, const ImageBox& box) {
  if ((replayer.device().format_features(image.info.format, image.info.tiling) & VK_FORMAT_FEATURE_BLIT_SRC_BIT) == 0) {
    return fail("{} cannot decode {}; choose another device with --gpu", replayer.device().name(),
                image::format_name(image.info.format));
  }
  // A blit between sRGB formats keeps the stored values.
  const bool srgb = image::aspect_layout(image.info.format, box.subresource.aspect).numeric == Numeric::srgb;
  Batch& batch = replayer.transfer().batch();
  Owner owner(batch.gpu());
  Image plain;
  plain.describe_with({.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                       .imageType = VK_IMAGE_TYPE_2D,
                       .format = srgb ? VK_FORMAT_R8G8B8A8_SRGB : VK_FORMAT_R32G32B32A32_SFLOAT,
                       .extent = box.extent,
                       .mipLevels = 1,
                       .arrayLayers = 1,
                       .samples = VK_SAMPLE_COUNT_1_BIT,
                       .usage = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT});
  plain.handle = handle_value(TRY(owner.create_image(plain.info)));
  batch.transition(plain, plain.whole(), VK_IMAGE_LAYOUT_GENERAL);
  {
    const BorrowedLayout layout(batch, image, box.subresource, VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL);
    const VkOffset3D size{static_cast<int32_t>(box.extent.width), static_cast<int32_t>(box.extent.height), 1};
    const VkImageBlit blit{{VK_IMAGE_ASPECT_COLOR_BIT, box.subresource.mip, box.subresource.layer, 1},
                           {box.offset, {box.offset.x + size.x, box.offset.y + size.y, box.offset.z + 1}},
                           {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                           {{}, size}};
    batch.gpu().vk->vkCmdBlitImage(batch.commands(), image.as<VkImage>(), VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL,
                                   plain.as<VkImage>(), VK_IMAGE_LAYOUT_GENERAL, 1, &blit, VK_FILTER_NEAREST);
  }
  return read_box(replayer.transfer(), plain, {{}, 0, {}, box.extent});
}

float linear_to_srgb(float linear) {
  return linear <= 0.0031308F ? 12.92F * linear : 1.055F * std::pow(linear, 1 / 2.4F) - 0.055F;
}

// As a resolve would: sRGB is averaged as light, not as stored values.
Result<Picture> mean_of_samples(Transfer& transfer, Image& image, ImageBox box, VkFormat format) {
  const bool srgb = image::aspect_layout(format, box.subresource.aspect).numeric == Numeric::srgb;
  const auto samples = static_cast<uint32_t>(image.info.samples);
  std::vector<float> sums(size_t{4} * box.extent.width * box.extent.height);
  std::vector<image::Texel> row(box.extent.width);
  for (box.sample = 0; box.sample < samples; ++box.sample) {
    Picture one = TRY(read_box(transfer, image, box));
    one.format = format;
    float* sum = sums.data();
    for (uint32_t y = 0; y < one.height; ++y) {
      TRY(image::decode_row(one, y, row));
      for (const image::Texel& texel : row) {
        for (size_t channel = 0; channel < 4; ++channel) {
          *sum++ += static_cast<float>((srgb && channel < 3 ? image::srgb_to_linear(texel[channel]) : texel[channel]) /
                                       samples);
        }
      }
    }
  }
  for (size_t index = 0; srgb && index < sums.size(); ++index) {
    if (index % 4 < 3) sums[index] = linear_to_srgb(sums[index]);
  }
  const auto* bytes = reinterpret_cast<const uint8_t*>(sums.data());
  return Picture{VK_FORMAT_R32G32B32A32_SFLOAT, VK_IMAGE_ASPECT_COLOR_BIT, box.extent.width, box.extent.height,
                 Bytes(bytes, bytes + std::span(sums).size_bytes())};
}

}  // namespace

Result<ReadPicture> read_picture(Replayer& replayer, const PictureRequest& request) {
  Image& image = *TRY(replayer.image(request.image));
  const Subresource& at = request.subresource;
  ImageBox box{at, request.sample.value_or(0), {0, 0, static_cast<int32_t>(request.slice)}, {1, 1, 1}};
  if (request.pixel) {
    box.offset = {request.pixel->x, request.pixel->y, box.offset.z};
    box.extent = {request.size.width, request.size.height, 1};
  }
  if (!image.contains(box))
    return fail("image {} has no such part; see `gpuwhy object` for its size", std::to_underlying(image.id));
  if (!request.pixel) box.extent = {image.extent_of(at).width, image.extent_of(at).height, 1};

  const image::AspectLayout own = image::aspect_layout(image.info.format, at.aspect);
  const image::AspectLayout seen = image::aspect_layout(request.seen_as, at.aspect);
  const bool reinterpreted =
      at.aspect == VK_IMAGE_ASPECT_COLOR_BIT && seen.block_bytes == own.block_bytes && !seen.compressed;
  const VkFormat format = reinterpreted ? request.seen_as : image.info.format;
  const Numeric numeric = (reinterpreted ? seen : own).numeric;

  ReadPicture result{.format = format,
                     .undefined = image.layout(at) == VK_IMAGE_LAYOUT_UNDEFINED || image.discarded[image.index_of(at)]};
  result.is_mean = !request.sample && image.info.samples != VK_SAMPLE_COUNT_1_BIT &&
                   at.aspect == VK_IMAGE_ASPECT_COLOR_BIT && numeric != Numeric::uint && numeric != Numeric::sint;
  if (own.compressed) {
    result.picture = TRY(decompress(replayer, image, box));
  } else if (result.is_mean) {
    result.picture = TRY(mean_of_samples(replayer.transfer(), image, box, format));
  } else {
    result.picture = TRY(read_box(replayer.transfer(), image, box));
    result.picture.format = format;
  }
  return result;
}

Result<Bytes> read_buffer(Replayer& replayer, ObjectId id, ByteRange range) {
  const Buffer& buffer = *TRY(replayer.buffer(id));
  Bytes all;
  TRY(replayer.transfer().read(buffer.as<VkBuffer>(), range.clipped({0, buffer.size}),
                               [&](uint64_t, ByteView bytes) -> Result<void> {
                                 all.insert(all.end(), bytes.begin(), bytes.end());
                                 return {};
                               }));
  TRY(replayer.transfer().flush());
  return all;
}

Result<std::optional<Picture>> produced_picture(const capture::Capture& capture, const capture::Frame& frame) {
  if (!frame.image) return std::nullopt;
  Arena arena;
  const Bytes creation = TRY(capture.payload(*frame.image));
  const auto* create =
      TRY(decode(TRY(record::read<record::EncodedCall>(creation)).bytes, arena)).as<args::vkCreateImage>();
  if (create == nullptr) return record::damaged(record::Type::frame_end);

  Picture picture{.format = create->pCreateInfo->format};
  TRY(capture.each_data(capture::Role::produced, frame.id, [&](ByteView payload, ByteView bulk) -> Result<void> {
    const ImageBox box = TRY(record::read<record::ProducedTexels>(payload)).box;
    picture.width = box.extent.width;
    picture.height += box.extent.height;
    picture.bytes.insert(picture.bytes.end(), bulk.begin(), bulk.end());
    return {};
  }));
  if (picture.bytes.empty()) return std::nullopt;
  if (picture.bytes.size() !=
      uint64_t{picture.width} * picture.height * image::aspect_layout(picture.format, picture.aspect).block_bytes) {
    return record::damaged(record::Type::produced_texels);
  }
  return picture;
}

}  // namespace gpuwhy::replay
