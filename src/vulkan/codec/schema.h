#pragma once

// What the generator knows of Vulkan, as tables. Encoding, decoding and describing all walk these.

#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "vulkan/codec/api.h"

namespace gpuwhy::vulkan {

// Names an object for the whole of a capture. Handles cannot: drivers reuse their values.
enum class ObjectId : uint64_t { none };

template <class Handle>
uint64_t handle_value(Handle handle) {
  return reinterpret_cast<uint64_t>(handle);
}

template <class Handle>
Handle handle_from(uint64_t value) {
  return reinterpret_cast<Handle>(value);  // NOLINT(performance-no-int-to-ptr)
}

// In a call decoded without a HandleMap, each handle holds its object's id.
template <class Handle>
ObjectId id_in(Handle handle) {
  return ObjectId{handle_value(handle)};
}

template <class Handle>
Handle id_as(ObjectId id) {
  return handle_from<Handle>(static_cast<uint64_t>(id));
}

// An array of a Vulkan structure as a range, empty where its pointer is null.
template <class T>
std::span<const T> items(const T* first, size_t count) {
  return {first, first != nullptr ? count : 0};
}

namespace schema {

struct Scope;

enum class Kind : uint8_t {
  unsigned_int,
  signed_int,
  boolean,
  real,
  enumeration,
  flags,
  string,
  bytes,
  handle,
  structure
};

struct Member {
  const char* name;
  uint32_t offset;
  uint32_t size;  // of one element
  Kind kind;
  uint32_t detail;  // a VkObjectType, or an index into `structures` or `enumerations`
  uint32_t fixed_count = 1;
  bool pointer = false;
  bool optional = false;
  bool output = false;
  bool is_count = false;
  uint64_t (*count)(const void* parent) = nullptr;  // without `pointer`: whether a union holds this member
  bool (*valid)(const Scope& parent) = nullptr;     // where false, the pointer may be garbage

  [[nodiscard]] uint64_t count_in(const void* parent) const { return count != nullptr ? count(parent) : fixed_count; }
};

enum class Form : uint8_t { plain, tagged, is_union };

struct Structure {
  const char* name;
  uint32_t size;
  Form form;
  VkStructureType tag;
  std::span<const Member> members;  // without sType and pNext
};

struct CallInfo {
  Structure arguments;
  uint32_t stable_id;
  bool recorded;
  uint32_t function_offset;  // in DeviceFunctions
  uint32_t result_offset;    // of its VkResult, or 0
  void (*invoke)(const DeviceFunctions& functions, void* arguments);
};

struct Enumerator {
  uint64_t value;
  const char* name;
};

struct Enumeration {
  const char* name;
  std::span<const Enumerator> values;  // by value
};

struct CallName {
  uint32_t stable_id;
  const char* name;
  Call call;
};

struct InstanceName {
  const char* name;
  uint32_t function_offset;
};

enum class Role : uint8_t { chained, dropped, hidden_features, other };

struct Tag {
  VkStructureType tag;
  uint32_t size;
  Role role;
  uint32_t structure;  // if chained
};

struct Extension {
  std::string_view name;
  bool replayed;
};

extern const std::span<const Structure> structures;
extern const std::span<const CallInfo> calls;  // by Call
extern const std::span<const Enumeration> enumerations;
inline constexpr uint32_t image_layout_enumeration = 0;
extern const std::span<const CallName> call_names;  // with aliases, by stable id
extern const std::span<const InstanceName> instance_names;
extern const std::span<const Tag> tags;              // of all Vulkan, by value
extern const std::span<const Extension> extensions;  // the allowed ones, by name

inline const CallInfo& info(Call call) {
  return calls[static_cast<size_t>(call)];
}

std::optional<Call> find_call(uint32_t stable_id);
std::optional<Call> find_call(std::string_view name);
const Tag* find_tag(VkStructureType tag);
const Extension* find_extension(std::string_view name);
const char* find_enumerator(const Enumeration& enumeration, uint64_t value);
// Empty for a value that has no name.
std::string_view enumerator_name(std::string_view enumeration, int64_t value);

}  // namespace schema

// A call and its arguments, which it does not own.
class CallRef {
 public:
  CallRef(Call call, void* arguments) : call_(call), arguments_(arguments) {}
  template <class Args>
    requires std::is_same_v<decltype(Args::call), const Call>
  CallRef(Args& arguments) : CallRef(Args::call, &arguments) {}  // NOLINT(google-explicit-constructor)

  [[nodiscard]] Call call() const { return call_; }
  [[nodiscard]] void* arguments() const { return arguments_; }
  [[nodiscard]] const schema::CallInfo& info() const { return schema::info(call_); }
  [[nodiscard]] std::string_view name() const { return info().arguments.name; }

  template <class Args>
  [[nodiscard]] Args* as() const {
    return call_ == Args::call ? static_cast<Args*>(arguments_) : nullptr;
  }
  // For the case of a switch on call().
  template <class Args>
  [[nodiscard]] Args& get() const {
    return *static_cast<Args*>(arguments_);
  }

  void invoke(const DeviceFunctions& functions) const { info().invoke(functions, arguments_); }
  [[nodiscard]] bool available_in(const DeviceFunctions& functions) const;
  // VK_SUCCESS for a call that returns no VkResult.
  [[nodiscard]] VkResult result() const;

 private:
  Call call_;
  void* arguments_;
};

// Calls a function that gives a count and then fills an array, after the `first` arguments.
template <class T, class Function, class... First>
std::vector<T> enumerate(Function function, First... first) {
  uint32_t count = 0;
  function(first..., &count, nullptr);
  std::vector<T> all(count);
  function(first..., &count, all.data());
  all.resize(count);
  return all;
}

// Each slot gets the function under whichever of its names is there, or null.
InstanceFunctions load_functions(VkInstance instance, PFN_vkGetInstanceProcAddr get);
DeviceFunctions load_functions(VkDevice device, PFN_vkGetDeviceProcAddr get);

std::string_view result_name(VkResult result);

}  // namespace gpuwhy::vulkan
