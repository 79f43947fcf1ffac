#include "watch/trees.h"

#include "vulkan/codec/schema.h"

namespace gpuwhy::watch {
namespace {

using crash::Node;
using crash::Status;
using flight::Entry;

constexpr size_t most_given_addresses = 256;
constexpr VkShaderStageFlags compute_stage = VK_SHADER_STAGE_COMPUTE_BIT;

std::string call_name(uint32_t stable_id) {
  const std::optional<vulkan::Call> call = vulkan::schema::find_call(stable_id);
  return call ? vulkan::schema::info(*call).arguments.name : "an unknown command";
}

const char* transfer_kind(std::string_view name) {
  const auto starts = [&](std::string_view prefix) { return name.starts_with(prefix); };
  if (starts("vkCmdClear") || starts("vkCmdFill")) return "clear";
  return starts("vkCmdCopy") || starts("vkCmdBlit") || starts("vkCmdResolve") || starts("vkCmdUpdate") ? "copy"
                                                                                                       : "other";
}

Node node_for(const Entry& entry) {
  Node node{
      .name = call_name(entry.call), .source = "api", .values = {entry.values[0], entry.values[1], entry.values[2]}};
  switch (entry.kind) {
    case Entry::Kind::begin_pass: node.kind = "pass"; break;
    case Entry::Kind::draw: node.kind = "draw"; break;
    case Entry::Kind::dispatch: node.kind = "dispatch"; break;
    case Entry::Kind::wait: node.kind = "wait"; break;
    case Entry::Kind::barrier: node.kind = "barrier"; break;
    default: node.kind = transfer_kind(node.name);
  }
  if (node.name == "vkCmdDraw") node.counts = crash::Counts::vertices;
  if (node.name == "vkCmdDrawIndexed") node.counts = crash::Counts::indices;
  if (node.name == "vkCmdDispatch") node.counts = crash::Counts::groups;
  return node;
}

class TreeWriter {
 public:
  TreeWriter(const QueueProgress& queue, const History& history, crash::Crash& crash)
      : queue_(queue), history_(history), crash_(crash) {}

  void add(const QueueProgress::Buffer& buffer) {
    const flight::BatchDetails& details = buffer.batch->details;
    if (std::exchange(batch_, buffer.batch) != buffer.batch) {
      carried_.clear();
      for (const std::string& label : batch_->labels)
        carried_.push_back({.kind = "marker", .name = label, .source = "application"});
    }
    crash::CommandBuffer& made = crash_.buffers.emplace_back();
    made = {.id = buffer.commands != nullptr ? buffer.commands->head.handle : 0,
            .name = std::string(buffer.commands != nullptr ? buffer.commands->head.name.view() : ""),
            .queue = queue_name(details, history_),
            .frame = static_cast<int64_t>(details.frame),
            .submit = static_cast<int64_t>(details.submit)};
    at_ = buffer.first;
    for (Node& label : std::exchange(carried_, {})) open(std::move(label));
    pipelines_.clear();
    shaders_.clear();
    pushed_.clear();
    for (; at_ < buffer.end; ++at_) follow(queue_.items()[at_]);

    at_ = std::max(buffer.first + 1, buffer.end) - 1;
    for (const size_t place : open_) {
      if (made.nodes[place].kind == "marker") carried_.push_back(made.nodes[place]);
    }
    while (!open_.empty()) close();
    made.status = between(queue_.status(buffer.first), queue_.status(at_));
  }

  std::set<uint64_t> given;

 private:
  struct Bound {
    uint64_t handle = 0;
    flight::Time recorded = 0;
  };

  static Status between(Status first, Status last) { return first == last ? first : Status::in_progress; }
  std::vector<Node>& nodes() { return crash_.buffers.back().nodes; }

  Node& append(Node node) {
    node.depth = std::min<size_t>(open_.size(), crash::deepest_node);
    node.status = queue_.status(at_);
    return nodes().emplace_back(std::move(node));
  }

  void open(Node node) {
    append(std::move(node));
    open_.push_back(nodes().size() - 1);
  }

  void close() {
    Node& node = nodes()[open_.back()];
    node.status = between(node.status, queue_.status(at_));
    open_.pop_back();
  }

  // Labels and passes need not nest, so those that are still open inside it begin again after it.
  void close_last(std::string_view kind, size_t outermost) {
    size_t level = open_.size();
    while (level > outermost && open_.size() - level < crash::deepest_node && nodes()[open_[level - 1]].kind != kind)
      --level;
    if (level <= outermost || nodes()[open_[level - 1]].kind != kind) return;
    std::vector<Node> inner;
    for (size_t above = level; above < open_.size(); ++above) inner.push_back(nodes()[open_[above]]);
    while (open_.size() >= level) close();
    for (Node& node : inner) open(std::move(node));
  }

