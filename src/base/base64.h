#pragma once

#include <optional>
#include <string>

#include "base/bytes.h"

namespace gpuwhy {

std::string to_base64(ByteView bytes);
// Nothing if the text is not base64.
std::optional<Bytes> from_base64(std::string_view text);

}  // namespace gpuwhy
