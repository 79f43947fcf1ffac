#pragma once

// Follows a value back through the frame, to where it came from.

#include "probe/agreement.h"
#include "probe/influence.h"
#include "probe/subjects.h"
#include "probe/writers.h"

namespace gpuwhy::probe {

struct SourceLine {
  interpreter::Place place;
  std::string text;  // empty where the module has no source
};

// One write, and what it was made from.
struct Cause {
  Site site;
  HistoryRow row;
  std::optional<Site> source;  // of a copy

  // The rest is there where its shader was run.
  std::string stage;
  vulkan::ObjectId shader{};
  std::optional<Thread> thread;
  std::optional<VertexNumber> vertex;  // for a vertex of the fragment in the step before
  std::optional<SourceLine> line;      // that made or read what is followed, or else that wrote the result
  std::optional<interpreter::NotFinite> not_finite;
  Influences influences;
  std::optional<size_t> followed;  // among its inputs
  GpuComparison comparison;
  std::vector<interpreter::Caveat> caveats;
};

struct Explanation {
  // What the last step is.
  enum class Origin : uint8_t {
    computed,    // a shader made it, with little from any image or buffer
    geometry,    // a primitive's own depth or stencil
    not_finite,  // a shader made a NaN or an infinity of finite numbers
    given,       // one came in as a push constant or a built-in
    unbound,     // a shader read a descriptor that gives no data
    initial,     // it was there before the capture
    clear,
    host,
    undefined,  // a pass neither loaded nor drew it
    unknown,    // it cannot be followed further
  };

  std::vector<Cause> steps;  // the last write first
  Origin origin = Origin::initial;
  std::string obstacle;  // for `unknown`
  // The fragments that came to a pixel after it was cleared or left undefined, and did not write it.
  std::vector<HistoryRow> dropped;
};
// Such as "not-finite".
std::string_view name_of(Explanation::Origin origin);

// Both leave the replay anywhere.
Result<Explanation> explain(replay::Replayer& replayer, const Site& site, capture::EventId last);
Result<Explanation> explain(replay::Replayer& replayer, Write write);

}  // namespace gpuwhy::probe
