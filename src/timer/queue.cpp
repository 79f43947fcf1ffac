#include "timer/queue.h"

#include <bit>

#include "timer/device.h"
#include "vulkan/state/labels.h"

namespace gpuwhy::timer {

using namespace vulkan;

namespace {

// Each has an allocation, of which a driver need allow only 4,096.
constexpr size_t most_timed_runs = 512;
constexpr uint64_t stamp_bytes = sizeof(uint64_t);
constexpr uint64_t statistics_bytes = feed::compute_statistic * sizeof(uint64_t);

}  // namespace

struct Queue::Run {
  explicit Run(Device& device) : lease(device.stamps), results_owner(device.gpu) {}

  std::vector<std::shared_ptr<const Recording>> recordings;
  std::vector<std::string> labels;
  uint64_t serial = 0;
  bool timed = false;

  QueryLease lease;
  std::vector<Query> start;
  std::array<VkCommandBuffer, 2> around{};
  Owner results_owner;
  VkBuffer results = VK_NULL_HANDLE;
  const uint64_t* values = nullptr;
  uint64_t capacity = 0;
};

Queue::Queue(Device& device, VkQueue queue, uint32_t place, const feed::QueueFacts& facts)
    : handle(queue),
      number(place),
      family(facts.family),
      device_(device),
      is_timed_(facts.timed),
      clock_(device.gpu, device.abilities.calibrated, device.abilities.ns_per_tick,
             device.abilities.families[facts.family].timestampValidBits),
      owner_(device.gpu) {}

Queue::~Queue() = default;

Queue::Run& Queue::take_run() {
  if (free_runs_.empty()) return *runs_.emplace_back(std::make_unique<Run>(device_));
  Run& run = *free_runs_.back();
  free_runs_.pop_back();
  return run;
}

Result<void> Queue::reserve_results(Run& run, uint64_t bytes) {
  if (bytes <= run.capacity) return {};
  const DeviceFunctions& vk = device_.next;
  VkDevice device = device_.gpu.device;
  run.capacity = 0;
  run.results_owner.clear();
  const uint64_t size = std::bit_ceil(std::max<uint64_t>(bytes, 4096));
  run.results = TRY(run.results_owner.create(
      vk.vkCreateBuffer, vk.vkDestroyBuffer,
      {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = size, .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT}, ""));
  VkMemoryRequirements needs;
  vk.vkGetBufferMemoryRequirements(device, run.results, &needs);
  VkDeviceMemory memory =
      TRY(run.results_owner.allocate(needs, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
                                     VK_MEMORY_PROPERTY_HOST_CACHED_BIT));
  void* mapped = nullptr;
  TRY(check(vk.vkBindBufferMemory(device, run.results, memory, 0), ""));
  TRY(check(vk.vkMapMemory(device, memory, 0, VK_WHOLE_SIZE, 0, &mapped), ""));
  run.values = static_cast<const uint64_t*>(mapped);
  run.capacity = size;
  return {};
}

// The results are the starting stamp, and then each recording's stamps and statistics.
Result<void> Queue::record_around(Run& run) {
  const DeviceFunctions& vk = device_.next;
  if (pool_ == VK_NULL_HANDLE) {
    pool_ = TRY(owner_.create(
        vk.vkCreateCommandPool, vk.vkDestroyCommandPool,
        {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr, VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, family},
        ""));
  }
  if (run.around[0] == VK_NULL_HANDLE) {
    if (runs_.size() > most_timed_runs) return std::unexpected(Error{});
    const VkCommandBufferAllocateInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr, pool_,
                                           VK_COMMAND_BUFFER_LEVEL_PRIMARY, 2};
    TRY(check(vk.vkAllocateCommandBuffers(device_.gpu.device, &info, run.around.data()), ""));
    for (VkCommandBuffer made : run.around) device_.gpu.set_loader_data(device_.gpu.device, made);
    run.start.push_back(run.lease.take());
    if (device_.abilities.doubles_stamps) run.start.push_back(run.lease.take());
  }
  if (run.start.back().pool == VK_NULL_HANDLE) return std::unexpected(Error{});
  uint64_t bytes = stamp_bytes;
  for (const auto& one : run.recordings)
    bytes += one->stamps.size() * stamp_bytes + one->statistics.size() * statistics_bytes;
  TRY(reserve_results(run, bytes));

