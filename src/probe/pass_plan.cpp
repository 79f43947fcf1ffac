#include "probe/pass_plan.h"

#include "analysis/settings.h"
#include "analysis/work_state.h"
#include "replay/pass_pieces.h"

namespace gpuwhy::probe {
namespace {

using namespace vulkan;
using capture::EventId;

constexpr std::array target_aspects{VK_IMAGE_ASPECT_COLOR_BIT, VK_IMAGE_ASPECT_DEPTH_BIT, VK_IMAGE_ASPECT_STENCIL_BIT};

enum class Role : uint8_t { none, draw, program, state, pass };

Role role_of(Call call) {
  static const auto table = [] {
    std::array<Role, call_count> all{};
    for (size_t index = 0; index < call_count; ++index) {
      const auto one = static_cast<Call>(index);
      if (is_draw(one)) all[index] = Role::draw;
      if (one == Call::vkCmdBindPipeline || one == Call::vkCmdBindShadersEXT) all[index] = Role::program;
      if (!analysis::settings_set_by(one).empty() || one == Call::vkCmdSetRenderingAttachmentLocations ||
          one == Call::vkCmdBeginConditionalRenderingEXT || one == Call::vkCmdEndConditionalRenderingEXT) {
        all[index] = Role::state;
      }
      if (begins_pass(one) || begins_subpass(one) || ends_pass(one) || one == Call::vkCmdClearAttachments)
        all[index] = Role::pass;
    }
    return all;
  }();
  return table[static_cast<size_t>(call)];
}

class Planner {
 public:
  explicit Planner(analysis::Catalog& catalog) : state(catalog), programs_(catalog.programs) {}

  Result<void> step(const capture::Step& step) {
    if (!step.batch || step.payload.empty()) return {};
    const ByteView bytes = TRY(record::read<record::EncodedCall>(step.payload)).bytes;
    const std::optional<Call> kind = peek_call(bytes);
    const Role role = kind ? role_of(*kind) : Role::none;
    event_ = step.id;
    if (role == Role::draw) add_draw();
    if (role == Role::none || role == Role::draw) return {};
    ++run_;
    if (role == Role::state && is_repeat(*kind, bytes)) return {};
    if (role != Role::program) setups_.clear();
    setup_.reset();
    arena_.reset();
    follow(TRY(analysis::call_in(step.payload, arena_)));
    return {};
  }

  analysis::BoundState state;
  PassPlan plan;

 private:
  [[nodiscard]] const OpenPass* pass() const { return state.execution().pass(); }

  // Many programs set the same viewport and scissor before each draw.
  bool is_repeat(Call call, ByteView bytes) {
    const std::span<const size_t> settings = analysis::settings_set_by(call);
    bool repeats = !settings.empty();
    for (const size_t setting : settings) {
      repeats &= std::ranges::equal(last_set_[setting], bytes);
      last_set_[setting].assign(bytes.begin(), bytes.end());
    }
    return repeats;
  }

  void follow(CallRef call) {
    if (pass() != nullptr && !pass()->suspending && (ends_pass(call.call()) || begins_subpass(call.call())))
      add_resolves();
    state.apply(call, event_);
    if (pass() == nullptr) return;
    if ((begins_pass(call.call()) && !resumes_pass(call)) || begins_subpass(call.call())) add_loads();
    if (const auto* clear = call.as<args::vkCmdClearAttachments>()) add_clears(*clear);
  }

  void add_draw() {
    if (setup_ == nullptr) {
      const analysis::Program* program = state.program_at(state.point_of(Call::vkCmdDraw));
      if (pass() == nullptr || program == nullptr) return;
      std::shared_ptr<const DrawSetup>& known = setups_[program];
      if (known == nullptr) known = std::make_shared<DrawSetup>(DrawSetup::of(state, *program, programs_));
      setup_ = known;
    }
    plan.draws.push_back({event_, setup_, run_});
  }

