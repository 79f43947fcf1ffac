#include "vulkan/codec/schema.h"

#include <algorithm>

#include "base/bytes.h"

namespace gpuwhy::vulkan {
namespace {

template <class Row, class Key, class Projection>
const Row* find_sorted(std::span<const Row> rows, const Key& key, Projection projection) {
  const auto found = std::ranges::lower_bound(rows, key, {}, projection);
  return found != rows.end() && (*found).*projection == key ? &*found : nullptr;
}

template <class Table>
PFN_vkVoidFunction function_at(const Table& table, uint32_t offset) {
  return load<PFN_vkVoidFunction>(reinterpret_cast<const uint8_t*>(&table) + offset);
}

template <class Table>
void fill_if_empty(Table& table, uint32_t offset, PFN_vkVoidFunction function) {
  if (function_at(table, offset) == nullptr) store(reinterpret_cast<uint8_t*>(&table) + offset, function);
}

}  // namespace

namespace schema {

std::optional<Call> find_call(uint32_t stable_id) {
  const CallName* found = find_sorted(call_names, stable_id, &CallName::stable_id);
  return found != nullptr ? std::optional(found->call) : std::nullopt;
}

std::optional<Call> find_call(std::string_view name) {
  const auto found = std::ranges::find_if(call_names, [&](const CallName& row) { return row.name == name; });
  return found != call_names.end() ? std::optional(found->call) : std::nullopt;
}

const Tag* find_tag(VkStructureType tag) {
  return find_sorted(tags, tag, &Tag::tag);
}

const Extension* find_extension(std::string_view name) {
  return find_sorted(extensions, name, &Extension::name);
}

const char* find_enumerator(const Enumeration& enumeration, uint64_t value) {
  const Enumerator* found = find_sorted(enumeration.values, value, &Enumerator::value);
  return found != nullptr ? found->name : nullptr;
}

std::string_view enumerator_name(std::string_view enumeration, int64_t value) {
  const auto found = std::ranges::find_if(enumerations, [&](const auto& row) { return row.name == enumeration; });
  const char* name = found != enumerations.end() ? find_enumerator(*found, value) : nullptr;
  return name != nullptr ? name : "";
}

}  // namespace schema

bool CallRef::available_in(const DeviceFunctions& functions) const {
  return info().invoke != nullptr && function_at(functions, info().function_offset) != nullptr;
}

VkResult CallRef::result() const {
  const uint32_t offset = info().result_offset;
  return offset == 0 ? VK_SUCCESS : load<VkResult>(static_cast<const uint8_t*>(arguments_) + offset);
}

InstanceFunctions load_functions(VkInstance instance, PFN_vkGetInstanceProcAddr get) {
  InstanceFunctions functions{};
  for (const schema::InstanceName& row : schema::instance_names) {
    fill_if_empty(functions, row.function_offset, get(instance, row.name));
  }
  return functions;
}

DeviceFunctions load_functions(VkDevice device, PFN_vkGetDeviceProcAddr get) {
  DeviceFunctions functions{};
  // An extension's name comes first: it answers only if that extension is on, while some layers and drivers hand out
  // a core name that the device's version does not have.
  for (const bool aliases : {true, false}) {
    for (const schema::CallName& row : schema::call_names) {
      const schema::CallInfo& info = schema::info(row.call);
      if (info.invoke != nullptr && (row.stable_id != info.stable_id) == aliases) {
        fill_if_empty(functions, info.function_offset, get(device, row.name));
      }
    }
  }
  return functions;
}

std::string_view result_name(VkResult result) {
  const std::string_view name = schema::enumerator_name("VkResult", result);
  return name.empty() ? "an unknown VkResult" : name;
}

}  // namespace gpuwhy::vulkan
