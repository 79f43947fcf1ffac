// Vulkan's control flow is structured, and compilers put a construct's blocks between its header and its merge block.
// So a loop or a branch is taken to be a span of instructions, and no graph of blocks is built.

#include "judge/shader_habits.h"

#include <spirv/unified1/GLSL.std.450.h>
#include <spirv/unified1/NonSemanticShaderDebugInfo100.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <ranges>
#include <unordered_set>

namespace gpuwhy::judge {
namespace {

using spirv::Id;
using spirv::Instruction;
using spv::Op;
using spv::StorageClass;

constexpr int most_rounds = 64;
constexpr int deepest_chain = 16;
constexpr double most_times = 1e9;
// For weighing arithmetic in a loop whose length is not known.
constexpr double assumed_trips = 4;

bool between(Op op, Op first, Op last) {
  return op >= first && op <= last;
}

bool reads_image(Op op) {
  return between(op, Op::OpImageSampleImplicitLod, Op::OpImageRead) ||
         between(op, Op::OpImageSparseSampleImplicitLod, Op::OpImageSparseDrefGather);
}

bool is_chain(Op op) {
  return op == Op::OpAccessChain || op == Op::OpInBoundsAccessChain;
}

// The operands on which alone the result depends. Nothing if it may depend on anything else.
std::optional<std::span<const uint32_t>> inputs_of(const Instruction& one) {
  const auto first = [&](size_t count) { return one.from(2).first(std::min(count, one.from(2).size())); };
  switch (one.op) {
    case Op::OpLoad:
    case Op::OpCompositeExtract: return first(1);
    case Op::OpCompositeInsert:
    case Op::OpVectorShuffle: return first(2);
    case Op::OpExtInst: return one.from(4);
    case Op::OpCopyLogical: return first(1);
    default:
      if (is_chain(one.op) || between(one.op, Op::OpVectorExtractDynamic, Op::OpTranspose) ||
          between(one.op, Op::OpConvertFToU, Op::OpBitCount)) {
        return one.from(2);
      }
      return std::nullopt;
  }
}

class Reader {
 public:
  explicit Reader(const spirv::Shader& shader)
      : shader_(shader), binary_(shader.binary()), code_(binary_.instructions()) {}

  ShaderHabits read() {
    index();
    count_runs();
    const bool settled = spread();
    ShaderHabits habits;
    double costliest = 0;
    double most_reads = 0;
    std::map<size_t, double> reads;  // by loop
    std::pair<Id, uint32_t> line;
    for (size_t at = 0; at < code_.size(); ++at) {
      const Instruction& one = code_[at];
      follow_line(one, line);
      const Runs runs = runs_at(at);
      if (runs.times == 0) continue;
      const auto place = [&] {
        return SourcePlace{std::string(binary_.definition(line.first).string_at(1)), line.second};
      };
      if (reads_image(one.op) && runs.loop != no_loop) {
        const double all = reads[runs.loop] += runs.times;
        const double rank = runs.exact ? all : std::max(all, unknown_rank);
        if (rank > most_reads) {
          most_reads = rank;
          habits.sampling = {place(), runs.exact ? std::optional(all) : std::nullopt};
        }
      }
      if (!settled || !inputs_of(one) || kinds_[one[1]] != Kind::uniform) continue;
      const double cost = cost_of(one) * runs.times;
      habits.uniform_work.operations += cost;
      if (cost > costliest) {
        costliest = cost;
        habits.uniform_work.place = place();
      }
    }
    return habits;
  }

 private:
  static constexpr size_t no_loop = SIZE_MAX;
  // A loop of unknown length is named before any that is known to be shorter than this.
  static constexpr double unknown_rank = 16;

  // Each is also what a mixture of it with those before it is.
  enum class Kind : uint8_t { constant, uniform, varying };

  struct Runs {
    double times = 0;
    bool exact = true;
    size_t loop = no_loop;  // the outermost that runs more than once
  };
  struct Loop {
    size_t begin;
    size_t end;
    size_t outermost;
    Runs runs;  // for each call of its function
  };
  struct Function {
    size_t begin = 0;
    size_t end = 0;
    std::vector<Id> parameters;
    Runs runs;
  };

