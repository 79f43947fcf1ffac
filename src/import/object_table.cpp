#include "import/object_table.h"

#include "image/format.h"
#include "vulkan/codec/decode.h"
#include "vulkan/codec/describe.h"
#include "vulkan/state/shaders.h"

namespace gpuwhy::import {
namespace {

using namespace vulkan;

// Notes each object that a call refers to while it is decoded.
class References : public HandleMap {
 public:
  uint64_t handle_of(VkObjectType type, ObjectId id) override {
    found.emplace_back(type, id);
    return std::to_underlying(id);
  }

  std::vector<std::pair<VkObjectType, ObjectId>> found;
};

std::string stage_name(VkShaderStageFlagBits stage) {
  switch (stage) {
    case VK_SHADER_STAGE_VERTEX_BIT: return "vertex";
    case VK_SHADER_STAGE_TESSELLATION_CONTROL_BIT: return "tess_control";
    case VK_SHADER_STAGE_TESSELLATION_EVALUATION_BIT: return "tess_evaluation";
    case VK_SHADER_STAGE_GEOMETRY_BIT: return "geometry";
    case VK_SHADER_STAGE_FRAGMENT_BIT: return "fragment";
    case VK_SHADER_STAGE_COMPUTE_BIT: return "compute";
    case VK_SHADER_STAGE_TASK_BIT_EXT: return "task";
    case VK_SHADER_STAGE_MESH_BIT_EXT: return "mesh";
    case VK_SHADER_STAGE_RAYGEN_BIT_KHR: return "raygen";
    case VK_SHADER_STAGE_ANY_HIT_BIT_KHR: return "any_hit";
    case VK_SHADER_STAGE_CLOSEST_HIT_BIT_KHR: return "closest_hit";
    case VK_SHADER_STAGE_MISS_BIT_KHR: return "miss";
    case VK_SHADER_STAGE_INTERSECTION_BIT_KHR: return "intersection";
    case VK_SHADER_STAGE_CALLABLE_BIT_KHR: return "callable";
    default: return "";
  }
}

Json properties_of(const Graph& graph, ObjectId id) {
  if (const auto* buffer = graph.find<Buffer>(id)) return {{"size", buffer->size}};
  if (const auto* memory = graph.find<Memory>(id)) return {{"size", memory->size}};
  if (const auto* structure = graph.find<AccelerationStructure>(id))
    return {{"buffer", structure->buffer}, {"offset", structure->offset}, {"size", structure->size}};
  if (const auto* view = graph.find<ImageView>(id)) {
    return {{"image", view->image},
            {"format", image::format_name(view->format)},
            {"mip", view->range.baseMipLevel},
            {"layer", view->range.baseArrayLayer}};
  }
  const auto* found = graph.find<Image>(id);
  if (found == nullptr) return Json::object();
  const VkImageCreateInfo& info = found->info;
  Json properties{{"format", image::format_name(info.format)},
                  {"width", info.extent.width},
                  {"height", info.extent.height},
                  {"depth", info.extent.depth},
                  {"mips", info.mipLevels},
                  {"layers", info.arrayLayers},
                  {"samples", static_cast<int>(info.samples)}};
  if (found->swapchain != ObjectId::none) properties["swapchain"] = found->swapchain;
  return properties;
}

bool ends_its_children(VkObjectType type) {
  return type == VK_OBJECT_TYPE_DESCRIPTOR_POOL || type == VK_OBJECT_TYPE_COMMAND_POOL ||
         type == VK_OBJECT_TYPE_SWAPCHAIN_KHR;
}

}  // namespace

Result<void> ObjectTable::create(ByteView payload, ByteView bytes, std::optional<capture::EventId> event) {
  Arena arena;
  References references;
  const CallRef call = TRY(decode(bytes, arena, &references));
  const Object* object = graph_.create(call);
  if (object == nullptr) return fail("the journal has a damaged {}; capture again", call.name());
  const ObjectId id = object->id;
  rows_[id] = {stored_id(id), object_type_name(object->type), "", event, std::nullopt, properties_of(graph_, id)};
  TRY(writer_.add(rows_[id], payload));
  for (const auto& [type, used] : references.found) {
    TRY(writer_.link(stored_id(id), stored_id(used)));
    if (ends_its_children(type) && type != object->type) children_[used].push_back(id);
  }
  return add_shaders(call, id);
}

Result<void> ObjectTable::add_queue(ObjectId id, uint32_t family, uint32_t index) {
  graph_.add(id, VK_OBJECT_TYPE_QUEUE);
  rows_[id] = {.id = stored_id(id), .type = "queue", .properties = {{"family", family}, {"index", index}}};
  return writer_.add(rows_[id], {});
}

Result<void> ObjectTable::add_shaders(CallRef creation, ObjectId id) {
  Stages stages;
  for (const ObjectId library : libraries_in(creation))
    stages.insert(programs_[library].begin(), programs_[library].end());
  for (const ShaderUse& use : shaders_in(creation)) {
    capture::Shader shader{stage_name(use.stage), std::string(use.entry_point), stored_id(id)};
    if (const auto module = programs_.find(use.module); module != programs_.end() && !module->second.empty()) {
      shader.object = stored_id(use.module);
      shader.code = module->second.begin()->second.code;
    } else {
      shader.code = TRY(writer_.add_chunk(use.code));
    }
    stages.emplace(use.stage, shader);
  }
  if (stages.empty()) return {};
  TRY(add_program(static_cast<int64_t>(id), stages));
  programs_[id] = std::move(stages);
  return {};
}

Result<void> ObjectTable::add_program(int64_t program, const Stages& stages) {
  // The bits are in the order of the pipeline, but for the task and mesh stages, which follow the fragment stage's.
  for (const bool fragment : {false, true}) {
    for (const auto& [stage, shader] : stages) {
      if ((stage == VK_SHADER_STAGE_FRAGMENT_BIT) == fragment) TRY(writer_.add(program, shader));
    }
  }
  return {};
}

Result<int64_t> ObjectTable::program_of(const std::map<VkShaderStageFlagBits, ObjectId>& bound) {
  const auto [entry, added] = combinations_.try_emplace(bound, -1 - static_cast<int64_t>(combinations_.size()));
  if (added) {
    Stages stages;
    for (const auto& [stage, id] : bound) stages.insert(programs_[id].begin(), programs_[id].end());
    TRY(add_program(entry->second, stages));
  }
  return entry->second;
}

Result<void> ObjectTable::bind(CallRef call) {
  const auto* buffer = call.as<args::vkBindBufferMemory>();
  const auto* image = call.as<args::vkBindImageMemory>();
  const ObjectId id = buffer != nullptr ? id_in(buffer->buffer) : id_in(image->image);
  const ObjectId memory = id_in(buffer != nullptr ? buffer->memory : image->memory);
  graph_.update(call);
  capture::Object* resource = row(id);
  if (resource == nullptr) return {};
  resource->properties["memory"] = memory;
  resource->properties["memory_offset"] = buffer != nullptr ? buffer->memoryOffset : image->memoryOffset;
  return writer_.link(resource->id, stored_id(memory));
}

void ObjectTable::destroy(CallRef call, capture::EventId event) {
  const auto end = [&](ObjectId id) {
    if (capture::Object* object = row(id); object != nullptr && !object->destroyed) object->destroyed = event;
  };
  const auto end_children = [&](ObjectId id) {
    if (const auto children = children_.extract(id)) std::ranges::for_each(children.mapped(), end);
  };
  if (const auto* reset = call.as<args::vkResetDescriptorPool>()) return end_children(id_in(reset->descriptorPool));
  if (!call.name().starts_with("vkDestroy") && !call.name().starts_with("vkFree")) return;

  // The last argument is the object, or an array of them.
  const schema::Member& last = call.info().arguments.members.back();
  const uint8_t* at = static_cast<const uint8_t*>(call.arguments()) + last.offset;
  if (last.pointer) at = load<const uint8_t*>(at);
  for (uint64_t index = 0; at != nullptr && index < last.count_in(call.arguments()); ++index) {
    const auto id = load<ObjectId>(at + index * sizeof(ObjectId));
    end(id);
    end_children(id);
  }
}

capture::Object* ObjectTable::row(ObjectId id) {
  const auto found = rows_.find(id);
  return found != rows_.end() ? &found->second : nullptr;
}

Result<void> ObjectTable::finish() {
  for (const auto& [id, object] : rows_) TRY(writer_.update(object));
  return {};
}

Json ObjectTable::memory_summary() const {
  const auto total = [&](const auto& objects, auto size_of) {
    uint64_t sum = 0;
    for (const auto* object : objects) {
      if (rows_.at(object->id).destroyed != capture::EventId{0}) sum += size_of(*object);
    }
    return sum;
  };
  const auto texel_bytes = [](const Image& image) {
    uint64_t sum = 0;
    image.for_each(image.whole(),
                   [&](const Subresource& at) { sum += image.size_of({at, 0, {}, image.extent_of(at)}); });
    return sum * image.info.samples;
  };
  const auto size = [](const auto& object) { return object.size; };
  return {{"allocated_bytes", total(graph_.all<Memory>(), size)},
          {"buffer_bytes", total(graph_.all<Buffer>(), size)},
          {"image_bytes", total(graph_.all<Image>(), texel_bytes)}};
}

}  // namespace gpuwhy::import
