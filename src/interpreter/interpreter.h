#pragma once

// Runs one invocation of a SPIR-V shader on the CPU, with the lanes that it needs beside it: a fragment's quad, or a
// compute thread's workgroup.

#include <map>
#include <memory>
#include <string>

#include "interpreter/host.h"

namespace gpuwhy::interpreter {

// Why a value may differ from the GPU's though neither is at fault.
struct Doubts {
  bool missing = false;    // it follows from data that the host does not have
  bool undefined = false;  // from something that Vulkan leaves undefined, such as a variable never written
  bool scheduled = false;  // from the order of atomics, or from lanes that were not run

  [[nodiscard]] bool any() const { return missing || undefined || scheduled; }
};

struct Value {
  enum class Kind : uint8_t { boolean, sint, uint, real, address, list, record, opaque };

  Kind kind = Kind::opaque;
  std::string type;                // as GLSL spells it
  uint32_t bits = 0;               // the width of a scalar
  uint64_t raw = 0;                // a scalar's bits; a signed integer's are extended to 64
  double real = 0;                 // any scalar, converted
  std::vector<Value> items;        // a vector's components, a matrix's columns, elements or members
  std::vector<std::string> names;  // of a record's members
  bool shortened = false;          // a long list has lost its end
  Doubts doubts;                   // with those of its items

  // The scalars in order, as doubles.
  [[nodiscard]] std::vector<double> flattened() const;
};

struct Place {
  std::string file;
  uint32_t line = 0;  // 0 where the module does not say
  std::string function;
  uint32_t index = 0;       // of the instruction, among all of the module
  std::string instruction;  // disassembled
};

struct Change {
  std::string name;  // "color"; "weights[70]" for a part of something large; "%12" for a result without lines
  Value value;
};

// One visit to a source line, or one instruction where there are no lines.
struct Step {
  Place place;         // with `instruction` only where there is no line
  uint32_t depth = 0;  // of calls; 0 in the entry point
  std::vector<Change> changes;
};

// Indices into Outcome::reads, in rising order.
struct Dependencies {
  std::vector<uint32_t> data;
  // Those that only chose: a branch, a selection, an index or a coordinate.
  std::vector<uint32_t> control;
};

// One texel that an image instruction used.
struct Tap {
  TexelPlace place;
  double weight = 1;    // its share of a filtered result
  Texel value{};        // as the host gave it
  bool border = false;  // the sampler's border colour stood in, and `place` is the nearest texel
};

struct Read {
  enum class From : uint8_t { image, buffer, address, push_constants, input, built_in };

  From from = From::buffer;
  Place place;
  uint32_t lane = 0;
  std::string name;       // of the variable, with the path to the member where it is known: "light.color"
  Descriptor descriptor;  // image and buffer
  uint64_t buffer = 0;    // buffer and address: as in BufferRange
  uint64_t offset = 0;    // from the start of that buffer, or of the push constants
  uint64_t size = 0;
  uint64_t address = 0;
  uint32_t location = 0;  // of an input, or the number of a built-in
  std::optional<Descriptor> sampler;
  std::vector<double> coordinate;  // in an image, as the shader gave it
  std::optional<double> lod;       // of a sample, after bias and clamping
  std::vector<Tap> taps;           // heaviest first
  Value value;
  bool missing = false;
  bool out_of_bounds = false;
};

// Where a NaN or an infinity began.
struct NotFinite {
  Place place;
  uint32_t lane = 0;
  bool nan = false;                 // what began there; else an infinity
  std::optional<uint32_t> read;     // it came in through this one of Outcome::reads, and was not made here
  std::vector<Value> operands;      // of the instruction that made it
  std::optional<Place> became_nan;  // where an infinity later turned into a NaN
};

struct Output {
  std::string name;
  std::optional<uint32_t> location;
  uint32_t component = 0;
  uint32_t index = 0;  // 1 for the second source of blending
  std::optional<uint32_t> built_in;
  Value value;
  bool written = false;  // any of it
  Place place;           // of the last store
  Dependencies dependencies;
  std::optional<NotFinite> not_finite;
};

struct Store {
  enum class To : uint8_t { image, buffer, address };

