#include "trim/results.h"

#include "image/format.h"
#include "trim/snapshot.h"

namespace gpuwhy::trim {
namespace {

using namespace vulkan;

Transfer::ImageReceiver texel_writer(ObjectId image, Draft& draft) {
  return [image, &draft](const ImageBox& box, ByteView bytes) {
    return draft.write(record::ProducedTexels{image, box, bytes});
  };
}

Transfer::ImageReceiver image_hasher(replay::Replayer& replayer, ObjectId image, Draft& draft) {
  return [image, &replayer, &draft](const ImageBox& box, ByteView bytes) {
    replayer.report_progress("");
    return draft.write(record::ImageHashes{image, box, record::block_hashes(bytes)});
  };
}

Result<void> hash_buffer(replay::Replayer& replayer, ObjectId buffer, ByteRange range, Draft& draft) {
  auto* live = TRY(replayer.buffer(buffer))->as<VkBuffer>();
  return replayer.transfer().read(live, range, [buffer, &replayer, &draft](uint64_t offset, ByteView bytes) {
    replayer.report_progress("");
    return draft.write(record::BufferHashes{buffer, offset, bytes.size(), record::block_hashes(bytes)});
  });
}

bool is_defined(const Image& image, const Subresource& at) {
  return image.has(at) && !image.displaced && has_texels(image.layout(at)) && !image.discarded[image.index_of(at)];
}

// Gives whether it is one.
Result<bool> renew_result(replay::Replayer& replayer, ByteView bytes, Draft& draft) {
  if (record::type_of(bytes) == record::Type::produced_texels) {
    const auto old = TRY(record::read<record::ProducedTexels>(bytes));
    TRY(replayer.transfer().read(*TRY(replayer.image(old.image)), old.box, texel_writer(old.image, draft)));
  } else if (record::type_of(bytes) == record::Type::image_hashes) {
    const auto old = TRY(record::read<record::ImageHashes>(bytes));
    TRY(replayer.transfer().read(*TRY(replayer.image(old.image)), old.box, image_hasher(replayer, old.image, draft)));
  } else if (record::type_of(bytes) == record::Type::buffer_hashes) {
    const auto old = TRY(record::read<record::BufferHashes>(bytes));
    TRY(hash_buffer(replayer, old.buffer, {old.offset, old.offset + old.size}, draft));
  } else {
    return false;
  }
  return true;
}

}  // namespace

Result<bool> write_picture(replay::Replayer& replayer, const record::FrameEnd& end, Draft& draft) {
  if (end.image == ObjectId::none) return false;
  Image& image = *TRY(replayer.image(end.image));
  const Subresource at{VK_IMAGE_ASPECT_COLOR_BIT, end.mip, end.layer};
  if (!image.has(at) || !has_texels(image.layout(at)) || image.info.samples != VK_SAMPLE_COUNT_1_BIT ||
      image::aspect_layout(image.info.format, at.aspect).compressed) {
    return false;
  }
  TRY(replayer.transfer().read(image, at, texel_writer(image.id, draft)));
  TRY(replayer.transfer().flush());
  return true;
}

Result<void> write_hashes(replay::Replayer& replayer, const Source& source, const Needs& needs,
                          const record::FrameEnd& pictured, Draft& draft) {
  std::map<ObjectId, RangeSet> meaningless = private_bytes(source, needs);
  for (const auto& [id, written] : needs.written_buffers) {
    const Buffer& buffer = *source.graph().find<Buffer>(id);
    // Any storage buffer with an address may have been a build's scratch space.
    const bool may_be_scratch =
        needs.builds_structures && buffer.address != 0 && (buffer.usage & VK_BUFFER_USAGE_2_STORAGE_BUFFER_BIT) != 0;
    if (!replay::Setup::is_placed(buffer) || may_be_scratch) continue;
    for (const ByteRange range : written.within()) {
      for (const ByteRange gap : meaningless[buffer.memory].gaps(range.shifted(buffer.memory_offset)))
        TRY(hash_buffer(replayer, id, gap.shifted(0 - buffer.memory_offset), draft));
    }
  }
  for (const auto& [id, parts] : needs.images) {
    if (!replay::Setup::is_placed(*source.graph().find<Image>(id))) continue;
    Image& image = *TRY(replayer.image(id));
    for (const Subresource& at : image.subresources(image.whole())) {
      const bool is_pictured = id == pictured.image && at.mip == pictured.mip && at.layer == pictured.layer;
      if (parts[image.index_of(at)].written && is_defined(image, at) && !is_pictured)
        TRY(replayer.transfer().read(image, at, image_hasher(replayer, id, draft)));
    }
  }
  return replayer.transfer().flush();
}

Result<void> renew_results(replay::Replayer& replayer, const Path& journal, const Path& renewed) {
  journal::Reader reader = TRY(journal::Reader::open(journal));
  Draft draft(TRY(journal::Writer::create(renewed)));
  while (const std::optional<ByteView> bytes = TRY(reader.next())) {
    replayer.report_progress("");
    if (TRY(renew_result(replayer, *bytes, draft))) continue;
    TRY(replayer.transfer().flush());
    TRY(draft.copy(*bytes));
  }
  return draft.flush();
}

}  // namespace gpuwhy::trim
