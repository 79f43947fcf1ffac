#include "import/exports/pix_columns.h"

#include "base/text.h"

namespace gpuwhy::import {
namespace {

constexpr int most_title_rows = 50;

struct DurationColumn {
  std::string_view letters;
  std::string_view caveat;
};

// The best first. EOP to EOP runs from the end of the work before to this one's end, so only it is sure to add up.
constexpr auto duration_columns = std::to_array<DurationColumn>({
    {"eoptoeopduration", ""},
    {"gpuduration", "may overlap"},
    {"d3dgpuduration", "may overlap"},
    {"toptoeopduration", "overlap, since each includes the wait for the work before it"},
    {"gputimedurationsum", "are inflated by their collection"},
});

constexpr auto time_units = std::to_array<std::pair<std::string_view, double>>({
    {"ns", 1},
    {"nanoseconds", 1},
    {"us", 1e3},
    {"\xc2\xb5s", 1e3},
    {"\xce\xbcs", 1e3},
    {"\xb5s", 1e3},
    {"microseconds", 1e3},
    {"ms", 1e6},
    {"milliseconds", 1e6},
    {"s", 1e9},
    {"seconds", 1e9},
});

double nanoseconds_in(std::string_view unit) {
  const auto* found = std::ranges::find(time_units, lower_case(unit), &std::pair<std::string_view, double>::first);
  return found != time_units.end() ? found->second : 0;
}

// "Duration (ns)" is "Duration" and "ns". So is "duration_ns", as a script may have renamed it.
std::pair<std::string_view, std::string_view> split_unit(std::string_view name) {
  using Brackets = std::pair<std::string_view, std::string_view>;
  for (const auto& [open, close] : {Brackets("(", ")"), Brackets("[", "]"), Brackets("\xef\xbc\x88", "\xef\xbc\x89")}) {
    const size_t at = name.rfind(open);
    if (at == std::string_view::npos || !name.ends_with(close)) continue;
    return {name.substr(0, at), trimmed(name.substr(at + open.size(), name.size() - at - open.size() - close.size()))};
  }
  const size_t at = name.find_last_of("_ ");
  if (at != std::string_view::npos && nanoseconds_in(name.substr(at + 1)) != 0)
    return {name.substr(0, at), name.substr(at + 1)};
  return {name, ""};
}

// Many a vendor's counter is a share or a rate with nothing in its name to say so. These are known to be counts.
bool adds_up(const std::string& letters, std::string_view name) {
  const auto starts = [&](std::string_view prefix) { return letters.starts_with(prefix); };
  constexpr auto prefixes = std::to_array<std::string_view>(
      {"eoptoeopduration", "iaprimitives", "iavertices", "clipperprimitives", "gsprimitives", "samplesrendered",
       "samplesrejected", "samplessubmitted", "stream0", "stream1", "stream2", "stream3"});
  return letters.ends_with("invocations") || name.ends_with(".sum") || std::ranges::any_of(prefixes, starts);
}

void add_counters(PixColumns& columns) {
  std::unordered_map<std::string, int> seen;
  std::vector<std::string> stems;
  for (size_t column = 0; column < columns.width; ++column) {
    const std::string name = text_of(columns.rows.cells()[column]);
    if (name.empty() || column == columns.name || column == columns.queue_id || column == columns.parent ||
        column == columns.global_id) {
      continue;
    }
    const auto [stem, unit] = split_unit(name);
    const int number = ++seen[name];
    stems.push_back(letters_of(stem));
    columns.counters.push_back({number == 1 ? name : std::format("{} #{}", name, number), std::string(unit),
                                unit != "%" && adds_up(stems.back(), name)});
    columns.counter_columns.push_back(column);
  }
  for (const auto& [letters, caveat] : duration_columns) {
    for (uint32_t counter = 0; counter < stems.size(); ++counter) {
      const std::string& unit = columns.counters[counter].unit;
      if (stems[counter] == letters)
        columns.durations.push_back({counter, unit.empty() ? 1 : nanoseconds_in(unit), unit.empty(), caveat});
    }
  }
}

std::optional<PixColumns> columns_in(const RowReader& header) {
  std::optional<size_t> name;
  PixColumns columns{header};
  for (size_t column = 0; column < header.cells().size(); ++column) {
    const std::string letters = letters_of(header.cells()[column]);
    if (!text_of(header.cells()[column]).empty()) columns.width = column + 1;
    for (const auto& [wanted, place] :
         {std::pair("name", &name), std::pair("queueid", &columns.queue_id), std::pair("parent", &columns.parent),
          std::pair("globalid", &columns.global_id)}) {
      if (letters == wanted && !*place) *place = column;
    }
  }
  if (!name || (!columns.queue_id && !columns.global_id)) return std::nullopt;
  columns.name = *name;
  columns.padding = header.cells().size() - columns.width;
  add_counters(columns);
  return columns;
}

}  // namespace

std::optional<PixColumns> find_pix_columns(std::string_view text) {
  std::vector<RowReader> readers;
  for (const char separator : {',', '\t', ';', '|'}) readers.emplace_back(text, separator);
  for (int row = 0; row <= most_title_rows; ++row) {
    for (RowReader& reader : readers) {
      if (!reader.next()) continue;
      if (auto columns = columns_in(reader)) return columns;
    }
  }
  return std::nullopt;
}

}  // namespace gpuwhy::import
