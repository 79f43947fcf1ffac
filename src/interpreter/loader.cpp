// Makes a Module of SPIR-V.

#include <set>

#include "interpreter/calculator.h"
#include "interpreter/debug_info.h"
#include "spirv/types.h"

namespace gpuwhy::interpreter {
namespace {

using spirv::damaged;
using spirv::Instruction;
using spv::StorageClass;
using Kind = Type::Kind;

constexpr Id most_ids = 1 << 22;  // SPIR-V's own limit
constexpr uint32_t most_depth = 64;
constexpr uint32_t most_varyings = 1024;
constexpr uint32_t most_lanes = 2048;
constexpr size_t longest_name = 200;
constexpr size_t longest_survey = 2048;
constexpr size_t most_surveyed = 16;
constexpr uint32_t whole_type = ~0U;

struct Shape {
  bool has_result = false;
  bool has_type = false;

  explicit Shape(Op op) { spv::HasResultAndType(op, &has_result, &has_type); }
  [[nodiscard]] Id result(const Instruction& instruction) const {
    return has_result ? instruction[has_type ? 1 : 0] : 0;
  }
};

uint32_t limited(uint64_t cells) {
  return std::clamp<uint64_t>(cells, 1, most_cells + 1);
}

std::unexpected<Error> too_large() {
  return fail("the shader holds more than {} scalars in its values and variables; debug a shader with smaller arrays",
              most_cells);
}

void decorate(Decorations& to, spv::Decoration decoration, uint32_t value) {
  switch (decoration) {
    case spv::Decoration::Location: to.location = value; break;
    case spv::Decoration::BuiltIn: to.built_in = value; break;
    case spv::Decoration::Component: to.component = value; break;
    case spv::Decoration::Index: to.index = value; break;
    case spv::Decoration::DescriptorSet: to.set = value; break;
    case spv::Decoration::Binding: to.binding = value; break;
    case spv::Decoration::Offset: to.offset = value; break;
    case spv::Decoration::ArrayStride: to.array_stride = value; break;
    case spv::Decoration::MatrixStride: to.layout.matrix_stride = value; break;
    case spv::Decoration::RowMajor: to.layout.row_major = true; break;
    case spv::Decoration::Block:
    case spv::Decoration::BufferBlock: to.block = true; break;
    case spv::Decoration::RelaxedPrecision: to.relaxed = true; break;
    case spv::Decoration::PerVertexKHR: to.per_vertex = true; break;
    default: break;
  }
}

// Gives each scalar of an input or output its location, and moves `next` past them.
void add_varyings(const Type& type, const Decorations& decorations, Varying& next, std::vector<Varying>& into) {
  if (decorations.location) next.request.location = *decorations.location;
  if (decorations.built_in) {
    next.built_in = decorations.built_in;
    next.element = 0;
  }
  if (type.kind == Kind::structure) {
    for (const Member& member : type.members) add_varyings(*member.type, member.decorations, next, into);
  } else if (type.kind == Kind::array || type.kind == Kind::matrix) {
    const Varying first = next;
    for (uint32_t i = 0; i < type.count; ++i) {
      if (decorations.per_vertex) {
        next = first;
        next.request.vertex = i;
      }
      add_varyings(*type.element, {.component = decorations.component}, next, into);
    }
  } else {
    uint32_t component = decorations.component;
    for (uint32_t i = 0; i < type.cells; ++i, ++next.element, component += type.bits == 64 ? 2 : 1) {
      if (component >= 4) {
        component = 0;
        ++next.request.location;
      }
      into.push_back(next);
      into.back().request.component = component;
      into.back().request.number = type.number;
      into.back().request.bits = type.bits;
    }
    ++next.request.location;
  }
}

class Loader {
 public:
  explicit Loader(Module& module)
      : module_(module),
        binary_(module.shader.binary()),
        debug_(module.shader),
        calculator_(module, scratch_, Variation(0)) {}

