// RenderDoc's in-application API, up to version 1.7.0. The calls that capture do so. The settings are kept for the
// program to read back and change nothing, and the calls for RenderDoc's own files and window say that there are none.

#include <array>
#include <atomic>
#include <cfloat>
#include <cstddef>
#include <cstring>

#include "layer/in_app/marks.h"

namespace gpuwhy::layer {
namespace {

constexpr uint32_t option_count = 14;
constexpr uint32_t annotation_unsupported = 2;

std::array<std::atomic<uint32_t>, option_count> options;
std::atomic<uint32_t> overlay_bits;
std::array<char, 4096> path_template;

int set_option(uint32_t option, uint32_t value) {
  if (option >= option_count) return 0;
  options[option] = value;
  return 1;
}

// The order is the interface. Each version has added to its end.
struct Api {
  void (*get_api_version)(int*, int*, int*) = [](int* major, int* minor, int* patch) {
    if (major != nullptr) *major = 1;
    if (minor != nullptr) *minor = 7;
    if (patch != nullptr) *patch = 0;
  };

  int (*set_capture_option_u32)(uint32_t, uint32_t) = set_option;
  int (*set_capture_option_f32)(uint32_t, float) = [](uint32_t option, float value) {
    return value >= 0 && value < 0x1p32F ? set_option(option, static_cast<uint32_t>(value)) : 0;
  };
  uint32_t (*get_capture_option_u32)(uint32_t) = [](uint32_t option) {
    return option < option_count ? options[option].load() : UINT32_MAX;
  };
  float (*get_capture_option_f32)(uint32_t) = [](uint32_t option) {
    return option < option_count ? static_cast<float>(options[option]) : -FLT_MAX;
  };

  void (*set_focus_toggle_keys)(void*, int) = [](void*, int) {};
  void (*set_capture_keys)(void*, int) = [](void*, int) {};
  uint32_t (*get_overlay_bits)() = [] { return overlay_bits.load(); };
  void (*mask_overlay_bits)(uint32_t, uint32_t) = [](uint32_t keep, uint32_t add) {
    overlay_bits = (overlay_bits & keep) | add;
  };
  void (*remove_hooks)() = [] {};
  void (*unload_crash_handler)() = [] {};

  void (*set_capture_file_path_template)(const char*) = [](const char* path) {
    if (path == nullptr) return;
    const size_t length = ::strnlen(path, path_template.size() - 1);
    std::memmove(path_template.data(), path, length);
    path_template[length] = '\0';
  };
  const char* (*get_capture_file_path_template)() = []() -> const char* { return path_template.data(); };
  uint32_t (*get_num_captures)() = [] { return 0U; };
  uint32_t (*get_capture)(uint32_t, char*, uint32_t*, uint64_t*) = [](uint32_t, char*, uint32_t*, uint64_t*) {
    return 0U;
  };

  void (*trigger_capture)() = [] { marks().capture_frames(1); };
  uint32_t (*is_target_control_connected)() = [] { return 0U; };
  uint32_t (*launch_replay_ui)(uint32_t, const char*) = [](uint32_t, const char*) { return 0U; };
  void (*set_active_window)(void*, void*) = [](void*, void*) {};

  void (*start_frame_capture)(void*, void*) = [](void* device, void* /*window*/) { marks().begin(device); };
  uint32_t (*is_frame_capturing)() = [] { return marks().is_capturing() ? 1U : 0U; };
  uint32_t (*end_frame_capture)(void*, void*) = [](void*, void*) { return marks().end() ? 1U : 0U; };

  void (*trigger_multi_frame_capture)(uint32_t) = [](uint32_t count) { marks().capture_frames(count); };
  void (*set_capture_file_comments)(const char*, const char*) = [](const char*, const char*) {};
  uint32_t (*discard_frame_capture)(void*, void*) = [](void*, void*) { return marks().discard() ? 1U : 0U; };
  uint32_t (*show_replay_ui)() = [] { return 0U; };
  void (*set_capture_title)(const char*) = [](const char*) {};

  using Annotate = uint32_t (*)(void*, void*, const char*, uint32_t, uint32_t, const void*);
  Annotate set_object_annotation = [](auto...) { return annotation_unsupported; };
  Annotate set_command_annotation = [](auto...) { return annotation_unsupported; };
};
static_assert(offsetof(Api, start_frame_capture) == 19 * sizeof(void*) && sizeof(Api) == 29 * sizeof(void*));

constinit Api api;

}  // namespace
}  // namespace gpuwhy::layer

// A version is written as 10402 for 1.4.2.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] int RENDERDOC_GetAPI(int version, void** api) {
  if (api == nullptr || version < 10000 || version > 10700) return 0;
  *api = &gpuwhy::layer::api;
  return 1;
}
