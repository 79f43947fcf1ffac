#pragma once

// The half of a comparison that runs in each capture's worker: what work writes, and what resources hold. Two captures
// cannot share a process, as both may need the same device addresses. Jobs and answers cross as JSON, and bytes in
// files.

#include <array>

#include "base/json.h"
#include "base/result.h"

namespace gpuwhy::replay {
class Replayer;
}

namespace gpuwhy::compare {

// Bytes of a buffer, or a box of one subresource with its samples one after another.
struct Region {
  [[nodiscard]] bool is_buffer() const { return aspect == 0; }
  [[nodiscard]] bool has_shape_of(const Region& other) const {
    return aspect == other.aspect && format == other.format && samples == other.samples && extent == other.extent;
  }

  int64_t resource = 0;
  uint64_t size = 0;
  uint64_t offset = 0;
  uint32_t aspect = 0;
  uint32_t mip = 0;
  uint32_t layer = 0;
  uint32_t format = 0;
  uint32_t samples = 1;
  std::array<int32_t, 2> corner{};
  std::array<uint32_t, 3> extent{};
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Region, resource, size, offset, aspect, mip, layer, format, samples, corner, extent)

struct Output {
  enum class Role : uint8_t { attachment, storage, transfer };

  Region region;
  Role role = Role::attachment;
  uint64_t place = 0;      // how the work names it, and which part this is
  bool cleared = false;    // as its pass begins
  bool undefined = false;  // once the work has ended
  uint64_t hash = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Output, region, role, place, cleared, undefined, hash)

// Of one unit.
struct Outputs {
  std::vector<Output> list;
  bool complete = true;    // else it may write more than is worth reading
  bool repeatable = true;  // play can go on from its start
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Outputs, list, complete, repeatable)

// The jobs, by the key "job":
//   outputs   `units`, each [first, last, is a render pass] -> Outputs for each, with hashes after `last`
//   inputs    `at`, `resource`, and `view` or `offset` and `size` -> Output for each part, with its hash
//   read      `at`, `regions`, `file`; with `again` [start, last], it plays from `start` anew, having first given the
//             regions of `given` the bytes in `given_file`
//   picture   `at`, `resource`, `mip`, `layer`, `file` -> `format`, `width`, `height`, `undefined`
Result<Json> run_job(replay::Replayer& replayer, const Json& job);

}  // namespace gpuwhy::compare
