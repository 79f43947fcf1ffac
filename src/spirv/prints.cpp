#include "spirv/prints.h"

#include <algorithm>
#include <functional>
#include <map>
#include <ranges>

#include "spirv/editing.h"

namespace gpuwhy::spirv {
namespace {

using spv::Op;
using spv::StorageClass;
using Kind = PrintArgument::Kind;
using Words = std::vector<uint32_t>;

constexpr std::string_view printf_set = "NonSemantic.DebugPrintf";
constexpr std::string_view debug_set = "NonSemantic.Shader.DebugInfo.";  // then its version
constexpr uint32_t debug_line = 103;
constexpr uint32_t longest_vector = 4;

constexpr uint32_t word(auto value) {
  return static_cast<uint32_t>(value);
}

// The type of a value, or of its components.
Instruction scalar_type_of(const Binary& binary, Id value) {
  const Instruction type = binary.definition(binary.definition(value)[0]);
  return type.op == Op::OpTypeVector ? binary.definition(type[1]) : type;
}

PrintArgument argument_of(const Binary& binary, Id value) {
  const Instruction defined = binary.definition(value);
  if (defined.op == Op::OpString) return {.kind = Kind::text, .text = std::string(defined.string_at(1))};
  const Instruction type = binary.definition(defined[0]);
  const uint32_t components = type.op == Op::OpTypeVector ? type[2] : 1;
  if (components > longest_vector) return {};
  const Instruction scalar = scalar_type_of(binary, value);
  switch (scalar.op) {
    case Op::OpTypeBool: return {Kind::boolean, components};
    case Op::OpTypeInt: return {scalar[2] != 0 ? Kind::sint : Kind::uint, components, scalar[1] == 64};
    case Op::OpTypeFloat: return {Kind::real, components, scalar[1] == 64};
    case Op::OpTypePointer:
      return scalar.as<StorageClass>(1) == StorageClass::PhysicalStorageBuffer ? PrintArgument{Kind::address, 1, true}
                                                                               : PrintArgument{};
    default: return {};
  }
}

// A call stays in its block, and so needs no change to the shader's control flow: it becomes calls of two new
// functions, one that claims a record and one that stores a word. Each entry point first notes who it is.
class Rewriter {
 public:
  Rewriter(const Binary& binary, uint64_t address) : binary_(binary), address_(address), bound_(binary.words()[3]) {
    for (const Instruction& one : binary.instructions()) {
      switch (one.op) {
        case Op::OpTypeVoid:
        case Op::OpTypeBool:
        case Op::OpTypeInt:
        case Op::OpTypeFloat:
        case Op::OpTypeVector:
        case Op::OpTypeFunction: types_[{one.op, Words(one.from(1).begin(), one.from(1).end())}] = one[0]; break;
        case Op::OpMemoryModel: vulkan_model_ = one.as<spv::MemoryModel>(1) == spv::MemoryModel::Vulkan; break;
        case Op::OpDecorate:
          if (one.as<spv::Decoration>(1) == spv::Decoration::BuiltIn) built_ins_[one[0]] = one.as<spv::BuiltIn>(2);
          break;
        default: break;
      }
    }
    uint_ = type(Op::OpTypeInt, {32, 0});
    who_ = variable(StorageClass::Private, vector(4));
    claim_ = bound_++;
    put_ = bound_++;
  }

  Bytes rewrite(uint32_t site) {
    std::map<Id, Words> prologues;  // by function
    Words entry_points;
    for (const Instruction& one : binary_.instructions()) {
      if (one.op != Op::OpEntryPoint) continue;
      Words operands(one.operands.begin(), one.operands.end());
      note_invocation(one, operands);
      prologues[one[1]] = std::exchange(code_, {});
      append(entry_points, one.op, operands);
    }

    const std::span<const Instruction> all = binary_.instructions();
    const auto functions = std::ranges::find(all, Op::OpFunction, &Instruction::op);
    const Instruction* variables_end = nullptr;
    Id function = 0;
    for (auto at = functions; at != all.end(); ++at) {
      if (at->op == Op::OpFunction) {
        function = (*at)[1];
        variables_end = last_of_preamble({at, all.end()});
      }
      if (is_of_set(binary_, *at, printf_set)) {
        print(*at, site++);
      } else {
        append(code_, at->op, at->operands);
      }
      if (&*at == variables_end) std::ranges::copy(prologues[function], std::back_inserter(code_));
    }
    define_claim();
    define_put();
    return assembled({all.begin(), functions}, entry_points);
  }

 private:
  // A function's variables must come first in it.
  static const Instruction* last_of_preamble(std::span<const Instruction> function) {
    const Instruction* last = nullptr;
    for (const Instruction& one : function) {
      if (one.op == Op::OpFunctionEnd || (one.op == Op::OpLabel && last != nullptr)) break;
      if (one.op == Op::OpLabel || one.op == Op::OpVariable || one.op == Op::OpUntypedVariableKHR) last = &one;
    }
    return last;
  }

