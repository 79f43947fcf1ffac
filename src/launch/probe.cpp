#include "launch/probe.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <unistd.h>
#include <vulkan/vulkan_core.h>

#include <sstream>

#include "base/child.h"

namespace gpuwhy::launch {
namespace {

// A GPU that sleeps to save power can take several seconds to wake.
constexpr double timeout_seconds = 20;

using Fields = std::vector<std::string>;

// Runs `work` in a child, and brings back its fields.
Result<Fields> probe(std::string_view what, const Environment& environment,
                     const std::function<Result<Fields>()>& work) {
  const auto in_child = [&]() -> Result<std::string> {
    // Drivers complain on both streams about hardware that is not theirs.
    const int nowhere = ::open("/dev/null", O_WRONLY | O_CLOEXEC);
    ::dup2(nowhere, STDOUT_FILENO);
    ::dup2(nowhere, STDERR_FILENO);
    environment.install();
    std::string joined;
    for (const std::string& field : TRY(work())) joined += field + '\0';
    return joined;
  };
  std::istringstream stream(TRY(run_in_child(in_child, what, timeout_seconds)));
  Fields fields;
  for (std::string field; std::getline(stream, field, '\0');) fields.push_back(field);
  return fields;
}

Result<void*> open_library(const Path& path) {
  void* library = ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return fail("cannot load {}; reinstall it, or the library that it lacks", ::dlerror());
  return library;
}

Result<void*> find_symbol(void* library, const char* name) {
  void* symbol = ::dlsym(library, name);
  if (symbol == nullptr) return fail("the Vulkan loader lacks {}; install one for Vulkan 1.1 or later", name);
  return symbol;
}

#define LOADER_FUNCTION(library, name) reinterpret_cast<PFN_##name>(TRY(find_symbol(library, #name)))

std::string version_text(uint32_t version) {
  return std::format("{}.{}.{}", VK_API_VERSION_MAJOR(version), VK_API_VERSION_MINOR(version),
                     VK_API_VERSION_PATCH(version));
}

const char* type_text(VkPhysicalDeviceType type) {
  switch (type) {
    case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU: return "discrete";
    case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU: return "integrated";
    case VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU: return "virtual";
    case VK_PHYSICAL_DEVICE_TYPE_CPU: return "cpu";
    default: return "other";
  }
}

constexpr size_t fields_per_device = 5;

Result<Fields> list_devices() {
  void* loader = TRY(open_library(loader_name));
  const auto create_instance = LOADER_FUNCTION(loader, vkCreateInstance);
  const auto enumerate = LOADER_FUNCTION(loader, vkEnumeratePhysicalDevices);
  const auto get_properties = LOADER_FUNCTION(loader, vkGetPhysicalDeviceProperties);
  const auto get_properties2 = LOADER_FUNCTION(loader, vkGetPhysicalDeviceProperties2);

  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_2};
  const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
  VkInstance instance = VK_NULL_HANDLE;
  uint32_t count = 0;
  if (create_instance(&info, nullptr, &instance) != VK_SUCCESS) return Fields();
  if (enumerate(instance, &count, nullptr) != VK_SUCCESS) return Fields();
  std::vector<VkPhysicalDevice> devices(count);
  if (enumerate(instance, &count, devices.data()) < 0) return Fields();
  devices.resize(count);

  Fields fields;
  for (VkPhysicalDevice device : devices) {
    VkPhysicalDeviceDriverProperties driver{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES};
    VkPhysicalDeviceProperties2 all{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, .pNext = &driver};
    const VkPhysicalDeviceProperties& basic = all.properties;
    get_properties(device, &all.properties);
    if (basic.apiVersion >= VK_API_VERSION_1_2) get_properties2(device, &all);
    const std::string version = driver.driverInfo[0] != 0 ? driver.driverInfo : version_text(basic.driverVersion);
    fields.insert(fields.end(), {basic.deviceName, type_text(basic.deviceType), version_text(basic.apiVersion),
                                 driver.driverName, version});
  }
  return fields;
}

}  // namespace

Result<Loader> probe_loader(const Path& library, const Environment& environment) {
  const Fields fields = TRY(probe("loading Vulkan", environment, [&]() -> Result<Fields> {
    void* loader = TRY(open_library(library));
    uint32_t version = 0;
    LOADER_FUNCTION(loader, vkEnumerateInstanceVersion)(&version);
    const link_map* map = nullptr;
    const bool located = ::dlinfo(loader, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0;
    return Fields{located ? map->l_name : library.c_str(), version_text(version)};
  }));
  return Loader{.path = Path(fields[0]).lexically_normal(), .version = fields[1]};
}

Result<std::vector<Device>> probe_devices(const Environment& environment) {
  const Fields fields = TRY(probe("listing the Vulkan devices", environment, list_devices));
  std::vector<Device> devices;
  for (size_t i = 0; i + fields_per_device <= fields.size(); i += fields_per_device) {
    devices.push_back({fields[i], fields[i + 1], fields[i + 2], fields[i + 3], fields[i + 4]});
  }
  return devices;
}

Result<std::vector<std::string>> probe_layer_names(const Path& loader, const Environment& environment) {
  return probe("listing the Vulkan layers", environment, [&]() -> Result<Fields> {
    void* library = TRY(open_library(loader));
    const auto enumerate = LOADER_FUNCTION(library, vkEnumerateInstanceLayerProperties);
    uint32_t count = 0;
    enumerate(&count, nullptr);
    std::vector<VkLayerProperties> layers(count);
    enumerate(&count, layers.data());
    Fields names;
    for (uint32_t i = 0; i < count && i < layers.size(); ++i) names.emplace_back(layers[i].layerName);
    return names;
  });
}

Result<void> probe_library(const Path& library) {
  TRY(probe("loading " + library.string(), Environment::current(), [&]() -> Result<Fields> {
    TRY(open_library(library));
    return Fields();
  }));
  return {};
}

}  // namespace gpuwhy::launch
