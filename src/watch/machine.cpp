#include "watch/machine.h"

#include <sys/utsname.h>
#include <unistd.h>
#include <vulkan/vulkan_core.h>

#include <format>
#include <fstream>
#include <sstream>

#include "base/text.h"

namespace gpuwhy::watch {
namespace {

// From a file of lines that are a key, a separator and a value.
std::string value_in(const std::string& path, std::string_view key, char separator) {
  std::ifstream stream(path);
  for (std::string line; std::getline(stream, line);) {
    if (!line.starts_with(key)) continue;
    std::erase(line, '"');
    return std::string(trimmed(std::string_view(line).substr(line.find(separator) + 1)));
  }
  return "";
}

}  // namespace

Json describe_system() {
  utsname kernel{};
  ::uname(&kernel);
  return {{"os", value_in("/etc/os-release", "PRETTY_NAME", '=')},
          {"os_version", std::format("{} {}", kernel.sysname, kernel.release)},
          {"cpu", value_in("/proc/cpuinfo", "model name", ':')},
          {"cores", ::sysconf(_SC_NPROCESSORS_ONLN)},
          {"memory_bytes", ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE)}};
}

Json describe_device(const flight::Facts& facts) {
  constexpr auto tiers = std::to_array({"none", "edges", "precise", "buffer-markers", "checkpoints"});
  const flight::Gpu& gpu = facts.gpu;
  const auto tier = static_cast<size_t>(facts.tier);
  return {{"driver",
           {{"name", gpu.driver_name.view()},
            {"version", gpu.driver_info.view().empty() ? std::to_string(gpu.driver_version) : gpu.driver_info.view()}}},
          {"gpu",
           {{"name", gpu.name.view()},
            {"vendor_id", gpu.vendor_id},
            {"device_id", gpu.device_id},
            {"api_version", std::format("{}.{}.{}", VK_API_VERSION_MAJOR(gpu.api_version),
                                        VK_API_VERSION_MINOR(gpu.api_version), VK_API_VERSION_PATCH(gpu.api_version))},
            {"memory_bytes", gpu.memory_bytes}}},
          {"breadcrumbs", tiers[tier < tiers.size() ? tier : 0]}};
}

ProcessFacts look_at_process(int process) {
  // "PID (NAME) STATE", ten numbers, and then its ticks in user mode and in the kernel. The name may hold anything.
  std::ostringstream whole;
  whole << std::ifstream(std::format("/proc/{}/stat", process)).rdbuf();
  const std::string line = whole.str();
  std::istringstream rest(line.substr(line.rfind(')') + 1));
  char state = 0;
  std::array<int64_t, 12> numbers{};
  rest >> state;
  for (int64_t& number : numbers) rest >> number;
  if (!rest || state == 'Z') return {};
  return {state == 'T' || state == 't' ? ProcessState::paused : ProcessState::running,
          static_cast<uint64_t>(numbers[10] + numbers[11])};
}

}  // namespace gpuwhy::watch
