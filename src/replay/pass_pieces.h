#pragma once

// A pass that play stops in is run in pieces. Only loads, stores and layouts differ from the program's own pass, so its
// pipelines and framebuffers still fit.

#include "vulkan/state/render_pass.h"

namespace gpuwhy::replay {

bool uses_attachment(const vulkan::Subpass& subpass, uint32_t attachment);

// Whether play can go on after a piece of it. Any pass can be cut short for good.
bool can_split(const vulkan::PassLayout& layout);

// Change a decoded call that creates a render pass, or a decoded rendering, into a piece: it stores all that it draws.
// One that goes on from an earlier piece, in `resumed_subpass`, also loads what has been drawn so far.
void make_piece(vulkan::CallRef creation, const vulkan::PassLayout& layout, std::optional<uint32_t> resumed_subpass);
void make_piece(VkRenderingInfo& info, bool resumed);

}  // namespace gpuwhy::replay
