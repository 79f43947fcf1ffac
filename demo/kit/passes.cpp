#include "kit/passes.h"

#include <optional>

namespace kit {
namespace {

bool is_color(const Image& image) {
  return aspects(image.desc.format) == VK_IMAGE_ASPECT_COLOR_BIT;
}

VkImageLayout attachment_layout(const Image& image) {
  return is_color(image) ? VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL : VK_IMAGE_LAYOUT_DEPTH_STENCIL_ATTACHMENT_OPTIMAL;
}

}  // namespace

VkAttachmentDescription Attachment::describe() const {
  const bool stencil = aspects(image->desc.format) & VK_IMAGE_ASPECT_STENCIL_BIT;
  return {.format = image->desc.format,
          .samples = image->desc.samples,
          .loadOp = load,
          .storeOp = store,
          .stencilLoadOp = stencil ? load : VK_ATTACHMENT_LOAD_OP_DONT_CARE,
          .stencilStoreOp = stencil ? store : VK_ATTACHMENT_STORE_OP_DONT_CARE,
          .initialLayout = before,
          .finalLayout = after == VK_IMAGE_LAYOUT_UNDEFINED ? attachment_layout(*image) : after};
}

VkSubpassDependency external_dependency(uint32_t from, uint32_t to) {
  constexpr VkPipelineStageFlags inside =
      VK_PIPELINE_STAGE_EARLY_FRAGMENT_TESTS_BIT | VK_PIPELINE_STAGE_FRAGMENT_SHADER_BIT |
      VK_PIPELINE_STAGE_LATE_FRAGMENT_TESTS_BIT | VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT;
  constexpr VkPipelineStageFlags outside = inside | VK_PIPELINE_STAGE_TRANSFER_BIT;
  return {.srcSubpass = from,
          .dstSubpass = to,
          .srcStageMask = from == VK_SUBPASS_EXTERNAL ? outside : inside,
          .dstStageMask = to == VK_SUBPASS_EXTERNAL ? outside : inside,
          .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
          .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
}

VkRenderPass make_render_pass(Gpu& gpu, const std::string& name, const std::vector<Attachment>& attachments) {
  std::vector<VkAttachmentDescription> descriptions;
  std::optional<VkAttachmentReference> color;
  std::optional<VkAttachmentReference> depth;
  std::optional<VkAttachmentReference> resolve;
  for (const Attachment& attachment : attachments) {
    auto& role = is_color(*attachment.image) ? color : depth;
    (attachment.resolve ? resolve : role) =
        VkAttachmentReference{count(descriptions), attachment_layout(*attachment.image)};
    descriptions.push_back(attachment.describe());
  }
  const VkSubpassDescription subpass{.colorAttachmentCount = color ? 1U : 0U,
                                     .pColorAttachments = color ? &*color : nullptr,
                                     .pResolveAttachments = resolve ? &*resolve : nullptr,
                                     .pDepthStencilAttachment = depth ? &*depth : nullptr};
  const std::vector dependencies = {external_dependency(VK_SUBPASS_EXTERNAL, 0),
                                    external_dependency(0, VK_SUBPASS_EXTERNAL)};
  const VkRenderPassCreateInfo info{.sType = VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO,
                                    .attachmentCount = count(descriptions),
                                    .pAttachments = descriptions.data(),
                                    .subpassCount = 1,
                                    .pSubpasses = &subpass,
                                    .dependencyCount = count(dependencies),
                                    .pDependencies = dependencies.data()};
  return gpu.named(gpu.create(vkCreateRenderPass, vkDestroyRenderPass, info), name);
}

void Pass::begin(VkCommandBuffer cmd, const std::vector<VkClearValue>& clears) const {
  const VkRenderPassBeginInfo info{.sType = VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO,
                                   .renderPass = render_pass,
                                   .framebuffer = framebuffer,
                                   .renderArea = {.extent = size},
                                   .clearValueCount = count(clears),
                                   .pClearValues = clears.data()};
  vkCmdBeginRenderPass(cmd, &info, VK_SUBPASS_CONTENTS_INLINE);
  set_viewport(cmd, size);
}

Pass make_pass(Gpu& gpu, VkRenderPass render_pass, const std::vector<const Image*>& images) {
  std::vector<VkImageView> views;
  views.reserve(images.size());
  for (const Image* image : images) views.push_back(image->view);
  const VkExtent2D size = images.front()->size();
  const VkFramebufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO,
                                     .renderPass = render_pass,
                                     .attachmentCount = count(views),
                                     .pAttachments = views.data(),
                                     .width = size.width,
                                     .height = size.height,
                                     .layers = 1};
  return {render_pass, gpu.create(vkCreateFramebuffer, vkDestroyFramebuffer, info), size};
}

Pass make_pass(Gpu& gpu, const std::string& name, const std::vector<Attachment>& attachments) {
  std::vector<const Image*> images;
  images.reserve(attachments.size());
  for (const Attachment& attachment : attachments) images.push_back(attachment.image);
  return make_pass(gpu, make_render_pass(gpu, name, attachments), images);
}

void set_viewport(VkCommandBuffer cmd, VkExtent2D size) {
  const VkViewport viewport{
      .width = static_cast<float>(size.width), .height = static_cast<float>(size.height), .maxDepth = 1};
  const VkRect2D scissor{.extent = size};
  vkCmdSetViewport(cmd, 0, 1, &viewport);
  vkCmdSetScissor(cmd, 0, 1, &scissor);
}

}  // namespace kit
