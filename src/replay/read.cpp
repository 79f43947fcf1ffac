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

// In floats, to round as an exported project does.
float linear_to_srgb(float linear) {
  return linear <= 0.0031308F ? 12.92F * linear : 1.055F * std::pow(linear, 1 / 2.4F) - 0.055F;
}

// As a resolve would: sRGB is averaged as light, not as stored values.
void add_sample(const image::Texel& texel, bool srgb, size_t samples, float* sum) {
  for (size_t channel = 0; channel < 4; ++channel) {
    sum[channel] +=
        static_cast<float>((srgb && channel < 3 ? image::srgb_to_linear(texel[channel]) : texel[channel]) / samples);
  }
}

bool has_mean(VkFormat format, VkImageAspectFlagBits aspect) {
  const Numeric numeric = image::aspect_layout(format, aspect).numeric;
  return aspect == VK_IMAGE_ASPECT_COLOR_BIT && numeric != Numeric::uint && numeric != Numeric::sint;
}

VkFormat format_seen(const Image& image, const PictureRequest& request) {
  const VkImageAspectFlagBits aspect = request.subresource.aspect;
  const image::AspectLayout seen = image::aspect_layout(request.seen_as, aspect);
  const bool fits = seen.block_bytes == image::aspect_layout(image.info.format, aspect).block_bytes;
  return aspect == VK_IMAGE_ASPECT_COLOR_BIT && fits && !seen.compressed ? request.seen_as : image.info.format;
}

std::unexpected<Error> no_such_part(const Image& image) {
  return fail("image {} has no such part; see `gpuwhy object` for its size", std::to_underlying(image.id));
}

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
      for (const image::Texel& texel : row) add_sample(texel, srgb, samples, std::exchange(sum, sum + 4));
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
  if (!image.contains(box)) return no_such_part(image);
  if (!request.pixel) box.extent = {image.extent_of(at).width, image.extent_of(at).height, 1};

  const VkFormat format = format_seen(image, request);
  ReadPicture result{.format = format,
                     .undefined = image.layout(at) == VK_IMAGE_LAYOUT_UNDEFINED || image.discarded[image.index_of(at)]};
  result.is_mean = !request.sample && image.info.samples != VK_SAMPLE_COUNT_1_BIT && has_mean(format, at.aspect);
  if (image::aspect_layout(image.info.format, at.aspect).compressed) {
    result.picture = TRY(decompress(replayer, image, box));
  } else if (result.is_mean) {
    result.picture = TRY(mean_of_samples(replayer.transfer(), image, box, format));
  } else {
    result.picture = TRY(read_box(replayer.transfer(), image, box));
    result.picture.format = format;
  }
  return result;
}

image::Texel PixelSamples::value(std::optional<uint32_t> sample) const {
  if (sample || samples.size() == 1 || !has_mean(format, aspect))
    return samples[std::min<size_t>(sample.value_or(0), samples.size() - 1)];
  const bool srgb = image::aspect_layout(format, aspect).numeric == Numeric::srgb;
  std::array<float, 4> sum{};
  for (const image::Texel& texel : samples) add_sample(texel, srgb, samples.size(), sum.data());
  for (size_t channel = 0; srgb && channel < 3; ++channel) sum[channel] = linear_to_srgb(sum[channel]);
  return {sum[0], sum[1], sum[2], sum[3]};
}

Result<std::vector<PixelSamples>> read_samples(Replayer& replayer, std::span<const PictureRequest> requests) {
  // Shared, as a failure here leaves the reads that are queued to a later flush.
  const auto all = std::make_shared<std::vector<PixelSamples>>(requests.size());
  for (size_t index = 0; index < requests.size(); ++index) {
    const PictureRequest& request = requests[index];
    Image& image = *TRY(replayer.image(request.image));
    const VkOffset2D pixel = request.pixel.value_or(VkOffset2D{});
    ImageBox box{request.subresource, 0, {pixel.x, pixel.y, static_cast<int32_t>(request.slice)}, {1, 1, 1}};
    if (!image.contains(box)) return no_such_part(image);
    (*all)[index] = {.format = format_seen(image, request), .aspect = request.subresource.aspect};
    for (; box.sample < static_cast<uint32_t>(image.info.samples); ++box.sample) {
      TRY(replayer.transfer().read(image, box, [all, index](const ImageBox&, ByteView bytes) -> Result<void> {
        PixelSamples& one = (*all)[index];
        one.samples.push_back(TRY(image::texel_at({one.format, one.aspect, 1, 1, {bytes.begin(), bytes.end()}}, 0, 0)));
        return {};
      }));
    }
  }
  TRY(replayer.transfer().flush());
  return std::move(*all);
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
