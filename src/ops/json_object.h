#pragma once

// For lists of many thousand objects. A Json object searches its keys at each insertion, and copies them as it grows.

#include "base/json.h"

namespace gpuwhy::ops {

inline Json object_for(size_t keys) {
  Json object = Json::object();
  object.get_ref<Json::object_t&>().reserve(keys);
  return object;
}

// The key must be new.
inline void add_key(Json& object, std::string_view key, Json value) {
  object.get_ref<Json::object_t&>().emplace_back(key, std::move(value));
}

}  // namespace gpuwhy::ops
