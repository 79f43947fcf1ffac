#pragma once

// Plays both captures unit by unit and compares what each wrote by hash, up to the first that makes a difference.

#include "compare/divergence.h"

namespace gpuwhy::compare {

struct Sweep {
  std::optional<Divergence> divergence;
  // One side has more units that look like the divergence's, so they may be no partners.
  bool ambiguous = false;
  // Of the units. What look-alikes wrote has corrected it.
  std::vector<Pairing> path;
  // For each resource, the first unit with no partner that has written it since it was last seen to be equal.
  Both<std::map<int64_t, const Unit*>> lone_writers;
  // What could not be compared.
  std::vector<std::string> notes;
};

Result<Sweep> find_divergence(Sides sides, Both<const Outline*> outlines);

}  // namespace gpuwhy::compare