  Result<void> load() {
    TRY(index());
    const std::set<Id> reached = reachable_functions();
    Id function = 0;
    uint32_t index = 0;
    for (const Instruction& instruction : binary_.instructions()) {
      debug_.advance(instruction);
      if (instruction.op == Op::OpFunction) function = instruction[1];
      if (function == 0) {
        TRY(declare(instruction));
      } else if (reached.contains(function)) {
        TRY(translate(instruction, function, index));
      }
      if (instruction.op == Op::OpFunctionEnd) function = 0;
      ++index;
    }
    if (function != 0 || !module_[module_.shader.function()].start) return damaged("a function has no end");
    // So that no block can run past the end.
    module_.code.push_back({.op = Op::OpFunctionEnd, .type = &module_.no_type});
    for (size_t at = 0; at < module_.code.size(); ++at)
      if (module_.code[at].op == Op::OpSelectionMerge) survey_selection(at);
    return apply_modes();
  }

 private:
  Definition& definition(Id id) {
    return id < module_.definition_of.size() && module_.definition_of[id] != 0
               ? module_.definitions[module_.definition_of[id]]
               : unknown_;
  }
  [[nodiscard]] const Type* type_of(Id id) const { return module_[id].declared; }
  [[nodiscard]] Decorations decorations(Id id, uint32_t member = whole_type) const {
    const auto found = decorations_.find({id, member});
    return found == decorations_.end() ? Decorations{} : found->second;
  }
  [[nodiscard]] uint64_t constant(Id id) const { return module_.operand(id, nullptr).uint(); }

  Result<void> index() {
    const Definition blank{.type = &module_.no_type, .declared = &module_.no_type};
    unknown_ = blank;
    module_.no_type.name = "void";
    module_.definitions.push_back(blank);
    module_.variables.push_back({.type = &module_.no_type, .storage = StorageClass::Generic});
    for (const Instruction& instruction : binary_.instructions()) {
      if (instruction.op == Op::OpDecorate) {
        decorate(decorations_[{instruction[0], whole_type}], instruction.as<spv::Decoration>(1), instruction[2]);
      } else if (instruction.op == Op::OpMemberDecorate) {
        decorate(decorations_[{instruction[0], instruction[1]}], instruction.as<spv::Decoration>(2), instruction[3]);
      } else if (instruction.op == Op::OpDecorationGroup) {
        return fail("the interpreter does not support OpDecorationGroup; run `spirv-opt --flatten-decorations` on it");
      }
      const Shape shape(instruction.op);
      if (!shape.has_result) continue;
      const Id id = shape.result(instruction);
      if (id == 0 || id >= most_ids) return damaged(std::format("{} is not a possible id", id));
      if (id >= module_.definition_of.size()) module_.definition_of.resize(id + 1);
      if (module_.definition_of[id] != 0) return damaged(std::format("%{} is defined twice", id));
      module_.definition_of[id] = module_.definitions.size();
      module_.definitions.push_back(blank);
      module_.definitions.back().name = debug_.name(id).substr(0, longest_name);
    }
    return {};
  }

  [[nodiscard]] std::set<Id> reachable_functions() const {
    std::map<Id, std::vector<Id>> calls;
    Id function = 0;
    for (const Instruction& instruction : binary_.instructions()) {
      if (instruction.op == Op::OpFunction) function = instruction[1];
      if (instruction.op == Op::OpFunctionCall) calls[function].push_back(instruction[2]);
    }
    std::set<Id> reached;
    for (std::vector<Id> open{module_.shader.function()}; !open.empty();) {
      function = open.back();
      open.pop_back();
      if (reached.insert(function).second) open.insert(open.end(), calls[function].begin(), calls[function].end());
    }
    return reached;
  }

