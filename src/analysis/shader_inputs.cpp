#include "analysis/shader_inputs.h"

#include "base/text.h"
#include "spirv/blocks.h"

namespace gpuwhy::analysis {
namespace {

using namespace vulkan;

constexpr uint64_t input_page_bytes = 1 << 13;
constexpr size_t most_pages = 8192;
// Over all blocks of one answer.
constexpr uint64_t most_values = 1 << 20;
constexpr uint64_t most_push_bytes = 1 << 16;

// "storage_buffer" for VK_DESCRIPTOR_TYPE_STORAGE_BUFFER.
std::string type_name(VkDescriptorType type) {
  std::string_view name = schema::enumerator_name("VkDescriptorType", type);
  if (name.empty()) return "unknown";
  name.remove_prefix(std::string_view("VK_DESCRIPTOR_TYPE_").size());
  if (name.ends_with("_KHR") || name.ends_with("_EXT")) name.remove_suffix(4);
  return lower_case(name);
}

// Reads buffers a page at a time, since a block may be far larger than what is shown of it.
class Pages {
 public:
  explicit Pages(const StateQuestion& question) : question_(question) {}

  bool read(const Buffer& buffer, uint64_t offset, std::span<uint8_t> into) {
    for (uint8_t& byte : into) {
      const Bytes* page = page_at(buffer, offset / input_page_bytes * input_page_bytes);
      if (page == nullptr || offset % input_page_bytes >= page->size()) return false;
      byte = (*page)[offset++ % input_page_bytes];
    }
    return true;
  }

  std::optional<Error> failure;

 private:
  const Bytes* page_at(const Buffer& buffer, uint64_t start) {
    if (const auto known = pages_.find({buffer.id, start}); known != pages_.end()) return &known->second;
    if (failure) return nullptr;
    Result<Bytes> bytes = question_.read_buffer(stored_id(buffer.id), buffer.range(start, input_page_bytes));
    if (!bytes) {
      failure = bytes.error();
      return nullptr;
    }
    if (pages_.size() >= most_pages) pages_.clear();
    return &(pages_[{buffer.id, start}] = *std::move(bytes));
  }

  const StateQuestion& question_;
  std::map<std::pair<ObjectId, uint64_t>, Bytes> pages_;
};

class Inputs {
 public:
  Inputs(Catalog& catalog, const BoundState& state, const Program& program, const StateQuestion& question)
      : catalog_(catalog), state_(state), program_(program), question_(question), pages_(question) {}

  void add_to(const BindPoint& point, Json& answer) {
    answer["shaders"] = shaders();
    Json sets = Json::array();
    for (uint32_t number = 0; number < program_.layout.sets.size(); ++number)
      sets.push_back(set(number, number < point.sets.size() ? point.sets[number] : BoundSet{}));
    answer["sets"] = std::move(sets);
    answer["descriptors"] = std::move(descriptors_);
    answer["push_constants"] = push_constants();
    if (pages_.failure) missing_.push_back("the values in buffers: " + pages_.failure->message);
    if (values_ >= most_values)
      missing_.push_back("the values in some buffers, as there are too many; ask for fewer with --binding or --slots");
    for (const std::string& problem : problems_) answer["problems"].push_back(problem);
    for (const std::string& lack : missing_) answer["missing"].push_back(lack);
  }

 private:
  // A variable of one stage.
  struct Declaration {
    size_t stage;
    const spirv::UsedBinding* used;
  };
  struct Place {
    uint32_t set;
    const BoundSet& bound;
    const SetLayout::Binding& declared;
    const ProgramBinding* used;  // null if no shader uses it
    std::vector<Declaration> declarations;
  };

  Json shaders() {
    Json list = Json::array();
    for (const Stage& stage : program_.stages) {
      const Result<spirv::Shader>& shader = shaders_.emplace_back(catalog_.programs.shader_of(stage));
      list.push_back({{"stage", stage.name},
                      {"entry_point", stage.entry_point},
                      {"object", catalog_.objects.reference(stage.object)},
                      {"constants", shader ? spirv::specialization_constants(*shader) : Json()}});
      if (!shader) {
        missing_.push_back(std::format("what the {} shader uses: {}", stage.name, shader.error().message));
        continue;
      }
      for (const spirv::UsedBinding& used : (*stage.interface)->bindings)
        declarations_[{used.declared.set, used.declared.binding}].push_back({shaders_.size() - 1, &used});
    }
    return list;
  }

