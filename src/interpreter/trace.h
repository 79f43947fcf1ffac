#pragma once

// The chosen lane's steps. They are kept as cells, and only those that remain at the end become Values.

#include "interpreter/provenance.h"

namespace gpuwhy::interpreter {

// What a pointer points to, with its indices as they were at one moment.
struct Spelling {
  const Path* path = nullptr;
  std::array<int64_t, Path::most_indices> indices{};

  static Spelling of(const Module& module, Id pointer, const Cell* lane);
  [[nodiscard]] std::string text() const;
};

Value value_of(const Snapshot& snapshot, const Provenance& provenance);

class Trace {
 public:
  Trace(const Module& module, const Invocation& invocation);

  [[nodiscard]] bool wanted() const { return invocation_.most_steps != 0; }
  [[nodiscard]] bool by_instruction() const { return by_instruction_; }

  // Before each instruction.
  void visit(const Code& code, uint32_t depth);
  // At the end of a loop's turn, which may be on the line where the next begins.
  void end_step();
  void change(std::string name, const Type& type, std::span<const Cell> cells);
  void finish(const Provenance& provenance, Outcome& outcome);

 private:
  using Changed = std::pair<std::string, Snapshot>;
  struct Visit {
    const Code* code = nullptr;
    uint32_t depth = 0;
    std::vector<Changed> changes;
  };

  [[nodiscard]] bool watches(std::string_view name) const;

  const Module& module_;
  const Invocation& invocation_;
  bool by_instruction_;
  Visit current_;
  std::vector<Visit> start_;
  std::deque<Visit> end_;
  uint64_t omitted_ = 0;
  std::vector<Changed> last_values_;
  std::unordered_map<std::string, size_t> last_value_of_;
};

}  // namespace gpuwhy::interpreter
