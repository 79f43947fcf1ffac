// Markers and a name from the older VK_EXT_debug_marker alone, where the device offers it; otherwise it draws
// unmarked. "Marked target" is cleared to black, Outer/Inner fills it with 30, 60, 90+f, the label Note is inserted,
// and a draw directly under Outer fills the left half with 120+f, 0, 0.
#include "scene.h"

namespace scenes {
namespace {

class DebugMarker {
 public:
  explicit DebugMarker(const Gpu& gpu) : gpu_(gpu), offered_(gpu.has(VK_EXT_DEBUG_MARKER_EXTENSION_NAME)) {}

  void name(VkImage image, const char* text) const {
    const VkDebugMarkerObjectNameInfoEXT info{.sType = VK_STRUCTURE_TYPE_DEBUG_MARKER_OBJECT_NAME_INFO_EXT,
                                              .objectType = VK_DEBUG_REPORT_OBJECT_TYPE_IMAGE_EXT,
                                              .object = reinterpret_cast<uint64_t>(image),
                                              .pObjectName = text};
    if (offered_)
      check(gpu_.function<PFN_vkDebugMarkerSetObjectNameEXT>("vkDebugMarkerSetObjectNameEXT")(gpu_.device, &info));
  }

  void begin(VkCommandBuffer cmd, const char* text) const { mark("vkCmdDebugMarkerBeginEXT", cmd, text); }
  void insert(VkCommandBuffer cmd, const char* text) const { mark("vkCmdDebugMarkerInsertEXT", cmd, text); }
  void end(VkCommandBuffer cmd) const {
    if (offered_) gpu_.function<PFN_vkCmdDebugMarkerEndEXT>("vkCmdDebugMarkerEndEXT")(cmd);
  }

 private:
  void mark(const char* call, VkCommandBuffer cmd, const char* text) const {
    const VkDebugMarkerMarkerInfoEXT info{.sType = VK_STRUCTURE_TYPE_DEBUG_MARKER_MARKER_INFO_EXT, .pMarkerName = text};
    if (offered_) gpu_.function<PFN_vkCmdDebugMarkerBeginEXT>(call)(cmd, &info);
  }

  const Gpu& gpu_;
  bool offered_;
};

}  // namespace

void debug_marker(const Options& options) {
  Gpu gpu({.program = "debug_marker", .present = true, .optional_extensions = {VK_EXT_DEBUG_MARKER_EXTENSION_NAME}});
  Window window(gpu, size);
  const DebugMarker marker(gpu);
  const Image target = make_target(gpu, "");
  marker.name(target.handle, "Marked target");
  const Pass pass = make_pass(gpu, "", {{.image = &target, .after = showable}});
  const Pipeline pipeline = rect_pipeline(gpu, {.render_pass = pass.render_pass});
  VkCommandBuffer cmd = gpu.command_buffer("Frame");

  for (uint32_t f = 0; f < options.frames; ++f) {
    window.acquire();
    Gpu::begin(cmd);
    marker.begin(cmd, "Outer");
    pass.begin(cmd, {clear_to({})});
    pipeline.bind(cmd);
    marker.begin(cmd, "Inner");
    draw(cmd, pipeline, {.color = floats({30, 60, 90 + f})});
    marker.end(cmd);
    marker.insert(cmd, "Note");
    draw(cmd, pipeline, {.area = {.width = side / 2}, .color = floats({120 + f, 0, 0})});
    vkCmdEndRenderPass(cmd);
    marker.end(cmd);
    Gpu::end(cmd);
    gpu.submit({cmd});
    window.show(target);
  }

  const uint32_t f = options.frames - 1;
  expect_pixels(gpu, target, showable, {{8, 8, {120 + f, 0, 0}}, {40, 8, {30, 60, 90 + f}}});
}

}  // namespace scenes