  Json set(uint32_t number, const BoundSet& bound) {
    const bool usable = serves(bound, number, program_.layout) && state_.contents_of(bound) != nullptr;
    const std::string_view status = usable                                 ? "bound"
                                    : state_.contents_of(bound) == nullptr ? "unbound"
                                    : bound.disturbed                      ? "disturbed"
                                                                           : "incompatible";
    const bool used = std::ranges::contains(program_.bindings, number, &ProgramBinding::set);
    if (used && !usable && !program_.unreadable) problems_.push_back(problem_with(number, bound, status));
    if (const auto* layout = catalog_.objects.find<SetLayout>(program_.layout.sets[number])) {
      for (const SetLayout::Binding& declared : layout->bindings) {
        const std::pair where(number, declared.number);
        if (declared.count == 0 || question_.binding.value_or(where) != where) continue;
        const auto found = std::ranges::lower_bound(program_.bindings, where, {},
                                                    [](const auto& one) { return std::pair(one.set, one.number); });
        const bool named = found != program_.bindings.end() && found->set == number && found->number == declared.number;
        descriptors_.push_back(binding({number, bound, declared, named ? &*found : nullptr, declarations_[where]}));
      }
    }
    return {{"set", number},
            {"status", status},
            {"object", catalog_.objects.reference(bound.id)},
            {"pushed", bound.pushed != nullptr},
            {"event", bound.layout != nullptr ? Json(bound.event) : Json()},
            {"dynamic_offsets", bound.dynamic_offsets}};
  }

  static std::string problem_with(uint32_t number, const BoundSet& bound, std::string_view status) {
    if (status == "unbound") return std::format("the shaders use set {}, but none is bound", number);
    if (bound.disturbed) {
      return std::format("set {} is undefined, since event {} disturbed it with an incompatible layout", number,
                         std::to_underlying(*bound.disturbed));
    }
    return std::format("set {} is undefined, since event {} bound it with a layout that does not fit the shaders'",
                       number, std::to_underlying(bound.event));
  }

  Json binding(const Place& place) {
    std::vector<std::string> names;
    std::vector<std::string> stages;
    const auto add_once = [](std::vector<std::string>& list, const std::string& text) {
      if (!text.empty() && !std::ranges::contains(list, text)) list.push_back(text);
    };
    bool is_read = program_.unreadable;
    for (const Declaration& one : place.declarations) {
      is_read |= one.used->access.reads;
      add_once(names, one.used->declared.name);
      add_once(stages, program_.stages[one.stage].name);
    }
    Json json{{"set", place.set},
              {"binding", place.declared.number},
              {"name", joined(names, ", ")},
              {"type", type_name(place.declared.type)},
              {"used", program_.unreadable && stages.empty() ? Json() : Json(place.used != nullptr)},
              {"may_be_read", is_read},
              {"stages", stages},
              {"count", place.declared.count},
              {"total", 0},
              {"slots", Json::array()}};
    const DescriptorSet* set =
        serves(place.bound, place.set, program_.layout) ? state_.contents_of(place.bound) : nullptr;
    const auto held = set != nullptr ? catalog_.layouts.binding_of(*set, place.declared.number) : std::nullopt;
    if (!held) return json;
    if (place.declared.type == VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK) {
      json.update({{"count", 1}, {"total", 1}, {"slots", Json::array({inline_block(place, *held)})}});
    } else {
      add_slots(place, *set, *held, json);
    }
    return json;
  }

