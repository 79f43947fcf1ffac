#include "trim/command_needs.h"

#include "replay/pass_pieces.h"
#include "vulkan/state/aliases.h"

namespace gpuwhy::trim {
namespace {

using namespace vulkan;
using Writing = Needs::Writing;

// Places in `unreached_`.
constexpr size_t unread_buffers = 0;
constexpr size_t unwritten_buffers = 1;
constexpr size_t unused_structures = 2;

bool same_size(const VkExtent3D& a, const VkExtent3D& b) {
  return a.width == b.width && a.height == b.height && a.depth == b.depth;
}

VkPipelineBindPoint bind_point_of(Call work) {
  return is_draw(work)       ? VK_PIPELINE_BIND_POINT_GRAPHICS
         : traces_rays(work) ? VK_PIPELINE_BIND_POINT_RAY_TRACING_KHR
                             : VK_PIPELINE_BIND_POINT_COMPUTE;
}

uint64_t index_bytes(VkIndexType type) {
  return type == VK_INDEX_TYPE_UINT32 ? 4 : type == VK_INDEX_TYPE_UINT16 ? 2 : 1;
}

bool is_indexed(Call work) {
  return std::string_view(schema::info(work).arguments.name).contains("Indexed");
}

}  // namespace

void CommandNeeds::buffer_written(Buffer& buffer, ByteRange range) {
  needs_.write(buffer.id, range.begin, range.size(), writing_);
}

void CommandNeeds::image_written(Image& image, const VkImageSubresourceRange& range) {
  needs_.write(image.id, range, writing_);
}

void CommandNeeds::updated(const args::vkUpdateDescriptorSets& update) {
  for (const auto& write : items(update.pDescriptorWrites, update.descriptorWriteCount))
    walked_.erase(id_in(write.dstSet));
  for (const auto& copy : items(update.pDescriptorCopies, update.descriptorCopyCount))
    walked_.erase(id_in(copy.dstSet));
}

void CommandNeeds::add(CallRef call, EventId event) {
  event_ = event;
  needs_.name_all(call);
  const auto read_buffers = [&] {
    analysis::each_handle(call,
                          [&](std::string_view, VkObjectType, ObjectId id) { needs_.read(id, 0, VK_WHOLE_SIZE); });
  };
  const auto report = [&] {
    writing_ = Writing::partly;
    report_writes(call, source_.graph(), state_.execution(), *this);
  };
  if (is_draw(call.call()) || is_dispatch(call.call())) {
    read_buffers();
    add_work(call);
  } else if (call.name().contains("AccelerationStructure")) {
    needs_.builds_structures = true;
    add_addressed({.reads = true});
    add_structures();
  } else if (const auto* condition = call.as<args::vkCmdBeginConditionalRenderingEXT>()) {
    needs_.read(id_in(condition->pConditionalRenderingBegin->buffer), condition->pConditionalRenderingBegin->offset, 4);
  } else if (call.call() == Call::vkCmdBeginTransformFeedbackEXT) {
    read_buffers();
    for (const auto& [slot, buffer] : state_.bindings().feedback_buffers)
      needs_.write(buffer.id, buffer.offset, buffer.size, Writing::partly);
  } else if (call.call() == Call::vkCmdEndTransformFeedbackEXT) {
    report();
  } else if (surely_writes(call.call())) {
    add_transfer(call);
  }
}

void CommandNeeds::write_box(VkImage image, const VkImageSubresourceLayers& layers, VkOffset3D offset,
                             VkExtent3D extent) {
  const auto* found = source_.graph().find<Image>(image);
  if (found == nullptr) return;
  const auto aspect = static_cast<VkImageAspectFlagBits>(layers.aspectMask & (0 - layers.aspectMask));
  const Subresource at{aspect, layers.mipLevel, 0};
  const bool covers =
      offset.x == 0 && offset.y == 0 && offset.z == 0 && found->has(at) && same_size(extent, found->extent_of(at));
  needs_.write(found->id, range_of(layers), covers ? Writing::wholly : Writing::partly);
}

// Its lambdas take both versions of a command, whose members have the same names.
void CommandNeeds::add_transfer(CallRef call) {
  using namespace args;
  const auto copy_image = [&](const auto& info) {
    for (const auto& region : items(info.pRegions, info.regionCount)) {
      needs_.read(id_in(info.srcImage), range_of(region.srcSubresource));
      write_box(info.dstImage, region.dstSubresource, region.dstOffset, region.extent);
    }
  };
  const auto blit = [&](const auto& info) {
    for (const auto& region : items(info.pRegions, info.regionCount)) {
      needs_.read(id_in(info.srcImage), range_of(region.srcSubresource));
      write_box(info.dstImage, region.dstSubresource, region.dstOffsets[0],
                std::bit_cast<VkExtent3D>(region.dstOffsets[1]));
    }
  };
  const auto upload = [&](const auto& info) {
    const auto* image = source_.graph().find<Image>(info.dstImage);
    for (const auto& region : items(info.pRegions, image != nullptr ? info.regionCount : 0)) {
      const VkImageSubresourceLayers& layers = region.imageSubresource;
      const VkExtent3D padded{std::max(region.bufferRowLength, region.imageExtent.width),
                              std::max(region.bufferImageHeight, region.imageExtent.height), region.imageExtent.depth};
      const uint64_t layer_bytes =
          image->size_of({{static_cast<VkImageAspectFlagBits>(layers.aspectMask)}, 0, {}, padded});
      needs_.read(id_in(info.srcBuffer), region.bufferOffset,
                  layer_bytes * std::min(layers.layerCount, image->info.arrayLayers));
      write_box(info.dstImage, layers, region.imageOffset, region.imageExtent);
    }
  };
  const auto download = [&](const auto& info) {
    for (const auto& region : items(info.pRegions, info.regionCount))
      needs_.read(id_in(info.srcImage), range_of(region.imageSubresource));
    writing_ = Writing::partly;
  };
  const auto copy_buffer = [&](const auto& info) {
    for (const auto& region : items(info.pRegions, info.regionCount))
      needs_.read(id_in(info.srcBuffer), region.srcOffset, region.size);
  };
  writing_ = Writing::wholly;
  switch (call.call()) {
    case Call::vkCmdCopyImage: return copy_image(call.get<vkCmdCopyImage>());
    case Call::vkCmdCopyImage2: return copy_image(*call.get<vkCmdCopyImage2>().pCopyImageInfo);
    case Call::vkCmdResolveImage: return copy_image(call.get<vkCmdResolveImage>());
    case Call::vkCmdResolveImage2: return copy_image(*call.get<vkCmdResolveImage2>().pResolveImageInfo);
    case Call::vkCmdBlitImage: return blit(call.get<vkCmdBlitImage>());
    case Call::vkCmdBlitImage2: return blit(*call.get<vkCmdBlitImage2>().pBlitImageInfo);
    case Call::vkCmdCopyBufferToImage: return upload(call.get<vkCmdCopyBufferToImage>());
    case Call::vkCmdCopyBufferToImage2: return upload(*call.get<vkCmdCopyBufferToImage2>().pCopyBufferToImageInfo);
    case Call::vkCmdCopyImageToBuffer: download(call.get<vkCmdCopyImageToBuffer>()); break;
    case Call::vkCmdCopyImageToBuffer2: download(*call.get<vkCmdCopyImageToBuffer2>().pCopyImageToBufferInfo); break;
    case Call::vkCmdCopyBuffer: copy_buffer(call.get<vkCmdCopyBuffer>()); break;
    case Call::vkCmdCopyBuffer2: copy_buffer(*call.get<vkCmdCopyBuffer2>().pCopyBufferInfo); break;
    case Call::vkCmdCopyQueryPoolResults:
      needs_.copies_queries = true;
      writing_ = Writing::partly;
      break;
    default: break;
  }
  report_writes(call, source_.graph(), state_.execution(), *this);
}

void CommandNeeds::add_attachments(bool resumed) {
  const OpenPass& pass = *state_.execution().pass();
  for (uint32_t index = 0; index < pass.layout.attachments.size(); ++index) {
    const AttachedImage target = state_.execution().attached(index);
    if (target.image == nullptr) continue;
    const auto draws = [&](const Subpass& one) { return replay::uses_attachment(one, index); };
    const auto resolves = [&](const Subpass& one) { return std::ranges::contains(one.resolves, index); };
    const bool is_drawn = std::ranges::any_of(pass.layout.subpasses, draws);
    const bool begins_here = is_drawn ? !resumed : std::ranges::any_of(pass.layout.subpasses, resolves);
    const Attachment& attachment = pass.layout.attachments[index];
    target.image->for_each(target.range, [&](const Subresource& at) {
      const VkAttachmentLoadOp load =
          at.aspect == VK_IMAGE_ASPECT_STENCIL_BIT ? attachment.stencil_load : attachment.load;
      const bool covered =
          same_size({pass.area.extent.width, pass.area.extent.height, 1}, target.image->extent_of(at)) &&
          at.layer - target.range.baseArrayLayer < pass.layers && pass.current().view_mask == 0;
      const bool replaces = load == VK_ATTACHMENT_LOAD_OP_CLEAR || load == VK_ATTACHMENT_LOAD_OP_DONT_CARE;
      needs_.write(target.image->id, range_of(at),
                   begins_here && covered && replaces ? Writing::wholly : Writing::partly);
    });
  }
}

void CommandNeeds::add_work(CallRef work) {
  const analysis::BindPoint& point = state_.point_of(work.call());
  const analysis::Program* program = state_.program_at(point);
  if (program == nullptr) return;
  for (const analysis::ProgramBinding& used : program->bindings) {
    if (used.set < point.sets.size()) add_binding(point.sets[used.set], used);
  }
  if (is_draw(work.call())) add_vertices(work, *program);
  // Binding tables are read by address too.
  if (program->through_addresses.any() || traces_rays(work.call())) add_addressed(program->through_addresses);
  if (program->traces_rays) add_structures();
}

void CommandNeeds::add_vertices(CallRef draw, const analysis::Program& program) {
  const analysis::Bindings& bindings = state_.bindings();
  if (const analysis::VertexInput* input = state_.vertex_input(program)) {
    for (const VkVertexInputAttributeDescription& attribute : input->attributes) {
      if (const auto bound = bindings.vertex_buffers.find(attribute.binding); bound != bindings.vertex_buffers.end())
        needs_.read(bound->second.id, bound->second.offset, bound->second.size);
    }
  }
  if (!bindings.index_buffer || !is_indexed(draw.call())) return;
  const analysis::BoundBuffer& indices = *bindings.index_buffer;
  const uint64_t size = index_bytes(bindings.index_type);
  const auto* direct = draw.as<args::vkCmdDrawIndexed>();
  if (direct == nullptr) return needs_.read(indices.id, indices.offset, indices.size);
  needs_.read(indices.id, indices.offset + direct->firstIndex * size, direct->indexCount * size);
}

void CommandNeeds::add_binding(const analysis::BoundSet& bound, const analysis::ProgramBinding& used) {
  const DescriptorSet* set = state_.contents_of(bound);
  const auto binding = set != nullptr ? catalog_.layouts.binding_of(*set, used.number) : std::nullopt;
  if (!binding) return;
  needs_.bindings.emplace(bound.id, used.number);
  const bool is_dynamic = analysis::is_dynamic(binding->declared->type);
  uint64_t first_offset = 0;
  for (const auto* earlier = set->layout->bindings.data(); is_dynamic && earlier != binding->declared; ++earlier) {
    if (analysis::is_dynamic(earlier->type)) first_offset += earlier->count;
  }
  const auto add_slot = [&](uint32_t slot, spirv::Access access) {
    const bool moved = is_dynamic && first_offset + slot < bound.dynamic_offsets.size();
    add_descriptor(binding->at(slot), access, moved ? bound.dynamic_offsets[first_offset + slot] : 0);
  };
  for (const uint32_t slot : used.elements) add_slot(slot, used.access);
  if (binding->count == 1) return add_slot(0, used.access);

  const bool is_steady = !is_dynamic && bound.pushed == nullptr;
  const auto key = std::tuple(used.number, used.computed_below, used.access.reads, used.access.writes);
  if (is_steady && !walked_[bound.id].insert(key).second) return;
  // Unless the array is partially bound, even the slots that no shader reaches must hold something valid.
  const uint32_t end = binding->partially_bound ? std::min(used.computed_below, binding->end()) : binding->end();
  for (uint32_t slot = 0; slot < end; ++slot) {
    const ObjectId held = binding->at(slot).resource;
    const bool is_stale =
        std::min(source_.destroyed(held), source_.destroyed(catalog_.objects.resource_of(held))) < event_;
    if (!is_stale) add_slot(slot, slot < used.computed_below ? used.access : spirv::Access{});
  }
}

void CommandNeeds::add_descriptor(const Descriptor& descriptor, spirv::Access access, uint64_t dynamic_offset) {
  needs_.name(descriptor.sampler);
  needs_.name(descriptor.resource);
  if (!access.any()) return;
  const auto use = [&](ObjectId id, const auto&... part) {
    if (access.writes) return needs_.write(id, part..., Writing::partly);
    needs_.read(id, part...);
  };
  const Graph& graph = source_.graph();
  if (const auto* image = graph.find<ImageView>(descriptor.resource)) return use(image->image, image->range);
  if (const auto* texels = graph.find<BufferView>(descriptor.resource))
    return use(texels->buffer, texels->offset, texels->range);
  use(descriptor.resource, descriptor.offset + dynamic_offset, descriptor.range);
}

// An address may lead to any buffer that has one at the time.
void CommandNeeds::add_addressed(spirv::Access access) {
  if (!unreached_) {
    unreached_.emplace();
    for (const Buffer* buffer : source_.graph().all<Buffer>()) {
      if (buffer->address != 0 && replay::Setup::is_placed(*buffer))
        (*unreached_)[unread_buffers].push_back(buffer->id);
    }
    (*unreached_)[unwritten_buffers] = (*unreached_)[unread_buffers];
    for (const auto* structure : source_.graph().all<AccelerationStructure>())
      (*unreached_)[unused_structures].push_back(structure->id);
  }
  for (std::deque<ObjectId>& left = (*unreached_)[access.writes ? unwritten_buffers : unread_buffers];
       !left.empty() && source_.created(left.front()) < event_; left.pop_front()) {
    if (!source_.exists_at(left.front(), event_)) continue;
    needs_.read(left.front(), 0, VK_WHOLE_SIZE);
    if (access.writes) needs_.write(left.front(), 0, VK_WHOLE_SIZE, Writing::partly);
  }
}

// Instances name them by address, and so may a shader.
void CommandNeeds::add_structures() {
  add_addressed({.reads = true});
  for (std::deque<ObjectId>& left = (*unreached_)[unused_structures];
       !left.empty() && source_.created(left.front()) < event_; left.pop_front()) {
    if (source_.exists_at(left.front(), event_)) needs_.name(left.front());
  }
}

bool CommandNeeds::relies_on(Call work, CallRef setter, EventId set_at) const {
  using namespace args;
  const analysis::BindPoint& point = state_.point_of(work);
  const analysis::Program* program = state_.program_at(point);
  if (program == nullptr) return false;
  const auto uses_set = [&](const auto& is_that) {
    return std::ranges::any_of(program->bindings, [&](const analysis::ProgramBinding& used) {
      return used.set < point.sets.size() && is_that(used.set, point.sets[used.set]);
    });
  };
  const auto uses_pushed = [&](const auto& push) {
    return uses_set([&](uint32_t set, const analysis::BoundSet& bound) { return set == push.set && bound.pushed; });
  };
  const auto feeds_vertices = [&](const auto& bind, bool has_strides) {
    const analysis::VertexInput* input = is_draw(work) ? state_.vertex_input(*program) : nullptr;
    const auto& buffers = state_.bindings().vertex_buffers;
    return input != nullptr && std::ranges::any_of(input->bindings, [&](const auto& one) {
             const uint32_t index = one.first - bind.firstBinding;
             const auto bound = buffers.find(one.first);
             return index < bind.bindingCount && bound != buffers.end() &&
                    (has_strides || bound->second.id == id_in(bind.pBuffers[index]));
           });
  };
  switch (setter.call()) {
    case Call::vkCmdBindPipeline: return setter.get<vkCmdBindPipeline>().pipelineBindPoint == bind_point_of(work);
    case Call::vkCmdBindShadersEXT: {
      const auto& bind = setter.get<vkCmdBindShadersEXT>();
      return std::ranges::any_of(items(bind.pStages, bind.stageCount),
                                 [&](auto stage) { return (stage != VK_SHADER_STAGE_COMPUTE_BIT) == is_draw(work); });
    }
    case Call::vkCmdBindDescriptorSets:
    case Call::vkCmdBindDescriptorSets2:
      return uses_set([&](uint32_t, const analysis::BoundSet& bound) { return bound.event == set_at; });
    case Call::vkCmdPushDescriptorSet: return uses_pushed(setter.get<vkCmdPushDescriptorSet>());
    case Call::vkCmdPushDescriptorSet2:
      return uses_pushed(*setter.get<vkCmdPushDescriptorSet2>().pPushDescriptorSetInfo);
    case Call::vkCmdPushConstants: return program->has_stage(setter.get<vkCmdPushConstants>().stageFlags);
    case Call::vkCmdPushConstants2:
      return program->has_stage(setter.get<vkCmdPushConstants2>().pPushConstantsInfo->stageFlags);
    case Call::vkCmdBindVertexBuffers: return feeds_vertices(setter.get<vkCmdBindVertexBuffers>(), false);
    case Call::vkCmdBindVertexBuffers2:
      return feeds_vertices(setter.get<vkCmdBindVertexBuffers2>(),
                            setter.get<vkCmdBindVertexBuffers2>().pStrides != nullptr);
    case Call::vkCmdBindIndexBuffer:
    case Call::vkCmdBindIndexBuffer2: return is_indexed(work);
    case Call::vkCmdBindTransformFeedbackBuffersEXT: return state_.bindings().feeds_back;
    case Call::vkCmdSetRayTracingPipelineStackSizeKHR: return traces_rays(work);
    default: return is_draw(work);
  }
}

}  // namespace gpuwhy::trim
