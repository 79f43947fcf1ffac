#include "spirv/blocks.h"

#include <bit>

namespace gpuwhy::spirv {
namespace {

using spv::Op;

constexpr uint64_t address_bytes = 8;

// 0 for a type that is no scalar of a size that we know.
uint64_t scalar_bytes(const Instruction& type) {
  if (type.op == Op::OpTypePointer || type.op == Op::OpTypeUntypedPointerKHR) return address_bytes;
  const bool number = type.op == Op::OpTypeInt || type.op == Op::OpTypeFloat;
  return number && type[1] >= 8 && type[1] <= 64 && std::has_single_bit(type[1]) ? type[1] / 8 : 0;
}

Json scalar(const Instruction& type, uint64_t bits) {
  if (type.op == Op::OpTypeBool) return bits != 0;
  if (scalar_bytes(type) == 0) return nullptr;
  if (type.op == Op::OpTypeInt) {
    const uint32_t spare = 64 - type[1];
    return type[2] != 0 ? Json(static_cast<int64_t>(bits << spare) >> spare) : Json(bits << spare >> spare);
  }
  if (type.op != Op::OpTypeFloat) return std::format("{:#x}", bits);
  // A third operand names an encoding other than IEEE's.
  if (type.operands.size() > 2 || type[1] == 8) return nullptr;
  if (type[1] == 16) return json_number(static_cast<double>(load<_Float16>(&bits)));
  return json_number(type[1] == 32 ? load<float>(&bits) : load<double>(&bits));
}

class BlockReader {
 public:
  BlockReader(const Shader& shader, const BlockMemory& memory, uint64_t longest_array)
      : shader_(shader), memory_(memory), longest_array_(longest_array) {}

  // A matrix is laid out by `member`, the decorations of the structure's member that holds it.
  Json value(Id id, uint64_t offset, const Annotation& member, const std::string& path, int depth) {
    ++values_;
    if (depth > deepest_block) return nullptr;
    const Instruction type = shader_.binary().definition(id);
    switch (type.op) {
      case Op::OpTypeStruct: return structure(type, offset, path, depth);
      case Op::OpTypeArray:
      case Op::OpTypeRuntimeArray: return array(type, offset, member, path, depth);
      case Op::OpTypeMatrix: return matrix(type, offset, member);
      case Op::OpTypeVector: return vector(type, offset, scalar_bytes(shader_.binary().definition(type[1])));
      default: return read(type, offset);
    }
  }

  Json shortened = Json::object();

 private:
  static constexpr uint32_t longest_vector = 16;

  Json read(const Instruction& type, uint64_t offset) {
    const uint64_t size = scalar_bytes(type);
    std::array<uint8_t, sizeof(uint64_t)> bytes{};
    const bool inside = size != 0 && offset <= memory_.size && size <= memory_.size - offset;
    if (!inside || !memory_.read(offset, std::span(bytes).first(size))) return nullptr;
    return scalar(type, load<uint64_t>(bytes.data()));
  }

  Json vector(const Instruction& type, uint64_t offset, uint64_t stride) {
    if (type[2] > longest_vector) return nullptr;
    values_ += type[2];
    Json list = Json::array();
    for (uint32_t index = 0; index < type[2]; ++index)
      list.push_back(read(shader_.binary().definition(type[1]), offset + index * stride));
    return list;
  }

  Json matrix(const Instruction& type, uint64_t offset, const Annotation& member) {
    if (!member.matrix_stride || type[2] > longest_vector) return nullptr;
    const Instruction column = shader_.binary().definition(type[1]);
    uint64_t between_columns = *member.matrix_stride;
    uint64_t between_rows = scalar_bytes(shader_.binary().definition(column[1]));
    if (member.row_major) std::swap(between_columns, between_rows);
    Json columns = Json::array();
    for (uint32_t index = 0; index < type[2]; ++index)
      columns.push_back(vector(column, offset + index * between_columns, between_rows));
    return columns;
  }

  Json array(const Instruction& type, uint64_t offset, const Annotation& member, const std::string& path, int depth) {
    const uint64_t stride = shader_.annotations().of(type[0]).array_stride.value_or(0);
    if (stride == 0) return nullptr;
    const std::optional<uint64_t> length = type.op == Op::OpTypeArray
                                               ? std::optional<uint64_t>(shader_.integer(type[2]))
                                               : (memory_.size - std::min(offset, memory_.size)) / stride;
    if (!length) return nullptr;
    const std::string inner = path + "[]";
    Json list = Json::array();
    while (list.size() < std::min(*length, longest_array_) && values_ < most_block_values)
      list.push_back(value(type[1], offset + list.size() * stride, member, inner, depth + 1));
    if (list.size() < *length) shortened[path] = *length;
    return list;
  }

  Json structure(const Instruction& type, uint64_t offset, const std::string& path, int depth) {
    Json members = Json::object();
    const size_t count = type.from(1).size();
    for (uint32_t index = 0; index < count && values_ < most_block_values; ++index) {
      const Annotation member = shader_.annotations().of_member(type[0], index);
      std::string name(member.name.substr(0, longest_name));
      if (name.empty() || members.contains(name)) name += std::format("_{}", index);
      const std::string inner = path.empty() ? name : path + "." + name;
      if (!member.offset) ++values_;
      members[name] =
          member.offset ? value(type[1 + index], offset + *member.offset, member, inner, depth + 1) : Json();
    }
    if (members.size() < count) shortened[path] = count;
    return members;
  }

  static constexpr size_t longest_name = 256;

  const Shader& shader_;
  const BlockMemory& memory_;
  uint64_t longest_array_;
  uint64_t values_ = 0;
};

}  // namespace

BlockValues read_block(const Shader& shader, Id block, const BlockMemory& memory, uint64_t longest_array) {
  BlockReader reader(shader, memory, longest_array);
  Json values = reader.value(block, 0, {}, "", 0);
  return {std::move(values), std::move(reader.shortened)};
}

Json specialization_constants(const Shader& shader) {
  Json constants = Json::object();
  for (const Instruction& one : shader.binary().instructions()) {
    if (one.op != Op::OpSpecConstant && one.op != Op::OpSpecConstantTrue && one.op != Op::OpSpecConstantFalse) continue;
    const Annotation annotation = shader.annotations().of(one[1]);
    if (!annotation.spec_id) continue;
    std::string name(annotation.name);
    if (name.empty() || constants.contains(name)) name = std::to_string(*annotation.spec_id);
    constants[name] = scalar(shader.binary().definition(one[0]), shader.bits_of(one));
  }
  return constants;
}

}  // namespace gpuwhy::spirv
