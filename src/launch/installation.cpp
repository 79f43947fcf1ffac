#include "launch/installation.h"

#include "base/daemon.h"
#include "base/hash.h"
#include "base/tool.h"
#include "launch/manifests.h"

namespace gpuwhy::launch {

Installation Installation::find() {
  std::error_code ignored;
  const Path executable = std::filesystem::read_symlink("/proc/self/exe", ignored);
  const Path prefix = executable.parent_path().parent_path();
  // A conda environment is its own bundle.
  const Path bundle = std::filesystem::canonical(prefix / "lib/gpuwhy/bundle", ignored);
  return {prefix, bundle.empty() && std::filesystem::is_directory(prefix / "conda-meta", ignored) ? prefix : bundle};
}

Path Installation::layer_library() const {
  return prefix / "lib/libVkLayer_gpuwhy.so";
}

Path Installation::layer_manifest() const {
  return data_folder() / "vulkan/implicit_layer.d/VkLayer_gpuwhy.json";
}

Path Installation::in_app_library() const {
  return prefix / "lib/gpuwhy/in-app/librenderdoc.so";
}

Path Installation::webgpu_player() const {
  return prefix / "lib/gpuwhy/gpuwhy-webgpu-player";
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

Path Installation::bundled_addr2line() const {
  if (bundle.empty()) return {};
  std::error_code error;
  // The name begins with the compiler's target.
  for (std::filesystem::directory_iterator tool(bundle / "bin", error), end; !error && tool != end;
       tool.increment(error)) {
    if (tool->path().native().ends_with("-gnu-addr2line")) return tool->path();
  }
  return {};
}

Path Installation::bundled_loader_folder() const {
  const Path folder = prefix / "lib/gpuwhy/loader";
  return is_file(folder / "libvulkan.so.1") ? folder : Path();
}

namespace {

// The loader puts the layer that was offered last nearest to the program.
Result<void> offer_layer(std::string_view what, const Path& library, const Path& manifest, Environment& environment) {
  for (const Path& part : {library, manifest}) {
    if (!is_file(part))
      return fail("{} is missing at {}; install gpuwhy again, and keep lib/ and share/ beside bin/", what,
                  part.string());
  }
  if (environment.get("XDG_DATA_DIRS").empty()) environment.set("XDG_DATA_DIRS", default_data_folders);
  environment.prepend("XDG_DATA_DIRS", manifest.parent_path().parent_path().parent_path());
  return {};
}

}  // namespace

Result<Path> preloadable(const Path& library) {
  const auto is_split = [](const Path& path) { return path.native().find_first_of(" :") != std::string::npos; };
  if (!is_split(library)) return library;
  const Path links = temporary_root() / std::format("gpuwhy-links-{}", user_number());
  if (is_split(links))
    return fail("{} cannot be preloaded, as its path has a space or a colon; move gpuwhy to one without",
                library.string());
  TRY(make_private_folder(links));
  // Of its folder, in which it finds its own libraries.
  const Path link = links / std::format("{:016x}", hash64(text_bytes(library.parent_path().native())));
  std::error_code exists;
  std::filesystem::create_directory_symlink(library.parent_path(), link, exists);
  return link / library.filename();
}

Result<void> enable_layer(const Installation& installation, Environment& environment) {
  TRY(offer_layer("the capture layer", installation.layer_library(), installation.layer_manifest(), environment));
  environment.set("GPUWHY_LAYER", "1");
  environment.unset("GPUWHY_NO_LAYER");
  return {};
}

Result<void> enable_timer(const Installation& installation, Environment& environment) {
  TRY(offer_layer("the timer", installation.prefix / "lib/libVkLayer_gpuwhy_timer.so",
                  installation.data_folder() / "timer/vulkan/implicit_layer.d/VkLayer_gpuwhy_timer.json", environment));
  environment.set("GPUWHY_TIMER", "1");
  environment.unset("GPUWHY_NO_TIMER");
  return {};
}

Result<void> enable_recorder(const Installation& installation, Environment& environment) {
  TRY(offer_layer("the flight recorder", installation.prefix / "lib/libVkLayer_gpuwhy_recorder.so",
                  installation.data_folder() / "recorder/vulkan/implicit_layer.d/VkLayer_gpuwhy_recorder.json",
                  environment));
  environment.set("GPUWHY_RECORDER", "1");
  environment.unset("GPUWHY_NO_RECORDER");
  return {};
}

Result<void> enable_in_app_calls(const Installation& installation, Environment& environment) {
  const std::string library = installation.in_app_library();
  if (!is_file(library)) return fail("{} is missing; install gpuwhy again, and keep lib/ beside bin/", library);
  environment.preload(TRY(preloadable(library)));
  return {};
}

}  // namespace gpuwhy::launch
