#pragma once

// A draw's or a dispatch's own program, made again.

#include "analysis/programs.h"
#include "replay/replayer.h"

namespace gpuwhy::measure {

// A graphics or compute pipeline with more flags. A compute pipeline may be given other code.
Result<VkPipeline> remake_pipeline(replay::Replayer& replayer, vulkan::Owner& owner, const analysis::Program& program,
                                   VkPipelineCreateFlags flags, std::span<const uint32_t> compute_code = {});

// Gives what binds a compute pipeline or shader object that has this code in place of its own.
Result<std::function<void()>> with_compute_code(replay::Replayer& replayer, vulkan::Owner& owner,
                                                const analysis::Program& program, std::span<const uint32_t> code);

}  // namespace gpuwhy::measure
