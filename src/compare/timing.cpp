#include "compare/timing.h"

#include "compare/differences.h"
#include "compare/structure.h"
#include "webgpu/forms.h"

namespace gpuwhy::compare {
namespace {

// A replay shares its machine with whatever else runs there.
constexpr double least_stored_ratio = 1.1;
constexpr double least_replayed_ratio = 1.3;
constexpr double least_share_of_frame = 0.01;
constexpr double least_change_ms = 0.02;

struct Measured {
  double ms = 0;
  double least_ms = 0;
  double most_ms = 0;
};

struct Profile {
  Json answer;
  std::map<int64_t, Measured> passes;
};

Result<Profile> profile_of(Side& side, Json arguments, int repeats) {
  arguments["repeat"] = repeats;
  Profile profile{TRY(side.ask("profile", std::move(arguments)))};
  for (const Json& pass : webgpu::items(profile.answer["passes"])) {
    if (!member(pass, "gpu_ms").is_number() || !member(pass, "id").is_number()) continue;
    const auto ms = pass["gpu_ms"].get<double>();
    const Json& spread = member(pass, "spread");
    profile.passes[pass["id"].get<int64_t>()] = {ms, webgpu::real_in(member(spread, "least_ms"), ms),
                                                 webgpu::real_in(member(spread, "most_ms"), ms)};
  }
  return profile;
}

bool is_timed(const Both<Profile>& profiles, const Both<const capture::Pass*>& passes) {
  return profiles[0].passes.contains(passes[0]->id) && profiles[1].passes.contains(passes[1]->id);
}

// 1 if the second is slower, -1 if it is faster, and 0 within the noise.
int direction_of(const Both<Profile>& profiles, const Both<const capture::Pass*>& passes, bool replayed) {
  if (!is_timed(profiles, passes)) return 0;
  const Measured& a = profiles[0].passes.at(passes[0]->id);
  const Measured& b = profiles[1].passes.at(passes[1]->id);
  const Measured& fast = a.ms < b.ms ? a : b;
  const Measured& slow = a.ms < b.ms ? b : a;
  const double frame_ms = webgpu::real_in(member(profiles[0].answer, "frame_ms"));
  if (slow.ms - fast.ms < std::max(least_change_ms, least_share_of_frame * frame_ms)) return 0;
  const bool apart = replayed
                         ? slow.least_ms > fast.most_ms && slow.least_ms > fast.ms * least_replayed_ratio
                         : slow.ms > std::max(fast.most_ms, fast.ms * least_stored_ratio) && fast.ms < slow.least_ms;
  return !apart ? 0 : a.ms < b.ms ? 1 : -1;
}

}  // namespace

Result<Json> compare_timing(Sides sides, std::span<const Both<const capture::Pass*>> pairs,
                            const Both<Json>& arguments) {
  Both<Profile> profiles;
  for (const size_t side : both_sides) profiles[side] = TRY(profile_of(*sides[side], arguments[side], 3));
  const Json& timed_by = profiles[0].answer["timed_by"];
  if (timed_by != profiles[1].answer["timed_by"]) {
    return fail("A is timed by {} and B by {}", webgpu::text_in(timed_by),
                webgpu::text_in(profiles[1].answer["timed_by"]));
  }
  const bool replayed = timed_by == "replay";
  std::vector<std::pair<Both<const capture::Pass*>, int>> suspects;
  for (const auto& pair : pairs) {
    if (const int direction = direction_of(profiles, pair, replayed)) suspects.emplace_back(pair, direction);
  }
  if (replayed && !suspects.empty()) {
    for (const size_t side : {1, 0}) profiles[side] = TRY(profile_of(*sides[side], arguments[side], 7));
    std::erase_if(suspects, [&](const auto& one) { return direction_of(profiles, one.first, true) != one.second; });
  }
  std::vector<Json> changes;
  for (const auto& [passes, direction] : suspects) {
    Json change;
    for (const size_t side : both_sides) {
      const Measured& time = profiles[side].passes.at(passes[side]->id);
      Json& own = change[side_names[side]] = brief_pass(*passes[side]);
      own.update({{"gpu_ms", time.ms}, {"least_ms", time.least_ms}, {"most_ms", time.most_ms}});
    }
    change["change_ms"] = change["b"]["gpu_ms"].get<double>() - change["a"]["gpu_ms"].get<double>();
    changes.push_back(std::move(change));
  }
  std::ranges::sort(changes, {}, [](const Json& one) { return -std::abs(one["change_ms"].get<double>()); });
  return Json{{"timed_by", profiles[0].answer["timed_by"]},
              {"frame_ms", {{"a", profiles[0].answer["frame_ms"]}, {"b", profiles[1].answer["frame_ms"]}}},
              {"compared", std::ranges::count_if(pairs, [&](const auto& pair) { return is_timed(profiles, pair); })},
              {"changes", changes}};
}

}  // namespace gpuwhy::compare
