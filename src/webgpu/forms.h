#pragma once

// A WebGPU capture's payloads are JSON text, in the shapes of the JavaScript API. In them an object is {"object": ID},
// and bytes are {"blob": N, "bytes": LENGTH}. Pages pass anything, so these readers take any value, and give the
// default for what is missing or of another type.

#include "capture/capture.h"

namespace gpuwhy::webgpu {

using capture::Event;
using capture::EventId;
using capture::ObjectId;

inline constexpr std::string_view api_name = "WebGPU";
inline constexpr int deepest_json = 64;
inline constexpr ObjectId no_object{0};
inline constexpr uint64_t to_the_end = uint64_t{1} << 53;

Result<bool> is_webgpu(const capture::Capture& capture);
// No record of a Vulkan capture starts like one.
inline bool is_payload(ByteView bytes) {
  return !bytes.empty() && bytes[0] == '{';
}
Result<Json> parse_payload(ByteView bytes);

const Json& at(const Json& value, std::string_view key);
const Json& item(const Json& list, size_t index);
// Empty unless it is a list.
std::span<const Json> items(const Json& list);
std::string_view text_in(const Json& value, std::string_view otherwise = "");
double real_in(const Json& value, double otherwise = 0);
// At most `to_the_end`.
uint64_t whole_in(const Json& value, uint64_t otherwise = 0);
bool is_set(const Json& value);
ObjectId id_in(const Json& reference);
Json reference_to(ObjectId id);

// These take a list or a dictionary.
std::array<uint32_t, 3> extent_in(const Json& size);
std::array<uint32_t, 3> origin_in(const Json& origin);
std::array<double, 4> color_in(const Json& color);

}  // namespace gpuwhy::webgpu
