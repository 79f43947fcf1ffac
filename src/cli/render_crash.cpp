#include "cli/render_crash.h"

#include <format>
#include <ranges>
#include <set>

#include "base/text.h"
#include "cli/render.h"

namespace gpuwhy::cli {
namespace {

// Of a longer run of siblings that are alike in status, only the ends are shown.
constexpr size_t longest_run = 24;
constexpr size_t ends_of_run = 8;
constexpr size_t most_pipelines = 20;

std::string words_in(const Json& list) {
  return joined(list | std::views::transform(plain), ", ");
}

std::string amount_in(const Json& bytes) {
  return bytes.is_number() ? byte_size(bytes.get<uint64_t>()) : "";
}

std::string name_in_quotes(const Json& name, std::string_view otherwise) {
  return name.is_null() ? std::string(otherwise) : std::format("\"{}\"", plain(name));
}

std::string node_text(Json& node) {
  std::string text = node["kind"] == "marker"    ? name_in_quotes(node["name"], "")
                     : node["kind"] == "barrier" ? std::format("----------{}----------", plain(node["name"]))
                                                 : plain(node["name"]);
  if (node.contains("groups")) text += std::format("({})", words_in(node["groups"]));
  for (const char* key : {"vertices", "indices"}) {
    if (node.contains(key))
      text += std::format("({}: {}, instances: {})", key, plain(node[key]), plain(node["instances"]));
  }
  if (node.contains("event")) text += std::format("  event {}", plain(node["event"]));
  if (node.contains("source")) text += std::format("  [{}]", plain(node["source"]));
  if (node.contains("collapsed")) text += std::format("  (+{})", plain(node["collapsed"]));
  return text;
}

class CrashPrinter {
 public:
  CrashPrinter(Json& report, Headings headings, Text& out) : report_(report), headings_(headings), out_(out) {}

  void all() {
    const bool rgd = headings_ == Headings::rgd;
    if (!rgd) verdict();
    heading("Crash analysis file");
    file();
    heading("System info");
    system();
    heading("Markers in progress");
    suspects();
    heading("Execution marker tree");
    trees();
    if (rgd || !report_["page_fault"].is_null()) {
      heading("Page fault summary");
      page_fault(report_["page_fault"]);
    }
    if (rgd || !pipelines_.empty()) heading("Shader info");
    shaders();
    if (report_.contains("resources")) {
      heading("All resources");
      resource_table();
    }
    if (!rgd) return;
    heading("Verdict");
    verdict();
  }

 private:
  void heading(std::string title) {
    if (!out_.str().empty()) out_.line();
    if (headings_ == Headings::plain) return out_.line(title, Style::strong);
    for (char& letter : title) letter = static_cast<char>(std::toupper(letter));
    const std::string rule(title.size(), '=');
    for (const std::string& line : {rule, title, rule}) out_.line(line);
  }

  void pair(std::string_view key, const std::string& value, std::string_view indent = "") {
    if (!value.empty()) out_.line(std::format("{}{}: {}", indent, key, value));
  }
  void pair(std::string_view key, const Json& value, std::string_view indent = "") {
    if (!value.is_null()) pair(key, plain(value), indent);
  }

  void verdict() {
    out_.line(plain(report_["verdict"]), Style::bad);
    out_.line(std::format("Cause: {} ({})", plain(report_["cause"]), plain(report_["certainty"])));
    for (const Json& note : report_["notes"]) out_.line(plain(note), Style::accent);
  }

  void file() {
    Json& program = report_["program"];
    pair("File", report_["file"]);
    pair("Recorded by", report_["source"]);
    if (report_["time"].is_null()) pair("File last changed", report_["file_time"]);
    pair("Time", report_["time"]);
    pair("Program", program["path"]);
    pair("Process ID", program["pid"]);
    pair("The program", program["ending"]);
    pair("API", report_["api"]);
    pair("Frame", report_["frame"]);
    pair("Breadcrumbs", report_["breadcrumbs"]);
    if (report_["capture"] == true) out_.line("The file is also a capture of the failing frame.");
    for (const char* key : {"signal", "device_lost"}) {
      if (report_.contains(key)) out_.outline({{key, report_[key]}});
    }
  }

  void system() {
    const auto both = [](const Json& first, const Json& second) {
      return first.is_null()    ? ""
             : second.is_null() ? plain(first)
                                : std::format("{} ({})", plain(first), plain(second));
    };
    Json& system = report_["system"];
    Json& driver = report_["driver"];
    Json& gpu = report_["gpu"];
    pair("GPU", gpu["name"]);
    if (gpu["device_id"].is_number_unsigned())
      pair("Device ID", std::format("{:#x}", gpu["device_id"].get<uint64_t>()));
    pair("GPU memory", amount_in(gpu["memory_bytes"]));
    pair("GPU memory that the CPU cannot map", amount_in(gpu["invisible_memory_bytes"]));
    pair("Driver", both(driver["name"], driver["version"]));
    pair("Driver package", driver["packaging_version"]);
    pair("Operating system", both(system["os"], system["os_version"]));
    pair("CPU", both(system["cpu"], system["cores"].is_null() ? Json() : Json(counted(system["cores"], "thread"))));
    pair("Memory", amount_in(system["memory_bytes"]));
    if (report_.contains("host")) out_.outline({{"host", report_["host"]}});
  }

