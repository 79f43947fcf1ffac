#pragma once

// Writes a capture as a CMake project of plain Vulkan calls. It needs no device.

#include "export/texels.h"

namespace gpuwhy::repro {

struct ProjectRequest {
  Path folder;
  bool force = false;
  std::optional<PictureChoice> picture;
  std::function<void(std::string_view line)> progress;
};

struct ProjectSummary {
  uint64_t objects = 0;  // of the capture's
  uint64_t calls = 0;
  uint64_t data_bytes = 0;
  std::vector<std::string> sources;  // that hold the calls
  bool keeps_addresses = false;
  bool has_structures = false;  // acceleration structures
};

Result<ProjectSummary> write_cpp_project(const capture::Capture& capture, const ProjectRequest& request);

}  // namespace gpuwhy::repro
