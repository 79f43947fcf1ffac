// Programs that ask for captures in their own code. Each makes the steps of tally.h.
#include <dlfcn.h>
#include <gpuwhy.h>

#include <cstdio>
#include <cstring>

#include "tally.h"

namespace scenes {
namespace {

// Calls RenderDoc's API by the places of its functions, so that this shares no declaration with what it tests.
class RenderDoc {
 public:
  enum Slot : uint8_t {
    get_api_version = 0,
    set_option_u32 = 1,
    get_option_u32 = 3,
    get_option_f32 = 4,
    get_overlay_bits = 7,
    mask_overlay_bits = 8,
    set_path_template = 11,
    get_path_template = 12,
    trigger_capture = 15,
    start_frame_capture = 19,
    is_frame_capturing = 20,
    end_frame_capture = 21,
    trigger_multi_frame_capture = 22,
    discard_frame_capture = 24,
    slot_count = 29,
  };

  RenderDoc() {
    void* library = dlopen("librenderdoc.so", RTLD_NOW | RTLD_NOLOAD);
    if (!library) die("librenderdoc.so is not loaded");
    const auto get_api = reinterpret_cast<int (*)(int, void***)>(dlsym(library, "RENDERDOC_GetAPI"));
    expect("the answer for a future version", get_api(20000, &slots_), 0);
    expect("the answer for version 1.4.1", get_api(10401, &slots_), 1);
  }

  template <class Returned = void, class... Arguments>
  Returned call(Slot slot, Arguments... arguments) const {
    return reinterpret_cast<Returned (*)(Arguments...)>(slots_[slot])(arguments...);
  }

  [[nodiscard]] uint32_t ask(Slot slot) const { return call<uint32_t>(slot, nullptr, nullptr); }

 private:
  void** slots_ = nullptr;
};

void try_settings(const RenderDoc& api) {
  using enum RenderDoc::Slot;
  // Every function takes zeros without harm.
  for (uint8_t slot = 0; slot < slot_count; ++slot) {
    if (slot != trigger_capture) api.call(RenderDoc::Slot{slot}, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
  }
  int major = 0;
  api.call(get_api_version, &major, nullptr, nullptr);
  expect("the major version", major, 1);
  expect("setting an option", api.call<int>(set_option_u32, 3, 7), 1);
  expect("that option", static_cast<uint32_t>(api.call<float>(get_option_f32, 3)), 7);
  expect("an unknown option", api.call<uint32_t>(get_option_u32, 999), UINT32_MAX);
  api.call(mask_overlay_bits, 0U, 5U);
  expect("the overlay", api.call<uint32_t>(get_overlay_bits), 5);
  api.call(set_path_template, "captures/mine");
  expect("the template's difference", std::strcmp(api.call<const char*>(get_path_template), "captures/mine"), 0);
}

}  // namespace

// Never presents. It makes steps 0 to --frames - 1, with marks around nothing before step 1, around steps 2 and 3, and
// around step 6. It prints what each mark returns.
void marks(const Options& options) {
  Gpu gpu({.program = "marks"});
  Tally tally(gpu);
  for (uint32_t n = 0; n < options.frames; ++n) {
    if (n == 1 || n == 2 || n == 6) std::printf("%d", gpuwhy_begin_capture());
    if (n == 1) std::printf("%d ", gpuwhy_end_capture());
    tally.step(n);
    if (n == 3 || n == 6) std::printf("%d ", gpuwhy_end_capture());
  }
  tally.expect_step(options.frames - 1);
}

// The marks are around the whole life of a device, which makes step 9.
void outer_marks(const Options& /*options*/) {
  gpuwhy_begin_capture();
  {
    Gpu gpu({.program = "outer_marks"});
    Tally(gpu).step(9);
  }
  gpuwhy_end_capture();
}

// Frame f makes step f and shows it. Frame 1 is captured and discarded. Frame 3 is captured by naming its instance,
// while a device of another instance makes step 99.
void renderdoc_marks(const Options& options) {
  using enum RenderDoc::Slot;
  const RenderDoc api;
  try_settings(api);
  Gpu other({.program = "other"});
  Tally other_tally(other);
  Gpu gpu({.program = "renderdoc_marks", .present = true});
  Window window(gpu, size);
  Tally tally(gpu);
  for (uint32_t f = 0; f < options.frames; ++f) {
    const bool marked = f == 1 || f == 3;
    if (marked) api.call(start_frame_capture, *reinterpret_cast<void**>(gpu.instance), nullptr);
    expect("whether it captures", api.ask(is_frame_capturing), marked ? 1 : 0);
    other_tally.step(99);
    window.acquire();
    tally.step(f);
    window.show(tally.picture);
    if (marked) expect("the closing mark", api.ask(f == 1 ? discard_frame_capture : end_frame_capture), 1);
  }
}

// Frame f makes step f and shows it. In the middle of frame 2 it asks for the next frame, and in frame 4 for the next
// two.
void renderdoc_trigger(const Options& options) {
  const RenderDoc api;
  Gpu gpu({.program = "renderdoc_trigger", .present = true});
  Window window(gpu, size);
  Tally tally(gpu);
  for (uint32_t f = 0; f < options.frames; ++f) {
    window.acquire();
    tally.step(f);
    if (f == 2) api.call(RenderDoc::trigger_capture);
    if (f == 4) api.call(RenderDoc::trigger_multi_frame_capture, 2U);
    window.show(tally.picture);
  }
}

}  // namespace scenes
