#pragma once

#include <cmath>
#include <nlohmann/json.hpp>

namespace gpuwhy {

using Json = nlohmann::ordered_json;

// JSON has no NaN or infinity, so those become strings.
inline Json json_number(double value) {
  if (std::isnan(value)) return "nan";
  if (std::isinf(value)) return value > 0 ? "inf" : "-inf";
  return value;
}

// Programs name their objects with any bytes; those that are not UTF-8 become U+FFFD.
inline std::string json_text(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace gpuwhy