  // An attachment is loaded by the first subpass that uses it, for each view apart.
  void add_loads() {
    const auto earlier = std::span(pass()->layout.subpasses).first(pass()->subpass);
    for (uint32_t index = 0; index < pass()->layout.attachments.size(); ++index) {
      PassShape shape = shape_of(*pass());
      bool first_use = replay::uses_attachment(pass()->current(), index);
      for (const Subpass& subpass : earlier) {
        if (!replay::uses_attachment(subpass, index) && !std::ranges::contains(subpass.resolves, index)) continue;
        shape.view_mask &= ~subpass.view_mask;
        first_use &= shape.view_mask != 0;
      }
      const Attachment& attachment = pass()->layout.attachments[index];
      for (const VkImageAspectFlagBits aspect : target_aspects) {
        const VkAttachmentLoadOp load =
            aspect == VK_IMAGE_ASPECT_STENCIL_BIT ? attachment.stencil_load : attachment.load;
        const bool clears = load == VK_ATTACHMENT_LOAD_OP_CLEAR;
        const std::optional<DrawTarget> target = target_of(state.execution(), index, aspect);
        if (first_use && target && (clears || load == VK_ATTACHMENT_LOAD_OP_DONT_CARE))
          plan.writes.push_back({event_, clears ? PassWrite::Kind::clear : PassWrite::Kind::dont_care, *target, shape});
      }
    }
  }

  void add_resolves() {
    const Subpass& subpass = pass()->current();
    for (size_t index = 0; index < subpass.resolves.size(); ++index) {
      for (const VkImageAspectFlagBits aspect : target_aspects) {
        const uint32_t from = index < subpass.colors.size()         ? subpass.colors[index]
                              : aspect == VK_IMAGE_ASPECT_DEPTH_BIT ? subpass.depth
                                                                    : subpass.stencil;
        const std::optional<DrawTarget> source = target_of(state.execution(), from, aspect);
        const std::optional<DrawTarget> target = target_of(state.execution(), subpass.resolves[index], aspect);
        if (source && target)
          plan.writes.push_back({event_, PassWrite::Kind::resolve, *target, shape_of(*pass()), source});
      }
    }
  }

  void add_clears(const args::vkCmdClearAttachments& clear) {
    const Subpass& subpass = pass()->current();
    for (const VkClearAttachment& one : items(clear.pAttachments, clear.attachmentCount)) {
      for (const VkImageAspectFlagBits aspect : target_aspects) {
        const uint32_t attachment = aspect == VK_IMAGE_ASPECT_DEPTH_BIT           ? subpass.depth
                                    : aspect == VK_IMAGE_ASPECT_STENCIL_BIT       ? subpass.stencil
                                    : one.colorAttachment < subpass.colors.size() ? subpass.colors[one.colorAttachment]
                                                                                  : VK_ATTACHMENT_UNUSED;
        const std::optional<DrawTarget> target = target_of(state.execution(), attachment, aspect);
        if (!target || (one.aspectMask & aspect) == 0) continue;
        for (const VkClearRect& rect : items(clear.pRects, clear.rectCount)) {
          plan.writes.push_back({event_,
                                 PassWrite::Kind::clear,
                                 *target,
                                 {rect.rect, rect.layerCount, subpass.view_mask},
                                 std::nullopt,
                                 state.condition().has_value()});
          plan.writes.back().target.first_layer += rect.baseArrayLayer;
        }
      }
    }
  }

  analysis::Programs& programs_;
  EventId event_{};
  uint32_t run_ = 0;
  Arena arena_;
  std::shared_ptr<const DrawSetup> setup_;
  std::unordered_map<const analysis::Program*, std::shared_ptr<const DrawSetup>> setups_;  // with the present state
  std::unordered_map<size_t, Bytes> last_set_;                                             // the command, by setting
};

}  // namespace

Result<PassPlan> PassPlan::read(analysis::Catalog& catalog, EventId first, EventId last) {
  const capture::Capture& capture = catalog.objects.capture();
  Planner planner(catalog);
  TRY(analysis::follow_commands(capture, first, planner.state));
  TRY(capture.each_step(first, last, [&](const capture::Step& step) { return planner.step(step); }));
  TRY(catalog.objects.check());
  return std::move(planner.plan);
}

}  // namespace gpuwhy::probe
