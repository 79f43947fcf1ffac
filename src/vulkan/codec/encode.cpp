#include "vulkan/codec/encode.h"

#include <utility>

#include "vulkan/codec/scalar.h"

namespace gpuwhy::vulkan {
namespace {

using namespace schema;

void encode_members(const Scope& scope, WireWriter& out);

void encode_structure(const Scope& scope, WireWriter& out) {
  if (scope.type.form == Form::is_union) return out.raw(scope.data, scope.type.size);
  encode_members(scope, out);
  if (scope.type.form != Form::tagged) return;

  for (auto* link = static_cast<const VkBaseInStructure*>(scope.data)->pNext; link != nullptr; link = link->pNext) {
    const Tag* tag = find_tag(link->sType);
    if (tag != nullptr && tag->role == Role::chained) {
      out.number(static_cast<uint64_t>(link->sType) + 1);
      encode_members({link, structures[tag->structure], &scope, scope.facts}, out);
    } else if (tag == nullptr || tag->role != Role::dropped) {
      scope.facts.unknown_structure(link->sType);
    }
  }
  out.number(0);
}

inline void encode_element(const Member& member, const uint8_t* at, const Scope& scope, WireWriter& out) {
  switch (member.kind) {
    case Kind::unsigned_int:
    case Kind::boolean:
    case Kind::enumeration:
    case Kind::flags: return out.number(load_unsigned(at, member.size));
    case Kind::signed_int: return out.signed_number(load<int32_t>(at));
    case Kind::real:
    case Kind::bytes: return out.raw(at, member.size);
    case Kind::handle: {
      const auto handle = load<uint64_t>(at);
      const auto type = static_cast<VkObjectType>(member.detail);
      return out.number(handle == 0 ? 0 : std::to_underlying(scope.facts.id_of(type, handle)));
    }
    case Kind::string: {
      const auto* text = load<const char*>(at);
      if (text == nullptr) return out.number(0);
      const size_t length = std::strlen(text);
      out.number(length + 1);
      return out.raw(text, length);
    }
    case Kind::structure: return encode_structure({at, structures[member.detail], &scope, scope.facts}, out);
  }
}

void encode_members(const Scope& scope, WireWriter& out) {
  for (const Member& member : scope.type.members) {
    const uint8_t* at = static_cast<const uint8_t*>(scope.data) + member.offset;
    uint64_t count = member.fixed_count;
    if (member.pointer) {
      at = load<const uint8_t*>(at);
      if (at == nullptr || (member.valid != nullptr && !member.valid(scope))) {
        out.number(0);
        continue;
      }
      count = member.count_in(scope.data);
      out.number(count + 1);
      if (member.kind == Kind::bytes) {
        out.raw(at, count);
        continue;
      }
    } else if (member.count != nullptr) [[unlikely]] {
      count = member.count(scope.data);
    }
    for (; count > 0; --count, at += member.size) encode_element(member, at, scope, out);
  }
}

}  // namespace

void encode(CallRef call, Facts& facts, WireWriter& out) {
  const CallInfo& info = call.info();
  out.raw(&info.stable_id, sizeof info.stable_id);
  encode_members({call.arguments(), info.arguments, nullptr, facts}, out);
}

}  // namespace gpuwhy::vulkan