  Bytes assembled(std::span<const Instruction> head, const Words& entry_points) {
    Words out(binary_.words().begin(), binary_.words().begin() + header_words);
    out[3] = bound_;
    append(out, Op::OpCapability, std::array{word(spv::Capability::PhysicalStorageBufferAddresses)});
    const auto copy = [&](const Words& words) { std::ranges::copy(words, std::back_inserter(out)); };
    bool in_capabilities = true;
    bool in_types = false;
    for (const Instruction& one : head) {
      if (one.op != Op::OpCapability && std::exchange(in_capabilities, false))
        append(out, Op::OpExtension, string_words("SPV_KHR_physical_storage_buffer"));
      if (!precedes_types(one.op) && !std::exchange(in_types, true)) copy(annotations_);
      if (one.op == Op::OpMemoryModel) {
        append(out, one.op, std::array{word(spv::AddressingModel::PhysicalStorageBuffer64), one[1]});
        copy(entry_points);
      } else if (one.op != Op::OpEntryPoint) {
        append(out, one.op, one.operands);
      }
    }
    copy(globals_);
    copy(code_);
    return as_bytes(out);
  }

  Id type(Op op, Words operands) {
    const auto [entry, added] = types_.try_emplace({op, operands}, bound_);
    if (!added) return entry->second;
    operands.insert(operands.begin(), bound_++);
    append(globals_, op, operands);
    return entry->second;
  }
  Id vector(uint32_t components) { return type(Op::OpTypeVector, {uint_, components}); }
  Id bool_type() { return type(Op::OpTypeBool, {}); }
  Id float_type() { return type(Op::OpTypeFloat, {32}); }
  Id pointer(StorageClass storage, Id to) { return type(Op::OpTypePointer, {word(storage), to}); }

  Id constant(uint32_t value) {
    const auto [entry, added] = constants_.try_emplace(value, bound_);
    if (added) append(globals_, Op::OpConstant, std::array{uint_, bound_++, value});
    return entry->second;
  }

  Id variable(StorageClass storage, Id of) {
    const Id pointer_type = pointer(storage, of);
    append(globals_, Op::OpVariable, std::array{pointer_type, bound_, word(storage)});
    return bound_++;
  }

  Id op(Op code, Id result_type, Words operands) {
    operands.insert(operands.begin(), {result_type, bound_});
    append(code_, code, operands);
    return bound_++;
  }
  void statement(Op code, const Words& operands) { append(code_, code, operands); }

  // Adds a word for each component of a built-in input. A float is cut to a whole number.
  void load(spv::BuiltIn wanted, Id usual_type, uint32_t components, Words& entry_point, Words& into) {
    const size_t first_variable = 2 + Instruction{.operands = entry_point}.string_at(2).size() / 4 + 1;
    const auto listed = entry_point | std::views::drop(first_variable);
    const auto found = std::ranges::find_if(listed, [&](Id id) {
      const Instruction one = binary_.definition(id);
      return built_ins_.contains(id) && built_ins_[id] == wanted && one.as<StorageClass>(2) == StorageClass::Input;
    });
    const bool is_new = found == listed.end();
    const Id input = is_new ? variable(StorageClass::Input, usual_type) : *found;
    Id scalar = wanted == spv::BuiltIn::FragCoord ? float_type() : uint_;
    Id whole = usual_type;
    if (is_new) {
      entry_point.push_back(input);
      append(annotations_, Op::OpDecorate, std::array{input, word(spv::Decoration::BuiltIn), word(wanted)});
    } else {
      whole = binary_.definition(binary_.definition(input)[0])[2];
      scalar = components > 1 ? binary_.definition(whole)[1] : whole;
    }
    const Id value = op(Op::OpLoad, whole, {input});
    for (uint32_t index = 0; index < components; ++index) {
      const Id part = components > 1 ? op(Op::OpCompositeExtract, scalar, {value, index}) : value;
      const Op convert = wanted == spv::BuiltIn::FragCoord ? Op::OpConvertFToU : Op::OpBitcast;
      into.push_back(scalar == uint_ ? part : op(convert, uint_, {part}));
    }
  }

