#pragma once

#include <functional>

#include "base/file.h"
#include "base/json.h"

namespace gpuwhy::import::wgpuc {

// The file's parts, in the order in which it has them.
struct Parts {
  // One item of `objects`, `commands` or `validationErrors`, or the whole value of any other key.
  std::function<Result<void>(std::string_view key, Json value)> value;
  // A payload, in pieces of capture::Blobs' size.
  std::function<Result<void>(int64_t payload, uint64_t offset, ByteView bytes)> bytes;
};

Result<void> read_container(const Path& path, const std::string& shown, const Parts& parts);

// Hands on the bytes that a text in base64 stands for.
Result<void> give_base64(const Parts& parts, int64_t payload, const Json& text, const std::string& shown);

}  // namespace gpuwhy::import::wgpuc
