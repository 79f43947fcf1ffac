#pragma once

#include <map>

#include "spirv/binary.h"
#include "spirv/module.h"

namespace gpuwhy::spirv {

// Both read the core debug instructions and those of NonSemantic.Shader.DebugInfo.
std::string source_language(const Binary& binary);
std::vector<Source> embedded_sources(const Binary& binary);

// As #line numbers them. A number that two lines have is left out.
std::map<uint32_t, std::string> numbered_lines(std::string_view text);

}  // namespace gpuwhy::spirv
