#include "timer/device.h"

namespace gpuwhy::timer {

using namespace vulkan;

Device::Device(const Link& down, Launcher& by, std::unique_ptr<Outlet> opened, DeviceCreation& creation)
    : link(down),
      next(down.next),
      gpu(down.gpu),
      launcher(by),
      board(*by.board),
      abilities(creation.abilities),
      outlet(std::move(opened)),
      may_have_frames(creation.hello.may_have_frames),
      stamps(gpu, VK_QUERY_TYPE_TIMESTAMP, 0),
      render_statistics(gpu, VK_QUERY_TYPE_PIPELINE_STATISTICS, abilities.render_statistics),
      compute_statistics(gpu, VK_QUERY_TYPE_PIPELINE_STATISTICS,
                         VK_QUERY_PIPELINE_STATISTIC_COMPUTE_SHADER_INVOCATIONS_BIT),
      hud(*this) {
  feed::Hello& hello = creation.hello;
  for (const auto& wanted : items(creation.info.pQueueCreateInfos, creation.info.queueCreateInfoCount)) {
    const uint32_t family = wanted.queueFamilyIndex;
    for (uint32_t index = 0; index < wanted.queueCount && family < abilities.families.size(); ++index) {
      VkQueue handle = VK_NULL_HANDLE;
      const VkDeviceQueueInfo2 flagged{VK_STRUCTURE_TYPE_DEVICE_QUEUE_INFO_2, nullptr, wanted.flags, family, index};
      if (wanted.flags == 0) next.vkGetDeviceQueue(gpu.device, family, index, &handle);
      if (wanted.flags != 0) next.vkGetDeviceQueue2(gpu.device, &flagged, &handle);
      if (handle == VK_NULL_HANDLE) continue;
      gpu.set_loader_data(gpu.device, handle);
      hello.queues.push_back({family, index, abilities.families[family].queueFlags, abilities.can_time(family)});
      queues.push_back(std::make_unique<Queue>(*this, handle, queues.size(), hello.queues.back()));
    }
  }
  for (const VkMemoryHeap& heap : items(gpu.memory.memoryHeaps, gpu.memory.memoryHeapCount))
    hello.heaps.push_back({heap.size, (heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0});
  hello.handle = handle_value(gpu.device);
  hello.time = last_frame_end = last_submit_end = created;
  outlet->send(hello);
}

Queue* Device::queue(VkQueue handle) const {
  const auto found = std::ranges::find(queues, handle, [](const auto& one) { return one->handle; });
  return found != queues.end() ? found->get() : nullptr;
}

void Device::collect() const {
  for (const auto& one : queues) one->collect();
}

feed::HostCall forward_timed(const Device& device, CallRef call, feed::Activity activity) {
  const uint64_t begin = feed::clock_ns();
  forward(device, call);
  return {activity, call.call(), this_thread(), begin, feed::clock_ns() - begin};
}

void send_if_slow(const Device& device, const feed::HostCall& timed) {
  // A wait that returns at once says nothing, but many quick allocations add up to a hitch.
  const uint64_t quick_ns = timed.activity == feed::Activity::allocation ? 3'000 : 20'000;
  if (timed.ns > quick_ns) device.outlet->send(timed);
}

}  // namespace gpuwhy::timer
