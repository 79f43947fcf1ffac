#pragma once

// Names and lines, from OpName and OpLine or from NonSemantic.Shader.DebugInfo.

#include "interpreter/module.h"

namespace gpuwhy::interpreter {

class DebugInfo {
 public:
  explicit DebugInfo(const spirv::Shader& shader);

  // Empty if it has none.
  [[nodiscard]] std::string_view name(Id id) const;

  // Takes each instruction of the functions in turn.
  void advance(const spirv::Instruction& instruction);
  [[nodiscard]] const Position& position() const { return position_; }

  struct Assignment {
    std::string name;
    Id value = 0;
  };
  // What a DebugValue says, which is all that optimised code keeps of a variable.
  [[nodiscard]] std::optional<Assignment> assignment(const spirv::Instruction& instruction) const;

 private:
  // The instruction's own operands, if it is that one of the debug set.
  [[nodiscard]] std::optional<spirv::Instruction> as(const spirv::Instruction& instruction, uint32_t number) const;
  [[nodiscard]] std::optional<spirv::Instruction> find(Id id, uint32_t number) const;
  [[nodiscard]] std::string_view text(Id id) const;
  void enter_scope(Id scope, Id inlined_at);

  const spirv::Shader& shader_;
  std::map<Id, std::string_view> names_;
  std::string_view function_;
  Position position_;
  bool block_ended_ = false;
};

}  // namespace gpuwhy::interpreter
