#pragma once

// What each value follows from. Every scalar names one node of a graph that only grows, so arithmetic costs at most a
// new node, and sets of reads are made only for the few results that are reported.

#include "interpreter/module.h"

namespace gpuwhy::interpreter {

// Doubts, as bits. A source below 8 is these bits and no more.
constexpr uint8_t missing = 1;
constexpr uint8_t undefined = 2;
constexpr uint8_t scheduled = 4;

inline Doubts doubts_from(uint8_t bits) {
  return {.missing = (bits & missing) != 0, .undefined = (bits & undefined) != 0, .scheduled = (bits & scheduled) != 0};
}

// A value that outlives its cells.
struct Snapshot {
  const Type* type = nullptr;
  std::vector<Cell> cells;  // of a large value, only the first

  static Snapshot of(const Type& type, std::span<const Cell> cells) {
    const auto kept = cells.first(std::min<size_t>(cells.size(), 256));
    return {.type = &type, .cells = {kept.begin(), kept.end()}};
  }
};

struct Origin {
  const Code* code = nullptr;
  uint32_t lane = 0;
  bool nan = false;
  std::optional<uint32_t> read;
  std::vector<Snapshot> operands;
  const Code* became_nan = nullptr;
  uint32_t first = 0;  // the origin that this one continues, or itself
};

struct Cause {
  const Code* code = nullptr;
  uint8_t doubt = 0;
  const char* text = nullptr;  // follows the subject's name, if there is one
  Id subject = 0;
};

class Provenance {
 public:
  Provenance();

  Source join(Source a, Source b) {
    if (a == b || b == 0) return a;
    return a == 0 ? b : add(Kind::both, std::max(a, b), std::min(a, b));
  }
  Source join(std::span<const Cell> cells);
  // For a value that only chose between others.
  Source chose(Source a) { return a == 0 || nodes_[a].kind == Kind::choice ? a : add(Kind::choice, a, 0); }
  Source read(uint32_t index) { return add(Kind::read, index, 0); }
  Source doubt(const Code& code, uint8_t doubt, const char* text, Id subject = 0);
  void lose_read() { complete_ = false; }

  [[nodiscard]] uint8_t doubts(Source source) const { return nodes_[source].doubts; }
  [[nodiscard]] std::optional<uint32_t> direct_read(Source source) const;
  [[nodiscard]] bool complete() const { return complete_; }

  // The reads behind a source. It also notes the causes of its doubts, for causes().
  Dependencies resolve(Source source);
  [[nodiscard]] std::vector<Cause> causes() const;

  uint32_t add_origin(Origin origin);
  [[nodiscard]] const Origin& origin(uint32_t index) const { return origins_[index]; }

 private:
  enum class Kind : uint8_t { bare, both, choice, read, cause };
  struct Node {
    uint32_t a = 0;
    uint32_t b = 0;
    Kind kind = Kind::bare;
    uint8_t doubts = 0;
  };

  Source add(Kind kind, uint32_t a, uint32_t b);

  std::vector<Node> nodes_;
  std::vector<Source> recent_;  // by hash, so that a vector's components and a loop's turns share nodes
  std::vector<Cause> causes_;
  std::vector<bool> cause_matters_;
  std::map<std::pair<const Code*, const char*>, Source> cause_nodes_;
  std::vector<Origin> origins_;
  std::map<std::pair<const Code*, const Code*>, uint32_t> late_origins_;
  std::vector<uint32_t> visited_;
  uint32_t visit_ = 0;
  uint64_t visits_ = 0;
  bool complete_ = true;
};

}  // namespace gpuwhy::interpreter
