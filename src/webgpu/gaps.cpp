#include "webgpu/gaps.h"

namespace gpuwhy::webgpu {
namespace {

std::vector<ByteRange> subresources_of(const View& view) {
  std::vector<ByteRange> ranges;
  for (const uint64_t aspect : all_aspects) {
    for (uint64_t mip = view.mip; mip < view.mip + view.mips && (aspect & view.aspects) != 0; ++mip)
      ranges.push_back(ByteRange{0, view.layers}.shifted(aspect << 40 | mip << 32 | view.layer));
  }
  return ranges;
}

std::string command_label(const Event& event) {
  return std::format("command {} ({})", std::to_underlying(event.id), event.name);
}

}  // namespace

bool has_all_texels(const Step& step, const Access& upload) {
  const CopyRows rows(upload.view, at(step.arguments, "dataLayout"), at(step.arguments, "size"));
  return upload.data->is_object() && whole_in(at(*upload.data, "bytes")) >= rows.end();
}

Result<Gaps> Gaps::after(Recording& recording, Contents& contents, Position last) {
  Gaps gaps(recording, contents);
  TRY(walk(recording, last, [&](const Step& step) -> Result<void> {
    gaps.take(step);
    return {};
  }));
  return gaps;
}

Gaps::State& Gaps::state_of(ObjectId resource) {
  const auto [entry, added] = states_.try_emplace(resource);
  State& state = entry->second;
  if (!added) return state;
  const Object& object = objects_[resource];
  if (!object.is_texture()) {
    state.unknown = contents_.sources(resource, objects_.bytes_of(resource), before_all).unknown;
  } else if (!object.is_new || object.type == "external_texture") {
    state.unknown.add(all_bytes);
    for (const StoredTexels& texels : contents_.initial_texels(object)) {
      state.unknown.remove(subresources_of({.aspects = texels.aspect, .mip = texels.mip, .layers = UINT32_MAX})[0]);
    }
  }
  return state;
}

std::vector<ByteRange> Gaps::ranges_of(const Access& access) {
  return objects_[access.resource].is_texture() ? subresources_of(access.view) : std::vector{access.bytes};
}

std::string Gaps::doubt_in(const Access& access, const Event* reader) {
  const State& state = state_of(access.resource);
  const Object& object = objects_[access.resource];
  for (const ByteRange range : ranges_of(access)) {
    const std::vector<ByteRange> unknown = range.empty() ? std::vector<ByteRange>() : state.unknown.within(range);
    if (unknown.empty()) continue;
    if (!state.cause.empty()) return state.cause;
    const uint64_t mip = unknown[0].begin >> 32 & 0xff;
    const std::string part = !object.is_texture() ? std::format("bytes {} to {}", unknown[0].begin, unknown[0].end - 1)
                             : mip > 0            ? std::format("mip {}", mip)
                                                  : "the earlier contents";
    return std::format("{} of {}{}", part, object.label(),
                       reader != nullptr ? ", read by " + command_label(*reader) : "");
  }
  return {};
}

void Gaps::upload(const Step& step, const Access& access) {
  State& state = state_of(access.resource);
  const bool is_texture = objects_[access.resource].is_texture();
  std::vector<ByteRange> lost;
  if (!is_texture) lost = contents_.sources(access.resource, access.bytes, step.position).unknown.within();
  if (is_texture && !has_all_texels(step, access)) lost = ranges_of(access);
  for (const ByteRange range : access.whole ? ranges_of(access) : std::vector<ByteRange>()) state.unknown.remove(range);
  for (const ByteRange range : lost) state.unknown.add(range);
  if (!lost.empty())
    state.cause = std::format("what {} writes to {}", command_label(step.event), objects_[access.resource].label());
}

void Gaps::take(const Step& step) {
  last_.clear();
  for (const Access& access : step.accesses) {
    // What is only loaded, or blended with, stays in doubt by itself.
    const bool stays = access.usage == Usage::load ||
                       (access.usage == Usage::target && access.view.aspects == VK_IMAGE_ASPECT_COLOR_BIT);
    if (!access.reads || (access.usage == Usage::load && access.view.aspects != VK_IMAGE_ASPECT_COLOR_BIT)) continue;
    const std::string doubt = doubt_in(access, &step.event);
    if (first_.empty()) first_ = doubt;
    if (last_.empty() && !stays) last_ = doubt;
  }
  for (const Access& access : step.accesses) {
    if (!access.writes) continue;
    if (access.usage == Usage::upload) {
      upload(step, access);
      continue;
    }
    State& state = state_of(access.resource);
    for (const ByteRange range : ranges_of(access)) {
      if (!last_.empty()) state.unknown.add(range);
      if (last_.empty() && access.whole) state.unknown.remove(range);
    }
    if (!last_.empty()) state.cause = last_;
    if (state.ever.empty()) state.ever = last_;
  }
  if (step.event.name != "end") return;
  // WebGPU gives zeros for what was discarded.
  for (const Attachment& one : step.pass.attachments) {
    for (const ByteRange range : one.discards ? subresources_of(one.view) : std::vector<ByteRange>())
      state_of(one.view.texture).unknown.remove(range);
  }
}

std::string Gaps::of_texture(const View& view) {
  const std::string& ever = state_of(view.texture).ever;
  return ever.empty() ? doubt_in({.resource = view.texture, .view = view}, nullptr) : ever;
}

std::string Gaps::of_buffer(ObjectId buffer, ByteRange bytes) {
  return doubt_in({.resource = buffer, .bytes = bytes}, nullptr);
}

}  // namespace gpuwhy::webgpu
