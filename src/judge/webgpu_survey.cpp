// The survey of a WebGPU capture. Its textures and buffers are described as Vulkan's, so that the same flow and rules
// serve.

#include "analysis/webgpu_uses.h"
#include "base/text.h"
#include "judge/bind_watcher.h"
#include "judge/findings.h"
#include "judge/pass_watcher.h"

namespace gpuwhy::judge {
namespace {

using capture::Kind;
using vulkan::Call;
using webgpu::at;
using webgpu::Step;
using webgpu::Usage;
using webgpu::whole_in;

constexpr auto counterparts =
    std::to_array<std::pair<std::string_view, Call>>({{"setPipeline", Call::vkCmdBindPipeline},
                                                      {"setBindGroup", Call::vkCmdBindDescriptorSets},
                                                      {"setVertexBuffer", Call::vkCmdBindVertexBuffers},
                                                      {"setIndexBuffer", Call::vkCmdBindIndexBuffer},
                                                      {"setViewport", Call::vkCmdSetViewport},
                                                      {"setScissorRect", Call::vkCmdSetScissor},
                                                      {"setBlendConstant", Call::vkCmdSetBlendConstants},
                                                      {"setStencilReference", Call::vkCmdSetStencilReference}});

constexpr auto terms = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"The validation layer raised", "The browser raised"},
    {" while capturing: ", ": "},
    {"as a driver may do anything after invalid use", "as the browser drops all work that depends on it"},
    {"whose contents are undefined", "whose contents are gone"},
    {"Some GPUs keep them, and others give garbage.", "WebGPU gives zeros for them."},
    {", or to DONT_CARE if the draws cover it", ""},
    {"load operation to DONT_CARE", "loadOp to \"clear\""},
    {"load operation to CLEAR", "loadOp to \"clear\""},
    {"store operation to STORE", "storeOp to \"store\""},
    {"store operation to DONT_CARE", "storeOp to \"discard\""},
    {"store operation DONT_CARE", "storeOp \"discard\""},
    {"clear the image", "clear the texture"},
    {"pipeline and images", "pipeline and textures"},
    {", or suspend and resume it across the command buffers", ""},
    {", or write a mapped buffer in place", ""},
    {"or on another thread, keep them, and use a pipeline cache", "or with the Async calls, and keep them"},
    {"with LESS_OR_EQUAL", "with less-equal"},
    {"with GREATER_OR_EQUAL", "with greater-equal"},
    {" LESS ", " less "},
    {" GREATER ", " greater "},
    {" LESS.", " less."},
    {" GREATER.", " greater."},
});

class WebSurveyor {
 public:
  WebSurveyor(Survey& survey, webgpu::Objects& objects) : survey_(survey), objects_(objects) {}

  void take(const Step& step) {
    const capture::Event& event = step.event;
    if (event.kind == Kind::submit) {
      ++batch_;
      survey_.flow.let_host_look();
    }
    if (event.name == "finish") ++command_buffer_;
    if (event.kind == Kind::pass) begin_pass(step);
    if (pass_ && event.kind == Kind::state) set(step);
    if (pass_ && webgpu::is_work(event)) work(step);
    if (pass_ && event.name == "end") end_pass(event.id);
    if (!pass_ && (event.kind == Kind::copy || event.kind == Kind::clear) && !step.accesses.empty()) transfer(step);
    if (frame_ >= survey_.frames.size() || survey_.frames[frame_].last_event != event.id) return;
    if (const auto shown = survey_.frames[frame_].image; shown && !pass_) {
      add_work(Work::Type::present, event.id).has_side_effects = true;
      const Part part = part_of(objects_.view(*shown));
      accesses_.read(part.resource, part.ranges, How::present, event.id);
    }
    frame_ += frame_ + 1 < survey_.frames.size() ? 1 : 0;
  }

  void finish() {
    if (pass_) end_pass(survey_.works.back().last);
    accesses_.finish();
  }

 private:
  ObjectId described(capture::ObjectId id) {
    vulkan::Graph& graph = survey_.catalog.objects.graph();
    const ObjectId own = analysis::vulkan_id(id);
    if (graph.find(own) != nullptr) return own;
    const webgpu::Object& object = objects_[id];
    const uint64_t usage = whole_in(at(object.descriptor(), "usage"));
    if (object.type == "buffer") {
      constexpr uint64_t storage = 0x80;
      const VkBufferCreateInfo info{.size = objects_.bytes_of(id).end,
                                    .usage = (usage & storage) != 0 ? VkFlags{VK_BUFFER_USAGE_STORAGE_BUFFER_BIT} : 0U};
      auto handle = vulkan::handle_from<VkBuffer>(std::to_underlying(own));
      vulkan::args::vkCreateBuffer call{.pCreateInfo = &info, .pBuffer = &handle};
      graph.create(call);
    } else if (object.is_texture()) {
      constexpr uint64_t storage_or_attachment = 0x18;
      const webgpu::Texture texture(object);
      const VkImageCreateInfo info{
          .imageType = texture.is_3d ? VK_IMAGE_TYPE_3D : VK_IMAGE_TYPE_2D,
          .format = texture.vulkan,
          .extent = {texture.size[0], texture.size[1], texture.is_3d ? texture.size[2] : 1},
          .mipLevels = texture.mips,
          .arrayLayers = texture.layers(),
          .samples = static_cast<VkSampleCountFlagBits>(texture.samples),
          .usage = (usage & storage_or_attachment) != 0 ? VkFlags{VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT} : 0U};
      auto handle = vulkan::handle_from<VkImage>(std::to_underlying(own));
      vulkan::args::vkCreateImage call{.pCreateInfo = &info, .pImage = &handle};
      graph.create(call);
      if (auto* image = graph.find<vulkan::Image>(own); image != nullptr && texture.is_canvas) image->swapchain = own;
    }
    return own;
  }