  static std::string buffer_title(const Json& id, const Json& name) {
    return std::format("Command Buffer ID: {}{}", plain(id), name.is_null() ? "" : " " + name_in_quotes(name, ""));
  }

  void suspects() {
    Json& list = report_["in_progress"];
    if (list.empty()) out_.line("No markers are in progress.");
    const auto path_of = [](Json& one) {
      const std::string path = plain(one["path"]);
      const std::string name = plain(one["name"]);
      return path.ends_with(name) ? path : path.empty() ? name : std::format("{}/{}", path, name);
    };
    Json buffer;
    for (size_t at = 0, next = 0; at < list.size(); at = next) {
      Json& first = list[at];
      if (std::exchange(buffer, first["command_buffer"]) != first["command_buffer"])
        out_.line(buffer_title(buffer, first["command_buffer_name"]));
      for (; next < list.size() && list[next]["command_buffer"] == buffer && path_of(list[next]) == path_of(first);
           ++next) {
        Json& pipeline = list[next]["pipeline"];
        if (!pipeline.is_null() && seen_.insert(plain(pipeline["id"])).second)
          pipelines_.emplace_back(&pipeline, path_of(first));
      }
      out_.line(std::format("  {}{}{}", path_of(first),
                            first.contains("event") ? "  event " + plain(first["event"]) : "",
                            next - at > 1 ? std::format(" [{} repeating occurrences]", next - at) : ""));
    }
    if (report_["in_progress_total"] > list.size())
      out_.line(std::format("  and more: {} in all", plain(report_["in_progress_total"])));
  }

  void trees() {
    if (report_["command_buffers"].empty()) return out_.line("No command buffer was in flight.");
    out_.line("[X] finished   [>] in progress   [ ] not started   (+N) collapsed", Style::faint);
    for (Json& buffer : report_["command_buffers"]) {
      out_.line();
      std::string title = buffer_title(buffer["id"], buffer["name"]);
      if (!buffer["queue"].is_null()) title += std::format(" (Queue type: {})", plain(buffer["queue"]));
      out_.line(title + (buffer["status"] == "in-progress" ? "" : ", " + plain(buffer["status"])));
      siblings(buffer["tree"], 0, buffer["tree"].size(), "");
    }
  }

  // The nodes from `first` up to `end`, with all that they hold.
  void siblings(Json& tree, size_t first, size_t end, const std::string& stem) {
    std::vector<size_t> starts;
    for (size_t at = first; at < end; ++at) {
      if (tree[at]["depth"] <= tree[first]["depth"]) starts.push_back(at);
    }
    const size_t count = starts.size();
    starts.push_back(end);
    const auto is_like = [&](size_t one, size_t other) {
      return starts[one + 1] == starts[one] + 1 && tree[starts[one]]["status"] == tree[starts[other]]["status"];
    };
    for (size_t index = 0, run_start = 0, run_end = 0; index < count; ++index) {
      if (index >= run_end) {
        run_start = run_end = index;
        while (run_end < count && is_like(run_end, run_start)) ++run_end;
      }
      if (report_["expanded"] != true && run_end - run_start > longest_run && index == run_start + ends_of_run) {
        index = run_end - ends_of_run;
        out_.line(
            std::format("{}{}({} more like these)", stem, first == 0 ? "" : "│  ", index - run_start - ends_of_run),
            Style::faint);
      }
      const bool last = index + 1 == count;
      Json& node = tree[starts[index]];
      const bool running = node["status"] == "in-progress";
      out_.line(std::format("{}{}[{}] {}", stem,
                            first == 0 ? ""
                            : last     ? "└─ "
                                       : "├─ ",
                            running                        ? '>'
                            : node["status"] == "finished" ? 'X'
                                                           : ' ',
                            node_text(node)),
                running ? Style::bad : Style::none);
      siblings(tree, starts[index] + 1, starts[index + 1], stem + (first == 0 ? " " : last ? "   " : "│  "));
    }
  }

  static std::string when(Json& moment) {
    if (moment["before_fault_ms"].is_null()) return std::format("at {:.3f} ms", moment["ms"].get<double>());
    const double before = moment["before_fault_ms"];
    return std::format("{:.3f} ms {} the fault", std::fabs(before), before >= 0 ? "before" : "after");
  }

