#include "webgpu/player/commands.h"

#include <unordered_set>

#include "webgpu/gaps.h"

namespace gpuwhy::webgpu::player {
namespace {

using capture::Kind;

constexpr uint64_t copy_row_alignment = 256;

WGPUColor wgpu_color(const Json& given) {
  const auto [red, green, blue, alpha] = color_in(given);
  return {red, green, blue, alpha};
}

WGPUExtent3D wgpu_extent(const Json& given) {
  const auto [width, height, depth] = extent_in(given);
  return {width, height, depth};
}

class Encoder {
 public:
  Encoder(Gpu& gpu, Recording& recording, Contents& contents, Resources& resources)
      : gpu_(gpu), recording_(recording), contents_(contents), resources_(resources) {}

  Result<void> take(const Step& step) {
    const Event& event = step.event;
    if (event.kind == Kind::submit || event.kind == Kind::present || event.name == "finish") finish(event.id);
    if (event.kind == Kind::marker && event.last) push(label_for(scope_sign, event.id));
    if (event.kind == Kind::other && event.name == "popDebugGroup") pop();
    if (event.kind == Kind::state && render_ != nullptr) set(event.name, step.arguments);
    const bool ends = event.kind == Kind::other && event.name == "end";
    const bool transfers = (event.kind == Kind::copy || event.kind == Kind::clear) && !step.accesses.empty();
    if (!is_work(event) && event.kind != Kind::pass && event.kind != Kind::present && !ends && !transfers) return {};

    if (event.kind == Kind::pass) end_pass();
    mark(label_for(point_sign, event.id));
    if (ends) end_pass();
    if (event.kind == Kind::pass) begin_pass(event, step.arguments);
    if (is_work(event)) work(event, step.arguments, step.pass.bound);
    // So that it is there to be read even if nothing draws to it.
    if (event.kind == Kind::present && !step.accesses.empty()) resources_.texture(step.accesses[0].resource);
    return transfers ? transfer(step) : Result<void>{};
  }

  void finish(EventId last) {
    if (encoder_ == nullptr) return;
    end_pass();
    while (groups_ > 0) pop();
    WGPUCommandBuffer buffer = wgpuCommandEncoderFinish(std::exchange(encoder_, nullptr), nullptr);
    if (gpu_.errors.size() == errors_before_) finished.push_back(buffer);
    gpu_.blame(errors_before_, std::format("the commands up to {}", std::to_underlying(last)));
  }

  void mark(const std::string& label) {
    if (render_ != nullptr)
      wgpuRenderPassEncoderInsertDebugMarker(render_, view_of(label));
    else if (compute_ != nullptr)
      wgpuComputePassEncoderInsertDebugMarker(compute_, view_of(label));
    else
      wgpuCommandEncoderInsertDebugMarker(encoder(), view_of(label));
  }

  std::vector<WGPUCommandBuffer> finished;

 private:
  WGPUCommandEncoder encoder() {
    if (encoder_ != nullptr) return encoder_;
    errors_before_ = gpu_.errors.size();
    return encoder_ = wgpuDeviceCreateCommandEncoder(gpu_.device, nullptr);
  }

  [[nodiscard]] bool in_pass() const { return render_ != nullptr || compute_ != nullptr; }

  void push(const std::string& label) {
    ++(in_pass() ? pass_groups_ : groups_);
    if (render_ != nullptr)
      wgpuRenderPassEncoderPushDebugGroup(render_, view_of(label));
    else if (compute_ != nullptr)
      wgpuComputePassEncoderPushDebugGroup(compute_, view_of(label));
    else
      wgpuCommandEncoderPushDebugGroup(encoder(), view_of(label));
  }

  void pop() {
    size_t& open = in_pass() ? pass_groups_ : groups_;
    if (open == 0) return;
    --open;
    if (render_ != nullptr)
      wgpuRenderPassEncoderPopDebugGroup(render_);
    else if (compute_ != nullptr)
      wgpuComputePassEncoderPopDebugGroup(compute_);
    else
      wgpuCommandEncoderPopDebugGroup(encoder_);
  }