  void note_invocation(const Instruction& entry, Words& operands) {
    using Model = spv::ExecutionModel;
    using spv::BuiltIn;
    Words numbers;
    Invoked invoked = Invoked::per_thread;
    switch (const auto model = entry.as<Model>(0)) {
      case Model::Fragment:
        invoked = Invoked::per_pixel;
        load(BuiltIn::FragCoord, type(Op::OpTypeVector, {float_type(), 4}), 2, operands, numbers);
        break;
      case Model::Vertex:
        invoked = Invoked::per_vertex;
        load(BuiltIn::VertexIndex, uint_, 1, operands, numbers);
        load(BuiltIn::InstanceIndex, uint_, 1, operands, numbers);
        break;
      case Model::TessellationControl:
      case Model::TessellationEvaluation:
      case Model::Geometry:
        invoked = Invoked::per_primitive;
        load(BuiltIn::PrimitiveId, uint_, 1, operands, numbers);
        if (model != Model::TessellationEvaluation) load(BuiltIn::InvocationId, uint_, 1, operands, numbers);
        break;
      case Model::GLCompute:
      case Model::TaskEXT:
      case Model::MeshEXT: load(BuiltIn::GlobalInvocationId, vector(3), 3, operands, numbers); break;
      default: load(BuiltIn::LaunchIdKHR, vector(3), 3, operands, numbers);
    }
    numbers.insert(numbers.begin(), constant(entry[0] | word(invoked) << 16));
    numbers.resize(4, constant(0));
    statement(Op::OpStore, {who_, op(Op::OpCompositeConstruct, vector(4), numbers)});
    if (binary_.words()[1] >= version_1_4) operands.push_back(who_);
  }

  void flatten(Id value, Words& words) {
    const PrintArgument argument = argument_of(binary_, value);
    if (argument.words() == 0) return;
    const Instruction scalar = scalar_type_of(binary_, value);
    for (uint32_t index = 0; index < argument.components; ++index) {
      Id part = argument.components > 1 ? op(Op::OpCompositeExtract, scalar[0], {value, index}) : value;
      if (argument.is_wide) {
        const Id halves = op(Op::OpBitcast, vector(2), {part});
        for (const uint32_t half : {0, 1}) words.push_back(op(Op::OpCompositeExtract, uint_, {halves, half}));
      } else if (argument.kind == Kind::boolean) {
        words.push_back(op(Op::OpSelect, uint_, {part, constant(1), constant(0)}));
      } else if (scalar[1] < 32 && argument.kind != Kind::real) {
        words.push_back(op(argument.kind == Kind::sint ? Op::OpSConvert : Op::OpUConvert, uint_, {part}));
      } else {
        if (scalar[1] < 32) part = op(Op::OpFConvert, float_type(), {part});
        words.push_back(scalar[0] == uint_ ? part : op(Op::OpBitcast, uint_, {part}));
      }
    }
  }

  void print(const Instruction& call, uint32_t site) {
    Words words{constant(site)};
    const Id who = op(Op::OpLoad, vector(4), {who_});
    for (uint32_t index = 0; index < 4; ++index) words.push_back(op(Op::OpCompositeExtract, uint_, {who, index}));
    for (const Id argument : call.from(5)) flatten(argument, words);
    const Id start = op(Op::OpFunctionCall, uint_, {claim_});
    for (uint32_t index = 0; index < words.size(); ++index)
      op(Op::OpFunctionCall, type(Op::OpTypeVoid, {}), {put_, start, constant(index), words[index]});
  }

  Id word_at(Id index) {
    if (block_ == 0) {
      const Id array = bound_++;
      block_ = bound_++;
      append(globals_, Op::OpTypeRuntimeArray, std::array{array, uint_});
      append(globals_, Op::OpTypeStruct, std::array{block_, array});
      append(annotations_, Op::OpDecorate, std::array{array, word(spv::Decoration::ArrayStride), 4U});
      append(annotations_, Op::OpDecorate, std::array{block_, word(spv::Decoration::Block)});
      append(annotations_, Op::OpMemberDecorate, std::array{block_, 0U, word(spv::Decoration::Offset), 0U});
    }
    constexpr StorageClass storage = StorageClass::PhysicalStorageBuffer;
    const Id halves =
        op(Op::OpCompositeConstruct, vector(2), {constant(word(address_)), constant(word(address_ >> 32))});
    const Id buffer = op(Op::OpBitcast, pointer(storage, block_), {halves});
    return op(Op::OpAccessChain, pointer(storage, uint_), {buffer, constant(0), index});
  }

  Id header(size_t offset) {
    return op(Op::OpLoad, uint_, {word_at(constant(offset / 4)), word(spv::MemoryAccessMask::Aligned), 4});
  }

  // Gives the label of the block that `body` fills, which must be one block.
  Id when(Id condition, const std::function<void()>& body) {
    const Id inside = bound_++;
    const Id after = bound_++;
    statement(Op::OpSelectionMerge, {after, 0});
    statement(Op::OpBranchConditional, {condition, inside, after});
    statement(Op::OpLabel, {inside});
    body();
    statement(Op::OpBranch, {after});
    statement(Op::OpLabel, {after});
    return inside;
  }

