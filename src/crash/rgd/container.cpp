#include "crash/rgd/container.h"

#include <zstd.h>

namespace gpuwhy::crash::rgd {
namespace {

constexpr uint64_t file_header_bytes = 32;
constexpr uint64_t index_record_bytes = 64;
constexpr uint64_t most_chunks = 1 << 20;
// Real dumps unpack to a few times their size.
constexpr uint64_t most_expansion = 100;
constexpr uint64_t least_allowance = 32 << 20;
constexpr uint64_t most_allowance = uint64_t{4} << 30;

}  // namespace

std::unexpected<Error> Container::damaged(std::string_view what) const {
  return fail("{} is cut off or damaged: {}; copy the dump again from where it was made", shown_, what);
}

Result<Container> Container::open(const File& file, std::string_view shown) {
  Container container(file, shown);
  const uint64_t size = TRY(file.size());
  container.allowance_ = std::clamp(size * most_expansion, least_allowance, most_allowance);
  const auto fits = [&](uint64_t at, uint64_t bytes) { return at <= size && bytes <= size - at; };
  if (!fits(0, file_header_bytes)) return container.damaged("it ends inside its header");
  const Bytes head = TRY(container.read(0, file_header_bytes));
  if (const auto version = field<uint32_t>(head, 8); version != 3)
    return fail("{} is a container of version {}, and only 3 is known; please report this", shown, version);
  const auto index_at = field<uint64_t>(head, 16);
  const auto index_bytes = field<uint64_t>(head, 24);
  if (!fits(index_at, index_bytes)) return container.damaged("its index lies past its end");
  if (index_bytes % index_record_bytes != 0 || index_bytes / index_record_bytes > most_chunks)
    return container.damaged("its index has a false length");

  const Bytes index = TRY(container.read(index_at, index_bytes));
  for (size_t at = 0; at < index.size(); at += index_record_bytes) {
    Chunk chunk{std::string(text_at(index, at, 16)), index[at + 16] != 0,
                field<uint32_t>(index, at + 20),     field<uint64_t>(index, at + 24),
                field<uint64_t>(index, at + 32),     field<uint64_t>(index, at + 40),
                field<uint64_t>(index, at + 48),     field<uint64_t>(index, at + 56)};
    if (!fits(chunk.header_at, chunk.header_bytes) || !fits(chunk.data_at, chunk.stored_bytes))
      return container.damaged(
          std::format("chunk {} has a false length, or lies past its end", at / index_record_bytes));
    container.chunks_.push_back(std::move(chunk));
  }
  return container;
}

std::vector<const Chunk*> Container::named(std::string_view name) const {
  std::vector<const Chunk*> found;
  for (const Chunk& chunk : chunks_) {
    if (chunk.name == name) found.push_back(&chunk);
  }
  return found;
}

Result<void> Container::spend(uint64_t bytes) {
  if (bytes > allowance_) {
    return fail(
        "{} claims to unpack to over {} times its size, or over 4 GiB, which no real dump does; check where it came "
        "from",
        shown_, most_expansion);
  }
  allowance_ -= bytes;
  return {};
}

Result<Bytes> Container::read(uint64_t at, uint64_t bytes) {
  TRY(spend(bytes));
  Bytes found(bytes);
  if (TRY(file_.read_at(at, found)) != bytes) return damaged("it became shorter while it was being read");
  return found;
}

Result<Bytes> Container::header(const Chunk& chunk) {
  return read(chunk.header_at, chunk.header_bytes);
}

Result<Bytes> Container::data(const Chunk& chunk) {
  Bytes stored = TRY(read(chunk.data_at, chunk.stored_bytes));
  if (!chunk.compressed) return stored;
  TRY(spend(chunk.bytes));
  Bytes unpacked(chunk.bytes);
  if (ZSTD_decompress(unpacked.data(), unpacked.size(), stored.data(), stored.size()) != chunk.bytes)
    return damaged(std::format("its {} chunk does not unpack to the length that it claims", chunk.name));
  return unpacked;
}

Result<Bytes> Container::data(std::string_view name) {
  const std::vector<const Chunk*> found = named(name);
  return found.empty() ? Bytes() : data(*found.front());
}

}  // namespace gpuwhy::crash::rgd
