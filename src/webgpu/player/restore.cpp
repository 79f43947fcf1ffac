#include "webgpu/player/restore.h"

namespace gpuwhy::webgpu::player {
namespace {

// How much may wait in wgpu's staging memory.
constexpr uint64_t most_pending_bytes = 64 << 20;

class Restorer {
 public:
  Restorer(Gpu& gpu, Recording& recording, Contents& contents)
      : gpu_(gpu), recording_(recording), contents_(contents) {}

  Result<void> buffer(ObjectId id, WGPUBuffer handle) {
    const ByteRange all{0, round_up(recording_.objects.bytes_of(id).end, 4)};
    const Sources sources = contents_.sources(id, all, before_all);
    for (uint64_t start = 0; start < all.end; start += most_pending_bytes) {
      const Bytes bytes = TRY(contents_.read(sources, all.clipped({start, start + most_pending_bytes})));
      wgpuQueueWriteBuffer(gpu_.queue, handle, start, bytes.data(), bytes.size());
      count(bytes.size());
    }
    return {};
  }

  Result<void> texture(const Object& object, WGPUTexture handle) {
    std::vector<StoredTexels> all = contents_.initial_texels(object);
    if (all.empty() && Texture(object).is_canvas) clear(handle);
    // Drawing depth clears the stencil beside it.
    std::ranges::stable_sort(all, {}, &StoredTexels::aspect);
    for (const StoredTexels& texels : all) {
      WGPURenderPipeline pipeline = texels.as_values ? painter(Texture(object), texels) : nullptr;
      for (uint32_t slice = 0; slice < texels.extent[2]; ++slice) {
        const Bytes bytes = TRY(read_slice(recording_.blobs, texels, slice));
        if (texels.as_values)
          paint(pipeline, handle, Texture(object), texels, slice, bytes);
        else
          write(handle, texels, slice, bytes);
        count(bytes.size());
      }
    }
    return {};
  }

 private:
  void count(uint64_t bytes) {
    if ((pending_ += bytes) < most_pending_bytes) return;
    gpu_.submit_and_wait({});
    pending_ = 0;
  }

  // Or else wgpu would, in the midst of the page's commands.
  void clear(WGPUTexture handle) const {
    if ((wgpuTextureGetUsage(handle) & WGPUTextureUsage_RenderAttachment) == 0) return;
    const WGPURenderPassColorAttachment color{
        nullptr,          wgpuTextureCreateView(handle, nullptr), WGPU_DEPTH_SLICE_UNDEFINED, nullptr, WGPULoadOp_Clear,
        WGPUStoreOp_Store};
    const WGPURenderPassDescriptor begin{.colorAttachmentCount = 1, .colorAttachments = &color};
    const size_t errors_before = gpu_.errors.size();
    WGPUCommandEncoder encoder = wgpuDeviceCreateCommandEncoder(gpu_.device, nullptr);
    wgpuRenderPassEncoderEnd(wgpuCommandEncoderBeginRenderPass(encoder, &begin));
    WGPUCommandBuffer commands = wgpuCommandEncoderFinish(encoder, nullptr);
    if (gpu_.errors.size() == errors_before) gpu_.submit_and_wait({&commands, 1});
  }

  void write(WGPUTexture handle, const StoredTexels& texels, uint32_t slice, ByteView bytes) const {
    const VkExtent3D block = image::aspect_layout(texels.format, texels.aspect).block;
    const WGPUTexelCopyTextureInfo place{
        handle,
        texels.mip,
        {0, 0, slice},
        texels.aspect == VK_IMAGE_ASPECT_STENCIL_BIT ? WGPUTextureAspect_StencilOnly : WGPUTextureAspect_All};
    const WGPUTexelCopyBufferLayout layout{0, static_cast<uint32_t>(texels.pitch), static_cast<uint32_t>(texels.rows)};
    const WGPUExtent3D size{static_cast<uint32_t>(round_up(texels.extent[0], block.width)),
                            static_cast<uint32_t>(round_up(texels.extent[1], block.height)), 1};
    wgpuQueueWriteTexture(gpu_.queue, &place, bytes.data(), bytes.size(), &layout, &size);
  }

