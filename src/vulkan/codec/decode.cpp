#include "vulkan/codec/decode.h"

#include "vulkan/codec/scalar.h"

namespace gpuwhy::vulkan {
namespace {

using namespace schema;

// Vulkan's own structures nest at most 7 deep.
constexpr int deepest_nesting = 16;

class Decoder {
 public:
  Decoder(WireReader& in, Arena& arena, HandleMap* handles) : in_(in), arena_(arena), handles_(handles) {}

  void members(const Structure& type, uint8_t* data) {
    if (++depth_ > deepest_nesting) in_.reject();
    // A count may be declared after its array, so lengths are checked once all members are there.
    std::array<uint64_t, 16> lengths{};
    size_t pointers = 0;
    for (const Member& member : type.members) {
      if (in_.failed()) return;
      if (member.pointer) {
        lengths.at(pointers++) = pointee(member, data + member.offset);
      } else {
        elements(member, data + member.offset, member.count_in(data));
      }
    }
    pointers = 0;
    for (const Member& member : type.members) {
      if (!member.pointer || in_.failed()) continue;
      const uint64_t length = lengths.at(pointers++);
      const bool absent = load<void*>(data + member.offset) == nullptr;
      if (!(absent && member.optional) && length != member.count_in(data)) in_.reject();
    }
    --depth_;
  }

 private:
  uint64_t pointee(const Member& member, uint8_t* slot) {
    const uint64_t stored = in_.number();
    if (stored == 0) return 0;
    const uint64_t count = stored - 1;
    // Every element takes at least a byte, which bounds what damaged input can make us allocate.
    if (count > in_.rest().size()) {
      in_.reject();
      return 0;
    }
    auto* data = static_cast<uint8_t*>(arena_.allocate(count * member.size));
    store(slot, data);
    elements(member, data, count);
    return count;
  }

  void elements(const Member& member, uint8_t* at, uint64_t count) {
    if (member.kind == Kind::bytes || member.kind == Kind::real) return in_.raw(at, count * member.size);
    for (; count > 0 && !in_.failed(); --count, at += member.size) {
      switch (member.kind) {
        case Kind::signed_int: store(at, static_cast<int32_t>(in_.signed_number())); break;
        case Kind::handle: store(at, handle(member)); break;
        case Kind::string: store(at, string(member)); break;
        case Kind::structure: structure(structures[member.detail], at); break;
        case Kind::enumeration: store(at, enumerator(member)); break;
        default: store_unsigned(at, member.size, in_.number());
      }
    }
  }

  uint64_t handle(const Member& member) {
    const uint64_t id = in_.number();
    if (id == 0 || handles_ == nullptr || member.output) return id;
    return handles_->handle_of(static_cast<VkObjectType>(member.detail), ObjectId{id});
  }

  uint32_t enumerator(const Member& member) {
    const auto value = static_cast<uint32_t>(in_.number());
    if (handles_ == nullptr || member.detail != image_layout_enumeration) return value;
    return handles_->layout_for(static_cast<VkImageLayout>(value));
  }

  const char* string(const Member& member) {
    const uint64_t stored = in_.number();
    // A program that passes null where text is required gets empty text, which every reader can take.
    if (stored == 0) return member.optional ? nullptr : "";
    const ByteView text = in_.raw(stored - 1);
    auto* copy = static_cast<char*>(arena_.allocate(text.size() + 1));
    std::ranges::copy(as_text(text), copy);
    return copy;
  }

  void structure(const Structure& type, uint8_t* data) {
    if (type.form == Form::is_union) return in_.raw(data, type.size);
    members(type, data);
    if (type.form != Form::tagged) return;

    auto* last = reinterpret_cast<VkBaseOutStructure*>(data);
    last->sType = type.tag;
    while (const uint64_t stored = in_.number()) {
      const Tag* tag = stored <= INT32_MAX ? find_tag(static_cast<VkStructureType>(stored - 1)) : nullptr;
      if (tag == nullptr || tag->role != Role::chained) return in_.reject();
      last = last->pNext = static_cast<VkBaseOutStructure*>(arena_.allocate(tag->size));
      last->sType = tag->tag;
      members(structures[tag->structure], reinterpret_cast<uint8_t*>(last));
    }
  }

  WireReader& in_;
  Arena& arena_;
  HandleMap* handles_;
  int depth_ = 0;
};

}  // namespace

std::optional<Call> peek_call(ByteView bytes) {
  return bytes.size() >= sizeof(uint32_t) ? find_call(load<uint32_t>(bytes.data())) : std::nullopt;
}

Result<CallRef> decode(WireReader& in, Arena& arena, HandleMap* handles) {
  const std::optional<Call> call = peek_call(in.raw(sizeof(uint32_t)));
  if (!call || !info(*call).recorded) {
    return fail("the capture holds a call that this gpuwhy does not know; update gpuwhy, or capture again");
  }
  const Structure& type = info(*call).arguments;
  auto* arguments = static_cast<uint8_t*>(arena.allocate(type.size));
  Decoder(in, arena, handles).members(type, arguments);
  if (in.failed()) return fail("the stored arguments of a {} are damaged; capture again", type.name);
  return CallRef(*call, arguments);
}

Result<CallRef> decode(ByteView bytes, Arena& arena, HandleMap* handles) {
  WireReader in(bytes);
  return decode(in, arena, handles);
}

}  // namespace gpuwhy::vulkan
