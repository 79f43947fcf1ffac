#pragma once

// The JSON that O3DE's ProfilingCaptureRequestBus writes: the timestamps or pipeline statistics of one frame's passes,
// a frame's CPU time, and a benchmark's metadata.

#include <map>

#include "import/exports/contents.h"

namespace gpuwhy::import {

// Whether the start of a text looks like one of those files.
bool is_o3de_data(std::string_view text);

// Takes one file, or those of a benchmark's folder.
class O3deReader {
 public:
  static constexpr auto statistic_names = std::to_array<std::string_view>(
      {"vertexCount", "primitiveCount", "vertexShaderInvocationCount", "rasterizedPrimitiveCount",
       "renderedPrimitiveCount", "pixelShaderInvocationCount", "computeShaderInvocationCount"});

  struct Entry {
    std::string name;
    double gpu_ns = capture::not_measured;
    std::array<double, statistic_names.size()> statistics;
  };

  // The file's name gives the number of its frame.
  Result<void> add(const Path& file, std::string_view text);
  // Notes a file of the folder that is something else.
  void skip(const Path& file) { skipped_.push_back(file.filename().string()); }
  Result<capture::ExportContents> finish(std::string_view shown);

 private:
  struct List {
    Path file;
    std::vector<Entry> entries;
  };
  struct FrameFiles {
    List timestamps;
    List statistics;
    double cpu_ms = capture::not_measured;
  };

  std::map<std::optional<int64_t>, FrameFiles> frames_;
  Description description_;
  std::vector<std::string> skipped_;
};

}  // namespace gpuwhy::import