  [[nodiscard]] size_t place_of(Id label) const {
    const auto found = labels_.find(label);
    return found != labels_.end() ? found->second : 0;
  }

  [[nodiscard]] Id root_of(Id pointer) const {
    for (int depth = 0; depth < deepest_chain && is_chain(binary_.definition(pointer).op); ++depth)
      pointer = binary_.definition(pointer)[2];
    return pointer;
  }

  void index() {
    for (size_t at = 0; at < code_.size(); ++at) {
      if (code_[at].op == Op::OpLabel) labels_[code_[at][0]] = at;
      if (code_[at].op == Op::OpStore || code_[at].op == Op::OpCopyMemory) stores_[root_of(code_[at][0])].push_back(at);
    }
    function_at_.resize(code_.size());
    loop_at_.resize(code_.size(), no_loop);
    std::vector<size_t> open;
    Id function = 0;
    size_t block = 0;
    for (size_t at = 0; at < code_.size(); ++at) {
      const Instruction& one = code_[at];
      while (!open.empty() && loops_[open.back()].end <= at) open.pop_back();
      if (one.op == Op::OpFunction) functions_[function = one[1]].begin = at;
      if (one.op == Op::OpFunctionParameter) functions_[function].parameters.push_back(one[1]);
      if (one.op == Op::OpFunctionEnd) functions_[function].end = at;
      if (one.op == Op::OpLabel) block = at;
      if (one.op == Op::OpVariable && one.as<StorageClass>(2) != StorageClass::Function) kinds_[one[1]] = kind_of(one);
      if (one.op == Op::OpLoopMerge && place_of(one[0]) > at && goes_round(block, at)) {
        Loop loop{block, place_of(one[0]), open.empty() ? loops_.size() : open.front()};
        const Runs outer = open.empty() ? Runs{1} : loops_[open.back()].runs;
        const std::optional<double> trips = trips_of(loop, one[0]);
        loop.runs = {std::min(outer.times * trips.value_or(assumed_trips), most_times), outer.exact && trips,
                     outer.loop};
        if (outer.loop == no_loop && trips.value_or(assumed_trips) > 1) loop.runs.loop = loops_.size();
        open.push_back(loops_.size());
        loops_.push_back(loop);
      }
      function_at_[at] = function;
      if (!open.empty()) loop_at_[at] = open.back();
    }
  }

  // Compilers wrap code in a loop that runs once, to have something to break out of.
  [[nodiscard]] bool goes_round(size_t header, size_t merge_instruction) const {
    const size_t end = place_of(code_[merge_instruction][0]);
    const Id continued = code_[merge_instruction][1];
    bool reached = place_of(continued) == header;
    for (size_t at = merge_instruction; at < end; ++at) {
      const Instruction& one = code_[at];
      if (one.op == Op::OpBranch) reached |= one[0] == continued;
      if (one.op == Op::OpSwitch) reached |= std::ranges::contains(one.from(1), continued);
      if (one.op != Op::OpBranchConditional) continue;
      reached |= one[1] == continued || one[2] == continued;
      if (place_of(one[1]) == header && binary_.definition(one[0]).op == Op::OpConstantFalse) return false;
    }
    return reached;
  }

  [[nodiscard]] Kind kind_of(const Instruction& variable) const {
    switch (variable.as<StorageClass>(2)) {
      case StorageClass::PushConstant: return Kind::uniform;
      case StorageClass::Private: return Kind::constant;
      case StorageClass::Uniform: {
        Id block = binary_.definition(variable[0])[2];
        const Instruction type = binary_.definition(block);
        if (type.op == Op::OpTypeArray || type.op == Op::OpTypeRuntimeArray) block = type[1];
        return shader_.annotations().of(block).buffer_block ? Kind::varying : Kind::uniform;
      }
      default: return Kind::varying;
    }
  }

  [[nodiscard]] Id without_casts(Id id) const {
    for (int depth = 0; depth < deepest_chain && binary_.definition(id).op == Op::OpBitcast; ++depth)
      id = binary_.definition(id)[2];
    return id;
  }

