#include "probe/shader_values.h"

#include <algorithm>

namespace gpuwhy::probe {

const ShaderScalar* at_location(const ShaderValues& values, uint32_t location, uint32_t component, uint32_t index) {
  const auto found = std::ranges::find_if(values, [&](const ShaderScalar& one) {
    return one.location == location && one.component == component && one.index == index;
  });
  return found != values.end() ? &*found : nullptr;
}

const ShaderScalar* at_built_in(const ShaderValues& values, uint32_t built_in, uint32_t element) {
  const auto found = std::ranges::find_if(
      values, [&](const ShaderScalar& one) { return one.built_in == built_in && one.element == element; });
  return found != values.end() ? &*found : nullptr;
}

}  // namespace gpuwhy::probe
