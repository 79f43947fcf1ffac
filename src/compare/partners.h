#pragma once

// Which two events to blame for a divergence. Draws that differ only in their uniforms have the same keys, so their
// order alone pairs them wrongly where one side has more of them, or has sorted them otherwise.

#include "compare/divergence.h"

namespace gpuwhy::compare {

struct Partners {
  Pairing members;  // of the two units; one is absent if the work has no partner
  // Where both draw the same and only the order differs: the draw with which it changed places.
  Pairing overtaken{absent, absent};
  bool sure = true;
  bool by_fragments = false;  // they are other events than those at which the bisection ended
};

Partners find_partners(Sides sides, const Divergence& divergence);

}  // namespace gpuwhy::compare
