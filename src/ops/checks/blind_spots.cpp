#include "ops/checks/blind_spots.h"

#include <set>

#include "base/text.h"
#include "capture/timing_views.h"
#include "import/exports/pix.h"

namespace gpuwhy::ops::checks {
namespace {

using Tool = import::ExportSource::Tool;

bool is_event_list(const Subject& subject) {
  return subject.exporter == Tool::pix || subject.exporter == Tool::o3de;
}

// In lower case, and without those in texts and comments.
std::set<std::string> words_in_query(std::string_view query) {
  constexpr auto skipped =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"'", "'"}, {"--", "\n"}, {"/*", "*/"}});
  const auto is_letter = [](unsigned char one) { return std::isalnum(one) != 0 || one == '_'; };
  std::set<std::string> words;
  while (!query.empty()) {
    size_t length = std::ranges::find_if_not(query, is_letter) - query.begin();
    words.insert(lower_case(query.substr(0, length)));
    for (const auto& [opening, closing] : skipped) {
      if (query.starts_with(opening))
        length = std::min(query.find(closing, opening.size()), query.size()) + closing.size();
    }
    query.remove_prefix(std::clamp<size_t>(length, 1, query.size()));
  }
  return words;
}

}  // namespace

bool is_timing_capture(const Subject& subject) {
  return capture::is_timing(subject.summary);
}

Result<void> check_whole(const Subject& subject) {
  if (subject.exporter == Tool::crash)
    return fail("this is a crash record, which holds only the work that was in flight; read it with `gpuwhy crash`");
  if (subject.summary.value("complete", Json()) == false)
    return fail("the program ended during this capture, so part of the frame is missing; capture again");
  if (subject.summary.value("lacks_commands", Json()) == true)
    return fail("the capture lacks commands that were encoded long before it; capture an earlier frame");
  return {};
}

Result<void> check_counted(const Subject& subject, std::string_view name) {
  if (is_timing_capture(subject))
    return fail("a timing capture lists no events; count in its tables `frames` and `spans` with --sql");
  const Json count = subject.summary.at("counts").value(name, Json());
  bool is_listed = count.is_number();
  if (subject.exporter == Tool::o3de) is_listed = name == "events" || name == "passes" || name == "frames";
  // Work cannot run without either.
  if (is_event_list(subject) && (name == "objects" || name == "submits")) is_listed = count > 0;
  if (is_listed) return {};
  return fail("this file does not count its {}; see what it holds with `gpuwhy info`", name);
}

Result<int64_t> unlisted_work(const Subject& subject) {
  if (subject.exporter != Tool::pix) return 0;
  // Another queue's work is under none of this one's markers. The window's copy also leaves out what is collapsed.
  if (subject.args.has("marker") && subject.summary.value("imported_from", "") == import::pixtool_format) return 0;
  return subject.ask_number(
      "SELECT coalesce(max(global_id) - min(global_id) + 1 - count(DISTINCT global_id), 0) FROM events");
}

Result<void> check_recorded_times(const Subject& subject) {
  const bool of_marker = subject.args.has("marker");
  if (subject.summary.value("has_all_times", true) && (!of_marker || subject.summary.value("has_all_markers", true)))
    return {};
  return fail("what was timed is within the budget, but {}; record again, or check the rest with --sql",
              joined(subject.summary.value("notes", std::vector<std::string>()), ", and "));
}

Result<void> check_queried_data(const Subject& subject, std::string_view query) {
  // It has tables of its own, and a query of any other is refused.
  if (is_timing_capture(subject)) return {};
  const std::set<std::string> words = words_in_query(query);
  for (const char* table : {"objects", "descriptions", "links", "uses"}) {
    if (is_event_list(subject) && words.contains(table))
      return fail("an event list has no `{}`, so the query would find none; check a capture", table);
  }
  struct Measure {
    const char* word;
    const char* rows;
    const char* advice;
  };
  for (const auto& [word, rows, advice] :
       {Measure{"gpu_ms",
                "SELECT 1 FROM events WHERE gpu_ms IS NOT NULL UNION ALL SELECT 1 FROM passes WHERE gpu_ms IS NOT NULL",
                "time a capture with --budget-ms"},
        Measure{"counters", "SELECT 1 FROM counters", "export some with `pixtool save-event-list --counters`"}}) {
    if (words.contains(word) && TRY(subject.ask_number(std::format("SELECT EXISTS ({})", rows))) == 0)
      return fail("this file holds no `{}`, so the query would find none; {}", word, advice);
  }
  return {};
}

}  // namespace gpuwhy::ops::checks
