#include "import/exports/o3de.h"

#include <ranges>

#include "base/text.h"
#include "import/exports/cells.h"

namespace gpuwhy::import {
namespace {

using namespace capture;
using Entry = O3deReader::Entry;
// Unlike Json, it takes no longer than its text to build, whatever that holds.
using Document = nlohmann::json;

constexpr std::string_view time_key = "timestampResultInNanoseconds";
constexpr size_t largest_document = size_t{256} << 20;

// In any letter case. Null if there is none.
const Document& member(const Document& object, std::string_view key) {
  static const Document none;
  if (!object.is_object()) return none;
  if (const auto found = object.find(key); found != object.end()) return *found;
  const std::string wanted = letters_of(key);
  for (auto one = object.begin(); one != object.end(); ++one) {
    if (letters_of(one.key()) == wanted) return one.value();
  }
  return none;
}

// Some writers give a 64-bit number as text.
Result<double> measurement(const Document& object, std::string_view key, const Path& file, std::string_view of) {
  const Document& value = member(object, key);
  if (value.is_null() || (value.is_string() && value.template get_ref<const std::string&>().empty()))
    return not_measured;
  std::optional<double> number;
  if (value.is_number()) number = value.get<double>();
  if (value.is_string()) number = parse_number<double>(trimmed(value.get_ref<const std::string&>()));
  if (number && *number >= 0 && *number <= longest_time_ns) return *number;
  const std::string shown = value.is_structured() ? value.type_name() : excerpt(value.dump());
  return fail("{}: the {} of `{}` is {}, which is no measurement; capture it again", file.string(), key, excerpt(of),
              shown);
}

Result<std::vector<Entry>> read_entries(const Document& list, const Path& file) {
  if (!list.is_array() || list.empty())
    return fail("{} lists no passes; capture it again once the renderer is running", file.string());
  std::vector<Entry> entries;
  for (const Document& one : list) {
    const Document& name = member(one, "passName");
    if (!name.is_string() && !name.is_number())
      return fail("{}: entry {} has no passName; capture it again", file.string(), entries.size() + 1);
    Entry& entry = entries.emplace_back(name.is_string() ? name.get<std::string>() : name.dump());
    entry.gpu_ns = TRY(measurement(one, time_key, file, entry.name));
    const Document& statistics = member(one, "pipelineStatisticsResult");
    for (size_t index = 0; index < entry.statistics.size(); ++index)
      entry.statistics[index] = TRY(measurement(statistics, O3deReader::statistic_names[index], file, entry.name));
  }
  return entries;
}

// The digits after "frame", or else the last ones.
std::optional<int64_t> frame_number_of(const Path& file) {
  constexpr std::string_view digits = "0123456789";
  const std::string name = lower_case(file.stem().string());
  size_t first = name.find_first_of(digits, name.find("frame"));
  if (first == std::string::npos) {
    const size_t last = name.find_last_of(digits);
    if (last == std::string::npos) return std::nullopt;
    first = name.find_last_not_of(digits, last) + 1;
  }
  return parse_number<int64_t>(std::string_view(name).substr(first, name.find_first_not_of(digits, first) - first));
}

// Names repeat, so a pass is known by its name and by how many of that name came before it.
using PassKey = std::pair<std::string, uint32_t>;

std::vector<PassKey> keys_of(const std::vector<Entry>& entries) {
  std::unordered_map<std::string_view, uint32_t> seen;
  std::vector<PassKey> keys;
  for (const Entry& entry : entries) keys.emplace_back(entry.name, ++seen[entry.name]);
  return keys;
}

void merge_statistics(std::vector<Entry>& entries, const std::vector<Entry>& statistics) {
  std::map<PassKey, size_t> places;
  for (PassKey& key : keys_of(entries)) places.emplace(std::move(key), places.size());
  for (size_t index = 0; const PassKey& key : keys_of(statistics)) {
    const Entry& entry = statistics[index++];
    if (const auto found = places.find(key); found != places.end()) {
      entries[found->second].statistics = entry.statistics;
    } else {
      entries.push_back(entry);
    }
  }
}

// Older versions give a parent the sum of its children, which follow it. Each entry from the last takes those after it
// that add up to its time. Nothing is given unless that leaves Root with exactly its own.
std::vector<int32_t> parents_by_sums(const std::vector<Entry>& entries) {
  std::vector<int32_t> parents(entries.size(), -1);
  std::vector<int32_t> tops;
  std::vector<double> sums{0};  // of the tops before each
  for (auto index = static_cast<int32_t>(entries.size()); index-- > 0;) {
    const double own = sum_of(0, entries[index].gpu_ns);
    if (index == 0 && own != sums.back()) return {};
    const size_t kept = index == 0 ? 0 : std::ranges::upper_bound(sums, sums.back() - own) - sums.begin() - 1;
    if (own > 0 && kept < tops.size() && sums[kept] == sums.back() - own) {
      for (size_t top = kept; top < tops.size(); ++top) parents[tops[top]] = index;
      tops.resize(kept);
      sums.resize(kept + 1);
    }
    tops.push_back(index);
    sums.push_back(sums.back() + own);
  }
  return parents;
}

class Builder {
 public:
  Builder() {
    contents.counters.push_back({std::string(time_key), "ns"});
    for (const std::string_view name : O3deReader::statistic_names) contents.counters.push_back({std::string(name)});
  }

