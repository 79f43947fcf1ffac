#pragma once

// The tokens of AMD's memory trace.

#include <map>

#include "crash/rgd/container.h"

namespace gpuwhy::crash::rgd {

// Bit 0 is the lowest of byte 0, and the range is inclusive.
uint64_t bits(ByteView bytes, uint32_t first, uint32_t last);

struct Token {
  enum Type : uint8_t { user_data = 4, residency = 6, bind = 7, free = 11, allocate = 12, create = 13, destroy = 15 };

  uint64_t ticks = 0;
  ByteView bytes;
  bool has_narrow_images = false;  // as before version 1.6 of its stream

  [[nodiscard]] uint8_t type() const { return bytes[0] & 0xf; }
};

class MemoryTrace {
 public:
  static Result<MemoryTrace> read(Container& container);

  std::vector<Token> tokens;  // only those of a Token::Type, by time
  uint64_t first_ticks = UINT64_MAX;
  double ticks_per_second = 1e7;
  bool stopped_early = false;  // at a token that is cut off or not known

 private:
  struct Stream {
    Bytes bytes;
    uint32_t version = 0;
  };

  void decode(const Stream& stream);

  std::map<uint32_t, Stream> streams_;
};

}  // namespace gpuwhy::crash::rgd
