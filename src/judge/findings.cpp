#include "judge/findings.h"

namespace gpuwhy::judge {
namespace {

// Up to this many findings that differ only in their place are listed one by one.
constexpr size_t most_listed_apart = 3;
constexpr size_t most_of_one_sort = 100;
constexpr size_t most_objects_listed = 10;

std::string without_digits(std::string text) {
  std::erase_if(text, [](char letter) { return letter >= '0' && letter <= '9'; });
  return text;
}

void absorb(Finding& first, const Finding& other) {
  first.count += other.count;
  first.places += other.places;
  first.bytes += other.bytes;
  first.severity = std::min(first.severity, other.severity);
  for (const EventId event : other.events) {
    if (first.events.size() < most_events_listed) first.events.push_back(event);
  }
  for (const ObjectId object : other.objects) {
    if (first.objects.size() < most_objects_listed && !std::ranges::contains(first.objects, object))
      first.objects.push_back(object);
  }
}

// Joins the findings with equal keys, where there are more than `most_apart` of them.
void group(Findings& findings, size_t most_apart, const std::function<std::string(const Finding&)>& place_of) {
  std::unordered_map<std::string, std::vector<size_t>> groups;
  for (size_t index = 0; const Finding& one : findings) {
    groups[std::format("{} {} {}\n{}", std::to_underlying(one.rule), one.confirmed, one.sort, place_of(one))].push_back(
        index++);
  }
  for (const auto& [key, members] : groups) {
    if (members.size() <= most_apart) continue;
    for (const size_t index : std::span(members).subspan(1)) {
      absorb(findings[members[0]], findings[index]);
      findings[index].places = 0;
    }
  }
  std::erase_if(findings, [](const Finding& one) { return one.places == 0; });
}

}  // namespace

std::string size_text(uint64_t bytes) {
  constexpr uint64_t kib = 1024;
  if (bytes < kib) return std::format("{} bytes", bytes);
  if (bytes < kib * kib) return std::format("{} KiB", (bytes + kib / 2) / kib);
  return std::format("{:.1f} MiB", static_cast<double>(bytes) / kib / kib);
}

Result<Findings> lint(Survey& survey, const RuleSet& rules) {
  const auto wanted = [&](Rule rule) { return rules[std::to_underlying(rule)]; };
  Findings findings;
  for (const auto judge : {judge_results, judge_passes, judge_lapses, judge_barriers, judge_uploads})
    judge(survey, findings);
  if (wanted(Rule::sampling_in_loop) || wanted(Rule::uniform_work)) judge_shaders(survey, findings);
  TRY(judge_messages(survey, findings));
  TRY(judge_creations(survey, findings));
  std::erase_if(findings, [&](const Finding& one) { return !wanted(one.rule); });

  for (Finding& one : findings) {
    std::erase(one.objects, ObjectId::none);
    if (survey.is_webgpu) use_webgpu_terms(one);
    if (one.events.empty()) continue;
    const bool is_the_work = one.work != none && survey.works[one.work].first == one.events[0];
    one.path = is_the_work ? survey.works[one.work].path : TRY(survey.capture.event(one.events[0])).path;
  }
  const auto place_of = [&](const Finding& one) {
    return one.work != none ? survey.works[one.work].path + "\n" + survey.works[one.work].name : one.path;
  };
  // First the same thing in each frame, then such as "Cascade 0" to "Cascade 7".
  group(findings, 1, [&](const Finding& one) {
    return std::format("{} {}", one.objects.empty() ? 0 : std::to_underlying(one.objects[0]), place_of(one));
  });
  group(findings, most_listed_apart, [&](const Finding& one) { return without_digits(place_of(one)); });

  // Past a screenful of one sort, the places no longer tell the reader anything.
  group(findings, most_of_one_sort, [](const Finding&) { return std::string(); });

  std::ranges::stable_sort(findings, {}, [](const Finding& one) {
    return std::tuple(one.rule != Rule::validation, one.severity, !one.confirmed, one.rule, UINT64_MAX - one.bytes,
                      -one.count);
  });
  TRY(Result<void>(survey.catalog.objects.check()));
  return findings;
}

}  // namespace gpuwhy::judge
