// Lanes, their order, and control flow.

#include "interpreter/machine.h"

#include <spirv/unified1/GLSL.std.450.h>

namespace gpuwhy::interpreter {
namespace {

using spv::StorageClass;

constexpr size_t most_open = 1024;  // SPIR-V's own limit of nesting
constexpr uint64_t most_cells_of_all_lanes = 1 << 25;
constexpr uint32_t most_killed_steps = 100'000;
constexpr uint32_t largest_subgroup = 128;
constexpr uint32_t most_cells_shown_whole = 64;

std::strong_ordering compare_progress(const Lane& a, const Lane& b) {
  for (size_t i = 0;; ++i) {
    const Code* in_a = i < a.open.size() ? a.open[i].opener : a.next;
    const Code* in_b = i < b.open.size() ? b.open[i].opener : b.next;
    if (in_a != in_b || i >= a.open.size() || i >= b.open.size()) return in_a <=> in_b;
    if (a.open[i].turn != b.open[i].turn) return a.open[i].turn <=> b.open[i].turn;
  }
}

// Made by the compiler, so it means nothing beside the source.
bool is_temporary(std::string_view name) {
  return name.empty() || name[0] == '%' || name == "param" || name.starts_with("param.var.") ||
         name.starts_with("temp.var.");
}

bool is_shown(const Type& type) {
  return type.kind == Type::Kind::scalar || type.kind == Type::Kind::structure || type.has_elements() ||
         type.is_address();
}

}  // namespace

Result<Program> Program::load(ByteView code, std::string_view stage, std::string_view entry_point,
                              const std::map<uint32_t, Bytes>& specialization) {
  if (stage != "vertex" && stage != "fragment" && stage != "compute")
    return fail("the interpreter cannot run a {} shader; choose a vertex, fragment or compute shader", stage);
  spirv::Shader shader = TRY(spirv::Shader::load(code, stage, entry_point, specialization));
  const Stage kind = stage == "vertex" ? Stage::vertex : stage == "fragment" ? Stage::fragment : Stage::compute;
  return Program(TRY(load_module(std::move(shader), kind)));
}

std::array<uint32_t, 3> Program::workgroup_size() const {
  return module_->workgroup_size;
}

Result<Outcome> Program::run(const Invocation& invocation, Host& host) const {
  return Machine(*module_, invocation, host).run();
}

Machine::Machine(const Module& module, const Invocation& invocation, Host& host)
    : module_(module),
      invocation_(invocation),
      host_(host),
      variation_(invocation.variation),
      calculator_(module, provenance_, variation_),
      trace_(module, invocation) {}

Result<Outcome> Machine::run() {
  TRY(make_lanes());
  std::vector<Lane*> at_barrier;
  do {
    barrier_clock_ = ++clock_;
    for (Lane* lane : at_barrier) begin(*lane, *lane->next++);
    at_barrier.clear();
    for (size_t first = 0; first < lanes_.size(); first += subgroup_size_)
      run_subgroup(std::span(lanes_).subspan(first, std::min<size_t>(subgroup_size_, lanes_.size() - first)),
                   at_barrier);
  } while (!at_barrier.empty() && !error_);
  if (error_) return std::unexpected(*error_);
  return conclude();
}

Result<void> Machine::make_lanes() {
  const auto [width, height, depth] = module_.workgroup_size;
  const uint32_t count = module_.stage == Stage::fragment ? 4 : width * height * depth;
  if (invocation_.lane >= count)
    return fail("there is no lane {} among {}; choose one from 0 to {}", invocation_.lane, count, count - 1);
  if (!std::has_single_bit(invocation_.subgroup_size) || invocation_.subgroup_size > largest_subgroup)
    return fail("a subgroup cannot have {} lanes; give a power of two up to {}", invocation_.subgroup_size,
                largest_subgroup);
  subgroup_size_ = module_.stage == Stage::fragment ? 4 : invocation_.subgroup_size;

  const bool squares = module_.square_quads && width % 2 == 0 && height % 2 == 0;
  const auto index_at = [&](uint32_t position) {
    if (!squares) return position;
    const uint32_t quad = position / 4;
    return (quad / (width / 2) * 2 + position / 2 % 2) * width + quad % (width / 2) * 2 + position % 2;
  };
  uint32_t own = 0;
  while (index_at(own) != invocation_.lane) ++own;

  const Company company = invocation_.any_lane_not_finite ? Company::workgroup : module_.company;
  const uint32_t together = company == Company::alone ? 1 : company == Company::subgroup ? subgroup_size_ : count;
  const uint32_t first = own / together * together;
  lanes_.resize(std::min(together, count - first));
  if (module_.company != Company::alone && lanes_.size() * module_.lane_cells > most_cells_of_all_lanes)
    return fail("the {} threads that must run together hold more than {} scalars; debug a smaller workgroup",
                lanes_.size(), most_cells_of_all_lanes);
  for (uint32_t position = first; Lane& lane : lanes_) {
    lane.index = index_at(position);
    lane.chosen = position == own;
    lane.helper = module_.stage == Stage::fragment && invocation_.helpers[position];
    lane.position = position++;
  }
  chosen_ = &lanes_[own - first];

  shared_.resize(module_.shared_cells);
  for (const Variable& variable : module_.variables)
    if (variable.storage == StorageClass::Workgroup && !variable.laid_out && variable.initializer != 0)
      std::fill_n(shared_.begin() + variable.slot, variable.type->cells, SharedCell{.cell = {}});
  return {};
}

void Machine::start(Lane& lane) {
  lane.cells.resize(module_.lane_cells + 1);
  extra_work_ += module_.lane_cells / 64;
  lane.next = &module_.code[*module_[module_.shader.function()].start];
  for (const Variable& variable : module_.variables)
    if (variable.storage != StorageClass::Function) initialise(lane, variable);
}

void Machine::initialise(Lane& lane, const Variable& variable) {
  if (!variable.is_in_lane()) return;
  const std::span<Cell> cells = std::span(lane.cells).subspan(variable.slot, variable.type->cells);
  extra_work_ += cells.size() / 16;
  if (variable.initializer != 0) {
    copy_cells(operand(lane, variable.initializer), cells);
  } else {
    std::ranges::fill(cells, Cell{.source = never_written});
  }
}

void Machine::run_subgroup(std::span<Lane> subgroup, std::vector<Lane*>& at_barrier) {
  // A fragment's neighbours run only as far as it needs them, unless they may overwrite its stores.
  const bool serves_one = module_.stage == Stage::fragment && !invocation_.any_lane_not_finite;
  std::vector<Lane*> behind;
  while (!error_) {
    if (serves_one) run_alone(*chosen_);
    if (serves_one && chosen_->finished && stores_.empty()) return;
    behind.clear();
    for (Lane& lane : subgroup) {
      run_alone(lane);
      if (lane.finished || error_) continue;
      const auto order = behind.empty() ? std::strong_ordering::less : compare_progress(lane, *behind[0]);
      if (order < 0) behind.clear();
      if (order <= 0) behind.push_back(&lane);
    }
    if (behind.empty() || error_) return;
    extra_work_ += subgroup.size() / 8;

    const Code& code = *behind[0]->next;
    if (code.op == Op::OpControlBarrier && operand(*behind[0], code[0]).uint() != uint64_t(spv::Scope::Subgroup)) {
      at_barrier.insert(at_barrier.end(), behind.begin(), behind.end());
      return;
    }
    run_together(behind);
  }
}

void Machine::run_alone(Lane& lane) {
  if (lane.next == nullptr && !error_) start(lane);
  while (!lane.finished && !error_ && !lane.next->meets) {
    const Code& code = *lane.next++;
    begin(lane, code);
    execute(lane, code);
    if (tracing(lane) && code.op != Op::OpFunctionCall) show_result(lane, code);
  }
  if (lane.finished && !lane.chosen) lane.cells = std::vector<Cell>();
}

void Machine::run_together(Lanes lanes) {
  const Code& code = *lanes[0]->next;
  ++clock_;
  for (Lane* lane : lanes) begin(*lane, *lane->next++);
  if (!code.unsupported.empty()) return refuse(code);
  if (takes_derivatives(code.op)) {
    for (Lane* lane : lanes) {
      std::array<Lane*, 4> quad{};
      for (Lane* other : lanes)
        if (other->position / 4 == lane->position / 4) quad[other->position % 4] = other;
      if (code.op >= Op::OpDPdx) {
        derivative(*lane, code, quad);
      } else {
        sample(*lane, code, quad);
      }
    }
  } else if (code.op != Op::OpControlBarrier) {
    subgroup_operation(lanes, code);
  }
  for (Lane* lane : lanes)
    if (tracing(*lane)) show_result(*lane, code);
}

void Machine::begin(Lane& lane, const Code& code) {
  extra_work_ += (code.type->cells + code.arguments.size()) / 32;
  if (++instructions_ + extra_work_ > invocation_.most_instructions) {
    const auto loop = std::ranges::max_element(lane.open, {}, &Construct::turn);
    const bool looping = loop != lane.open.end() && loop->turn > 0;
    stop(fail(
        "the shader reached the step limit of {} instructions {}; it may never end, so check what bounds its loops",
        invocation_.most_instructions,
        looping ? std::format("after {} turns of the loop at {}", loop->turn / 2, where(*loop->opener))
                : "at " + where(code)));
  }
  if (lane.killed_steps && ++*lane.killed_steps > most_killed_steps) lane.finished = true;
  if (tracing(lane)) trace_.visit(code, lane.calls);
}

void Machine::execute(Lane& lane, const Code& code) {
  if (!code.unsupported.empty()) return refuse(code);
  const std::span<Cell> out = result(lane, code);
  switch (code.op) {
    case Op::OpNop:
    case Op::OpFunctionParameter:
    case Op::OpMemoryBarrier:
    case Op::OpAssumeTrueKHR:
    case Op::OpBeginInvocationInterlockEXT:
    case Op::OpEndInvocationInterlockEXT: return;
    case Op::OpVariable: return initialise(lane, module_.variable(operand(lane, code[0]).uint()));
    case Op::OpLoad: return load(lane, code, code[0], out);
    case Op::OpStore: return store(lane, code, code[0], operand(lane, code[1]));
    case Op::OpCopyMemory: {
      const Type& type = module_.pointee(code[1]);
      if (type.cells > most_cells) return refuse(code);
      std::vector<Cell> copied(type.cells);
      load(lane, code, code[1], copied);
      return store(lane, code, code[0], {.cells = copied.data(), .size = type.cells, .type = &type});
    }
    case Op::OpAccessChain:
    case Op::OpInBoundsAccessChain:
    case Op::OpPtrAccessChain:
    case Op::OpInBoundsPtrAccessChain: return access_chain(lane, code);
    case Op::OpArrayLength: return array_length(lane, code);
    case Op::OpPhi: std::copy_n(out.data() + out.size(), out.size(), out.begin()); return;
    case Op::OpSelectionMerge: return open(lane, code);
    case Op::OpLoopMerge:
      if (lane.open.empty() || lane.open.back().opener != &code) open(lane, code);
      return;
    case Op::OpBranch: return jump(lane, code, code[0]);
    case Op::OpBranchConditional:
    case Op::OpSwitch: return branch(lane, code);
    case Op::OpFunctionCall: return call(lane, code);
    case Op::OpReturn:
    case Op::OpReturnValue: return leave(lane, operand(lane, code[0]));
    case Op::OpKill:
    case Op::OpTerminateInvocation:
    case Op::OpDemoteToHelperInvocation: return discard(lane, code);
    case Op::OpIsHelperInvocationEXT: out[0] = {.bits = lane.helper}; return;
    case Op::OpReadClockKHR:
      std::ranges::fill(out, Cell{.source = provenance_.doubt(code, missing, "the device's clock is not known")});
      return;
    case Op::OpUnreachable:
    case Op::OpFunctionEnd:
      lane.finished = true;
      if (!lane.helper || lane.chosen)
        stop(
            fail("the shader ran into {} at {}, where Vulkan does not say what happens; look at the branches before it",
                 name_of(code.op), where(code)));
      return;
    case Op::OpExtInst:
      if (code.extended >= GLSLstd450InterpolateAtCentroid && code.extended <= GLSLstd450InterpolateAtOffset)
        return interpolate(lane, code);
      break;
    default: break;
  }

  if (calculator_.run(code, lane.index, lane.cells.data(), out)) {
    const std::span<const Cell> second = calculator_.second_result();
    if (code.op == Op::OpExtInst && !second.empty())
      store(lane, code, code[1],
            {.cells = second.data(), .size = static_cast<uint32_t>(second.size()), .type = &module_.pointee(code[1])});
  } else if (is_atomic(code.op)) {
    atomic(lane, code);
  } else if (!use_image(lane, code)) {
    refuse(code);
  }
}

void Machine::show_result(Lane& lane, const Code& code) {
  const Id id = code.op == Op::OpNop || code.op == Op::OpVariable ? code[0] : code.result;
  const Operand value = operand(lane, id);
  if (code.op == Op::OpNop) {
    if (is_shown(*value.type)) trace_.change(code.label, *value.type, value.all());
  } else if (code.op == Op::OpVariable || (code.op == Op::OpFunctionParameter && !is_shown(*value.type))) {
    const Variable& variable = module_.variable(value[0].bits);
    // In WGSL all of a function's variables start as zeros, long before their lines.
    if (variable.is_in_lane() && (code.op != Op::OpVariable || (variable.initializer != 0 && !variable.starts_null)))
      show_stored(lane, id, {.type = &module_.no_type});
  } else if (is_shown(*value.type) && (trace_.by_instruction() || !module_[id].name.empty())) {
    trace_.change(module_.spelled(id), *value.type, value.all());
  }
}

void Machine::show_stored(Lane& lane, Id pointer, const Operand& value) {
  const Path& path = module_[pointer].path;
  const Type& whole = module_.pointee(path.root);
  const Operand root = operand(lane, path.root);
  const Variable& variable = module_.variable(root[0].bits);
  const std::string& name = module_[path.root].path.pattern;
  const bool in_lane = root.size == 2 && variable.is_in_lane();
  if (in_lane && !trace_.by_instruction() && variable.storage != StorageClass::Output && is_temporary(name)) return;

  if (in_lane && !name.empty() && whole.cells <= most_cells_shown_whole && variable.holds(root[1].bits, whole.cells)) {
    if (is_shown(whole))
      trace_.change(name, whole, std::span(lane.cells).subspan(variable.slot + root[1].bits, whole.cells));
  } else if (is_shown(*value.type)) {
    trace_.change(Spelling::of(module_, pointer, lane.cells.data()).text(), *value.type, value.all());
  }
}

void Machine::open(Lane& lane, const Code& code) {
  if (lane.open.size() >= most_open) stop(spirv::damaged("its calls or branches are nested without end"));
  lane.open.push_back({.opener = &code, .control = lane.control});
}

void Machine::branch(Lane& lane, const Code& code) {
  const Operand condition = operand(lane, code[0]);
  const Source chose = choice(condition);
  lane.control = join(lane.control, chose);
  if (provenance_.doubts(chose) != 0) lane.doubted = join(lane.doubted, chose);
  if (code.op == Op::OpBranchConditional) return jump(lane, code, code[condition.uint() != 0 ? 1 : 2]);

  const size_t words = condition.type->bits > 32 ? 2 : 1;
  for (size_t at = 2; at + words < code.arguments.size(); at += words + 1) {
    const uint64_t literal = uint64_t{code[at + 1]} << 32 | code[at];
    if ((literal & low_bits(condition.type->bits)) == condition.uint()) return jump(lane, code, code[at + words]);
  }
  jump(lane, code, code[1]);
}

void Machine::jump(Lane& lane, const Code& from, Id target) {
  const Definition& block = module_[target];
  if (!block.start) return stop(spirv::damaged(std::format("a branch leads to %{}, which is no block", target)));
  lane.next = &module_.code[*block.start];

  // Each phi's next value waits beside it, since one phi may be the operand of another.
  for (const uint32_t index : block.incoming) {
    const Code& phi = module_.code[index];
    const std::span<Cell> waiting =
        std::span(lane.cells).subspan(phi.slot, phi.op == Op::OpPhi ? phi.type->cells * 2 : 0);
    size_t at = 0;
    while (at < phi.arguments.size() && phi[at + 1] != from.block) at += 2;
    copy_cells(operand(lane, phi[at]), waiting.last(waiting.size() / 2));
    taint(waiting.last(waiting.size() / 2), lane.control);
    extra_work_ += (waiting.size() + at) / 32;
  }

  for (size_t depth = lane.open.size(); depth-- > 0;) {
    if (lane.open[depth].opener->op == Op::OpFunctionCall) break;
    Construct& construct = lane.open[depth];
    const Code& opener = *construct.opener;
    if (opener[0] == target) {
      // What the other way would have stored depends on the condition too.
      for (const uint32_t index : opener.stored) {
        const Variable& variable = module_.variables[index];
        for (Cell& cell : std::span(lane.cells).subspan(variable.slot, variable.type->cells))
          if (cell.source != never_written) cell.source = join(cell.source, lane.control);
      }
      if (!opener.escapes) lane.control = construct.control;
      lane.open.resize(depth);
    } else if (opener.op == Op::OpLoopMerge && (opener.block == target || opener[1] == target)) {
      construct.turn = (construct.turn | 1) + (opener.block == target ? 1 : 0);
      if (opener.block == target && tracing(lane)) trace_.end_step();
      lane.open.resize(depth + 1);
      return;
    }
  }
}

void Machine::call(Lane& lane, const Code& code) {
  const Definition& function = module_[code[0]];
  if (!function.start) return stop(spirv::damaged(std::format("%{} is called, and is no function", code[0])));
  for (size_t i = 0; i < function.incoming.size(); ++i) {
    const std::span<Cell> parameter = result(lane, module_.code[function.incoming[i]]);
    copy_cells(operand(lane, code[1 + i]), parameter);
    extra_work_ += parameter.size() / 16;
  }
  open(lane, code);
  ++lane.calls;
  lane.next = &module_.code[*function.start];
}

void Machine::leave(Lane& lane, const Operand& value) {
  while (!lane.open.empty() && lane.open.back().opener->op != Op::OpFunctionCall) lane.open.pop_back();
  if (lane.open.empty()) {
    lane.finished = true;
    return;
  }
  const Construct caller = lane.open.back();
  lane.open.pop_back();
  const std::span<Cell> out = result(lane, *caller.opener);
  copy_cells(value, out);
  taint(out, lane.control);
  lane.control = caller.control;
  lane.next = caller.opener + 1;
  --lane.calls;
  if (tracing(lane) && is_shown(*value.type)) {
    if (trace_.by_instruction()) {
      show_result(lane, *caller.opener);
    } else {
      trace_.change("return", *value.type, value.all());
    }
  }
}

void Machine::discard(Lane& lane, const Code& code) {
  if (lane.chosen && discarded_at_ == nullptr) {
    discarded_at_ = &code;
    discard_source_ = join(lane.control, lane.doubted);
  }
  lane.helper = true;
  if (code.op == Op::OpDemoteToHelperInvocation) return;
  if (lane.chosen || lane.open.empty()) {
    lane.finished = true;
    return;
  }
  lane.killed_steps = lane.killed_steps.value_or(0);
  const Code& opener = *lane.open.back().opener;
  if (opener.op == Op::OpFunctionCall) return leave(lane, {.type = &module_.no_type});
  jump(lane, opener, opener[0]);
}

void Machine::refuse(const Code& code, std::string_view what) {
  const std::string name = !code.unsupported.empty()  ? code.unsupported
                           : code.op == Op::OpExtInst ? std::format("instruction {} of GLSL.std.450", code.extended)
                                                      : name_of(code.op);
  if (what.empty()) what = name;
  stop(
      fail("the interpreter does not support {}, at {}; read the shader with `shader`, or see its values with `printf`",
           what, where(code)));
}

std::string Machine::where(const Code& code) const {
  return code.position.line != 0 ? std::format("line {}", code.position.line)
                                 : std::format("instruction {}", code.index);
}

}  // namespace gpuwhy::interpreter
