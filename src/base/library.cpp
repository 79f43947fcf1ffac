#include "base/library.h"

#include <dlfcn.h>

namespace gpuwhy {

Result<void*> load_function(const char* library, const char* function) {
  void* loaded = ::dlopen(library, RTLD_NOW | RTLD_LOCAL);
  void* found = loaded != nullptr ? ::dlsym(loaded, function) : nullptr;
  if (found == nullptr)
    return fail("cannot load {} ({}); run `gpuwhy doctor`", library, ::dlerror());  // NOLINT(concurrency-mt-unsafe)
  return found;
}

}  // namespace gpuwhy
