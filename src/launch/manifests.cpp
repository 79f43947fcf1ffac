#include "launch/manifests.h"

#include <elf.h>

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>

namespace gpuwhy::launch {
namespace {

Result<Elf64_Ehdr> read_elf_header(const Path& path) {
  std::array<uint8_t, sizeof(Elf64_Ehdr)> bytes{};
  TRY(TRY(File::open(path)).read_at(0, bytes));
  return load<Elf64_Ehdr>(bytes.data());
}

// A machine may have the 32-bit loader alone.
bool has_our_architecture(const Path& library) {
  const Result<Elf64_Ehdr> theirs = read_elf_header(library);
  const Result<Elf64_Ehdr> ours = read_elf_header("/proc/self/exe");
  return theirs && ours && theirs->e_machine == ours->e_machine;
}

}  // namespace

bool is_file(const Path& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored);
}

bool same_file(const Path& a, const Path& b) {
  std::error_code ignored;
  return std::filesystem::equivalent(a, b, ignored);
}

std::vector<Path> manifests_in(const Path& folder) {
  std::vector<Path> manifests;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    if (entry->path().extension() == ".json") manifests.push_back(entry->path());
  }
  std::ranges::sort(manifests);
  return manifests;
}

std::string driver_variable(const Environment& environment) {
  for (const char* name : {"VK_DRIVER_FILES", "VK_ICD_FILENAMES"}) {
    if (!environment.get(name).empty()) return name;
  }
  return {};
}

std::vector<Path> driver_manifests(const Environment& environment) {
  std::vector<Path> found;
  const auto add = [&](const std::vector<Path>& manifests) {
    for (const Path& manifest : manifests) {
      if (std::ranges::find(found, manifest) == found.end()) found.push_back(manifest);
    }
  };
  const std::string variable = driver_variable(environment);
  for (const Path entry : environment.list(variable.empty() ? "VK_ADD_DRIVER_FILES" : variable)) {
    std::error_code ignored;
    add(std::filesystem::is_directory(entry, ignored) ? manifests_in(entry) : std::vector{entry});
  }
  if (!variable.empty()) return found;

  Environment folders;
  const auto search = [&](const char* name, const std::string& otherwise) {
    folders.append("all", environment.get(name).empty() ? otherwise : environment.get(name));
  };
  search("XDG_CONFIG_HOME", environment.get("HOME") + "/.config");
  search("XDG_CONFIG_DIRS", "/etc/xdg");
  folders.append("all", "/etc");
  search("XDG_DATA_HOME", environment.get("HOME") + "/.local/share");
  search("XDG_DATA_DIRS", default_data_folders);
  for (const Path folder : folders.list("all")) add(manifests_in(folder / "vulkan/icd.d"));
  return found;
}

Result<Manifest> read_manifest(const Path& path) {
  const File file = TRY(File::open(path));
  Bytes bytes(TRY(file.size()));
  TRY(file.read_at(0, bytes));
  const auto json = nlohmann::json::parse(as_text(bytes), nullptr, false);
  for (const char* kind : {"ICD", "layer"}) {
    if (!json.contains(kind)) continue;
    const auto text = [&](const char* key) {
      return json[kind].contains(key) && json[kind][key].is_string() ? json[kind][key].get<std::string>() : "";
    };
    Path library = text("library_path");
    if (library.empty()) continue;
    if (library.has_parent_path()) library = path.parent_path() / library;
    return Manifest{.name = text("name"), .library = library};
  }
  return fail("{} is not a Vulkan manifest; reinstall the package that it came with", path.string());
}

std::optional<Path> machine_loader(const Environment& environment) {
  constexpr std::string_view name = "/libvulkan.so.1";
  std::vector<std::string> candidates;
  for (const std::string& folder : environment.list("LD_LIBRARY_PATH"))
    candidates.push_back(folder + std::string(name));
  // Every format of the linker's cache holds the full paths as zero-ended strings.
  std::ifstream cache("/etc/ld.so.cache", std::ios::binary);
  for (std::string text; std::getline(cache, text, '\0');) {
    if (text.ends_with(name)) candidates.push_back(text);
  }
  for (const std::string folder : {"/lib64", "/usr/lib64", "/lib", "/usr/lib"}) {
    candidates.push_back(folder + std::string(name));
  }
  const auto found = std::ranges::find_if(candidates, has_our_architecture);
  if (found == candidates.end()) return std::nullopt;
  return *found;
}

}  // namespace gpuwhy::launch
