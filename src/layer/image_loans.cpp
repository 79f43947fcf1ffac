#include "layer/image_loans.h"

#include <chrono>

namespace gpuwhy::layer {
namespace {

using namespace vulkan;

// Short, because the queue's holder may itself be waiting for Device::mutex, which we have.
constexpr std::chrono::milliseconds longest_loan_wait{200};

bool is_outside(uint32_t family) {
  return family == VK_QUEUE_FAMILY_EXTERNAL || family == VK_QUEUE_FAMILY_FOREIGN_EXT;
}

// What one barrier must move together with `at`. No aspect if `at` goes with an earlier subresource.
VkImageSubresourceRange moving_with(const Image& image, const Subresource& at) {
  VkImageSubresourceRange range = range_of(at);
  const Subresource depth{VK_IMAGE_ASPECT_DEPTH_BIT, at.mip, at.layer};
  const Subresource stencil{VK_IMAGE_ASPECT_STENCIL_BIT, at.mip, at.layer};
  if ((image.aspects & VK_IMAGE_ASPECT_PLANE_0_BIT) != 0) {
    range.aspectMask = at.aspect == VK_IMAGE_ASPECT_PLANE_0_BIT ? VkFlags{VK_IMAGE_ASPECT_COLOR_BIT} : 0;
  } else if (image.has(depth) && image.has(stencil) && image.layout(depth) == image.layout(stencil) &&
             image.owners[image.index_of(depth)] == image.owners[image.index_of(stencil)]) {
    range.aspectMask = at == depth ? image.aspects : 0;
  }
  return range;
}

}  // namespace

// The steps of one phase are independent, and each phase is finished before the next.
struct ImageLoans::Plan {
  enum Phase : uint8_t { finish, give, take, undo_layout, give_back, take_back, begin_anew, phase_count };

  void add(Phase phase, uint32_t family, const Release& change) {
    phases[phase].push_back({family,
                             {VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER, nullptr, VK_ACCESS_MEMORY_WRITE_BIT,
                              VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT, change.old_layout,
                              change.new_layout, change.from, change.to, image, change.range}});
  }
  // Both halves of a transfer, the second in the next phase. Nobody runs the half of a family outside the device.
  void hand(Phase first, const VkImageSubresourceRange& range, VkImageLayout layout, uint32_t from, uint32_t to) {
    if (from == to) return;
    if (!is_outside(from)) add(first, from, {range, layout, layout, from, to});
    if (!is_outside(to)) add(static_cast<Phase>(first + 1), to, {range, layout, layout, from, to});
  }

  VkImage image;
  std::array<std::vector<Step>, phase_count> phases;
};

ImageLoans::Plan ImageLoans::plan_for(const Image& image) const {
  const uint32_t ours = device_.gpu.family;
  Plan plan{image.as<VkImage>()};
  std::vector<bool> released(image.owners.size());
  for (const Release& release : image.releases) {
    const std::vector<Subresource> parts = image.subresources(release.range);
    for (const Subresource& at : parts) released[image.index_of(at)] = true;
    const VkImageLayout now = parts.empty() ? VK_IMAGE_LAYOUT_UNDEFINED : image.layout(parts[0]);
    if (!has_texels(now)) continue;
    plan.hand(Plan::give, release.range, now, release.to, ours);
    if (is_outside(release.to)) {
      plan.hand(Plan::give_back, release.range, now, ours, release.to);
      continue;
    }
    const VkImageLayout before = has_texels(release.old_layout) ? release.old_layout : now;
    plan.add(Plan::finish, release.to, release);
    if (before != now)
      plan.add(Plan::undo_layout, ours, {release.range, now, before, VK_QUEUE_FAMILY_IGNORED, VK_QUEUE_FAMILY_IGNORED});
    plan.hand(Plan::give_back, release.range, before, ours, release.from);
    plan.add(Plan::begin_anew, release.from, release);
  }
  if (image.owners.empty()) return plan;
  image.for_each(image.whole(), [&](const Subresource& at) {
    const uint32_t owner = image.owners[image.index_of(at)];
    const VkImageSubresourceRange range = moving_with(image, at);
    if (owner == VK_QUEUE_FAMILY_IGNORED || released[image.index_of(at)] || range.aspectMask == 0 ||
        !has_texels(image.layout(at))) {
      return;
    }
    plan.hand(Plan::give, range, image.layout(at), owner, ours);
    plan.hand(Plan::give_back, range, image.layout(at), ours, owner);
  });
  return plan;
}

Result<Batch*> ImageLoans::batch_on(Queue& queue) {
  Gpu gpu = device_.gpu;
  gpu.queue = queue.handle;
  gpu.family = queue.family;
  const auto [helper, added] = helpers_.try_emplace(&queue, gpu);
  if (added) TRY(helper->second.batch.create());
  return &helper->second.batch;
}

Result<void> ImageLoans::run(std::span<const std::vector<Step>> phases, const std::map<uint32_t, Queue*>& queues) {
  for (const std::vector<Step>& phase : phases) {
    std::map<uint32_t, std::vector<VkImageMemoryBarrier>> by_family;
    for (const Step& step : phase) by_family[step.family].push_back(step.barrier);
    for (const auto& [family, barriers] : by_family) {
      const bool is_ours = family == device_.gpu.family;
      Batch* batch = is_ours ? &transfer_.batch() : TRY(batch_on(*queues.at(family)));
      device_.next.vkCmdPipelineBarrier(batch->commands(), VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                        VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, nullptr, 0, nullptr, barriers.size(),
                                        barriers.data());
      TRY(is_ours ? transfer_.flush() : batch->run());
    }
  }
  return {};
}

Result<bool> ImageLoans::borrow(const Image& image, const Reads& reads) {
  const Plan plan = plan_for(image);
  std::map<uint32_t, Queue*> queues;
  std::vector<std::unique_lock<std::timed_mutex>> locks;
  const auto take_queue = [&](uint32_t family) {
    if (family == device_.gpu.family || queues.contains(family)) return true;
    for (const auto& queue : device_.queues) {
      if (queue->family != family || device_.order.holds(*queue)) continue;
      if (must_lock_ && !locks.emplace_back(queue->mutex, longest_loan_wait).owns_lock()) continue;
      return queues.emplace(family, queue.get()).second;
    }
    return false;
  };
  for (const std::vector<Step>& phase : plan.phases) {
    if (!std::ranges::all_of(phase, take_queue, &Step::family)) return false;
  }

  const std::span phases(plan.phases);
  TRY(run(phases.first(Plan::undo_layout), queues));
  // The program gets its image back even if the reads fail.
  const Result<void> read = reads();
  TRY(run(phases.subspan(Plan::undo_layout), queues));
  TRY(read);
  return true;
}

}  // namespace gpuwhy::layer
