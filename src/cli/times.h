#pragma once

// How times and counters are shown.

#include <format>

#include "cli/text.h"

namespace gpuwhy::cli {

inline std::string ms_in(const Json& ms) {
  return ms.is_number() ? std::format("{:.3f}", ms.get<double>()) : "-";
}

inline std::string share_in(const Json& share) {
  return share.is_number() ? std::format("{:.1f}", 100 * share.get<double>()) : "-";
}

// With all the digits of a large one.
inline std::string number_in(const Json& value) {
  return value.is_number_float() && std::abs(value.get<double>()) >= 1e6 ? std::format("{:.0f}", value.get<double>())
                                                                         : plain(value);
}

// The second of its name is "Name #2".
inline std::string pass_name(const Json& pass) {
  const Json occurrence = pass.value("occurrence", Json(1));
  return plain(pass["name"]) + (occurrence > 1 ? " #" + plain(occurrence) : "");
}

}  // namespace gpuwhy::cli
