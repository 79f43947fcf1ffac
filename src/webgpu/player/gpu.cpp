#include "webgpu/player/gpu.h"

#include <ranges>

#include "webgpu/labels.h"

namespace gpuwhy::webgpu::player {
namespace {

constexpr size_t longest_error = 600;

std::string on_one_line(WGPUStringView message) {
  const std::string_view text =
      message.length == WGPU_STRLEN ? message.data : std::string_view(message.data, message.length);
  std::vector<std::string_view> lines;
  for (const auto line : std::views::split(text, '\n')) {
    const std::string_view kept = trimmed(std::string_view(line));
    // A compiler's message draws the line and marks a place under it.
    if (kept.starts_with("│")) continue;
    if (!kept.empty() && kept != "Validation Error" && kept != "Caused by:" && !kept.starts_with("In wgpu"))
      lines.push_back(kept);
  }
  return joined(lines, " ").substr(0, longest_error);
}

// All of WebGPU's that the adapter has, and those of wgpu's own that stand in for newer ones.
std::vector<WGPUFeatureName> features_of(WGPUAdapter adapter) {
  WGPUSupportedFeatures supported{};
  wgpuAdapterGetFeatures(adapter, &supported);
  std::vector features(supported.features, supported.features + supported.featureCount);
  constexpr auto stand_ins =
      std::to_array<uint32_t>({WGPUNativeFeature_TextureAdapterSpecificFormatFeatures, WGPUNativeFeature_Subgroup,
                               WGPUNativeFeature_ShaderPrimitiveIndex});
  std::erase_if(features, [&](uint32_t feature) {
    return feature >= WGPUNativeFeature_PushConstants && !std::ranges::contains(stand_ins, feature);
  });
  return features;
}

}  // namespace

Result<std::unique_ptr<Gpu>> Gpu::open() {
  // The debug flag keeps labels, and puts WGSL's lines and names in the SPIR-V.
  const WGPUInstanceExtras extras{.chain = {.sType = static_cast<WGPUSType>(WGPUSType_InstanceExtras)},
                                  .backends = WGPUInstanceBackend_Vulkan,
                                  .flags = WGPUInstanceFlag_Debug};
  const WGPUInstanceDescriptor wanted{.nextInChain = &extras.chain};
  WGPUAdapter adapter = nullptr;
  const WGPURequestAdapterOptions options{.powerPreference = WGPUPowerPreference_HighPerformance};
  // wgpu-native calls back before it returns.
  wgpuInstanceRequestAdapter(wgpuCreateInstance(&wanted), &options,
                             {.mode = WGPUCallbackMode_AllowSpontaneous,
                              .callback = [](WGPURequestAdapterStatus, WGPUAdapter found, WGPUStringView, void* into,
                                             void*) { *static_cast<WGPUAdapter*>(into) = found; },
                              .userdata1 = static_cast<void*>(&adapter)});
  if (adapter == nullptr) return fail("wgpu finds no Vulkan device; see why with `gpuwhy doctor`");

  auto gpu = std::make_unique<Gpu>();
  WGPULimits limits{};
  wgpuAdapterGetLimits(adapter, &limits);
  const std::vector<WGPUFeatureName> features = features_of(adapter);
  const WGPUDeviceDescriptor device{
      .requiredFeatureCount = features.size(),
      .requiredFeatures = features.data(),
      .requiredLimits = &limits,
      .uncapturedErrorCallbackInfo = {
          .callback = [](const WGPUDevice*, WGPUErrorType, WGPUStringView message, void* self,
                         void*) { static_cast<Gpu*>(self)->refuse(on_one_line(message)); },
          .userdata1 = gpu.get()}};
  wgpuAdapterRequestDevice(
      adapter, &device,
      {.mode = WGPUCallbackMode_AllowSpontaneous,
       .callback =
           [](WGPURequestDeviceStatus, WGPUDevice made, WGPUStringView message, void* self, void*) {
             static_cast<Gpu*>(self)->device = made;
             if (made == nullptr) static_cast<Gpu*>(self)->refuse(on_one_line(message));
           },
       .userdata1 = gpu.get()});
  if (gpu->device == nullptr)
    return fail("wgpu cannot open the device ({}); choose another with --gpu", joined(gpu->errors, ", "));
  gpu->queue = wgpuDeviceGetQueue(gpu->device);
  return gpu;
}

void Gpu::refuse(const std::string& why) {
  errors.push_back(why);
}

void Gpu::blame(size_t errors_before, const std::string& what) {
  if (errors.size() > errors_before) errors[errors_before] = std::format("{}: {}", what, errors[errors_before]);
}

size_t Gpu::index_of(std::string_view name, std::string_view names) {
  for (size_t index = 0; const auto one : std::views::split(names, ' ')) {
    if (std::string_view(one) == name) return index;
    ++index;
  }
  refuse(std::format("`{}` is unknown", name));
  return 0;
}

WGPUTextureFormat Gpu::format_named(std::string_view name) {
  const std::span<const TextureFormat> known = texture_formats().first(WGPUTextureFormat_ASTC12x12UnormSrgb);
  const auto found = std::ranges::find(known, name, &TextureFormat::name);
  if (found != known.end()) return static_cast<WGPUTextureFormat>(WGPUTextureFormat_R8Unorm + (found - known.begin()));
  refuse(std::format("the format `{}` is unknown", name));
  return WGPUTextureFormat_RGBA8Unorm;
}

WGPUCompareFunction Gpu::comparison(const Json& given) {
  return pick(given, "always", "never less equal less-equal greater not-equal greater-equal always",
              WGPUCompareFunction_Never);
}

WGPUTextureViewDimension Gpu::view_dimension(const Json& given) {
  return pick(given, "2d", "1d 2d 2d-array cube cube-array 3d", WGPUTextureViewDimension_1D);
}

WGPUTextureAspect Gpu::aspect(const Json& given) {
  return pick(given, "all", "all stencil-only depth-only", WGPUTextureAspect_All);
}

WGPUShaderModule Gpu::compile(std::string_view code, std::string_view label) const {
  const WGPUShaderSourceWGSL source{{.sType = WGPUSType_ShaderSourceWGSL}, view_of(code)};
  const WGPUShaderModuleDescriptor descriptor{&source.chain, view_of(label)};
  return wgpuDeviceCreateShaderModule(device, &descriptor);
}

WGPUBuffer Gpu::buffer_with(ByteView bytes, WGPUBufferUsage usage) const {
  const std::string label = label_for(point_sign, no_object);
  const WGPUBufferDescriptor descriptor{nullptr, view_of(label), usage, round_up(bytes.size() + 1, 4), 1};
  WGPUBuffer buffer = wgpuDeviceCreateBuffer(device, &descriptor);
  std::ranges::copy(bytes, static_cast<uint8_t*>(wgpuBufferGetMappedRange(buffer, 0, descriptor.size)));
  wgpuBufferUnmap(buffer);
  return buffer;
}

void Gpu::submit_and_wait(std::span<const WGPUCommandBuffer> buffers) const {
  wgpuQueueSubmit(queue, buffers.size(), buffers.data());
  wgpuDevicePoll(device, 1, nullptr);
}

}  // namespace gpuwhy::webgpu::player
