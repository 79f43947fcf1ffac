#include "analysis/draw_state.h"

#include "analysis/settings.h"
#include "analysis/shader_inputs.h"
#include "analysis/work_state.h"

namespace gpuwhy::analysis {
namespace {

using namespace vulkan;

// The parts of the answer that only a draw has.
class DrawReport {
 public:
  DrawReport(Catalog& catalog, const BoundState& state, const Program& program, Json& answer)
      : catalog_(catalog), state_(state), bindings_(state.bindings()), program_(program), answer_(answer) {}

  void add(CallRef draw) {
    add_pass();
    add_settings();
    add_vertex_buffers();
    if (draw.name().contains("Indexed")) add_index_buffer();
    if (!bindings_.feeds_back) return;
    for (const auto& [binding, buffer] : bindings_.feedback_buffers) {
      Json json{{"binding", binding}};
      json.update(json_of(buffer));
      answer_["feedback_buffers"].push_back(std::move(json));
    }
  }

 private:
  void problem(const std::string& text) { answer_["problems"].push_back(text); }

  Json json_of(const BoundBuffer& bound) {
    const auto* buffer = catalog_.objects.find<Buffer>(bound.id);
    return {{"resource", catalog_.objects.reference(bound.id)},
            {"offset", bound.offset},
            {"size", buffer != nullptr ? buffer->range(bound.offset, bound.size).size() : 0}};
  }

  void add_pass() {
    const OpenPass* pass = state_.execution().pass();
    if (pass == nullptr) return problem("the draw is outside any pass");
    const auto& [corner, size] = pass->area;
    Json json{{"area", {{"x", corner.x}, {"y", corner.y}, {"width", size.width}, {"height", size.height}}},
              {"layers", pass->layers},
              {"subpass", pass->subpass},
              {"view_mask", pass->current().view_mask}};
    for (const uint32_t location : state_.locations())
      json["locations"].push_back(location != VK_ATTACHMENT_UNUSED ? Json(location) : Json());
    answer_["pass"] = std::move(json);
  }

  // Which of the things that settings need hold for this draw.
  [[nodiscard]] std::map<std::string_view, bool> facts() const {
    const Execution& execution = state_.execution();
    const Subpass subpass = execution.pass() != nullptr ? execution.pass()->current() : Subpass{};
    const bool fragments = !is_on(state_.setting(program_, setting_index("rasterizer_discard")));
    const auto attached = [&](uint32_t attachment, VkImageAspectFlags aspect) {
      return fragments && (execution.attached(attachment).range.aspectMask & aspect) != 0;
    };
    return {{"", true},
            {"vertices", program_.has_stage(VK_SHADER_STAGE_VERTEX_BIT)},
            {"tessellation", program_.has_stage(VK_SHADER_STAGE_TESSELLATION_EVALUATION_BIT)},
            {"fragments", fragments},
            {"depth", attached(subpass.depth, VK_IMAGE_ASPECT_DEPTH_BIT)},
            {"stencil", attached(subpass.stencil, VK_IMAGE_ASPECT_STENCIL_BIT)},
            {"color", std::ranges::any_of(subpass.colors, [&](uint32_t one) { return attached(one, ~0U); })}};
  }

  // The last event from `set_at` on that changed the setting, as binding a pipeline in which it is static does.
  EventId last_change(size_t index, EventId set_at) {
    EventId last = set_at;
    for (const auto& [id, bound_at] : bindings_.pipelines) {
      if (bound_at < last) continue;
      const Program& other = catalog_.programs.pipeline(id);
      if (index < other.settings.size() && other.settings[index].overwrites) last = bound_at;
    }
    return last;
  }

  // Null where it is undefined.
  Json dynamic_value(size_t index) {
    const Setting& setting = settings()[index];
    const auto set = bindings_.settings.find(index);
    const EventId event = set != bindings_.settings.end() ? set->second.event : never;
    const EventId undone = last_change(index, event);
    if (event != never && undone == event) {
      answer_["dynamic"][setting.name] = event;
      return set->second.value;
    }
    if (setting.optional) return nullptr;
    answer_["dynamic"][setting.name] = nullptr;
    if (event == never) {
      problem(std::format("{} is dynamic, but this command buffer has not set it", setting.name));
    } else {
      problem(std::format("{} is undefined: event {} set it, but event {} then bound a pipeline that has its own",
                          setting.name, std::to_underlying(event), std::to_underlying(undone)));
    }
    return nullptr;
  }

  void add_settings() {
    std::map<std::string_view, bool> holds = facts();
    const OpenPass* pass = state_.execution().pass();
    for (size_t index = 0; index < program_.settings.size(); ++index) {
      const Setting& setting = settings()[index];
      const StaticSetting& own = program_.settings[index];
      if (!holds[setting.needs]) continue;
      Json value = own.dynamic ? dynamic_value(index) : own.value;
      if (value.is_null() && (!own.dynamic || setting.optional)) continue;
      // Commands may have set more than this draw has.
      size_t count = own.count.value_or(UINT32_MAX);
      if (pass != nullptr && setting.holder() == "pColorBlendState" && setting.dynamic.argument.contains('*'))
        count = pass->current().colors.size();
      if (value.is_array() && value.size() > count) value.erase(value.begin() + count, value.end());
      holds[setting.name] = is_on(value);
      answer_["settings"][setting.name] = std::move(value);
    }
  }

