// What lanes compute together: derivatives and subgroup operations.

#include "interpreter/machine.h"

namespace gpuwhy::interpreter {
namespace {

using spv::GroupOperation;

bool is_arithmetic(Op op) {
  return op >= Op::OpGroupNonUniformIAdd && op <= Op::OpGroupNonUniformLogicalXor;
}

bool is_in_quad(Op op) {
  return op == Op::OpGroupNonUniformQuadBroadcast || op == Op::OpGroupNonUniformQuadSwap ||
         op == Op::OpGroupNonUniformQuadAllKHR || op == Op::OpGroupNonUniformQuadAnyKHR;
}

// The first operand after the scope, which the instructions of extensions mostly lack.
size_t first_operand(Op op) {
  return op <= Op::OpGroupNonUniformQuadSwap || op == Op::OpGroupNonUniformRotateKHR ? 1 : 0;
}

uint64_t identity_of(Op op, uint32_t bits) {
  switch (op) {
    case Op::OpGroupNonUniformIMul:
    case Op::OpGroupNonUniformLogicalAnd: return 1;
    case Op::OpGroupNonUniformFMul: return from_real(1, bits);
    case Op::OpGroupNonUniformSMin: return low_bits(bits - 1);
    case Op::OpGroupNonUniformSMax: return uint64_t{1} << (bits - 1);
    case Op::OpGroupNonUniformUMin:
    case Op::OpGroupNonUniformBitwiseAnd: return low_bits(bits);
    case Op::OpGroupNonUniformFMin: return from_real(HUGE_VAL, bits);
    case Op::OpGroupNonUniformFMax: return from_real(-HUGE_VAL, bits);
    default: return 0;
  }
}

}  // namespace

uint64_t combine(Op op, const Type& type, uint64_t a, uint64_t b) {
  const uint32_t bits = type.bits;
  const bool less = sign_extended(a, bits) < sign_extended(b, bits);
  switch (op) {
    case Op::OpAtomicIIncrement: return (a + 1) & low_bits(bits);
    case Op::OpAtomicIDecrement: return (a - 1) & low_bits(bits);
    case Op::OpAtomicISub: return (a - b) & low_bits(bits);
    case Op::OpAtomicIAdd:
    case Op::OpGroupNonUniformIAdd: return (a + b) & low_bits(bits);
    case Op::OpGroupNonUniformIMul: return a * b & low_bits(bits);
    case Op::OpAtomicFAddEXT:
    case Op::OpGroupNonUniformFAdd: return from_real(to_real(a, bits) + to_real(b, bits), bits);
    case Op::OpGroupNonUniformFMul: return from_real(to_real(a, bits) * to_real(b, bits), bits);
    case Op::OpAtomicSMin:
    case Op::OpGroupNonUniformSMin: return less ? a : b;
    case Op::OpAtomicSMax:
    case Op::OpGroupNonUniformSMax: return less ? b : a;
    case Op::OpAtomicUMin:
    case Op::OpGroupNonUniformUMin: return std::min(a, b);
    case Op::OpAtomicUMax:
    case Op::OpGroupNonUniformUMax: return std::max(a, b);
    case Op::OpAtomicFMinEXT:
    case Op::OpGroupNonUniformFMin: return from_real(std::fmin(to_real(a, bits), to_real(b, bits)), bits);
    case Op::OpAtomicFMaxEXT:
    case Op::OpGroupNonUniformFMax: return from_real(std::fmax(to_real(a, bits), to_real(b, bits)), bits);
    case Op::OpAtomicAnd:
    case Op::OpGroupNonUniformBitwiseAnd:
    case Op::OpGroupNonUniformLogicalAnd: return a & b;
    case Op::OpAtomicOr:
    case Op::OpGroupNonUniformBitwiseOr:
    case Op::OpGroupNonUniformLogicalOr: return a | b;
    default: return a ^ b;
  }
}

template <class Get>
Machine::Slope Machine::slope(const Lane& lane, const Code& code, Lanes quad, uint32_t axis, bool fine,
                              const Get& get) {
  const uint32_t step = axis == 0 ? 1 : 2;
  const uint32_t own = lane.position % 4 & ~step;
  const auto present = [&](uint32_t first) { return quad[first] != nullptr && quad[first + step] != nullptr; };
  const uint32_t wanted = fine ? own : 0;
  const uint32_t first = present(wanted) ? wanted : own;
  Slope found;
  if (!present(wanted))
    found.source = provenance_.doubt(code, undefined, "a derivative is taken where the quad's pixels branch apart");
  if (!present(first)) return found;

  if (quad[first]->killed_steps || quad[first + step]->killed_steps)
    found.source = provenance_.doubt(code, undefined, "a derivative is taken after a neighbouring pixel was discarded");
  const Slope from = get(*quad[first]);
  const Slope to = get(*quad[first + step]);
  return {.value = to.value - from.value, .source = join(found.source, join(from.source, to.source))};
}

Machine::Slope Machine::coordinate_slope(const Lane& lane, const Code& code, Lanes quad, uint32_t axis,
                                         uint32_t component, std::optional<uint32_t> divisor) {
  return slope(lane, code, quad, axis, variation_.chooses(Variation::other_derivatives), [&](const Lane& other) {
    const Operand coordinate = operand(other, code[1]);
    // Joining is left for the rare doubt, as this runs many times for each sample.
    const Source source = provenance_.doubts(coordinate[component].source) != 0 ? coordinate[component].source : 0;
    return Slope{coordinate.real(component) / (divisor ? coordinate.real(*divisor) : 1), source};
  });
}

void Machine::derivative(Lane& lane, const Code& code, Lanes quad) {
  // The nine instructions are x, y and width; plain, fine and coarse.
  const uint32_t number = static_cast<uint32_t>(code.op) - static_cast<uint32_t>(Op::OpDPdx);
  const bool fine = number < 3 ? invocation_.fine_derivatives : number < 6;
  const uint32_t bits = code.type->bits;
  std::array<Operand, 4> operands;
  size_t count = 0;
  for (const Lane* other : quad)
    if (other != nullptr) operands[count++] = operand(*other, code[0]);

  for (uint32_t i = 0; Cell& cell : result(lane, code)) {
    const auto along = [&](uint32_t axis) {
      return slope(lane, code, quad, axis, fine, [&](const Lane& other) {
        const Operand value = operand(other, code[0]);
        return Slope{value.real(i), value[i].source};
      });
    };
    Slope found = along(number % 3 == 1 ? 1 : 0);
    if (number % 3 == 2) {
      const Slope down = along(1);
      found = {std::fabs(rounded(found.value, bits)) + std::fabs(rounded(down.value, bits)),
               join(found.source, down.source)};
    }
    cell = {.bits = from_real(found.value, bits) & low_bits(bits), .source = found.source};
    calculator_.trace_origin(code, lane.index, cell, bits, std::span(operands).first(count), i++);
  }
}

void Machine::subgroup_operation(Lanes lanes, const Code& code) {
  switch (code.op) {
    case Op::OpGroupNonUniformElect:
    case Op::OpGroupNonUniformAll:
    case Op::OpGroupNonUniformAny:
    case Op::OpGroupNonUniformAllEqual:
    case Op::OpGroupNonUniformBallot:
    case Op::OpSubgroupBallotKHR:
    case Op::OpSubgroupAllKHR:
    case Op::OpSubgroupAnyKHR:
    case Op::OpSubgroupAllEqualKHR: vote(lanes, code); break;
    case Op::OpGroupNonUniformQuadAllKHR:
    case Op::OpGroupNonUniformQuadAnyKHR:
      for (size_t first = 0, end = 0; first < lanes.size(); first = end) {
        while (end < lanes.size() && lanes[end]->position / 4 == lanes[first]->position / 4) ++end;
        vote(lanes.subspan(first, end - first), code);
      }
      break;
    case Op::OpGroupNonUniformInverseBallot:
    case Op::OpGroupNonUniformBallotBitExtract:
    case Op::OpGroupNonUniformBallotBitCount:
    case Op::OpGroupNonUniformBallotFindLSB:
    case Op::OpGroupNonUniformBallotFindMSB:
      for (Lane* lane : lanes) read_ballot(*lane, code);
      break;
    default:
      if (is_arithmetic(code.op)) {
        reduce(lanes, code);
      } else {
        for (Lane* lane : lanes) exchange(*lane, code, lanes);
      }
      break;
  }

  // Which lanes take part follows from the branches of them all.
  Source source = 0;
  for (const Lane& lane : std::span(lanes_).subspan((lanes[0] - lanes_.data()) / subgroup_size_ * subgroup_size_)) {
    if (lane.position / subgroup_size_ != lanes[0]->position / subgroup_size_) break;
    source = join(source, lane.doubted);
  }
  if (module_.stage != Stage::compute && !is_in_quad(code.op))
    source =
        join(source, provenance_.doubt(code, scheduled,
                                       "a subgroup operation involves other vertices or quads, which were not run"));
  for (Lane* lane : lanes) taint(result(*lane, code), source);
}

void Machine::vote(Lanes lanes, const Code& code) {
  const Id id = code[first_operand(code.op)];
  const Operand first = operand(*lanes[0], id);
  Source source = 0;
  std::array<uint32_t, 4> ballot{};
  bool all = true;
  bool equal = true;
  for (const Lane* lane : lanes) {
    const Operand value = operand(*lane, id);
    const uint32_t own = lane->position % subgroup_size_;
    extra_work_ += value.size / 16;
    source = join(source, provenance_.join(value.all()));
    all &= value.uint() != 0;
    if (value.uint() != 0) ballot[own / 32] |= 1U << own % 32;
    for (uint32_t i = 0; i < value.size; ++i)
      equal &= value.type->is_real() ? value.real(i) == first.real(i) : value.uint(i) == first.uint(i);
  }

  for (Lane* lane : lanes) {
    std::array<uint32_t, 4> answer = ballot;
    switch (code.op) {
      case Op::OpGroupNonUniformElect: answer[0] = lane == lanes[0]; break;
      case Op::OpGroupNonUniformAll:
      case Op::OpGroupNonUniformQuadAllKHR:
      case Op::OpSubgroupAllKHR: answer[0] = all; break;
      case Op::OpGroupNonUniformAny:
      case Op::OpGroupNonUniformQuadAnyKHR:
      case Op::OpSubgroupAnyKHR: answer[0] = ballot != std::array<uint32_t, 4>{}; break;
      case Op::OpGroupNonUniformAllEqual:
      case Op::OpSubgroupAllEqualKHR: answer[0] = equal; break;
      default: break;
    }
    for (size_t i = 0; Cell& cell : result(*lane, code)) cell = {.bits = answer[i++ % 4], .source = source};
  }
}

void Machine::read_ballot(Lane& lane, const Code& code) {
  const bool counts = code.op == Op::OpGroupNonUniformBallotBitCount;
  const Operand ballot = operand(lane, code[counts ? 2 : 1]);
  const uint32_t own = lane.position % subgroup_size_;
  const uint32_t size = invocation_.subgroup_size;
  const auto bit = [&](uint64_t index) { return ballot[index / 32].bits >> index % 32 & 1; };
  Cell cell{.source = provenance_.join(ballot.all())};
  if (counts) {
    const uint32_t end = code[1] == uint32_t(GroupOperation::Reduce)          ? size
                         : code[1] == uint32_t(GroupOperation::InclusiveScan) ? own + 1
                                                                              : own;
    for (uint32_t i = 0; i < end; ++i) cell.bits += bit(i);
  } else if (code.op == Op::OpGroupNonUniformInverseBallot) {
    cell.bits = bit(own);
  } else if (code.op == Op::OpGroupNonUniformBallotBitExtract) {
    cell.bits = bit(operand(lane, code[2]).uint());
    cell.source = join(cell.source, choice(operand(lane, code[2])));
  } else {
    std::optional<uint32_t> found;
    for (uint32_t i = 0; i < size; ++i)
      if (bit(i) != 0 && (!found || code.op == Op::OpGroupNonUniformBallotFindMSB)) found = i;
    cell.bits = found.value_or(~0U) & low_bits(code.type->bits);
    if (!found) cell.source = join(cell.source, provenance_.doubt(code, undefined, "an empty ballot is searched"));
  }
  result(lane, code)[0] = cell;
}

void Machine::exchange(Lane& lane, const Code& code, Lanes lanes) {
  const size_t first = first_operand(code.op);
  const Operand given = operand(lane, code[first + 1]);
  const uint64_t own = lane.position % subgroup_size_;
  uint64_t from = given.uint();
  switch (code.op) {
    case Op::OpGroupNonUniformBroadcastFirst:
    case Op::OpSubgroupFirstInvocationKHR: from = lanes[0]->position % subgroup_size_; break;
    case Op::OpGroupNonUniformShuffleXor: from ^= own; break;
    case Op::OpGroupNonUniformShuffleUp: from = own - from; break;
    case Op::OpGroupNonUniformShuffleDown: from += own; break;
    case Op::OpGroupNonUniformQuadBroadcast: from = from < 4 ? own / 4 * 4 + from : ~uint64_t{0}; break;
    case Op::OpGroupNonUniformQuadSwap: from = own ^ (from + 1); break;
    case Op::OpGroupNonUniformRotateKHR: {
      const uint64_t cluster = code.arguments.size() > 3 ? operand(lane, code[3]).uint() : invocation_.subgroup_size;
      from = (own & ~(cluster - 1)) | ((own + from) & (cluster - 1));
      break;
    }
    default: break;
  }

  const std::span<Cell> out = result(lane, code);
  const auto giver =
      std::ranges::lower_bound(lanes, from, {}, [&](const Lane* one) { return one->position % subgroup_size_; });
  const bool active = giver != lanes.end() && (*giver)->position % subgroup_size_ == from;
  copy_cells(operand(active ? **giver : lane, code[first]), out);
  taint(out, choice(given));
  if (!active || (*giver)->killed_steps)
    taint(out, provenance_.doubt(code, undefined, "a value is taken from a lane that is not active"));
}

void Machine::reduce(Lanes lanes, const Code& code) {
  const Type& type = *code.type;
  if (code[1] > uint32_t(GroupOperation::ClusteredReduce)) return refuse(code);
  const auto operation = static_cast<GroupOperation>(code[1]);
  const bool scans = operation == GroupOperation::InclusiveScan || operation == GroupOperation::ExclusiveScan;
  const uint64_t cluster = operation == GroupOperation::ClusteredReduce
                               ? std::max<uint64_t>(operand(*lanes[0], code[3]).uint(), 1)
                               : subgroup_size_;
  for (size_t first = 0, end = 0; first < lanes.size(); first = end) {
    while (end < lanes.size() && lanes[end]->position / cluster == lanes[first]->position / cluster) ++end;
    const Lanes group = lanes.subspan(first, end - first);
    for (uint32_t i = 0; i < type.cells; ++i) {
      Cell sum{.bits = identity_of(code.op, type.bits)};
      for (Lane* lane : group) {
        const Cell before = sum;
        const Cell value = operand(*lane, code[2])[i];
        sum = {.bits = lane == group[0] ? value.bits : combine(code.op, type, before.bits, value.bits),
               .source = join(before.source, value.source)};
        if (type.is_real()) {
          // A device may add in any order.
          const bool rounds = code.op == Op::OpGroupNonUniformFAdd || code.op == Op::OpGroupNonUniformFMul;
          if (variation_ && rounds && lane != group[0])
            sum.bits = from_real(to_real(sum.bits, type.bits) * (1 + variation_.error(sum.bits) * unit_of(type.bits)),
                                 type.bits);
          const Type* scalar = type.has_elements() ? type.element : &type;
          const std::array both{Operand{&before, 1, scalar}, Operand{&value, 1, scalar}};
          calculator_.trace_origin(code, lane->index, sum, type.bits, both, 0);
        }
        if (scans) result(*lane, code)[i] = operation == GroupOperation::InclusiveScan ? sum : before;
      }
      for (Lane* lane : scans ? Lanes() : group) result(*lane, code)[i] = sum;
    }
  }
}

}  // namespace gpuwhy::interpreter
