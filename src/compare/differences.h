#pragma once

// Compares the answers of `state` and its like, member by member.

#include "compare/side.h"

namespace gpuwhy::compare {

// Null for what it lacks.
const Json& member(const Json& value, std::string_view key);

class Differences {
 public:
  struct Rules {
    bool same_run = false;       // then it means something that two draws name different objects or addresses
    bool has_addresses = false;  // then a very large number is taken for one
  };

  explicit Differences(Rules rules) : same_run_(rules.same_run), has_addresses_(rules.has_addresses) {}

  // `about` has the `kind`, and keys that say where it is.
  void add(Json about, std::string_view name, const Json& a, const Json& b);
  // Adds each part that differs. A vector, a matrix and a list of flags are one part.
  void add_parts(const Json& about, const std::string& name, const Json& a, const Json& b);
  // All that the two answers of `state` themselves hold.
  void add_state(const Json& a, const Json& b);

  // `is_read` is false for storage that both only write.
  using SlotVisit =
      std::function<void(const Json& about, const std::string& name, Both<const Json*> slots, bool is_read)>;
  // Each slot that both draws' shaders may use.
  static void each_slot(const Json& a, const Json& b, const SlotVisit& visit);

  // Each has `kind`, `name`, `a` and `b`.
  std::vector<Json> list;
  uint64_t total = 0;  // with those that were too many to list

 private:
  [[nodiscard]] bool same(const Json& a, const Json& b, bool are_values) const;
  void add_geometry(const Json& a, const Json& b);
  void add_descriptors(const Json& a, const Json& b);

  bool same_run_;
  bool has_addresses_;
};

}  // namespace gpuwhy::compare
