#include "recorder/open_pass.h"

#include "recorder/device.h"
#include "vulkan/codec/chain.h"

namespace gpuwhy::recorder {
namespace {

using namespace vulkan;

// A later subpass could not be reached again without repeating the resolves of those before it. After a multiview pass
// begins, all state is undefined. Chained structures may hold more operations and layouts.
bool is_plain(const VkRenderPassCreateInfo& info) {
  return info.subpassCount == 1 && info.pNext == nullptr;
}

bool is_plain(const VkRenderPassCreateInfo2& info) {
  return info.subpassCount == 1 && info.pNext == nullptr && info.pSubpasses->viewMask == 0 &&
         std::ranges::none_of(items(info.pAttachments, info.attachmentCount),
                              [](const auto& one) { return one.pNext; });
}

template <class Args>
void create_pass(Device& device, Args& call) {
  forward(device, call);
  if (call.result != VK_SUCCESS || device.tier() != flight::Tier::precise || !is_plain(*call.pCreateInfo)) return;
  auto info = *call.pCreateInfo;
  std::vector attachments(info.pAttachments, info.pAttachments + info.attachmentCount);
  info.pAttachments = attachments.data();
  const auto create = [&] {
    VkRenderPass made = VK_NULL_HANDLE;
    Args variant{call.device, &info, nullptr, &made};
    forward(device, variant);
    return made;
  };
  PassPair pair;
  for (auto& one : attachments) one.storeOp = one.stencilStoreOp = VK_ATTACHMENT_STORE_OP_STORE;
  pair.first = create();
  for (auto& one : attachments) {
    one.loadOp = one.stencilLoadOp = VK_ATTACHMENT_LOAD_OP_LOAD;
    one.initialLayout = one.finalLayout;
  }
  pair.rest = create();
  const std::scoped_lock lock(device.mutex);
  device.pass_pairs[*call.pRenderPass] = pair;
}

void destroy_pass(Device& device, args::vkDestroyRenderPass& call) {
  std::unique_lock lock(device.mutex);
  const auto pair = device.pass_pairs.extract(call.renderPass);
  lock.unlock();
  if (!pair.empty()) {
    device.next.vkDestroyRenderPass(call.device, pair.mapped().first, nullptr);
    device.next.vkDestroyRenderPass(call.device, pair.mapped().rest, nullptr);
  }
  forward(device, call);
}

}  // namespace

const VkRenderingInfo* OpenPass::Dynamic::linked() {
  info.pColorAttachments = attachments.data();
  info.pDepthAttachment = &attachments[info.colorAttachmentCount];
  info.pStencilAttachment = &attachments.back();
  return &info;
}

bool OpenPass::begin_dynamic(const Device& device, args::vkCmdBeginRendering call) {
  Dynamic pass{*call.pRenderingInfo, {}};
  const VkRenderingInfo& info = pass.info;
  pass.attachments.assign(info.pColorAttachments, info.pColorAttachments + info.colorAttachmentCount);
  for (const auto* one : {info.pDepthAttachment, info.pStencilAttachment})
    pass.attachments.push_back(one != nullptr ? *one
                                              : VkRenderingAttachmentInfo{VK_STRUCTURE_TYPE_RENDERING_ATTACHMENT_INFO});
  if (info.pNext != nullptr || info.viewMask != 0 ||
      (info.flags & (VK_RENDERING_SUSPENDING_BIT | VK_RENDERING_RESUMING_BIT)) != 0 ||
      std::ranges::any_of(pass.attachments, [](const auto& one) { return one.pNext; }))
    return false;

  for (auto& one : pass.attachments) one.storeOp = VK_ATTACHMENT_STORE_OP_STORE;
  call.pRenderingInfo = pass.linked();
  forward(device, call);
  for (auto& one : pass.attachments) one.loadOp = VK_ATTACHMENT_LOAD_OP_LOAD;
  rest_ = std::move(pass);
  return true;
}

bool OpenPass::begin_classic(Device& device, VkCommandBuffer commands, VkRenderPassBeginInfo info,
                             VkSubpassContents contents) {
  const auto* imageless =
      find_in_chain<VkRenderPassAttachmentBeginInfo>(info.pNext, VK_STRUCTURE_TYPE_RENDER_PASS_ATTACHMENT_BEGIN_INFO);
  if (info.pNext != imageless || (imageless != nullptr && imageless->pNext != nullptr)) return false;
  std::unique_lock lock(device.mutex);
  const auto found = device.pass_pairs.find(info.renderPass);
  const PassPair pair = found != device.pass_pairs.end() ? found->second : PassPair{};
  lock.unlock();
  if (pair.first == VK_NULL_HANDLE || pair.rest == VK_NULL_HANDLE) return false;

  info.renderPass = pair.first;
  args::vkCmdBeginRenderPass first{commands, &info, contents};
  forward(device, first);
  Classic rest{
      {.sType = info.sType, .renderPass = pair.rest, .framebuffer = info.framebuffer, .renderArea = info.renderArea},
      contents,
      {}};
  if (imageless != nullptr)
    rest.views.assign(imageless->pAttachments, imageless->pAttachments + imageless->attachmentCount);
  rest_ = std::move(rest);
  return true;
}

void OpenPass::begin(Device& device, CallRef call) {
  const bool precise = device.tier() == flight::Tier::precise;
  if (const auto* dynamic = call.as<args::vkCmdBeginRendering>()) {
    holds_only_secondaries =
        (dynamic->pRenderingInfo->flags & VK_RENDERING_CONTENTS_SECONDARY_COMMAND_BUFFERS_BIT) != 0;
    if (precise && begin_dynamic(device, *dynamic)) return;
  } else {
    const auto* first = call.as<args::vkCmdBeginRenderPass>();
    const auto* second = call.as<args::vkCmdBeginRenderPass2>();
    const VkSubpassContents contents = first != nullptr ? first->contents : second->pSubpassBeginInfo->contents;
    const VkRenderPassBeginInfo& info = first != nullptr ? *first->pRenderPassBegin : *second->pRenderPassBegin;
    holds_only_secondaries = contents == VK_SUBPASS_CONTENTS_SECONDARY_COMMAND_BUFFERS;
    if (precise && begin_classic(device, load<VkCommandBuffer>(call.arguments()), info, contents)) return;
  }
  forward(device, call);
}

void OpenPass::cut(const DeviceFunctions& vk, VkCommandBuffer commands, const std::function<void()>& between) {
  if (auto* dynamic = std::get_if<Dynamic>(&rest_)) {
    vk.vkCmdEndRendering(commands);
    between();
    vk.vkCmdBeginRendering(commands, dynamic->linked());
    return;
  }
  auto& classic = std::get<Classic>(rest_);
  const VkRenderPassAttachmentBeginInfo imageless{VK_STRUCTURE_TYPE_RENDER_PASS_ATTACHMENT_BEGIN_INFO, nullptr,
                                                  static_cast<uint32_t>(classic.views.size()), classic.views.data()};
  VkRenderPassBeginInfo info = classic.info;
  info.pNext = classic.views.empty() ? nullptr : &imageless;
  vk.vkCmdEndRenderPass(commands);
  between();
  vk.vkCmdBeginRenderPass(commands, &info, classic.contents);
}

void add_pass_hooks(Hooks& hooks) {
  hooks.add<args::vkCreateRenderPass, create_pass<args::vkCreateRenderPass>>();
  hooks.add<args::vkCreateRenderPass2, create_pass<args::vkCreateRenderPass2>>();
  hooks.add<args::vkDestroyRenderPass, destroy_pass>();
}

}  // namespace gpuwhy::recorder
