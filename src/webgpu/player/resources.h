#pragma once

// The page's objects on the device. Each is made when it is first needed, so one that no command uses cannot fail.

#include "webgpu/contents.h"
#include "webgpu/labels.h"
#include "webgpu/player/gpu.h"

namespace gpuwhy::webgpu::player {

class Resources {
 public:
  Resources(Gpu& gpu, Objects& objects, const Contents& contents) : gpu_(gpu), objects_(objects), contents_(contents) {}

  WGPUBuffer buffer(ObjectId id);
  WGPUTexture texture(ObjectId id);
  // Of a view, or of all of a texture.
  WGPUTextureView view(ObjectId id);
  WGPURenderPipeline render_pipeline(ObjectId id);
  WGPUComputePipeline compute_pipeline(ObjectId id);
  // The page's slot for each of wgpu's.
  std::vector<uint32_t> vertex_slots_of(ObjectId pipeline);
  // How many groups its layout has.
  uint32_t groups_of(ObjectId pipeline);
  // Made for the layout that the pipeline has there, since files do not say where an automatic one came from.
  WGPUBindGroup group(ObjectId id, ObjectId pipeline, uint32_t index);

  std::map<ObjectId, WGPUBuffer> buffers;
  std::map<ObjectId, WGPUTexture> textures;

 private:
  template <class Handle, class Make>
  Handle once(std::map<ObjectId, Handle>& made, ObjectId id, Make make);
  WGPUSampler sampler(ObjectId id);
  WGPUShaderModule module(ObjectId id);
  WGPUBindGroupLayout group_layout(ObjectId id);
  // Null for an automatic one.
  WGPUPipelineLayout pipeline_layout(const Json& reference);

  Gpu& gpu_;
  Objects& objects_;
  const Contents& contents_;
  std::map<ObjectId, WGPUTextureView> views_;
  std::map<ObjectId, WGPUSampler> samplers_;
  std::map<ObjectId, WGPUShaderModule> modules_;
  std::map<ObjectId, WGPUBindGroupLayout> group_layouts_;
  std::map<ObjectId, WGPUPipelineLayout> pipeline_layouts_;
  std::map<ObjectId, WGPURenderPipeline> render_pipelines_;
  std::map<ObjectId, WGPUComputePipeline> compute_pipelines_;
  // By the group, by its layout or the pipeline that has it, and by its place in that pipeline.
  std::map<std::tuple<ObjectId, ObjectId, uint32_t>, WGPUBindGroup> groups_;
};

// `make` gets the descriptor and the label.
template <class Handle, class Make>
Handle Resources::once(std::map<ObjectId, Handle>& made, ObjectId id, Make make) {
  if (const auto found = made.find(id); found != made.end()) return found->second;
  const size_t errors_before = gpu_.errors.size();
  const std::string label = label_for(point_sign, id);
  Handle handle = make(objects_[id].descriptor(), view_of(label));
  gpu_.blame(errors_before, objects_[id].label());
  return made[id] = handle;
}

}  // namespace gpuwhy::webgpu::player