  Part part_of(const webgpu::View& view) {
    return accesses_.image_part(described(view.texture), {view.aspects, view.mip, view.mips, view.layer, view.layers});
  }

  Part part_of(const webgpu::Access& access) {
    if (access.view.texture != webgpu::no_object) return part_of(access.view);
    return accesses_.buffer_part(described(access.resource), access.bytes.begin, access.bytes.size());
  }

  Work& add_work(Work::Type type, EventId event) {
    joined_for_.reset();
    return survey_.works.emplace_back(Work{.type = type,
                                           .first = event,
                                           .last = event,
                                           .frame = frame_,
                                           .command_buffer = command_buffer_,
                                           .batch = batch_});
  }

  void use(const Step& step) {
    for (const bool writing : {false, true}) {
      for (const webgpu::Access& access : step.accesses) {
        if (access.usage == Usage::target || !(writing ? access.writes : access.reads)) continue;
        const Part part = part_of(access);
        const How how = analysis::how_for(access.usage);
        if (writing) accesses_.write(part.resource, part.ranges, how, step.event.id, access.whole, part.bytes);
        if (!writing) accesses_.read(part.resource, part.ranges, how, step.event.id);
      }
    }
  }

  void transfer(const Step& step) {
    const webgpu::Access& to = step.accesses.back();
    const Work::Type type = to.usage == Usage::upload  ? Work::Type::upload
                            : to.usage == Usage::clear ? Work::Type::clear
                                                       : Work::Type::copy;
    if (joined_for_ != to.resource || survey_.works.back().type != type) add_work(type, step.event.id);
    joined_for_ = to.resource;
    survey_.works.back().last = step.event.id;
    ++survey_.works.back().commands;
    use(step);
    if (type != Work::Type::upload || step.event.name == "resolveQuerySet") return;
    // WebGPU Inspector does not keep the size of a write.
    const uint64_t bytes = whole_in(at(*to.data, "cut_from"), whole_in(at(*to.data, "bytes")));
    survey_.uploads.push_back(
        {step.event.id, frame_, analysis::vulkan_id(to.resource), bytes, step.event.name == "unmap"});
  }

  void begin_pass(const Step& step) {
    if (pass_) end_pass(survey_.works.back().last);
    Work& work =
        add_work(step.event.name == "beginRenderPass" ? Work::Type::render : Work::Type::compute, step.event.id);
    work.subpasses = 1;
    work.has_side_effects = at(step.arguments, "occlusionQuerySet").is_object();
    pass_.emplace(survey_, accesses_, lapses_, state_);
    lapses_.begin(survey_.works.size() - 1);
    unused_pipeline_.reset();
    for (const webgpu::Attachment& one : step.pass.attachments) {
      Part part = part_of(one.view);
      if (part.ranges.empty()) continue;
      const webgpu::Texture texture(objects_[one.view.texture]);
      work.area.extent = {texture.extent_at(one.view.mip)[0], texture.extent_at(one.view.mip)[1]};
      const bool is_resolve = one.slot == "resolve";
      const auto resolves_it = [&](const webgpu::Attachment& to) {
        return to.slot == "resolve" && one.slot == "color" && to.number == one.number;
      };
      Target& made = work.targets.emplace_back(
          Target{.resource = part.resource,
                 .attachment = one.number,
                 .aspect = static_cast<VkImageAspectFlagBits>(one.view.aspects),
                 .ranges = std::move(part.ranges),
                 .load = is_resolve   ? VK_ATTACHMENT_LOAD_OP_DONT_CARE
                         : one.clears ? VK_ATTACHMENT_LOAD_OP_CLEAR
                                      : VK_ATTACHMENT_LOAD_OP_LOAD,
                 .store = one.discards ? VK_ATTACHMENT_STORE_OP_DONT_CARE : VK_ATTACHMENT_STORE_OP_STORE,
                 .whole = !texture.is_3d,
                 .bytes = part.bytes});
      made.resolved_to = is_resolve;
      made.consumed = made.resolved_from = std::ranges::any_of(step.pass.attachments, resolves_it);
      if (one.slot == "depth" && one.clears)
        made.uniform_depth = webgpu::real_in(at(at(step.arguments, "depthStencilAttachment"), "depthClearValue"));
    }
  }

