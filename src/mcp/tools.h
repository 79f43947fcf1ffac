#pragma once

// The table of operations as tools.

#include "ops/operation.h"

namespace gpuwhy::mcp {

struct Tool {
  struct Rename {
    std::string_view ours;
    std::string_view theirs;
  };

  std::string_view name;
  const ops::Operation* operation = nullptr;  // null for list_captures
  std::vector<Rename> renames;
  bool loads = false;  // on success, the answer's `file` becomes the current capture
  bool is_second_name = false;
};

const std::vector<Tool>& tools();
// Those of WebGPU Inspector's parameters that are more than another name for one of ours.
void take_other_spellings(const Tool& tool, Json& arguments);
void add_other_spellings(const Tool& tool, Json& schema);
// As tools/list gives it.
Json definition_of(const Tool& tool);

// The captures that this server has loaded. They are only names for files, which each call opens afresh.
class Captures {
 public:
  // Makes it the current one, and gives its id.
  std::string load(const Path& path);
  [[nodiscard]] Json list() const;
  // Replaces `captureId`, or the lack of any capture, by `file`. Gives the id, or null if a file was named.
  Result<Json> resolve(Json& arguments) const;

 private:
  std::vector<Path> paths_;
  size_t current_ = 0;
};

struct ToolAnswer {
  Json data;
  std::string picture;  // a PNG in base64, if there is one
};

// Whether the call draws a picture, and names no file for it.
bool needs_scratch(const Tool& tool, const Json& arguments);
// Runs the operation, and makes its answer small enough to send. `scratch` is a folder, or empty if none is needed.
Result<ToolAnswer> call_tool(const Tool& tool, Json arguments, const Path& scratch, const ops::Front& front);

}  // namespace gpuwhy::mcp