  To to = To::buffer;
  Place place;
  std::string name;
  Descriptor descriptor;
  uint64_t buffer = 0;
  uint64_t offset = 0;  // from the start of that buffer
  uint64_t address = 0;
  TexelPlace texel;
  Value value;
  // For a buffer, where each scalar of `value` went, as padding and row-major matrices scatter them.
  struct Scalar {
    uint64_t offset = 0;  // from the start of the buffer
    uint32_t size = 0;
    uint64_t raw = 0;
    Number number = Number::uint;
  };
  std::vector<Scalar> scalars;
  bool atomic = false;
  bool out_of_bounds = false;  // so it was dropped
  bool overwritten = false;    // later, in part or whole, by a lane that was run
  Dependencies dependencies;
  std::optional<NotFinite> not_finite;
};

// The cause of a doubt in an output, a store or the decision to discard. Each is given once.
struct Caveat {
  Doubts doubt;
  Place place;
  std::string text;
};

struct Outcome {
  // A long trace keeps its start and its end: `omitted_steps` are left out before trace[omitted_at].
  std::vector<Step> trace;
  uint64_t omitted_steps = 0;
  size_t omitted_at = 0;
  bool has_lines = false;
  std::vector<Change> variables;  // the last value of each name in the trace, omitted steps included

  std::vector<Output> outputs;
  std::vector<Store> stores;  // the chosen lane's, in order
  uint64_t omitted_stores = 0;
  // In order: the chosen lane's, and those of other lanes that its results depend on.
  std::vector<Read> reads;
  bool reads_complete = true;  // else `reads` and the dependencies lack some

  bool discarded = false;  // killed, terminated or demoted
  bool demoted = false;
  std::optional<Place> discarded_at;
  Dependencies discard_dependencies;
  Doubts discard_doubts;

  // The earliest among the outputs and stores.
  std::optional<NotFinite> not_finite;
  // With Invocation::any_lane_not_finite: the first lane that stored a NaN or an infinity, and where that began.
  std::optional<uint32_t> not_finite_lane;
  std::vector<Caveat> caveats;
  uint64_t instructions = 0;  // run by all lanes together
};

struct Invocation {
  // 0 for a vertex. In a quad, x % 2 + 2 * (y % 2). In a workgroup, the local invocation index.
  uint32_t lane = 0;
  std::array<bool, 4> helpers{};  // the lanes of the quad that the primitive does not cover
  std::array<uint32_t, 3> workgroup{};
  std::array<uint32_t, 3> workgroups{1, 1, 1};
  uint32_t subgroup_size = 32;
  // Whether plain dFdx and dFdy differ between the rows and columns of a quad, which is the device's choice.
  bool fine_derivatives = false;
  // With 0, arithmetic is correctly rounded and filtering is Vulkan's ideal. Any other number seeds errors of the size
  // that Vulkan allows a device, so the spread of a few such runs shows how far a right answer can be from this one.
  uint32_t variation = 0;

  uint64_t most_instructions = 50'000'000;  // of all lanes together
  size_t most_steps = 2000;                 // of the trace; 0 for none
  size_t most_reads = 4096;
  size_t most_stores = 1024;
  // If not empty, the trace has only the steps that change these variables.
  std::vector<std::string> watch;
  bool every_instruction = false;  // a step for each, with its result, even where there are lines
  bool any_lane_not_finite = false;
};

struct Module;

// One entry point, specialised and ready to be run any number of times.
class Program {
 public:
  // `stage` is vertex, fragment or compute. The specialisation is as spirv::Specialization.
  static Result<Program> load(ByteView code, std::string_view stage, std::string_view entry_point,
                              const std::map<uint32_t, Bytes>& specialization);

  [[nodiscard]] std::array<uint32_t, 3> workgroup_size() const;
  // Fails at an instruction that is not supported, which it names, and at the limit of instructions.
  [[nodiscard]] Result<Outcome> run(const Invocation& invocation, Host& host) const;

 private:
  explicit Program(std::shared_ptr<const Module> module) : module_(std::move(module)) {}

  std::shared_ptr<const Module> module_;
};

}  // namespace gpuwhy::interpreter