  void resource(Json& one) {
    out_.line();
    out_.line(std::format("{} {}{}", plain(one["type"]), name_in_quotes(one["name"], "with no name"),
                          one["destroyed"] == true ? ", destroyed" : ""),
              Style::accent);
    constexpr std::string_view indent = "  ";
    pair("Relation to the address", one["relation"], indent);
    pair("Virtual address", one["address"], indent);
    pair("Size", std::format("{} bytes ({})", plain(one["size"]), amount_in(one["size"])), indent);
    pair("Flags", words_in(one["flags"]), indent);
    pair("Usage", words_in(one["usage"]), indent);
    std::vector<std::string> details;
    for (const auto& [key, value] : one["details"].items())
      details.push_back(std::format("{} {}", printable(key), plain(value)));
    pair("Details", joined(details, ", "), indent);
    if (Json& parent = one["allocation"]; !parent.is_null()) {
      pair("Parent allocation",
           std::format(
               "{}{} at {}, offset {} ({})", parent["name"].is_null() ? "" : name_in_quotes(parent["name"], "") + ", ",
               amount_in(parent["size"]), plain(parent["address"]), plain(parent["offset"]), words_in(parent["flags"])),
           indent);
    }
    std::vector<Text::Row> rows;
    for (Json& moment : one["timeline"]) rows.push_back({"    " + plain(moment["event"]), when(moment)});
    out_.line("  Timeline:");
    out_.table({}, rows);
  }

  void page_fault(Json& fault) {
    if (fault.is_null()) return out_.line("No page fault was detected.");
    pair("Offending VA", fault["address"]);
    if (fault["precision"] > 1) pair("Known to within", amount_in(fault["precision"]));
    pair("Access", fault["access"]);
    pair("Verdict", fault["verdict"]);
    for (Json& one : fault["resources"]) resource(one);
    if (!fault.contains("timeline")) return;
    out_.line();
    out_.line("Timeline of the address:");
    std::vector<Text::Row> rows;
    for (Json& moment : fault["timeline"]) {
      rows.push_back({"  " + when(moment), plain(moment["event"]), plain(moment["type"]), plain(moment["address"]),
                      amount_in(moment["size"]), name_in_quotes(moment["name"], "")});
    }
    out_.table({}, rows);
  }

  void shaders() {
    if (pipelines_.empty() && headings_ == Headings::rgd) out_.line("No shader is known to have been running.");
    for (const auto& [pipeline, path] : pipelines_ | std::views::take(most_pipelines)) {
      out_.line(std::format("Pipeline {}{}, of {}", name_in_quotes((*pipeline)["name"], plain((*pipeline)["id"])),
                            (*pipeline)["destroyed"] == true ? ", which had been destroyed" : "", path));
      std::vector<Text::Row> rows;
      for (Json& shader : (*pipeline)["shaders"]) {
        Text::Row& row = rows.emplace_back(Text::Row{"  " + plain(shader["stage"])});
        for (const char* key : {"name", "entry_point", "file", "hash"})
          row.emplace_back(shader[key].is_null() ? "" : plain(shader[key]));
      }
      out_.table({}, rows);
    }
    if (pipelines_.size() > most_pipelines)
      out_.line(std::format("and {} more, in --json", pipelines_.size() - most_pipelines));
  }

  void resource_table() {
    std::vector<Text::Row> rows;
    for (Json& one : report_["resources"]) {
      rows.push_back({plain(one["id"]), plain(one["type"]), plain(one["address"]), plain(one["size"]),
                      one["destroyed"] == true ? "destroyed" : "alive", name_in_quotes(one["name"], "")});
    }
    out_.table({"id", "type", "address", "bytes", "state", "name"}, rows);
  }

  Json& report_;
  Headings headings_;
  Text& out_;
  std::set<std::string> seen_;
  std::vector<std::pair<Json*, std::string>> pipelines_;  // each with the first command that uses it
};

void watch_summary(Json& answer, Text& out) {
  if (answer["file"].is_null()) return;
  out.line(plain(answer["verdict"]), Style::bad);
  for (const Json& note : answer["notes"]) out.line(plain(note), Style::accent);
  out.line(std::format("`gpuwhy crash {}` has the whole report.", plain(answer["file"])));
}

}  // namespace

void render_crash(Json& report, Headings headings, Text& out) {
  // A missing key is added when it is read, which would move those that are referred to.
  for (const char* key :
       {"program", "system", "driver", "gpu", "source", "time", "file_time", "api", "frame", "breadcrumbs", "capture"})
    report.emplace(key, nullptr);
  CrashPrinter(report, headings, out).all();
}

Renderers crash_renderers() {
  return {{"watch", watch_summary},
          {"crash", [](Json& report, Text& out) { render_crash(report, Headings::plain, out); }}};
}

}  // namespace gpuwhy::cli
