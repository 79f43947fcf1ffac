#include "vulkan/state/graph.h"

#include <bit>

#include "vulkan/codec/chain.h"
#include "vulkan/state/shaders.h"

namespace gpuwhy::vulkan {
namespace {

constexpr uint32_t most_queries = 1 << 24;

template <class T, class Fill>
std::shared_ptr<Object> made(Fill fill) {
  auto object = std::make_shared<T>();
  fill(*object);
  return object;
}

uint32_t values_per_query(const VkQueryPoolCreateInfo& info) {
  if (info.queryType == VK_QUERY_TYPE_PIPELINE_STATISTICS) return std::popcount(info.pipelineStatistics);
  return info.queryType == VK_QUERY_TYPE_TRANSFORM_FEEDBACK_STREAM_EXT ? 2 : 1;
}

uint32_t variable_count(const VkDescriptorSetAllocateInfo& info) {
  const auto* counts = find_in_chain<VkDescriptorSetVariableDescriptorCountAllocateInfo>(
      info.pNext, VK_STRUCTURE_TYPE_DESCRIPTOR_SET_VARIABLE_DESCRIPTOR_COUNT_ALLOCATE_INFO);
  return counts != nullptr && counts->descriptorSetCount > 0 ? counts->pDescriptorCounts[0] : 0;
}

void set_memory(Resource* resource, VkDeviceMemory memory, uint64_t offset) {
  if (resource == nullptr) return;
  resource->memory = id_in(memory);
  resource->memory_offset = offset;
}

}  // namespace

const schema::Member* created_member(Call call) {
  const std::span<const schema::Member> members = schema::info(call).arguments.members;
  return !members.empty() && members.back().output ? &members.back() : nullptr;
}

std::shared_ptr<Object> Graph::make(CallRef call) const {
  switch (call.call()) {
    case Call::vkAllocateMemory:
      return made<Memory>([&info = *call.get<args::vkAllocateMemory>().pAllocateInfo](Memory& memory) {
        memory.size = info.allocationSize;
        memory.type_index = info.memoryTypeIndex;
      });
    case Call::vkCreateBuffer:
      return made<Buffer>([&info = *call.get<args::vkCreateBuffer>().pCreateInfo](Buffer& buffer) {
        buffer.size = info.size;
        buffer.usage = buffer_usage(info);
      });
    case Call::vkCreateBufferView:
      return made<BufferView>([&info = *call.get<args::vkCreateBufferView>().pCreateInfo](BufferView& view) {
        view.buffer = id_in(info.buffer);
        view.offset = info.offset;
        view.range = info.range;
      });
    case Call::vkCreateImage:
      return made<Image>([&info = *call.get<args::vkCreateImage>().pCreateInfo](Image& image) {
        image.describe_with(info);
        if (const auto* owner = find_in_chain<VkImageSwapchainCreateInfoKHR>(
                info.pNext, VK_STRUCTURE_TYPE_IMAGE_SWAPCHAIN_CREATE_INFO_KHR)) {
          image.swapchain = id_in(owner->swapchain);
        }
      });
    case Call::vkCreateImageView:
      return made<ImageView>([&info = *call.get<args::vkCreateImageView>().pCreateInfo](ImageView& view) {
        view.image = id_in(info.image);
        view.format = info.format;
        view.range = info.subresourceRange;
      });
    case Call::vkCreateAccelerationStructureKHR:
      return made<AccelerationStructure>([&](AccelerationStructure& structure) {
        const auto& info = *call.get<args::vkCreateAccelerationStructureKHR>().pCreateInfo;
        structure.buffer = id_in(info.buffer);
        structure.offset = info.offset;
        structure.size = info.size;
        structure.top_level = info.type == VK_ACCELERATION_STRUCTURE_TYPE_TOP_LEVEL_KHR;
      });
    case Call::vkCreateRenderPass:
      return made<RenderPass>(
          [&](RenderPass& pass) { pass.layout = pass_layout(*call.get<args::vkCreateRenderPass>().pCreateInfo); });
    case Call::vkCreateRenderPass2:
      return made<RenderPass>(
          [&](RenderPass& pass) { pass.layout = pass_layout(*call.get<args::vkCreateRenderPass2>().pCreateInfo); });
    case Call::vkCreateFramebuffer:
      return made<Framebuffer>([&info = *call.get<args::vkCreateFramebuffer>().pCreateInfo](Framebuffer& framebuffer) {
        for (VkImageView view : items(info.pAttachments, info.attachmentCount))
          framebuffer.views.push_back(id_in(view));
        framebuffer.layers = info.layers;
      });
    case Call::vkCreateQueryPool:
      return made<QueryPool>([&info = *call.get<args::vkCreateQueryPool>().pCreateInfo](QueryPool& pool) {
        pool.values_per_query = values_per_query(info);
        pool.written.resize(std::min(info.queryCount, most_queries));
      });
    case Call::vkCreateDescriptorSetLayout:
      return made<SetLayout>(
          [&](SetLayout& layout) { layout.describe_with(*call.get<args::vkCreateDescriptorSetLayout>().pCreateInfo); });
    case Call::vkCreateDescriptorUpdateTemplate:
      return made<UpdateTemplate>([&](UpdateTemplate& update) {
        const auto& info = *call.get<args::vkCreateDescriptorUpdateTemplate>().pCreateInfo;
        const auto entries = items(info.pDescriptorUpdateEntries, info.descriptorUpdateEntryCount);
        update.entries.assign(entries.begin(), entries.end());
        update.bind_point = info.pipelineBindPoint;
      });
    case Call::vkAllocateDescriptorSets: {
      const auto& info = *call.get<args::vkAllocateDescriptorSets>().pAllocateInfo;
      const auto* layout = find<SetLayout>(info.pSetLayouts[0]);
      if (layout == nullptr) return nullptr;
      return made<DescriptorSet>([&](DescriptorSet& set) {
        set.layout = layout;
        set.variable_count = variable_count(info);
        set.bindings.resize(layout->bindings.size());
      });
    }
    default: return std::make_shared<Object>();
  }
}

Object* Graph::create(CallRef call) {
  const schema::Member* output = created_member(call.call());
  if (output == nullptr || output->count_in(call.arguments()) != 1) return nullptr;
  const ObjectId id{*load<const uint64_t*>(static_cast<const uint8_t*>(call.arguments()) + output->offset)};
  if (id == ObjectId::none || objects_.contains(id)) return nullptr;
  std::shared_ptr<Object> object = make(call);
  if (object == nullptr) return nullptr;
  object->id = id;
  object->type = static_cast<VkObjectType>(output->detail);
  for (const ShaderUse& shader : shaders_in(call)) uses_addresses_ |= uses_device_addresses(shader.code);
  uses_addresses_ |=
      call.call() == Call::vkCreateAccelerationStructureKHR || call.call() == Call::vkCreateRayTracingPipelinesKHR;
  return objects_.emplace(id, std::move(object)).first->second.get();
}

Object& Graph::add(ObjectId id, VkObjectType type) {
  auto object = std::make_shared<Object>();
  object->id = id;
  object->type = type;
  return *objects_.emplace(id, std::move(object)).first->second;
}

void Graph::destroy(Object& object) {
  object.alive = false;
  if (const auto* image = find<Image>(object.id);
      auto* memory = image != nullptr ? find<Memory>(image->memory) : nullptr)
    std::erase_if(memory->tenants, [&](const Memory::Tenant& tenant) { return tenant.image == object.id; });
  retired_.push_back(object.id);
  if (retired_.size() >= sweep_at_) sweep();
}

void Graph::sweep() {
  // Newest first, so that dropping an object frees what it needed within the same sweep.
  std::ranges::sort(retired_, std::greater{});
  std::vector<ObjectId> still_needed;
  for (const ObjectId id : retired_) {
    const auto found = objects_.find(id);
    if (found->second.use_count() > 1) {
      still_needed.push_back(id);
    } else {
      objects_.erase(found);
    }
  }
  retired_ = std::move(still_needed);
  sweep_at_ = 2 * retired_.size() + 64;
}

void Graph::update(CallRef call) {
  if (const auto* buffer = call.as<args::vkBindBufferMemory>()) {
    set_memory(find<Buffer>(buffer->buffer), buffer->memory, buffer->memoryOffset);
  } else if (const auto* image = call.as<args::vkBindImageMemory>()) {
    set_memory(find<Image>(image->image), image->memory, image->memoryOffset);
  } else if (const auto* update = call.as<args::vkUpdateDescriptorSets>()) {
    for (const auto& write : items(update->pDescriptorWrites, update->descriptorWriteCount)) {
      if (auto* set = find<DescriptorSet>(write.dstSet)) set->write(write);
    }
    for (const auto& copy : items(update->pDescriptorCopies, update->descriptorCopyCount)) {
      const auto* source = find<DescriptorSet>(copy.srcSet);
      auto* destination = find<DescriptorSet>(copy.dstSet);
      if (source != nullptr && destination != nullptr) destination->copy(*source, copy);
    }
  } else if (const auto* reset = call.as<args::vkResetQueryPool>()) {
    if (auto* pool = find<QueryPool>(reset->queryPool)) pool->mark(reset->firstQuery, reset->queryCount, false);
  } else if (const auto* transitions = call.as<args::vkTransitionImageLayout>()) {
    for (const auto& transition : items(transitions->pTransitions, transitions->transitionCount)) {
      if (auto* target = find<Image>(transition.image))
        target->set_layout(transition.subresourceRange, transition.newLayout);
    }
  }
}

void Graph::set_footprint(Image& image, uint64_t size) {
  auto* memory = find<Memory>(image.memory);
  if (memory == nullptr || image.footprint != 0 || image.memory_offset >= memory->size) return;
  image.footprint = std::min(size, memory->size - image.memory_offset);
  memory->tenants.push_back({image.id, image.in_memory()});
}

Object* Graph::find(ObjectId id) const {
  const auto found = objects_.find(id);
  return found != objects_.end() ? found->second.get() : nullptr;
}

std::vector<Object*> Graph::all() const {
  return all(VK_OBJECT_TYPE_UNKNOWN);
}

std::vector<Object*> Graph::all(VkObjectType type) const {
  std::vector<Object*> result;
  for (const auto& [id, object] : objects_) {
    if (type == VK_OBJECT_TYPE_UNKNOWN || object->type == type) result.push_back(object.get());
  }
  std::ranges::sort(result, {}, &Object::id);
  return result;
}

std::vector<Image*> Graph::images_over(ObjectId memory, ByteRange range) const {
  std::vector<Image*> found;
  const auto* object = find<Memory>(memory);
  if (object == nullptr) return found;
  for (const Memory::Tenant& tenant : object->tenants) {
    if (auto* image = tenant.range.clipped(range).empty() ? nullptr : find<Image>(tenant.image)) found.push_back(image);
  }
  return found;
}

std::vector<Buffer*> Graph::buffers_at(uint64_t address) const {
  std::vector<Buffer*> found;
  for (const auto& [id, object] : objects_) {
    auto* buffer = object->type == Buffer::object_type ? static_cast<Buffer*>(object.get()) : nullptr;
    if (buffer != nullptr && buffer->alive && buffer->address != 0 && address - buffer->address < buffer->size)
      found.push_back(buffer);
  }
  return found;
}

bool Graph::is_backed(const Resource& resource) const {
  const auto* image = resource.type == Image::object_type ? static_cast<const Image*>(&resource) : nullptr;
  const Object* owner =
      find(image != nullptr && image->swapchain != ObjectId::none ? image->swapchain : resource.memory);
  return resource.alive && owner != nullptr && owner->alive;
}

bool Graph::is_usable(const Descriptor& descriptor) const {
  // An id of none is a null descriptor, or a field that this type does not have.
  const auto is_alive = [&](ObjectId id) { return id == ObjectId::none || (find(id) != nullptr && find(id)->alive); };
  if (!is_alive(descriptor.sampler) || !is_alive(descriptor.resource)) return false;
  const auto has_memory = [&](const Resource* resource) { return resource != nullptr && is_backed(*resource); };
  if (const auto* view = find<ImageView>(descriptor.resource)) return has_memory(find<Image>(view->image));
  if (const auto* view = find<BufferView>(descriptor.resource)) return has_memory(find<Buffer>(view->buffer));
  if (const auto* structure = find<AccelerationStructure>(descriptor.resource))
    return has_memory(find<Buffer>(structure->buffer));
  if (const auto* buffer = find<Buffer>(descriptor.resource)) return has_memory(buffer);
  return true;
}

}  // namespace gpuwhy::vulkan