  [[nodiscard]] std::optional<double> number(Id id, bool real) const {
    id = without_casts(id);
    const Instruction constant = binary_.definition(id);
    if (constant.op == Op::OpConstantNull) return 0;
    std::optional<uint32_t> bits = shader_.integer(id);
    if (!bits && constant.op == Op::OpConstant && constant.operands.size() == 3) bits = constant[2];
    if (!bits) return std::nullopt;
    return real ? static_cast<double>(std::bit_cast<float>(*bits)) : static_cast<double>(static_cast<int32_t>(*bits));
  }

  // For a counter that starts at a constant and moves by one: that start and that step.
  [[nodiscard]] std::optional<std::pair<double, double>> counter(Id value, const Loop& loop, bool real) const {
    const Instruction source = binary_.definition(without_casts(value));
    Id start = 0;
    Id next = 0;
    if (source.op == Op::OpPhi && source.operands.size() == 6) {
      const bool outside_first = place_of(source[3]) < loop.begin;
      start = source[outside_first ? 2 : 4];
      next = source[outside_first ? 4 : 2];
    } else if (const auto stores = stores_.find(source[2]); source.op == Op::OpLoad && stores != stores_.end()) {
      const auto inside = std::ranges::lower_bound(stores->second, loop.begin);
      const auto after = std::ranges::lower_bound(stores->second, loop.end);
      if (after - inside != 1) return std::nullopt;
      start = inside != stores->second.begin() ? code_[*(inside - 1)][1] : binary_.definition(source[2])[3];
      next = code_[*inside][1];
    }
    const Instruction step = binary_.definition(without_casts(next));
    const bool adds = step.op == Op::OpIAdd || step.op == Op::OpFAdd;
    if (!adds && step.op != Op::OpISub && step.op != Op::OpFSub) return std::nullopt;
    const std::optional<double> first = number(start, real);
    std::optional<double> by = number(step[3], real);
    if (!by && adds) by = number(step[2], real);
    if (!first || !by || *by == 0) return std::nullopt;
    return std::pair(*first, adds ? *by : -*by);
  }

  // From the first test in the loop that compares a counter with a constant, and leaves.
  [[nodiscard]] std::optional<double> trips_of(const Loop& loop, Id merge) const {
    const auto leaves = [&](Id label) {
      size_t at = place_of(label) + 1;
      while (at < loop.end && (code_[at].op == Op::OpLine || code_[at].op == Op::OpExtInst)) ++at;
      return label == merge || (at < loop.end && code_[at].op == Op::OpBranch && code_[at][0] == merge);
    };
    for (size_t at = loop.begin; at < loop.end; ++at) {
      const Instruction& branch = code_[at];
      if (branch.op != Op::OpBranchConditional || (!leaves(branch[1]) && !leaves(branch[2]))) continue;
      bool leaves_if_true = leaves(branch[1]);
      Instruction test = binary_.definition(branch[0]);
      if (test.op == Op::OpLogicalNot) {
        test = binary_.definition(test[2]);
        leaves_if_true = !leaves_if_true;
      }
      if (!between(test.op, Op::OpIEqual, Op::OpFUnordGreaterThanEqual)) continue;
      const bool real = test.op >= Op::OpFOrdEqual;
      const bool limit_last = number(test[3], real).has_value();
      const std::optional<double> limit = number(test[limit_last ? 3 : 2], real);
      const auto counted = counter(test[limit_last ? 2 : 3], loop, real);
      if (!limit || !counted) continue;
      const bool holds_if_equal =
          between(test.op, Op::OpUGreaterThanEqual, Op::OpSGreaterThanEqual) || test.op == Op::OpIEqual ||
          between(test.op, Op::OpULessThanEqual, Op::OpFUnordEqual) || test.op >= Op::OpFOrdLessThanEqual;
      const double steps = (*limit - counted->first) / counted->second;
      const double trips = holds_if_equal != leaves_if_true ? std::floor(steps) + 1 : std::ceil(steps);
      if (std::isfinite(trips) && trips >= 0) return std::min(trips, most_times);
    }
    return std::nullopt;
  }

  [[nodiscard]] Runs runs_at(size_t at) const {
    const auto function = functions_.find(function_at_[at]);
    if (function == functions_.end()) return {};
    const Runs calls = function->second.runs;
    const Runs own = loop_at_[at] != no_loop ? loops_[loop_at_[at]].runs : Runs{1};
    return {std::min(calls.times * own.times, most_times), calls.exact && own.exact,
            calls.loop != no_loop ? calls.loop : own.loop};
  }

