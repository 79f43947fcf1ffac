#include <ImfChannelList.h>
#include <ImfFrameBuffer.h>
#include <ImfHeader.h>
#include <ImfIO.h>
#include <ImfOutputFile.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "image/decoder.h"
#include "image/encode.h"

namespace gpuwhy::image {
namespace {

// The bits of R, G, B and A, each a float or an unsigned integer.
using Samples = std::array<uint32_t, 4>;

class MemoryStream final : public Imf::OStream {
 public:
  explicit MemoryStream(Bytes& bytes) : Imf::OStream("memory"), bytes_(&bytes) {}

  void write(const char* data, int size) override {
    bytes_->resize(std::max<size_t>(bytes_->size(), position_ + size));
    std::copy_n(data, size, bytes_->data() + position_);
    position_ += size;
  }
  uint64_t tellp() override { return position_; }
  void seekp(uint64_t position) override { position_ = position; }

 private:
  Bytes* bytes_;
  uint64_t position_ = 0;
};

// Nothing if the value would change by more than the rounding that a normalised fraction always needs.
std::optional<uint32_t> to_sample(double value, Numeric numeric) {
  if (numeric == Numeric::uint) {
    if (value > std::numeric_limits<uint32_t>::max()) return std::nullopt;
    return static_cast<uint32_t>(value);
  }
  const auto nearest = static_cast<float>(value);
  const bool normalised = numeric == Numeric::unorm || numeric == Numeric::snorm || numeric == Numeric::srgb;
  if (!normalised && nearest != value && !std::isnan(value)) return std::nullopt;
  return std::bit_cast<uint32_t>(nearest);
}

Result<void> fill_row(const Decoder& decoder, uint32_t y, std::span<Samples> row) {
  const FormatRow& format = decoder.format();
  for (uint32_t x = 0; x < row.size(); ++x) {
    Texel texel = decoder.texel(x, y);
    if (format.channel_count == 1) {
      const double grey = texel[format.channels().front().slot];
      texel = {grey, grey, grey, 1};
    }
    for (size_t slot = 0; slot < texel.size(); ++slot) {
      const std::optional<uint32_t> sample = to_sample(texel[slot], format.layout.numeric);
      if (!sample)
        return fail("pixel {},{} holds {}, which no EXR channel can store exactly; read single pixels, or write a PNG",
                    x, y, texel[slot]);
      row[x][slot] = *sample;
    }
  }
  return {};
}

Result<void> write_rows(const Decoder& decoder, const Picture& picture, Imf::OStream& stream) {
  Imf::Header header(static_cast<int>(picture.width), static_cast<int>(picture.height));
  header.compression() = Imf::ZIP_COMPRESSION;
  header.zipCompressionLevel() = 1;

  const Imf::PixelType type = decoder.format().layout.numeric == Numeric::uint ? Imf::UINT : Imf::FLOAT;
  constexpr std::array names{"R", "G", "B", "A"};
  std::vector<Samples> row(picture.width);
  Imf::FrameBuffer frame;
  for (size_t slot = 0; slot < names.size(); ++slot) {
    header.channels().insert(names[slot], Imf::Channel(type));
    // With no step between rows, every row is read from the same buffer.
    frame.insert(names[slot], Imf::Slice(type, reinterpret_cast<char*>(&row.front()[slot]), sizeof(Samples), 0));
  }

  Imf::OutputFile file(stream, header);
  file.setFrameBuffer(frame);
  for (uint32_t y = 0; y < picture.height; ++y) {
    TRY(fill_row(decoder, y, row));
    file.writePixels(1);
  }
  return {};
}

}  // namespace

Result<Bytes> encode_exr(const Picture& picture) {
  const Decoder decoder = TRY(Decoder::open(picture));
  if (picture.width == 0 || picture.height == 0)
    return fail("an EXR cannot be {}x{}; choose a picture with at least one pixel", picture.width, picture.height);

  Bytes bytes;
  MemoryStream stream(bytes);
  try {
    TRY(write_rows(decoder, picture, stream));
  } catch (const std::exception& error) {
    return fail("OpenEXR could not encode the picture ({}); try a smaller one, or PNG", error.what());
  }
  return bytes;
}

}  // namespace gpuwhy::image
