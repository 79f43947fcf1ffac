#include "layer/live/contents.h"

#include "base/text.h"
#include "image/format.h"
#include "layer/session.h"
#include "layer/snapshot.h"

namespace gpuwhy::layer {
namespace {

using namespace vulkan;

template <class T>
Result<T*> resource_named(const Device& device, const std::string& name, std::string_view type) {
  const std::optional<uint64_t> id = parse_number<uint64_t>(name);
  std::vector<T*> found;
  for (T* one : device.graph.all<T>()) {
    if (one->alive && id && one->id == ObjectId{*id}) return one;
    if (one->alive && !name.empty() && one->name == name) found.push_back(one);
  }
  if (found.empty())
    return fail("the program has no {} with the id or name `{}`; `gpuwhy live-objects` lists them", type, name);
  if (found.size() == 1) return found.front();
  return fail("{} {}s are named `{}`; give an id, such as {} or {}", found.size(), type, name,
              std::to_underlying(found.front()->id), std::to_underlying(found.back()->id));
}

std::unexpected<Error> too_much(uint64_t bytes) {
  return fail("{} bytes are more than the {} of one answer; ask for a part, or capture a frame", bytes,
              feed::most_bytes_read);
}

}  // namespace

Result<void> write_reply(const Path& path, feed::Reply reply, ByteView bytes) {
  reply.frame = Session::get().frames();
  WireWriter head;
  record::put(head, reply);
  head.number(bytes.size());
  File file = TRY(File::create(path));
  TRY(file.append(head.bytes()));
  return file.append(bytes);
}

Result<void> read_buffer_now(Device& device, const feed::Question& question, const Path& answer) {
  const Buffer& buffer = *TRY(resource_named<Buffer>(device, question.name, "buffer"));
  if (!device.graph.is_backed(buffer))
    return fail("`{}` has no memory; ask once the program has bound it", question.name);
  if (question.offset >= buffer.size)
    return fail("`{}` has {} bytes; give a smaller --offset", question.name, buffer.size);
  const ByteRange range = buffer.range(question.offset, question.size);
  if (range.size() > feed::most_bytes_read) return too_much(range.size());
  Bytes bytes;
  const std::unique_ptr<Transfer> transfer = TRY(Transfer::create(device.gpu));
  TRY(transfer->read(buffer.as<VkBuffer>(), range, [&](uint64_t, ByteView piece) -> Result<void> {
    bytes.insert(bytes.end(), piece.begin(), piece.end());
    return {};
  }));
  TRY(transfer->flush());
  return write_reply(answer, {.id = buffer.id, .name = buffer.name, .size = buffer.size}, bytes);
}

Result<void> read_image_now(Device& device, const feed::Question& question, const Path& answer) {
  Image& picture = *TRY(resource_named<Image>(device, question.name, "image"));
  const bool has_slices = picture.info.imageType == VK_IMAGE_TYPE_3D;
  const auto first_aspect = static_cast<VkImageAspectFlagBits>(picture.aspects & (0 - picture.aspects));
  const Subresource at{question.aspect != 0 ? question.aspect : first_aspect, question.mip,
                       has_slices ? 0 : question.layer};
  if ((picture.aspects & at.aspect) == 0)
    return fail("`{}` has no such aspect; leave out --depth and --stencil", question.name);
  if (!picture.has(at) || (has_slices && question.layer >= picture.extent_of(at).depth))
    return fail("`{}` has no layer {} at mip {}; give a lower --mip or --layer", question.name, question.layer, at.mip);
  if (picture.swapchain != ObjectId::none)
    return fail("`{}` belongs to the window between frames; capture a frame with `gpuwhy trigger`", question.name);
  if (image::aspect_layout(picture.info.format, at.aspect).compressed)
    return fail("`{}` is compressed, and only a replay decodes it; capture a frame with `gpuwhy trigger`",
                question.name);
  if (!is_readable(device, picture, at))
    return fail("`{}` holds nothing between frames; capture a frame with `gpuwhy trigger`", question.name);

  const VkExtent3D extent = picture.extent_of(at);
  const ImageBox box{
      at, 0, {0, 0, has_slices ? static_cast<int32_t>(question.layer) : 0}, {extent.width, extent.height, 1}};
  if (picture.size_of(box) > feed::most_bytes_read) return too_much(picture.size_of(box));
  Bytes bytes;
  const std::unique_ptr<Transfer> transfer = TRY(Transfer::create(device.gpu));
  ImageLoans loans(device, *transfer);
  const bool was_read = TRY(loans.borrow(picture, [&] {
    return transfer->read(picture, box, [&](const ImageBox&, ByteView piece) -> Result<void> {
      bytes.insert(bytes.end(), piece.begin(), piece.end());
      return {};
    });
  }));
  TRY(transfer->flush());
  if (!was_read) return fail("the queue that owns `{}` is busy; try again", question.name);
  return write_reply(answer,
                     {.id = picture.id,
                      .name = picture.name,
                      .format = picture.info.format,
                      .aspect = at.aspect,
                      .width = extent.width,
                      .height = extent.height,
                      .samples = picture.info.samples},
                     bytes);
}

Result<void> list_objects_now(Device& device, const std::function<bool(ObjectId)>& is_ours, const Path& answer) {
  journal::Writer writer = TRY(journal::Writer::create(answer));
  const auto add = [&](const auto& one) {
    WireWriter bytes;
    record::write(bytes, one);
    return writer.append(bytes.bytes());
  };
  VkPhysicalDeviceProperties properties;
  device.instance.next.vkGetPhysicalDeviceProperties(device.physical, &properties);
  TRY(add(record::Header{.device = properties.deviceName,
                         .api_version = std::min(properties.apiVersion, device.instance.api_version)}));
  TRY(add(record::EncodedCall{device.creation}));
  device.graph.sweep();
  for (const Object* object : device.graph.all()) {
    if (object->creation.empty() || object->type == VK_OBJECT_TYPE_COMMAND_BUFFER || is_ours(object->id)) continue;
    TRY(add(record::EncodedCall{object->creation}));
    if (!object->name.empty()) TRY(add(record::Name{object->id, object->name}));
    if (!object->alive) TRY(add(record::Retired{object->id}));
  }
  TRY(add(record::Begin{}));
  TRY(add(record::End{}));
  return writer.flush();
}

}  // namespace gpuwhy::layer
