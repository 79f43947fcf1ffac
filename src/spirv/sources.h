#pragma once

#include "spirv/binary.h"
#include "spirv/module.h"

namespace gpuwhy::spirv {

// Both read the core debug instructions and those of NonSemantic.Shader.DebugInfo.
std::string source_language(const Binary& binary);
std::vector<Source> embedded_sources(const Binary& binary);

}  // namespace gpuwhy::spirv