  const auto [before, after] = run.around;
  const VkCommandBufferBeginInfo begin{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                       .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
  for (VkCommandBuffer own : run.around) TRY(check(vk.vkBeginCommandBuffer(own, &begin), ""));
  reset_queries(vk, before, run.start);
  uint64_t offset = copy_results(vk, after, std::span(run.start).first(1), run.results, 0, stamp_bytes);
  for (const auto& one : run.recordings) {
    reset_queries(vk, before, one->stamps);
    reset_queries(vk, before, one->statistics);
    offset = copy_results(vk, after, one->stamps, run.results, offset, stamp_bytes);
    offset = copy_results(vk, after, one->statistics, run.results, offset, statistics_bytes);
  }
  for (size_t which = 0; const Query& query : run.start)
    vk.vkCmdWriteTimestamp(before, device_.abilities.stage_of_stamp(which++), query.pool, query.first);
  // The fence orders this buffer's next use, but validation loses sight of that if a batch waits for a later signal.
  const VkBufferMemoryBarrier copied{VK_STRUCTURE_TYPE_BUFFER_MEMORY_BARRIER,
                                     nullptr,
                                     VK_ACCESS_TRANSFER_WRITE_BIT,
                                     VK_ACCESS_HOST_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT,
                                     VK_QUEUE_FAMILY_IGNORED,
                                     VK_QUEUE_FAMILY_IGNORED,
                                     run.results,
                                     0,
                                     VK_WHOLE_SIZE};
  vk.vkCmdPipelineBarrier(after, VK_PIPELINE_STAGE_TRANSFER_BIT,
                          VK_PIPELINE_STAGE_HOST_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0, nullptr, 1, &copied, 0,
                          nullptr);
  for (VkCommandBuffer own : run.around) TRY(check(vk.vkEndCommandBuffer(own), ""));
  return {};
}

std::vector<VkCommandBuffer> Queue::wrap(std::span<const VkCommandBuffer> commands, bool may_add,
                                         Submission& submission) {
  const std::scoped_lock lock(mutex_);
  std::vector<VkCommandBuffer> all;
  for (size_t first = 0, next = 0; first < commands.size(); first = next) {
    Run& run = *submission.runs.emplace_back(&take_run());
    for (; next < commands.size(); ++next) {
      const CommandBuffer* known = CommandBuffer::of(commands[next]);
      if (known == nullptr) continue;
      const std::shared_ptr<Recording>& recording = known->recording();
      const bool repeats = recording->simultaneous && std::ranges::contains(run.recordings, recording);
      if (repeats && !run.recordings.back()->ends_suspended) break;
      run.recordings.push_back(recording);
    }
    run.labels = labels_;
    run.timed = may_add && is_timed_ && record_around(run).has_value();
    if (run.timed) all.push_back(run.around[0]);
    all.insert(all.end(), commands.begin() + first, commands.begin() + next);
    if (run.timed) all.push_back(run.around[1]);
  }
  return all;
}

VkFence Queue::fence_for(Submission& submission) {
  if (std::ranges::none_of(submission.runs, &Run::timed)) return VK_NULL_HANDLE;
  const std::scoped_lock lock(mutex_);
  if (free_fences_.empty()) {
    const DeviceFunctions& vk = device_.next;
    free_fences_.push_back(owner_.create(vk.vkCreateFence, vk.vkDestroyFence, {VK_STRUCTURE_TYPE_FENCE_CREATE_INFO}, "")
                               .value_or(nullptr));
  }
  submission.fence = free_fences_.back();
  free_fences_.pop_back();
  // Without one we could not know when the results are there.
  for (Run* run : submission.runs) run->timed = run->timed && submission.fence != VK_NULL_HANDLE;
  return submission.fence;
}

uint64_t Queue::submitted(Submission submission) {
  const std::scoped_lock lock(mutex_);
  for (Run* run : submission.runs) run->serial = ++serial_;
  if (!submission.runs.empty()) in_flight_.push_back(std::move(submission));
  return serial_;
}

void Queue::recycle(const Submission& submission) {
  for (Run* run : submission.runs) {
    run->recordings.clear();
    free_runs_.push_back(run);
  }
  if (submission.fence != VK_NULL_HANDLE &&
      device_.next.vkResetFences(device_.gpu.device, 1, &submission.fence) == VK_SUCCESS)
    free_fences_.push_back(submission.fence);
}

void Queue::abandon(const Submission& submission) {
  const std::scoped_lock lock(mutex_);
  recycle(submission);
}

void Queue::report(const Run& run, uint64_t submitted) {
  batch_.queue = number;
  batch_.serial = run.serial;
  batch_.timed = run.timed;
  batch_.queue_labels = run.labels;
  batch_.work = {};
  batch_.ns = 0;
  batch_.marks.clear();
  const uint64_t* stamps = run.timed ? run.values + 1 : nullptr;
  std::optional<uint64_t> earlier = run.timed ? std::optional<uint64_t>(0) : std::nullopt;
  // Each command buffer has kept to it, but a batch may have many.
  MarkerQuota quota;
  bool in_pass = false;
  for (const auto& recording : run.recordings) {
    quota.has_left_out |= recording->quota.has_left_out;
    const auto time_of = [&](int32_t stamp) -> std::optional<uint64_t> {
      if (stamp == Step::earlier) return earlier;
      if (stamp == Step::unknown || !run.timed) return std::nullopt;
      batch_.ns = std::max<int64_t>(batch_.ns, clock_.ns_between(run.values[0], stamps[stamp]));
      return batch_.ns;
    };
    const uint64_t* statistics = run.timed ? stamps + recording->stamps.size() : nullptr;
    bool is_compute = false;
    for (const Step& step : recording->steps) {
      const feed::Edge edge = step.mark.edge;
      if (edge != feed::Edge::begin_marker && edge != feed::Edge::end_marker) {
        in_pass = edge == feed::Edge::begin_render;
        is_compute = edge == feed::Edge::end_pass ? is_compute : edge == feed::Edge::begin_compute;
        quota.begin_pass();
      } else if (!quota.admits(edge == feed::Edge::begin_marker, in_pass)) {
        continue;
      }
      feed::Mark& mark = batch_.marks.emplace_back(step.mark);
      mark.ns = time_of(step.stamp);
      mark.work = batch_.work + mark.work;
      if (step.statistics < 0 || !run.timed) continue;
      const uint64_t* own = statistics + step.statistics * feed::compute_statistic;
      mark.statistics.assign(own, own + (is_compute ? 1 : std::popcount(device_.abilities.render_statistics)));
    }
    earlier = time_of(recording->last_stamp);
    batch_.work = batch_.work + recording->work;
    if (run.timed) stamps = statistics + recording->statistics.size() * feed::compute_statistic;
  }
  batch_.lacks_markers = quota.has_left_out;
  batch_.begin = run.timed ? clock_.host_time(run.values[0], batch_.ns, submitted) : submitted;
  device_.outlet->send(batch_);
}

void Queue::collect() {
  // Whoever holds it is about to collect, or has just done so.
  const std::unique_lock lock(mutex_, std::try_to_lock);
  for (; lock.owns_lock() && !in_flight_.empty(); in_flight_.pop_front()) {
    const Submission& oldest = in_flight_.front();
    if (oldest.fence != VK_NULL_HANDLE && device_.next.vkGetFenceStatus(device_.gpu.device, oldest.fence) != VK_SUCCESS)
      return;
    for (const Run* run : oldest.runs) report(*run, oldest.time);
    recycle(oldest);
  }
}

void Queue::label(CallRef call) {
  const std::optional<Label> found = label_in(call);
  const std::scoped_lock lock(mutex_);
  if (found->action == Label::Action::end && !labels_.empty()) labels_.pop_back();
  if (found->action != Label::Action::begin) return;
  // One that is begun again was never ended.
  const std::string_view name = found->name.substr(0, feed::longest_name);
  labels_.erase(std::ranges::find(labels_, name), labels_.end());
  if (labels_.size() == feed::deepest_markers) labels_.erase(labels_.begin());
  labels_.emplace_back(name);
}

}  // namespace gpuwhy::timer
