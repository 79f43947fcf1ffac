#pragma once

// What RenderDoc's replay of a capture does not show of it.

#include <istream>
#include <optional>

#include "base/result.h"

namespace gpuwhy::import {

inline constexpr std::string_view rdc_signature{"RDOC\0\0\0\0", 8};

// Gives the version of RenderDoc that wrote it. Fails for a capture of another API.
Result<std::string> check_rdc_header(std::istream& file, std::string_view shown);

struct RdcFrame {
  // Replay makes plain images for the swapchain's, so the presented one is known only by its place among its like.
  struct Presented {
    uint64_t format = 0;
    uint64_t width = 0;
    uint64_t height = 0;
    uint64_t later_alike = 0;  // how many images of this format and size are created after it
  };

  std::optional<uint64_t> number;  // none if the program marked the capture itself
  std::optional<Presented> presented;
};

// From what `renderdoccmd convert` writes as XML.
RdcFrame read_rdc_frame(std::istream& xml);

}  // namespace gpuwhy::import
