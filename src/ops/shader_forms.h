#pragma once

// How the parts of a shader's run appear in answers.

#include "probe/agreement.h"
#include "probe/site.h"

namespace gpuwhy::ops {

// A number, a list, or an object of members. An address is hex text.
Json json_of(const interpreter::Value& value);
// Its line, or null, with `source` where the text is known and `instruction` where the line is not.
Json json_of(const interpreter::Place& place, std::string_view source);
Json json_of(const interpreter::NotFinite& start, std::string_view source);
// Only its name, where it is from, and its value.
Json brief_of(const interpreter::Read& read);
// `resource`, with `pixel` and the rest of a texel's place, or with `offset`.
Result<Json> json_of(const capture::Capture& capture, const probe::Site& site);
// `matches_gpu`, `agreement` and `comparison`.
Json json_of(const probe::GpuComparison& comparison);

}  // namespace gpuwhy::ops
