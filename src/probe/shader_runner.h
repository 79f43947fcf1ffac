#pragma once

// One shader of one draw or dispatch, ready to run any of its invocations on the CPU.

#include "interpreter/interpreter.h"
#include "probe/work_host.h"

namespace gpuwhy::probe {

// One invocation, with all that it is given but the resources.
struct Subject {
  interpreter::Invocation invocation;
  StageInputs inputs;
};

class ShaderRunner {
 public:
  // Fails if the event runs no such shader, or the interpreter cannot load it.
  static Result<std::unique_ptr<ShaderRunner>> open(replay::Replayer& replayer, capture::EventId event,
                                                    VkShaderStageFlagBits stage);

  // The host then describes what this run has used.
  Result<interpreter::Outcome> run(const Subject& subject, Alteration alteration = {});
  // With no trace, for when only the results matter.
  Result<interpreter::Outcome> run_untraced(Subject subject, Alteration alteration = {});
  // Whether conditional rendering keeps the device from running it.
  Result<bool> is_skipped();

  [[nodiscard]] replay::Replayer& replayer() const { return replayer_; }
  [[nodiscard]] analysis::WorkState& work() const { return *work_; }
  [[nodiscard]] const analysis::Stage& stage() const { return stage_; }
  [[nodiscard]] const interpreter::Program& program() const { return program_; }
  [[nodiscard]] uint32_t subgroup_size() const { return subgroup_size_; }
  [[nodiscard]] uint32_t lane() const { return lane_; }  // of the last run
  WorkHost& host() { return host_; }
  // The embedded source, by file and line. A line that `#line` gives to two texts is left out.
  [[nodiscard]] const std::map<std::string, std::map<uint32_t, std::string>>& lines() const { return lines_; }
  // Empty where the module lacks it.
  [[nodiscard]] std::string source_at(const interpreter::Place& place) const;

 private:
  ShaderRunner(replay::Replayer& replayer, std::unique_ptr<analysis::WorkState> work, const analysis::Stage& stage,
               interpreter::Program program);

  replay::Replayer& replayer_;
  std::unique_ptr<analysis::WorkState> work_;
  const analysis::Stage& stage_;
  interpreter::Program program_;
  WorkHost host_;
  uint32_t subgroup_size_;
  uint32_t lane_ = 0;
  std::map<std::string, std::map<uint32_t, std::string>> lines_;
};

}  // namespace gpuwhy::probe
