#include "compare/ranking.h"

#include <charconv>
#include <ranges>

#include "webgpu/forms.h"

namespace gpuwhy::compare {
namespace {

using webgpu::items;
using webgpu::text_in;

// Whether one is the other or a member of it.
bool overlap(std::string_view a, std::string_view b) {
  if (a.size() > b.size()) std::swap(a, b);
  return b.starts_with(a) && (a.size() == b.size() || b[a.size()] == '.' || b[a.size()] == '[');
}

// Members that have no names are _0._1 in `state`, and BLOCK[0][1] in `debug`.
std::string with_indices(std::string_view name) {
  std::string indexed;
  for (const auto piece : std::views::split(name, '.')) {
    const std::string_view part(piece);
    const size_t end = std::min(part.find('['), part.size());
    if (end > 1 && part[0] == '_' && part.find_first_not_of("0123456789", 1) >= end) {
      indexed += std::format("[{}]{}", part.substr(1, end - 1), part.substr(end));
    } else {
      indexed += std::format("{}{}", indexed.empty() ? "" : ".", part);
    }
  }
  return indexed;
}

bool reads_it(const Json& read, const Json& cause, size_t side) {
  if (!cause.contains("block")) {
    const Json& resource = member(member(cause[side_names[side]], "resource"), "id");
    return member(member(read, "resource"), "id") == resource;
  }
  std::string_view name = text_in(read["name"]);
  if (name == text_in(cause["block"])) return true;
  const std::string_view own = text_in(cause["name"]);
  if (const std::string indexed = with_indices(own); indexed != own)
    return !name.contains('[') || !indexed.starts_with('[') || overlap(name.substr(name.find('[')), indexed);
  // The name may begin with that of the block's instance.
  for (; !overlap(name, text_in(cause["name"])); name.remove_prefix(name.find('.') + 1)) {
    if (!name.contains('.')) return false;
  }
  // A short array is one cause, of which another element may be read.
  const std::string_view rest = name.substr(std::min(name.size(), text_in(cause["name"]).size()));
  size_t index = 0;
  if (!rest.starts_with('[') || std::from_chars(&rest[1], rest.data() + rest.size(), index).ec != std::errc())
    return true;
  return !cause["a"].is_array() || webgpu::item(cause["a"], index) != webgpu::item(cause["b"], index);
}

// The answers of `debug`, by stage. A stage is left out where it cannot be run, as when a draw misses the pixel.
std::map<std::string, Json> invocations_of(Side& side, EventId event, const CauseQuestion& question) {
  std::map<std::string, Json> runs;
  const auto run = [&](const char* key, const Json& which) {
    const Result<Json> answer = side.ask("debug", {{"event", event}, {key, which}, {"steps", 0}});
    if (answer) runs[std::string(text_in((*answer)["stage"]))] = *answer;
    return answer.has_value();
  };
  const Result<capture::Event> own = side.capture().event(event);
  if (own && own->kind == capture::Kind::dispatch) run("thread", "0,0,0");
  if (!own || own->kind != capture::Kind::draw) return runs;
  const bool has_fragment = !question.pixel.is_null() && run("pixel", pixel_text(question.pixel));
  const uint64_t primitive = has_fragment ? webgpu::whole_in(member(runs.begin()->second, "primitive")) : 0;
  if (!run("vertex", 3 * primitive) && primitive != 0) run("vertex", 0);
  return runs;
}

std::vector<Json> first_other_read(const Both<std::map<std::string, Json>>& runs) {
  for (const char* stage : {"vertex", "fragment", "compute"}) {
    if (!runs[0].contains(stage) || !runs[1].contains(stage)) continue;
    Differences found({.has_addresses = true});
    for (const auto& [a, b] : std::views::zip(items(runs[0].at(stage)["reads"]), items(runs[1].at(stage)["reads"]))) {
      if (a["name"] != b["name"] || found.total > 0) break;
      if (a["from"] == "input" || a["from"] == "built-in") continue;
      found.add_parts({{"kind", a["from"] == "image" ? "texture" : "buffer"},
                       {"stages", Json::array({stage})},
                       {"line", a["line"]}},
                      std::string(text_in(a["name"])), a["value"], b["value"]);
    }
    if (found.total > 0) return std::move(found.list);
  }
  return {};
}

}  // namespace

std::vector<Json> set_unread_aside(Sides sides, const CauseQuestion& question, Causes& causes) {
  const auto may_be_unread = [](const Json& cause) {
    return cause.contains("stages") && (cause.contains("block") || cause.contains("count"));
  };
  const bool is_settled = causes.total == 1 && causes.missing.empty();
  if (is_settled || (causes.total > 0 && std::ranges::none_of(causes.list, may_be_unread))) return {};
  const Both<std::map<std::string, Json>> runs{invocations_of(*sides[0], question.events[0], question),
                                               invocations_of(*sides[1], question.events[1], question)};

  const auto is_unread = [&](const Json& cause) {
    if (!may_be_unread(cause)) return false;
    for (const Json& stage : cause["stages"]) {
      bool tried = false;
      for (const size_t side : both_sides) {
        const auto run = runs[side].find(std::string(text_in(stage)));
        if (run == runs[side].end() || run->second["reads_complete"] != true) continue;
        tried = true;
        if (std::ranges::any_of(run->second["reads"], [&](const Json& read) { return reads_it(read, cause, side); }))
          return false;
      }
      if (!tried) return false;
    }
    return true;
  };
  if (std::ranges::all_of(causes.list, is_unread)) {
    std::vector<Json> read = first_other_read(runs);
    return read.empty() ? read : std::exchange(causes.list, std::move(read));
  }
  const auto unread = std::ranges::stable_partition(causes.list, std::not_fn(is_unread));
  std::vector<Json> others(unread.begin(), unread.end());
  causes.list.erase(unread.begin(), unread.end());
  return others;
}

}  // namespace gpuwhy::compare
