// In each case a command under "CASE/Write" writes "CASE data", and one under "CASE/Read" reads it. Between them is:
//
//   case                 submits   between                                 a race
//   Dispatches           1         nothing                                 yes
//   Passes               1         nothing                                 yes
//   Barrier              1         a barrier                               no
//   Event                1         an event                                no
//   Early event          1         an event that is set before the write   yes
//   Submitted dispatches 2         nothing                                 yes
//   Submitted passes     2         nothing                                 yes
//   Semaphore            2         a semaphore                             no
//   Late semaphore       2         one that only colour output waits for   yes
//   Timeline             2         a wait of the host for a semaphore      no
//   Fence                2         a wait for the fence                    no
//   Old fence            2         a wait for an earlier fence             yes
//   Idle                 2         a wait for the queue                    no
//
// That makes 21 submits.
#include <functional>
#include <map>

#include "faults.h"

#include "copy_comp.spv.h"
#include "sample_frag.spv.h"

namespace faults {
namespace {

using Record = std::function<void(VkCommandBuffer)>;

struct Case {
  Record write;
  Record read;
};

class Races {
 public:
  Races() {
    gpu_.run([&](VkCommandBuffer cmd) {
      for (const std::string name : {"Passes", "Submitted passes"}) {
        for (const char* role : {" data", " result"}) {
          images_[name + role] = make_target(gpu_, name + role, VK_IMAGE_USAGE_SAMPLED_BIT);
          transition(cmd, images_[name + role], VK_IMAGE_LAYOUT_UNDEFINED, VK_IMAGE_LAYOUT_GENERAL);
        }
      }
    });
  }

  void in_one_submit() {
    submit_one(dispatches("Dispatches"), [](VkCommandBuffer) {});
    submit_one(passes("Passes"), [](VkCommandBuffer) {});
    submit_one(dispatches("Barrier"), barrier);
    for (const bool early : {false, true}) {
      VkEvent event = gpu_.create(vkCreateEvent, vkDestroyEvent, {.sType = VK_STRUCTURE_TYPE_EVENT_CREATE_INFO});
      const Case plain = dispatches(early ? "Early event" : "Event");
      const Record write = [&](VkCommandBuffer cmd) {
        if (early) vkCmdSetEvent(cmd, event, compute);
        plain.write(cmd);
        if (!early) vkCmdSetEvent(cmd, event, compute);
      };
      submit_one({write, plain.read}, [&](VkCommandBuffer cmd) {
        const VkMemoryBarrier memory{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_SHADER_WRITE_BIT,
                                     VK_ACCESS_SHADER_READ_BIT};
        vkCmdWaitEvents(cmd, 1, &event, compute, compute, 1, &memory, 0, nullptr, 0, nullptr);
      });
    }
  }

  void across_submits() {
    submit_two(dispatches("Submitted dispatches"), [] {});
    submit_two(passes("Submitted passes"), [] {});

    VkSemaphore binary = semaphore(nullptr);
    for (const VkPipelineStageFlags stage :
         {compute, VkPipelineStageFlags{VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT}}) {
      submit_two(dispatches(stage == compute ? "Semaphore" : "Late semaphore"), [] {},
                 {.signalSemaphoreCount = 1, .pSignalSemaphores = &binary},
                 {.waitSemaphoreCount = 1, .pWaitSemaphores = &binary, .pWaitDstStageMask = &stage});
    }

    const VkSemaphoreTypeCreateInfo type{VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, nullptr,
                                         VK_SEMAPHORE_TYPE_TIMELINE};
    VkSemaphore timeline = semaphore(&type);
    const uint64_t value = 7;
    const VkTimelineSemaphoreSubmitInfo values{
        VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, nullptr, 0, nullptr, 1, &value};
    const VkSemaphoreWaitInfo wait{VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, nullptr, 0, 1, &timeline, &value};
    submit_two(dispatches("Timeline"), [&] { check(vkWaitSemaphores(gpu_.device, &wait, UINT64_MAX)); },
               {.pNext = &values, .signalSemaphoreCount = 1, .pSignalSemaphores = &timeline});

    submit_two(dispatches("Fence"), [&] { gpu_.wait(); });
    VkFence old = gpu_.create(vkCreateFence, vkDestroyFence,
                              {VK_STRUCTURE_TYPE_FENCE_CREATE_INFO, nullptr, VK_FENCE_CREATE_SIGNALED_BIT});
    submit_two(dispatches("Old fence"), [&] { check(vkWaitForFences(gpu_.device, 1, &old, VK_TRUE, UINT64_MAX)); });
    submit_two(dispatches("Idle"), [&] { check(vkQueueWaitIdle(gpu_.queue)); });
  }

