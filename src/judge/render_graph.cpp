#include "judge/render_graph.h"

#include <ranges>
#include <set>

#include "base/text.h"
#include "image/format.h"
#include "webgpu/formats.h"

namespace gpuwhy::judge {
namespace {

constexpr auto type_names =
    std::to_array<std::string_view>({"render", "compute", "copy", "upload", "clear", "present"});
constexpr auto need_names = std::to_array<std::string_view>({"no", "unknown", "yes"});
constexpr size_t longest_label = 80;
constexpr size_t most_labels = 4;

// A clear of stencil that comes with that of depth, and that nothing uses.
bool is_incidental(const Survey& survey, const Write& write) {
  return write.how == How::stencil && write.first_reader == none &&
         std::ranges::any_of(survey.works[write.work].targets, [&](const Target& target) {
           return target.resource == write.resource && target.aspect == VK_IMAGE_ASPECT_STENCIL_BIT &&
                  !target.is_used();
         });
}

std::string_view fate_of(const Write& write) {
  if (write.first_reader != none) return "read";
  if (write.inherited && write.survives) return "next-frame";
  if (write.end == Write::End::not_stored) return "not-stored";
  if (write.need == Need::yes) return "kept";
  switch (write.end) {
    case Write::End::overwritten: return "overwritten";
    case Write::End::discarded: return "discarded";
    default: return "unread";
  }
}

Json json_of(Survey& survey, const Resource& resource) {
  Json json = survey.catalog.objects.reference(resource.id);
  json["host_written"] = survey.host_written.contains(resource.id);
  if (resource.buffer != nullptr) {
    json["size"] = resource.buffer->size;
    return json;
  }
  const VkImageCreateInfo& info = resource.image->info;
  json["format"] = image::format_name(info.format);
  if (survey.is_webgpu) {
    const auto known = std::ranges::find(webgpu::texture_formats(), info.format, &webgpu::TextureFormat::vulkan);
    if (known != webgpu::texture_formats().end()) json["format"] = known->name;
  }
  json["width"] = info.extent.width;
  json["height"] = info.extent.height;
  json["samples"] = static_cast<int>(info.samples);
  json["swapchain"] = resource.image->swapchain != ObjectId::none;
  return json;
}

// A name as the inside of a quoted string, in which nothing is an escape or an entity.
std::string dot_text(const std::string& name) {
  // This replaces what is not UTF-8.
  const auto valid = Json::parse(json_text(name)).get<std::string>();
  std::string text;
  for (size_t letters = 0; const char byte : valid) {
    if ((byte & 0xc0) != 0x80 && ++letters > longest_label) return text + "...";
    if (byte == '"' || byte == '\\') text += '\\';
    if (byte == '&') {
      text += "&amp;";
    } else {
      text += static_cast<uint8_t>(byte) < ' ' || byte == 0x7f ? ' ' : byte;
    }
  }
  return text;
}

std::string dot_node(const Work& work, Index index) {
  constexpr auto fills =
      std::to_array<std::string_view>({"#cfe2f3", "#d9ead3", "#fff2cc", "#fff2cc", "#eeeeee", "#d9d2e9"});
  std::string facts = std::format("event {}", std::to_underlying(work.first));
  if (work.type == Work::Type::render) {
    facts += std::format(", {} draw{}, {}x{}", work.commands, work.commands == 1 ? "" : "s", work.area.extent.width,
                         work.area.extent.height);
  } else if (work.commands > 1) {
    facts += std::format(", {} {}", work.commands, work.type == Work::Type::compute ? "dispatches" : "commands");
  }
  return std::format("  p{} [label=\"{}\\n{}\", fillcolor=\"{}\"{}];\n", index + 1, dot_text(work.name), facts,
                     fills[std::to_underlying(work.type)], work.need != Need::yes ? ", color=red, penwidth=2" : "");
}

// One arrow for each earlier piece of work, with all that comes from it.
std::string dot_inputs(Survey& survey, Index index) {
  struct Arrow {
    std::vector<std::string> labels;
    bool possible = true;
    bool discarded = false;
  };
  std::map<std::string, Arrow> arrows;  // by the node that it leaves
  std::string text;
  for (const Read& read : of_work(survey.flow.reads, index)) {
    const Resource& resource = survey.flow.resources[read.resource];
    const Write* write = read.write != none ? &survey.flow.writes[read.write] : nullptr;
    if (write == nullptr &&
        (!resource.written || survey.host_written.contains(resource.id) || resource.image == nullptr))
      continue;
    const std::string from =
        write != nullptr ? std::format("p{}", write->work + 1) : std::format("before{}", read.resource);
    Arrow& arrow = arrows[from];
    arrow.possible &= read.possible;
    arrow.discarded |= read.discarded;
    if (write == nullptr) {
      text += std::format("  {} [label=\"{}\\nfrom before\", shape=ellipse, style=dashed];\n", from,
                          dot_text(survey.name_of(resource.id)));
      continue;
    }
    const std::string label = dot_text(survey.name_of(*write)) + (read.discarded ? " (discarded)" : "");
    if (arrow.labels.size() <= most_labels && !std::ranges::contains(arrow.labels, label))
      arrow.labels.push_back(label);
  }
  for (auto& [from, arrow] : arrows) {
    if (arrow.labels.size() > most_labels) arrow.labels.back() = "and more";
    text += std::format("  {} -> p{} [label=\" {}\"{}{}];\n", from, index + 1, joined(arrow.labels, "\\n "),
                        arrow.possible ? ", style=dashed" : "", arrow.discarded ? ", color=red, fontcolor=red" : "");
  }
  return text;
}

// The results that no later pass reads.
std::string dot_ends(Survey& survey, Index index) {
  std::string text;
  std::set<Index> drawn;
  for (const Write& write : of_work(survey.flow.writes, index)) {
    const std::string_view fate = fate_of(write);
    if (fate == "not-stored" || !drawn.insert(write.resource).second || fate == "read") continue;
    text += std::format("  end{0}_{1} [label=\"{2}\\n{3}\", shape=ellipse, style=solid{4}];\n  p{0} -> end{0}_{1};\n",
                        index + 1, write.resource, dot_text(survey.name_of(write)),
                        fate == "next-frame" ? "for the next frame" : fate,
                        write.need != Need::yes ? ", color=red, fontcolor=red" : "");
  }
  return text;
}

}  // namespace

Json graph_json(Survey& survey, capture::Page page) {
  const Flow& flow = survey.flow;
  const auto total = std::ssize(survey.works);
  const int64_t begin = std::min(page.offset, total);
  const int64_t end = begin + std::min(page.limit.value_or(total), total - begin);
  Json passes = Json::array();
  Json edges = Json::array();
  std::set<Index> named;
  for (auto index = static_cast<Index>(begin); index < end; ++index) {
    const Work& work = survey.works[index];
    Json reads = Json::array();
    std::set<std::tuple<Index, Index, How>> listed;
    for (const Read& read : of_work(flow.reads, index)) {
      const Index from = read.write != none ? flow.writes[read.write].work : none;
      if (!listed.emplace(read.resource, from, read.how).second) continue;
      named.insert(read.resource);
      Json& one = reads.emplace_back();
      one["resource"] = analysis::stored_id(survey.id_of(read.resource));
      one["name"] =
          read.write != none ? survey.name_of(flow.writes[read.write]) : survey.name_of(survey.id_of(read.resource));
      one["how"] = read.how == How::load && work.targets.empty() ? "partly_overwritten" : analysis::name_of(read.how);
      one["from"] = from != none ? Json(from + 1) : Json();
      one["certainty"] = read.possible ? "possible" : "bound";
      one["discarded"] = read.discarded;
      if (from == none) continue;
      Json& edge = edges.emplace_back();
      edge["from"] = from + 1;
      edge["to"] = index + 1;
      for (const char* key : {"resource", "name", "how"}) edge[key] = one[key];
    }
    Json writes = Json::array();
    for (const Write& write : of_work(flow.writes, index)) {
      if (is_incidental(survey, write)) continue;
      named.insert(write.resource);
      Json& one = writes.emplace_back();
      one["resource"] = analysis::stored_id(survey.id_of(write.resource));
      one["name"] = survey.name_of(write);
      one["how"] = analysis::name_of(write.how);
      if (const vulkan::Image* image = flow.resources[write.resource].image) one["mip"] = mip_of(*image, write.first);
      one["fate"] = fate_of(write);
    }
    Json& pass = passes.emplace_back();
    pass["id"] = index + 1;
    pass["type"] = type_names[std::to_underlying(work.type)];
    pass["name"] = work.name;
    pass["path"] = work.path;
    pass["first_event"] = work.first;
    pass["last_event"] = work.last;
    pass["commands"] = work.commands;
    if (work.type == Work::Type::render) {
      pass["width"] = work.area.extent.width;
      pass["height"] = work.area.extent.height;
    }
    pass["needed"] = need_names[std::to_underlying(work.need)];
    pass["uses_addresses"] = work.uses_addresses;
    pass["reads"] = std::move(reads);
    pass["writes"] = std::move(writes);
  }
  Json answer;
  answer["passes"] = std::move(passes);
  answer["edges"] = std::move(edges);
  answer["resources"] = Json::array();
  for (const Index resource : named) answer["resources"].push_back(json_of(survey, flow.resources[resource]));
  answer["total"] = total;
  return answer;
}

std::string graph_dot(Survey& survey) {
  std::string text =
      "digraph frame {\n"
      "  node [shape=box, style=\"rounded,filled\", fontname=\"sans-serif\", fontsize=11];\n"
      "  edge [fontname=\"sans-serif\", fontsize=9];\n";
  for (Index index = 0; index < survey.works.size(); ++index)
    text += dot_node(survey.works[index], index) + dot_inputs(survey, index) + dot_ends(survey, index);
  return text + "}\n";
}

}  // namespace gpuwhy::judge