  void begin_pass(const Event& event, const Json& given) {
    const std::string label = label_for(scope_sign, event.id);
    if (event.name == "beginComputePass") {
      const WGPUComputePassDescriptor descriptor{.label = view_of(label)};
      compute_ = wgpuCommandEncoderBeginComputePass(encoder(), &descriptor);
      return;
    }
    const auto load = [&](const Json& name) {
      return gpu_.pick(name, "none", "none load clear", WGPULoadOp_Undefined);
    };
    const auto store = [&](const Json& name) {
      return gpu_.pick(name, "none", "none store discard", WGPUStoreOp_Undefined);
    };
    const auto view = [&](const Json& reference) {
      return id_in(reference) != no_object ? resources_.view(id_in(reference)) : nullptr;
    };
    std::vector<WGPURenderPassColorAttachment> colors;
    for (const Json& one : items(at(given, "colorAttachments"))) {
      colors.push_back({nullptr, view(at(one, "view")), u32_in(at(one, "depthSlice"), WGPU_DEPTH_SLICE_UNDEFINED),
                        view(at(one, "resolveTarget")), load(at(one, "loadOp")), store(at(one, "storeOp")),
                        wgpu_color(at(one, "clearValue"))});
    }
    const Json& both = at(given, "depthStencilAttachment");
    const WGPURenderPassDepthStencilAttachment depth{view(at(both, "view")),
                                                     load(at(both, "depthLoadOp")),
                                                     store(at(both, "depthStoreOp")),
                                                     static_cast<float>(real_in(at(both, "depthClearValue"))),
                                                     is_set(at(both, "depthReadOnly")),
                                                     load(at(both, "stencilLoadOp")),
                                                     store(at(both, "stencilStoreOp")),
                                                     u32_in(at(both, "stencilClearValue")),
                                                     is_set(at(both, "stencilReadOnly"))};
    const WGPURenderPassDescriptor descriptor{nullptr, view_of(label), colors.size(), colors.data(),
                                              depth.view != nullptr ? &depth : nullptr};
    render_ = wgpuCommandEncoderBeginRenderPass(encoder(), &descriptor);
  }

  void end_pass() {
    while (pass_groups_ > 0) pop();
    if (render_ != nullptr) wgpuRenderPassEncoderEnd(std::exchange(render_, nullptr));
    if (compute_ != nullptr) wgpuComputePassEncoderEnd(std::exchange(compute_, nullptr));
    pipeline_ = no_object;
    set_groups_.clear();
    set_vertices_.clear();
  }

  // Pipelines, groups and vertex buffers wait for the draw, which alone tells their layouts.
  void set(std::string_view name, const Json& given) {
    const auto real = [&](std::string_view key) { return static_cast<float>(real_in(at(given, key))); };
    const auto whole = [&](std::string_view key) { return u32_in(at(given, key)); };
    const ObjectId buffer = id_in(at(given, "buffer"));
    const uint64_t offset = whole_in(at(given, "offset"));
    const uint64_t size = whole_in(at(given, "size"), WGPU_WHOLE_SIZE);
    if (name == "setIndexBuffer" && size > 0) {
      wgpuRenderPassEncoderSetIndexBuffer(
          render_, resources_.buffer(buffer),
          gpu_.pick(at(given, "indexFormat"), "", "uint16 uint32", WGPUIndexFormat_Uint16), offset, size);
    } else if (name == "setViewport") {
      wgpuRenderPassEncoderSetViewport(render_, real("x"), real("y"), real("width"), real("height"), real("minDepth"),
                                       real("maxDepth"));
    } else if (name == "setScissorRect") {
      wgpuRenderPassEncoderSetScissorRect(render_, whole("x"), whole("y"), whole("width"), whole("height"));
    } else if (name == "setBlendConstant") {
      const WGPUColor color = wgpu_color(at(given, "color"));
      wgpuRenderPassEncoderSetBlendConstant(render_, &color);
    } else if (name == "setStencilReference") {
      wgpuRenderPassEncoderSetStencilReference(render_, whole("reference"));
    }
  }

  void bind_vertices(const Bindings& bound) {
    for (uint32_t next = 0; const uint32_t slot : resources_.vertex_slots_of(pipeline_)) {
      const uint32_t index = next++;
      const auto found = bound.vertices.find(slot);
      if (found == bound.vertices.end() || found->second.id == no_object || found->second.bytes.empty()) continue;
      const BoundBuffer& wanted = found->second;
      if (std::exchange(set_vertices_[index], wanted) == wanted) continue;
      wgpuRenderPassEncoderSetVertexBuffer(render_, index, resources_.buffer(wanted.id), wanted.bytes.begin,
                                           wanted.bytes.size());
    }
  }

