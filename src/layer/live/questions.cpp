#include "layer/live/questions.h"

#include <unistd.h>

#include "feed/layout.h"
#include "layer/live/contents.h"
#include "layer/live/shader_swaps.h"
#include "layer/shared_timelines.h"
#include "vulkan/codec/chain.h"

namespace gpuwhy::layer {
namespace {

using namespace vulkan;
using Kind = feed::Question::Kind;
using State = feed::Mailbox::State;

struct Desk {
  Path folder;
  feed::Shared<feed::Board> board;
  Hooks plain;
  std::atomic<bool> has_swaps;
  std::mutex mutex;  // guards `swaps`, and is taken before any of a device's
  std::map<const Device*, ShaderSwaps> swaps;
};

// Never destroyed: programs call Vulkan from their own static destructors.
Desk* desk = nullptr;

// False, with nothing done, while a capture goes on or work waits for a signal that the program has yet to give.
bool while_idle(Device& device, const std::function<void()>& work) {
  std::vector<std::unique_lock<std::timed_mutex>> queues;
  for (const auto& queue : device.queues) {
    if (!queues.emplace_back(queue->mutex, std::chrono::seconds(1)).owns_lock()) return false;
  }
  const std::scoped_lock lock(device.mutex);
  if (device.capturer || device.order.holds_any() || !shared_signals_arrive(device, std::chrono::milliseconds(200)))
    return false;
  device.next.vkDeviceWaitIdle(device.gpu.device);
  work();
  return true;
}

// False if it has to wait for another frame.
Result<bool> answer_question(Device& device) {
  const std::string text = TRY(read_file(desk->folder / feed::question_name));
  WireReader in(text_bytes(text));
  feed::Question question;
  record::get(in, question);
  const Path answer = desk->folder / feed::answer_name;
  if (question.kind == Kind::buffer || question.kind == Kind::image) {
    Result<void> read;
    const auto reader = question.kind == Kind::buffer ? read_buffer_now : read_image_now;
    const bool was_idle = while_idle(device, [&] { read = reader(device, question, answer); });
    TRY(read);
    return was_idle;
  }
  const std::scoped_lock own(desk->mutex);
  ShaderSwaps& swaps = desk->swaps.try_emplace(&device, device).first->second;
  if (question.kind == Kind::objects) {
    const std::scoped_lock lock(device.mutex);
    TRY(list_objects_now(device, [&](ObjectId id) { return swaps.is_own(id); }, answer));
    return true;
  }
  desk->has_swaps = true;
  TRY(write_reply(answer,
                  TRY(question.kind == Kind::replace ? swaps.replace(question) : swaps.restore(question.name))));
  return true;
}

void look_for_question(Device& device, bool has_presented) {
  feed::Mailbox& mailbox = desk->board->mailbox;
  State expected = State::asked;
  if (mailbox.state != expected || mailbox.device != handle_value(device.gpu.device) ||
      mailbox.process != static_cast<uint64_t>(::getpid()))
    return;
  if (const std::scoped_lock lock(device.mutex);
      device.capturer || (!has_presented && !device.swapchain_images.empty()))
    return;
  if (!mailbox.state.compare_exchange_strong(expected, State::taken)) return;
  Result<bool> answered = false;
  try {
    answered = answer_question(device);
  } catch (const std::exception&) {
    answered = fail("the program ran out of memory for the answer; ask for less");
  }
  if (!answered)
    mailbox.failure[answered.error().message.copy(mailbox.failure.data(), mailbox.failure.size() - 1)] = '\0';
  ++mailbox.pauses;
  mailbox.state = !answered ? State::failed : *answered ? State::answered : State::asked;
}

void swap_commands(ShaderSwaps& swaps, uint32_t family, VkSubmitInfo& info, Arena& arena) {
  const std::span all = arena.copy(items(info.pCommandBuffers, info.commandBufferCount));
  for (VkCommandBuffer& one : all) one = swaps.commands_for(one, family);
  info.pCommandBuffers = all.data();
}

void swap_commands(ShaderSwaps& swaps, uint32_t family, VkSubmitInfo2& info, Arena& arena) {
  const std::span all = arena.copy(items(info.pCommandBufferInfos, info.commandBufferInfoCount));
  for (VkCommandBufferSubmitInfo& one : all) one.commandBuffer = swaps.commands_for(one.commandBuffer, family);
  info.pCommandBufferInfos = all.data();
}

template <class Args>
void submit_swapped(Device& device, Args& call) {
  look_for_question(device, false);
  Arena arena;
  if (const Queue* queue = desk->has_swaps ? device.queue(call.queue) : nullptr) {
    const std::scoped_lock lock(desk->mutex);
    if (const auto found = desk->swaps.find(&device); found != desk->swaps.end()) {
      const std::span infos = arena.copy(items(call.pSubmits, call.submitCount));
      for (auto& info : infos) swap_commands(found->second, queue->family, info, arena);
      call.pSubmits = infos.data();
    }
  }
  desk->plain.hooks[Hooks::index(Args::call)](device, call);
}

void present_and_answer(Device& device, CallRef call) {
  desk->plain.hooks[Hooks::index(call.call())](device, call);
  look_for_question(device, true);
}

void bind_swapped(CommandBuffer& commands, args::vkCmdBindPipeline& call) {
  if (desk->has_swaps) call.pipeline = ShaderSwaps::pipeline_for(commands.device, call.pipeline);
  desk->plain.recorders[Hooks::index(Call::vkCmdBindPipeline)](commands, call);
}

void destroy_with_swaps(Device& device, CallRef call) {
  {
    const std::scoped_lock lock(desk->mutex);
    desk->swaps.erase(&device);
  }
  desk->plain.hooks[Hooks::index(call.call())](device, call);
}

}  // namespace

void add_question_hooks(Hooks& hooks) {
  const char* folder = std::getenv(feed::folder_variable);  // NOLINT(concurrency-mt-unsafe)
  if (folder == nullptr) return;
  auto board = feed::open_shared<feed::Board>(Path(folder) / feed::board_name);
  if (!board) return;
  desk = new Desk{folder, *std::move(board), hooks};
  hooks.add<args::vkQueueSubmit, submit_swapped<args::vkQueueSubmit>>();
  hooks.add<args::vkQueueSubmit2, submit_swapped<args::vkQueueSubmit2>>();
  hooks.add({Call::vkQueuePresentKHR}, present_and_answer);
  hooks.add({Call::vkDestroyDevice}, destroy_with_swaps);
  hooks.add_recorder<args::vkCmdBindPipeline, bind_swapped>();
}

}  // namespace gpuwhy::layer