  // For what no copy can fill.
  WGPURenderPipeline painter(const Texture& about, const StoredTexels& texels) {
    const bool is_depth = texels.aspect == VK_IMAGE_ASPECT_DEPTH_BIT;
    const std::string_view type = is_depth                                       ? "f32"
                                  : texels.format == VK_FORMAT_R32G32B32A32_UINT ? "vec4u"
                                  : texels.format == VK_FORMAT_R32G32B32A32_SINT ? "vec4i"
                                                                                 : "vec4f";
    WGPUShaderModule module = gpu_.compile(
        std::format("@group(0) @binding(0) var<storage> values: array<{0}>;\n"
                    "@vertex fn cover(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {{\n"
                    "  return vec4f(f32(i & 1) * 4 - 1, f32(i >> 1) * 4 - 1, 0, 1);\n}}\n"
                    "@fragment fn paint(@builtin(position) at: vec4f, @builtin(sample_index) s: u32) -> {1} {0} {{\n"
                    "  return values[u32(at.y) * {2} + u32(at.x) * {3} + s];\n}}",
                    type, is_depth ? "@builtin(frag_depth)" : "@location(0)", texels.pitch / (is_depth ? 4 : 16),
                    texels.samples),
        "restore");
    const WGPUTextureFormat format = gpu_.format_named(about.format);
    const WGPUColorTargetState target{.format = format, .writeMask = WGPUColorWriteMask_All};
    const WGPUFragmentState fragment{
        .module = module, .entryPoint = view_of("paint"), .targetCount = is_depth ? 0U : 1U, .targets = &target};
    const WGPUStencilFaceState keep{WGPUCompareFunction_Always, WGPUStencilOperation_Keep, WGPUStencilOperation_Keep,
                                    WGPUStencilOperation_Keep};
    const WGPUDepthStencilState depth{nullptr, format, WGPUOptionalBool_True, WGPUCompareFunction_Always, keep, keep};
    const WGPURenderPipelineDescriptor descriptor{
        .vertex = {.module = module, .entryPoint = view_of("cover")},
        .primitive = {nullptr, WGPUPrimitiveTopology_TriangleList, WGPUIndexFormat_Undefined, WGPUFrontFace_CCW,
                      WGPUCullMode_None},
        .depthStencil = is_depth ? &depth : nullptr,
        .multisample = {nullptr, about.samples, UINT32_MAX},
        .fragment = &fragment};
    return wgpuDeviceCreateRenderPipeline(gpu_.device, &descriptor);
  }

  void paint(WGPURenderPipeline pipeline, WGPUTexture handle, const Texture& about, const StoredTexels& texels,
             uint32_t layer, ByteView bytes) const {
    const size_t errors_before = gpu_.errors.size();
    const WGPUTextureViewDescriptor part{.dimension = WGPUTextureViewDimension_2D,
                                         .baseMipLevel = texels.mip,
                                         .mipLevelCount = 1,
                                         .baseArrayLayer = layer,
                                         .arrayLayerCount = 1,
                                         .aspect = WGPUTextureAspect_All};
    WGPUTextureView view = wgpuTextureCreateView(handle, &part);
    const WGPUBindGroupEntry entry{.buffer = gpu_.buffer_with(bytes, WGPUBufferUsage_Storage), .size = bytes.size()};
    const WGPUBindGroupDescriptor binding{
        .layout = wgpuRenderPipelineGetBindGroupLayout(pipeline, 0), .entryCount = 1, .entries = &entry};
    WGPUBindGroup group = wgpuDeviceCreateBindGroup(gpu_.device, &binding);

    const bool is_depth = texels.aspect == VK_IMAGE_ASPECT_DEPTH_BIT;
    const WGPURenderPassColorAttachment color{
        nullptr, view, WGPU_DEPTH_SLICE_UNDEFINED, nullptr, WGPULoadOp_Clear, WGPUStoreOp_Store};
    WGPURenderPassDepthStencilAttachment depth{view, WGPULoadOp_Clear, WGPUStoreOp_Store};
    if ((about.aspects & VK_IMAGE_ASPECT_STENCIL_BIT) != 0)
      std::tie(depth.stencilLoadOp, depth.stencilStoreOp) = std::pair(WGPULoadOp_Clear, WGPUStoreOp_Store);
    const WGPURenderPassDescriptor begin{.colorAttachmentCount = is_depth ? 0U : 1U,
                                         .colorAttachments = &color,
                                         .depthStencilAttachment = is_depth ? &depth : nullptr};
    WGPUCommandEncoder encoder = wgpuDeviceCreateCommandEncoder(gpu_.device, nullptr);
    WGPURenderPassEncoder pass = wgpuCommandEncoderBeginRenderPass(encoder, &begin);
    wgpuRenderPassEncoderSetPipeline(pass, pipeline);
    wgpuRenderPassEncoderSetBindGroup(pass, 0, group, 0, nullptr);
    wgpuRenderPassEncoderDraw(pass, 3, 1, 0, 0);
    wgpuRenderPassEncoderEnd(pass);
    WGPUCommandBuffer commands = wgpuCommandEncoderFinish(encoder, nullptr);
    if (gpu_.errors.size() == errors_before) gpu_.submit_and_wait({&commands, 1});
    wgpuBufferDestroy(entry.buffer);
  }

  Gpu& gpu_;
  Recording& recording_;
  Contents& contents_;
  uint64_t pending_ = 0;
};

}  // namespace

Result<void> restore(Gpu& gpu, Recording& recording, Contents& contents, Resources& resources) {
  Restorer restorer(gpu, recording, contents);
  for (const auto& [id, handle] : resources.buffers) TRY(restorer.buffer(id, handle));
  for (const auto& [id, handle] : resources.textures) {
    const size_t errors_before = gpu.errors.size();
    TRY(restorer.texture(recording.objects[id], handle));
    gpu.blame(errors_before, "the contents of " + recording.objects[id].label());
  }
  gpu.submit_and_wait({});
  return {};
}

}  // namespace gpuwhy::webgpu::player
