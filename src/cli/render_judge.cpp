// The render graph and the findings of lint.

#include <format>
#include <ranges>

#include "base/text.h"
#include "cli/render.h"

namespace gpuwhy::cli {
namespace {

constexpr size_t most_inputs_named = 4;
constexpr size_t most_reads_shown = 12;
constexpr int most_findings_of_a_rule = 5;
constexpr size_t line_width = 110;

void wrapped(Text& out, std::string_view lead, std::string_view text) {
  std::string line(lead);
  for (const auto part : text | std::views::split(' ')) {
    const std::string_view word(part);
    if (line.size() > lead.size() && line.size() + word.size() >= line_width)
      out.line(std::exchange(line, std::string(lead.size(), ' ')));
    if (line.size() > lead.size()) line += ' ';
    line += word;
  }
  out.line(line);
}

std::string shape_of(Json& resource, uint32_t mip) {
  if (resource.contains("size")) return byte_size(resource["size"].get<uint64_t>());
  std::string format = plain(resource["format"]);
  if (format.starts_with("VK_FORMAT_")) format.erase(0, std::string_view("VK_FORMAT_").size());
  const auto side = [&](const char* key) { return std::max(resource[key].get<uint32_t>() >> mip, 1U); };
  return std::format("{}x{} {}{}", side("width"), side("height"), format,
                     resource["samples"] == 1 ? "" : std::format(" x{}", plain(resource["samples"])));
}

void show_pass_reads(Json& pass, Text& out) {
  std::vector<std::string> inputs;
  size_t passed_on = 0;
  for (Json& read : pass["reads"]) {
    if (read["from"].is_null() && read["discarded"] != true) {
      if (inputs.empty() || inputs.back() != plain(read["name"])) inputs.push_back(plain(read["name"]));
    } else if (++passed_on <= most_reads_shown) {
      out.line(std::format("      {}{}{} ({}{})", read["certainty"] == "possible" ? "may read " : "reads  ",
                           plain(read["name"]), read["from"].is_null() ? "" : " from #" + plain(read["from"]),
                           plain(read["how"]), read["discarded"] == true ? ", after it was discarded" : ""),
               read["discarded"] == true ? Style::bad : Style::none);
    }
  }
  if (passed_on > most_reads_shown) out.line(std::format("      and {} more results", passed_on - most_reads_shown));
  if (inputs.empty()) return;
  const size_t rest = inputs.size() - std::min(inputs.size(), most_inputs_named);
  out.line(std::format("      inputs {}{}", joined(inputs | std::views::take(most_inputs_named), ", "),
                       rest > 0 ? std::format(" and {} more", rest) : ""),
           Style::faint);
}

void graph(Json& answer, Text& out) {
  if (answer.contains("dot")) {
    const auto& dot = answer["dot"].get_ref<const std::string&>();
    return out.line(printable(trimmed(dot), true));
  }
  if (answer.contains("file"))
    return out.line(std::format("Wrote {} to {}", counted(answer["total"], "pass", "passes"), plain(answer["file"])));
  std::map<int64_t, Json*> resources;
  for (Json& resource : answer["resources"]) resources[resource["id"].get<int64_t>()] = &resource;
  for (Json& pass : answer["passes"]) {
    const std::string work = pass["type"] == "render"    ? counted(pass["commands"], "draw") + ", "
                             : pass["type"] == "compute" ? counted(pass["commands"], "dispatch", "dispatches") + ", "
                             : pass["commands"] > 1      ? counted(pass["commands"], "command") + ", "
                                                         : "";
    const std::string_view verdict = pass["needed"] == "no"        ? ": nothing needs it"
                                     : pass["needed"] == "unknown" ? ": nothing in the capture needs it"
                                                                   : "";
    out.line(std::format("#{:<4} {} ({}event {}){}", plain(pass["id"]), plain(pass["name"]), work,
                         plain(pass["first_event"]), verdict),
             verdict.empty() ? Style::strong : Style::bad);
    show_pass_reads(pass, out);
    if (pass["uses_addresses"] == true) out.line("      uses buffers through device addresses", Style::faint);
    for (Json& write : pass["writes"] | std::views::take(most_reads_shown)) {
      out.line(std::format("      writes {} ({}, {}){}", plain(write["name"]), plain(write["how"]),
                           shape_of(*resources.at(write["resource"].get<int64_t>()), write.value("mip", 0U)),
                           write["fate"] == "read" ? "" : ": " + plain(write["fate"])));
    }
    if (pass["writes"].size() > most_reads_shown)
      out.line(std::format("      and {} more results", pass["writes"].size() - most_reads_shown));
  }
  out.note_rest(answer["passes"].size(), answer["total"]);
}

void show_finding(Json& finding, Text& out) {
  std::string head =
      std::format("{}: {} ({})", plain(finding["severity"]), plain(finding["rule"]), plain(finding["certainty"]));
  if (!finding["event"].is_null()) head += " at event " + plain(finding["event"]);
  if (finding["path"] != "") head += " in " + plain(finding["path"]);
  out.line(head, finding["severity"] == "error"     ? Style::bad
                 : finding["severity"] == "warning" ? Style::accent
                                                    : Style::strong);
  wrapped(out, "  ", plain(finding["why"]));
  if (finding["places"] > 1) {
    wrapped(out, "  ",
            std::format("Found in {} places like this, {} in all: events {}{}", plain(finding["places"]),
                        counted(finding["count"], "time"), plain(finding["events"]),
                        finding["count"] > finding["events"].size() ? ", ..." : ""));
  }
  wrapped(out, "  Fix: ", plain(finding["fix"]));
  if (!finding["objects"].empty()) out.line("  " + plain(finding["objects"]), Style::faint);
  out.line();
}

void lint(Json& answer, Text& out) {
  if (answer["total"] == 0)
    return out.line(std::format("No findings from {}", counted(answer["rules"].size(), "rule")), Style::good);
  std::map<std::string, int> seen;
  for (Json& finding : answer["findings"]) {
    if (++seen[plain(finding["rule"])] <= most_findings_of_a_rule || answer["rules"].size() == 1)
      show_finding(finding, out);
  }
  for (const auto& [rule, count] : seen) {
    if (count > most_findings_of_a_rule && answer["rules"].size() > 1)
      out.line(std::format("{0} more of {1} not shown; --rule {1} lists all", count - most_findings_of_a_rule, rule),
               Style::faint);
  }
  out.note_rest(answer["findings"].size(), answer["total"]);
  Json& counts = answer["counts"];
  out.line(std::format("{}: {}, {}, {} info", counted(answer["total"], "finding"), counted(counts["error"], "error"),
                       counted(counts["warning"], "warning"), plain(counts["info"])));
}

}  // namespace

Renderers judge_renderers() {
  return {{"graph", graph}, {"lint", lint}};
}

}  // namespace gpuwhy::cli
