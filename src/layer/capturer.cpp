#include "layer/capturer.h"

#include "layer/messages.h"
#include "layer/session.h"
#include "layer/shared_timelines.h"
#include "layer/snapshot.h"
#include "vulkan/state/aliases.h"
#include "vulkan/state/bind_filter.h"
#include "vulkan/state/builds.h"

namespace gpuwhy::layer {

using namespace vulkan;

Capturer::Capturer(Device& device, Path path, journal::Writer journal, File baseline)
    : device_(device),
      path_(std::move(path)),
      journal_(std::move(journal)),
      host_memory_(device, *this, std::move(baseline)),
      kept_(device.gpu) {}

Capturer::~Capturer() {
  // A fence behind a batch that is still held cannot be destroyed, so it is left to the device.
  for (const auto& [queue, fence] : running_) {
    if (device_.next.vkGetFenceStatus(device_.gpu.device, fence) != VK_NOT_READY) {
      device_.next.vkDestroyFence(device_.gpu.device, fence, nullptr);
    }
  }
  std::error_code ignored;
  if (!finished_) std::filesystem::remove(path_, ignored);
}

Result<std::unique_ptr<Capturer>> Capturer::begin(Device& device, uint64_t number) {
  const Path path = Session::get().begin_journal();
  journal::Writer journal = TRY(journal::Writer::create(path));
  File baseline = TRY(File::create_scratch(path.parent_path()));
  std::unique_ptr<Capturer> capturer(new Capturer(device, path, std::move(journal), std::move(baseline)));
  capturer->transfer_ = TRY(Transfer::create(device.gpu));
  capturer->loans_ = std::make_unique<ImageLoans>(device, *capturer->transfer_);
  capturer->unread_ = TRY(take_snapshot(device, *capturer, number));
  capturer->loans_->lock_queues_from_now_on();
  for (const auto* structure : built_structures(device.graph)) capturer->note_private_bytes(structure);
  capturer->write(record::Begin{});
  if (capturer->error_) return std::unexpected(*capturer->error_);
  return capturer;
}

void Capturer::expect(const Result<void>& result) {
  if (!result && !error_) error_ = result.error();
}

void Capturer::journal_recording(const CommandBuffer& commands) {
  if (std::exchange(journalled_generations_[commands.id], commands.generation) != commands.generation) {
    write(record::Recording{commands.id, commands.calls.bytes()});
    if (commands.callstacks.size() > 0) write(record::Callstacks{commands.id, commands.callstacks.bytes()});
    for (const record::LayerMessage& message : commands.messages) write(message);
  }
}

void Capturer::execute(const std::vector<SubmittedBatch>& batches) {
  waits_.clear();
  const bool any_commands =
      std::ranges::any_of(batches, [](const auto& batch) { return !batch.command_buffers.empty(); });
  if (!any_commands) return;
  host_memory_.journal_changes();
  bool runs_shaders = false;
  for (const SubmittedBatch& batch : batches) {
    BindFilter binds(device_.graph);
    device_.follow(batch, [&](CallRef call, const Execution& execution) {
      binds.drop_repeats(call);
      report_writes(call, device_.graph, execution, *this);
      displace_aliases(call, device_.graph, execution);
      note_private_bytes(call);
      runs_shaders = runs_shaders || is_draw(call.call()) || is_dispatch(call.call());
      if (const AttachedImage target = is_draw(call.call()) ? execution.first_color() : AttachedImage{}; target.image) {
        last_target_ = target.image->id;
        last_target_at_ = {VK_IMAGE_ASPECT_COLOR_BIT, target.range.baseMipLevel, target.range.baseArrayLayer};
      }
    });
    write(record::Execute{batch.queue->id, batch.submit, batch.command_buffers});
  }
  if (!runs_shaders || !device_.graph.uses_addresses()) return;
  for (Buffer* buffer : device_.graph.all<Buffer>()) {
    if (!buffer->alive || buffer->address == 0) continue;
    written_buffers_[buffer->id].add({0, buffer->size});
    host_memory_.device_wrote(buffer->memory, buffer->in_memory());
  }
}

void Capturer::note_private_bytes(const AccelerationStructure* structure) {
  const auto* buffer = structure != nullptr ? device_.graph.find<Buffer>(structure->buffer) : nullptr;
  if (buffer == nullptr) return;
  private_bytes_[buffer->memory].add(buffer->range(structure->offset, structure->size).shifted(buffer->memory_offset));
}

void Capturer::note_private_bytes(CallRef call) {
  const Graph& graph = device_.graph;
  const auto from_address = [&](uint64_t address, uint64_t size) {
    for (const Buffer* buffer : graph.buffers_at(address))
      private_bytes_[buffer->memory].add(buffer->range(address - buffer->address, size).shifted(buffer->memory_offset));
  };
  if (const auto* copy = call.as<args::vkCmdCopyAccelerationStructureKHR>()) {
    note_private_bytes(graph.find<AccelerationStructure>(copy->pInfo->dst));
  } else if (const auto* restore = call.as<args::vkCmdCopyMemoryToAccelerationStructureKHR>()) {
    note_private_bytes(graph.find<AccelerationStructure>(restore->pInfo->dst));
  } else if (const auto* save = call.as<args::vkCmdCopyAccelerationStructureToMemoryKHR>()) {
    from_address(save->pInfo->dst.deviceAddress, VK_WHOLE_SIZE);
  } else if (const auto* flat = call.as<BuildCall>()) {
    Arena arena;
    const std::optional<BuildCall> build = unflattened(*flat, arena);
    for (uint32_t index = 0; build && index < build->infoCount; ++index) {
      const auto& info = build->pInfos[index];
      const auto sizes = build_sizes(device_.next, device_.gpu.device, *build, index);
      note_private_bytes(graph.find<AccelerationStructure>(info.dstAccelerationStructure));
      const bool updates = info.mode == VK_BUILD_ACCELERATION_STRUCTURE_MODE_UPDATE_KHR;
      from_address(info.scratchData.deviceAddress, updates ? sizes.updateScratchSize : sizes.buildScratchSize);
    }
  }
}

void Capturer::buffer_written(Buffer& buffer, ByteRange range) {
  written_buffers_[buffer.id].add(range);
  tiled_bytes_[buffer.memory].remove(range.shifted(buffer.memory_offset));
  host_memory_.device_wrote(buffer.memory, range.shifted(buffer.memory_offset));
}

void Capturer::image_written(Image& image, const VkImageSubresourceRange& range) {
  image.for_each(range, [&written = written_images_[image.id]](const Subresource& at) { written.insert(at); });
  if (image.is_tiled()) tiled_bytes_[image.memory].add(image.in_memory());
  host_memory_.device_wrote(image);
}

// Replay may have to place the next buffer on these bytes elsewhere, where the GPU has not written them.
void Capturer::destroyed(const Buffer& buffer) {
  const auto written = written_buffers_.extract(buffer.id);
  if (written.empty()) return;
  for (const ByteRange range : written.mapped().within())
    host_memory_.vacated(buffer.memory, range.shifted(buffer.memory_offset));
}

void Capturer::submitted(Queue& queue) {
  const DeviceFunctions& vk = device_.next;
  const VkFenceCreateInfo info{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
  VkFence fence = VK_NULL_HANDLE;
  expect(check(vk.vkCreateFence(device_.gpu.device, &info, nullptr, &fence), "vkCreateFence"));
  if (fence == VK_NULL_HANDLE) return;
  expect(check(vk.vkQueueSubmit(queue.handle, 0, nullptr, fence), "vkQueueSubmit"));
  running_.emplace_back(&queue, fence);
}

void Capturer::host_waited(const record::HostWait& wait) {
  if (waits_.emplace(wait.object, wait.value).second) write(wait);
}

void Capturer::settle() {
  if (!error_ && !shared_signals_arrive(device_, std::chrono::seconds(20))) {
    expect(
        fail("a submit waits on a shared semaphore that is signalled only after it returns, and capturing waits for "
             "each submit; make the program give that signal first"));
  }
  std::erase_if(running_, [&](const auto& entry) {
    const auto& [queue, fence] = entry;
    if (error_ || device_.order.holds(*queue)) return false;
    expect(check(device_.next.vkWaitForFences(device_.gpu.device, 1, &fence, VK_TRUE, UINT64_MAX),
                 "the program's submit"));
    device_.next.vkDestroyFence(device_.gpu.device, fence, nullptr);
    return true;
  });
  host_memory_.adopt_device_writes();
}

void Capturer::acquired(Image& image) {
  if (unread_.erase(image.id) == 0) return;
  expect(journal_initial_texels(device_, *this, image));
  expect(transfer_->flush());
}

void Capturer::end_frame(std::optional<uint64_t> number, Image* image, const Subresource& subresource) {
  if (image != nullptr && is_readable(device_, *image, subresource) && image->info.samples == VK_SAMPLE_COUNT_1_BIT) {
    const Result<bool> read = loans_->borrow(*image, [&] {
      return transfer_->read(*image, subresource, [&](const ImageBox& box, ByteView bytes) -> Result<void> {
        write(record::ProducedTexels{image->id, box, bytes});
        return {};
      });
    });
    if (!read) expect(std::unexpected(read.error()));
    if (read && !*read) device_.note("a frame's picture could not be read, as the queue that owns it was busy", false);
    expect(transfer_->flush());
    written_images_[image->id].erase(subresource);
  }
  write(record::FrameEnd{number, image != nullptr ? image->id : ObjectId::none, subresource.mip, subresource.layer});
  ++frames_;
}

void Capturer::end_submits() {
  auto* image = device_.graph.find<Image>(last_target_);
  // A layer of a view of a 3D image is a slice.
  if (image != nullptr && image->info.imageType == VK_IMAGE_TYPE_3D) image = nullptr;
  end_frame(std::nullopt, image, last_target_at_);
}

Result<void> Capturer::journal_hashes() {
  for (auto& [id, ranges] : written_buffers_) {
    const auto* buffer = device_.graph.find<Buffer>(id);
    if (buffer == nullptr || !device_.graph.is_backed(*buffer)) continue;
    for (const RangeSet* meaningless : {&private_bytes_[buffer->memory], &tiled_bytes_[buffer->memory]}) {
      for (const ByteRange range : meaningless->within(buffer->in_memory()))
        ranges.remove(range.shifted(0 - buffer->memory_offset));
    }
    for (const ByteRange range : ranges.within()) {
      TRY(transfer_->read(buffer->as<VkBuffer>(), range,
                          [this, buffer](uint64_t offset, ByteView bytes) -> Result<void> {
                            // Another thread may have written here a moment ago.
                            host_memory_.journal_changes(buffer->memory, buffer->memory_offset + offset, bytes);
                            write(record::BufferHashes{buffer->id, offset, bytes.size(), record::block_hashes(bytes)});
                            return {};
                          }));
    }
  }
  for (const auto& [id, subresources] : written_images_) {
    auto* image = device_.graph.find<Image>(id);
    const auto readable = [&](const Subresource& at) { return image != nullptr && is_readable(device_, *image, at); };
    if (std::ranges::none_of(subresources, readable)) continue;
    const auto journal_piece = [this, id](const ImageBox& box, ByteView bytes) -> Result<void> {
      write(record::ImageHashes{id, box, record::block_hashes(bytes)});
      return {};
    };
    TRY(loans_->borrow(*image, [&]() -> Result<void> {
      for (const Subresource& at : subresources) {
        if (readable(at)) TRY(transfer_->read(*image, at, journal_piece));
      }
      return {};
    }));
  }
  return transfer_->flush();
}

Result<Path> Capturer::finish() {
  host_memory_.journal_changes();
  TRY(journal_hashes());
  {
    const std::scoped_lock lock(device_.notes_mutex);
    for (const auto& [text, prevents_replay] : device_.notes) write(record::Note{text, prevents_replay});
  }
  journal_messages(*this);
  write(record::End{});
  if (error_) return std::unexpected(*error_);
  TRY(journal_.flush());
  finished_ = true;
  return path_;
}

}  // namespace gpuwhy::layer
