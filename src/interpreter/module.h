#pragma once

// A module made ready to run. Every value is a row of cells, one for each scalar, at a place that is fixed when
// loading: Vulkan forbids recursion, so nothing needs a stack. Nothing is validated. Instead an unknown id is a value
// of no type, and a cell past a value's end reads as zero, so a damaged module computes nonsense but stays in bounds.

#include <deque>
#include <mutex>

#include "interpreter/interpreter.h"
#include "interpreter/numbers.h"
#include "spirv/shader.h"

namespace gpuwhy::interpreter {

using spirv::Id;
using spv::Op;

// What a value follows from: a node of Provenance.
using Source = uint32_t;
constexpr Source never_written = 8;
constexpr Source left_undefined = 9;
constexpr Source lost_read = 10;  // one that there was no room to note

struct Cell {
  uint64_t bits = 0;
  Source source = 0;
  uint32_t origin = 0;  // of a NaN or an infinity: an index of Provenance::origins
};

// For one value, and for all the values and variables of one lane.
constexpr uint32_t most_cells = 1 << 21;

// How matrices lie in memory, which the structure around them says.
struct Layout {
  uint32_t matrix_stride = 0;
  bool row_major = false;
  uint32_t component_stride = 0;  // in a column of a row-major matrix
};

struct Decorations {
  std::optional<uint32_t> location;
  std::optional<uint32_t> built_in;
  uint32_t component = 0;
  uint32_t index = 0;
  uint32_t set = 0;
  uint32_t binding = 0;
  uint32_t offset = 0;
  uint32_t array_stride = 0;
  Layout layout;
  bool block = false;
  bool relaxed = false;
  bool per_vertex = false;
};

struct Type;

struct Member {
  const Type* type = nullptr;
  uint32_t first_cell = 0;
  std::string name;
  Decorations decorations;
};

struct Type {
  enum class Kind : uint8_t { opaque, scalar, vector, matrix, array, structure, pointer, image, sampled_image };

  Kind kind = Kind::opaque;
  Number number = Number::uint;  // with `bits`, of a scalar or of the scalars in a vector or matrix
  uint32_t bits = 32;
  uint32_t cells = 1;  // more than most_cells for what cannot be held, such as a runtime array
  uint32_t count = 0;  // of components, columns or elements; 0 for a runtime array
  uint32_t stride = 0;
  uint32_t depth = 0;
  const Type* element = nullptr;  // also what a pointer points to, and a sampled image's image
  std::vector<Member> members;
  bool block = false;
  bool of_descriptors = false;  // an array of blocks, images or samplers
  spv::StorageClass storage = spv::StorageClass::Function;
  spv::Dim dimension = spv::Dim::Dim2D;
  bool arrayed = false;
  spv::ImageFormat format = spv::ImageFormat::Unknown;
  std::string name;
  std::string unsupported;  // what it holds that cannot be computed with

  [[nodiscard]] bool is_address() const {
    return kind == Kind::pointer && storage == spv::StorageClass::PhysicalStorageBuffer;
  }
  [[nodiscard]] bool has_elements() const {
    return kind == Kind::vector || kind == Kind::matrix || kind == Kind::array;
  }
  [[nodiscard]] bool is_real() const { return number == Number::real; }
};

// One scalar of an input or output.
struct Varying {
  InputRequest request;
  std::optional<uint32_t> built_in;
  uint32_t element = 0;  // of the built-in
};

// A pointer is two cells: a variable's index with a descriptor's element above it, then an offset. The offset counts
// bytes where decorations give the layout, and otherwise cells. An image or sampler is the first of those cells.
struct Variable {
  Id id = 0;
  const Type* type = nullptr;  // of its contents
  spv::StorageClass storage = spv::StorageClass::Function;
  Decorations decorations;
  uint32_t slot = 0;  // among a lane's cells, or the workgroup's
  Id initializer = 0;
  bool starts_null = false;
  bool laid_out = false;
  bool in_interface = false;
  std::vector<Varying> varyings;  // for each cell

  [[nodiscard]] bool holds(uint64_t first, uint64_t count) const {
    return first <= type->cells && count <= type->cells - first;
  }
  [[nodiscard]] bool is_in_lane() const {
    using enum spv::StorageClass;
    return storage == Function || storage == Private || storage == Output;
  }
  [[nodiscard]] bool is_bound() const {
    using enum spv::StorageClass;
    return storage == Uniform || storage == StorageBuffer || storage == UniformConstant;
  }
};

// How the source would spell what a pointer points to.
struct Path {
  static constexpr char index_mark = '\1';
  static constexpr size_t most_indices = 4;