  void add_slots(const Place& place, const DescriptorSet& set, const SetBinding& held, Json& json) {
    uint64_t first_offset = 0;
    for (const SetLayout::Binding& earlier : std::span(set.layout->bindings.data(), held.declared)) {
      if (is_dynamic(earlier.type)) first_offset += earlier.count;
    }
    const std::vector<uint32_t>& offsets = place.bound.dynamic_offsets;
    uint32_t total = 0;
    Json slots = Json::array();
    for (uint32_t index = 0; index < held.end(); ++index) {
      const Descriptor descriptor = held.at(index);
      if (descriptor.type == Descriptor::unwritten) continue;
      ++total;
      if (held.count > 1 && (index < question_.first_slot || slots.size() >= question_.slots)) continue;
      const bool moved = is_dynamic(descriptor.type) && first_offset + index < offsets.size();
      slots.push_back(slot(place, held, index, moved ? offsets[first_offset + index] : 0));
    }
    json.update({{"count", held.count}, {"total", total}, {"slots", std::move(slots)}});
    if (place.used == nullptr || held.partially_bound) return;
    for (const uint32_t index : place.used->elements) {
      if (held.at(index).type != Descriptor::unwritten) continue;
      problems_.push_back(std::format("slot {} of set {}, binding {} was never written, or names a destroyed object",
                                      index, place.set, place.declared.number));
    }
  }

  [[nodiscard]] Json certainty_of(const Place& place, uint32_t index, uint32_t count) const {
    if (place.used == nullptr) return nullptr;
    if (place.used->elements.contains(index) || (count == 1 && !program_.unreadable)) return "bound";
    return index < place.used->computed_below ? Json("possible") : Json();
  }

  Json slot(const Place& place, const SetBinding& held, uint32_t index, uint32_t dynamic_offset) {
    Objects& objects = catalog_.objects;
    const Descriptor descriptor = held.at(index);
    const ObjectId resource = objects.resource_of(descriptor.resource);
    Json json{{"index", index}, {"certainty", certainty_of(place, index, held.count)}};
    if (descriptor.type != place.declared.type) json["type"] = type_name(descriptor.type);
    if (descriptor.type != VK_DESCRIPTOR_TYPE_SAMPLER) json["resource"] = objects.reference(resource);
    if (resource != descriptor.resource) json["view"] = objects.reference(descriptor.resource);
    if (descriptor.sampler != ObjectId::none) json["sampler"] = objects.reference(descriptor.sampler);
    if (!held.immutable_samplers.empty()) json["immutable_sampler"] = true;
    if (const auto* view = objects.find<ImageView>(descriptor.resource)) {
      json.update({{"format", enumerator("VkFormat", view->format)},
                   {"mip", view->range.baseMipLevel},
                   {"layer", view->range.baseArrayLayer},
                   {"layout", enumerator("VkImageLayout", descriptor.layout)}});
    }
    const bool destroyed = std::ranges::any_of(std::array{resource, descriptor.resource, descriptor.sampler},
                                               [&](ObjectId id) { return objects.destroyed(id) < question_.event; });
    if (destroyed) json["destroyed"] = true;
    const auto* buffer = objects.find<Buffer>(resource);
    if (buffer == nullptr) return json;

    const auto* view = objects.find<BufferView>(descriptor.resource);
    const ByteRange written =
        view != nullptr ? buffer->range(view->offset, view->range) : buffer->range(descriptor.offset, descriptor.range);
    const ByteRange range = buffer->range(written.begin + dynamic_offset, written.size());
    json.update({{"offset", range.begin}, {"size", range.size()}});
    if (view != nullptr || destroyed || json["certainty"].is_null() || !question_.read_buffer) return json;
    const auto read = [&](uint64_t offset, std::span<uint8_t> into) {
      return pages_.read(*buffer, range.begin + offset, into);
    };
    add_values(place, {range.size(), read}, json);
    // Nulls would look like bytes beyond the range.
    if (pages_.failure) json["values"] = nullptr;
    return json;
  }

  Json inline_block(const Place& place, const SetBinding& held) {
    Json json{{"index", 0}, {"certainty", certainty_of(place, 0, 1)}, {"size", held.count}};
    const ByteView bytes = held.held->inline_bytes;
    const auto read = [&](uint64_t offset, std::span<uint8_t> into) {
      std::ranges::copy(bytes.subspan(offset, into.size()), into.begin());
      return true;
    };
    add_values(place, {bytes.size(), read}, json);
    return json;
  }

