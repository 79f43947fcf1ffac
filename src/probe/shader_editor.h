#pragma once

// Changes one entry point of a SPIR-V module, mostly by giving it a new function that calls the old one. The shader's
// own code is never touched, so its control flow and its side effects stay as they were.

#include <functional>
#include <set>

#include "probe/shader_values.h"
#include "spirv/shader.h"

namespace gpuwhy::probe {

using Words = std::vector<uint32_t>;

// An input or an output: a variable, or one member of a block.
struct Varying {
  spirv::Id variable = 0;
  spirv::Id block = 0;  // the type that holds the member
  std::optional<uint32_t> member;
  spirv::Id type = 0;
  uint32_t stream = 0;
  ShaderValues scalars;  // without their values
};

// Gives values to scalars from consecutive words, `step` apart. One of 16 bits has been widened, and one of 64 has two.
void fill_values(ShaderValues& scalars, const uint32_t* words, size_t step = 1);

class ShaderEditor {
 public:
  using Id = spirv::Id;

  explicit ShaderEditor(const spirv::Shader& shader);

  // Without the members of gl_PerVertex that the code never names.
  [[nodiscard]] std::vector<Varying> varyings(spv::StorageClass storage) const;
  // Whether it has this output, as a variable or as a member that the code names.
  [[nodiscard]] bool writes(spv::BuiltIn built_in) const;
  [[nodiscard]] bool has_mode(spv::ExecutionMode mode) const { return modes_.contains(mode); }
  [[nodiscard]] bool uses_vulkan_memory_model() const;

  void set_mode(spv::ExecutionMode mode, bool on);
  void require(spv::Capability capability) { capabilities_.insert(capability); }
  void decorate(Id target, std::optional<uint32_t> member, spv::Decoration decoration, const Words& operands = {});
  // Only those that the module came with.
  void undecorate(Id target, spv::Decoration decoration) { dropped_.emplace(target, decoration); }

  Id declare(spv::Op op, const Words& operands);  // a type, made only if the module lacks it
  Id uint_type(uint32_t components = 1);
  Id float_type(uint32_t components = 1);
  Id bool_type() { return declare(spv::Op::OpTypeBool, {}); }
  Id constant(uint32_t value);
  Id zero(Id type);
  Id add_variable(spv::StorageClass storage, Id type);

  // The rest add to the new function.
  Id op(spv::Op op, Id type, const Words& operands);
  void statement(spv::Op op, const Words& operands);
  void call_original();
  void when(Id condition, const std::function<void()>& body);
  void discard_when(Id condition);
  // As a word for each scalar, in the form that fill_values() reads.
  Words load(const Varying& varying);
  // Declares it with this type if the shader does not.
  Words load(spv::BuiltIn built_in, Id type);
  // To a uvec4 of the array at that device address, or with `component` to one of its words.
  Id pointer_into(uint64_t address, Id index, std::optional<Id> component = std::nullopt);

  [[nodiscard]] Words finish() const;

 private:
  struct Place {
    std::optional<uint32_t> location;
    uint32_t component = 0;
  };

  [[nodiscard]] std::optional<uint32_t> decoration(Id id, std::optional<uint32_t> member, spv::Decoration which) const;
  [[nodiscard]] bool names_member(Id variable, uint32_t member, bool arrayed = false) const;
  void list_scalars(Id type, Place& place, const ShaderScalar& like, ShaderValues& scalars, int depth) const;
  void describe(Varying& varying, Place& place) const;
  [[nodiscard]] spirv::Instruction type_of(Id type) const;
  void flatten(Id value, Id type, Words& words);
  void flatten_numbers(Id value, Id scalar, uint32_t count, Words& words);
  void write_entry_point(const spirv::Instruction& original, Words& out) const;

  const spirv::Shader& shader_;
  spirv::Instruction entry_;
  Id bound_;
  Words interface_;
  std::map<std::tuple<Id, std::optional<uint32_t>, spv::Decoration>, uint32_t> decorations_;
  std::map<std::pair<spv::Op, Words>, Id> declared_;
  std::map<Id, const std::pair<spv::Op, Words>*> own_types_;
  std::map<uint32_t, Id> constants_;
  std::set<spv::ExecutionMode> modes_;
  std::set<spv::ExecutionMode> added_modes_;
  std::set<spv::Capability> capabilities_;
  std::set<std::pair<Id, spv::Decoration>> dropped_;
  Id function_ = 0;
  Id array_pointer_type_ = 0;
  Words annotations_;
  Words globals_;
  Words code_;
};

}  // namespace gpuwhy::probe