  Id root = 0;
  std::string pattern;  // with a mark for each of `indices`
  std::vector<Id> indices;
  Layout layout;
};

// All that is known of an id.
struct Definition {
  const Type* type = nullptr;      // of a value
  const Type* declared = nullptr;  // if the id is a type
  uint32_t slot = 0;
  bool constant = false;           // so `slot` is among the module's constants, and not a lane's cells
  std::optional<uint32_t> start;   // of a block or function, in Module::code
  std::vector<uint32_t> incoming;  // a block's phis or a function's parameters, in Module::code
  std::string name;
  Path path;
};

struct Position {
  uint32_t line = 0;
  uint32_t inlined = 0;  // the depth of calls that the compiler removed
  std::string_view file;
  std::string_view function;
};

struct Code {
  Op op = Op::OpNop;
  uint32_t extended = 0;  // its number in GLSL.std.450
  Id result = 0;
  const Type* type = nullptr;
  uint32_t slot = 0;  // a phi's is followed by as many cells again, where a branch leaves its next value
  std::span<const uint32_t> arguments;  // after the result, and after an extended instruction's number
  Id block = 0;
  uint32_t index = 0;
  bool relaxed = false;
  bool meets = false;  // it needs other lanes to arrive
  // Of a selection: whether a way through it leaves by a break, continue or return, and the small variables it stores.
  bool escapes = false;
  std::vector<uint32_t> stored;
  Position position;
  std::string label;        // for a DebugValue, which is kept as an OpNop of its value: the variable's name
  std::string unsupported;  // why it cannot run

  uint32_t operator[](size_t at) const { return at < arguments.size() ? arguments[at] : 0; }
};

struct Operand {
  const Cell* cells = nullptr;
  uint32_t size = 0;
  const Type* type = nullptr;

  Cell operator[](uint64_t at) const { return at < size ? cells[at] : Cell{}; }
  // A scalar stands for a vector of itself.
  [[nodiscard]] Cell spread(uint64_t at) const { return (*this)[size == 1 ? 0 : at]; }
  [[nodiscard]] uint64_t uint(uint64_t at = 0) const { return spread(at).bits; }
  [[nodiscard]] int64_t sint(uint64_t at = 0) const { return sign_extended(uint(at), type->bits); }
  [[nodiscard]] double real(uint64_t at = 0) const { return to_real(uint(at), type->bits); }
  [[nodiscard]] std::span<const Cell> all() const { return {cells, size}; }
};

inline void copy_cells(const Operand& from, std::span<Cell> to, uint64_t first = 0) {
  for (size_t i = 0; i < to.size(); ++i) to[i] = from[first + i];
}

enum class Stage : uint8_t { vertex, fragment, compute };

// The lanes that must run together.
enum class Company : uint8_t { alone, subgroup, workgroup };

struct Module {
  explicit Module(spirv::Shader from) : shader(std::move(from)) {}

  [[nodiscard]] const Definition& operator[](Id id) const {
    return definitions[id < definition_of.size() ? definition_of[id] : 0];
  }
  [[nodiscard]] Operand operand(Id id, const Cell* lane) const {
    const Definition& found = (*this)[id];
    if (found.type == &no_type || (!found.constant && lane == nullptr)) return {.type = &no_type};
    return {.cells = (found.constant ? constants.data() : lane) + found.slot,
            .size = found.type->cells,
            .type = found.type};
  }
  [[nodiscard]] const Type& pointee(Id pointer) const {
    const Type& type = *(*this)[pointer].type;
    return type.kind == Type::Kind::pointer ? *type.element : no_type;
  }
  // The first variable stands for any that is unknown.
  [[nodiscard]] const Variable& variable(uint64_t handle) const {
    const auto index = static_cast<uint32_t>(handle);
    return variables[index < variables.size() ? index : 0];
  }
  [[nodiscard]] Place place(const Code& at, bool with_instruction = true) const;
  [[nodiscard]] std::string spelled(Id id) const;

  spirv::Shader shader;
  Stage stage = Stage::vertex;
  Type no_type;
  std::deque<Type> types;
  std::vector<uint32_t> definition_of;
  std::vector<Definition> definitions;
  std::vector<Cell> constants;
  std::vector<Variable> variables;
  std::vector<Code> code;  // of the functions that the entry point can reach
  uint32_t lane_cells = 0;
  uint32_t shared_cells = 0;
  std::array<uint32_t, 3> workgroup_size{1, 1, 1};
  Company company = Company::alone;
  bool has_lines = false;
  bool may_discard = false;
  bool shared_starts_zero = false;  // of shared memory with a layout, which all its variables alias
  bool square_quads = false;        // a compute shader's quads are 2 by 2, and not 4 in a row
  uint32_t flushed_widths = 0;      // the sum of the float widths whose denormals must become zero

  mutable std::once_flag disassembled;
  mutable std::vector<std::string> disassembly;
};

Result<std::shared_ptr<const Module>> load_module(spirv::Shader shader, Stage stage);

bool takes_derivatives(Op op);
bool is_subgroup_operation(Op op);
bool is_atomic(Op op);
std::string name_of(Op op);

}  // namespace gpuwhy::interpreter
