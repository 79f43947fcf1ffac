#include "launch/installation.h"

#include "launch/bundle.h"
#include "launch/manifests.h"

namespace gpuwhy::launch {

Installation Installation::find() {
  std::error_code ignored;
  const Path executable = std::filesystem::read_symlink("/proc/self/exe", ignored);
  return {.prefix = executable.parent_path().parent_path(), .bundle = bundle_prefix()};
}

Path Installation::layer_library() const {
  return prefix / "lib/libVkLayer_gpuwhy.so";
}

Path Installation::layer_manifest() const {
  return data_folder() / "vulkan/implicit_layer.d/VkLayer_gpuwhy.json";
}

Path Installation::data_folder() const {
  return prefix / "share/gpuwhy";
}

Path Installation::bundled_driver_manifest() const {
  if (bundle.empty()) return {};
  // The name ends with the processor's architecture.
  for (const Path& manifest : manifests_in(bundle / "share/vulkan/icd.d")) {
    if (manifest.filename().string().starts_with("lvp_icd")) return manifest;
  }
  return {};
}

Path Installation::bundled_validation_manifest() const {
  const Path manifest = bundle / "share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json";
  return !bundle.empty() && is_file(manifest) ? manifest : Path();
}

Path Installation::bundled_loader_folder() const {
  const Path folder = prefix / "lib/gpuwhy/loader";
  return is_file(folder / "libvulkan.so.1") ? folder : Path();
}

Result<void> enable_layer(const Installation& installation, Environment& environment) {
  for (const Path& part : {installation.layer_library(), installation.layer_manifest()}) {
    if (!is_file(part)) {
      return fail("the capture layer is missing at {}; run `make build`, and keep lib/ and share/ beside bin/",
                  part.string());
    }
  }
  if (environment.get("XDG_DATA_DIRS").empty()) environment.set("XDG_DATA_DIRS", default_data_folders);
  environment.prepend("XDG_DATA_DIRS", installation.data_folder());
  environment.set("GPUWHY_LAYER", "1");
  environment.unset("GPUWHY_NO_LAYER");
  return {};
}

}  // namespace gpuwhy::launch
