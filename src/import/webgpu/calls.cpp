#include "import/webgpu/calls.h"

#include <ranges>

#include "webgpu/forms.h"

namespace gpuwhy::import::wgpuc {
namespace {

using namespace webgpu;
using capture::Kind;

struct Method {
  std::string_view name;
  Kind kind;
  std::string_view parameters;
};

constexpr auto methods = std::to_array<Method>({
    {"setPipeline", Kind::state, "pipeline"},
    {"setBindGroup", Kind::state, "index bindGroup dynamicOffsets start length"},
    {"setVertexBuffer", Kind::state, "slot buffer offset size"},
    {"setIndexBuffer", Kind::state, "buffer indexFormat offset size"},
    {"setViewport", Kind::state, "x y width height minDepth maxDepth"},
    {"setScissorRect", Kind::state, "x y width height"},
    {"setBlendConstant", Kind::state, "color"},
    {"setStencilReference", Kind::state, "reference"},
    {"draw", Kind::draw, "vertexCount instanceCount firstVertex firstInstance"},
    {"drawIndexed", Kind::draw, "indexCount instanceCount firstIndex baseVertex firstInstance"},
    {"drawIndirect", Kind::draw, "indirectBuffer indirectOffset"},
    {"drawIndexedIndirect", Kind::draw, "indirectBuffer indirectOffset"},
    {"dispatchWorkgroups", Kind::dispatch, "workgroupCountX workgroupCountY workgroupCountZ"},
    {"dispatchWorkgroupsIndirect", Kind::dispatch, "indirectBuffer indirectOffset"},
    {"beginRenderPass", Kind::pass, ""},
    {"beginComputePass", Kind::pass, ""},
    {"executeBundles", Kind::other, "bundles"},
    {"beginOcclusionQuery", Kind::other, "queryIndex"},
    {"pushDebugGroup", Kind::marker, "label"},
    {"insertDebugMarker", Kind::marker, "label"},
    {"copyBufferToBuffer", Kind::copy, "source sourceOffset destination destinationOffset size"},
    {"copyBufferToTexture", Kind::copy, "source destination size"},
    {"copyTextureToBuffer", Kind::copy, "source destination size"},
    {"copyTextureToTexture", Kind::copy, "source destination size"},
    {"clearBuffer", Kind::clear, "buffer offset size"},
    {"resolveQuerySet", Kind::copy, "querySet firstQuery queryCount buffer offset data"},
    {"writeBuffer", Kind::copy, "buffer offset data dataOffset size"},
    {"writeTexture", Kind::copy, "destination data dataLayout size"},
    {"copyExternalImageToTexture", Kind::copy, "source destination size data dataLayout"},
    {"unmap", Kind::copy, "writes"},
    {"submit", Kind::submit, "commandBuffers"},
    {"present", Kind::present, "texture frame"},
});

const Method* method_named(std::string_view name) {
  const auto* found = std::ranges::find(methods, name, &Method::name);
  return found != methods.end() ? found : nullptr;
}

void slice_offsets(Json& arguments) {
  const std::span<const Json> all = items(at(arguments, "dynamicOffsets"));
  const std::span<const Json> rest = all.subspan(std::min<uint64_t>(whole_in(at(arguments, "start")), all.size()));
  const std::span<const Json> part =
      rest.first(std::min<uint64_t>(whole_in(at(arguments, "length"), to_the_end), rest.size()));
  arguments["dynamicOffsets"] = Json::array_t(part.begin(), part.end());
  if (arguments["dynamicOffsets"].empty()) arguments.erase("dynamicOffsets");
  arguments.erase("start");
  arguments.erase("length");
}

// WebGPU Inspector keeps no bytes of a write, and gives sizes in elements of a type that it drops.
Json as_buffer_write(const Json& arguments, Json size) {
  const Json& data = at(arguments, "data");
  if (data.is_object()) size = at(data, data.contains("cut_from") ? "cut_from" : "bytes");
  Json write{{"offset", whole_in(at(arguments, "offset"))}, {"size", std::move(size)}, {"data", data}};
  return {{"buffer", at(arguments, "buffer")}, {"writes", Json::array({std::move(write)})}};
}

}  // namespace

Kind kind_of(std::string_view method) {
  const Method* known = method_named(method);
  return known != nullptr ? known->kind : Kind::other;
}

Json named_arguments(std::string_view method, Json list) {
  const Method* known = method_named(method);
  if (items(list).empty()) return Json::object();
  if (known == nullptr || known->parameters.empty()) {
    if (list.size() == 1 && list[0].is_null()) return Json::object();
    return list.size() == 1 && list[0].is_object() && !list[0].contains("object")
               ? std::move(list[0])
               : Json{{"arguments", std::move(list)}};
  }
  if (method == "copyBufferToBuffer" && item(list, 1).is_object()) list = {list[0], 0, list[1], 0, item(list, 2)};
  Json arguments = Json::object();
  for (size_t index = 0; const auto name : std::views::split(known->parameters, ' ')) {
    if (!item(list, index).is_null()) arguments[std::string_view(name)] = std::move(list[index]);
    ++index;
  }
  if (method == "setBindGroup") slice_offsets(arguments);
  if (method == "writeBuffer") return as_buffer_write(arguments, nullptr);
  if (method == "resolveQuerySet") {
    arguments.update(as_buffer_write(arguments, sizeof(uint64_t) * whole_in(at(arguments, "queryCount"))));
    arguments.erase("data");
  }
  return arguments;
}

}  // namespace gpuwhy::import::wgpuc
