#pragma once

// A shader's calls of debugPrintfEXT, turned into records in a buffer that it reaches by address.

#include <array>

#include "base/json.h"
#include "spirv/binary.h"

namespace gpuwhy::spirv {

struct PrintArgument {
  enum class Kind : uint8_t { unknown, text, boolean, sint, uint, real, address };

  [[nodiscard]] uint32_t words() const { return kind > Kind::text ? components * (is_wide ? 2 : 1) : 0; }

  Kind kind = Kind::unknown;
  uint32_t components = 1;
  bool is_wide = false;  // of 64 bits; narrower than 32 is widened
  std::string text;
};

// One call in the code.
struct PrintSite {
  [[nodiscard]] uint32_t words() const;

  std::string format;
  std::vector<PrintArgument> arguments;
  std::string file;
  std::optional<uint32_t> line;
};

// How an invocation is told from the others.
enum class Invoked : uint16_t {
  per_pixel,      // x, y
  per_vertex,     // gl_VertexIndex, gl_InstanceIndex
  per_thread,     // gl_GlobalInvocationID or gl_LaunchIDEXT
  per_primitive,  // gl_PrimitiveID, gl_InvocationID
};

// The start of the buffer. Records follow it.
struct PrintHeader {
  static constexpr uint32_t any = UINT32_MAX;

  uint32_t count = 0;  // with those that found no room
  uint32_t capacity = 0;
  uint32_t record_words = 0;
  std::array<uint32_t, 4> only{any, any, any, any};  // an Invoked, then an invocation's numbers
};

// The start of a record. The words of its arguments follow.
struct PrintRecord {
  uint32_t site;
  uint16_t model;  // a spv::ExecutionModel
  Invoked invoked;
  std::array<uint32_t, 3> invocation;
};

// Quick, and true for every module that has a site.
bool may_print(ByteView code);
std::vector<PrintSite> print_sites(const Binary& binary);
// The module's sites are numbered from `first_site`.
Bytes recording_prints(const Binary& binary, uint64_t address, uint32_t first_site);

struct Printed {
  std::string text;
  Json values;
};
// Each value is shown as the type that it has, whatever the format asks for.
Printed printed(const PrintSite& site, std::span<const uint32_t> words);
// How the format and the arguments disagree, if they do.
std::optional<std::string> mismatch_in(const PrintSite& site);

}  // namespace gpuwhy::spirv
