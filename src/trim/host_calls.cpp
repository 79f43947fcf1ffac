#include "trim/host_calls.h"

#include <deque>

#include "analysis/objects.h"
#include "edit/creations.h"
#include "vulkan/codec/chain.h"

namespace gpuwhy::trim {
namespace {

using namespace vulkan;

template <class Record>
Bytes as_record(const Record& record) {
  WireWriter bytes;
  record::write(bytes, record);
  return bytes.copy();
}

Bytes as_payload(CallRef call) {
  return as_record(record::EncodedCall{edit::encoded(call)});
}

bool is_needed(const Descriptor& descriptor, const Needs& needs) {
  const auto has = [&](ObjectId id) { return id == ObjectId::none || needs.has(id); };
  return has(descriptor.resource) && has(descriptor.sampler);
}

// Shortens a decoded array to the elements whose objects are needed. False if none is.
template <class T>
bool keep_needed(const T* first, const uint32_t& count, const Needs& needs, const auto& handle_in) {
  const auto dropped =
      std::ranges::remove_if(writable(first, count), [&](const T& one) { return !needs.has(id_in(handle_in(one))); });
  return (*writable(&count) -= dropped.size()) > 0;
}

// Most writes stay as they are, or go. The rest, and copies, whose sources may be left out, become new writes.
Bytes needed_update(const Graph& graph, const Needs& needs, const args::vkUpdateDescriptorSets& update, Arena& arena) {
  std::vector<VkWriteDescriptorSet> writes;
  std::deque<DescriptorSet> changes;  // new writes point into them
  const auto rewrite = [&](const DescriptorSet& set, const auto& apply) {
    DescriptorSet& change = changes.emplace_back();
    change.id = set.id;
    change.layout = set.layout;
    change.variable_count = set.variable_count;
    change.bindings.resize(set.bindings.size());
    apply(change);
    // Inline bytes are written from the start of their block, so they must all be right.
    for (size_t index = 0; index < set.bindings.size(); ++index) {
      if (!change.bindings[index].inline_bytes.empty()) change.bindings[index] = set.bindings[index];
    }
    std::ranges::copy(needed_writes(change, needs, arena), std::back_inserter(writes));
  };
  for (const VkWriteDescriptorSet& write : items(update.pDescriptorWrites, update.descriptorWriteCount)) {
    const auto* set = graph.find<DescriptorSet>(write.dstSet);
    if (set == nullptr || !needs.has(set->id)) continue;
    uint32_t needed = 0;
    for (uint32_t index = 0; index < write.descriptorCount; ++index)
      needed += is_needed(descriptor_in(write, index), needs) ? 1 : 0;
    if (needed == write.descriptorCount && needs.bindings.contains({set->id, write.dstBinding})) {
      writes.push_back(write);
    } else if (needed > 0 || write.descriptorType == VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER) {
      rewrite(*set, [&](DescriptorSet& change) { change.write(write); });
    }
  }
  for (const VkCopyDescriptorSet& copy : items(update.pDescriptorCopies, update.descriptorCopyCount)) {
    const auto* set = graph.find<DescriptorSet>(copy.dstSet);
    if (set == nullptr || !needs.has(set->id)) continue;
    // The set has been updated, so it can stand for the source.
    VkCopyDescriptorSet own = copy;
    own.srcBinding = copy.dstBinding;
    own.srcArrayElement = copy.dstArrayElement;
    rewrite(*set, [&](DescriptorSet& change) { change.copy(*set, own); });
  }
  args::vkUpdateDescriptorSets left{VK_NULL_HANDLE, static_cast<uint32_t>(writes.size()), writes.data()};
  return writes.empty() ? Bytes{} : as_payload(left);
}

Result<Bytes> needed_call(const Source& source, const Needs& needs, ByteView payload) {
  using namespace args;
  Arena arena;
  const CallRef call = TRY(analysis::call_in(payload, arena));
  if (const schema::Member* output = created_member(call.call())) {
    const ObjectId id{*load<const uint64_t*>(static_cast<const uint8_t*>(call.arguments()) + output->offset)};
    // The object's own record has any shader that was replaced.
    const Object* object = needs.has(id) ? source.graph().find(id) : nullptr;
    return object != nullptr ? as_record(record::EncodedCall{object->creation}) : Bytes{};
  }
  if (const auto* update = call.as<vkUpdateDescriptorSets>())
    return needed_update(source.graph(), needs, *update, arena);

  bool is_left = true;
  const std::identity itself;
  if (const auto* commands = call.as<vkFreeCommandBuffers>()) {
    is_left = keep_needed(commands->pCommandBuffers, commands->commandBufferCount, needs, itself);
  } else if (const auto* sets = call.as<vkFreeDescriptorSets>()) {
    is_left = keep_needed(sets->pDescriptorSets, sets->descriptorSetCount, needs, itself);
  } else if (const auto* moves = call.as<vkTransitionImageLayout>()) {
    is_left =
        keep_needed(moves->pTransitions, moves->transitionCount, needs, [](const auto& one) { return one.image; });
  } else if (const auto* first = call.as<vkQueueSubmit>()) {
    for (const VkSubmitInfo& info : items(first->pSubmits, first->submitCount))
      keep_needed(info.pCommandBuffers, info.commandBufferCount, needs, itself);
  } else if (const auto* second = call.as<vkQueueSubmit2>()) {
    for (const VkSubmitInfo2& info : items(second->pSubmits, second->submitCount)) {
      keep_needed(info.pCommandBufferInfos, info.commandBufferInfoCount, needs,
                  [](const auto& one) { return one.commandBuffer; });
    }
  }
  bool names_any = false;
  analysis::each_handle(call, [&](std::string_view, VkObjectType, ObjectId id) {
    names_any = true;
    is_left &= needs.has(id);
  });
  return is_left && names_any ? as_payload(call) : Bytes{};
}

Result<Bytes> needed_runs(const Source& source, const Needs& needs, ByteView payload) {
  record::HostWrite write = TRY(record::read<record::HostWrite>(payload));
  const ObjectId origin = source.setup->origin_of(write.memory);
  const auto parts = needs.memories.find(origin);
  if (parts == needs.memories.end()) return Bytes{};
  if (!needs.has(write.memory)) write.memory = origin;
  for (const record::HostWrite::Run& run : std::exchange(write.runs, {})) {
    for (const ByteRange part : parts->second.touched.within({run.offset, run.offset + run.bytes.size()}))
      write.runs.push_back({part.begin, run.bytes.subspan(part.begin - run.offset, part.size())});
  }
  return write.runs.empty() ? Bytes{} : as_record(write);
}

}  // namespace

std::vector<VkWriteDescriptorSet> needed_writes(const DescriptorSet& set, const Needs& needs, Arena& arena) {
  std::vector<VkWriteDescriptorSet> writes =
      set.as_writes([&](const Descriptor& one) { return is_needed(one, needs); }, arena);
  std::erase_if(writes, [&](const auto& write) { return !needs.bindings.contains({set.id, write.dstBinding}); });
  return writes;
}

Result<Bytes> what_is_left(const Source& source, const Needs& needs, ByteView payload) {
  switch (record::type_of(payload)) {
    case record::Type::call: return needed_call(source, needs, payload);
    case record::Type::host_write: return needed_runs(source, needs, payload);
    default:
      if (!needs.images.contains(TRY(record::read<record::HostTexels>(payload)).image)) return Bytes{};
      return Bytes(payload.begin(), payload.end());
  }
}

}  // namespace gpuwhy::trim