  Result<void> declare(const Instruction& instruction) {
    const Shape shape(instruction.op);
    if (instruction.op == Op::OpTypeForwardPointer) {
      forward_[instruction[0]] = &module_.types.emplace_back(pointer_type(instruction.as<StorageClass>(1), 0));
      definition(instruction[0]).declared = forward_[instruction[0]];
    } else if (instruction.op == Op::OpVariable) {
      return declare_variable(instruction);
    } else if (instruction.op == Op::OpUntypedVariableKHR) {
      return fail("the interpreter does not support OpUntypedVariableKHR; compile the shader with typed pointers");
    } else if (shape.has_result && !shape.has_type && name_of(instruction.op).starts_with("OpType")) {
      return declare_type(instruction);
    } else if (shape.has_type && instruction.op != Op::OpExtInst && instruction.op != Op::OpExtInstWithForwardRefsKHR) {
      return declare_constant(instruction);
    }
    return {};
  }

  [[nodiscard]] Type pointer_type(StorageClass storage, Id to) const {
    Type type{.kind = Kind::pointer, .bits = 64, .element = type_of(to), .storage = storage};
    type.cells = type.is_address() ? 1 : storage == StorageClass::Image ? 5 : 2;
    type.name = type.element->name + "*";
    return type;
  }

  Result<void> declare_type(const Instruction& instruction) {
    const Id id = instruction[0];
    const Type* inner = type_of(instruction[1]);
    Type type{.name = spirv::type_name(binary_, module_.shader.annotations(), id)};
    const auto repeat = [&](Kind kind, uint64_t count) {
      type.kind = kind;
      type.element = inner;
      type.count = std::min<uint64_t>(count, UINT32_MAX);
      type.cells = count == 0 ? most_cells + 1 : limited(uint64_t{type.count} * inner->cells);
      type.depth = inner->depth + 1;
      type.unsupported = inner->unsupported;
      type.of_descriptors = inner->of_descriptors || inner->block || inner->kind == Kind::image ||
                            inner->kind == Kind::sampled_image || inner->kind == Kind::opaque;
      if (kind == Kind::array) return;
      type.number = inner->number;
      type.bits = inner->bits;
    };
    switch (instruction.op) {
      case Op::OpTypeVoid:
      case Op::OpTypeFunction: type.name = "void"; break;
      case Op::OpTypeSampler: type.name = "sampler"; break;
      case Op::OpTypeBool:
        type.kind = Kind::scalar;
        type.number = Number::boolean;
        break;
      case Op::OpTypeInt:
      case Op::OpTypeFloat: {
        const bool real = instruction.op == Op::OpTypeFloat;
        const uint32_t bits = instruction[1];
        if (!std::has_single_bit(bits) || bits < (real ? 16 : 8) || bits > 64 ||
            (real && instruction.operands.size() > 2)) {
          type.unsupported = std::format("{} of {} bits in this encoding", name_of(instruction.op), bits);
          break;
        }
        type.kind = Kind::scalar;
        type.number = real ? Number::real : instruction[2] != 0 ? Number::sint : Number::uint;
        type.bits = bits;
        break;
      }
      case Op::OpTypeVector:
      case Op::OpTypeMatrix: {
        const bool vector = instruction.op == Op::OpTypeVector;
        if (instruction[2] < 2 || instruction[2] > 16 ||
            (inner->unsupported.empty() && inner->kind != (vector ? Kind::scalar : Kind::vector)))
          return damaged(std::format("%{} is not a possible vector or matrix", id));
        repeat(vector ? Kind::vector : Kind::matrix, instruction[2]);
        break;
      }
      case Op::OpTypeArray:
      case Op::OpTypeRuntimeArray: {
        const bool sized = instruction.op == Op::OpTypeArray;
        repeat(Kind::array, sized ? constant(instruction[2]) : 0);
        type.name = inner->name;
        type.name.insert(std::min(type.name.find('['), type.name.size()),
                         sized ? std::format("[{}]", type.count) : "[]");
        break;
      }
      case Op::OpTypeStruct: add_members(type, instruction); break;
      case Op::OpTypePointer: type = pointer_type(instruction.as<StorageClass>(1), instruction[2]); break;
      case Op::OpTypeImage:
        type = {.kind = Kind::image,
                .element = inner,
                .dimension = instruction.as<spv::Dim>(2),
                .arrayed = instruction[4] != 0,
                .format = instruction.as<spv::ImageFormat>(7),
                .name = "image"};
        if (inner->bits == 64) type.unsupported = "an image of 64-bit texels";
        break;
      case Op::OpTypeSampledImage:
        type = {.kind = Kind::sampled_image, .cells = 2, .element = inner, .name = "sampled image"};
        type.unsupported = inner->unsupported;
        break;
      case Op::OpTypeAccelerationStructureKHR:
      case Op::OpTypeRayQueryKHR: break;  // the instructions that use them are refused, which says more
      default: type.unsupported = name_of(instruction.op); break;
    }
    if (type.depth > most_depth) return damaged(std::format("types are nested more than {} deep", most_depth));
    type.name.resize(std::min(type.name.size(), longest_name));
    type.stride = decorations(id).array_stride;
    type.block = decorations(id).block;

    if (const auto forward = forward_.find(id); forward != forward_.end()) {
      if (type.kind != Kind::pointer || type.storage != forward->second->storage)
        return damaged(std::format("%{} is not the pointer that was announced", id));
      *forward->second = std::move(type);
    } else {
      definition(id).declared = &module_.types.emplace_back(std::move(type));
    }
    return {};
  }

