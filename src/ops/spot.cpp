#include "ops/spot.h"

#include "ops/workspace.h"

namespace gpuwhy::ops {
namespace {

Result<VkImageAspectFlagBits> aspect_of(const vulkan::Image& image, const ImagePart& part, const Args& args) {
  VkImageAspectFlags wanted = image.aspects & (0 - image.aspects);
  if (part.aspect == "depth") wanted = VK_IMAGE_ASPECT_DEPTH_BIT;
  if (part.aspect == "stencil") wanted = VK_IMAGE_ASPECT_STENCIL_BIT;
  if (const auto plane = args.integer("plane")) wanted = VK_IMAGE_ASPECT_PLANE_0_BIT << *plane;
  if ((image.aspects & wanted) != 0) return static_cast<VkImageAspectFlagBits>(wanted);
  return fail("{} is {}, which has no such {}; leave that flag out", label_of(part.image),
              image::format_name(image.info.format), args.has("plane") ? "plane" : part.aspect);
}

}  // namespace

Result<Pixel> pixel_in(const Args& args, std::string_view name) {
  const std::string typed = args.text(name).value_or("");
  if (const auto pixel = parse_numbers<int64_t, 2>(typed)) return *pixel;
  return fail("`{}` is not a pixel; give X,Y from the top left, such as 10,20", typed);
}

Result<Spot> find_spot(const Request& request, std::optional<Pixel> pixel) {
  const ImagePart part = TRY(find_image_part(request.workspace->capture(), request.args));
  replay::Replayer& replayer = *TRY(request.workspace->replayer(request.args));
  const vulkan::Image& image = *TRY(replayer.image(replay::vulkan_id(part.image.id)));
  const bool solid = image.info.imageType == VK_IMAGE_TYPE_3D;
  replay::PictureRequest wanted{
      .image = image.id,
      .subresource = {TRY(aspect_of(image, part, request.args)), part.mip, solid ? 0 : part.layer},
      .slice = solid ? part.layer : 0,
      .sample = part.sample,
      .seen_as = static_cast<VkFormat>(part.seen_as)};
  if (pixel) {
    const auto [x, y] = *pixel;
    const VkExtent3D size = image.extent_of(wanted.subresource);
    if (x < 0 || y < 0 || x >= size.width || y >= size.height) {
      return fail("pixel {},{} is outside {}; choose one from 0,0 to {},{}", x, y, label_of(part.image), size.width - 1,
                  size.height - 1);
    }
    wanted.pixel = {static_cast<int32_t>(x), static_cast<int32_t>(y)};
  }
  return Spot{part, wanted};
}

std::string_view name_of(VkImageAspectFlagBits aspect) {
  return aspect == VK_IMAGE_ASPECT_DEPTH_BIT ? "depth" : aspect == VK_IMAGE_ASPECT_STENCIL_BIT ? "stencil" : "color";
}

Json json_numbers(std::span<const double> numbers) {
  Json list = Json::array();
  for (const double number : numbers) list.push_back(json_number(number));
  return list;
}

}  // namespace gpuwhy::ops