  // Each stage may declare its own part of the block.
  void add_values(const Place& place, const spirv::BlockMemory& memory, Json& json) {
    const spirv::BlockMemory counted{memory.size, [&](uint64_t offset, std::span<uint8_t> into) {
                                       ++values_;
                                       return memory.read(offset, into);
                                     }};
    Json values = Json::object();
    Json shortened = Json::object();
    for (const Declaration& one : place.declarations) {
      if (values_ >= most_values) return;
      const std::string& kind = one.used->declared.kind;
      if (kind != "uniform buffer" && kind != "storage buffer") continue;
      const spirv::BlockValues block = read_block(*shaders_[one.stage], one.used->block, counted, question_.elements);
      for (const auto& [name, value] : block.values.items()) {
        const bool differs = values.contains(name) && values[name] != value;
        values[differs ? std::format("{} ({} {})", name, program_.stages[one.stage].name, one.used->declared.name)
                       : name] = value;
      }
      shortened.update(block.shortened);
    }
    if (!values.empty()) json["values"] = std::move(values);
    if (!shortened.empty()) json["shortened"] = std::move(shortened);
  }

  // Bytes that were pushed through a layout with other ranges are undefined.
  [[nodiscard]] std::vector<std::optional<uint8_t>> pushed_to(VkShaderStageFlagBits stage) const {
    std::vector<std::optional<uint8_t>> bytes;
    for (const Push& push : state_.bindings().pushes) {
      if ((push.stages & stage) == 0 || push.offset + push.bytes.size() > most_push_bytes) continue;
      bytes.resize(std::max(bytes.size(), push.offset + push.bytes.size()));
      const bool compatible = push.layout->constants_shape == program_.layout.constants_shape;
      for (size_t at = push.offset; const uint8_t byte : push.bytes)
        bytes[at++] = compatible ? std::optional(byte) : std::nullopt;
    }
    return bytes;
  }

  Json push_constants() {
    Json list = Json::array();
    for (size_t index = 0; index < shaders_.size(); ++index) {
      const Stage& stage = program_.stages[index];
      if (!shaders_[index] || !(*stage.interface)->push_constants) continue;
      const spirv::PushBlock& declared = *(*stage.interface)->push_constants;
      const std::vector<std::optional<uint8_t>> bytes = pushed_to(stage.bit);
      bool any = false;
      const auto read = [&](uint64_t offset, std::span<uint8_t> into) {
        for (uint8_t& byte : into) {
          if (!bytes[offset]) return false;
          byte = *bytes[offset++];
        }
        return any = true;
      };
      const spirv::BlockValues block = read_block(*shaders_[index], declared.block, {bytes.size(), read}, UINT64_MAX);
      if (!any) {
        problems_.push_back(
            std::format("the {} shader uses push constants, but none were pushed with a layout that fits", stage.name));
      }
      if (list.empty() || list.back()["name"] != declared.name || list.back()["values"] != block.values)
        list.push_back({{"name", declared.name}, {"stages", Json::array()}, {"values", block.values}});
      list.back()["stages"].push_back(stage.name);
    }
    return list;
  }

  Catalog& catalog_;
  const BoundState& state_;
  const Program& program_;
  const StateQuestion& question_;
  Pages pages_;
  std::vector<Result<spirv::Shader>> shaders_;  // as the program's stages
  std::map<std::pair<uint32_t, uint32_t>, std::vector<Declaration>> declarations_;
  Json descriptors_ = Json::array();
  std::vector<std::string> problems_;
  std::vector<std::string> missing_;
  uint64_t values_ = 0;
};

}  // namespace

Json enumerator(std::string_view enumeration, int64_t value) {
  const std::string_view name = schema::enumerator_name(enumeration, value);
  return name.empty() ? Json(value) : Json(name);
}

void add_shader_inputs(Catalog& catalog, const BoundState& state, const BindPoint& point, const Program& program,
                       const StateQuestion& question, Json& answer) {
  Inputs(catalog, state, program, question).add_to(point, answer);
}

}  // namespace gpuwhy::analysis
