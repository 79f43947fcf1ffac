#include <ImfChannelList.h>
#include <ImfFrameBuffer.h>
#include <ImfHeader.h>
#include <ImfInputFile.h>
#include <ImfStdIO.h>

#include "image/decode.h"

namespace gpuwhy::image {
namespace {

constexpr size_t exr_sample_bytes = 4;
constexpr size_t exr_texel_bytes = 4 * exr_sample_bytes;

Result<Decoded> read_exr_rows(Imf::InputFile& file, uint64_t most_pixels) {
  const Imf::ChannelList& channels = file.header().channels();
  std::vector<const char*> colours;
  bool integers = true;
  for (auto channel = channels.begin(); channel != channels.end(); ++channel) {
    if (std::string_view(channel.name()) != "A") colours.push_back(channel.name());
    integers = integers && channel.channel().type == Imf::UINT;
  }
  const bool grey = colours.size() == 1;
  if (!grey && channels.findChannel("R") == nullptr)
    return fail("it is an EXR with neither an R channel nor a single one; save the layer that is wanted as RGB");

  const Imath::Box2i window = file.header().dataWindow();
  Decoded decoded{{.format = integers ? VK_FORMAT_R32G32B32A32_UINT : VK_FORMAT_R32G32B32A32_SFLOAT,
                   .width = static_cast<uint32_t>(int64_t{window.max.x} - window.min.x + 1),
                   .height = static_cast<uint32_t>(int64_t{window.max.y} - window.min.y + 1)},
                  channels.findChannel("A") != nullptr};
  Picture& picture = decoded.picture;
  const uint64_t pixels = uint64_t{picture.width} * picture.height;
  if (pixels > most_pixels) return decoded;

  picture.bytes.resize(pixels * exr_texel_bytes);
  Imf::FrameBuffer frame;
  const auto want = [&](const char* name, size_t slot) {
    frame.insert(name,
                 Imf::Slice::Make(integers ? Imf::UINT : Imf::FLOAT, &picture.bytes[slot * exr_sample_bytes], window,
                                  exr_texel_bytes, exr_texel_bytes * picture.width, 1, 1, slot == 3 ? 1 : 0));
  };
  want(grey ? colours.front() : "R", 0);
  if (!grey) want("G", 1);
  if (!grey) want("B", 2);
  want("A", 3);
  file.setFrameBuffer(frame);
  file.readPixels(window.min.y, window.max.y);
  for (size_t at = 0; grey && at < picture.bytes.size(); at += exr_texel_bytes) {
    for (const size_t slot : {1, 2})
      std::memcpy(&picture.bytes[at + slot * exr_sample_bytes], &picture.bytes[at], exr_sample_bytes);
  }
  return decoded;
}

}  // namespace

Result<Decoded> decode_exr(ByteView file, uint64_t most_pixels) try {
  Imf::StdISStream stream;
  // The library fills uncompressed rows that are cut short with zeros. A spare byte shows that it read past the end.
  stream.str(std::string(as_text(file)) + '\0');
  Imf::InputFile opened(stream);
  Decoded decoded = TRY(read_exr_rows(opened, most_pixels));
  if (decoded.picture.bytes.empty() || stream.tellg() <= file.size()) return decoded;
  return fail("it is an EXR that is cut short; copy it again from its source, or write it again");
} catch (const std::exception& error) {
  return fail("it is a damaged EXR ({}); copy it again from its source, or write it again", error.what());
}

}  // namespace gpuwhy::image
