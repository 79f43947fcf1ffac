#include "analysis/uses.h"

#include "analysis/descriptor_uses.h"
#include "analysis/resources.h"
#include "analysis/settings.h"
#include "analysis/target_uses.h"
#include "analysis/webgpu_uses.h"

namespace gpuwhy::analysis {
namespace {

using namespace vulkan;

// What a command does with the object in a member of its arguments.
struct Rule {
  std::string_view call;    // how its name starts
  std::string_view member;  // likewise
  How how;
  Access access;
};

// The first that fits decides.
constexpr auto rules = std::to_array<Rule>({
    {"vkCmdResolve", "src", How::resolve_source, Access::read},
    {"vkCmdResolve", "dst", How::resolve, Access::write},
    {"vkCmdFillBuffer", "dst", How::clear, Access::write},
    {"vkCmdClear", "image", How::clear, Access::write},
    {"vkCmdCopyQuery", "queryPool", How::query, Access::read},
    {"vkCmd", "queryPool", How::query, Access::write},
    {"vkResetQueryPool", "queryPool", How::query, Access::write},
    {"vkCmdBuildAcceleration", "src", How::acceleration_structure, Access::read},
    {"vkCmdBuildAcceleration", "dst", How::acceleration_structure, Access::write},
    {"vkCmdWriteAcceleration", "pAcceleration", How::acceleration_structure, Access::read},
    {"vkCmd", "src", How::copy_source, Access::read},
    {"vkCmd", "dst", How::copy_destination, Access::write},
    {"vkCmdDraw", "count", How::count, Access::read},
    {"vkCmdDraw", "buffer", How::indirect, Access::read},
    {"vkCmdDispatch", "buffer", How::indirect, Access::read},
    {"vkCmdBeginTransformFeedback", "pCounterBuffers", How::count, Access::read},
    {"vkCmdEndTransformFeedback", "pCounterBuffers", How::count, Access::write},
    {"vkCmdPipelineBarrier", "", How::barrier, Access::none},
    {"vkCmdWaitEvents", "", How::barrier, Access::none},
    {"vkCmdSetEvent", "", How::barrier, Access::none},
    {"vkTransitionImageLayout", "", How::barrier, Access::none},
    {"vkUpdateDescriptorSets", "dstSet", How::descriptor_update, Access::write},
    {"vkUpdateDescriptorSets", "srcSet", How::descriptor_update, Access::read},
});

// Naming one of these, as in binding it, is no use of it. The draws that follow are.
bool is_used_by_draws(VkObjectType type) {
  constexpr std::array types{VK_OBJECT_TYPE_BUFFER,
                             VK_OBJECT_TYPE_BUFFER_VIEW,
                             VK_OBJECT_TYPE_IMAGE,
                             VK_OBJECT_TYPE_IMAGE_VIEW,
                             VK_OBJECT_TYPE_DEVICE_MEMORY,
                             VK_OBJECT_TYPE_SAMPLER,
                             VK_OBJECT_TYPE_PIPELINE,
                             VK_OBJECT_TYPE_SHADER_MODULE,
                             VK_OBJECT_TYPE_SHADER_EXT,
                             VK_OBJECT_TYPE_DESCRIPTOR_SET,
                             VK_OBJECT_TYPE_ACCELERATION_STRUCTURE_KHR};
  return std::ranges::contains(types, type);
}

struct CallFacts {
  std::vector<Rule> rules;
  bool is_work = false;
  bool is_of_rays = false;
  bool changes_uses = false;  // of the draws and dispatches after it
};

const CallFacts& facts_of(Call call) {
  static const auto table = [] {
    std::vector<CallFacts> all(call_count);
    for (size_t index = 0; index < call_count; ++index) {
      const auto one = static_cast<Call>(index);
      const std::string_view name = schema::info(one).arguments.name;
      std::ranges::copy_if(rules, std::back_inserter(all[index].rules),
                           [&](const Rule& rule) { return name.starts_with(rule.call); });
      all[index].is_work = is_draw(one) || is_dispatch(one);
      all[index].is_of_rays = traces_rays(one) || name.contains("AccelerationStructure");
      all[index].changes_uses = !all[index].is_work && !name.starts_with("vkCmdPushConstants") &&
                                (settings_set_by(one).empty() || affects_targets(one));
    }
    return all;
  }();
  return table[static_cast<size_t>(call)];
}

class Finder {
 public:
  Finder(const capture::Capture& capture, Resources resources, UseIndex& index)
      : catalog_(capture), resources_(std::move(resources)), index_(index), list_(catalog_.objects, index) {}