  void add_frame(std::optional<int64_t> number, const std::vector<Entry>& entries, double cpu_ms) {
    const bool root_is_timed = entries[0].name == "Root" && entries[0].gpu_ns > 0;
    std::vector<int32_t> parents = root_is_timed ? parents_by_sums(entries) : std::vector<int32_t>();
    has_nested_parents |= !parents.empty();
    has_hidden_parents |= root_is_timed && parents.empty();
    parents.resize(entries.size(), -1);

    const auto first = static_cast<int32_t>(contents.events.size());
    const std::vector<PassKey> keys = keys_of(entries);
    FrameFacts facts;
    for (size_t index = 0; index < entries.size(); ++index) {
      ExportedEvent& event = add_event(entries[index], keys[index]);
      facts.gpu_ns = sum_of(facts.gpu_ns, event.gpu_ns);
      if (parents[index] >= 0) event.parent = first + parents[index];
      if (parents[index] >= 0 || (index == 0 && root_is_timed)) {
        ExportedEvent& parent = contents.events[first + std::max(parents[index], 0)];
        parent.kind = Kind::marker;
        parent.activity = Activity::marker;
      }
    }
    if (root_is_timed) facts.gpu_ns = entries[0].gpu_ns;
    facts.more["cpu_ms"] = std::isnan(cpu_ms) ? Json() : Json(cpu_ms);
    contents.frames.emplace_back(
        Frame{
            .number = number, .first_event = contents.events[first].event, .last_event = contents.events.back().event},
        std::move(facts));
  }

  void add_passes() {
    for (size_t index = 0; index < contents.events.size(); ++index) {
      const ExportedEvent& event = contents.events[index];
      if (event.kind != Kind::pass) continue;
      contents.passes.emplace_back(Pass{.type = "other",
                                        .name = contents.strings[event.name],
                                        .path = full_path(contents, event),
                                        .first_event = event.event,
                                        .last_event = event.event},
                                   PassFacts{event.gpu_ns, occurrences_[index]});
    }
  }

  ExportContents contents;
  bool has_nested_parents = false;
  bool has_hidden_parents = false;

 private:
  ExportedEvent& add_event(const Entry& entry, const PassKey& key) {
    ExportedEvent& event = contents.events.emplace_back();
    event.event = EventId{std::ssize(contents.events)};
    event.kind = Kind::pass;
    event.activity = Activity::pass;
    event.name = names_.index_of(entry.name);
    event.gpu_ns = entry.gpu_ns;
    event.series = series_.try_emplace(key, series_.size() + 1).first->second;
    occurrences_.push_back(key.second);
    DetailsWriter details(contents, "");
    if (!std::isnan(entry.gpu_ns)) details.add(0, entry.gpu_ns);
    for (uint32_t index = 0; index < entry.statistics.size(); ++index) {
      if (!std::isnan(entry.statistics[index])) details.add(index + 1, entry.statistics[index]);
    }
    details.finish(event);
    return event;
  }

