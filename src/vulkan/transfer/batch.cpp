#include "vulkan/transfer/batch.h"

namespace gpuwhy::vulkan {
namespace {

constexpr VkAccessFlags any_access = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;
constexpr VkImageAspectFlags planes =
    VK_IMAGE_ASPECT_PLANE_0_BIT | VK_IMAGE_ASPECT_PLANE_1_BIT | VK_IMAGE_ASPECT_PLANE_2_BIT;

// No image can be moved to these.
bool is_initial_only(VkImageLayout layout) {
  return layout == VK_IMAGE_LAYOUT_UNDEFINED || layout == VK_IMAGE_LAYOUT_PREINITIALIZED;
}

}  // namespace

Result<void> Batch::create() {
  const DeviceFunctions& vk = *gpu_.vk;
  pool_ =
      TRY(owner_.create(vk.vkCreateCommandPool, vk.vkDestroyCommandPool,
                        {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr, 0, gpu_.family}, "vkCreateCommandPool"));
  fence_ =
      TRY(owner_.create(vk.vkCreateFence, vk.vkDestroyFence, {VK_STRUCTURE_TYPE_FENCE_CREATE_INFO}, "vkCreateFence"));
  const VkCommandBufferAllocateInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr, pool_,
                                         VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
  TRY(check(vk.vkAllocateCommandBuffers(gpu_.device, &info, &commands_), "vkAllocateCommandBuffers"));
  if (gpu_.set_loader_data != nullptr)
    TRY(check(gpu_.set_loader_data(gpu_.device, commands_), "vkSetDeviceLoaderData"));
  return {};
}

VkCommandBuffer Batch::commands() {
  if (!recording_) {
    const VkCommandBufferBeginInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, nullptr,
                                        VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    begun_ = gpu_.vk->vkBeginCommandBuffer(commands_, &info);
    recording_ = true;
    barrier();
  }
  return commands_;
}

Result<void> Batch::run() {
  if (!recording_) return {};
  const DeviceFunctions& vk = *gpu_.vk;
  barrier();
  recording_ = false;
  TRY(check(begun_, "vkBeginCommandBuffer"));
  TRY(check(vk.vkEndCommandBuffer(commands_), "vkEndCommandBuffer"));
  const VkSubmitInfo submit{
      .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands_};
  TRY(check(vk.vkQueueSubmit(gpu_.queue, 1, &submit, fence_), "vkQueueSubmit"));
  TRY(check(vk.vkWaitForFences(gpu_.device, 1, &fence_, VK_TRUE, UINT64_MAX), "vkWaitForFences"));
  TRY(check(vk.vkResetFences(gpu_.device, 1, &fence_), "vkResetFences"));
  TRY(check(vk.vkResetCommandPool(gpu_.device, pool_, 0), "vkResetCommandPool"));
  scratch_.clear();
  return {};
}

void Batch::barrier() {
  const VkMemoryBarrier all{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_MEMORY_WRITE_BIT,
                            any_access | VK_ACCESS_HOST_READ_BIT};
  gpu_.vk->vkCmdPipelineBarrier(commands(), VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &all, 0, nullptr,
                                0, nullptr);
}

void Batch::transition(Image& image, const VkImageSubresourceRange& range, VkImageLayout layout) {
  transition(image, range, [=](const Subresource&) { return layout; });
}

void Batch::transition(Image& image, std::span<const VkImageLayout> layouts) {
  transition(image, image.whole(), [&](const Subresource& at) { return layouts[image.index_of(at)]; });
}

void Batch::transition(Image& image, const VkImageSubresourceRange& range,
                       const std::function<VkImageLayout(const Subresource&)>& wanted) {
  std::vector<VkImageMemoryBarrier> barriers;
  image.for_each(range, [&](const Subresource& at) {
    const VkImageLayout from = image.layout(at);
    const VkImageLayout to = wanted(at);
    if (from == to || is_initial_only(to)) return;
    // Planes move together. So must depth and stencil, unless the program itself has given them different layouts.
    VkImageSubresourceRange moved = range_of(at);
    const Subresource stencil{VK_IMAGE_ASPECT_STENCIL_BIT, at.mip, at.layer};
    if ((at.aspect & planes) != 0) {
      moved.aspectMask = VK_IMAGE_ASPECT_COLOR_BIT;
    } else if ((range.aspectMask & stencil.aspect) != 0 && image.has(stencil) && image.layout(stencil) == from &&
               wanted(stencil) == to) {
      moved.aspectMask |= stencil.aspect;
    }
    image.set_layout(moved, to);
    barriers.push_back({VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER, nullptr, VK_ACCESS_MEMORY_WRITE_BIT, any_access, from,
                        to, VK_QUEUE_FAMILY_IGNORED, VK_QUEUE_FAMILY_IGNORED, image.as<VkImage>(), moved});
  });
  if (barriers.empty()) return;
  gpu_.vk->vkCmdPipelineBarrier(commands(), VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0,
                                0, nullptr, 0, nullptr, barriers.size(), barriers.data());
}

BorrowedLayout::BorrowedLayout(Batch& batch, Image& image, const Subresource& subresource, VkImageLayout layout)
    : batch_(batch), image_(image), range_{image.aspects, subresource.mip, 1, subresource.layer, 1} {
  image.for_each(range_, [&](const Subresource& at) { before_.emplace_back(at.aspect, image.layout(at)); });
  batch.transition(image, range_, layout);
}

BorrowedLayout::~BorrowedLayout() {
  batch_.transition(image_, range_, [&](const Subresource& at) {
    return std::ranges::find(before_, at.aspect, &decltype(before_)::value_type::first)->second;
  });
  // Nothing can be moved to UNDEFINED, but anything can be treated as if it were.
  for (const auto& [aspect, layout] : before_) {
    if (layout == VK_IMAGE_LAYOUT_UNDEFINED)
      image_.set_layout(range_of(Subresource{aspect, range_.baseMipLevel, range_.baseArrayLayer}), layout);
  }
}

}  // namespace gpuwhy::vulkan
