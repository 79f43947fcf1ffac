#include "crash/rgd/memory.h"

#include <algorithm>
#include <array>

namespace gpuwhy::crash::rgd {
namespace {

constexpr uint8_t clock_token = 0;
constexpr uint8_t clock_step_token = 14;
constexpr uint64_t ticks_per_step = 32;
constexpr uint32_t wide_images_version = 1 << 16 | 6;

// 0 for a token that is not known.
size_t size_of_token(ByteView rest, bool narrow_images) {
  constexpr auto fixed = std::to_array<uint8_t>({12, 14, 0, 18, 4, 2, 8, 17, 6, 10, 8, 7, 12, 7, 1, 5});
  constexpr auto descriptions = std::to_array<uint8_t>({39, 11, 1, 1, 0, 0, 12, 1, 4, 6, 0, 10, 19, 4, 3, 44, 1, 17});
  constexpr uint64_t descriptor_pool = 14;
  const uint8_t type = rest[0] & 0xf;
  if (type == clock_step_token) return 1 + bits(rest, 4, 6);
  if (type == Token::user_data) return 4 + bits(rest, 12, 31);
  if (type != Token::create) return fixed[type];
  const uint64_t kind = bits(rest, 48, 53);
  if (kind >= descriptions.size()) return 0;
  const size_t size = fixed[type] + descriptions[kind];
  if (kind == descriptor_pool) return size + size_t{4} * field<uint8_t>(rest, 9);
  return kind == 0 && narrow_images ? size - 1 : size;
}

}  // namespace

uint64_t bits(ByteView bytes, uint32_t first, uint32_t last) {
  __extension__ unsigned __int128 window = 0;
  if (first / 8 < bytes.size())
    std::memcpy(&window, &bytes[first / 8], std::min(sizeof(window), bytes.size() - first / 8));
  return static_cast<uint64_t>(window >> first % 8) & UINT64_MAX >> (63 - (last - first));
}

void MemoryTrace::decode(const Stream& stream) {
  const bool narrow_images = stream.version < wide_images_version;
  uint64_t ticks = 0;
  for (ByteView rest = stream.bytes; !rest.empty();) {
    const size_t size = size_of_token(rest, narrow_images);
    if (size == 0 || size > rest.size()) {
      stopped_early = true;
      return;
    }
    Token token{0, rest.first(size), narrow_images};
    rest = rest.subspan(size);
    switch (token.type()) {
      case clock_token:
        ticks = bits(token.bytes, 4, 63) * ticks_per_step;
        first_ticks = std::min(first_ticks, ticks);
        if (const uint64_t rate = bits(token.bytes, 64, 95); rate != 0) ticks_per_second = static_cast<double>(rate);
        continue;
      case clock_step_token: ticks += bits(token.bytes, 8, 63) * ticks_per_step; continue;
      case 1:
      case 9:
      case Token::destroy: break;
      default: ticks += bits(token.bytes, 4, 7) * ticks_per_step;
    }
    token.ticks = ticks;
    constexpr std::array kept{Token::user_data, Token::residency, Token::bind,   Token::free,
                              Token::allocate,  Token::create,    Token::destroy};
    if (std::ranges::contains(kept, token.type())) tokens.push_back(token);
  }
}

Result<MemoryTrace> MemoryTrace::read(Container& container) {
  MemoryTrace trace;
  // A token may straddle two chunks of one stream.
  for (const Chunk* chunk : container.named("RmtData")) {
    const Bytes head = TRY(container.header(*chunk));
    const Bytes data = TRY(container.data(*chunk));
    Stream& stream = trace.streams_[field<uint32_t>(head, 16)];
    stream.version = uint32_t{field<uint16_t>(head, 20)} << 16 | field<uint16_t>(head, 22);
    stream.bytes.insert(stream.bytes.end(), data.begin(), data.end());
  }
  for (const auto& [number, stream] : trace.streams_) trace.decode(stream);
  std::ranges::stable_sort(trace.tokens, {}, &Token::ticks);
  return trace;
}

}  // namespace gpuwhy::crash::rgd
