#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/file.h"
#include "launch/environment.h"

namespace gpuwhy::launch {

struct Loader {
  Path path;
  std::string version;  // "1.4.341"
};

struct Device {
  std::string name;
  std::string type;  // discrete, integrated, virtual, cpu or other
  std::string api_version;
  std::string driver_name;     // "llvmpipe"
  std::string driver_version;  // in the driver's own words where it has them: "Mesa 26.2.0 (LLVM 23.1.3)"
};

// The library that replay opens. Our own run path comes first, so it is the bundled one where there is a bundle.
inline constexpr const char* loader_name = "libvulkan.so.1";

// Each of these loads Vulkan in a child process under `environment`, so that a broken driver or layer cannot crash or
// hang us. An error holds the cause and the next step.
Result<Loader> probe_loader(const Path& library, const Environment& environment);
Result<std::vector<Device>> probe_devices(const Environment& environment);
Result<std::vector<std::string>> probe_layer_names(const Path& loader, const Environment& environment);
Result<void> probe_library(const Path& library);

}  // namespace gpuwhy::launch