  void end_pass(EventId last) {
    survey_.works.back().last = last;
    binds_.end_pass();
    pass_->end();
    pass_.reset();
    lapses_.begin(none);
  }

  // A bundle is encoded once, so what it repeats costs the page nothing.
  void set(const Step& step) {
    const auto* known = std::ranges::find(counterparts, step.event.name, [](const auto& one) { return one.first; });
    if (known == counterparts.end() || step.arguments.contains("bundle")) return;
    ObjectId named{};
    for (const Json& argument : step.arguments)
      named = named != ObjectId::none ? named : analysis::vulkan_id(webgpu::id_in(argument));
    if (step.repeats)
      return lapses_.add(named != ObjectId::none ? Lapse::Kind::same_bind : Lapse::Kind::same_state, known->second,
                         step.event.id, named);
    if (known->second != Call::vkCmdBindDescriptorSets) binds_.end_run();
    if (known->second != Call::vkCmdBindPipeline) return;
    if (const auto unused = std::exchange(unused_pipeline_, std::pair(step.event.id, named)))
      lapses_.add(Lapse::Kind::unused_pipeline, known->second, unused->first, unused->second);
  }

  // Gives whether the order of draws matters.
  bool use_targets(const Step& step, ObjectId pipeline) {
    const bool blends = std::ranges::any_of(step.accesses, [](const webgpu::Access& one) {
      return one.usage == Usage::target && one.reads && one.view.aspects != VK_IMAGE_ASPECT_DEPTH_BIT;
    });
    for (const webgpu::Access& access : step.accesses) {
      const Part part = access.usage == Usage::target ? part_of(access) : Part{};
      for (Target& target : survey_.works.back().targets) {
        if (target.resource != part.resource || target.ranges != part.ranges) continue;
        if (target.aspect == VK_IMAGE_ASPECT_DEPTH_BIT) {
          std::string compare(webgpu::text_in(
              at(at(objects_[analysis::stored_id(pipeline)].descriptor(), "depthStencil"), "depthCompare"), "always"));
          for (char& letter : compare) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
          pass_->test_depth({Call::vkCmdDraw, step.event.id, pipeline, compare, access.writes, blends}, target);
          continue;
        }
        if (access.reads && !target.drawn && !target.needs_old) target.needs_old = step.event.id;
        target.consumed |= access.reads && !target.is_color();
        target.drawn |= access.writes;
      }
    }
    return blends;
  }

  void work(const Step& step) {
    const ObjectId pipeline = analysis::vulkan_id(step.pass.bound.pipeline);
    ++survey_.works.back().commands;
    survey_.works.back().pipeline = pipeline;
    unused_pipeline_.reset();
    use(step);
    if (step.event.kind != Kind::draw) return;
    const bool blends = use_targets(step, pipeline);
    if (step.arguments.contains("bundle") || step.event.name.ends_with("Indirect")) return binds_.end_run();
    uint64_t textures = 0;
    for (const webgpu::Access& access : step.accesses)
      textures = 31 * textures + std::to_underlying(access.view.texture);
    const auto number = [&](std::string_view key, uint32_t usual = 0) {
      return static_cast<uint32_t>(whole_in(at(step.arguments, key), usual));
    };
    vulkan::args::vkCmdDrawIndexed draw{.indexCount = number("indexCount", number("vertexCount")),
                                        .instanceCount = number("instanceCount", 1),
                                        .firstIndex = number("firstIndex", number("firstVertex")),
                                        .vertexOffset = static_cast<int32_t>(number("baseVertex"))};
    programs_[pipeline].pipeline = pipeline;
    binds_.draw(draw, programs_[pipeline], textures, blends, step.event.id);
  }

  Survey& survey_;
  webgpu::Objects& objects_;
  analysis::BoundState state_{survey_.catalog};  // stays empty
  Accesses accesses_{survey_};
  LapseList lapses_{survey_};
  BindWatcher binds_{survey_, lapses_, state_};
  std::optional<PassWatcher> pass_;
  std::map<ObjectId, analysis::Program> programs_;
  std::optional<std::pair<EventId, ObjectId>> unused_pipeline_;
  std::optional<capture::ObjectId> joined_for_;
  size_t frame_ = 0;
  int64_t batch_ = 0;
  uint32_t command_buffer_ = 0;
};

}  // namespace

Result<void> survey_webgpu(Survey& survey) {
  webgpu::Recording recording = TRY(webgpu::Recording::open(survey.capture));
  WebSurveyor surveyor(survey, recording.objects);
  TRY(walk(recording, recording.last(), [&](const Step& step) -> Result<void> {
    surveyor.take(step);
    return {};
  }));
  surveyor.finish();
  return {};
}

void use_webgpu_terms(Finding& finding) {
  for (std::string* text : {&finding.why, &finding.fix}) {
    for (const auto& [vulkans, own] : terms) *text = replaced(*text, vulkans, own);
    for (const auto& [method, call] : counterparts)
      *text = replaced(*text, vulkan::schema::info(call).arguments.name, method);
  }
}

}  // namespace gpuwhy::judge
