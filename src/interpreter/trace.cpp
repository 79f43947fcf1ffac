#include "interpreter/trace.h"

namespace gpuwhy::interpreter {
namespace {

using Kind = Type::Kind;

constexpr size_t most_changes = 256;  // of one step
constexpr size_t most_names = 1 << 16;

// Compilers give these the line of a statement's start or end, which is then not being run.
bool is_scaffolding(const Code& code) {
  switch (code.op) {
    case Op::OpBranch:
    case Op::OpSelectionMerge:
    case Op::OpLoopMerge:
    case Op::OpPhi:
    case Op::OpVariable:
    case Op::OpFunctionParameter: return true;
    default: return false;
  }
}

bool is_within(std::string_view part, std::string_view whole) {
  return part.starts_with(whole) &&
         (part.size() == whole.size() || part[whole.size()] == '.' || part[whole.size()] == '[');
}

void set_scalar(Value& value, const Type& type, uint64_t raw) {
  value.bits = type.bits;
  value.raw = raw;
  value.real = static_cast<double>(raw);
  if (type.is_address()) {
    value.kind = Value::Kind::address;
  } else if (type.number == Number::sint) {
    value.kind = Value::Kind::sint;
    value.raw = sign_extended(raw, type.bits);
    value.real = static_cast<double>(sign_extended(raw, type.bits));
  } else if (type.is_real()) {
    value.kind = Value::Kind::real;
    value.real = to_real(raw, type.bits);
  } else {
    value.kind = type.number == Number::boolean ? Value::Kind::boolean : Value::Kind::uint;
  }
}

Value convert(const Type& type, std::span<const Cell> cells, const Provenance& provenance) {
  cells = cells.first(std::min<size_t>(cells.size(), type.cells));
  Value value{.type = type.name, .shortened = cells.size() < type.cells};
  uint8_t doubts = 0;
  for (const Cell& cell : cells) doubts |= provenance.doubts(cell.source);
  value.doubts = doubts_from(doubts);

  if (type.kind == Kind::scalar || type.is_address()) {
    set_scalar(value, type, cells.empty() ? 0 : cells[0].bits);
  } else if (type.has_elements()) {
    value.kind = Value::Kind::list;
    value.items.reserve(cells.size() / type.element->cells);
    for (size_t first = 0; first < cells.size(); first += type.element->cells)
      value.items.push_back(convert(*type.element, cells.subspan(first), provenance));
  } else if (type.kind == Kind::structure) {
    value.kind = Value::Kind::record;
    for (const Member& member : type.members) {
      if (member.first_cell >= cells.size()) break;
      value.items.push_back(convert(*member.type, cells.subspan(member.first_cell), provenance));
      value.names.push_back(member.name);
    }
  }
  return value;
}

}  // namespace

std::vector<double> Value::flattened() const {
  if (kind != Kind::list && kind != Kind::record)
    return kind == Kind::opaque ? std::vector<double>() : std::vector{real};
  std::vector<double> all;
  for (const Value& item : items)
    for (const double scalar : item.flattened()) all.push_back(scalar);
  return all;
}

Value value_of(const Snapshot& snapshot, const Provenance& provenance) {
  return convert(*snapshot.type, snapshot.cells, provenance);
}

Spelling Spelling::of(const Module& module, Id pointer, const Cell* lane) {
  Spelling spelling{.path = &module[pointer].path};
  for (size_t i = 0; i < spelling.path->indices.size(); ++i)
    spelling.indices[i] = module.operand(spelling.path->indices[i], lane).sint();
  return spelling;
}

std::string Spelling::text() const {
  if (path == nullptr) return {};
  std::string spelled;
  size_t used = 0;
  for (const char letter : path->pattern) {
    if (letter == Path::index_mark && used < indices.size()) {
      spelled += std::to_string(indices[used++]);
    } else {
      spelled += letter;
    }
  }
  return spelled;
}

Trace::Trace(const Module& module, const Invocation& invocation)
    : module_(module), invocation_(invocation), by_instruction_(invocation.every_instruction || !module.has_lines) {}

void Trace::visit(const Code& code, uint32_t depth) {
  depth += code.position.inlined;
  if (by_instruction_) {
    if (code.op == Op::OpSelectionMerge || code.op == Op::OpLoopMerge) return;
  } else if (code.op == Op::OpFunctionParameter) {
    // Parameters are shown with the function's first line.
    if (current_.code != nullptr) end_step();
    return;
  } else if (is_scaffolding(code) || (code.position.line == 0 && code.op != Op::OpStore)) {
    return;
  } else if (current_.code != nullptr && code.position.line != 0 && current_.depth == depth &&
             current_.code->position.line == code.position.line && current_.code->position.file == code.position.file) {
    return;
  }
  end_step();
  current_.code = &code;
  current_.depth = depth;
}

void Trace::end_step() {
  if (current_.code == nullptr) return;
  Visit ended = std::exchange(current_, {});
  const bool needs_change = !invocation_.watch.empty() || (!by_instruction_ && ended.code->position.line == 0);
  if (needs_change && ended.changes.empty()) return;
  if (start_.size() < invocation_.most_steps - invocation_.most_steps / 2) return start_.push_back(std::move(ended));
  end_.push_back(std::move(ended));
  if (end_.size() > invocation_.most_steps / 2) {
    end_.pop_front();
    ++omitted_;
  }
}

bool Trace::watches(std::string_view name) const {
  return invocation_.watch.empty() || std::ranges::any_of(invocation_.watch, [&](const std::string& watched) {
           return is_within(name, watched) || is_within(watched, name);
         });
}

void Trace::change(std::string name, const Type& type, std::span<const Cell> cells) {
  if (!watches(name)) return;
  Snapshot value = Snapshot::of(type, cells);
  if (const auto known = last_value_of_.find(name); known != last_value_of_.end()) {
    last_values_[known->second].second = value;
  } else if (last_values_.size() < most_names) {
    last_value_of_.emplace(name, last_values_.size());
    last_values_.emplace_back(name, value);
  }

  const auto earlier = std::ranges::find(current_.changes, name, &Changed::first);
  if (earlier != current_.changes.end()) {
    earlier->second = std::move(value);
  } else if (current_.changes.size() < most_changes) {
    current_.changes.emplace_back(std::move(name), std::move(value));
  }
}

void Trace::finish(const Provenance& provenance, Outcome& outcome) {
  end_step();
  const auto converted = [&](const std::vector<Changed>& changes) {
    std::vector<Change> all;
    all.reserve(changes.size());
    for (const auto& [name, value] : changes) all.push_back({.name = name, .value = value_of(value, provenance)});
    return all;
  };
  const auto add = [&](const Visit& step) {
    const bool with_instruction = by_instruction_ || step.code->position.line == 0;
    outcome.trace.push_back({.place = module_.place(*step.code, with_instruction),
                             .depth = step.depth,
                             .changes = converted(step.changes)});
  };
  outcome.trace.reserve(start_.size() + end_.size());
  for (const Visit& step : start_) add(step);
  for (const Visit& step : end_) add(step);
  outcome.omitted_steps = omitted_;
  outcome.omitted_at = omitted_ != 0 ? start_.size() : 0;
  outcome.variables = converted(last_values_);
}

}  // namespace gpuwhy::interpreter
