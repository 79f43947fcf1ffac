#pragma once

// Shaders changed to report to us. They write through a device address, so the program's layouts and sets still fit.

#include "probe/shader_editor.h"

namespace gpuwhy::probe {

// The start of the buffer at that address. Records, or marks, follow it.
struct ReportHeader {
  uint32_t count = 0;                // of the records, with those that found no room
  uint32_t skipped_faces = 0;        // VkCullModeFlags, for which the program's shader is not run
  uint32_t width = 0;                // of the marks, which are one bit for each pixel
  uint32_t layer = 0;                // that is marked
  std::array<uint32_t, 4> vertex{};  // the one to record: its index, instance, draw and view
};
inline constexpr uint64_t report_bytes = 8 << 20;

// The start of a fragment's record. Its outputs follow, or its inputs with four lanes to each word.
struct FragmentRecord {
  std::array<float, 4> coord;
  std::array<float, 2> depth_slope;
  uint32_t front_facing;
  uint32_t coverage;
  uint32_t primitive;
  uint32_t instance;
  uint32_t subdraw;
  uint32_t layer;  // or view
  uint32_t viewport;
  uint32_t finished;  // the program's shader ran to its end
  std::array<uint32_t, 2> unused;
};

// What a fragment shader can be told without reading anything undefined.
struct FragmentSources {
  uint64_t address = 0;
  bool primitive = false;
  bool layer = false;
  bool view = false;
  bool viewport = false;
  std::optional<uint32_t> numbers;  // the location at which with_numbers() gives them
};

// With either, a fragment is discarded unless one of its colours has such a number.
struct Only {
  bool nans = false;
  bool infinities = false;

  auto operator<=>(const Only&) const = default;
};

// Counts are kept as a uvec4 for each pixel, after one whose first word is the width.
struct Counting {
  uint32_t component = 0;
  bool early_tests = false;  // so that only what passes the depth and stencil tests is counted

  auto operator<=>(const Counting&) const = default;
};

struct Instrumented {
  Words code;
  ShaderValues scalars;  // that a record holds, in order
  uint32_t record_bytes = 0;
};

// A record for each fragment. A discarded one never reaches the stores that follow the program's code.
Instrumented recording_outputs(const spirv::Shader& fragment, const FragmentSources& sources);
// The program's code is not run. FragCoord and HelperInvocation are always among the scalars.
Instrumented recording_inputs(const spirv::Shader& fragment, const FragmentSources& sources);
// Marks the pixel of each fragment that passes the depth and stencil tests and is not discarded.
Instrumented marking(const spirv::Shader& fragment, const FragmentSources& sources, Only only);
// Adds one to the count of the fragment's pixel, and then runs the program's code.
Instrumented counting(const spirv::Shader& fragment, uint64_t address, Counting how);
// Writes zeros to the same colours, and does nothing else.
Instrumented flat(const spirv::Shader& fragment);
// So that an occlusion query does not count what the shader discards.
Instrumented with_late_tests(const spirv::Shader& fragment, Only only);

// Adds an output with InstanceIndex, DrawIndex and VertexIndex.
Instrumented with_numbers(const spirv::Shader& vertex, uint32_t location, bool draw_index);
// One record, of the header's vertex.
Instrumented recording_vertex(const spirv::Shader& vertex, uint64_t address, bool draw_index, bool view);
// Gives transform feedback the position, then the other 32-bit outputs as far as they fit. With `numbers`, a record
// starts with the four words of with_numbers().
Instrumented feeding_back(const spirv::Shader& last_stage, uint32_t most_bytes, std::optional<uint32_t> numbers,
                          bool draw_index);

}  // namespace gpuwhy::probe
