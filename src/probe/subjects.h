#pragma once

// What a fragment, a vertex and a compute thread are each given.

#include "probe/shader_runner.h"
#include "probe/vertex_fetch.h"
#include "probe/vertex_outputs.h"

namespace gpuwhy::probe {

// `layer` and `ordinal` are those of draw_fragments().
Result<Subject> fragment_subject(ShaderRunner& runner, VkOffset2D pixel, uint32_t layer, uint32_t ordinal);

// Each counts from 0: the vertex and the instance within their draw, and that within its command.
struct VertexNumber {
  uint64_t vertex = 0;
  uint64_t instance = 0;
  uint64_t draw = 0;
  uint32_t view = 0;
};

struct VertexSubject {
  Subject subject;
  VertexChoice choice;
  FetchedVertex fetched;
};

Result<VertexSubject> vertex_subject(ShaderRunner& runner, VertexFetch& fetch, const VertexNumber& number);

// The vertices of one primitive of a draw, or none for patches.
Result<std::vector<uint64_t>> corners_of(VertexFetch& fetch, uint64_t draw, VkPrimitiveTopology topology,
                                         uint64_t primitive);

// A global invocation id.
using Thread = std::array<uint32_t, 3>;

// The threads of a dispatch.
struct Grid {
  // Reads indirect arguments.
  static Result<Grid> of(ShaderRunner& runner);

  [[nodiscard]] uint64_t first(size_t axis) const { return uint64_t{base[axis]} * size[axis]; }
  [[nodiscard]] uint64_t count(size_t axis) const { return uint64_t{groups[axis]} * size[axis]; }
  [[nodiscard]] bool is_empty() const { return count(0) == 0 || count(1) == 0 || count(2) == 0; }

  std::array<uint32_t, 3> base{};  // the first workgroup
  std::array<uint32_t, 3> groups{};
  std::array<uint32_t, 3> size{};  // of a workgroup
};

// Fails, naming the range, for a thread that the dispatch lacks.
Result<Subject> thread_subject(const ShaderRunner& runner, const Grid& grid, const Thread& thread);

}  // namespace gpuwhy::probe
