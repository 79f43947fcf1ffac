#include "spirv/types.h"

namespace gpuwhy::spirv {
namespace {

// In a damaged module an array can be its own element.
constexpr size_t most_dimensions = 32;

struct Scalar {
  std::string name;
  std::string prefix;  // of its vectors and matrices
};

Scalar scalar_of(const Instruction& type) {
  const uint32_t bits = type[1];
  if (type.op == spv::Op::OpTypeBool) return {.name = "bool", .prefix = "b"};
  if (type.op == spv::Op::OpTypeFloat) {
    if (bits == 32) return {.name = "float", .prefix = ""};
    if (bits == 64) return {.name = "double", .prefix = "d"};
    return {.name = std::format("float{}_t", bits), .prefix = std::format("f{}", bits)};
  }
  if (type.op == spv::Op::OpTypeInt) {
    const std::string name = type[2] != 0 ? "int" : "uint";
    if (bits == 32) return {.name = name, .prefix = name.substr(0, 1)};
    return {.name = std::format("{}{}_t", name, bits), .prefix = std::format("{}{}", name[0], bits)};
  }
  return {.name = "?", .prefix = "?"};
}

std::string element_name(const Binary& binary, const Annotations& annotations, Id id) {
  const Instruction type = binary.definition(id);
  switch (type.op) {
    case spv::Op::OpTypeVector: return std::format("{}vec{}", scalar_of(binary.definition(type[1])).prefix, type[2]);
    case spv::Op::OpTypeMatrix: {
      const Instruction column = binary.definition(type[1]);
      const std::string square = std::format("{}mat{}", scalar_of(binary.definition(column[1])).prefix, type[2]);
      return column[2] == type[2] ? square : std::format("{}x{}", square, column[2]);
    }
    case spv::Op::OpTypeStruct: {
      const std::string_view name = annotations.of(id).name;
      return std::string(name.empty() ? "struct" : name);
    }
    default: return scalar_of(type).name;
  }
}

}  // namespace

Unwrapped unwrap_arrays(const Binary& binary, Id type) {
  Unwrapped unwrapped{.element = type};
  while (unwrapped.lengths.size() < most_dimensions) {
    const Instruction array = binary.definition(unwrapped.element);
    if (array.op != spv::Op::OpTypeArray && array.op != spv::Op::OpTypeRuntimeArray) break;
    unwrapped.element = array[1];
    unwrapped.lengths.push_back(binary.constant(array[2]));
  }
  return unwrapped;
}

std::string type_name(const Binary& binary, const Annotations& annotations, Id type) {
  const Unwrapped unwrapped = unwrap_arrays(binary, type);
  std::string name = element_name(binary, annotations, unwrapped.element);
  for (const auto& length : unwrapped.lengths) name += length ? std::format("[{}]", *length) : "[]";
  return name;
}

}  // namespace gpuwhy::spirv
