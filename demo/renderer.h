// Draws a World in four stages: a shadow map, multisampled HDR lighting, a bloom pyramid, and tone mapping.
#pragma once

#include "bugs.h"
#include "kit/passes.h"
#include "kit/pipelines.h"
#include "kit/window.h"
#include "world.h"

namespace demo {

class Renderer {
 public:
  explicit Renderer(Bug bug);
  void render(const World& world);

  // Planted bugs. The first creates many pipelines on the thread that draws. The second leaves the lighting's
  // descriptor on the map that it destroys.
  void load_materials();
  void renew_shadow_map();

 private:
  // One triangle over the whole target.
  struct Filter {
    std::string name;
    kit::Pass pass;
    kit::Pipeline pipeline;
    kit::Set inputs;
  };

  void prepare_shadow_map();
  void prepare_shadow();
  void prepare_lighting();
  void prepare_bloom(Bug bug);
  void prepare_tonemap();

  void record_shadow(const World& world) const;
  void record_lighting(const World& world) const;
  void record(const Object& object, const kit::Pipeline& pipeline) const;
  void record(const Filter& filter) const;

  kit::Gpu gpu_{{.program = "gpuwhy-demo", .present = true, .minor_version = 2}};
  kit::Window window_{gpu_, {picture_width, picture_height}};
  VkCommandBuffer cmd_ = gpu_.command_buffer("Frame");
  VkSampler bilinear_ = kit::make_sampler(gpu_, VK_FILTER_LINEAR);
  VkShaderModule screen_vertex_{};

  std::vector<Meshes::Range> ranges_;
  kit::Buffer vertices_, indices_, uniforms_;
  kit::Image shadow_map_, hdr_, bloom_;
  kit::Set shadow_set_, lighting_set_;
  kit::Pass shadow_pass_, lighting_pass_;
  kit::Pipeline shadow_pipeline_, lighting_pipeline_, sky_pipeline_;
  kit::PipelineDesc material_;  // of lighting_pipeline_
  std::vector<Filter> bloom_filters_;
  std::vector<Filter> tonemaps_;  // by swapchain image
};

}  // namespace demo
