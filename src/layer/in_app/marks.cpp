#include "layer/in_app/marks.h"

#include <dlfcn.h>

#include <string>

namespace gpuwhy::layer {
namespace {

constexpr Marks no_marks{[](const void*) noexcept { return false; }, []() noexcept { return false; },
                         []() noexcept { return false; }, [](uint32_t) noexcept {}, []() noexcept { return false; }};

const Marks& load_marks() {
  // Not $ORIGIN: that is the folder of dlopen's caller, which under a sanitizer or an overlay is another library.
  Dl_info self{};
  if (::dladdr(&no_marks, &self) == 0) return no_marks;
  const std::string own_path = self.dli_fname;
  const std::string path = own_path.substr(0, own_path.rfind('/')) + "/../../libVkLayer_gpuwhy.so";
  // The dynamic linker knows a library by its file, so this is the copy that the Vulkan loader has or will get.
  void* layer = ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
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