  void add_members(Type& type, const Instruction& instruction) {
    type.kind = Kind::structure;
    uint64_t cells = 0;
    for (const Id member_type : instruction.from(1)) {
      const auto index = static_cast<uint32_t>(type.members.size());
      const std::string_view name = module_.shader.annotations().of_member(instruction[0], index).name;
      const Type* inner = type_of(member_type);
      type.members.push_back({.type = inner,
                              .first_cell = static_cast<uint32_t>(std::min<uint64_t>(cells, most_cells)),
                              .name = name.empty() ? std::format("_{}", index) : std::string(name),
                              .decorations = decorations(instruction[0], index)});
      cells += inner->cells;
      type.depth = std::max(type.depth, inner->depth + 1);
      if (!inner->unsupported.empty()) type.unsupported = inner->unsupported;
    }
    type.cells = limited(cells);
  }

  Result<std::span<Cell>> add_constant(Id id, const Type* type) {
    const size_t slot = module_.constants.size();
    if (slot + type->cells > most_cells) return too_large();
    module_.constants.resize(slot + type->cells);
    Definition& defined = definition(id);
    defined.type = type;
    defined.slot = slot;
    defined.constant = true;
    return std::span(module_.constants).subspan(slot);
  }

  Result<uint32_t> add_lane_cells(uint32_t count) {
    if (module_.lane_cells + count > most_cells) return too_large();
    return std::exchange(module_.lane_cells, module_.lane_cells + count);
  }

  Result<void> declare_constant(const Instruction& instruction) {
    const Type* type = type_of(instruction[0]);
    const std::span<Cell> cells = TRY(add_constant(instruction[1], type));
    Code code{.op = instruction.op, .type = type, .arguments = instruction.from(2)};
    switch (instruction.op) {
      case Op::OpConstantNull:
      case Op::OpConstantFalse: return {};
      case Op::OpConstantTrue: cells[0].bits = 1; return {};
      case Op::OpConstant:
        cells[0].bits = (uint64_t{instruction[3]} << 32 | instruction[2]) & low_bits(type->bits);
        return {};
      case Op::OpSpecConstantTrue:
      case Op::OpSpecConstantFalse: cells[0].bits = module_.shader.bits_of(instruction) != 0; return {};
      case Op::OpSpecConstant: cells[0].bits = module_.shader.bits_of(instruction) & low_bits(type->bits); return {};
      case Op::OpConstantComposite:
      case Op::OpSpecConstantComposite: code.op = Op::OpCompositeConstruct; break;
      case Op::OpConstantCompositeReplicateEXT:
      case Op::OpSpecConstantCompositeReplicateEXT: code.op = Op::OpCompositeConstructReplicateEXT; break;
      case Op::OpSpecConstantOp:
        code.op = static_cast<Op>(instruction[2] & spv::OpCodeMask);
        code.arguments = instruction.from(3);
        break;
      default: break;
    }
    if (!calculator_.run(code, 0, nullptr, cells))
      return fail("the interpreter does not support {} in a constant; read the shader with `shader`", name_of(code.op));
    for (Cell& cell : cells) cell = {.bits = cell.bits, .source = cell.source != 0 ? left_undefined : 0};
    return {};
  }