  [[nodiscard]] std::string input_name(uint32_t location) const {
    const Stage& first = program_.stages.front();
    if (!*first.interface) return "";
    const std::vector<spirv::Varying>& inputs = (*first.interface)->inputs;
    const auto found = std::ranges::find(inputs, location, &spirv::Varying::location);
    return found != inputs.end() ? found->name : "";
  }

  void add_vertex_buffers() {
    const VertexInput* input = state_.vertex_input(program_);
    if (input == nullptr) {
      if (program_.has_stage(VK_SHADER_STAGE_VERTEX_BIT))
        problem("the vertex layout is dynamic, but this command buffer has not set it");
      return;
    }
    std::map<uint32_t, Json> attributes;  // by binding
    for (const VkVertexInputAttributeDescription& one : input->attributes) {
      attributes[one.binding].push_back({{"location", one.location},
                                         {"name", input_name(one.location)},
                                         {"format", enumerator("VkFormat", one.format)},
                                         {"offset", one.offset}});
    }
    for (const auto& [number, binding] : input->bindings) {
      if (!attributes.contains(number)) continue;
      const auto bound = bindings_.vertex_buffers.find(number);
      if (bound == bindings_.vertex_buffers.end())
        problem(std::format("no vertex buffer is bound to binding {}", number));
      Json json{{"binding", number}};
      json.update(json_of(bound != bindings_.vertex_buffers.end() ? bound->second : BoundBuffer{}));
      json.update({{"stride", stride_of(number, binding)},
                   {"rate", binding.per_instance ? "instance" : "vertex"},
                   {"divisor", binding.divisor},
                   {"attributes", std::move(attributes[number])}});
      answer_["vertex_buffers"].push_back(std::move(json));
    }
  }

  Json stride_of(uint32_t number, const VertexInput::Binding& binding) {
    if (program_.vertex_input && !program_.dynamic_strides) return binding.stride;
    if (const auto set = bindings_.strides.find(number); set != bindings_.strides.end()) return set->second;
    problem(std::format("the stride of binding {} is dynamic, but this command buffer has not set it", number));
    return nullptr;
  }

  void add_index_buffer() {
    if (!bindings_.index_buffer) return problem("no index buffer is bound");
    Json json = json_of(*bindings_.index_buffer);
    json["type"] = enumerator("VkIndexType", bindings_.index_type);
    answer_["index_buffer"] = std::move(json);
  }

  Catalog& catalog_;
  const BoundState& state_;
  const Bindings& bindings_;
  const Program& program_;
  Json& answer_;
};

Json empty_answer() {
  Json answer{{"command_buffer", nullptr}, {"pipeline", nullptr}};
  for (const char* list : {"libraries", "shaders", "vertex_buffers", "feedback_buffers", "sets", "descriptors",
                           "push_constants", "problems", "missing"}) {
    answer[list] = Json::array();
  }
  for (const char* nothing : {"pass", "index_buffer", "predicate"}) answer[nothing] = nullptr;
  for (const char* table : {"settings", "dynamic"}) answer[table] = Json::object();
  return answer;
}

}  // namespace

Result<Json> draw_state(const capture::Capture& capture, const StateQuestion& question) {
  Catalog catalog(capture);
  Objects& objects = catalog.objects;
  BoundState state(catalog);
  Json answer = empty_answer();
  answer["command_buffer"] = objects.reference(TRY(follow_commands(capture, question.event, state)));
  if (const auto& condition = state.condition()) {
    answer["predicate"] = {{"resource", objects.reference(id_in(condition->buffer))},
                           {"offset", condition->offset},
                           {"inverted", (condition->flags & VK_CONDITIONAL_RENDERING_INVERTED_BIT_EXT) != 0}};
  }

  Arena arena;
  const CallRef work = TRY(call_in(TRY(capture.payload(question.event)), arena));
  const BindPoint& point = state.point_of(work.call());
  if (const Program* program = state.program_at(point)) {
    answer["pipeline"] = objects.reference(program->pipeline);
    for (const ObjectId library : program->libraries) answer["libraries"].push_back(objects.reference(library));
    if (is_draw(work.call())) DrawReport(catalog, state, *program, answer).add(work);
    TRY(fill_sets(catalog, point, question.event));
    add_shader_inputs(catalog, state, point, *program, question, answer);
  } else {
    answer["problems"].push_back("no pipeline or shader is bound");
  }
  TRY(objects.check());
  return answer;
}

}  // namespace gpuwhy::analysis
