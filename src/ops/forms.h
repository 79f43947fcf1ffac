#pragma once

// How the parts of a capture appear in answers.

#include "capture/capture.h"

namespace gpuwhy::ops {

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json json_of(const capture::Event& event);
Json json_of(const capture::Object& object);
// Only its id, type and name.
Json reference_to(const capture::Object& object);
Result<Json> reference_to(const capture::Capture& capture, capture::ObjectId id);
Result<Json> json_of(const capture::Capture& capture, const std::vector<capture::Target>& targets);

// The arguments of a stored call, each object with its type and name. Null for an empty payload.
Result<Json> arguments_in(const capture::Capture& capture, ByteView payload);

}  // namespace gpuwhy::ops