  // Returns the index of a new record's first word, or 0 if it is not wanted or finds no room.
  void define_claim() {
    statement(Op::OpFunction, {uint_, claim_, 0, type(Op::OpTypeFunction, {uint_})});
    const Id first_block = bound_++;
    statement(Op::OpLabel, {first_block});
    const Id who = op(Op::OpLoad, vector(4), {who_});
    Id wanted = 0;
    for (uint32_t index = 0; index < 4; ++index) {
      Id own = op(Op::OpCompositeExtract, uint_, {who, index});
      if (index == 0) own = op(Op::OpShiftRightLogical, uint_, {own, constant(16)});
      const Id only = header(offsetof(PrintHeader, only) + 4 * index);
      const Id fits = op(Op::OpLogicalOr, bool_type(),
                         {op(Op::OpIEqual, bool_type(), {only, own}),
                          op(Op::OpIEqual, bool_type(), {only, constant(PrintHeader::any)})});
      wanted = index == 0 ? fits : op(Op::OpLogicalAnd, bool_type(), {wanted, fits});
    }
    Id start = 0;
    const Id inside = when(wanted, [&] {
      const Id scope = constant(word(vulkan_model_ ? spv::Scope::QueueFamily : spv::Scope::Device));
      const Id number = op(Op::OpAtomicIAdd, uint_, {word_at(constant(0)), scope, constant(0), constant(1)});
      const Id has_room = op(Op::OpULessThan, bool_type(), {number, header(offsetof(PrintHeader, capacity))});
      const Id skipped = op(Op::OpIMul, uint_, {number, header(offsetof(PrintHeader, record_words))});
      start = op(Op::OpSelect, uint_,
                 {has_room, op(Op::OpIAdd, uint_, {skipped, constant(sizeof(PrintHeader) / 4)}), constant(0)});
    });
    statement(Op::OpReturnValue, {op(Op::OpPhi, uint_, {start, inside, constant(0), first_block})});
    statement(Op::OpFunctionEnd, {});
  }

  // Takes what the other returned, a place in the record, and a word.
  void define_put() {
    const Id nothing = type(Op::OpTypeVoid, {});
    statement(Op::OpFunction, {nothing, put_, 0, type(Op::OpTypeFunction, {nothing, uint_, uint_, uint_})});
    const Id start = op(Op::OpFunctionParameter, uint_, {});
    const Id place = op(Op::OpFunctionParameter, uint_, {});
    const Id value = op(Op::OpFunctionParameter, uint_, {});
    statement(Op::OpLabel, {bound_++});
    when(op(Op::OpINotEqual, bool_type(), {start, constant(0)}), [&] {
      statement(Op::OpStore,
                {word_at(op(Op::OpIAdd, uint_, {start, place})), value, word(spv::MemoryAccessMask::Aligned), 4});
    });
    statement(Op::OpReturn, {});
    statement(Op::OpFunctionEnd, {});
  }

  const Binary& binary_;
  uint64_t address_;
  Id bound_;
  bool vulkan_model_ = false;
  std::map<std::pair<Op, Words>, Id> types_;
  std::map<uint32_t, Id> constants_;
  std::map<Id, spv::BuiltIn> built_ins_;
  Id uint_ = 0;
  Id block_ = 0;
  Id who_ = 0;  // the last four words of a PrintRecord
  Id claim_ = 0;
  Id put_ = 0;
  Words annotations_;
  Words globals_;
  Words code_;
};

}  // namespace

uint32_t PrintSite::words() const {
  uint32_t sum = 0;
  for (const PrintArgument& argument : arguments) sum += argument.words();
  return sum;
}

bool may_print(ByteView code) {
  return as_text(code).contains(printf_set);
}

std::vector<PrintSite> print_sites(const Binary& binary) {
  std::vector<PrintSite> sites;
  Id file = 0;
  std::optional<uint32_t> line;
  bool in_code = false;
  for (const Instruction& one : binary.instructions()) {
    in_code = in_code || one.op == Op::OpFunction;
    if (one.op == Op::OpLine) {
      file = one[0];
      line = one[1];
    } else if (is_of_set(binary, one, debug_set) && one[3] == debug_line) {
      file = binary.definition(one[4])[4];
      line = binary.constant(one[5]);
    } else if (one.op == Op::OpNoLine || one.op == Op::OpFunctionEnd) {
      line.reset();
    } else if (in_code && is_of_set(binary, one, printf_set)) {
      PrintSite site{.format = std::string(binary.definition(one[4]).string_at(1)), .line = line};
      if (line) site.file = binary.definition(file).string_at(1);
      for (const Id argument : one.from(5)) site.arguments.push_back(argument_of(binary, argument));
      sites.push_back(std::move(site));
    }
  }
  return sites;
}

Bytes recording_prints(const Binary& binary, uint64_t address, uint32_t first_site) {
  return Rewriter(binary, address).rewrite(first_site);
}

}  // namespace gpuwhy::spirv
