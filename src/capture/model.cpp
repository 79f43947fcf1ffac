#include "capture/model.h"

#include <algorithm>

namespace gpuwhy::capture {

std::string_view name_of(Kind kind) {
  return kind_names[std::min(static_cast<size_t>(kind), kind_names.size() - 1)];
}

std::optional<Kind> kind_named(std::string_view name) {
  const auto* found = std::ranges::find(kind_names, name);
  return found != kind_names.end() ? std::optional(static_cast<Kind>(found - kind_names.begin())) : std::nullopt;
}

int64_t Object::property(std::string_view key) const {
  const auto found = properties.find(key);
  return found != properties.end() && found->is_number_integer() ? found->get<int64_t>() : 0;
}

std::string_view name_of(Role role) {
  constexpr auto names = std::to_array<std::string_view>({"setup", "initial", "produced", "expected"});
  return names[static_cast<size_t>(role)];
}

}  // namespace gpuwhy::capture
