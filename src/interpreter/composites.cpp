// Instructions that move scalars about, each with its provenance.

#include "interpreter/calculator.h"

namespace gpuwhy::interpreter {
namespace {

uint64_t first_cell(const Type* type, std::span<const uint32_t> indices) {
  uint64_t first = 0;
  for (const uint32_t index : indices) {
    if (index < type->members.size()) {
      first += type->members[index].first_cell;
      type = type->members[index].type;
    } else if (type->has_elements() && index < type->count) {
      type = type->element;
      first += uint64_t{index} * type->cells;
    } else {
      return most_cells;
    }
  }
  return first;
}

std::span<const uint32_t> after(const Code& code, size_t count) {
  return code.arguments.subspan(std::min(count, code.arguments.size()));
}

}  // namespace

bool Calculator::rearrange(const Cell* cells) {
  const Code& code = *code_;
  const auto operand = [&](size_t at) { return module_.operand(code[at], cells); };
  const auto place = [&](const Operand& from, uint64_t first) {
    for (uint32_t i = 0; i < from.size && first + i < out_.size(); ++i) out_[first + i] = from[i];
  };
  const auto outside = [&] { return provenance_.doubt(code, undefined, "a vector's index is out of range"); };

  switch (code.op) {
    case Op::OpUndef: std::ranges::fill(out_, Cell{.source = left_undefined}); return true;
    case Op::OpCopyObject:
    case Op::OpCopyLogical:
    case Op::OpImage:
    case Op::OpExpectKHR: copy_cells(operand(0), out_); return true;
    case Op::OpSampledImage:
    case Op::OpCompositeConstruct: {
      uint64_t first = 0;
      for (size_t i = 0; i < code.arguments.size(); ++i) {
        place(operand(i), first);
        first += operand(i).size;
      }
      return true;
    }
    case Op::OpCompositeConstructReplicateEXT: {
      const Operand part = operand(0);
      for (size_t i = 0; i < out_.size(); ++i) out_[i] = part[i % std::max(part.size, 1U)];
      return true;
    }
    case Op::OpCompositeExtract: copy_cells(operand(0), out_, first_cell(operand(0).type, after(code, 1))); return true;
    case Op::OpCompositeInsert:
      copy_cells(operand(1), out_);
      place(operand(0), first_cell(code.type, after(code, 2)));
      return true;
    case Op::OpVectorShuffle: {
      const Operand a = operand(0);
      const Operand b = operand(1);
      for (size_t i = 0; i < out_.size(); ++i) {
        const uint32_t from = code[2 + i];
        out_[i] = from == ~0U ? Cell{.source = left_undefined} : from < a.size ? a[from] : b[from - a.size];
      }
      return true;
    }
    case Op::OpVectorExtractDynamic: {
      const Cell index = operand(1)[0];
      out_[0] = index.bits < operand(0).size ? operand(0)[index.bits] : Cell{.source = outside()};
      out_[0].source = provenance_.join(out_[0].source, provenance_.chose(index.source));
      return true;
    }
    case Op::OpVectorInsertDynamic: {
      const Cell index = operand(2)[0];
      Source choice = provenance_.chose(index.source);
      copy_cells(operand(0), out_);
      if (index.bits < out_.size()) {
        out_[index.bits] = operand(1)[0];
      } else {
        choice = provenance_.join(choice, outside());
      }
      for (Cell& cell : out_) cell.source = provenance_.join(cell.source, choice);
      return true;
    }
    case Op::OpSelect:
      for (size_t i = 0; i < out_.size(); ++i) {
        const Cell condition = operand(0).spread(i);
        out_[i] = operand(condition.bits != 0 ? 1 : 2)[i];
        out_[i].source = provenance_.join(out_[i].source, provenance_.chose(condition.source));
      }
      return true;
    case Op::OpTranspose: {
      const Operand matrix = operand(0);
      const size_t columns = std::max(matrix.type->count, 1U);
      const size_t rows = matrix.size / columns;
      for (size_t i = 0; i < out_.size(); ++i) out_[i] = matrix[i % columns * rows + i / columns];
      return true;
    }
    case Op::OpBitcast: bitcast(operand(0)); return true;
    default: return false;
  }
}

void Calculator::bitcast(const Operand& from) {
  const uint32_t from_bits = from.type->bits;
  for (uint32_t i = 0; i < out_.size(); ++i) {
    Cell cell;
    if (from_bits >= bits_) {
      const uint32_t parts = from_bits / bits_;
      cell = from[i / parts];
      cell.bits = cell.bits >> (i % parts * bits_) & low_bits(bits_);
    } else {
      const uint32_t parts = bits_ / from_bits;
      for (uint32_t part = 0; part < parts; ++part) {
        const Cell piece = from[uint64_t{i} * parts + part];
        cell.bits |= piece.bits << (part * from_bits);
        cell.source = provenance_.join(cell.source, piece.source);
      }
    }
    if (from_bits != bits_) cell.origin = 0;

    // Translators keep floats in integers, so an origin outlasts a cast, and a buffer's word may first be a NaN here.
    const double value = code_->type->is_real() ? to_real(cell.bits, bits_) : 0;
    if (cell.origin == 0 && !std::isfinite(value))
      cell.origin = provenance_.add_origin({.code = code_,
                                            .lane = lane_,
                                            .nan = std::isnan(value),
                                            .read = provenance_.direct_read(cell.source),
                                            .operands = {Snapshot::of(*from.type, from.all())}});
    out_[i] = cell;
  }
}

}  // namespace gpuwhy::interpreter
