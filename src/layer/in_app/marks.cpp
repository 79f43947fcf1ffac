#include "layer/in_app/marks.h"

#include <dlfcn.h>

namespace gpuwhy::layer {
namespace {

constexpr Marks no_marks{[](const void*) noexcept { return false; }, []() noexcept { return false; },
                         []() noexcept { return false; }, [](uint32_t) noexcept {}, []() noexcept { return false; }};

const Marks& load_marks() {
  // The dynamic linker knows a library by its file, so this is the copy that the Vulkan loader has or will get.
  void* layer = ::dlopen("$ORIGIN/../../libVkLayer_gpuwhy.so", RTLD_NOW | RTLD_LOCAL);
  void* function = layer != nullptr ? ::dlsym(layer, "gpuwhy_layer_marks") : nullptr;
  return function != nullptr ? *reinterpret_cast<const Marks* (*)()>(function)() : no_marks;
}

}  // namespace

const Marks& marks() {
  static const Marks& loaded = load_marks();
  return loaded;
}

}  // namespace gpuwhy::layer

// include/gpuwhy.h looks these up by name. Programs carry copies of it, so neither may ever change.

extern "C" [[gnu::visibility("default")]] int gpuwhy_begin_capture_1() {
  return gpuwhy::layer::marks().begin(nullptr) ? 1 : 0;
}

extern "C" [[gnu::visibility("default")]] int gpuwhy_end_capture_1() {
  return gpuwhy::layer::marks().end() ? 1 : 0;
}
