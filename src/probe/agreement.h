#pragma once

// Compares what the interpreter computed with what the device did.

#include "probe/fragments.h"
#include "probe/shader_runner.h"

namespace gpuwhy::probe {

// From the best to the worst. The first three count as a match.
enum class Agreement : uint8_t {
  equal,
  rounding,      // in the last few bits, or within one step of the format that stores it
  precision,     // by under 1%, and no further than the errors that Vulkan allows a device move it
  unstable,      // by more, but those errors move it as far
  scheduled,     // it depends on the order of invocations
  undefined,     // it follows from something that Vulkan leaves undefined
  missing_data,  // it follows from data that the interpreter did not have
  different,     // for no known reason
};

// Such as "missing-data".
std::string_view name_of(Agreement agreement);

// One output or store. Scalars that cannot be compared are left out of both lists.
struct Compared {
  std::string name;
  std::vector<double> cpu;
  std::vector<double> gpu;
  Agreement agreement = Agreement::equal;
};

struct GpuComparison {
  [[nodiscard]] std::optional<bool> matches() const {
    return agreement ? std::optional(*agreement <= Agreement::precision) : std::nullopt;
  }

  std::optional<Agreement> agreement;  // the worst; nothing if nothing was compared
  std::string why;
  std::vector<Compared> values;
};

// `outcome` must be that of the runner's last run. Each may run the subject again, and leaves the replay anywhere.
Result<GpuComparison> compare_fragment(ShaderRunner& runner, const Subject& subject,
                                       const interpreter::Outcome& outcome, const Fragment& gpu);
Result<GpuComparison> compare_vertex(ShaderRunner& runner, const Subject& subject, const interpreter::Outcome& outcome,
                                     const ShaderValues& gpu);
// With what the buffers and images hold after the dispatch.
Result<GpuComparison> compare_thread(ShaderRunner& runner, const Subject& subject, const interpreter::Outcome& outcome);

}  // namespace gpuwhy::probe
