// Notes reads and stores during a run, and makes the Outcome of them.

#include "interpreter/machine.h"

namespace gpuwhy::interpreter {
namespace {

using Kind = Type::Kind;

// For the chosen lane, and again for all the others. Which of them matter is known only at the end.
constexpr size_t most_noted_reads = 1 << 16;
constexpr uint32_t dropped = ~0U;

// Calls `visit` with each NaN or infinity, and with whether it is a NaN.
template <class Visit>
void each_not_finite(const Type& type, std::span<Cell> cells, const Visit& visit) {
  if (cells.size() < type.cells) return;
  if (type.kind == Kind::structure) {
    for (const Member& member : type.members) each_not_finite(*member.type, cells.subspan(member.first_cell), visit);
  } else if (type.kind == Kind::array) {
    for (size_t i = 0; i < type.count; ++i)
      each_not_finite(*type.element, cells.subspan(i * type.element->cells), visit);
  } else if (type.is_real()) {
    for (Cell& cell : cells.first(type.cells))
      if (const double value = to_real(cell.bits, type.bits); !std::isfinite(value)) visit(cell, std::isnan(value));
  }
}

void renumber(std::vector<uint32_t>& reads, const std::vector<uint32_t>& numbers) {
  for (uint32_t& read : reads) read = numbers[read];
  std::erase(reads, dropped);
  std::ranges::sort(reads);
}

}  // namespace

Source Machine::note_read(const Lane& lane, const Code& code, const std::optional<Key>& key, Read read, Id pointer,
                          const Type& type, std::span<const Cell> cells) {
  if (const auto known = key ? known_reads_.find(*key) : known_reads_.end(); known != known_reads_.end()) {
    NotedRead& noted = reads_[known->second.first];
    if (lane.chosen && noted.read.lane != lane.index) {
      noted.read.lane = lane.index;
      noted.order = ++read_order_;
    }
    return known->second.second;
  }
  if ((lane.chosen ? own_reads_ : reads_.size() - own_reads_) >= most_noted_reads) {
    if (!lane.chosen) return lost_read;
    provenance_.lose_read();
    return 0;
  }

  own_reads_ += lane.chosen ? 1 : 0;
  const auto index = static_cast<uint32_t>(reads_.size());
  const Source source = provenance_.read(index);
  read.lane = lane.index;
  reads_.push_back({.read = std::move(read),
                    .code = &code,
                    .spelling = Spelling::of(module_, pointer, lane.cells.data()),
                    .value = Snapshot::of(type, cells),
                    .order = ++read_order_});
  if (key) known_reads_.emplace(*key, std::pair(index, source));
  return source;
}

uint32_t Machine::note_store(const Lane& lane, const Code& code, Store store, const Operand& value, Source control) {
  if (!lane.chosen && (!invocation_.any_lane_not_finite || any_lane_origin_)) return 0;
  std::vector<Cell> cells(value.all().begin(), value.all().end());
  const uint32_t origin = find_origin(lane, code, *value.type, cells);
  if (origin != 0 && !store.out_of_bounds) {
    if (invocation_.any_lane_not_finite && !any_lane_origin_) any_lane_origin_ = {lane.index, origin};
    if (lane.chosen) stored_origin_ = earlier(stored_origin_, origin);
  }
  if (!lane.chosen) return 0;
  if (stores_.size() >= invocation_.most_stores) {
    ++omitted_stores_;
    return 0;
  }
  store.atomic = is_atomic(code.op);
  taint(cells, control);
  stores_.push_back({.store = std::move(store),
                     .code = &code,
                     .value = Snapshot::of(*value.type, cells),
                     .source = provenance_.join(cells),
                     .origin = origin});
  return stores_.size();
}

uint32_t Machine::earlier(uint32_t origin, uint32_t other) const {
  if (origin == 0 || other == 0) return origin + other;
  return provenance_.origin(other).first < provenance_.origin(origin).first ? other : origin;
}

uint32_t Machine::find_origin(const Lane& lane, const Code& code, const Type& type, std::span<Cell> cells,
                              Source read) {
  uint32_t earliest = 0;
  std::array<uint32_t, 2> made{};
  each_not_finite(type, cells, [&](Cell& cell, bool nan) {
    if (cell.origin == 0) {
      if (made[nan] == 0)
        made[nan] = provenance_.add_origin(
            {.code = &code, .lane = lane.index, .nan = nan, .read = provenance_.direct_read(read)});
      cell.origin = made[nan];
    }
    earliest = earlier(earliest, cell.origin);
  });
  return earliest;
}

void Machine::add_outputs(const Variable& variable, const Type& type, uint32_t first, const std::string& name,
                          Outcome& outcome, std::vector<uint32_t>& origins) {
  if (first >= variable.varyings.size()) return;
  const Varying& varying = variable.varyings[first];
  if (type.kind == Kind::structure) {
    for (const Member& member : type.members)
      add_outputs(variable, *member.type, first + member.first_cell,
                  name.empty() ? member.name : name + "." + member.name, outcome, origins);
    return;
  }
  if (type.kind == Kind::array && !varying.built_in) {
    for (uint32_t i = 0; i < type.count; ++i)
      add_outputs(variable, *type.element, first + i * type.element->cells, name + "[" + std::to_string(i) + "]",
                  outcome, origins);
    return;
  }

  Output output{.name = name,
                .location = varying.built_in ? std::nullopt : std::optional(varying.request.location),
                .component = varying.request.component,
                .index = variable.decorations.index,
                .built_in = varying.built_in};
  if (name.starts_with('%') && output.component == 0 && output.index == 0) {
    output.name = output.location ? std::format("location {}", *output.location)
                                  : spv::BuiltInToString(static_cast<spv::BuiltIn>(varying.built_in.value_or(0)));
  }
  const uint64_t slot = variable.slot + first;
  std::pair<uint64_t, const Code*> last{};
  for (auto at = output_stores_.lower_bound(slot); at != output_stores_.end() && at->first < slot + type.cells; ++at)
    last = std::max(last, at->second);
  output.written = last.second != nullptr || variable.initializer != 0;

  const std::span<Cell> cells = std::span(chosen_->cells).subspan(slot, type.cells);
  uint32_t origin = 0;
  if (last.second != nullptr) {
    output.place = module_.place(*last.second);
    origin = find_origin(*chosen_, *last.second, type, cells);
  }
  if (output.written) {
    for (Cell& cell : cells)
      if (cell.source == never_written)
        cell.source = provenance_.doubt(*last.second, undefined, "is written only in part", variable.id);
    taint(cells, join(chosen_->doubted, raced_));
    output.dependencies = provenance_.resolve(provenance_.join(cells));
  }
  output.value = value_of(Snapshot::of(type, cells), provenance_);
  outcome.outputs.push_back(std::move(output));
  origins.push_back(origin);
}

// Fills in Outcome::reads, and gives the number there of each noted read.
std::vector<uint32_t> Machine::choose_reads(const std::vector<Dependencies*>& dependencies,
                                            const std::vector<uint32_t>& origins, Outcome& outcome) {
  std::vector<uint32_t> numbers(reads_.size(), dropped);
  std::vector<uint32_t> kept;
  const auto keep = [&](uint32_t read) {
    if (numbers[read] != dropped) return;
    if (kept.size() >= invocation_.most_reads) {
      outcome.reads_complete = false;
      return;
    }
    numbers[read] = 0;
    kept.push_back(read);
  };
  for (const uint32_t origin : origins)
    if (const std::optional<uint32_t> read = provenance_.origin(origin).read) keep(*read);
  for (const Dependencies* of : dependencies) std::ranges::for_each(of->data, keep);
  for (const Dependencies* of : dependencies) std::ranges::for_each(of->control, keep);
  for (uint32_t read = 0; read < reads_.size(); ++read)
    if (reads_[read].read.lane == chosen_->index) keep(read);

  std::ranges::sort(kept, {}, [&](uint32_t read) { return reads_[read].order; });
  outcome.reads.reserve(kept.size());
  for (const uint32_t index : kept) {
    NotedRead& noted = reads_[index];
    numbers[index] = outcome.reads.size();
    Read& read = outcome.reads.emplace_back(std::move(noted.read));
    read.place = module_.place(*noted.code);
    read.name.insert(0, noted.spelling.text());
    if (read.name.starts_with('.')) read.name.erase(0, 1);
    read.value = value_of(noted.value, provenance_);
    std::ranges::stable_sort(read.taps, std::greater(), &Tap::weight);
  }
  for (Dependencies* of : dependencies) {
    renumber(of->data, numbers);
    renumber(of->control, numbers);
  }
  return numbers;
}

std::string Machine::describe(const Cause& cause) const {
  if (cause.subject == 0) return cause.text;
  const Definition& subject = module_[cause.subject];
  std::string name = subject.path.pattern;
  std::erase(name, Path::index_mark);
  const Variable& variable = module_.variable(subject.constant ? module_.operand(cause.subject, nullptr)[0].bits : 0);
  if (name.empty()) name = variable.type->name;
  if (!variable.is_bound()) return std::format("`{}` {}", name, cause.text);
  return std::format("`{}` (set {}, binding {}) {}", name, variable.decorations.set, variable.decorations.binding,
                     cause.text);
}

Outcome Machine::conclude() {
  Outcome outcome{.has_lines = module_.has_lines, .omitted_stores = omitted_stores_, .instructions = instructions_};
  trace_.finish(provenance_, outcome);

  std::vector<uint32_t> origins;  // of each output, then of each store, then of the whole
  for (const Variable& variable : module_.variables)
    if (variable.storage == spv::StorageClass::Output && variable.in_interface)
      add_outputs(variable, *variable.type, 0, module_[variable.id].path.pattern, outcome, origins);
  uint32_t earliest = stored_origin_;
  if (discarded_at_ == nullptr)
    for (const uint32_t origin : origins) earliest = earlier(earliest, origin);

  for (NotedStore& noted : stores_) {
    Store& store = outcome.stores.emplace_back(std::move(noted.store));
    taint(noted.value.cells, raced_);
    store.place = module_.place(*noted.code);
    store.value = value_of(noted.value, provenance_);
    store.dependencies = provenance_.resolve(join(noted.source, raced_));
    origins.push_back(noted.origin);
  }
  if (any_lane_origin_) std::tie(outcome.not_finite_lane, earliest) = *any_lane_origin_;
  origins.push_back(earliest);

  // A branch in doubt may have led past a discard, or past a store.
  const Source deciding = discarded_at_ != nullptr ? discard_source_ : module_.may_discard ? chosen_->doubted : 0;
  outcome.discard_dependencies = provenance_.resolve(deciding);
  outcome.discard_doubts = doubts_from(provenance_.doubts(deciding));
  provenance_.resolve(chosen_->doubted);
  if (discarded_at_ != nullptr) {
    outcome.discarded = true;
    outcome.demoted = discarded_at_->op == Op::OpDemoteToHelperInvocation;
    outcome.discarded_at = module_.place(*discarded_at_);
  }

  std::vector<Dependencies*> dependencies{&outcome.discard_dependencies};
  for (Output& output : outcome.outputs) dependencies.push_back(&output.dependencies);
  for (Store& store : outcome.stores) dependencies.push_back(&store.dependencies);
  outcome.reads_complete = provenance_.complete();
  const std::vector<uint32_t> numbers = choose_reads(dependencies, origins, outcome);

  const auto not_finite = [&](uint32_t index) -> std::optional<NotFinite> {
    if (index == 0) return std::nullopt;
    const Origin& origin = provenance_.origin(index);
    NotFinite found{.place = module_.place(*origin.code), .lane = origin.lane, .nan = origin.nan};
    if (origin.read && numbers[*origin.read] != dropped) found.read = numbers[*origin.read];
    for (const Snapshot& value : origin.operands) found.operands.push_back(value_of(value, provenance_));
    if (origin.became_nan != nullptr) found.became_nan = module_.place(*origin.became_nan);
    return found;
  };
  auto origin = origins.begin();
  for (Output& output : outcome.outputs) output.not_finite = not_finite(*origin++);
  for (Store& store : outcome.stores) store.not_finite = not_finite(*origin++);
  outcome.not_finite = not_finite(*origin);

  for (const Cause& cause : provenance_.causes()) {
    std::string text = describe(cause);
    if (std::ranges::contains(outcome.caveats, text, &Caveat::text)) continue;
    outcome.caveats.push_back({.doubt = doubts_from(cause.doubt),
                               .place = cause.code != nullptr ? module_.place(*cause.code) : Place{},
                               .text = std::move(text)});
  }
  return outcome;
}

}  // namespace gpuwhy::interpreter