  Result<void> run() {
    const capture::Capture& capture = catalog_.objects.capture();
    TRY(capture.each_record(capture::Role::initial, [&](ByteView payload) -> Result<void> {
      arena_.reset();
      if (record::type_of(payload) == record::Type::call) catalog_.update_sets(TRY(call_in(payload, arena_)));
      return {};
    }));
    const std::vector<capture::StateMark> edges = TRY(capture.command_buffer_edges());
    auto edge = edges.begin();
    TRY(capture.each_step(EventId{1}, never, [&](const capture::Step& step) -> Result<void> {
      for (; edge != edges.end() && edge->after < step.id; ++edge) {
        state_.enter(edge->reason);
        last_work_.reset();
      }
      list_.sources.clear();
      TRY(take(step));
      std::ranges::sort(list_.sources);
      list_.sources.erase(std::ranges::unique(list_.sources).begin(), list_.sources.end());
      index_.add_event(step.id, list_.sources);
      return {};
    }));
    return catalog_.objects.check();
  }

 private:
  Result<void> take(const capture::Step& step) {
    if (step.payload.empty()) return {};
    if (record::type_of(step.payload) == record::Type::host_write) {
      const auto write = TRY(record::read<record::HostWrite>(step.payload));
      const How how = write.found ? How::initial_contents : How::host_write;
      for (const ObjectId id : resources_.written_by(write, step.id))
        list_.add({.resource = stored_id(id), .how = how, .access = Access::write});
    } else if (record::type_of(step.payload) == record::Type::host_texels) {
      list_.add(TRY(record::read<record::HostTexels>(step.payload)).image, How::host_write, Access::write);
    } else if (record::type_of(step.payload) == record::Type::call) {
      arena_.reset();
      take(TRY(call_in(step.payload, arena_)), step.id);
    }
    return {};
  }

  void take(CallRef call, EventId event) {
    const CallFacts& facts = facts_of(call.call());
    if (facts.is_work) add_work(call);
    if (facts.changes_uses) follow(call, event);
    if (facts.is_of_rays) add_ray_inputs(call);
    if (created_member(call.call()) != nullptr) return;
    each_handle(call, [this, &facts](std::string_view member, VkObjectType type, ObjectId id) {
      const auto rule =
          std::ranges::find_if(facts.rules, [&](const Rule& one) { return member.starts_with(one.member); });
      // A pushed write has a set too, which is ignored.
      if (rule != facts.rules.end() && (type != VK_OBJECT_TYPE_DESCRIPTOR_SET || rule->how == How::descriptor_update)) {
        list_.add(id, rule->how, rule->access);
      } else if (!is_used_by_draws(type)) {
        list_.add(id, How::argument, Access::none);
      }
    });
  }

  void follow(CallRef call, EventId event) {
    last_work_.reset();
    if (ends_pass(call.call()) || begins_subpass(call.call())) add_resolves(state_.execution(), list_);
    state_.apply(call, event);
    if ((begins_pass(call.call()) && !resumes_pass(call)) || begins_subpass(call.call()))
      add_loads(state_.execution(), list_);

    if (const auto* clear = call.as<args::vkCmdClearAttachments>()) {
      add_clears(state_.execution(), *clear, list_);
      add_predicate();
    } else if (const auto* update = call.as<args::vkUpdateDescriptorSets>()) {
      catalog_.update_sets(call);
      descriptors_.updated(*update, event);
    } else if (const auto* present = call.as<args::vkQueuePresentKHR>()) {
      const VkPresentInfoKHR& info = *present->pPresentInfo;
      for (uint32_t index = 0; index < info.swapchainCount; ++index) {
        list_.add(resources_.swapchain_image(id_in(info.pSwapchains[index]), info.pImageIndices[index]), How::present,
                  Access::read);
      }
    }
  }

  void add_predicate() {
    if (state_.condition()) list_.add(id_in(state_.condition()->buffer), How::predicate, Access::read);
  }

  void add_work(CallRef work) {
    if (std::exchange(last_work_, work.call()) == work.call()) {
      list_.sources = work_sources_;
      return;
    }
    add_predicate();
    const BindPoint& point = state_.point_of(work.call());
    if (const Program* program = state_.program_at(point)) {
      add_program(*program);
      descriptors_.add(state_, point, *program);
      if (is_draw(work.call())) add_draw(work, *program);
    }
    work_sources_ = list_.sources;
  }

