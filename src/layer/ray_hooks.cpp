#include "layer/hooks.h"

namespace gpuwhy::layer {

void add_ray_hooks(Hooks& /*hooks*/) {}

}  // namespace gpuwhy::layer