  Result<void> declare_variable(const Instruction& instruction) {
    const Id id = instruction[1];
    const Type* pointer = type_of(instruction[0]);
    if (pointer->kind != Kind::pointer) return damaged(std::format("the variable %{} is not a pointer", id));
    Variable variable{.id = id,
                      .type = pointer->element,
                      .storage = instruction.as<StorageClass>(2),
                      .decorations = decorations(id),
                      .initializer = instruction[3],
                      .starts_null = binary_.definition(instruction[3]).op == Op::OpConstantNull};
    const StorageClass storage = variable.storage;
    const uint32_t cells = variable.type->cells;
    variable.laid_out = storage == StorageClass::Uniform || storage == StorageClass::StorageBuffer ||
                        storage == StorageClass::PushConstant ||
                        (storage == StorageClass::Workgroup && variable.type->block);
    module_.shared_starts_zero |= storage == StorageClass::Workgroup && variable.laid_out && variable.initializer != 0;
    if (variable.is_in_lane()) {
      variable.slot = TRY(add_lane_cells(cells));
    } else if (storage == StorageClass::Workgroup && !variable.laid_out) {
      if (module_.shared_cells + cells > most_cells) return too_large();
      variable.slot = std::exchange(module_.shared_cells, module_.shared_cells + cells);
    }
    if ((storage == StorageClass::Input || storage == StorageClass::Output) && cells <= most_varyings) {
      Varying next;
      add_varyings(*variable.type, variable.decorations, next, variable.varyings);
    }

    TRY(add_constant(id, pointer))[0].bits = module_.variables.size();
    // The members of a block without a name go by their own.
    Definition& defined = definition(id);
    const bool anonymous = defined.name.empty() && variable.type->block && !variable.type->members.empty() &&
                           variable.type->members[0].name != "_0";
    defined.path = {.root = id, .pattern = anonymous ? "" : module_.spelled(id)};
    module_.variables.push_back(std::move(variable));
    return {};
  }

  Result<void> translate(const Instruction& instruction, Id function, uint32_t index) {
    const Shape shape(instruction.op);
    const auto here = static_cast<uint32_t>(module_.code.size());
    Code code{.op = instruction.op,
              .result = shape.result(instruction),
              .type = shape.has_type ? type_of(instruction[0]) : &module_.no_type,
              .arguments = instruction.from(size_t{shape.has_result} + size_t{shape.has_type}),
              .block = block_,
              .index = index,
              .position = debug_.position()};
    switch (instruction.op) {
      case Op::OpLine:
      case Op::OpNoLine:
      case Op::OpNop: return {};
      case Op::OpLabel: block_ = code.result; [[fallthrough]];
      case Op::OpFunction: definition(code.result).start = here; return {};
      case Op::OpVariable:
        TRY(declare_variable(instruction));
        code.arguments = instruction.from(1);
        code.result = 0;
        code.type = &module_.no_type;
        break;
      case Op::OpFunctionParameter: definition(function).incoming.push_back(here); break;
      case Op::OpPhi: definition(block_).incoming.push_back(here); break;
      case Op::OpExtInst:
      case Op::OpExtInstWithForwardRefsKHR: {
        const std::string_view set = binary_.definition(instruction[2]).string_at(1);
        code.extended = instruction[3];
        code.arguments = instruction.from(4);
        if (auto assigned = debug_.assignment(instruction)) {
          code.op = Op::OpNop;
          code.result = 0;
          code.arguments = instruction.from(5);
          code.label = std::move(assigned->name);
        } else if (set.starts_with("NonSemantic.") || set.contains("DebugInfo")) {
          return {};
        } else if (set != "GLSL.std.450") {
          const bool plain = std::ranges::all_of(set, [](char letter) { return letter >= ' '; });
          code.unsupported = std::format("instruction {} of {}", code.extended, plain ? set : "an unknown set");
        }
        break;
      }
      default: break;
    }

    if (!code.type->unsupported.empty()) code.unsupported = code.type->unsupported;
    if (code.result != 0) {
      code.slot = TRY(add_lane_cells(code.type->cells * (code.op == Op::OpPhi ? 2 : 1)));
      code.relaxed = decorations(code.result).relaxed;
      Definition& defined = definition(code.result);
      defined.type = code.type;
      defined.slot = code.slot;
      if (code.type->kind == Kind::pointer) defined.path = path_of(code);
    }
    module_.has_lines |= code.position.line != 0;
    module_.may_discard |=
        code.op == Op::OpKill || code.op == Op::OpTerminateInvocation || code.op == Op::OpDemoteToHelperInvocation;
    code.meets = takes_derivatives(code.op) || is_subgroup_operation(code.op) || code.op == Op::OpControlBarrier;
    note_company(code);
    module_.code.push_back(std::move(code));
    return {};
  }

