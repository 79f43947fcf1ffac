#pragma once

// What a WGSL module declares, and which of it each entry point uses. This is no compiler: a module with errors gives
// what can be made out.

#include <array>

#include "wgsl/types.h"

namespace gpuwhy::wgsl {

struct Binding {
  enum class Kind : uint8_t { uniform, storage, texture, storage_texture, sampler };

  [[nodiscard]] bool is_buffer() const { return kind == Kind::uniform || kind == Kind::storage; }

  uint32_t group = 0;
  uint32_t number = 0;
  std::string name;
  Kind kind{};
  TypeRef type;
  bool readable = true;
  bool writable = false;
};

// Such as "uniform buffer".
std::string_view name_of(Binding::Kind kind);

struct BindingUse {
  Binding binding;
  bool reads = false;
  bool writes = false;  // or may, through a pointer
};

struct EntryPoint {
  std::string name;
  std::string stage;
  std::optional<std::array<int64_t, 3>> workgroup_size;  // none if it depends on an override
  // Those with a location.
  std::vector<Member> inputs;
  std::vector<Member> outputs;
  std::vector<BindingUse> uses;  // by group and number
  size_t body = 0;               // the offset of the byte after its opening brace
};

struct Module {
  // With no name, the first of that stage. Null if there is none.
  [[nodiscard]] const EntryPoint* find(std::string_view stage, std::string_view name) const;

  std::vector<Binding> bindings;
  std::vector<EntryPoint> entry_points;
};

Module reflect(std::string_view source);

}  // namespace gpuwhy::wgsl
