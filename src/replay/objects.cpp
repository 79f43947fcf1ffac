#include "replay/objects.h"

#include "image/format.h"
#include "replay/pass_pieces.h"
#include "vulkan/codec/chain.h"
#include "vulkan/transfer/usage.h"

namespace gpuwhy::replay {
namespace {

using namespace vulkan;

// Pipeline libraries may be linked from libraries, but no real chain comes near this.
constexpr int longest_chain = 64;

// False for what replay does without: it has its own memory, pools and ordering.
bool is_recreated(VkObjectType type) {
  switch (type) {
    case VK_OBJECT_TYPE_DEVICE_MEMORY:
    case VK_OBJECT_TYPE_QUEUE:
    case VK_OBJECT_TYPE_FENCE:
    case VK_OBJECT_TYPE_SEMAPHORE:
    case VK_OBJECT_TYPE_EVENT:
    case VK_OBJECT_TYPE_COMMAND_POOL:
    case VK_OBJECT_TYPE_COMMAND_BUFFER:
    case VK_OBJECT_TYPE_DESCRIPTOR_POOL:
    case VK_OBJECT_TYPE_PIPELINE_CACHE:
    case VK_OBJECT_TYPE_SWAPCHAIN_KHR: return false;
    default: return true;
  }
}

// The call that destroys each type is the one whose only argument is such a handle.
std::optional<Call> destroyer_of(VkObjectType type) {
  for (size_t index = 0; index < call_count; ++index) {
    const schema::Structure& call = schema::calls[index].arguments;
    if (call.members.size() == 1 && call.members[0].detail == static_cast<uint32_t>(type) &&
        std::string_view(call.name).starts_with("vkDestroy")) {
      return static_cast<Call>(index);
    }
  }
  return std::nullopt;
}

void own_exclusively(auto& info) {
  info.sharingMode = VK_SHARING_MODE_EXCLUSIVE;
  info.queueFamilyIndexCount = 0;
}

// Replay has no cache to hit and no parent to derive from.
void stand_alone(auto& info) {
  constexpr VkFlags dropped = VK_PIPELINE_CREATE_FAIL_ON_PIPELINE_COMPILE_REQUIRED_BIT |
                              VK_PIPELINE_CREATE_DERIVATIVE_BIT |
                              VK_PIPELINE_CREATE_RAY_TRACING_SHADER_GROUP_HANDLE_CAPTURE_REPLAY_BIT_KHR;
  info.flags &= ~dropped;
  info.basePipelineIndex = -1;
  if (auto* wide = find_in_chain<VkPipelineCreateFlags2CreateInfo>(
          info.pNext, VK_STRUCTURE_TYPE_PIPELINE_CREATE_FLAGS_2_CREATE_INFO)) {
    writable(wide)->flags &= ~VkFlags64{dropped};
  }
}

}  // namespace

uint64_t Objects::handle_of(VkObjectType type, ObjectId id) {
  const bool wanted = is_recreated(type) || (as_captured_ && type == VK_OBJECT_TYPE_EVENT);
  if (!wanted || error_) return 0;
  Object* object = setup_.graph.find(id);
  // An ignored field may name any object, even one that was gone before the capture.
  if (object == nullptr || object->type != type) return 0;
  const bool made_early =
      type == VK_OBJECT_TYPE_BUFFER || type == VK_OBJECT_TYPE_IMAGE || type == AccelerationStructure::object_type;
  const bool is_set = type == DescriptorSet::object_type;
  if (object->handle == 0 && !made_early && (object->alive || !is_set)) {
    const Result<void> created = is_set ? create_set(static_cast<DescriptorSet&>(*object)) : create(*object);
    if (!created) error_ = created.error();
  }
  return object->handle;
}

Result<CallRef> Objects::decode(ByteView bytes, Arena& arena) {
  if (depth_ == longest_chain) return record::damaged(record::Type::call);
  ++depth_;
  Result<CallRef> call = vulkan::decode(bytes, arena, this);
  --depth_;
  if (error_) return std::unexpected(*error_);
  return call;
}

void Objects::adapt(const Buffer& buffer, VkBufferCreateInfo& info, Arena& arena) const {
  remove_from_chain(&info, VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO);
  remove_from_chain(&info, VK_STRUCTURE_TYPE_BUFFER_OPAQUE_CAPTURE_ADDRESS_CREATE_INFO);
  info.flags &= ~VK_BUFFER_CREATE_DEVICE_ADDRESS_CAPTURE_REPLAY_BIT;
  if (device_.address_route() == AddressRoute::opaque && buffer.address != 0) {
    // The driver gives the address only to a buffer that is created just as the first was.
    info.flags |= VK_BUFFER_CREATE_DEVICE_ADDRESS_CAPTURE_REPLAY_BIT;
    info.pNext = arena.make(VkBufferOpaqueCaptureAddressCreateInfo{
        VK_STRUCTURE_TYPE_BUFFER_OPAQUE_CAPTURE_ADDRESS_CREATE_INFO, info.pNext, buffer.opaque_address});
  } else {
    own_exclusively(info);
  }
  if (device_.address_route() == AddressRoute::mapped) {
    info.pNext =
        arena.make(VkExternalMemoryBufferCreateInfo{VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, info.pNext,
                                                    VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT});
  }
  if (!as_captured_) info = widened(info, Reach::read_and_write, arena);
}

Result<void> Objects::adapt(const Object& object, CallRef call, Arena& arena) {
  const auto no_memory = [&] {
    return fail("the frame uses view {} of a resource that has no memory; check the program with the validation layer",
                std::to_underlying(object.id));
  };
  if (auto* buffer = call.as<args::vkCreateBuffer>()) {
    adapt(static_cast<const Buffer&>(object), *writable(buffer->pCreateInfo), arena);
  } else if (auto* structure = call.as<args::vkCreateAccelerationStructureKHR>()) {
    constexpr VkFlags placed = VK_ACCELERATION_STRUCTURE_CREATE_DEVICE_ADDRESS_CAPTURE_REPLAY_BIT_KHR;
    VkAccelerationStructureCreateInfoKHR& info = *writable(structure->pCreateInfo);
    info.deviceAddress = device_.places_structures() ? static_cast<const AccelerationStructure&>(object).address : 0;
    info.createFlags = info.deviceAddress != 0 ? info.createFlags | placed : info.createFlags & ~placed;
  } else if (auto* image = call.as<args::vkCreateImage>()) {
    VkImageCreateInfo& info = *writable(image->pCreateInfo);
    remove_from_chain(&info, VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMAGE_CREATE_INFO);
    remove_from_chain(&info, VK_STRUCTURE_TYPE_IMAGE_SWAPCHAIN_CREATE_INFO_KHR);
    info.flags &= ~VK_IMAGE_CREATE_DISJOINT_BIT;
    info.initialLayout = VK_IMAGE_LAYOUT_UNDEFINED;
    own_exclusively(info);
    if (!as_captured_) info = widened(info, Reach::read_and_write, arena);
    if (!device_.can_create(info)) {
      return fail("{} cannot create image {} ({}, {} samples); use a device like {}", device_.name(),
                  std::to_underlying(object.id), image::format_name(info.format), static_cast<int>(info.samples),
                  setup_.header.device);
    }
  } else if (auto* image_view = call.as<args::vkCreateImageView>()) {
    if (image_view->pCreateInfo->image == VK_NULL_HANDLE) return no_memory();
  } else if (auto* buffer_view = call.as<args::vkCreateBufferView>()) {
    if (buffer_view->pCreateInfo->buffer == VK_NULL_HANDLE) return no_memory();
  } else if (auto* framebuffer = call.as<args::vkCreateFramebuffer>(); framebuffer != nullptr && !as_captured_) {
    const ObjectId pass_id =
        id_in(TRY(vulkan::decode(object.creation, arena)).get<args::vkCreateFramebuffer>().pCreateInfo->renderPass);
    const auto* pass = setup_.graph.find<RenderPass>(pass_id);
    if (pass == nullptr) return record::damaged(record::Type::call);
    framebuffer->pCreateInfo =
        arena.make(widened(*framebuffer->pCreateInfo, pass->layout, Reach::read_and_write, arena));
  } else if (auto* graphics = call.as<args::vkCreateGraphicsPipelines>()) {
    stand_alone(*writable(graphics->pCreateInfos));
  } else if (auto* compute = call.as<args::vkCreateComputePipelines>()) {
    stand_alone(*writable(compute->pCreateInfos));
  } else if (auto* rays = call.as<args::vkCreateRayTracingPipelinesKHR>()) {
    stand_alone(*writable(rays->pCreateInfos));
  } else if (auto* shader = call.as<args::vkCreateShadersEXT>()) {
    writable(shader->pCreateInfos)->flags &= ~VK_SHADER_CREATE_LINK_STAGE_BIT_EXT;
  }
  return {};
}

Result<uint64_t> Objects::run(CallRef creation) {
  const Gpu& gpu = device_.gpu();
  if (!creation.available_in(*gpu.vk))
    return fail("{} lacks {}; use a device like {}", device_.name(), creation.name(), setup_.header.device);
  store(creation.arguments(), gpu.device);
  creation.invoke(*gpu.vk);
  TRY(check(creation.result(), creation.name()));
  const schema::Member& output = *created_member(creation.call());
  const uint64_t handle = *load<const uint64_t*>(static_cast<const uint8_t*>(creation.arguments()) + output.offset);
  if (const std::optional<Call> destroyer = destroyer_of(static_cast<VkObjectType>(output.detail))) {
    owner_.on_clear([&gpu, destroyer = *destroyer, handle] {
      // Every destroying call has arguments of this shape.
      args::vkDestroyBuffer arguments{gpu.device, handle_from<VkBuffer>(handle)};
      CallRef(destroyer, &arguments).invoke(*gpu.vk);
    });
  }
  return handle;
}

Result<void> Objects::create(Object& object) {
  Arena arena;
  const CallRef call = TRY(decode(object.creation, arena));
  TRY(adapt(object, call, arena));
  if (adapter_) TRY(adapter_(object, call, arena));
  object.handle = TRY(run(call));
  device_.set_name(object);
  return {};
}

Result<CallRef> Objects::creation_of(ObjectId id, Arena& arena) {
  const Object* object = setup_.graph.find(id);
  if (object == nullptr) return record::damaged(record::Type::call);
  const CallRef call = TRY(decode(object->creation, arena));
  TRY(adapt(*object, call, arena));
  return call;
}

Result<void> Objects::create_resources() {
  // Those with an address to keep come first, so that no other can take it.
  std::vector<Buffer*> buffers = setup_.graph.all<Buffer>();
  std::ranges::stable_partition(buffers, [](const Buffer* buffer) { return buffer->address != 0; });
  for (Buffer* buffer : buffers) {
    if (Setup::is_placed(*buffer)) TRY(create(*buffer));
  }
  for (Image* image : setup_.graph.all<Image>()) {
    if (Setup::is_placed(*image)) TRY(create(*image));
  }
  return {};
}

Result<void> Objects::create_set(DescriptorSet& set) {
  auto* layout = handle_from<VkDescriptorSetLayout>(handle_of(set.layout->type, set.layout->id));
  if (error_) return std::unexpected(*error_);
  set.handle = handle_value(TRY(set_pools_.allocate(set, layout)));
  device_.set_name(set);
  const auto first = initial_updates_.find(set.id);
  return first != initial_updates_.end() ? update_sets(first->second) : Result<void>{};
}

Result<void> Objects::update_sets(ByteView call) {
  Arena arena;
  auto* update = TRY(decode(call, arena)).as<args::vkUpdateDescriptorSets>();
  if (update == nullptr) return record::damaged(record::Type::call);
  update->device = device_.gpu().device;
  CallRef(*update).invoke(*device_.gpu().vk);
  return {};
}

Result<void> Objects::restore_set(ByteView call) {
  Arena arena;
  const auto* update = TRY(vulkan::decode(call, arena)).as<args::vkUpdateDescriptorSets>();
  const bool writes = update != nullptr && update->descriptorWriteCount > 0;
  const auto* set = writes ? setup_.graph.find<DescriptorSet>(update->pDescriptorWrites[0].dstSet) : nullptr;
  if (set == nullptr) return record::damaged(record::Type::call);
  initial_updates_[set->id].assign(call.begin(), call.end());
  return set->handle != 0 ? update_sets(call) : Result<void>{};
}

Result<void> Objects::create_structures() {
  const Gpu& gpu = device_.gpu();
  for (AccelerationStructure* structure : setup_.graph.all<AccelerationStructure>()) {
    const auto* buffer = setup_.graph.find<Buffer>(structure->buffer);
    if (!structure->alive || buffer == nullptr || !Setup::is_placed(*buffer)) continue;
    if (buffer->range(structure->offset, structure->size).size() != structure->size)
      return record::damaged(record::Type::call);
    TRY(create(*structure));
    const VkAccelerationStructureDeviceAddressInfoKHR asked{
        VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_DEVICE_ADDRESS_INFO_KHR, nullptr,
        structure->as<VkAccelerationStructureKHR>()};
    if (structure->address != 0 &&
        gpu.vk->vkGetAccelerationStructureDeviceAddressKHR(gpu.device, &asked) != structure->address) {
      return fail(
          "acceleration structure {} cannot be given the address that it had; use a driver with "
          "accelerationStructureCaptureReplay, both to capture and to replay",
          std::to_underlying(structure->id));
    }
  }
  return {};
}

Result<void> Objects::create_structures_and_queries() {
  TRY(create_structures());
  for (QueryPool* pool : setup_.graph.all<QueryPool>()) TRY(create(*pool));
  return {};
}

Result<VkRenderPass> Objects::piece_of(ObjectId render_pass, std::optional<uint32_t> resumed_subpass) {
  VkRenderPass& piece = pieces_[{render_pass, resumed_subpass}];
  if (piece != VK_NULL_HANDLE) return piece;
  const auto* original = setup_.graph.find<RenderPass>(render_pass);
  if (original == nullptr) return record::damaged(record::Type::call);
  Arena arena;
  const CallRef call = TRY(decode(original->creation, arena));
  make_piece(call, original->layout, resumed_subpass);
  return piece = handle_from<VkRenderPass>(TRY(run(call)));
}

}  // namespace gpuwhy::replay