  // Takes the code between the header and the merge block for the selection's, which is how compilers lay it out.
  void survey_selection(size_t at) {
    Code& opener = module_.code[at];
    const size_t merge = module_[opener[0]].start.value_or(0);
    const auto is_outside = [&](Id block) {
      const size_t start = module_[block].start.value_or(0);
      return start <= at || start > merge;
    };
    for (size_t inner = at + 1; inner < std::min(merge, at + longest_survey); ++inner) {
      const Code& code = module_.code[inner];
      opener.escapes |= code.op == Op::OpReturn || code.op == Op::OpReturnValue ||
                        (code.op == Op::OpBranch && is_outside(code[0])) ||
                        (code.op == Op::OpBranchConditional && (is_outside(code[1]) || is_outside(code[2])));
      const Id root = module_[code[0]].path.root;
      if (code.op != Op::OpStore || !module_[root].constant || opener.stored.size() >= most_surveyed) continue;
      const auto index = static_cast<uint32_t>(module_.operand(root, nullptr)[0].bits);
      const Variable& variable = module_.variable(index);
      if (variable.is_in_lane() && variable.type->cells <= most_surveyed &&
          !std::ranges::contains(opener.stored, index))
        opener.stored.push_back(index);
    }
  }

  void note_company(const Code& code) {
    Company needed = code.meets ? Company::subgroup : Company::alone;
    if (code.op == Op::OpControlBarrier || is_atomic(code.op)) needed = Company::workgroup;
    if (code.op == Op::OpLoad || code.op == Op::OpCopyMemory)
      if (module_[code[code.op == Op::OpLoad ? 0 : 1]].type->storage == StorageClass::Workgroup)
        needed = Company::workgroup;
    if (needed == Company::workgroup && module_.stage != Stage::compute) return;
    module_.company = std::max(module_.company, needed);
  }

