#include "launch/device_choice.h"

#include <algorithm>

#include "base/text.h"
#include "launch/manifests.h"

namespace gpuwhy::launch {

Result<Device> choose_device(const std::vector<Device>& devices, const std::string& name) {
  if (devices.empty()) return fail("there is no Vulkan device for --gpu to choose; run `gpuwhy doctor`");
  std::vector<std::string> all;
  std::vector<std::string> matching;
  for (const Device& device : devices) {
    if (lower_case(device.name) == lower_case(name)) return device;
    if (std::ranges::contains(all, device.name)) continue;
    all.push_back(device.name);
    if (lower_case(device.name).contains(lower_case(name))) matching.push_back(device.name);
  }
  if (matching.empty()) return fail("no device is named {}; give --gpu one of: {}", name, joined(all, ", "));
  if (matching.size() > 1) {
    return fail("several devices are named like `{}`; give --gpu one of: {}", name, joined(matching, ", "));
  }
  return *std::ranges::find(devices, matching.front(), &Device::name);
}

void use_zink(const std::vector<Device>& devices, Environment& environment) {
  environment.set("MESA_LOADER_DRIVER_OVERRIDE", "zink");
  environment.set("GALLIUM_DRIVER", "zink");
  // Beside another vendor's OpenGL, the dispatch library has to be led to Mesa's.
  environment.set("__GLX_VENDOR_LIBRARY_NAME", "mesa");
  const Path egl_vendor = "/usr/share/glvnd/egl_vendor.d/50_mesa.json";
  if (is_file(egl_vendor)) environment.set("__EGL_VENDOR_LIBRARY_FILENAMES", egl_vendor);
  // Zink takes a software device only with this, and nothing else with it.
  if (std::ranges::all_of(devices, [](const Device& device) { return device.type == "cpu"; })) {
    environment.set("LIBGL_ALWAYS_SOFTWARE", "1");
  } else {
    environment.unset("LIBGL_ALWAYS_SOFTWARE");
  }
}

}  // namespace gpuwhy::launch
