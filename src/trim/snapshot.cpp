#include "trim/snapshot.h"

#include "analysis/objects.h"
#include "probe/contents.h"
#include "replay/survey.h"
#include "trim/host_calls.h"

namespace gpuwhy::trim {
namespace {

using namespace vulkan;

// Those that have done their work once something has been made from them.
bool may_be_retired(VkObjectType type) {
  constexpr std::array types{VK_OBJECT_TYPE_SHADER_MODULE,  VK_OBJECT_TYPE_PIPELINE_LAYOUT,
                             VK_OBJECT_TYPE_RENDER_PASS,    VK_OBJECT_TYPE_DESCRIPTOR_SET_LAYOUT,
                             VK_OBJECT_TYPE_PIPELINE_CACHE, VK_OBJECT_TYPE_PIPELINE,
                             VK_OBJECT_TYPE_SWAPCHAIN_KHR};
  return std::ranges::contains(types, type);
}

uint64_t live_handle(replay::Replayer& replayer, const Object& object) {
  return static_cast<HandleMap&>(replayer.objects()).handle_of(object.type, object.id);
}

ByteRange bytes_in_memory(const AccelerationStructure& structure, const Buffer& buffer) {
  return buffer.range(structure.offset, structure.size).shifted(buffer.memory_offset);
}

// The object that a setup record tells of, which each of these has as its first field.
ObjectId subject_of(ByteView record) {
  WireReader in(record.subspan(1));
  return ObjectId{in.number()};
}

}  // namespace

std::map<ObjectId, RangeSet> private_bytes(const Source& source, const Needs& needs) {
  std::map<ObjectId, RangeSet> bytes;
  for (const auto* structure : source.graph().all<AccelerationStructure>()) {
    const auto* buffer = source.graph().find<Buffer>(structure->buffer);
    if (buffer != nullptr && needs.has(structure->id)) bytes[buffer->memory].add(bytes_in_memory(*structure, *buffer));
  }
  return bytes;
}

Result<void> Snapshot::write() {
  const EventId start = probe::before(selection_.first);
  if (cut_.needs.copies_queries) {
    // After a seek, the pools may lack what was written before its checkpoint.
    const replay::SurveyedPass* pass = TRY(replayer_.survey())->pass_cut_at(std::to_underlying(start));
    TRY(replayer_.restart());
    TRY(replayer_.play_to(start, pass != nullptr ? std::optional(static_cast<EventId>(pass->first)) : std::nullopt));
    TRY(write_queries());
  } else {
    TRY(replayer_.seek(start));
  }
  TRY(write_header());
  TRY(write_objects());
  TRY(write_binds());
  TRY(write_descriptors());
  TRY(write_structures());
  TRY(write_buffers());
  for (const Image* image : source_.graph().all<Image>()) {
    if (cut_.needs.has(image->id) && replay::Setup::is_placed(*image)) TRY(write_image(*image));
  }
  return replayer_.transfer().flush();
}

Result<void> Snapshot::write_header() {
  record::Header header = source_.setup->header;
  if (header.counts_submits) {
    for (const capture::Event& submit : TRY(source_.capture.events({.kind = capture::Kind::submit}, {})).items) {
      if (submit.id > selection_.last || cut_.keeps(submit.id)) break;
      ++header.first;
    }
  } else if (const std::optional<uint64_t> number = cut_.frame_ends.begin()->second.number) {
    header.first = *number;
  }
  TRY(draft_.write(header));
  return draft_.write(record::EncodedCall{source_.setup->device_creation});
}

Result<void> Snapshot::write_objects() {
  std::unordered_set<ObjectId> begun;
  // Each follows its parts, which a replaced shader gives a higher id. The flag says that those have been written.
  std::vector<std::pair<ObjectId, bool>> open;
  Arena arena;
  for (const auto& [first, row] : source_.rows) {
    if (!cut_.needs.has(first)) continue;
    if (row.type == "queue") {
      TRY(draft_.write(record::Queue{first, static_cast<uint32_t>(row.property("family")),
                                     static_cast<uint32_t>(row.property("index"))}));
    }
    for (open.emplace_back(first, false); !open.empty(); arena.reset()) {
      const auto [id, is_ready] = open.back();
      open.pop_back();
      const Object* object = source_.graph().find(id);
      if (is_ready) TRY(draft_.write(record::EncodedCall{object->creation}));
      if (object == nullptr || selection_.spans(source_.created(id)) || !begun.insert(id).second) continue;
      open.emplace_back(id, true);
      analysis::each_handle(TRY(decode(object->creation, arena)),
                            [&](std::string_view, VkObjectType, ObjectId part) { open.emplace_back(part, false); });
    }
  }
  for (const Memory* memory : source_.graph().all<Memory>()) {
    if (cut_.needs.has(memory->id) && memory->origin != ObjectId::none)
      TRY(draft_.write(record::SharedMemory{memory->id, memory->origin}));
  }
  return {};
}

Result<void> Snapshot::write_binds() {
  return source_.capture.each_record(capture::Role::setup, [&](ByteView payload) -> Result<void> {
    if (record::type_of(payload) != record::Type::call) return {};
    Arena arena;
    const CallRef call = TRY(analysis::call_in(payload, arena));
    ObjectId bound{};
    if (const auto* buffer = call.as<args::vkBindBufferMemory>()) bound = id_in(buffer->buffer);
    if (const auto* image = call.as<args::vkBindImageMemory>()) bound = id_in(image->image);
    const bool is_earlier = !cut_.bound_in_range.contains(bound) && source_.created(bound) < selection_.first;
    return cut_.needs.has(bound) && is_earlier ? draft_.copy(payload) : Result<void>{};
  });
}

Result<void> Snapshot::write_descriptors() {
  for (const DescriptorSet* set : source_.graph().all<DescriptorSet>()) {
    if (!cut_.needs.has(set->id)) continue;
    Arena arena;
    const std::vector<VkWriteDescriptorSet> writes = needed_writes(*set, cut_.needs, arena);
    args::vkUpdateDescriptorSets update{VK_NULL_HANDLE, static_cast<uint32_t>(writes.size()), writes.data()};
    if (!writes.empty()) TRY(draft_.write_call(update));
  }
  return {};
}

Result<void> Snapshot::write_queries() {
  const Gpu& gpu = replayer_.device().gpu();
  auto results = source_.setup->query_results;
  for (const QueryPool* pool : source_.graph().all<QueryPool>()) {
    auto* live = handle_from<VkQueryPool>(live_handle(replayer_, *pool));
    for (uint32_t query = 0; cut_.needs.has(pool->id) && query < pool->written.size(); ++query) {
      if (!pool->written[query]) continue;
      std::vector<uint64_t> values(pool->values_per_query);
      const size_t size = std::span(values).size_bytes();
      if (gpu.vk->vkGetQueryPoolResults(gpu.device, live, query, 1, size, values.data(), size,
                                        VK_QUERY_RESULT_64_BIT) == VK_SUCCESS) {
        results[{pool->id, query}] = std::move(values);
      }
    }
  }
  for (const auto& [query, values] : results) {
    if (cut_.needs.has(query.first)) TRY(draft_.write(record::QueryResult{query.first, query.second, values}));
  }
  return {};
}

// Of those that share bytes, only the last that was built holds anything. Bottom levels come first.
Result<void> Snapshot::write_structures() {
  std::vector<AccelerationStructure*> all = source_.graph().all<AccelerationStructure>();
  std::ranges::sort(all, std::greater{}, &AccelerationStructure::built);
  std::map<ObjectId, RangeSet> taken;
  std::vector<const AccelerationStructure*> built;
  for (AccelerationStructure* structure : all) {
    const auto* buffer = source_.graph().find<Buffer>(structure->buffer);
    if (structure->built == 0 || buffer == nullptr) continue;
    const ByteRange range = bytes_in_memory(*structure, *buffer);
    structure->handle = live_handle(replayer_, *structure);
    if (cut_.needs.has(structure->id) && structure->handle != 0 && taken[buffer->memory].within(range).empty())
      built.push_back(structure);
    taken[buffer->memory].add(range);
  }
  if (built.empty()) return {};
  std::ranges::stable_sort(built, {}, &AccelerationStructure::top_level);
  return StructureTransfer(replayer_.transfer())
      .read(built, [&](const AccelerationStructure& structure, uint64_t offset, uint64_t size, ByteView bytes) {
        return draft_.write(record::InitialStructure{structure.id, offset, size, bytes});
      });
}

Result<void> Snapshot::write_buffers() {
  std::map<ObjectId, RangeSet> done = private_bytes(source_, cut_.needs);
  for (const Buffer* buffer : source_.graph().all<Buffer>()) {
    const auto parts = cut_.needs.memories.find(buffer->memory);
    if (!cut_.needs.has(buffer->id) || !replay::Setup::is_placed(*buffer) || parts == cut_.needs.memories.end())
      continue;
    const auto write_piece = [this, buffer](uint64_t offset, ByteView bytes) {
      replayer_.report_progress("");
      const bool zeros = bytes[0] == 0 && std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0;
      return draft_.write(record::InitialMemory{buffer->memory, buffer->memory_offset + offset, bytes.size(),
                                                zeros ? ByteView{} : bytes});
    };
    auto* live = TRY(replayer_.buffer(buffer->id))->as<VkBuffer>();
    for (const ByteRange wanted : parts->second.wanted.within(buffer->in_memory())) {
      for (const ByteRange range : done[buffer->memory].gaps(wanted))
        TRY(replayer_.transfer().read(live, range.shifted(0 - buffer->memory_offset), write_piece));
      done[buffer->memory].add(wanted);
    }
  }
  return {};
}

Result<void> Snapshot::write_image(const Image& ours) {
  Image& live = *TRY(replayer_.image(ours.id));
  layouts[ours.id] = live.layouts;
  const auto parts = cut_.needs.images.find(ours.id);
  if (live.displaced || parts == cut_.needs.images.end()) {
    if (live.displaced || std::ranges::any_of(live.layouts, has_texels)) undefined_.insert(ours.id);
    return {};
  }
  const auto write_piece = [this, id = ours.id](const ImageBox& box, ByteView bytes) {
    replayer_.report_progress("");
    return draft_.write(record::InitialTexels{id, box, bytes});
  };
  for (const Subresource& at : live.subresources(live.whole())) {
    const Needs::ImagePart& part = parts->second[live.index_of(at)];
    if (!has_texels(live.layout(at)) || (part.replaced && !part.wanted)) continue;
    if (part.wanted) {
      TRY(replayer_.transfer().read(live, at, write_piece));
      continue;
    }
    // Replay takes an image that has a layout to be stored whole, and would leave whatever its memory held.
    for (uint32_t sample = 0; sample < static_cast<uint32_t>(live.info.samples); ++sample) {
      for (const ImageBox& box : live.split({at, sample, {}, live.extent_of(at)}, Transfer::piece_bytes))
        TRY(write_piece(box, Bytes(live.size_of(box))));
    }
  }
  return {};
}

Result<void> Snapshot::write_facts() {
  using record::Type;
  TRY(source_.capture.each_record(capture::Role::setup, [&](ByteView payload) -> Result<void> {
    switch (record::type_of(payload)) {
      case Type::note: return draft_.copy(payload);
      case Type::linear_layouts:
      case Type::address:
      case Type::structure_address:
      case Type::group_handles: return cut_.needs.has(subject_of(payload)) ? draft_.copy(payload) : Result<void>{};
      default: return {};
    }
  }));
  for (const auto& [id, first] : layouts) {
    TRY(draft_.write(record::Layouts{id, first}));
    const uint64_t footprint = source_.graph().find<Image>(id)->footprint;
    const bool undefined = undefined_.contains(id);
    if (footprint != 0 || undefined) TRY(draft_.write(record::Footprint{id, footprint, undefined}));
  }
  for (const auto& [id, row] : source_.rows) {
    if (!cut_.needs.has(id)) continue;
    if (!row.name.empty()) TRY(draft_.write(record::Name{id, row.name}));
    const Object* object = source_.graph().find(id);
    if (object != nullptr &&
        (!object->alive || (source_.destroyed(id) < selection_.first && may_be_retired(object->type))))
      TRY(draft_.write(record::Retired{id}));
  }
  return {};
}

}  // namespace gpuwhy::trim
