#pragma once

#include "judge/survey.h"

namespace gpuwhy::judge {

// Gravest first.
enum class Severity : uint8_t { error, warning, info };
inline constexpr auto severity_names = std::to_array<std::string_view>({"error", "warning", "info"});

// In the order in which findings of one severity and certainty are listed.
enum class Rule : uint8_t {
  validation,
  read_discarded,
  depth_setup,
  unread_result,
  created_in_frame,
  large_upload,
  needless_load,
  needless_store,
  mergeable_passes,
  many_uploads,
  instanceable_draws,
  state_churn,
  redundant_bind,
  redundant_state,
  wide_barrier,
  sampling_in_loop,
  uniform_work,
};
inline constexpr auto rule_names = std::to_array<std::string_view>(
    {"validation", "read-discarded", "depth-setup", "unread-result", "created-in-frame", "large-upload",
     "needless-load", "needless-store", "mergeable-passes", "many-uploads", "instanceable-draws", "state-churn",
     "redundant-bind", "redundant-state", "wide-barrier", "sampling-in-loop", "uniform-work"});
static_assert(rule_names.size() == std::to_underlying(Rule::uniform_work) + 1);

struct Finding {
  Rule rule{};
  Severity severity = Severity::info;
  bool confirmed = false;         // by the commands alone; otherwise it rests on a guess
  std::vector<EventId> events;    // the first few; `why` speaks of the first
  Index work = none;              // that holds it
  std::vector<ObjectId> objects;  // likewise the first few
  std::string why;
  std::string fix;
  std::string sort;    // findings of one rule are grouped only if this is the same
  int64_t count = 1;   // of commands or passes at fault
  int64_t places = 1;  // how many findings it stands for
  uint64_t bytes = 0;
  std::string file;  // in a shader's source
  uint32_t line = 0;
  std::string path;
};

using Findings = std::vector<Finding>;
using RuleSet = std::array<bool, rule_names.size()>;

// Grouped, and gravest first.
Result<Findings> lint(Survey& survey, const RuleSet& rules);

// The rules, by what they look at.
void judge_results(Survey& survey, Findings& findings);
void judge_passes(Survey& survey, Findings& findings);
void judge_lapses(Survey& survey, Findings& findings);
void judge_barriers(Survey& survey, Findings& findings);
void judge_uploads(Survey& survey, Findings& findings);
void judge_shaders(Survey& survey, Findings& findings);
Result<void> judge_messages(Survey& survey, Findings& findings);
Result<void> judge_creations(Survey& survey, Findings& findings);

void use_webgpu_terms(Finding& finding);

// Such as "1.5 MiB".
std::string size_text(uint64_t bytes);

}  // namespace gpuwhy::judge
