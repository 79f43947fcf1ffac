#include "launch/drivers.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "base/hash.h"
#include "base/json.h"
#include "launch/manifests.h"
#include "launch/probe.h"

namespace gpuwhy::launch {
namespace {

std::string first_line(const Path& path) {
  std::string line;
  std::ifstream stream(path);
  std::getline(stream, line);
  return line;
}

// Changes with whatever is likely to change whether the machine's drivers find a device.
std::string fingerprint(const Environment& environment, const std::vector<Path>& manifests) {
  std::string facts = first_line("/proc/sys/kernel/random/boot_id");
  std::error_code error;
  for (const Path& manifest : manifests) {
    facts += manifest.string() + std::to_string(last_write_time(manifest, error).time_since_epoch().count());
  }
  for (std::filesystem::directory_iterator node("/dev/dri", error), end; !error && node != end; node.increment(error)) {
    if (::access(node->path().c_str(), R_OK | W_OK) == 0) facts += node->path().string();
  }
  if (::access("/dev/nvidiactl", R_OK | W_OK) == 0) facts += "nvidia";
  for (const std::string& assignment : environment.assignments()) {
    for (const char* prefix : {"VK_", "LD_", "MESA_", "__NV"}) {
      if (assignment.starts_with(prefix)) facts += assignment;
    }
  }
  return std::to_string(hash64(text_bytes(facts)));
}

// Empty when the user has no cache.
Path memo_path(const Environment& environment) {
  const Path cache = environment.get("XDG_CACHE_HOME");
  const Path home = environment.get("HOME");
  if (!cache.is_absolute() && !home.is_absolute()) return {};
  return (cache.is_absolute() ? cache : home / ".cache") / "gpuwhy/working-drivers";
}

// Starting a hardware driver takes tenths of a second, which every replay would otherwise pay twice.
bool machine_has_device(const Environment& environment) {
  const std::vector<Path> manifests = driver_manifests(environment);
  if (manifests.empty()) return false;
  const Path memo = memo_path(environment);
  const std::string now = fingerprint(environment, manifests);
  if (first_line(memo) == now) return true;

  const Result<std::vector<Device>> devices = probe_devices(environment);
  if (!devices || devices->empty()) return false;
  // If this fails or is torn, the next run probes again.
  std::error_code ignored;
  std::filesystem::create_directories(memo.parent_path(), ignored);
  std::ofstream(memo) << now << '\n';
  return true;
}

bool gets_bundled_driver(const Installation& installation, const Environment& environment) {
  const Result<Manifest> bundled = read_manifest(installation.bundled_driver_manifest());
  return bundled && std::ranges::any_of(driver_manifests(environment), [&](const Path& path) {
           const Result<Manifest> manifest = read_manifest(path);
           return manifest && same_file(manifest->library, bundled->library);
         });
}

// A process holds one library of each name. If the program has loaded the machine's older copy of one of these, the
// bundled driver misses symbols and cannot load. Preloading leaves every other library of the program as it was, which
// putting the bundle on LD_LIBRARY_PATH would not.
void preload_driver_libraries(const Installation& installation, Environment& environment) {
  for (const char* name : {"libstdc++.so.6", "libxcb-dri3.so.0", "libxcb-present.so.0"}) {
    const Path library = installation.bundle / "lib" / name;
    if (!is_file(library)) continue;
    if (const Result<Path> named = preloadable(library)) environment.preload(*named);
  }
}

// The loader ignores VK_ADD_LAYER_PATH when VK_LAYER_PATH is set.
void add_layer_folder(const Path& folder, Environment& environment) {
  environment.append(environment.get("VK_LAYER_PATH").empty() ? "VK_ADD_LAYER_PATH" : "VK_LAYER_PATH", folder);
}

}  // namespace

DriverSource choose_drivers(const Installation& installation, Environment& environment) {
  if (!driver_variable(environment).empty()) return DriverSource::variable;
  if (machine_has_device(environment)) return DriverSource::machine;
  const Path bundled = installation.bundled_driver_manifest();
  if (bundled.empty()) return DriverSource::none;
  environment.set("VK_DRIVER_FILES", bundled);
  environment.set("VK_ICD_FILENAMES", bundled);  // for loaders before 1.3.207
  return DriverSource::bundle;
}

void offer_validation_layer(const Installation& installation, Environment& environment) {
  const Path manifest = installation.bundled_validation_manifest();
  if (!manifest.empty()) add_layer_folder(manifest.parent_path(), environment);
}

Result<void> offer_validation_layer_to_program(const Installation& installation, const Path& folder,
                                               Environment& environment) {
  const Path bundled = installation.bundled_validation_manifest();
  Json manifest = Json::parse(std::ifstream(bundled), nullptr, false);
  const Json::json_pointer library("/layer/library_path");
  if (!manifest.contains(library) || !manifest[library].is_string()) return {};
  // The bundle gives only the library's name, by which only its own loader finds it.
  manifest[library] = (installation.bundle / "lib" / Path(manifest[library].get<std::string>()).filename()).string();
  TRY(write_file(folder / bundled.filename(), text_bytes(json_text(manifest))));
  add_layer_folder(folder, environment);
  if (!gets_bundled_driver(installation, environment)) preload_driver_libraries(installation, environment);
  return {};
}

bool keep_validation_log(Environment& environment) {
  if (!(environment.get("VK_INSTANCE_LAYERS") + environment.get("VK_LOADER_LAYERS_ENABLE")).contains("validation"))
    return false;
  if (environment.get("VK_KHRONOS_VALIDATION_DEBUG_ACTION").empty() && environment.get("VK_LAYER_DEBUG_ACTION").empty())
    environment.set("VK_KHRONOS_VALIDATION_DEBUG_ACTION", "VK_DBG_LAYER_ACTION_LOG_MSG");
  return true;
}

void use_drivers_here(Validation validation) {
  const Installation installation = Installation::find();
  Environment environment = Environment::current();
  choose_drivers(installation, environment);
  if (validation == Validation::findable) offer_validation_layer(installation, environment);
  environment.install();
}

void use_drivers_for_program(const Installation& installation, Environment& environment) {
  choose_drivers(installation, environment);
  if (gets_bundled_driver(installation, environment)) preload_driver_libraries(installation, environment);
  const Path loader_folder = installation.bundled_loader_folder();
  if (!loader_folder.empty() && !machine_loader(environment)) environment.append("LD_LIBRARY_PATH", loader_folder);
}

}  // namespace gpuwhy::launch
