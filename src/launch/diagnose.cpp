#include "launch/diagnose.h"

#include <algorithm>

#include "launch/manifests.h"

namespace gpuwhy::launch {
namespace {

std::string cause_of(const Error& error) {
  return error.message.substr(0, error.message.rfind("; "));
}

Problem problem_from(const Error& error, bool blocking) {
  const std::string cause = cause_of(error);
  return {blocking, cause, error.message.substr(std::min(cause.size() + 2, error.message.size()))};
}

// Tries the driver alone, so that its devices and its crashes are its own.
Result<void> examine_driver(Driver& driver, Environment environment) {
  const Manifest manifest = TRY(read_manifest(driver.manifest));
  driver.library = manifest.library;
  environment.set("VK_DRIVER_FILES", driver.manifest);
  environment.set("VK_ICD_FILENAMES", driver.manifest);
  driver.devices = TRY(probe_devices(environment));
  if (!driver.devices.empty()) return {};
  TRY(probe_library(manifest.library));
  return fail("it finds no device");
}

void check_loaders(Diagnosis& diagnosis, const Installation& installation, const Environment& environment) {
  if (const Result<Loader> loader = probe_loader(loader_name, environment)) {
    diagnosis.loader = *loader;
  } else {
    diagnosis.problems.push_back(
        {true, cause_of(loader.error()), "install the Vulkan loader (libvulkan1 on Debian and Ubuntu)"});
  }

  Environment programs = environment;
  use_drivers_for_program(installation, programs);
  const std::optional<Path> path = machine_loader(programs);
  if (!path) return;
  if (const Result<Loader> loader = probe_loader(*path, programs)) {
    diagnosis.program_loader = *loader;
  } else {
    diagnosis.problems.push_back(problem_from(loader.error(), false));
  }
}

void check_drivers(Diagnosis& diagnosis, const Installation& installation, const Environment& environment) {
  Environment chosen = environment;
  diagnosis.source = choose_drivers(installation, chosen);
  const std::vector<Path> used = driver_manifests(chosen);
  const Path bundled = installation.bundled_driver_manifest();
  const auto is_bundled = [&](const Path& manifest) { return same_file(manifest, bundled); };

  std::vector<Path> manifests = driver_manifests(environment);
  const bool has_others = !std::ranges::all_of(manifests, is_bundled);
  if (!bundled.empty() && std::ranges::none_of(manifests, is_bundled)) manifests.push_back(bundled);
  for (const Path& manifest : manifests) {
    Driver driver{.manifest = manifest, .bundled = is_bundled(manifest), .used = std::ranges::contains(used, manifest)};
    if (const Result<void> examined = examine_driver(driver, environment); !examined) {
      driver.failure = cause_of(examined.error());
    }
    diagnosis.drivers.push_back(std::move(driver));
  }

  const Result<std::vector<Device>> devices = probe_devices(chosen);
  if (devices) diagnosis.devices = *devices;
  const std::string install = "install your GPU's Vulkan driver (mesa-vulkan-drivers on Debian and Ubuntu)";
  if (diagnosis.devices.empty() && diagnosis.source == DriverSource::variable) {
    const std::string variable = driver_variable(environment);
    diagnosis.problems.push_back({true, std::format("{}={} gives no device", variable, environment.get(variable)),
                                  "name a working driver's manifest in it, or unset it"});
  } else if (diagnosis.devices.empty()) {
    diagnosis.problems.push_back({true, devices ? "there is no Vulkan device" : cause_of(devices.error()), install});
  } else if (diagnosis.source == DriverSource::bundle && has_others) {
    diagnosis.problems.push_back({false, "the machine's own drivers give no device, so the software GPU serves",
                                  "if there is a GPU, check that you may open /dev/dri, and remove a driver that "
                                  "crashes or name a working one in VK_DRIVER_FILES"});
  }
}

Result<void> examine_layer(Diagnosis& diagnosis, const Installation& installation, Environment environment) {
  Layer& layer = diagnosis.layer;
  layer.manifest = installation.layer_manifest();
  layer.library = installation.layer_library();
  TRY(enable_layer(installation, environment));
  layer.name = TRY(read_manifest(layer.manifest)).name;
  TRY(probe_library(layer.library));
  layer.loads = true;

  const std::optional<Loader>& loader = diagnosis.program_loader ? diagnosis.program_loader : diagnosis.loader;
  if (!loader) return {};
  layer.listed = std::ranges::contains(TRY(probe_layer_names(loader->path, environment)), layer.name);
  if (layer.listed) return {};
  return fail(
      "the loader does not list {}; unset VK_LOADER_LAYERS_DISABLE and VK_IMPLICIT_LAYER_PATH, and see what "
      "it says with VK_LOADER_DEBUG=layer",
      layer.name);
}

Result<void> examine_validation(Layer& layer, const Installation& installation, Environment environment) {
  layer.name = "VK_LAYER_KHRONOS_validation";
  layer.manifest = installation.bundled_validation_manifest();
  offer_validation_layer(installation, environment);
  layer.listed = std::ranges::contains(TRY(probe_layer_names(loader_name, environment)), layer.name);
  if (!layer.listed) {
    return fail(
        "the validation layer is missing, so --validate cannot work; install it (vulkan-validationlayers on "
        "Debian and Ubuntu)");
  }
  const Path name = "libVkLayer_khronos_validation.so";
  if (!layer.manifest.empty()) layer.library = installation.bundle / "lib" / name;
  TRY(probe_library(layer.library.empty() ? name : layer.library));
  layer.loads = true;
  return {};
}

}  // namespace

Diagnosis diagnose(const Installation& installation, const Environment& environment) {
  Diagnosis diagnosis;
  check_loaders(diagnosis, installation, environment);
  if (diagnosis.loader) check_drivers(diagnosis, installation, environment);
  if (const Result<void> layer = examine_layer(diagnosis, installation, environment); !layer) {
    diagnosis.problems.push_back(problem_from(layer.error(), true));
  }
  if (diagnosis.loader) {
    if (const Result<void> layer = examine_validation(diagnosis.validation, installation, environment); !layer) {
      diagnosis.problems.push_back(problem_from(layer.error(), false));
    }
  }

  diagnosis.x11_display = environment.get("DISPLAY");
  diagnosis.wayland_display = environment.get("WAYLAND_DISPLAY");
  if (diagnosis.x11_display.empty() && diagnosis.wayland_display.empty()) {
    diagnosis.problems.push_back({false, "there is no display, so a program that opens a window cannot be captured",
                                  "run `xvfb-run gpuwhy capture ...` for those; replay needs no display"});
  } else if (diagnosis.x11_display.empty() && diagnosis.source == DriverSource::bundle) {
    diagnosis.problems.push_back({false,
                                  "the bundled software GPU cannot present to Wayland, and there is no X11 display",
                                  "install the machine's own Vulkan driver, or run Xwayland or `xvfb-run`"});
  }
  return diagnosis;
}

}  // namespace gpuwhy::launch