  // A function counts as run from its costliest call. Shaders cannot recurse, so each is done once all its callers are.
  void count_runs() {
    std::unordered_map<Id, size_t> callers;
    for (const Instruction& one : code_) {
      if (one.op == Op::OpFunctionCall) ++callers[one[2]];
    }
    std::vector<Id> ready;
    for (const auto& [id, function] : functions_) {
      if (callers[id] == 0) ready.push_back(id);
    }
    functions_[shader_.function()].runs = {1};
    while (!ready.empty()) {
      const Function& function = functions_[ready.back()];
      ready.pop_back();
      for (size_t at = function.begin; at < function.end; ++at) {
        if (code_[at].op != Op::OpFunctionCall) continue;
        const Runs runs = runs_at(at);
        Runs& called = functions_[code_[at][2]].runs;
        if (runs.times > called.times) called = runs;
        if (--callers[code_[at][2]] == 0) ready.push_back(code_[at][2]);
      }
    }
  }

  void raise(Id id, Kind kind) {
    Kind& held = kinds_[id];
    changed_ |= kind > held;
    held = std::max(held, kind);
  }

  // Marks the code that some fragments may run and others not.
  void diverge(size_t at) {
    const bool in_loop = loop_at_[at] != no_loop;
    const bool merges = at > 0 && code_[at - 1].op == Op::OpSelectionMerge;
    const size_t function_end = functions_[function_at_[at]].end;
    size_t begin = at;
    size_t end = merges ? place_of(code_[at - 1][0]) : function_end;
    // A branch inside a loop may leave it, and one that returns decides whether the rest of the function runs.
    if (in_loop) {
      begin = loops_[loops_[loop_at_[at]].outermost].begin;
      end = loops_[loops_[loop_at_[at]].outermost].end;
    }
    if (!diverged_.insert(begin).second || end <= begin) return;
    if (std::ranges::contains(code_.subspan(begin, end - begin), Op::OpReturnValue, &Instruction::op))
      end = std::max(end, function_end);
    std::fill(divergent_.begin() + begin, divergent_.begin() + end, true);
    changed_ = true;
  }

  void call(const Instruction& one) {
    const std::vector<Id>& parameters = functions_[one[2]].parameters;
    for (size_t index = 0; index < std::min(parameters.size(), one.from(3).size()); ++index) {
      raise(parameters[index], kinds_[one[3 + index]]);
      if (!stores_.contains(parameters[index])) continue;
      raise(root_of(one[3 + index]), Kind::varying);
      stores_.try_emplace(root_of(one[3 + index]));
    }
    raise(one[1], kinds_[one[2]]);
  }

  void store(const Instruction& one, size_t at) {
    const Id root = root_of(one[0]);
    // With a single store, a variable holds that value wherever it is defined at all.
    const Instruction variable = binary_.definition(root);
    const bool alone = stores_[root].size() == 1 && variable.op == Op::OpVariable && variable[3] == 0;
    const bool local = variable.as<StorageClass>(2) == StorageClass::Function || function_at_[at] == shader_.function();
    raise(root, alone || (local && !divergent_[at]) ? std::max(kinds_[one[0]], kinds_[one[1]]) : Kind::varying);
  }

  void take(const Instruction& one, size_t at) {
    switch (one.op) {
      case Op::OpStore:
      case Op::OpCopyMemory: return store(one, at);
      case Op::OpBranchConditional:
      case Op::OpSwitch:
        if (kinds_[one[0]] == Kind::varying) diverge(at);
        return;
      case Op::OpPhi:
        for (size_t pair = 2; pair + 1 < one.operands.size(); pair += 2)
          raise(one[1], divergent_[place_of(one[pair + 1])] ? Kind::varying : kinds_[one[pair]]);
        return;
      case Op::OpFunctionCall: return call(one);
      // A function's id stands for what it returns.
      case Op::OpReturnValue: return raise(function_at_[at], divergent_[at] ? Kind::varying : kinds_[one[0]]);
      case Op::OpFunction:
      case Op::OpFunctionParameter:
      case Op::OpVariable:
      case Op::OpUndef: return;
      default: break;
    }
    bool has_result = false;
    bool has_type = false;
    spv::HasResultAndType(one.op, &has_result, &has_type);
    if (!has_type || (one.op == Op::OpExtInst && !is_glsl(one))) return;
    const auto inputs = inputs_of(one);
    if (!inputs) return raise(one[1], Kind::varying);
    for (const Id input : *inputs) raise(one[1], kinds_[input]);
    // These two give a second result through a pointer.
    if (one.op == Op::OpExtInst && (one[3] == GLSLstd450Modf || one[3] == GLSLstd450Frexp))
      raise(root_of(one[5]), Kind::varying);
  }

