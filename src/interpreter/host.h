#pragma once

// What the interpreter asks of whoever knows the draw or dispatch. Nothing, or false, means that the data is missing:
// the run goes on with zeros, and all that follows from them is marked. An error ends the run.

#include <array>
#include <compare>
#include <optional>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"

namespace gpuwhy::interpreter {

enum class Number : uint8_t { boolean, sint, uint, real };

struct Descriptor {
  uint32_t set = 0;
  uint32_t binding = 0;
  uint32_t element = 0;  // arrays of arrays are flattened

  auto operator<=>(const Descriptor&) const = default;
};

// One scalar of an input with a location.
struct InputRequest {
  enum class At : uint8_t { declared, centroid, sample, offset };

  uint32_t location = 0;
  uint32_t component = 0;  // 0 to 3, in 32-bit slots: a 64-bit scalar is at 0 or 2
  Number number = Number::real;
  uint32_t bits = 32;
  std::optional<uint32_t> vertex;  // for a fragment input that is read per vertex
  At at = At::declared;            // other than `declared` only for interpolateAt...
  uint32_t sample = 0;
  std::array<float, 2> offset{};
};

// Ranges with the same `buffer` share memory, so a store through one is seen through the other.
struct BufferRange {
  uint64_t buffer = 0;  // the host's own name for it
  uint64_t offset = 0;
  uint64_t size = 0;
};

// An image view, a texel buffer (one row of texels) or an input attachment.
struct ImageView {
  uint64_t image = 0;  // the host's own name for it: a store through one view is seen through another
  bool null = false;   // a null descriptor, which reads as zeros
  uint32_t base_level = 0;
  uint32_t base_layer = 0;                  // for a texel buffer, its first texel
  std::array<uint32_t, 3> extent{1, 1, 1};  // of the view's first level
  uint32_t levels = 1;
  uint32_t layers = 1;  // six for each cube
  uint32_t samples = 1;
  std::array<uint8_t, 4> swizzle{};  // numbered as VkComponentSwizzle
  uint32_t channels = 4;             // of the format: a border colour has no more than these
  bool fixed_point = false;          // unorm or snorm, so a comparison's reference is clamped to 0..1
  bool srgb = false;
};

// Enumerations are numbered as Vulkan's.
struct Sampler {
  enum class Filter : uint8_t { nearest, linear };
  enum class Address : uint8_t { repeat, mirrored_repeat, clamp_to_edge, clamp_to_border, mirror_clamp_to_edge };
  enum class Compare : uint8_t { never, less, equal, less_or_equal, greater, not_equal, greater_or_equal, always };
  enum class Reduction : uint8_t { average, min, max };

  Filter magnify = Filter::nearest;
  Filter minify = Filter::nearest;
  Filter mipmap = Filter::nearest;
  std::array<Address, 3> address{};
  float bias = 0;
  float min_lod = 0;
  float max_lod = 1000;
  float anisotropy = 1;  // 1 where it is not enabled
  std::optional<Compare> compare;
  std::array<double, 4> border{};
  Reduction reduction = Reduction::average;
  bool unnormalized = false;
  bool seamless = true;  // of cubes
};

// Within a view, so its first level and layer are 0. A cube's face is a layer. For an input attachment x and y are the
// pixel's, and the layer is 0: the host knows which one the fragment is in.
struct TexelPlace {
  uint32_t x = 0;
  uint32_t y = 0;
  uint32_t z = 0;
  uint32_t layer = 0;
  uint32_t level = 0;
  uint32_t sample = 0;

  auto operator<=>(const TexelPlace&) const = default;
};

// Red, green, blue and alpha by the view's format, before its swizzle. sRGB is already linear. Missing channels are 0,
// and missing alpha is 1. Depth and stencil are in red.
using Texel = std::array<double, 4>;

// Memory and images are wanted as they were before the event. The shader's own stores never reach the host.
class Host {
 public:
  virtual ~Host() = default;

  // The scalar's bits. A 16-bit float is given as a half.
  virtual Result<std::optional<uint64_t>> input(uint32_t lane, const InputRequest& request) = 0;
  // The 32 bits of one scalar of a built-in, numbered as SPIR-V's BuiltIn; 0 or 1 for a boolean. Never asked for what
  // follows from the Invocation: ids and sizes of workgroups and subgroups, and HelperInvocation.
  virtual Result<std::optional<uint32_t>> built_in(uint32_t lane, uint32_t built_in, uint32_t element) = 0;

  // With the dynamic offset applied. A null descriptor has size 0. Asked once for each descriptor.
  virtual Result<std::optional<BufferRange>> bound_buffer(const Descriptor& descriptor) = 0;
  // From that address to the end of the buffer that holds it.
  virtual Result<std::optional<BufferRange>> addressed_buffer(uint64_t address) = 0;
  // Asked for one scalar at a time, within a range given above and counted from the buffer's start. So keep a cache.
  virtual Result<bool> read_buffer(uint64_t buffer, uint64_t offset, std::span<uint8_t> into) = 0;
  virtual Result<bool> read_push_constants(uint64_t offset, std::span<uint8_t> into) = 0;

  // Each is asked once for each descriptor. A combined image sampler is asked for as both.
  virtual Result<std::optional<ImageView>> bound_image(const Descriptor& descriptor) = 0;
  virtual Result<std::optional<Sampler>> bound_sampler(const Descriptor& descriptor) = 0;
  // The place is within the view. Texels are asked for one at a time, so keep a cache.
  virtual Result<std::optional<Texel>> read_texel(const Descriptor& image, const TexelPlace& place) = 0;
};

}  // namespace gpuwhy::interpreter