  void follow(const QueueProgress::Item& item) {
    const Entry& entry = *item.entry;
    switch (entry.kind) {
      case Entry::Kind::begin_label: {
        const std::string& text = item.owner->text;
        const std::string name = text.substr(std::min<size_t>(entry.values[0], text.size()), entry.values[1]);
        return open({.kind = "marker", .name = name, .source = "application"});
      }
      case Entry::Kind::end_label: return close_last("marker", batch_->details.queue_labels);
      case Entry::Kind::begin_pass: return open(node_for(entry));
      case Entry::Kind::end_pass: return close_last("pass", 0);
      case Entry::Kind::execute: return pushed_.clear();
      case Entry::Kind::push: pushed_[entry.values[0] % 4096] = entry.handle; return;
      case Entry::Kind::bind: pipelines_[entry.values[0]] = {entry.handle, item.owner->head.recorded}; return;
      case Entry::Kind::bind_shader:
        pipelines_.erase(entry.values[0] == compute_stage ? VK_PIPELINE_BIND_POINT_COMPUTE
                                                          : VK_PIPELINE_BIND_POINT_GRAPHICS);
        shaders_[entry.values[0] & 0xffff] = {entry.handle, item.owner->head.recorded};
        return;
      case Entry::Kind::draw:
      case Entry::Kind::dispatch:
      case Entry::Kind::transfer:
      case Entry::Kind::wait:
      case Entry::Kind::barrier: break;
      default: return;
    }
    Node& node = append(node_for(entry));
    if (node.status != Status::in_progress || !node.is_shaded()) return;
    node.pipeline = pipeline_of(node);
    for (const auto& [offset, address] : pushed_) {
      if (address != 0 && given.size() < most_given_addresses) given.insert(address);
    }
  }

  int32_t pipeline_of(const Node& node) {
    const VkPipelineBindPoint point = node.kind == "draw"               ? VK_PIPELINE_BIND_POINT_GRAPHICS
                                      : node.name.contains("TraceRays") ? VK_PIPELINE_BIND_POINT_RAY_TRACING_KHR
                                                                        : VK_PIPELINE_BIND_POINT_COMPUTE;
    std::vector<const LiveObject*> parts;
    if (const auto bound = pipelines_.find(point); bound != pipelines_.end()) {
      parts.push_back(history_.find(VK_OBJECT_TYPE_PIPELINE, bound->second.handle, bound->second.recorded));
    } else {
      for (const auto& [stage, shader] : shaders_) {
        if ((stage == compute_stage) == (point == VK_PIPELINE_BIND_POINT_COMPUTE))
          parts.push_back(history_.find(VK_OBJECT_TYPE_SHADER_EXT, shader.handle, shader.recorded));
      }
    }
    std::erase(parts, nullptr);
    if (parts.empty()) return -1;
    const auto [found, is_new] = described_.emplace(parts, crash_.pipelines.size());
    if (is_new) crash_.pipelines.push_back(describe(parts));
    return found->second;
  }

  // One pipeline, or shader objects.
  static crash::Pipeline describe(const std::vector<const LiveObject*>& parts) {
    crash::Pipeline pipeline{.id = parts.front()->handle};
    for (const LiveObject* part : parts) {
      const bool is_pipeline = part->type == VK_OBJECT_TYPE_PIPELINE;
      pipeline.name = is_pipeline ? part->name.view() : "shader objects";
      pipeline.destroyed = pipeline.destroyed || part->destroyed != 0;
      for (const flight::Stage& stage : part->stage_list) {
        const std::vector<std::string> names = flag_names("VkShaderStageFlagBits", "VK_SHADER_STAGE_", stage.bit);
        pipeline.shaders.push_back({.stage = names.empty() ? "" : names.front(),
                                    .entry_point = std::string(stage.entry_point.view()),
                                    .name = std::string(is_pipeline ? stage.module.view() : part->name.view()),
                                    .file = std::string(stage.file.view()),
                                    .hash = stage.hash != 0 ? std::format("{:016x}", stage.hash) : ""});
      }
    }
    return pipeline;
  }

  const QueueProgress& queue_;
  const History& history_;
  crash::Crash& crash_;
  const LiveBatch* batch_ = nullptr;
  size_t at_ = 0;
  std::vector<size_t> open_;
  std::vector<Node> carried_;  // the labels that stay open into the next command buffer
  std::map<uint32_t, Bound> pipelines_;
  std::map<uint32_t, Bound> shaders_;
  std::map<uint32_t, uint64_t> pushed_;
  std::map<std::vector<const LiveObject*>, int32_t> described_;
};

}  // namespace

std::string queue_name(const flight::BatchDetails& batch, const History& history) {
  const LiveObject* named = history.find(VK_OBJECT_TYPE_QUEUE, batch.queue);
  if (named != nullptr && !named->name.view().empty()) return std::string(named->name.view());
  const char* type = (batch.queue_flags & VK_QUEUE_GRAPHICS_BIT) != 0  ? "graphics"
                     : (batch.queue_flags & VK_QUEUE_COMPUTE_BIT) != 0 ? "compute"
                                                                       : "transfer";
  return std::format("{} {}.{}", type, batch.family, batch.index);
}

std::vector<uint64_t> add_trees(const QueueProgress& queue, const History& history, crash::Crash& crash) {
  TreeWriter writer(queue, history, crash);
  for (const QueueProgress::Buffer& buffer : queue.buffers()) writer.add(buffer);
  return {writer.given.begin(), writer.given.end()};
}

}  // namespace gpuwhy::watch
