// A trace is a header of four words, the last of which counts options of two words each, and then blocks. A block has
// a 64-bit size and a type. The first word of its body, which is never compressed, says which call or command it is.

#include "import/recordings/gfxr.h"

#include <algorithm>
#include <array>

#include "base/bytes.h"

namespace gpuwhy::import {
namespace {

enum class Block : uint32_t { state_marker = 2, metadata = 3, function_call = 4, method_call = 6 };
constexpr uint32_t compressed_bit = 0x80000000;
constexpr uint32_t state_ends = 2;

// The high half of an id is its API.
constexpr uint32_t vulkan_family = 1;
constexpr uint32_t present_id = 0x110ae;
constexpr std::array<uint32_t, 3> submit_ids{0x11012, 0x11230, 0x11257};
constexpr uint32_t device_properties_id = 0x1000b;
constexpr size_t vendor_place = 28;
constexpr size_t most_devices = 64;

constexpr size_t file_header_bytes = 16;
constexpr size_t block_header_bytes = 12;
// Seeking empties the stream's buffer, and most blocks are a few bytes long.
constexpr uint64_t longest_skip_by_reading = 1 << 16;

}  // namespace

Result<GfxrTrace> scan_gfxr(std::istream& file, std::string_view shown) {
  const auto size = static_cast<uint64_t>(std::max<std::streamoff>(file.seekg(0, std::ios::end).tellg(), 0));
  std::array<char, vendor_place + 8> head{};
  file.seekg(0).read(head.data(), file_header_bytes);
  uint64_t at = file_header_bytes + uint64_t{8} * load<uint32_t>(&head[12]);
  file.seekg(static_cast<std::streamoff>(at));

  GfxrTrace trace;
  bool has_other_api = false;
  while (file.read(head.data(), block_header_bytes)) {
    const auto body = load<uint64_t>(head.data());
    const Block type{load<uint32_t>(&head[8]) & ~compressed_bit};
    if (body < sizeof(uint32_t) || body > size - at - block_header_bytes) break;
    const uint64_t wanted = std::min<uint64_t>(body, head.size());
    head.fill(0);
    file.read(head.data(), static_cast<std::streamsize>(wanted));
    at += block_header_bytes + body;
    if (body > longest_skip_by_reading) {
      file.seekg(static_cast<std::streamoff>(at));
    } else if (body > wanted) {
      file.ignore(static_cast<std::streamsize>(body - wanted));
    }

    const auto id = load<uint32_t>(head.data());
    if (type == Block::state_marker && id == state_ends) {
      // It counts frames from 1.
      trace.first_frame = std::clamp<uint64_t>(load<uint64_t>(&head[4]), 1, UINT32_MAX) - 1;
      trace.state_bytes = at;
      trace.frames = trace.submits = 0;
    } else if (type == Block::metadata && id == device_properties_id && trace.devices.size() < most_devices) {
      trace.devices.emplace_back(load<uint32_t>(&head[vendor_place]), load<uint32_t>(&head[vendor_place + 4]));
    } else if (type == Block::function_call || type == Block::method_call) {
      has_other_api |= id >> 16 != vulkan_family;
      trace.frames += id == present_id ? 1 : 0;
      trace.submits += std::ranges::contains(submit_ids, id) ? 1 : 0;
    }
  }
  trace.is_cut_short = at != size;
  if (trace.submits > 0) return trace;
  if (has_other_api) {
    return fail(
        "{} is a trace of Direct3D or another API, and only Vulkan's can be opened; trace the program over "
        "vkd3d-proton or DXVK",
        shown);
  }
  if (trace.is_cut_short)
    return fail("{} is damaged or cut short before its first submit; copy it again from its source", shown);
  return fail("{} is a trace in which nothing is submitted to the GPU; trace a longer run", shown);
}

}  // namespace gpuwhy::import
