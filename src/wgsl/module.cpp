#include "wgsl/module.h"

#include <algorithm>
#include <set>
#include <utility>

namespace gpuwhy::wgsl {
namespace {

constexpr size_t most_entry_points = 1024;

struct Declared {
  Attributes attributes;
  size_t keyword;
};

struct Mention {
  bool reads = false;
  bool writes = false;
};

// By name: all that a function mentions and does not itself declare.
using Mentions = std::map<std::string_view, Mention>;

Mention mention_at(const Tokens& tokens, size_t name) {
  if (tokens[name - 1] == "&" && tokens[name - 2] != "&") {
    const std::string_view taker = tokens[name - 2] == "(" ? tokens[name - 3] : "";
    return {true, taker != "arrayLength" && taker != "atomicLoad"};
  }
  size_t at = name + 1;
  while (tokens[at] == "." || tokens[at] == "[" || tokens[at] == ")")
    at = tokens[at] == "." ? at + 2 : tokens.after(at);
  const std::string_view sign = tokens[at];
  if (sign == "=") return {tokens[at + 1] == "=", tokens[at + 1] != "="};
  const bool doubled = tokens[at + 1] == sign;
  const bool compound = sign.size() == 1 && std::string_view("+-*/%&|^").contains(sign) && tokens[at + 1] == "=";
  return {true, compound || (doubled && (sign == "+" || sign == "-" || tokens[at + 2] == "="))};
}

Mentions mentions_in(const Tokens& tokens, size_t keyword) {
  std::multiset<std::string_view> locals;
  std::vector<std::vector<std::string_view>> scopes(1);
  const auto declare = [&](std::string_view name) { scopes.back().push_back(*locals.insert(name)); };
  const size_t body = tokens.find(keyword, "{");
  for (size_t at = keyword; at < body; ++at) {
    if (tokens[at + 1] == ":") declare(tokens[at]);
  }
  Mentions mentions;
  std::string_view declaring;  // a name is in scope only after its own statement
  for (size_t at = body; at < tokens.after(body); ++at) {
    const std::string_view token = tokens[at];
    if (token == "{") {
      scopes.emplace_back();
    } else if (token == "}" && scopes.size() > 1) {
      for (const std::string_view name : scopes.back()) locals.erase(locals.find(name));
      scopes.pop_back();
    } else if (token == ";" && !declaring.empty()) {
      declare(std::exchange(declaring, {}));
    } else if (token == "let" || token == "var" || token == "const") {
      at = tokens.after_template(at + 1);
      declaring = tokens[at];
    } else if (tokens.is_name(at) && tokens[at - 1] != "." && tokens[at - 1] != "@" && !locals.contains(token)) {
      const Mention found = mention_at(tokens, at);
      Mention& all = mentions[token];
      all = {all.reads || found.reads, all.writes || found.writes};
    }
  }
  return mentions;
}

void add_located(const Member& member, std::vector<Member>& list) {
  if (member.location) list.push_back(member);
  for (const Member& inner : member.type->members) {
    if (inner.location) list.push_back(inner);
  }
}

class Reflector {
 public:
  explicit Reflector(std::string_view source) : tokens_(source) {}

  Module run() {
    std::vector<Declared> variables;
    for (size_t at = 0; at < tokens_.size();) {
      Attributes attributes = read_attributes(tokens_, at);
      const std::string_view keyword = tokens_[at];
      if (keyword == "struct" || keyword == "alias" || keyword == "const") declarations_.declare(at);
      if (keyword == "var") variables.push_back({attributes, at});
      if (keyword == "fn") functions_.emplace(tokens_[at + 1], Declared{std::move(attributes), at});
      at = tokens_.after(tokens_.find(at, keyword == "fn" || keyword == "struct" ? "{" : ";"));
    }
    for (const Declared& variable : variables) add_binding(variable);
    for (const auto& [name, function] : functions_) {
      for (const char* stage : {"vertex", "fragment", "compute"}) {
        if (function.attributes.contains(stage) && module_.entry_points.size() < most_entry_points)
          module_.entry_points.push_back(entry_point(function, stage));
      }
    }
    std::ranges::sort(module_.entry_points, {}, &EntryPoint::body);
    return std::move(module_);
  }

