#include "import/exports/d3d12_calls.h"

#include <ranges>

#include "base/text.h"

namespace gpuwhy::import {
namespace {

using capture::Kind;
using Trait = D3d12Call::Trait;

struct Family {
  D3d12Call call;
  std::string_view methods;  // in any letter case, and with or without the 1 of a second version
};

constexpr auto families = std::to_array<Family>({
    {{Kind::draw}, "DrawInstanced DrawIndexedInstanced DrawIndexed Draw DispatchMesh"},
    {{Kind::dispatch}, "Dispatch DispatchRays DispatchGraph ExecuteMetaCommand"},
    {{Kind::draw, Trait::indirect}, "ExecuteIndirect"},
    {{Kind::other, Trait::holds}, "ExecuteBundle"},
    {{Kind::submit, Trait::holds}, "ExecuteCommandLists"},
    {{Kind::copy},
     "CopyBufferRegion CopyTextureRegion CopyResource CopyTiles ResolveSubresource ResolveSubresourceRegion "
     "ResolveQueryData AtomicCopyBufferUINT AtomicCopyBufferUINT64 WriteBufferImmediate "
     "CopyRaytracingAccelerationStructure"},
    {{Kind::clear},
     "ClearRenderTargetView ClearDepthStencilView ClearUnorderedAccessViewUint ClearUnorderedAccessViewFloat "
     "DiscardResource"},
    {{Kind::barrier}, "ResourceBarrier Barrier"},
    {{Kind::present}, "Present"},
    {{Kind::other, Trait::waits}, "Wait"},
    {{Kind::state, Trait::targets}, "OMSetRenderTargets BeginRenderPass EndRenderPass"},
    {{Kind::state, Trait::graphics},
     "SetGraphicsRootSignature SetGraphicsRootDescriptorTable SetGraphicsRoot32BitConstant "
     "SetGraphicsRoot32BitConstants SetGraphicsRootConstantBufferView SetGraphicsRootShaderResourceView "
     "SetGraphicsRootUnorderedAccessView IASetPrimitiveTopology IASetIndexBuffer IASetVertexBuffers "
     "IASetIndexBufferStripCutValue RSSetViewports RSSetScissorRects RSSetShadingRate RSSetShadingRateImage "
     "RSSetDepthBias OMSetBlendFactor OMSetStencilRef OMSetFrontAndBackStencilRef OMSetDepthBounds SOSetTargets "
     "SetSamplePositions SetViewInstanceMask"},
    {{Kind::state, Trait::compute},
     "SetComputeRootSignature SetComputeRootDescriptorTable SetComputeRoot32BitConstant SetComputeRoot32BitConstants "
     "SetComputeRootConstantBufferView SetComputeRootShaderResourceView SetComputeRootUnorderedAccessView"},
    {{Kind::state},
     "SetPipelineState SetDescriptorHeaps SetPredication SetProgram SetProtectedResourceSession ClearState "
     "SetWorkGraphMaximumGPUInputRecords"},
    {{Kind::other},
     "Reset Close Signal PrepareForPresent BeginQuery EndQuery BeginEvent EndEvent SetMarker UpdateTileMappings "
     "CopyTileMappings BuildRaytracingAccelerationStructure EmitRaytracingAccelerationStructurePostbuildInfo "
     "InitializeMetaCommand GetTimestampFrequency GetClockCalibration SetName SetPrivateData"},
});

constexpr size_t longest_method = 64;
constexpr int deepest_argument = 12;

void append_string(std::string& json, std::string_view text) {
  const auto is_plain = [](char letter) { return letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\'; };
  if (std::ranges::all_of(text, is_plain)) {
    json.append("\"").append(text).append("\"");
  } else {
    json += json_text(Json(text));
  }
}

// Splits at the commas outside braces.
std::vector<std::pair<std::string_view, std::string_view>> members_of(std::string_view text) {
  std::vector<std::pair<std::string_view, std::string_view>> members;
  size_t start = 0;
  int64_t depth = 0;
  for (size_t at = 0; at <= text.size(); ++at) {
    if (at < text.size()) {
      depth += text[at] == '{' ? 1 : text[at] == '}' ? -1 : 0;
      if (text[at] != ',' || depth != 0) continue;
    }
    const std::string_view member = trimmed(text.substr(start, at - start));
    start = at + 1;
    if (member.empty()) continue;
    const size_t colon = member.find_first_of(":{");
    const bool has_key = colon != std::string_view::npos && member[colon] == ':';
    members.emplace_back(has_key ? member.substr(0, colon) : "Element",
                         has_key ? trimmed(member.substr(colon + 1)) : member);
  }
  return members;
}

void append_members(std::string& json, std::string_view text, int depth);

void append_value(std::string& json, std::string_view text, int depth) {
  if (text.starts_with('{') && text.ends_with('}') && depth < deepest_argument)
    return append_members(json, text.substr(1, text.size() - 2), depth + 1);
  if (text.empty() || text == "nullptr") {
    json += "null";
  } else if (const auto whole = parse_number<int64_t>(text)) {
    json += std::to_string(*whole);
  } else if (const auto number = parse_number<double>(text); number && std::abs(*number) < 0x1p53) {
    json += Json(*number).dump();
  } else {
    append_string(json, text);
  }
}

// PIX names each item of an array "Element".
void append_members(std::string& json, std::string_view text, int depth) {
  const auto members = members_of(text);
  const bool is_array =
      !members.empty() && std::ranges::all_of(members, [](const auto& one) { return one.first == "Element"; });
  json += is_array ? '[' : '{';
  for (bool first = true; const auto& [key, value] : members) {
    if (!std::exchange(first, false)) json += ',';
    if (!is_array) {
      append_string(json, key);
      json += ':';
    }
    append_value(json, value, depth);
  }
  json += is_array ? ']' : '}';
}

}  // namespace

std::optional<D3d12Call> d3d12_call(std::string_view method) {
  static const auto calls = [] {
    std::unordered_map<std::string, D3d12Call> all;
    for (const Family& family : families) {
      for (const auto name : std::views::split(family.methods, ' '))
        all.emplace(lower_case(std::string_view(name)), family.call);
    }
    return all;
  }();
  if (method.empty() || method.size() > longest_method || method.contains(' ')) return std::nullopt;
  // `gpuwhy pixtool` keeps the names of the calls that Direct3D lacks.
  if (method.starts_with("vkCmd")) return D3d12Call{method.starts_with("vkCmdSet") ? Kind::state : Kind::other};
  std::string name = lower_case(method);
  auto found = calls.find(name);
  if (found == calls.end() && name.ends_with('1')) {
    name.pop_back();
    found = calls.find(name);
    // No draw or dispatch has such a version, but many a marker is named Draw1.
    if (found != calls.end() && (found->second.kind == Kind::draw || found->second.kind == Kind::dispatch))
      return std::nullopt;
  }
  return found != calls.end() ? std::optional(found->second) : std::nullopt;
}

std::string arguments_as_json(std::string_view text) {
  std::string json;
  append_members(json, text, 0);
  return json;
}

}  // namespace gpuwhy::import
