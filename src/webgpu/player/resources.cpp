#include "webgpu/player/resources.h"

namespace gpuwhy::webgpu::player {

WGPUBuffer Resources::buffer(ObjectId id) {
  return once(buffers, id, [&](const Json& given, WGPUStringView label) {
    // Nothing is mapped here: what the page wrote to a mapping is copied in.
    constexpr WGPUBufferUsage bindable = WGPUBufferUsage_Index | WGPUBufferUsage_Vertex | WGPUBufferUsage_Uniform |
                                         WGPUBufferUsage_Storage | WGPUBufferUsage_Indirect;
    const WGPUBufferDescriptor descriptor{
        nullptr, label, (whole_in(at(given, "usage")) & bindable) | WGPUBufferUsage_CopySrc | WGPUBufferUsage_CopyDst,
        round_up(whole_in(at(given, "size")), 4)};
    return wgpuDeviceCreateBuffer(gpu_.device, &descriptor);
  });
}

WGPUTexture Resources::texture(ObjectId id) {
  return once(textures, id, [&](const Json& given, WGPUStringView label) {
    const Texture about(objects_[id]);
    std::vector<WGPUTextureFormat> view_formats;
    for (const Json& format : items(at(given, "viewFormats")))
      view_formats.push_back(gpu_.format_named(text_in(format)));
    WGPUTextureUsage usage =
        (whole_in(at(given, "usage")) & (2 * WGPUTextureUsage_RenderAttachment - 1)) | WGPUTextureUsage_CopyDst;
    if (std::ranges::any_of(contents_.initial_texels(objects_[id]), &StoredTexels::as_values))
      usage |= WGPUTextureUsage_RenderAttachment;
    const WGPUTextureDescriptor descriptor{
        .label = label,
        .usage = usage,
        .dimension = gpu_.pick(at(given, "dimension"), "2d", "1d 2d 3d", WGPUTextureDimension_1D),
        .size = {about.size[0], about.size[1], about.size[2]},
        .format = gpu_.format_named(about.format),
        .mipLevelCount = about.mips,
        .sampleCount = about.samples,
        .viewFormatCount = view_formats.size(),
        .viewFormats = view_formats.data()};
    return wgpuDeviceCreateTexture(gpu_.device, &descriptor);
  });
}

WGPUTextureView Resources::view(ObjectId id) {
  WGPUTexture owner = texture(objects_.view(id).texture);
  return once(views_, id, [&](const Json& own, WGPUStringView label) {
    if (objects_[id].is_texture()) return wgpuTextureCreateView(owner, nullptr);
    WGPUTextureViewDescriptor descriptor{
        .label = label,
        .baseMipLevel = u32_in(at(own, "baseMipLevel")),
        .mipLevelCount = u32_in(at(own, "mipLevelCount"), WGPU_MIP_LEVEL_COUNT_UNDEFINED),
        .baseArrayLayer = u32_in(at(own, "baseArrayLayer")),
        .arrayLayerCount = u32_in(at(own, "arrayLayerCount"), WGPU_ARRAY_LAYER_COUNT_UNDEFINED),
        .aspect = gpu_.aspect(at(own, "aspect")),
        .usage = whole_in(at(own, "usage")) & (2 * WGPUTextureUsage_RenderAttachment - 1)};
    if (at(own, "format").is_string()) descriptor.format = gpu_.format_named(text_in(own["format"]));
    if (at(own, "dimension").is_string()) descriptor.dimension = gpu_.view_dimension(own["dimension"]);
    return wgpuTextureCreateView(owner, &descriptor);
  });
}

WGPUSampler Resources::sampler(ObjectId id) {
  return once(samplers_, id, [&](const Json& given, WGPUStringView label) {
    const auto address = [&](std::string_view key) {
      return gpu_.pick(at(given, key), "clamp-to-edge", "clamp-to-edge repeat mirror-repeat",
                       WGPUAddressMode_ClampToEdge);
    };
    const auto filter = [&](std::string_view key, auto nearest) {
      return gpu_.pick(at(given, key), "nearest", "nearest linear", nearest);
    };
    const WGPUSamplerDescriptor descriptor{
        .label = label,
        .addressModeU = address("addressModeU"),
        .addressModeV = address("addressModeV"),
        .addressModeW = address("addressModeW"),
        .magFilter = filter("magFilter", WGPUFilterMode_Nearest),
        .minFilter = filter("minFilter", WGPUFilterMode_Nearest),
        .mipmapFilter = filter("mipmapFilter", WGPUMipmapFilterMode_Nearest),
        .lodMinClamp = static_cast<float>(real_in(at(given, "lodMinClamp"))),
        .lodMaxClamp = static_cast<float>(real_in(at(given, "lodMaxClamp"), 32)),
        .compare = at(given, "compare").is_string() ? gpu_.comparison(given["compare"]) : WGPUCompareFunction_Undefined,
        .maxAnisotropy = static_cast<uint16_t>(u32_in(at(given, "maxAnisotropy"), 1))};
    return wgpuDeviceCreateSampler(gpu_.device, &descriptor);
  });
}

WGPUBindGroupLayout Resources::group_layout(ObjectId id) {
  return once(group_layouts_, id, [&](const Json& given, WGPUStringView label) {
    std::vector<WGPUBindGroupLayoutEntry> entries;
    for (const Json& one : items(at(given, "entries"))) {
      WGPUBindGroupLayoutEntry& entry =
          entries.emplace_back(nullptr, u32_in(at(one, "binding")), u32_in(at(one, "visibility")));
      if (const Json& part = at(one, "buffer"); part.is_object()) {
        entry.buffer = {
            nullptr,
            gpu_.pick(at(part, "type"), "uniform", "uniform storage read-only-storage", WGPUBufferBindingType_Uniform),
            is_set(at(part, "hasDynamicOffset")), whole_in(at(part, "minBindingSize"))};
      } else if (const Json& sampling = at(one, "sampler"); sampling.is_object()) {
        entry.sampler.type = gpu_.pick(at(sampling, "type"), "filtering", "filtering non-filtering comparison",
                                       WGPUSamplerBindingType_Filtering);
      } else if (const Json& storage = at(one, "storageTexture"); storage.is_object()) {
        entry.storageTexture = {nullptr,
                                gpu_.pick(at(storage, "access"), "write-only", "write-only read-only read-write",
                                          WGPUStorageTextureAccess_WriteOnly),
                                gpu_.format_named(text_in(at(storage, "format"))),
                                gpu_.view_dimension(at(storage, "viewDimension"))};
      } else {
        // An external texture is replayed as a plain one, with all the defaults.
        const Json& plain = at(one, "texture");
        entry.texture = {nullptr,
                         gpu_.pick(at(plain, "sampleType"), "float", "float unfilterable-float depth sint uint",
                                   WGPUTextureSampleType_Float),
                         gpu_.view_dimension(at(plain, "viewDimension")), is_set(at(plain, "multisampled"))};
      }
    }
    const WGPUBindGroupLayoutDescriptor descriptor{nullptr, label, entries.size(), entries.data()};
    return wgpuDeviceCreateBindGroupLayout(gpu_.device, &descriptor);
  });
}

WGPUPipelineLayout Resources::pipeline_layout(const Json& reference) {
  if (id_in(reference) == no_object) return nullptr;
  return once(pipeline_layouts_, id_in(reference), [&](const Json& given, WGPUStringView label) {
    std::vector<WGPUBindGroupLayout> layouts;
    for (const Json& one : items(at(given, "bindGroupLayouts"))) layouts.push_back(group_layout(id_in(one)));
    const WGPUPipelineLayoutDescriptor descriptor{nullptr, label, layouts.size(), layouts.data()};
    return wgpuDeviceCreatePipelineLayout(gpu_.device, &descriptor);
  });
}

uint32_t Resources::groups_of(ObjectId pipeline) {
  constexpr uint32_t most_groups = 32;
  const ObjectId layout = id_in(at(objects_[pipeline].descriptor(), "layout"));
  if (layout != no_object) return items(at(objects_[layout].descriptor(), "bindGroupLayouts")).size();
  const std::vector<wgsl::BindingUse>& uses = objects_.program(pipeline).uses;
  return uses.empty() ? 0 : std::min(uses.back().binding.group + 1, most_groups);
}

WGPUBindGroup Resources::group(ObjectId id, ObjectId pipeline, uint32_t index) {
  const ObjectId layouts = id_in(at(objects_[pipeline].descriptor(), "layout"));
  const bool is_automatic = layouts == no_object;
  const ObjectId layout = id_in(item(at(objects_[layouts].descriptor(), "bindGroupLayouts"), index));
  WGPUBindGroup& made = groups_[{id, is_automatic ? pipeline : layout, is_automatic ? index : 0}];
  if (made != nullptr) return made;

  std::vector<WGPUBindGroupEntry> entries;
  for (const Entry& one : objects_.entries(id, {})) {
    const auto is_its = [&](const wgsl::BindingUse& use) {
      return use.binding.group == index && use.binding.number == one.binding;
    };
    if (is_automatic ? std::ranges::none_of(objects_.program(pipeline).uses, is_its)
                     : at(objects_[layout].descriptor(), "entries").empty())
      continue;
    WGPUBindGroupEntry& entry = entries.emplace_back(nullptr, one.binding, nullptr, one.bytes.begin, one.bytes.size());
    const std::string& type = objects_[one.object].type;
    if (type == "buffer")
      entry.buffer = buffer(one.object);
    else if (type == "sampler")
      entry.sampler = sampler(one.object);
    else
      entry.textureView = view(one.object);
  }
  const std::string label = label_for(point_sign, id);
  const WGPUBindGroupDescriptor descriptor{
      nullptr, view_of(label),
      !is_automatic ? group_layout(layout)
      : objects_[pipeline].type == "compute_pipeline"
          ? wgpuComputePipelineGetBindGroupLayout(compute_pipeline(pipeline), index)
          : wgpuRenderPipelineGetBindGroupLayout(render_pipeline(pipeline), index),
      entries.size(), entries.data()};
  const size_t errors_before = gpu_.errors.size();
  made = wgpuDeviceCreateBindGroup(gpu_.device, &descriptor);
  gpu_.blame(errors_before, id == no_object ? std::format("group {}, which is not set", index) : objects_[id].label());
  return made;
}

}  // namespace gpuwhy::webgpu::player