 private:
  void add_binding(const Declared& variable) {
    const std::optional<int64_t> group = declarations_.attribute(variable.attributes, "group");
    const std::optional<int64_t> number = declarations_.attribute(variable.attributes, "binding");
    if (!group || !number) return;
    const size_t name = tokens_.after_template(variable.keyword + 1);
    size_t at = name + 2;
    Binding binding{static_cast<uint32_t>(*group), static_cast<uint32_t>(*number), std::string(tokens_[name]),
                    Binding::Kind::texture, declarations_.type(at)};
    const std::string& type = binding.type->text;
    if (name > variable.keyword + 1) {
      binding.kind = tokens_[variable.keyword + 2] == "uniform" ? Binding::Kind::uniform : Binding::Kind::storage;
      binding.writable = tokens_[variable.keyword + 4] == "read_write";
    } else if (type.starts_with("sampler")) {
      binding.kind = Binding::Kind::sampler;
    } else if (type.starts_with("texture_storage")) {
      binding.kind = Binding::Kind::storage_texture;
      binding.readable = type.contains("read");
      binding.writable = type.contains("write");
    }
    bindings_.emplace(tokens_[name], module_.bindings.size());
    module_.bindings.push_back(std::move(binding));
  }

  std::vector<BindingUse> uses_from(size_t keyword) {
    std::map<std::pair<uint32_t, uint32_t>, BindingUse> uses;
    std::set<size_t> reached{keyword};
    for (std::vector<size_t> left{keyword}; !left.empty();) {
      const auto [entry, added] = mentions_.try_emplace(left.back());
      left.pop_back();
      if (added) entry->second = mentions_in(tokens_, entry->first);
      for (const auto& [name, mention] : entry->second) {
        const auto callee = functions_.find(name);
        if (callee != functions_.end() && reached.insert(callee->second.keyword).second)
          left.push_back(callee->second.keyword);
        const auto index = bindings_.find(name);
        if (index == bindings_.end()) continue;
        const Binding& binding = module_.bindings[index->second];
        BindingUse& use = uses.try_emplace({binding.group, binding.number}, binding).first->second;
        use.reads |= binding.readable && mention.reads;
        use.writes |= binding.writable && (mention.writes || !binding.is_buffer());
      }
    }
    std::vector<BindingUse> list;
    for (auto& [place, use] : uses) list.push_back(std::move(use));
    return list;
  }

  std::optional<std::array<int64_t, 3>> workgroup_size(const Attributes& attributes) {
    const auto found = attributes.find("workgroup_size");
    if (found == attributes.end()) return std::nullopt;
    std::array<int64_t, 3> size{1, 1, 1};
    for (size_t at = found->second; int64_t& side : size) {
      const std::optional<int64_t> value = declarations_.integer(at);
      if (!value) return std::nullopt;
      side = *value;
      if (tokens_[at] != "," || tokens_[++at] == ")") break;
    }
    return size;
  }

  EntryPoint entry_point(const Declared& function, const char* stage) {
    EntryPoint entry{std::string(tokens_[function.keyword + 1]), stage, workgroup_size(function.attributes)};
    for (const Member& parameter : declarations_.members(function.keyword + 2).members)
      add_located(parameter, entry.inputs);
    if (size_t at = tokens_.after(function.keyword + 2); tokens_[at] == "-") {
      at += 2;
      const std::optional<int64_t> location = declarations_.attribute(read_attributes(tokens_, at), "location");
      add_located({"", declarations_.type(at), 0, location}, entry.outputs);
    }
    entry.uses = uses_from(function.keyword);
    const size_t brace = tokens_.find(function.keyword, "{");
    entry.body = tokens_.offset_of(brace) + tokens_[brace].size();
    return entry;
  }

  Tokens tokens_;
  Declarations declarations_{tokens_};
  std::map<std::string_view, Declared> functions_;
  std::map<std::string_view, size_t> bindings_;
  std::map<size_t, Mentions> mentions_;  // by function
  Module module_;
};

}  // namespace

std::string_view name_of(Binding::Kind kind) {
  constexpr auto names =
      std::to_array<std::string_view>({"uniform buffer", "storage buffer", "texture", "storage texture", "sampler"});
  return names[std::to_underlying(kind)];
}

const EntryPoint* Module::find(std::string_view stage, std::string_view name) const {
  const auto found = std::ranges::find_if(
      entry_points, [&](const EntryPoint& one) { return one.stage == stage && (name.empty() || one.name == name); });
  return found != entry_points.end() ? &*found : nullptr;
}

Module reflect(std::string_view source) {
  return Reflector(source).run();
}

}  // namespace gpuwhy::wgsl
