#pragma once

// Finds the event at which the outputs of two units come apart: a bisection over their aligned members, for the texels
// that differ at their end.
//
// What differed before the unit is not its doing, unless it was written over or worked on. A static scene writes the
// very values that the last frame left, so only an experiment tells: the second capture's unit runs again on the
// first's old contents.

#include "compare/side.h"

namespace gpuwhy::compare {

struct Divergence {
  enum class Kind : uint8_t {
    work,       // of a member, or of one that has no partner
    clear,      // as the pass begins
    shape,      // the outputs have another size or format
    ending,     // of the pass, which resolves
    inherited,  // a member works on what differed already
  };

  Kind kind = Kind::work;
  Both<const Unit*> units{};
  Pairing members{absent, absent};
  Both<EventId> positions{};  // of play, once it has happened
  Both<bool> changed{};       // whose texels the member changed
  Both<bool> cleared{};       // whose pass clears the region
  Both<Region> regions;
  Json output;         // as witness_of() gives it
  Json output_at_end;  // likewise, of the same texels after the unit
  Json before;         // likewise, where the outputs differed before the unit and that may matter
};

struct SearchMeans {
  bool has_addresses = false;
  bool repeatable = true;
};

struct Finding {
  std::optional<Divergence> divergence;  // none if the units themselves make no difference
  std::vector<std::string> doubts;       // each goes on from "the work"
};

Result<Finding> search_units(Sides sides, Both<const Unit*> units, const std::vector<Both<Output>>& outputs,
                             SearchMeans means);

}  // namespace gpuwhy::compare
