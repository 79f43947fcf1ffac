#include "export/transcript.h"

#include "export/source_text.h"
#include "vulkan/state/execution.h"

namespace gpuwhy::repro {
namespace {

using namespace vulkan;

// A statement must be compiled whole, and a bindless set may have a million descriptors.
constexpr uint32_t most_descriptors_in_a_call = 256;

// The device, its queue and its command buffer are all the transcript's address.
template <class Args, class Returned, class Handle, class... Rest>
Returned VKAPI_CALL transcribe(Handle handle, Rest... rest) {
  Args arguments{handle, rest...};
  reinterpret_cast<Transcript*>(handle)->take(arguments);
  return Returned();
}

template <class Args, class Returned, class... Parameters>
void point_at_transcript(Returned(VKAPI_PTR*& slot)(Parameters...)) {
  slot = transcribe<Args, Returned, Parameters...>;
}

VkDeviceAddress VKAPI_CALL captured_address(VkDevice device, const VkAccelerationStructureDeviceAddressInfoKHR* info) {
  const CallPrinter& printer = reinterpret_cast<Transcript*>(device)->printer();
  return static_cast<const AccelerationStructure*>(printer.variable(handle_value(info->accelerationStructure)).object)
      ->address;
}

DeviceFunctions transcribing_functions() {
  DeviceFunctions functions{};
#define GPUWHY_TRANSCRIBE(name) point_at_transcript<args::name>(functions.name);
  GPUWHY_DEVICE_CALLS(GPUWHY_TRANSCRIBE)
#undef GPUWHY_TRANSCRIBE
  functions.vkGetAccelerationStructureDeviceAddressKHR = captured_address;
  return functions;
}

// Joins neighbours whose ranges follow each other along one axis, and agree on the other.
void join_along(std::vector<VkImageMemoryBarrier>& barriers, uint32_t VkImageSubresourceRange::* first,
                uint32_t VkImageSubresourceRange::* count) {
  std::vector<VkImageMemoryBarrier> kept;
  for (const VkImageMemoryBarrier& next : barriers) {
    if (!kept.empty() && kept.back().image == next.image && kept.back().oldLayout == next.oldLayout &&
        kept.back().newLayout == next.newLayout) {
      VkImageSubresourceRange& range = kept.back().subresourceRange;
      VkImageSubresourceRange following = range;
      following.*first += range.*count;
      following.*count = 1;
      if (std::ranges::equal(bytes_of(following), bytes_of(next.subresourceRange))) {
        ++(range.*count);
        continue;
      }
    }
    kept.push_back(next);
  }
  barriers = std::move(kept);
}

}  // namespace

Transcript::Transcript(ProjectFolder& folder, Sources& sources, const Addresses& addresses)
    : sources_(sources),
      addresses_(addresses),
      printer_(folder, sources),
      device_(replay::Device::made_of(transcribing_functions(), this)) {}

void Transcript::add(std::string_view statement) {
  if (std::exchange(owes_a_barrier_, false)) sources_.add("full_barrier();");
  is_idle_ = false;
  sources_.add(statement);
}

void Transcript::submit() {
  owes_a_barrier_ = false;
  if (!std::exchange(is_idle_, true)) sources_.add("submit();");
}

void Transcript::take(CallRef call) {
  if (auto* allocate = call.as<args::vkAllocateCommandBuffers>())
    *allocate->pCommandBuffers = reinterpret_cast<VkCommandBuffer>(this);
  if (auto* asked = call.as<args::vkGetBufferMemoryRequirements>()) *asked->pMemoryRequirements = {1, 1, 1};
  // What the codec does not record only keeps the command buffer going, which is the runtime's job.
  if (muted_ || !call.info().recorded) return;
  if (call.call() == Call::vkQueueSubmit) return submit();
  if (const auto* update = call.as<args::vkUpdateDescriptorSets>()) return update_sets(*update);
  if (const auto* barrier = call.as<args::vkCmdPipelineBarrier>(); barrier != nullptr && abbreviate(*barrier)) return;
  if (const schema::Member* output = created_member(call.call())) return create(call, *output);
  print(call);
}

void Transcript::print(CallRef call) {
  ++calls_;
  called_.insert(call.call());
  std::string statement = printer_.statement(call);
  if (!call.name().starts_with("vkCmd")) return sources_.add(statement);
  const bool is_landmark = is_draw(call.call()) || is_dispatch(call.call()) || begins_pass(call.call());
  if (is_landmark && event_ != capture::EventId{})
    statement += std::format("  // event {}", std::to_underlying(event_));
  add(statement);
}

void Transcript::create(CallRef call, const schema::Member& output) {
  const auto type = static_cast<VkObjectType>(output.detail);
  const Object* object = expected_ != nullptr && expected_->type == type ? std::exchange(expected_, nullptr) : nullptr;
  const uint64_t handle = printer_.declare(type, object);
  store(load<void*>(static_cast<const uint8_t*>(call.arguments()) + output.offset), handle);
  sources_.leave_line();
  if (object != nullptr && addresses_.pins(*object)) {
    const auto& buffer = static_cast<const Buffer&>(*object);
    ++calls_;
    sources_.add(std::format("{} = create_pinned_buffer({}{});", printer_.variable(handle).name,
                             printer_.argument(call, 0),
                             buffer.opaque_address != 0 ? std::format(", {:#x}", buffer.opaque_address) : ""));
  } else if (object != nullptr && type == AccelerationStructure::object_type) {
    ++calls_;
    sources_.add(std::format("{} = create_structure({}, {:#x});", printer_.variable(handle).name,
                             printer_.argument(call, 0), static_cast<const AccelerationStructure*>(object)->address));
  } else {
    print(call);
  }
  if (object == nullptr || object->name.empty()) return;
  sources_.add(std::format("set_name({}, {}, {});", schema::enumerator_name("VkObjectType", type),
                           printer_.variable(handle).name, string_literal(object->name)));
}

// The runtime has a function for each of the two barriers that a Batch makes.
bool Transcript::abbreviate(const args::vkCmdPipelineBarrier& barrier) {
  constexpr VkPipelineStageFlags all_stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  const auto is_from_writes_to = [](VkAccessFlags further) {
    return [=](const auto& one) {
      return one.pNext == nullptr && one.srcAccessMask == VK_ACCESS_MEMORY_WRITE_BIT &&
             one.dstAccessMask == (VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT | further);
    };
  };
  if (barrier.srcStageMask != all_stages || barrier.dependencyFlags != 0 || barrier.bufferMemoryBarrierCount > 0)
    return false;
  const auto of_memory = items(barrier.pMemoryBarriers, barrier.memoryBarrierCount);
  const auto of_images = items(barrier.pImageMemoryBarriers, barrier.imageMemoryBarrierCount);
  if (barrier.dstStageMask == (all_stages | VK_PIPELINE_STAGE_HOST_BIT) && of_images.empty() && of_memory.size() == 1 &&
      is_from_writes_to(VK_ACCESS_HOST_READ_BIT)(of_memory[0])) {
    owes_a_barrier_ = !is_idle_;
    return true;
  }
  if (barrier.dstStageMask != all_stages || !of_memory.empty() || of_images.empty() ||
      !std::ranges::all_of(of_images, is_from_writes_to(0))) {
    return false;
  }
  using Range = VkImageSubresourceRange;
  std::vector<VkImageMemoryBarrier> moves(of_images.begin(), of_images.end());
  join_along(moves, &Range::baseArrayLayer, &Range::layerCount);
  join_along(moves, &Range::baseMipLevel, &Range::levelCount);
  for (const VkImageMemoryBarrier& move : moves) {
    const Range& range = move.subresourceRange;
    add(std::format("transition({}, {}, {}, {{{}, {}, {}, {}, {}}});", printer_.variable(handle_value(move.image)).name,
                    layout_text(move.oldLayout), layout_text(move.newLayout), aspects_text(range.aspectMask),
                    range.baseMipLevel, range.levelCount, range.baseArrayLayer, range.layerCount));
  }
  return true;
}

bool Transcript::stays_in_binding(const VkWriteDescriptorSet& write) const {
  const auto* set = static_cast<const DescriptorSet*>(printer_.variable(handle_value(write.dstSet)).object);
  if (set == nullptr) return false;
  const auto binding = std::ranges::find(set->layout->bindings, write.dstBinding, &SetLayout::Binding::number);
  return binding != set->layout->bindings.end() &&
         uint64_t{write.dstArrayElement} + write.descriptorCount <= binding->count;
}

void Transcript::update_sets(const args::vkUpdateDescriptorSets& update) {
  std::vector<VkWriteDescriptorSet> held;
  uint64_t descriptors = 0;
  const auto print_held = [&](uint32_t copies) {
    args::vkUpdateDescriptorSets part{
        {}, static_cast<uint32_t>(held.size()), held.data(), copies, update.pDescriptorCopies};
    if (!held.empty() || copies > 0) print(part);
    held.clear();
    descriptors = 0;
  };
  for (VkWriteDescriptorSet rest : items(update.pDescriptorWrites, update.descriptorWriteCount)) {
    const bool divides = rest.pNext == nullptr && stays_in_binding(rest);
    while (rest.descriptorCount > 0) {
      const uint32_t count =
          divides ? std::min(rest.descriptorCount, most_descriptors_in_a_call) : rest.descriptorCount;
      if (descriptors + count > most_descriptors_in_a_call) print_held(0);
      held.emplace_back(rest).descriptorCount = count;
      descriptors += count;
      rest.descriptorCount -= count;
      rest.dstArrayElement += count;
      if (rest.pImageInfo != nullptr) rest.pImageInfo += count;
      if (rest.pBufferInfo != nullptr) rest.pBufferInfo += count;
      if (rest.pTexelBufferView != nullptr) rest.pTexelBufferView += count;
    }
  }
  print_held(update.descriptorCopyCount);
}

std::string Transcript::load_functions() {
  std::string loads;
  for (const Call call : called_) {
    const std::string_view name = schema::info(call).arguments.name;
    sources_.declare(std::format("PFN_{}", name), name);
    loads += std::format("  LOAD({}, ", name);
    // An extension's name comes first, for the reason that vulkan::load_functions() gives.
    for (const schema::CallName& row : schema::call_names) {
      if (row.call == call && row.name != name) loads += std::format("\"{}\", ", row.name);
    }
    loads += std::format("\"{}\");\n", name);
  }
  return loads;
}

}  // namespace gpuwhy::repro
