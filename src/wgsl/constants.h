#pragma once

#include <string>

namespace gpuwhy::wgsl {

// wgpu's compiler cannot evaluate every built-in function in a `const`. This leaves such constants to run time: one in
// a function becomes a `let`, and one outside is written out at each use. Every statement stays on its line.
std::string with_late_constants(std::string_view source);

}  // namespace gpuwhy::wgsl
