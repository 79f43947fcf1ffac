#include "wgsl/rewrite.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "wgsl/module.h"

namespace gpuwhy::wgsl {
namespace {

using Insertions = std::map<size_t, std::string>;

std::string with_insertions(std::string_view text, const Insertions& insertions) {
  std::string result;
  size_t done = 0;
  for (const auto& [offset, inserted] : insertions) {
    result.append(text.substr(done, offset - done)).append(inserted);
    done = offset;
  }
  return result.append(text.substr(done));
}

// The tokens of the directive from `first` to `end` that only browsers know.
std::vector<size_t> foreign_tokens(const Tokens& tokens, size_t first, size_t end) {
  std::vector<size_t> found;
  bool keeps_any = tokens[first] == "diagnostic" && tokens[first + 5] != ".";
  for (size_t at = first + 1; tokens[first] == "enable" && at + 1 < end; at += 2) {
    const bool is_foreign =
        tokens[at] == "subgroups" || tokens[at] == "primitive_index" || tokens[at].starts_with("chromium");
    keeps_any |= !is_foreign;
    if (is_foreign) found.push_back(at);
    if (is_foreign && tokens[at + 1] == ",") found.push_back(at + 1);
  }
  return keeps_any ? found : std::ranges::to<std::vector>(std::views::iota(first, end));
}

// No variable can hold a pointer or a texture. `handles` are the names that may stand for one.
bool is_handle(const Tokens& tokens, size_t keyword, const std::set<std::string_view>& handles) {
  size_t at = tokens.find(keyword, "=;") + 1;
  while (tokens[at] == "(") ++at;
  return tokens[at] == "&" || (handles.contains(tokens[at]) && (tokens[at + 1] == ";" || tokens[at + 1] == ")"));
}

const BindingUse* use_like(const EntryPoint& entry, const Binding& binding) {
  const auto found = std::ranges::find_if(entry.uses, [&](const BindingUse& use) {
    return use.binding.group == binding.group && use.binding.number == binding.number;
  });
  return found != entry.uses.end() ? &*found : nullptr;
}

}  // namespace

std::string for_replay(std::string_view source, bool keep_names) {
  const Tokens tokens(source);
  std::string text(source);
  size_t at = 0;
  while (tokens[at] == "enable" || tokens[at] == "requires" || tokens[at] == "diagnostic") {
    const size_t end = std::min(tokens.find(at, ";") + 1, tokens.size());
    for (const size_t index : foreign_tokens(tokens, at, end))
      text.replace(tokens.offset_of(index), tokens[index].size(), tokens[index].size(), ' ');
    at = end;
  }
  std::set<std::string_view> handles;
  std::set<std::string_view> externals;
  for (size_t index = at; index < tokens.size(); ++index) {
    const std::string_view type = tokens[index + 1] == ":" ? tokens[index + 2] : "";
    if (type == "ptr" || type.starts_with("texture_") || type.starts_with("sampler")) handles.insert(tokens[index]);
    if (type == "texture_external") externals.insert(tokens[index]);
  }
  Insertions levels;
  for (; at < tokens.size(); ++at) {
    if (tokens[at] == "@" && tokens[at + 1] == "diagnostic") {
      // wgpu takes none on a statement, and checks no uniformity in fragment shaders.
      for (size_t part = at; part < tokens.after(at + 2); ++part)
        text.replace(tokens.offset_of(part), tokens[part].size(), tokens[part].size(), ' ');
    }
    if (tokens[at] == "texture_external") text.replace(tokens.offset_of(at), tokens[at].size(), "texture_2d<f32> ");
    if (tokens[at] == "textureLoad" && externals.contains(tokens[at + 2])) {
      const size_t closing = tokens.after(at + 1) - 1;
      levels[tokens.offset_of(closing)] = tokens[closing - 1] == "," ? "0" : ", 0";
    }
    if (tokens[at] != "let" || !keep_names) continue;
    if (is_handle(tokens, at, handles)) {
      handles.insert(tokens[at + 1]);
    } else {
      text.replace(tokens.offset_of(at), tokens[at].size(), "var");
    }
  }
  return with_insertions(text, levels);
}

Result<std::string> with_same_bindings(std::string_view original, std::string_view replacement) {
  const Module before = reflect(original);
  const Module after = reflect(replacement);
  Insertions mentions;
  for (const EntryPoint& entry : after.entry_points) {
    const EntryPoint* old = before.find(entry.stage, entry.name);
    if (old == nullptr) continue;
    for (const BindingUse& use : entry.uses) {
      if (use_like(*old, use.binding) != nullptr) continue;
      return fail("`{}` now uses `{}`, which the pipeline's automatic layout lacks; use only the bindings that it did",
                  entry.name, use.binding.name);
    }
    for (const BindingUse& use : old->uses) {
      if (use_like(entry, use.binding) != nullptr) continue;
      const auto kept = std::ranges::find_if(after.bindings, [&](const Binding& one) {
        return one.group == use.binding.group && one.number == use.binding.number;
      });
      if (kept == after.bindings.end()) {
        return fail("the pipeline's automatic layout needs @group({}) @binding({}); keep the declaration of `{}`",
                    use.binding.group, use.binding.number, use.binding.name);
      }
      mentions[entry.body] += std::format(" _ = {}{};", kept->is_buffer() ? "&" : "", kept->name);
    }
  }
  return with_insertions(replacement, mentions);
}

}  // namespace gpuwhy::wgsl
