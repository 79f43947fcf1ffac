#include "replay/verify.h"

#include <set>

#include "replay/read.h"

namespace gpuwhy::replay {
namespace {

using namespace vulkan;

constexpr uint32_t other_pattern = 0x3c5a3c5a;

// A frame's picture, or a piece of a resource, as the program had it and as one run has it.
struct Item {
  ObjectId resource{};
  std::optional<capture::Frame> frame;
  uint64_t part_bytes = sizeof(uint64_t);  // of a pixel or a hash
  uint32_t width = 0;
  bool discarded = false;
  Bytes expected;
  Bytes got;
};

using Visit = std::function<void(size_t index, Item item)>;

Result<void> observe_frames(Replayer& replayer, size_t& index, const Visit& visit) {
  for (const capture::Frame& frame : TRY(replayer.capture().frames()).items) {
    std::optional<image::Picture> produced = TRY(produced_picture(replayer.capture(), frame));
    if (!produced || !frame.image) continue;
    TRY(replayer.play_to(frame.last_event));
    ReadPicture read =
        TRY(read_picture(replayer, {vulkan_id(*frame.image), {VK_IMAGE_ASPECT_COLOR_BIT, frame.mip, frame.layer}}));
    if (read.picture.bytes.size() != produced->bytes.size()) return record::damaged(record::Type::produced_texels);
    visit(index++,
          {vulkan_id(*frame.image), frame, image::aspect_layout(produced->format, produced->aspect).block_bytes,
           produced->width, read.undefined, std::move(produced->bytes), std::move(read.picture.bytes)});
  }
  return {};
}

Result<void> observe_hashes(Replayer& replayer, ByteView payload, size_t index, const Visit& visit) {
  const auto compare_with = [&](ObjectId resource, ByteView hashes, bool discarded) {
    return [=, &visit, expected = Bytes(hashes.begin(), hashes.end())](const auto& /*where*/,
                                                                       ByteView bytes) -> Result<void> {
      Item item{.resource = resource, .discarded = discarded, .expected = expected, .got = record::block_hashes(bytes)};
      if (item.got.size() != expected.size()) return record::damaged(record::Type::image_hashes);
      visit(index, std::move(item));
      return {};
    };
  };
  if (record::type_of(payload) == record::Type::buffer_hashes) {
    const auto stored = TRY(record::read<record::BufferHashes>(payload));
    const Buffer& buffer = *TRY(replayer.buffer(stored.buffer));
    return replayer.transfer().read(buffer.as<VkBuffer>(), buffer.range(stored.offset, stored.size),
                                    compare_with(buffer.id, stored.hashes, false));
  }
  const auto stored = TRY(record::read<record::ImageHashes>(payload));
  Image& image = *TRY(replayer.image(stored.image));
  if (!image.contains(stored.box)) return record::damaged(stored.type);
  return replayer.transfer().read(
      image, stored.box, compare_with(image.id, stored.bytes, image.discarded[image.index_of(stored.box.subresource)]));
}

// One whole run. An item has the same index in every run.
Result<void> observe(Replayer& replayer, uint32_t pattern, const Visit& visit) {
  TRY(replayer.restart(pattern));
  size_t index = 0;
  TRY(observe_frames(replayer, index, visit));
  TRY(replayer.play_to(TRY(replayer.capture().last_event())));
  TRY(replayer.capture().each_data(capture::Role::expected, std::nullopt, [&](ByteView payload, ByteView) {
    return observe_hashes(replayer, payload, index++, visit);
  }));
  return replayer.transfer().flush();
}

struct Suspect {
  Item item;
  Bytes repeated;
  Bytes refilled;
};

void classify(const Suspect& suspect, Mismatch& mismatch) {
  const Item& item = suspect.item;
  for (uint64_t part = 0; part < item.got.size() / item.part_bytes; ++part) {
    const auto same_in = [&](const Bytes& other) {
      return std::memcmp(&item.got[part * item.part_bytes], &other.at(part * item.part_bytes), item.part_bytes) == 0;
    };
    if (same_in(item.expected)) continue;
    if (item.frame && !mismatch.first_pixel)
      mismatch.first_pixel = {static_cast<uint32_t>(part % item.width), static_cast<uint32_t>(part / item.width)};
    ++(item.discarded               ? mismatch.undefined
       : !same_in(suspect.repeated) ? mismatch.unstable
       : !same_in(suspect.refilled) ? mismatch.undefined
                                    : mismatch.different);
  }
}

}  // namespace

bool Verification::verified() const {
  // A picture that changes from run to run is not the program's picture.
  return compared > 0 && std::ranges::none_of(mismatches, [](const Mismatch& one) {
           return one.different > 0 || (one.frame && one.unstable > 0);
         });
}

Result<Verification> verify(Replayer& replayer) {
  Verification result;
  using Key = std::pair<int64_t, ObjectId>;  // a frame, or 0 for the end
  const auto key_of = [](const Item& item) { return Key{item.frame ? item.frame->id : 0, item.resource}; };
  std::set<Key> compared;
  std::map<size_t, Suspect> suspects;
  TRY(observe(replayer, 0, [&](size_t index, Item item) {
    compared.insert(key_of(item));
    if (item.frame) result.pixels += item.got.size() / item.part_bytes;
    if (item.got != item.expected) suspects[index].item = std::move(item);
  }));
  result.compared = compared.size();
  if (suspects.empty()) return result;

  for (const auto& [pattern, into] :
       {std::pair(0U, &Suspect::repeated), std::pair(other_pattern, &Suspect::refilled)}) {
    TRY(observe(replayer, pattern, [&](size_t index, Item item) {
      if (const auto found = suspects.find(index); found != suspects.end()) found->second.*into = std::move(item.got);
    }));
  }
  std::map<Key, size_t> places;
  for (const auto& [index, suspect] : suspects) {
    const auto [place, added] = places.try_emplace(key_of(suspect.item), result.mismatches.size());
    if (added) result.mismatches.push_back({static_cast<capture::ObjectId>(suspect.item.resource), suspect.item.frame});
    classify(suspect, result.mismatches[place->second]);
  }
  return result;
}

}  // namespace gpuwhy::replay
