#include "compare/differences.h"

#include "webgpu/forms.h"

namespace gpuwhy::compare {
namespace {

using webgpu::item;
using webgpu::items;

constexpr size_t most_differences = 256;
constexpr size_t longest_part = 16;

bool names_object(const Json& value) {
  return value.is_object() && value.contains("type") && (value.contains("object") || value.contains("id"));
}

bool is_flat(const Json& value) {
  return value.is_array() && value.size() <= longest_part && std::ranges::none_of(value, &Json::is_structured);
}

bool is_one_part(const Json& value) {
  return !value.is_structured() || names_object(value) || is_flat(value) ||
         (value.is_array() && value.size() <= 4 && std::ranges::all_of(value, is_flat));
}

bool is_address(const Json& value) {
  return value.is_string() ? value.get_ref<const std::string&>().starts_with("0x")
                           : value.is_number_unsigned() && value.get<uint64_t>() > uint64_t{1} << 40;
}

// The item of a list whose key has that value.
const Json& item_with(const Json& list, std::initializer_list<const char*> keys, const Json& like) {
  const auto found = std::ranges::find_if(items(list), [&](const Json& one) {
    return std::ranges::all_of(keys, [&](const char* key) { return member(one, key) == member(like, key); });
  });
  return item(list, found - items(list).begin());
}

Json without(Json value, std::initializer_list<const char*> keys) {
  for (const char* key : keys) {
    if (value.is_object()) value.erase(key);
  }
  return value;
}

Json kind(std::string_view name) {
  return {{"kind", name}};
}

}  // namespace

const Json& member(const Json& value, std::string_view key) {
  return webgpu::at(value, key);
}

void Differences::add(Json about, std::string_view name, const Json& a, const Json& b) {
  if (++total > most_differences) return;
  about.update({{"name", name}, {"a", a}, {"b", b}});
  list.push_back(std::move(about));
}

// Among a shader's values, null is what is not known.
bool Differences::same(const Json& a, const Json& b, bool are_values) const {
  if (are_values && (a.is_null() || b.is_null())) return true;
  if (!same_run_ && ((names_object(a) && names_object(b)) || (has_addresses_ && is_address(a) && is_address(b))))
    return true;
  if (!a.is_array() || !b.is_array()) return a == b;
  return std::ranges::equal(a, b, [&](const Json& x, const Json& y) { return same(x, y, are_values); });
}

void Differences::add_parts(const Json& about, const std::string& name, const Json& a, const Json& b) {
  if (a == b) return;
  const bool are_values = about.contains("stages") && about["kind"] != "sampler" && about["kind"] != "texture";
  if (a.type() != b.type() || (is_one_part(a) && is_one_part(b))) {
    if (!same(a, b, are_values)) add(about, name, a, b);
  } else if (a.is_array()) {
    if (a.size() != b.size()) add(about, name + ".length", a.size(), b.size());
    for (size_t index = 0; index < std::min(a.size(), b.size()); ++index)
      add_parts(about, std::format("{}[{}]", name, index), a[index], b[index]);
  } else {
    Json keys = a;
    keys.update(b);
    for (const auto& [key, value] : keys.items()) {
      // A clear value shows the same bits in three ways.
      if (keys.contains("float32") && key != "float32") continue;
      add_parts(about, name.empty() ? key : name + "." + key, member(a, key), member(b, key));
    }
  }
}

void Differences::each_slot(const Json& a, const Json& b, const SlotVisit& visit) {
  for (const Json& own : items(member(a, "descriptors"))) {
    const Json& other = item_with(member(b, "descriptors"), {"set", "binding"}, own);
    if (own["used"] == false || member(other, "used") == false || other.is_null()) continue;
    const std::string_view type = webgpu::text_in(own["type"]);
    const Json about{{"kind", type.contains("uniform") && !type.contains("texel")   ? "uniform"
                              : type.contains("buffer")                             ? "buffer"
                              : type.contains("sampler") && !type.contains("image") ? "sampler"
                                                                                    : "texture"},
                     {"set", own["set"]},
                     {"binding", own["binding"]},
                     {"stages", own["stages"]}};
    const bool is_read =
        !type.starts_with("storage") || member(own, "may_be_read") != false || member(other, "may_be_read") != false;
    std::string name(webgpu::text_in(own["name"]));
    if (name.empty()) name = std::format("set {}, binding {}", json_text(own["set"]), json_text(own["binding"]));
    for (const Json& slot : items(own["slots"])) {
      const Json& partner = item_with(other["slots"], {"index"}, slot);
      if (member(slot, "certainty").is_null() && member(partner, "certainty").is_null()) continue;
      visit(about, own["count"] > 1 ? std::format("{}[{}]", name, json_text(slot["index"])) : name, {&slot, &partner},
            is_read);
    }
  }
}

void Differences::add_descriptors(const Json& a, const Json& b) {
  each_slot(a, b, [&](const Json& about, const std::string& name, Both<const Json*> slots, bool is_read) {
    if (slots[1]->is_null()) return add(about, name, member(*slots[0], "resource"), nullptr);
    const uint64_t before = total;
    Json inner = about;
    inner["block"] = name;
    if (is_read) add_parts(inner, "", member(*slots[0], "values"), member(*slots[1], "values"));
    for (const char* key : {"format", "mip", "layer", "destroyed"})
      add_parts(about, std::format("{} {}", name, key), member(*slots[0], key), member(*slots[1], key));
    // Where a uniform lies matters only if its values are not known.
    if (!same_run_ || (about["kind"] == "uniform" && (total > before || member(*slots[0], "values").is_object())))
      return;
    add_parts(about, name, member(*slots[0], "resource"), member(*slots[1], "resource"));
    for (const char* key : {"offset", "size"})
      add_parts(about, std::format("{} {}", name, key), member(*slots[0], key), member(*slots[1], key));
  });
  for (const Both<const Json*>& pair : {Both<const Json*>{&a, &b}, Both<const Json*>{&b, &a}}) {
    for (const Json& own : items(member(*pair[0], "descriptors"))) {
      const Json& other = item_with(member(*pair[1], "descriptors"), {"set", "binding"}, own);
      if (own["used"] != true || member(other, "used") == true) continue;
      const Json about{{"kind", "binding"}, {"set", own["set"]}, {"binding", own["binding"]}};
      const bool in_a = pair[0] == &a;
      add(about, webgpu::text_in(own["name"]), in_a ? own["type"] : Json(), in_a ? Json() : own["type"]);
    }
  }
}

void Differences::add_geometry(const Json& a, const Json& b) {
  const auto layouts = [&](const Json& state) {
    Json all = Json::object();
    for (const Json& buffer : items(member(state, "vertex_buffers"))) {
      for (const Json& attribute : items(member(buffer, "attributes"))) {
        const std::string_view name = webgpu::text_in(attribute["name"]);
        Json& one = all[name.empty() ? std::format("location{}", json_text(attribute["location"])) : std::string(name)];
        one = {{"format", attribute["format"]}, {"offset", attribute["offset"]}};
        for (const char* key : {"stride", "rate", "divisor"}) one[key] = member(buffer, key);
        if (same_run_) one.update({{"buffer", buffer["resource"]}, {"buffer_offset", buffer["offset"]}});
      }
    }
    const Json& indices = member(state, "index_buffer");
    if (indices.is_object()) all["indices"] = same_run_ ? without(indices, {"size"}) : Json{{"type", indices["type"]}};
    return all;
  };
  add_parts(kind("vertices"), "", layouts(a), layouts(b));
}

void Differences::add_state(const Json& a, const Json& b) {
  add_parts(kind("argument"), "call", member(a, "name"), member(b, "name"));
  const auto arguments = [&](const Json& state) {
    const Json& all = member(state, "arguments");
    return same_run_ ? all : without(all, {"offset", "countBufferOffset", "indirectOffset", "counterBufferOffset"});
  };
  add_parts(kind("argument"), "", arguments(a), arguments(b));
  for (const Json& shader : items(member(a, "shaders"))) {
    const Json& other = item_with(member(b, "shaders"), {"stage"}, shader);
    if (other.is_null()) continue;
    const Json about{{"kind", "shader"}, {"stage", shader["stage"]}};
    add_parts(about, "entry_point", shader["entry_point"], other["entry_point"]);
    add_parts(about, "constants", shader["constants"], other["constants"]);
  }
  add_parts(kind("state"), "", member(a, "settings"), member(b, "settings"));
  add_parts(kind("state"), "predicate", without(member(a, "predicate"), {"offset"}),
            without(member(b, "predicate"), {"offset"}));
  if (same_run_) {
    add_parts(kind("state"), "pipeline", member(a, "pipeline"), member(b, "pipeline"));
    add_parts(kind("target"), "targets", member(a, "targets"), member(b, "targets"));
  }
  add_parts(kind("target"), "pass", without(member(a, "pass"), {"event", "name"}),
            without(member(b, "pass"), {"event", "name"}));
  for (size_t index = 0; const Json& block : items(member(a, "push_constants"))) {
    add_parts({{"kind", "push_constant"}, {"stages", block["stages"]}, {"block", block["name"]}}, "", block["values"],
              member(item(member(b, "push_constants"), index++), "values"));
  }
  add_descriptors(a, b);
  add_geometry(a, b);
}

}  // namespace gpuwhy::compare
