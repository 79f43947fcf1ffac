#pragma once

// Finds the files that the Vulkan loader and the dynamic linker would find, without loading them.

#include <optional>
#include <vector>

#include "base/file.h"
#include "launch/environment.h"

namespace gpuwhy::launch {

// What an unset XDG_DATA_DIRS stands for.
inline constexpr const char* default_data_folders = "/usr/local/share:/usr/share";

// These give false where the standard library would throw.
bool is_file(const Path& path);
bool same_file(const Path& a, const Path& b);

// The .json files of a folder, sorted.
std::vector<Path> manifests_in(const Path& folder);

// VK_DRIVER_FILES or VK_ICD_FILENAMES, whichever the loader obeys; empty when neither is set.
std::string driver_variable(const Environment& environment);

// In the loader's order. A file that a variable names is listed even if it does not exist.
std::vector<Path> driver_manifests(const Environment& environment);

struct Manifest {
  std::string name;  // of a layer
  Path library;      // absolute, or a bare name for the dynamic linker to find
};

// Of a driver or a layer.
Result<Manifest> read_manifest(const Path& path);

// The libvulkan.so.1 that a program with no run path of its own gets.
std::optional<Path> machine_loader(const Environment& environment);

}  // namespace gpuwhy::launch