  // False if the pipeline cannot be used.
  bool bind(const Bindings& bound) {
    if (std::exchange(pipeline_, bound.pipeline) != bound.pipeline) {
      const size_t errors = gpu_.errors.size();
      if (render_ != nullptr) wgpuRenderPassEncoderSetPipeline(render_, resources_.render_pipeline(pipeline_));
      if (compute_ != nullptr) wgpuComputePassEncoderSetPipeline(compute_, resources_.compute_pipeline(pipeline_));
      if (gpu_.errors.size() > errors) broken_.insert(pipeline_);
    }
    if (broken_.contains(pipeline_)) return false;
    if (render_ != nullptr) bind_vertices(bound);
    for (uint32_t index = 0; index < resources_.groups_of(pipeline_); ++index) {
      const auto group = bound.groups.find(index);
      std::pair wanted(resources_.group(group != bound.groups.end() ? group->second.id : no_object, pipeline_, index),
                       std::vector<uint32_t>());
      if (group != bound.groups.end()) {
        for (const Json& offset : items(group->second.offsets)) wanted.second.push_back(u32_in(offset));
      }
      if (std::exchange(set_groups_[index], wanted) == wanted) continue;
      const auto& [handle, offsets] = wanted;
      if (render_ != nullptr) wgpuRenderPassEncoderSetBindGroup(render_, index, handle, offsets.size(), offsets.data());
      if (compute_ != nullptr)
        wgpuComputePassEncoderSetBindGroup(compute_, index, handle, offsets.size(), offsets.data());
    }
    return true;
  }

  void work(const Event& event, const Json& given, const Bindings& bound) {
    if (event.kind == Kind::draw ? render_ == nullptr : compute_ == nullptr)
      return gpu_.refuse(std::format("command {} is outside its kind of pass", std::to_underlying(event.id)));
    if (!bind(bound)) return;
    const auto whole = [&](std::string_view key, uint32_t otherwise = 0) { return u32_in(at(given, key), otherwise); };
    if (event.name == "draw") {
      wgpuRenderPassEncoderDraw(render_, whole("vertexCount"), whole("instanceCount", 1), whole("firstVertex"),
                                whole("firstInstance"));
    } else if (event.name == "drawIndexed") {
      wgpuRenderPassEncoderDrawIndexed(render_, whole("indexCount"), whole("instanceCount", 1), whole("firstIndex"),
                                       static_cast<int32_t>(real_in(at(given, "baseVertex"))), whole("firstInstance"));
    } else if (event.name == "dispatchWorkgroups") {
      wgpuComputePassEncoderDispatchWorkgroups(compute_, whole("workgroupCountX"), whole("workgroupCountY", 1),
                                               whole("workgroupCountZ", 1));
    } else {
      WGPUBuffer buffer = resources_.buffer(id_in(at(given, "indirectBuffer")));
      const uint64_t offset = whole_in(at(given, "indirectOffset"));
      if (event.kind == Kind::dispatch)
        wgpuComputePassEncoderDispatchWorkgroupsIndirect(compute_, buffer, offset);
      else if (event.name == "drawIndirect")
        wgpuRenderPassEncoderDrawIndirect(render_, buffer, offset);
      else
        wgpuRenderPassEncoderDrawIndexedIndirect(render_, buffer, offset);
    }
  }

  WGPUTexelCopyTextureInfo texels(const Json& given) {
    const auto [x, y, z] = origin_in(at(given, "origin"));
    return {resources_.texture(id_in(at(given, "texture"))),
            u32_in(at(given, "mipLevel")),
            {x, y, z},
            gpu_.aspect(at(given, "aspect"))};
  }

  WGPUTexelCopyBufferInfo rows(const Json& given) {
    return {{whole_in(at(given, "offset")), u32_in(at(given, "bytesPerRow"), WGPU_COPY_STRIDE_UNDEFINED),
             u32_in(at(given, "rowsPerImage"), WGPU_COPY_STRIDE_UNDEFINED)},
            resources_.buffer(id_in(at(given, "buffer")))};
  }

  Result<void> upload_bytes(const Step& step, const Access& access) {
    const Sources sources = contents_.sources(access.resource, access.bytes, step.position);
    WGPUBuffer destination = resources_.buffer(access.resource);
    // Where the capture does not say how long the write was, only what is known of it is copied.
    for (ByteRange known : sources.unknown.gaps(access.bytes)) {
      known = {known.begin / 4 * 4, round_up(known.end, 4)};
      const Bytes bytes = TRY(contents_.read(sources, known));
      wgpuCommandEncoderCopyBufferToBuffer(encoder(), gpu_.buffer_with(bytes, WGPUBufferUsage_CopySrc), 0, destination,
                                           known.begin, bytes.size());
    }
    return {};
  }

