#pragma once

// One invocation, run on the CPU and compared with the device.

#include "probe/agreement.h"
#include "probe/site.h"
#include "probe/subjects.h"

namespace gpuwhy::probe {

struct DebugRun {
  std::unique_ptr<ShaderRunner> runner;  // whose host describes `outcome`
  interpreter::Outcome outcome;
  GpuComparison comparison;

  std::optional<VkOffset2D> pixel;  // of the draw's target, which a copy may have moved
  std::optional<Fragment> fragment;
  size_t fragments = 0;  // that the draw has at the pixel
  std::optional<VertexChoice> vertex;
  std::optional<Thread> thread;
};

// With neither, the last fragment that writes, or else the last.
struct FragmentChoice {
  std::optional<uint32_t> ordinal;
  std::optional<uint32_t> primitive;
};

// Each takes only the limits and the trace's options from `how`, and leaves the replay anywhere.

// Of this draw or dispatch.
Result<DebugRun> debug_pixel(replay::Replayer& replayer, capture::EventId work, const replay::PictureRequest& spot,
                             const FragmentChoice& choice, const interpreter::Invocation& how);
// Of the last shader that wrote it up to `last`, through any copies and resolves.
Result<DebugRun> debug_last_writer(replay::Replayer& replayer, capture::EventId last,
                                   const replay::PictureRequest& spot, const FragmentChoice& choice,
                                   const interpreter::Invocation& how);
Result<DebugRun> debug_vertex(replay::Replayer& replayer, capture::EventId draw, const VertexNumber& number,
                              const interpreter::Invocation& how);
Result<DebugRun> debug_thread(replay::Replayer& replayer, capture::EventId dispatch, const Thread& thread,
                              const interpreter::Invocation& how);

}  // namespace gpuwhy::probe
