#include "journal/journal.h"

#include "base/hash.h"

namespace gpuwhy::journal {
namespace {

constexpr std::string_view signature = "GPUWHYJ1";
constexpr size_t buffer_bytes = 256 << 10;

struct Frame {
  uint32_t size;
  uint32_t checksum;
};

uint32_t checksum(ByteView record) {
  return static_cast<uint32_t>(hash64(record));
}

}  // namespace

Result<Writer> Writer::create(const Path& path) {
  Writer writer(TRY(File::create(path)));
  writer.pending_.raw(text_bytes(signature));
  return writer;
}

Result<void> Writer::append(ByteView record) {
  if (record.size() > largest_record) {
    return fail("one command buffer or call holds more than 1 GiB of arguments; capture a frame without it");
  }
  pending_.raw(bytes_of(Frame{static_cast<uint32_t>(record.size()), checksum(record)}));
  if (pending_.size() + record.size() <= buffer_bytes) {
    pending_.raw(record);
    return {};
  }
  TRY(flush());
  return file_.append(record);
}

Result<void> Writer::flush() {
  TRY(file_.append(pending_.bytes()));
  pending_.clear();
  return {};
}

Result<Reader> Reader::open(const Path& path) {
  File file = TRY(File::open(path));
  const uint64_t size = TRY(file.size());
  Reader reader(std::move(file), size);
  if (as_text(TRY(reader.take(signature.size()))) != signature) {
    return fail("{} is not a journal of this gpuwhy's layer; run `gpuwhy doctor` to see which layer is used",
                path.string());
  }
  return reader;
}

Result<ByteView> Reader::take(uint64_t size) {
  if (size > size_ - position_) return ByteView{};
  if (position_ + size > window_start_ + window_.size()) {
    window_start_ = position_;
    window_.resize(std::max<uint64_t>(size, buffer_bytes));
    window_.resize(TRY(file_.read_at(position_, window_)));
    if (window_.size() < size) return ByteView{};
  }
  position_ += size;
  return ByteView(window_).subspan(position_ - size - window_start_, size);
}

Result<std::optional<ByteView>> Reader::next() {
  if (const ByteView header = TRY(take(sizeof(Frame))); !header.empty()) {
    const auto frame = load<Frame>(header.data());
    const ByteView record = frame.size <= largest_record ? TRY(take(frame.size)) : ByteView{};
    if (record.size() == frame.size && checksum(record) == frame.checksum) return record;
  }
  position_ = size_;
  return std::nullopt;
}

}  // namespace gpuwhy::journal
