#pragma once

// What passes and draws do to their attachments.

#include "analysis/bound_state.h"
#include "analysis/use_list.h"

namespace gpuwhy::analysis {

// As a subpass begins: the loads and clears of the attachments that it is the first to use.
void add_loads(const vulkan::Execution& execution, UseList& list);
// As a subpass ends.
void add_resolves(const vulkan::Execution& execution, UseList& list);
void add_clears(const vulkan::Execution& execution, const vulkan::args::vkCmdClearAttachments& clear, UseList& list);
// Only the targets that the draw's settings let it touch.
void add_targets(const BoundState& state, const Program& program, UseList& list);
// Provided that the stencil test is on.
bool writes_stencil(const BoundState& state, const Program& program);
// Whether a command sets something that add_targets heeds.
bool affects_targets(vulkan::Call call);

}  // namespace gpuwhy::analysis
