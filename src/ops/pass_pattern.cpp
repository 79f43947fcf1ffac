#include "ops/pass_pattern.h"

#include <regex>

namespace gpuwhy::ops {
namespace {

// The matcher recurses for each letter, so it is given no more than these.
constexpr size_t longest_pattern = 256;
constexpr size_t longest_name = 1024;

}  // namespace

Result<std::vector<int64_t>> passes_matching(const capture::Capture& capture, const std::string& pattern) try {
  if (pattern.size() > longest_pattern) return fail("--pass is longer than {} bytes; shorten it", longest_pattern);
  // Without the last flag, a pattern of a few letters can backtrack for years.
  const std::regex expression(pattern, std::regex::nosubs | std::regex_constants::__polynomial);
  const auto matches = [&](const std::string& name) {
    return std::regex_search(name.substr(0, longest_name), expression);
  };
  std::vector<int64_t> ids;
  for (const capture::Pass& pass : TRY(capture.passes({})).items) {
    if (matches(pass.name) || matches(pass.path)) ids.push_back(pass.id);
  }
  if (ids.empty()) return fail("no pass matches `{}`; list them with `gpuwhy passes`", pattern);
  return ids;
} catch (const std::regex_error&) {
  return fail("--pass cannot be `{}`; give a regular expression, such as ^Shadow", pattern);
}

}  // namespace gpuwhy::ops