  void add_program(const Program& program) {
    list_.add(program.pipeline, How::pipeline, Access::read);
    for (const ObjectId library : program.libraries) list_.add(library, How::pipeline, Access::read);
    for (const Stage& stage : program.stages) {
      if (program.pipeline == ObjectId::none || stage.object != stage.creator)
        list_.add(stage.object, How::shader, Access::read);
    }
    if (const spirv::Access access = program.through_addresses; access.any())
      add_buffers(0, access_of(access.reads, access.writes));
    if (program.traces_rays) add_structures();
  }

  void add_draw(CallRef draw, const Program& program) {
    const Bindings& bindings = state_.bindings();
    add_targets(state_, program, list_);
    if (const VertexInput* input = state_.vertex_input(program)) {
      for (const VkVertexInputAttributeDescription& attribute : input->attributes) {
        if (const auto bound = bindings.vertex_buffers.find(attribute.binding); bound != bindings.vertex_buffers.end())
          list_.add(bound->second.id, How::vertex, Access::read, attribute.binding);
      }
    }
    if (bindings.index_buffer && draw.name().contains("Indexed"))
      list_.add(bindings.index_buffer->id, How::index, Access::read);
    if (!bindings.feeds_back) return;
    for (const auto& [binding, buffer] : bindings.feedback_buffers)
      list_.add(buffer.id, How::feedback, Access::write, binding);
  }

  // What the commands of ray tracing reach by address.
  void add_ray_inputs(CallRef call) {
    const std::string_view name = call.name();
    if (traces_rays(call.call())) add_buffers(VK_BUFFER_USAGE_2_SHADER_BINDING_TABLE_BIT_KHR, Access::read);
    if (name.contains("Indirect")) add_buffers(VK_BUFFER_USAGE_2_INDIRECT_BUFFER_BIT, Access::read);
    if (name.starts_with("vkCmdCopyMemoryToAcceleration")) add_buffers(0, Access::read);
    if (name.starts_with("vkCmdCopyAccelerationStructureToMemory")) add_buffers(0, Access::write);
    if (!name.starts_with("vkCmdBuildAcceleration")) return;
    add_buffers(VK_BUFFER_USAGE_2_ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_BIT_KHR, Access::read);
    add_buffers(VK_BUFFER_USAGE_2_STORAGE_BUFFER_BIT, Access::read_write);  // as scratch space
    add_structures();
  }

  // An address may lead to any buffer that has one, and that was made for the purpose.
  void add_buffers(VkBufferUsageFlags2 usage, Access access) {
    usage |= VK_BUFFER_USAGE_2_SHADER_DEVICE_ADDRESS_BIT;
    const auto [entry, added] = address_sources_.try_emplace({usage, access});
    if (added) {
      entry->second = index_.add_source();
      for (const Resources::Placed& placed : resources_.buffers()) {
        const auto* buffer = catalog_.objects.find<Buffer>(placed.id);
        if (buffer != nullptr && (buffer->usage & usage) == usage) add_addressed(entry->second, placed, access);
      }
    }
    list_.sources.push_back(entry->second);
  }

  // Instances name them by address, and so may a shader.
  void add_structures() {
    if (!structure_source_) {
      structure_source_ = index_.add_source();
      for (const Resources::Placed& placed : resources_.structures())
        add_addressed(*structure_source_, placed, Access::read);
    }
    list_.sources.push_back(*structure_source_);
  }

  void add_addressed(UseIndex::SourceId source, const Resources::Placed& placed, Access access) {
    index_.add_lease(source, {stored_id(placed.id), How::address, access, true}, placed.created, placed.destroyed);
  }

  Catalog catalog_;
  Resources resources_;
  UseIndex& index_;
  UseList list_;
  BoundState state_{catalog_};
  DescriptorUses descriptors_{catalog_, index_, list_};
  Arena arena_;
  std::map<std::pair<VkBufferUsageFlags2, Access>, UseIndex::SourceId> address_sources_;
  std::optional<UseIndex::SourceId> structure_source_;
  // While nothing has changed since, another such call has the same sources.
  std::optional<Call> last_work_;
  std::vector<UseIndex::SourceId> work_sources_;
};

}  // namespace

Result<UseIndex> find_uses(const capture::Capture& capture) {
  if (TRY(webgpu::is_webgpu(capture))) return find_webgpu_uses(capture);
  UseIndex index;
  TRY(Finder(capture, TRY(Resources::load(capture)), index).run());
  return index;
}

}  // namespace gpuwhy::analysis
