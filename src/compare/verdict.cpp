#include "compare/verdict.h"

#include "compare/partners.h"
#include "compare/ranking.h"
#include "compare/witness.h"
#include "webgpu/forms.h"

namespace gpuwhy::compare {
namespace {

using OwnEvents = Both<std::optional<EventId>>;

struct Verdict {
  OwnEvents events;
  std::string why;
  std::vector<Json> causes;
  bool confirmed = false;
  std::vector<Json> others;
  std::vector<std::string> missing;
};

Result<Json> verdict_json(Sides sides, const Verdict& verdict, const Json& output) {
  Json each;
  for (const size_t side : both_sides) {
    const std::optional<EventId>& event = verdict.events[side];
    each[side_names[side]] = event ? TRY(brief_event(sides[side]->capture(), *event)) : Json();
  }
  Json json = each[verdict.events[0] ? "a" : "b"];
  json.update(each);
  json.update({{"why", verdict.why},
               {"certainty", verdict.confirmed ? "confirmed" : "heuristic"},
               {"output", output},
               {"causes", verdict.causes},
               {"other_differences", verdict.others},
               {"missing", verdict.missing}});
  return json;
}

Verdict lone_verdict(size_t side, EventId event, std::string_view what, bool confirmed) {
  Verdict verdict{.why = std::format("only {} has this {}", side == 0 ? "A" : "B", what), .confirmed = confirmed};
  verdict.events[side] = event;
  Json cause{{"kind", side == 0 ? "removed" : "added"}, {"name", what}, {"a", nullptr}, {"b", nullptr}};
  cause[side_names[side]] = event;
  verdict.causes.push_back(std::move(cause));
  return verdict;
}

// Where work that has no partner wrote one of these resources, which are in the replays' terms.
std::optional<Verdict> blame_lone_writer(Sides sides, const Sweep& sweep, Both<std::optional<ObjectId>> resources) {
  for (const size_t side : {1, 0}) {
    const auto found = sweep.lone_writers[side].find(std::to_underlying(resources[side].value_or(ObjectId{0})));
    if (found == sweep.lone_writers[side].end()) continue;
    const Unit& unit = *found->second;
    return lone_verdict(side, sides[side]->own_event(unit.members.empty() ? unit.first : unit.members[0]),
                        unit.pass ? "pass" : "copy or clear", false);
  }
  return std::nullopt;
}

Json old_contents_cause(const Json& before) {
  Json cause{{"kind", "contents"}, {"name", "what it held before"}};
  cause.update(before);
  return cause;
}

std::string sentence_for(const std::vector<Json>& causes) {
  if (causes.empty()) return "none of the inputs that were compared differs";
  const std::string_view kind = webgpu::text_in(causes[0]["kind"]);
  const std::string_view name = webgpu::text_in(causes[0]["name"]);
  std::string subject(kind);
  std::ranges::replace(subject, '_', ' ');
  subject = name.contains(kind) || kind == "contents" ? std::string(name) : std::format("{} {}", subject, name);
  if (causes.size() == 1) return subject + " differs";
  return std::format("{} differs, and {} more", subject, causes.size() - 1);
}

Json order_cause(Sides sides, const Divergence& divergence, const Partners& partners) {
  Json cause{{"kind", "order"}, {"name", "order of draws"}};
  for (const size_t side : both_sides) {
    const size_t other = partners.overtaken[side];
    cause[side_names[side]] =
        std::format("{} event {}", partners.members[side] < other ? "before" : "after",
                    std::to_underlying(sides[side]->own_event(divergence.units[side]->members[other])));
  }
  return cause;
}

Result<Verdict> judge_work(Sides sides, const Sweep& sweep, const Divergence& divergence, const Partners& partners) {
  const Pairing members = partners.members;
  OwnEvents events;
  for (const size_t side : both_sides) {
    if (members[side] == absent) continue;
    const EventId event = sides[side]->own_event(divergence.units[side]->members[members[side]]);
    if (!is_pair(members)) {
      const std::string_view kind = name_of(TRY(sides[side]->capture().event(event)).kind);
      return lone_verdict(side, event, kind, partners.sure);
    }
    events[side] = event;
  }
  const CauseQuestion question{.events = {events[0].value(), events[1].value()},
                               .pixel = member(divergence.output, "pixel")};
  Causes causes = TRY(find_causes(sides, question));
  if (!divergence.before.is_null()) {
    causes.list.insert(divergence.kind == Divergence::Kind::inherited ? causes.list.begin() : causes.list.end(),
                       old_contents_cause(divergence.before));
    ++causes.total;
  }
  if (is_pair(partners.overtaken)) {
    causes.list.insert(causes.list.begin(), order_cause(sides, divergence, partners));
    ++causes.total;
  }
  const bool is_only_one = partners.sure && causes.total == 1 && causes.missing.empty();
  if (causes.total > causes.list.size())
    causes.missing.push_back(std::format("{} more differences are not listed", causes.total - causes.list.size()));
  std::vector<Json> others = set_unread_aside(sides, question, causes);

  // Contents that differ may come from work that only one side has.
  const auto is_contents = [](const Json& cause) { return cause.contains("count"); };
  if (!causes.list.empty() && std::ranges::all_of(causes.list, is_contents)) {
    Both<std::optional<ObjectId>> resources;
    for (const size_t side : both_sides) {
      const Json& id = member(member(causes.list[0][side_names[side]], "resource"), "id");
      if (id.is_number()) resources[side] = sides[side]->replayed_object(id.get<ObjectId>());
    }
    if (std::optional<Verdict> lone = blame_lone_writer(sides, sweep, resources)) return *std::move(lone);
  }
  std::string why = sentence_for(causes.list);
  return Verdict{events,
                 std::move(why),
                 std::move(causes.list),
                 is_only_one && others.empty(),
                 std::move(others),
                 std::move(causes.missing)};
}

}  // namespace

Result<Json> describe_divergence(Sides sides, const Sweep& sweep, const Divergence& divergence) {
  using enum Divergence::Kind;
  const auto finish = [&](Verdict verdict, const Json& output) {
    if (sweep.ambiguous) {
      verdict.confirmed = false;
      verdict.missing.emplace_back("other pairings, though one capture has more passes that look like this one");
    }
    return verdict_json(sides, verdict, output);
  };
  if (divergence.kind == work || divergence.kind == inherited) {
    const Partners partners = find_partners(sides, divergence);
    return finish(TRY(judge_work(sides, sweep, divergence, partners)),
                  partners.by_fragments ? divergence.output_at_end : divergence.output);
  }
  Verdict verdict{.confirmed = divergence.kind != ending};
  for (const size_t side : both_sides) verdict.events[side] = sides[side]->own_event(divergence.positions[side]);
  const Json& output = divergence.output;
  if (divergence.kind == shape) {
    verdict.why = "it writes to a target or render area of another size or format";
    verdict.causes.push_back({{"kind", "target"},
                              {"name", "size and format"},
                              {"a", shape_of(divergence.regions[0])},
                              {"b", shape_of(divergence.regions[1])}});
  } else if (divergence.kind == clear && divergence.cleared[0] != divergence.cleared[1]) {
    verdict.why = std::format("the pass clears its target only in {}", divergence.cleared[0] ? "A" : "B");
    const auto load = [&](size_t side) { return divergence.cleared[side] ? "cleared" : "not cleared"; };
    verdict.causes.push_back({{"kind", "clear"}, {"name", "load operation"}, {"a", load(0)}, {"b", load(1)}});
  } else if (divergence.kind == clear) {
    verdict.why = "the pass clears its target to another value";
    verdict.causes.push_back(
        {{"kind", "clear"}, {"name", "clear value"}, {"a", output["a"]["value"]}, {"b", output["b"]["value"]}});
  } else {
    verdict.why = "the draws of the pass give the same, but its end, which resolves, does not";
  }
  return finish(std::move(verdict), output);
}

Result<Json> describe_leftover(Sides sides, const Sweep& sweep, const Both<capture::Frame>& frames) {
  if (const std::optional<Verdict> lone = blame_lone_writer(sides, sweep, {frames[0].image, frames[1].image}))
    return verdict_json(sides, *lone, nullptr);
  return verdict_json(sides,
                      {.events = {sides[0]->own_event(frames[0].last_event), sides[1]->own_event(frames[1].last_event)},
                       .why = "no pass makes the difference: the final image had it from an upload or from before the "
                              "frame, or is another image; see `gpuwhy history` at a changed pixel"},
                      nullptr);
}

}  // namespace gpuwhy::compare
