#include "analysis/webgpu_uses.h"

namespace gpuwhy::analysis {

How how_for(webgpu::Usage usage) {
  constexpr std::array hows{How::load,     How::clear,       How::target,           How::resolve_source, How::resolve,
                            How::sampled,  How::storage,     How::uniform,          How::vertex,         How::index,
                            How::indirect, How::copy_source, How::copy_destination, How::host_write};
  static_assert(hows.size() == std::to_underlying(webgpu::Usage::upload) + 1);
  return hows[std::to_underlying(usage)];
}

Result<UseIndex> find_webgpu_uses(const capture::Capture& capture) {
  webgpu::Recording recording = TRY(webgpu::Recording::open(capture));
  UseIndex index;
  std::map<capture::EventId, std::vector<UseIndex::SourceId>> by_event;
  TRY(walk(recording, recording.last(), [&](const webgpu::Step& step) -> Result<void> {
    const auto add = [&](const Use& use) {
      if (use.resource == webgpu::no_object) return;
      std::vector<UseIndex::SourceId>& sources = by_event[step.event.id];
      if (const auto source = index.source_of(use, capture::EventId{INT64_MAX});
          !std::ranges::contains(sources, source))
        sources.push_back(source);
    };
    for (const webgpu::Access& access : step.accesses) {
      Use use{access.resource, step.event.kind == capture::Kind::present ? How::present : how_for(access.usage),
              access_of(access.reads, access.writes), false, access.view.id};
      if (use.how == How::target && access.view.aspects != VK_IMAGE_ASPECT_COLOR_BIT)
        use.how = access.view.aspects == VK_IMAGE_ASPECT_DEPTH_BIT ? How::depth : How::stencil;
      if (access.binding != nullptr)
        std::tie(use.set, use.binding) = std::pair(access.binding->group, access.binding->number);
      add(use);
    }
    if (!webgpu::is_work(step.event)) return {};
    const webgpu::Bindings& bound = step.pass.bound;
    const webgpu::Program& program = recording.objects.program(bound.pipeline);
    add({bound.pipeline, How::pipeline, Access::read});
    for (const webgpu::Stage& stage : program.stages) add({stage.module, How::shader, Access::read});
    for (const wgsl::BindingUse& use : program.uses) {
      const webgpu::Entry* entry = bound.entry_for(use.binding);
      if (entry == nullptr) continue;
      add({.resource = bound.groups.at(use.binding.group).id,
           .how = How::descriptor_set,
           .access = Access::read,
           .set = use.binding.group});
      if (use.binding.kind == wgsl::Binding::Kind::sampler)
        add({entry->object, How::sampler, Access::read, false, {}, use.binding.group, use.binding.number});
    }
    return {};
  }));
  for (const auto& [event, sources] : by_event) index.add_event(event, sources);
  return index;
}

}  // namespace gpuwhy::analysis