  [[nodiscard]] Path path_of(const Code& code) const {
    Path path = module_[code[0]].path;
    switch (code.op) {
      case Op::OpLoad:
        path.root = code.result;
        path.layout = {};
        return path;
      case Op::OpCopyObject:
      case Op::OpImageTexelPointer: return path;
      case Op::OpAccessChain:
      case Op::OpInBoundsAccessChain:
      case Op::OpPtrAccessChain:
      case Op::OpInBoundsPtrAccessChain: break;
      default: return {.root = code.result, .pattern = module_.spelled(code.result)};
    }

    const auto add_index = [&](Id index) {
      if (module_[index].constant) {
        path.pattern += std::format("[{}]", constant(index));
      } else if (path.indices.size() < Path::most_indices) {
        path.pattern += {'[', Path::index_mark, ']'};
        path.indices.push_back(index);
      } else {
        path.pattern += "[]";
      }
    };
    size_t at = 1;
    if (code.op == Op::OpPtrAccessChain || code.op == Op::OpInBoundsPtrAccessChain) add_index(code[at++]);
    for (const Type* type = &module_.pointee(code[0]); at < code.arguments.size(); ++at) {
      const uint64_t index = constant(code[at]);
      if (index < type->members.size()) {
        const Member& member = type->members[index];
        // WGSL's compilers wrap a buffer's own type in a block.
        const bool is_wrapped =
            type->block && type->members.size() == 1 && member.name == "_0" && !path.pattern.empty();
        if (!is_wrapped) path.pattern += (path.pattern.empty() ? "" : ".") + member.name;
        path.layout = member.decorations.layout;
        type = member.type;
      } else if (type->has_elements()) {
        if (type->kind == Kind::vector && module_[code[at]].constant && index < 4) {
          path.pattern += {'.', "xyzw"[index]};
        } else {
          add_index(code[at]);
        }
        if (type->kind == Kind::matrix && path.layout.row_major)
          path.layout.component_stride = path.layout.matrix_stride;
        type = type->element;
      }
    }
    path.pattern.resize(std::min(path.pattern.size(), longest_name));
    return path;
  }

  Result<void> apply_modes() {
    const Id entry = module_.shader.function();
    std::array<uint64_t, 3> size{1, 1, 1};
    for (const Instruction& instruction : binary_.instructions()) {
      if (instruction.op == Op::OpEntryPoint && instruction[1] == entry) {
        for (const Id id : instruction.from(3 + instruction.string_at(2).size() / 4))
          if (binary_.definition(id).op == Op::OpVariable && constant(id) < module_.variables.size())
            module_.variables[constant(id)].in_interface = true;
      }
      if ((instruction.op != Op::OpExecutionMode && instruction.op != Op::OpExecutionModeId) || instruction[0] != entry)
        continue;
      switch (instruction.as<spv::ExecutionMode>(1)) {
        case spv::ExecutionMode::LocalSize: size = {instruction[2], instruction[3], instruction[4]}; break;
        case spv::ExecutionMode::LocalSizeId:
          size = {constant(instruction[2]), constant(instruction[3]), constant(instruction[4])};
          break;
        case spv::ExecutionMode::DenormFlushToZero: module_.flushed_widths |= instruction[2]; break;
        case spv::ExecutionMode::DerivativeGroupQuadsKHR: module_.square_quads = true; break;
        default: break;
      }
    }
    if (module_.stage != Stage::compute) return {};

    if (const Id id = module_.shader.annotations().workgroup_size(); module_[id].constant) {
      const Operand given = module_.operand(id, nullptr);
      size = {given[0].bits, given[1].bits, given[2].bits};
    }
    if (std::ranges::min(size) == 0 || std::ranges::max(size) > most_lanes || size[0] * size[1] * size[2] > most_lanes)
      return fail("a workgroup of {}x{}x{} is outside the interpreter's 1 to {} threads; check its specialisation",
                  size[0], size[1], size[2], most_lanes);
    std::ranges::copy(size, module_.workgroup_size.begin());
    return {};
  }

  Module& module_;
  const spirv::Binary& binary_;
  DebugInfo debug_;
  Provenance scratch_;
  Calculator calculator_;
  std::map<std::pair<Id, uint32_t>, Decorations> decorations_;
  std::map<Id, Type*> forward_;
  Definition unknown_;  // takes what a damaged module says of an id that it never defines
  Id block_ = 0;
};

}  // namespace

Result<std::shared_ptr<const Module>> load_module(spirv::Shader shader, Stage stage) {
  auto module = std::make_shared<Module>(std::move(shader));
  module->stage = stage;
  TRY(Loader(*module).load());
  return module;
}

}  // namespace gpuwhy::interpreter
