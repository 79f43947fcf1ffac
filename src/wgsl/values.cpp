#include "wgsl/values.h"

#include "base/bytes.h"

namespace gpuwhy::wgsl {
namespace {

struct ValueReader {
  [[nodiscard]] Json scalar(const Type& type, uint64_t offset) const {
    std::array<uint8_t, 4> bytes{};
    if (offset + type.size > memory.size || !memory.read(offset, std::span(bytes).first(type.size))) return nullptr;
    switch (type.kind) {
      case Type::Kind::f32: return json_number(load<float>(bytes.data()));
      case Type::Kind::f16: return json_number(static_cast<double>(load<_Float16>(bytes.data())));
      case Type::Kind::i32: return load<int32_t>(bytes.data());
      default: return load<uint32_t>(bytes.data());
    }
  }

  Json value(const Type& type, uint64_t offset, const std::string& path, int depth) {
    if (type.kind == Type::Kind::opaque || ++count > most_values || depth > deepest_type) return nullptr;
    if (type.kind == Type::Kind::structure) {
      Json members = Json::object();
      for (const Member& one : type.members)
        members[one.name] =
            value(*one.type, offset + one.offset, path.empty() ? one.name : path + "." + one.name, depth + 1);
      return members;
    }
    if (type.element == nullptr) return scalar(type, offset);
    const bool is_open = type.count == 0;
    const uint64_t total = is_open ? (memory.size - std::min(offset, memory.size)) / type.stride : type.count;
    const uint64_t first = is_open ? std::min(first_element, total) : 0;
    const uint64_t wanted = type.kind == Type::Kind::array ? std::min(total - first, longest_array) : total;
    Json list = Json::array();
    while (list.size() < wanted && count < most_values)
      list.push_back(value(*type.element, offset + (first + list.size()) * type.stride, path + "[]", depth + 1));
    if (is_open) found.array = {{"name", path}, {"first", first}, {"total", total}, {"stride", type.stride}};
    if (list.size() < total) found.shortened[path] = total;
    return list;
  }

  const Memory& memory;
  uint64_t longest_array;
  uint64_t first_element;
  Values found;
  uint64_t count = 0;
};

}  // namespace

Values read_values(const std::string& name, const Type& type, const Memory& memory, uint64_t longest_array,
                   uint64_t first_element) {
  ValueReader reader{memory, longest_array, first_element};
  if (type.kind == Type::Kind::structure) {
    reader.found.values = reader.value(type, 0, "", 0);
  } else {
    reader.found.values[name] = reader.value(type, 0, name, 0);
  }
  return std::move(reader.found);
}

}  // namespace gpuwhy::wgsl
