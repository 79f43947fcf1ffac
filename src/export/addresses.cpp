#include "export/addresses.h"

namespace gpuwhy::repro {
namespace {

using namespace vulkan;

constexpr uint64_t page_bytes = 4096;
// Room for a driver's padding after a buffer.
constexpr uint64_t padding_bytes = 256;

ByteRange pages_over(ByteRange addresses) {
  return {addresses.begin / page_bytes * page_bytes, round_up(addresses.end, page_bytes)};
}

}  // namespace

Addresses::Addresses(const replay::Setup& setup) : setup_(&setup) {
  std::vector<Buffer*> buffers = setup.graph.all<Buffer>();
  std::erase_if(buffers, [](const Buffer* buffer) { return !replay::Setup::is_placed(*buffer); });
  std::ranges::stable_sort(buffers, {}, [](const Buffer* one) { return std::pair(one->memory, one->memory_offset); });
  std::vector<const Buffer*> run;
  uint64_t end = 0;
  for (const Buffer* buffer : buffers) {
    if (!run.empty() && (run[0]->memory != buffer->memory || end <= buffer->memory_offset)) pin(std::exchange(run, {}));
    end = std::max(run.empty() ? 0 : end, buffer->in_memory().end);
    run.push_back(buffer);
  }
  pin(run);

  // The page at which the program faulted must not become our padding.
  if (setup.fault_address == 0) return;
  const ByteRange faulted = pages_over({setup.fault_address, setup.fault_address + 1});
  const auto lies_there = [&](const Buffer* one) {
    return pins(*one) && !faulted.clipped(ByteRange{0, one->size}.shifted(pinned_.at(one->id))).empty();
  };
  if (std::ranges::none_of(buffers, lies_there)) pages_.remove(faulted);
}

void Addresses::pin(std::span<const Buffer* const> overlapping) {
  const auto known = std::ranges::find_if(overlapping, [](const Buffer* one) { return one->address != 0; });
  if (known == overlapping.end()) return;
  for (const Buffer* buffer : overlapping) {
    const uint64_t address = (*known)->address - (*known)->memory_offset + buffer->memory_offset;
    pinned_[buffer->id] = address;
    pages_.add(pages_over({address, address + buffer->size + padding_bytes}));
  }
}

std::string Addresses::text_of(const Resource& pinned) const {
  std::string text = std::format("{{.address = {:#x}", pinned_.at(pinned.id));
  const auto* memory = setup_->graph.find<Memory>(pinned.memory);
  if (memory != nullptr && memory->opaque_address != 0) {
    text += std::format(", .opaque = {:#x}, .size = {}, .type = {}, .offset = {}", memory->opaque_address, memory->size,
                        memory->type_index, pinned.memory_offset);
  }
  return text + "}";
}

void Addresses::write_reservations(Sources& sources) const {
  for (const ByteRange range : pages_.within())
    sources.add(std::format("reserve_addresses({:#x}, {});", range.begin, range.size()));
}

void Addresses::write_route(Sources& sources) const {
  if (empty()) return;
  const record::Header& header = setup_->header;
  sources.add(setup_->has_opaque_addresses()
                  ? std::format("keep_addresses({:#x}, {:#x});", header.vendor_id, header.device_id)
                  : "keep_addresses();");
}

}  // namespace gpuwhy::repro
