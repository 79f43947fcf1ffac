#include "replay/setup.h"

namespace gpuwhy::replay {
namespace {

using namespace vulkan;
using record::Type;

Result<void> take_call(Setup& setup, ByteView payload) {
  const ByteView bytes = TRY(record::read<record::EncodedCall>(payload)).bytes;
  Arena arena;
  const CallRef call = TRY(decode(bytes, arena));
  if (call.call() == Call::vkCreateDevice) setup.device_creation.assign(bytes.begin(), bytes.end());
  if (auto* buffer = call.as<args::vkBindBufferMemory>())
    buffer->memory = id_as<VkDeviceMemory>(setup.origin_of(id_in(buffer->memory)));
  if (auto* image = call.as<args::vkBindImageMemory>())
    image->memory = id_as<VkDeviceMemory>(setup.origin_of(id_in(image->memory)));
  setup.graph.update(call);
  return {};
}

Result<void> take_layouts(Setup& setup, const record::Layouts& stored) {
  auto* image = setup.graph.find<Image>(stored.image);
  if (image == nullptr || image->layouts.size() != stored.layouts.size()) return record::damaged(Type::layouts);
  std::ranges::transform(stored.layouts, image->layouts.begin(),
                         [](VkImageLayout one) { return IdMap().layout_for(one); });
  return {};
}

Result<void> take(Setup& setup, ByteView payload) {
  switch (record::type_of(payload)) {
    case Type::header: setup.header = TRY(record::read<record::Header>(payload)); return {};
    case Type::call: return take_call(setup, payload);
    case Type::layouts: return take_layouts(setup, TRY(record::read<record::Layouts>(payload)));
    case Type::note: {
      const auto note = TRY(record::read<record::Note>(payload));
      if (note.prevents_replay)
        return fail("this capture cannot be replayed: {}; `events` and `objects` still work on it", note.text);
      return {};
    }
    case Type::linear_layouts: {
      const auto stored = TRY(record::read<record::LinearLayouts>(payload));
      auto* image = setup.graph.find<Image>(stored.image);
      const auto fits = [&](const LinearLayout& linear) { return image->has(linear.subresource); };
      if (image == nullptr || !std::ranges::all_of(stored.layouts, fits)) return record::damaged(stored.type);
      image->linear_layouts = stored.layouts;
      return {};
    }
    case Type::footprint: {
      const auto stored = TRY(record::read<record::Footprint>(payload));
      if (auto* image = setup.graph.find<Image>(stored.image)) setup.graph.set_footprint(*image, stored.size);
      if (stored.displaced) setup.displaced_at_first.insert(stored.image);
      return {};
    }
    case Type::shared_memory: {
      const auto stored = TRY(record::read<record::SharedMemory>(payload));
      if (auto* memory = setup.graph.find<Memory>(stored.memory)) memory->origin = stored.origin;
      return {};
    }
    case Type::address: {
      const auto stored = TRY(record::read<record::Address>(payload));
      auto* buffer = setup.graph.find<Buffer>(stored.buffer);
      if (buffer == nullptr) return {};
      buffer->address = stored.address;
      buffer->opaque_address = stored.opaque_of_buffer;
      if (auto* memory = setup.graph.find<Memory>(buffer->memory)) memory->opaque_address = stored.opaque_of_memory;
      return {};
    }
    case Type::structure_address: {
      const auto stored = TRY(record::read<record::StructureAddress>(payload));
      if (auto* structure = setup.graph.find<AccelerationStructure>(stored.structure))
        structure->address = stored.address;
      return {};
    }
    case Type::group_handles: {
      const auto stored = TRY(record::read<record::GroupHandle>(payload));
      if (stored.handle.size() != record::GroupHandle::bytes) return record::damaged(stored.type);
      setup.group_handles[stored.pipeline][stored.group].assign(stored.handle.begin(), stored.handle.end());
      return {};
    }
    case Type::query_result: {
      const auto stored = TRY(record::read<record::QueryResult>(payload));
      setup.query_results[{stored.pool, stored.query}] = stored.values;
      return {};
    }
    default: return record::damaged(record::type_of(payload));
  }
}

}  // namespace

VkImageLayout IdMap::layout_for(VkImageLayout layout) {
  return layout == VK_IMAGE_LAYOUT_PRESENT_SRC_KHR || layout == VK_IMAGE_LAYOUT_PREINITIALIZED ? VK_IMAGE_LAYOUT_GENERAL
                                                                                               : layout;
}

Result<std::unique_ptr<Setup>> Setup::load(const capture::Capture& capture) {
  auto setup = std::make_unique<Setup>();
  TRY(capture.each_creation([&](ByteView payload, const capture::Object& stored) -> Result<void> {
    const ByteView bytes = TRY(record::read<record::EncodedCall>(payload)).bytes;
    Arena arena;
    IdMap ids;
    Object* object = setup->graph.create(TRY(decode(bytes, arena, &ids)));
    if (object == nullptr) return record::damaged(Type::call);
    object->creation.assign(bytes.begin(), bytes.end());
    object->name = stored.name;
    object->alive = stored.destroyed != capture::EventId{0};
    if (object->type == Buffer::object_type) {
      setup->lives[object->id] = {stored.created.value_or(capture::EventId{0}),
                                  stored.destroyed.value_or(capture::EventId{INT64_MAX})};
    }
    return {};
  }));
  TRY(capture.each_data(capture::Role::setup, std::nullopt,
                        [&](ByteView payload, ByteView) { return take(*setup, payload); }));
  for (const Image* image : setup->graph.all<Image>()) {
    if (is_placed(*image)) setup->first_layouts[image->id] = image->layouts;
  }
  const Json summary = TRY(capture.meta("summary"));
  if (summary.is_object())
    setup->fault_address = summary.value(Json::json_pointer("/crash/fault_address"), uint64_t{0});
  return setup;
}

bool Setup::is_placed(const Buffer& buffer) {
  return buffer.alive && buffer.memory != ObjectId::none;
}

bool Setup::is_placed(const Image& image) {
  return image.alive && (image.memory != ObjectId::none || image.swapchain != ObjectId::none);
}

bool Setup::coexist(const Resource& a, const Resource& b) const {
  const auto one = lives.find(a.id);
  const auto other = lives.find(b.id);
  return one == lives.end() || other == lives.end() ||
         (one->second.first < other->second.second && other->second.first < one->second.second);
}

ObjectId Setup::origin_of(ObjectId memory) const {
  const auto* found = graph.find<Memory>(memory);
  return found != nullptr && found->origin != ObjectId::none ? found->origin : memory;
}

bool Setup::keeps_addresses() const {
  return graph.uses_addresses() &&
         std::ranges::any_of(graph.all<Buffer>(), [](const Buffer* one) { return one->address != 0; });
}

bool Setup::has_opaque_addresses() const {
  return std::ranges::all_of(graph.all<Buffer>(), [&](const Buffer* buffer) {
    const auto* memory = graph.find<Memory>(buffer->memory);
    return buffer->address == 0 || (memory != nullptr && memory->opaque_address != 0);
  });
}

}  // namespace gpuwhy::replay