  Result<void> upload_texels(const Step& step, const Access& access) {
    const WGPUTexelCopyTextureInfo destination = texels(at(step.arguments, "destination"));
    const CopyRows given(access.view, at(step.arguments, "dataLayout"), at(step.arguments, "size"));
    if (!has_all_texels(step, access) || given.pitch < given.row_bytes || given.image_rows < given.rows) return {};
    const uint64_t pitch = round_up(given.row_bytes, copy_row_alignment);
    Bytes bytes(pitch * given.rows * given.images);
    for (uint64_t row = 0; row < given.rows * given.images; ++row) {
      TRY(recording_.blobs.read(static_cast<int64_t>(real_in(at(*access.data, "blob"))),
                                given.offset_of(row / given.rows, row % given.rows),
                                std::span(bytes).subspan(row * pitch, given.row_bytes)));
    }
    const WGPUTexelCopyBufferInfo source{{0, static_cast<uint32_t>(pitch), static_cast<uint32_t>(given.rows)},
                                         gpu_.buffer_with(bytes, WGPUBufferUsage_CopySrc)};
    const WGPUExtent3D size = wgpu_extent(at(step.arguments, "size"));
    wgpuCommandEncoderCopyBufferToTexture(encoder(), &source, &destination, &size);
    return {};
  }

  Result<void> transfer(const Step& step) {
    const std::string& name = step.event.name;
    const Json& source = at(step.arguments, "source");
    const Json& destination = at(step.arguments, "destination");
    const WGPUExtent3D size = wgpu_extent(at(step.arguments, "size"));
    const Access& last = step.accesses.back();
    if (name == "copyBufferToBuffer") {
      wgpuCommandEncoderCopyBufferToBuffer(encoder(), resources_.buffer(id_in(source)), step.accesses[0].bytes.begin,
                                           resources_.buffer(last.resource), last.bytes.begin, last.bytes.size());
    } else if (name == "copyBufferToTexture") {
      const std::pair ends(rows(source), texels(destination));
      wgpuCommandEncoderCopyBufferToTexture(encoder(), &ends.first, &ends.second, &size);
    } else if (name == "copyTextureToBuffer") {
      const std::pair ends(texels(source), rows(destination));
      wgpuCommandEncoderCopyTextureToBuffer(encoder(), &ends.first, &ends.second, &size);
    } else if (name == "copyTextureToTexture") {
      const std::pair ends(texels(source), texels(destination));
      wgpuCommandEncoderCopyTextureToTexture(encoder(), &ends.first, &ends.second, &size);
    } else if (name == "clearBuffer" && !last.bytes.empty()) {
      wgpuCommandEncoderClearBuffer(encoder(), resources_.buffer(last.resource), last.bytes.begin, last.bytes.size());
    }
    for (const Access& access : step.accesses) {
      if (access.usage == Usage::upload)
        TRY(access.view.texture != no_object ? upload_texels(step, access) : upload_bytes(step, access));
    }
    return {};
  }

  Gpu& gpu_;
  Recording& recording_;
  Contents& contents_;
  Resources& resources_;
  WGPUCommandEncoder encoder_ = nullptr;
  WGPURenderPassEncoder render_ = nullptr;
  WGPUComputePassEncoder compute_ = nullptr;
  size_t errors_before_ = 0;
  size_t groups_ = 0;
  size_t pass_groups_ = 0;
  ObjectId pipeline_{};
  std::unordered_set<ObjectId> broken_;
  std::map<uint32_t, std::pair<WGPUBindGroup, std::vector<uint32_t>>> set_groups_;
  std::map<uint32_t, BoundBuffer> set_vertices_;
};

}  // namespace

Result<std::vector<WGPUCommandBuffer>> encode(Gpu& gpu, Recording& recording, Contents& contents,
                                              Resources& resources) {
  Encoder encoder(gpu, recording, contents, resources);
  // Something must be submitted, even if all of the page's is left out.
  encoder.mark("start");
  encoder.finish({});
  TRY(walk(recording, recording.last(), [&](const Step& step) { return encoder.take(step); }));
  if (recording.last() >= 0) encoder.finish(recording.at_position(recording.last()).id);
  return std::move(encoder.finished);
}

}  // namespace gpuwhy::webgpu::player