  // Finds what may differ between fragments. False if that does not settle.
  bool spread() {
    divergent_.resize(code_.size());
    for (int round = 0; round < most_rounds; ++round) {
      changed_ = false;
      for (size_t at = 0; at < code_.size(); ++at) {
        if (function_at_[at] != 0) take(code_[at], at);
      }
      if (!changed_) return true;
    }
    return false;
  }

  [[nodiscard]] bool is_glsl(const Instruction& one) const {
    return binary_.definition(one[2]).string_at(1) == "GLSL.std.450";
  }

  [[nodiscard]] double components(Id type) const {
    const Instruction outer = binary_.definition(type);
    if (outer.op == Op::OpTypeMatrix) return static_cast<double>(outer[2]) * binary_.definition(outer[1])[2];
    return outer.op == Op::OpTypeVector ? outer[2] : 1;
  }

  // In scalar operations, of which special functions take about four.
  [[nodiscard]] double cost_of(const Instruction& one) const {
    constexpr double special = 4;
    const double results = components(one[0]);
    const auto size_of = [&](size_t operand) { return components(binary_.definition(one[operand])[0]); };
    switch (one.op) {
      case Op::OpMatrixTimesMatrix: return results * std::sqrt(size_of(2));
      case Op::OpMatrixTimesVector:
      case Op::OpDot: return size_of(2);
      case Op::OpVectorTimesMatrix: return size_of(3);
      case Op::OpFDiv:
      case Op::OpFMod:
      case Op::OpFRem: return results + special;
      case Op::OpFAdd:
      case Op::OpFSub:
      case Op::OpFMul:
      case Op::OpVectorTimesScalar:
      case Op::OpMatrixTimesScalar:
      case Op::OpOuterProduct: return results;
      case Op::OpExtInst: break;
      default: return 0;
    }
    if (one[3] == GLSLstd450MatrixInverse) return results * std::sqrt(results) * 2;
    if (one[3] == GLSLstd450Determinant) return size_of(4) * 2;
    if (one[3] == GLSLstd450Pow) return results * 2 * special;
    if (one[3] >= GLSLstd450Sin && one[3] <= GLSLstd450InverseSqrt) return results * special;
    if (one[3] >= GLSLstd450Length && one[3] <= GLSLstd450Refract) return size_of(4) * 2 + special;
    return results;
  }

  // As the id of the file's name, and a number.
  void follow_line(const Instruction& one, std::pair<Id, uint32_t>& line) const {
    if (one.op == Op::OpLine) line = {one[0], one[1]};
    if (one.op == Op::OpExtInst && one[3] == NonSemanticShaderDebugInfo100DebugLine &&
        binary_.definition(one[2]).string_at(1).starts_with("NonSemantic.Shader.DebugInfo.")) {
      line = {binary_.definition(one[4])[4], binary_.constant(one[5]).value_or(0)};
    }
  }

  const spirv::Shader& shader_;
  const spirv::Binary& binary_;
  std::span<const Instruction> code_;
  std::unordered_map<Id, size_t> labels_;
  std::unordered_map<Id, std::vector<size_t>> stores_;  // by variable or parameter
  std::unordered_map<Id, Function> functions_;
  std::vector<Loop> loops_;
  std::vector<Id> function_at_;
  std::vector<size_t> loop_at_;  // the innermost

  std::unordered_map<Id, Kind> kinds_;
  std::vector<bool> divergent_;
  std::unordered_set<size_t> diverged_;
  bool changed_ = false;
};

}  // namespace

ShaderHabits habits_of(const spirv::Shader& shader) {
  return Reader(shader).read();
}

}  // namespace gpuwhy::judge