  Names names_{contents};
  std::map<PassKey, uint32_t> series_;
  std::vector<uint32_t> occurrences_;  // by event
};

}  // namespace

bool is_o3de_data(std::string_view text) {
  if (trimmed(text).find_first_of("{/") != 0) return false;
  const std::string letters = letters_of(text);
  return letters.contains("timestampentries") || letters.contains("pipelinestatisticsentries") ||
         (letters.contains("classdata") && (letters.contains("frametime") || letters.contains("benchmarkname")));
}

Result<void> O3deReader::add(const Path& file, std::string_view text) {
  if (text.size() > largest_document)
    return fail("{} is larger than 256 MiB, which no frame's passes are; check that it is the right file",
                file.string());
  Document document;
  try {
    document = Document::parse(text, nullptr, true, true);
  } catch (const Document::parse_error& error) {
    const std::string_view before = text.substr(0, error.byte);
    if (error.byte > text.size())
      return fail("{} is cut short; copy it again from its source, or capture again", file.string());
    return fail("{} is not valid JSON in line {}; correct it, or capture again", file.string(),
                std::ranges::count(before, '\n') + 1);
  } catch (const Document::exception&) {
    return fail("{} holds a number that is too large; correct it, or capture again", file.string());
  }
  const Document& inner = member(document, "ClassData");
  const Document& data = inner.is_null() ? document : inner;

  bool known = false;
  for (const auto& [key, place] : {std::pair("timestampEntries", &FrameFiles::timestamps),
                                   std::pair("pipelineStatisticsEntries", &FrameFiles::statistics)}) {
    const Document& entries = member(data, key);
    if (entries.is_null()) continue;
    List& list = frames_[frame_number_of(file)].*place;
    if (!list.file.empty()) {
      return fail("{} and {} both hold the {} of one frame; name each file frame<N>_..., with its own N",
                  list.file.string(), file.filename().string(), key);
    }
    auto read = TRY(read_entries(entries, file));
    list = {file, std::move(read)};
    known = true;
  }
  if (const double cpu_ms = TRY(measurement(data, "frameTime", file, "the frame")); !std::isnan(cpu_ms)) {
    frames_[frame_number_of(file)].cpu_ms = cpu_ms;
    known = true;
  }
  if (const Document& name = member(data, "benchmarkName"); name.is_string()) {
    description_.program = name.get<std::string>();
    const Document& device = member(member(data, "gpuInfo"), "description");
    const Document& driver = member(member(data, "gpuInfo"), "driverVersion");
    if (device.is_string()) {
      description_.device["name"] = device.get<std::string>();
      description_.device["driver"] = driver.is_number() ? Json(driver.dump()) : Json();
    }
    known = true;
  }
  if (!known) skip(file);
  return {};
}

Result<ExportContents> O3deReader::finish(std::string_view shown) {
  Builder builder;
  int64_t without_passes = 0;
  for (auto& [number, files] : frames_) {
    std::vector<Entry> entries = std::move(files.timestamps.entries);
    merge_statistics(entries, files.statistics.entries);
    if (builder.contents.events.size() + entries.size() > most_export_rows)
      return fail("{} has more than {} passes in all; give a folder with fewer frames", shown, most_export_rows);
    if (entries.empty()) {
      ++without_passes;
    } else {
      builder.add_frame(number, entries, files.cpu_ms);
    }
  }
  ExportContents& contents = builder.contents;
  if (contents.frames.empty()) {
    return fail(
        "{} holds neither O3DE's timestampEntries nor its pipelineStatisticsEntries; give a file from "
        "CapturePassTimestamp or CapturePassPipelineStatistics, or the folder that holds them",
        shown);
  }
  TRY(link_events(contents, shown));
  builder.add_passes();

  contents.format = "O3DE JSON";
  contents.summary["engine"] = "O3DE";
  description_.frame_rule = FrameRule::repeats;
  description_.lacks.emplace_back(
      "O3DE lists only passes: no draws, objects, shaders or pictures, and nothing to replay");
  description_.untimed = "it has no times; give the file from CapturePassTimestamp, or a folder that holds both";
  std::vector<std::string>& notes = description_.notes;
  if (contents.counters[0].events > 0) {
    description_.timed_by = "O3DE's pass timestamps";
    if (builder.has_nested_parents)
      notes.emplace_back("Root is timed, so a pass whose time is exactly that of those after it is taken to hold them");
    if (builder.has_hidden_parents)
      notes.emplace_back("Root is timed and gives the frame's time; other parents may be listed beside their children");
    if (!builder.has_nested_parents && !builder.has_hidden_parents)
      notes.emplace_back("the frame's time is the sum of its passes, which is too high where they overlap");
    notes.emplace_back("a pass that was skipped or disabled may keep an old time");
  }
  if (std::ranges::any_of(contents.counters | std::views::drop(1), &Counter::events))
    notes.emplace_back("a parent pass's statistics include its children's, so do not add them up");
  if (without_passes > 0) notes.push_back(std::format("frames with only a CPU time are left out: {}", without_passes));
  if (!skipped_.empty()) {
    notes.push_back(std::format("files that hold something else are left out: {} in all, the first {}", skipped_.size(),
                                skipped_[0]));
  }
  describe(contents, description_);
  return std::move(contents);
}

}  // namespace gpuwhy::import
