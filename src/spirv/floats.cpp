#include "spirv/floats.h"

#include "spirv/blocks.h"

namespace gpuwhy::spirv {
namespace {

using spv::Op;

class FloatWalk {
 public:
  FloatWalk(const Shader& shader, uint64_t size, const std::function<void(uint64_t, uint32_t)>& visit)
      : shader_(shader), size_(size), visit_(visit), steps_left_(size * deepest_block + (1 << 16)) {}

  // False if the type holds no floats there. A matrix is laid out by `member`.
  bool walk(Id id, uint64_t offset, const Annotation& member, int depth) {
    if (depth > deepest_block || offset >= size_ || steps_left_ == 0) return false;
    --steps_left_;
    const Instruction type = shader_.binary().definition(id);
    const auto repeat = [&](Id inner, uint64_t count, uint64_t stride) {
      uint64_t index = 0;
      while (stride != 0 && index < count && walk(inner, offset + index * stride, member, depth + 1)) ++index;
      return index > 0;
    };
    switch (type.op) {
      case Op::OpTypeFloat: {
        const uint32_t bytes = bytes_of(id);
        if (bytes != 0 && bytes <= size_ - offset) visit_(offset, bytes);
        return bytes != 0;
      }
      case Op::OpTypeVector: return repeat(type[1], type[2], bytes_of(type[1]));
      case Op::OpTypeMatrix: return matrix(type, offset, member, depth);
      case Op::OpTypeArray:
      case Op::OpTypeRuntimeArray:
        return repeat(type[1], type.op == Op::OpTypeArray ? shader_.integer(type[2]).value_or(0) : UINT64_MAX,
                      shader_.annotations().of(id).array_stride.value_or(0));
      case Op::OpTypeStruct: {
        bool any = false;
        for (uint32_t index = 0; index < type.from(1).size(); ++index) {
          const Annotation one = shader_.annotations().of_member(id, index);
          if (one.offset) any |= walk(type[1 + index], offset + *one.offset, one, depth + 1);
        }
        return any;
      }
      default: return false;
    }
  }

 private:
  // 0 for anything but an IEEE float. A third operand names another encoding.
  [[nodiscard]] uint32_t bytes_of(Id id) const {
    const Instruction type = shader_.binary().definition(id);
    const bool known = type.op == Op::OpTypeFloat && type.operands.size() == 2;
    return known && (type[1] == 16 || type[1] == 32 || type[1] == 64) ? type[1] / 8 : 0;
  }

  bool matrix(const Instruction& type, uint64_t offset, const Annotation& member, int depth) {
    const Instruction column = shader_.binary().definition(type[1]);
    std::array<uint32_t, 2> counts{std::min(type[2], 4U), std::min(column[2], 4U)};
    if (member.row_major) std::swap(counts[0], counts[1]);
    bool any = false;
    for (uint64_t line = 0; member.matrix_stride && line < counts[0]; ++line) {
      for (uint64_t item = 0; item < counts[1]; ++item)
        any |= walk(column[1], offset + line * *member.matrix_stride + item * bytes_of(column[1]), member, depth + 1);
    }
    return any;
  }

  const Shader& shader_;
  uint64_t size_;
  const std::function<void(uint64_t, uint32_t)>& visit_;
  uint64_t steps_left_;  // only a damaged module, whose members overlap, needs as many
};

}  // namespace

void each_float(const Shader& shader, Id block, uint64_t size, const std::function<void(uint64_t, uint32_t)>& visit) {
  FloatWalk(shader, size, visit).walk(block, 0, {}, 0);
}

}  // namespace gpuwhy::spirv
