#pragma once

// A draw's pipeline or shader objects, made again with changes. Every variant fits the program's own pass, layouts and
// dynamic state, writes to no attachment unless it is asked to, and takes its scissor from bind().

#include "probe/draw_setup.h"
#include "probe/instruments.h"

namespace gpuwhy::probe {

struct Changes {
  // All but `none` and `own` are the functions of instruments.h.
  enum class Fragment : uint8_t { none, own, flat, late_tests, marks, counts, outputs, inputs };
  enum class Vertex : uint8_t { own, record, feedback };

  Fragment fragment = Fragment::none;
  Vertex vertex = Vertex::own;  // `feedback` is for the last stage before rasterisation, whichever that is
  bool empty_shader = false;    // change an empty fragment shader, and not the program's
  bool wireframe = false;
  bool no_rasterising = false;
  Only only;          // for `late_tests` and `marks`
  Counting counting;  // for `counts`
  // Of this stage, with `own`, that one of spirv::Statements is taken out.
  std::optional<std::pair<VkShaderStageFlagBits, uint32_t>> without;

  // What is kept of the program's state. All else lets every fragment through.
  bool culling = false;
  bool sample_mask = false;
  bool alpha_to_coverage = false;
  bool depth_bounds = false;
  bool stencil = false;
  bool depth = false;
  bool writes = false;

  // The draw as the program has it.
  static Changes none() {
    return {.fragment = Fragment::own,
            .culling = true,
            .sample_mask = true,
            .alpha_to_coverage = true,
            .depth_bounds = true,
            .stencil = true,
            .depth = true,
            .writes = true};
  }
  auto operator<=>(const Changes&) const = default;
};

struct Variant {
  VkPipeline pipeline = VK_NULL_HANDLE;  // null for shader objects
  std::vector<VkShaderStageFlagBits> stages;
  std::vector<VkShaderEXT> shaders;

  Changes changes;
  FragmentSources sources;
  ShaderValues scalars;  // as in Instrumented, of the shader that records
  uint32_t record_bytes = 0;
  bool numbered = false;          // records have the instance and the draw's index
  bool early_tests = false;       // as the program's fragment shader has it
  bool has_side_effects = false;  // one of the program's shaders that it runs may write to memory
};

// Null if the program lacks it.
const analysis::Stage* stage_of(const analysis::Program& program, VkShaderStageFlagBits bit);
// If its code cannot be read, it may.
bool writes_memory(const analysis::Stage& stage);

class Variants {
 public:
  Variants(replay::Replayer& replayer, analysis::Catalog& catalog)
      : replayer_(replayer), catalog_(catalog), owner_(replayer.device().gpu()) {}

  // Each is compiled once. `address` is that of the report, and must always be the same for the same changes.
  Result<const Variant*> find(const DrawSetup& setup, const Changes& changes, uint64_t address);
  // Just before the draw. It overwrites some of the program's state, so one redraw must keep to one set of changes.
  // With no scissor, the program's are set again.
  void bind(const Variant& variant, const DrawSetup& setup, std::optional<VkRect2D> scissor);
  // Destroys them all if there are many. None may be in use.
  void trim();
  void clear();

 private:
  using Code = std::map<VkShaderStageFlagBits, Words>;  // of the stages that change

  Result<Code> edit_shaders(const DrawSetup& setup, uint64_t address, Variant& variant);
  Result<void> make_pipeline(const DrawSetup& setup, const Code& code, Variant& variant);
  Result<void> make_shaders(const DrawSetup& setup, const Code& code, Variant& variant);

  replay::Replayer& replayer_;
  analysis::Catalog& catalog_;
  vulkan::Owner owner_;
  // With whether the pass has views, whether it has layers, and whether the draw has several viewports.
  std::map<std::tuple<const analysis::Program*, Changes, bool, bool, bool>, Variant> all_;
};

}  // namespace gpuwhy::probe