 private:
  static constexpr VkPipelineStageFlags compute = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;

  VkSemaphore semaphore(const void* chain) {
    return gpu_.create(vkCreateSemaphore, vkDestroySemaphore, {VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, chain});
  }

  Record marked(const std::string& name, const char* role, const Record& record) {
    return [=, this](VkCommandBuffer cmd) {
      gpu_.marked(cmd, name, [&] { gpu_.marked(cmd, role, [&] { record(cmd); }); });
    };
  }

  Case dispatches(const std::string& name) {
    const auto buffer = [&](const char* role) {
      return storage(make_buffer(gpu_, name + role, 16, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT));
    };
    const auto copy = [&](const Descriptor& from, const Descriptor& to) -> Record {
      const Set set = make_set(gpu_, name, {from, to});
      if (!copy_.handle)
        copy_ = make_compute_pipeline(gpu_, "Copy", make_layout(gpu_, {set.layout}),
                                      make_shader(gpu_, "copy.comp", copy_comp));
      return [=, this](VkCommandBuffer cmd) {
        copy_.bind(cmd, set);
        push(cmd, copy_.layout, Copy{});
        vkCmdDispatch(cmd, 1, 1, 1);
      };
    };
    const Descriptor data = buffer(" data");
    return {marked(name, "Write", copy(buffer(" source"), data)), marked(name, "Read", copy(data, buffer(" result")))};
  }

  Case passes(const std::string& name) {
    const Image& data = images_.at(name + " data");
    const Image& result = images_.at(name + " result");
    const Set set =
        make_set(gpu_, name, {sampled(data, make_sampler(gpu_, VK_FILTER_NEAREST), VK_IMAGE_LAYOUT_GENERAL)});
    const Pipeline flat =
        rect_pipeline(gpu_, {.layout = make_layout(gpu_, {set.layout}), .rendering_format = target_format});
    const Pipeline sample = rect_pipeline(gpu_, {.layout = flat.layout,
                                                 .fragment = make_shader(gpu_, "sample.frag", sample_frag),
                                                 .rendering_format = target_format});
    const auto pass = [&](const Image& target, const Pipeline& pipeline) -> Record {
      return [=](VkCommandBuffer cmd) {
        begin_rendering(cmd, target);
        set_viewport(cmd, size);
        pipeline.bind(cmd, set);
        draw(cmd, pipeline, {.color = {1, 1, 1, 1}});
        vkCmdEndRendering(cmd);
      };
    };
    return {marked(name, "Write", pass(data, flat)), marked(name, "Read", pass(result, sample))};
  }

  void submit(const std::vector<Record>& records, const VkSubmitInfo& rest = {}) {
    VkCommandBuffer cmd = gpu_.command_buffer("");
    Gpu::begin(cmd);
    for (const Record& record : records) record(cmd);
    Gpu::end(cmd);
    gpu_.submit({cmd}, rest);
  }

  void submit_one(const Case& one, const Record& between) { submit({one.write, between, one.read}); }

  void submit_two(const Case& one, const std::function<void()>& between, const VkSubmitInfo& first = {},
                  const VkSubmitInfo& second = {}) {
    submit({one.write}, first);
    between();
    submit({one.read}, second);
  }

  Gpu gpu_{{.program = "races"}};
  std::map<std::string, Image> images_;
  Pipeline copy_;
};

}  // namespace

void races() {
  Races all;
  all.in_one_submit();
  all.across_submits();
}

}  // namespace faults
