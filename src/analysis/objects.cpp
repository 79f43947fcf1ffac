#include "analysis/objects.h"

#include "vulkan/codec/decode.h"
#include "vulkan/state/records.h"
#include "webgpu/forms.h"

namespace gpuwhy::analysis {
namespace {

using namespace vulkan;

// A framebuffer has views, which have images.
constexpr int deepest_part = 2;

bool is_part(VkObjectType type) {
  return type == VK_OBJECT_TYPE_IMAGE || type == VK_OBJECT_TYPE_IMAGE_VIEW || type == VK_OBJECT_TYPE_BUFFER ||
         type == VK_OBJECT_TYPE_DESCRIPTOR_SET_LAYOUT;
}

void visit_structure(const schema::Structure& type, const uint8_t* data, const HandleVisit& visit);

void visit_members(const schema::Structure& type, const uint8_t* data, const HandleVisit& visit) {
  for (const schema::Member& member : type.members) {
    if (member.kind != schema::Kind::handle && member.kind != schema::Kind::structure) continue;
    const uint8_t* at = member.pointer ? load<const uint8_t*>(data + member.offset) : data + member.offset;
    for (uint64_t left = at != nullptr ? member.count_in(data) : 0; left > 0; --left, at += member.size) {
      if (member.kind == schema::Kind::structure) {
        visit_structure(schema::structures[member.detail], at, visit);
      } else if (const auto id = load<ObjectId>(at); id != ObjectId::none) {
        visit(member.name, static_cast<VkObjectType>(member.detail), id);
      }
    }
  }
}

void visit_structure(const schema::Structure& type, const uint8_t* data, const HandleVisit& visit) {
  if (type.form == schema::Form::is_union) return;
  visit_members(type, data, visit);
  if (type.form != schema::Form::tagged) return;
  for (auto* link = reinterpret_cast<const VkBaseInStructure*>(data)->pNext; link != nullptr; link = link->pNext) {
    visit_members(schema::structures[schema::find_tag(link->sType)->structure], reinterpret_cast<const uint8_t*>(link),
                  visit);
  }
}

}  // namespace

Result<CallRef> call_in(ByteView payload, Arena& arena) {
  return decode(TRY(record::read<record::EncodedCall>(payload)).bytes, arena);
}

void each_handle(CallRef call, const HandleVisit& visit) {
  visit_members(call.info().arguments, static_cast<const uint8_t*>(call.arguments()), visit);
}

template <class T>
std::optional<T> Objects::take(Result<T> result) {
  if (result) return *std::move(result);
  if (state_) state_ = std::unexpected(result.error());
  return std::nullopt;
}

std::optional<CallRef> Objects::creation(ObjectId id, Arena& arena) {
  const std::optional<Bytes> payload = take(capture_.payload(stored_id(id)));
  return payload && !payload->empty() && !webgpu::is_payload(*payload) ? take(call_in(*payload, arena)) : std::nullopt;
}

void Objects::load(ObjectId id, int depth) {
  if (id == ObjectId::none || depth > deepest_part || !tried_.insert(id).second) return;
  Arena arena;
  const std::optional<CallRef> call = creation(id, arena);
  if (!call) return;
  each_handle(*call, [&](std::string_view, VkObjectType type, ObjectId part) {
    if (is_part(type)) load(part, depth + 1);
  });
  graph_.create(*call);
}

ObjectId Objects::resource_of(ObjectId id) {
  if (const auto* view = find<ImageView>(id)) return view->image;
  const auto* view = graph_.find<BufferView>(id);
  return view != nullptr ? view->buffer : id;
}

EventId Objects::destroyed(ObjectId id) {
  const auto [end, added] = ends_.try_emplace(id, never);
  if (!added) return end->second;
  if (const auto object = take(capture_.object(stored_id(id))).value_or(std::nullopt))
    end->second = object->destroyed.value_or(never);
  return end->second;
}

Json Objects::reference(ObjectId id) {
  if (id == ObjectId::none) return nullptr;
  const capture::Object object =
      take(capture_.object(stored_id(id))).value_or(std::nullopt).value_or(capture::Object{});
  return {{"id", stored_id(id)}, {"type", object.type}, {"name", object.name}};
}

}  // namespace gpuwhy::analysis
