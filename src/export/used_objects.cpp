#include "export/used_objects.h"

#include "vulkan/codec/describe.h"
#include "vulkan/state/shaders.h"

namespace gpuwhy::repro {
namespace {

using namespace vulkan;

class Collector : public HandleMap {
 public:
  explicit Collector(const Graph& graph) : graph_(graph) {}

  uint64_t handle_of(VkObjectType type, ObjectId id) override {
    Object* object = graph_.find(id);
    // An ignored field may name any object.
    if (object != nullptr && object->type == type && seen_.insert(id).second) found.push_back(object);
    return std::to_underlying(id);
  }

  std::vector<Object*> found;

 private:
  const Graph& graph_;
  std::set<ObjectId> seen_;
};

bool is_for_rays(CallRef call) {
  return call.name().contains("AccelerationStructure") || call.name().contains("RayTracing") ||
         call.name().contains("TraceRays");
}

// Any of these may be named by an address alone.
void add_addressed(const replay::Setup& setup, Collector& used) {
  for (const Buffer* buffer : setup.graph.all<Buffer>()) {
    if (buffer->address != 0 && replay::Setup::is_placed(*buffer)) used.handle_of(buffer->type, buffer->id);
  }
  for (const auto* structure : setup.graph.all<AccelerationStructure>()) {
    if (structure->alive) used.handle_of(structure->type, structure->id);
  }
}

}  // namespace

Result<UsedObjects> used_objects(const capture::Capture& capture, const replay::Setup& setup,
                                 const std::unordered_map<ObjectId, Bytes>& initial_updates,
                                 std::optional<ObjectId> also,
                                 const std::function<Result<void>(capture::EventId)>& progress) {
  Collector used(setup.graph);
  Arena arena;
  const bool keeps_addresses = setup.keeps_addresses();
  bool by_address = false;
  const auto follow_addresses = [&] {
    if (keeps_addresses && !std::exchange(by_address, true)) add_addressed(setup, used);
  };
  if (also) used.handle_of(Image::object_type, *also);
  TRY(capture.each_step(capture::EventId{1}, capture::EventId{INT64_MAX},
                        [&](const capture::Step& step) -> Result<void> {
                          TRY(progress(step.id));
                          if (record::type_of(step.payload) != record::Type::call) return {};
                          const ByteView bytes = TRY(record::read<record::EncodedCall>(step.payload)).bytes;
                          if (!step.batch && peek_call(bytes) != Call::vkUpdateDescriptorSets) return {};
                          arena.reset();
                          const CallRef call = TRY(decode(bytes, arena, &used));
                          if (is_for_rays(call)) follow_addresses();
                          return {};
                        }));

  // The list grows as it is read.
  for (size_t next = 0; next < used.found.size(); ++next) {
    const Object& object = *used.found[next];
    arena.reset();
    const CallRef creation = TRY(decode(object.creation, arena, &used));
    if (is_for_rays(creation)) follow_addresses();
    for (const ShaderUse& shader : shaders_in(creation)) {
      if (keeps_addresses && !by_address && uses_device_addresses(shader.code)) follow_addresses();
    }
    if (const auto first = initial_updates.find(object.id); first != initial_updates.end())
      TRY(decode(first->second, arena, &used));
    // The capture may hold an image's texels under the name of its twin.
    const auto* image = setup.graph.find<Image>(object.id);
    if (image == nullptr || (image->info.flags & VK_IMAGE_CREATE_ALIAS_BIT) == 0) continue;
    for (const Image* other : setup.graph.images_over(image->memory, image->in_memory())) {
      if (other->memory_offset == image->memory_offset && made_alike(other->info, image->info))
        used.handle_of(other->type, other->id);
    }
  }
  std::ranges::sort(used.found, {}, &Object::id);
  return UsedObjects{std::move(used.found), by_address};
}

}  // namespace gpuwhy::repro
