#pragma once

// Recognises another tool's export by what it holds, and reads it.

#include "base/hash.h"
#include "capture/export_writer.h"

namespace gpuwhy::import {

struct ExportSource {
  enum class Tool : uint8_t { pix, o3de, crash, webgpu };

  Tool tool;
  Path path;
  std::vector<Path> files;  // the file itself, or those of a folder
};

// Nothing for a capture, or for what may be a damaged one. Fails for anything else that cannot be imported.
Result<std::optional<ExportSource>> recognise_export(const Path& path);
// Of the names and all the bytes of its files.
Result<Hash128> digest_of(const ExportSource& source);
// Not for WebGPU, whose files are streamed.
Result<capture::ExportContents> read_export(const ExportSource& source);

}  // namespace gpuwhy::import
