// The rules about what passes read and leave behind.

#include "judge/findings.h"

namespace gpuwhy::judge {
namespace {

using End = Write::End;

int64_t number(EventId event) {
  return std::to_underlying(event);
}

std::string name_of(Survey& survey, const Target& target) {
  const std::string name = survey.name_of(survey.id_of(target.resource));
  return target.aspect == VK_IMAGE_ASPECT_STENCIL_BIT ? "the stencil of " + name : name;
}

const Target* target_of(const Work& work, Index write) {
  const auto found = std::ranges::find(work.targets, write, &Target::write);
  return found != work.targets.end() ? &*found : nullptr;
}

bool has_used_aspect(const Work& work, Index resource) {
  return std::ranges::any_of(work.targets,
                             [&](const Target& one) { return one.resource == resource && one.is_used(); });
}

std::string fate_of(Survey& survey, const Write& write) {
  if (write.first_reader != none) {
    const Work& reader = survey.works[write.first_reader];
    return std::format("it goes only into work whose own result nothing reads, first `{}` (event {})", reader.name,
                       number(reader.first));
  }
  if (write.need == Need::unknown && write.has_twin)
    return "nothing in the capture reads it. The frame does read another just like it, so frames may take turns with "
           "the two";
  if (write.need == Need::unknown) {
    const bool host = survey.flow.resources[write.resource].host_can_read();
    return std::format("nothing in the capture reads it, though a later frame {}may", host ? "or the host " : "");
  }
  switch (write.end) {
    case End::overwritten: return std::format("event {} overwrites it before anything reads it", number(write.ended));
    case End::discarded: return std::format("event {} discards it before anything reads it", number(write.ended));
    case End::destroyed: return std::format("event {} destroys it before anything reads it", number(write.ended));
    default: return "the pass does not store it";
  }
}

std::string effort_of(const Work& work) {
  const bool one = work.commands == 1;
  switch (work.type) {
    case Work::Type::render:
      return work.commands == 0 ? "clears" : std::format("spends {} draw{} on", work.commands, one ? "" : "s");
    case Work::Type::compute: return std::format("spends {} dispatch{} on", work.commands, one ? "" : "es");
    case Work::Type::clear: return "clears";
    default: return "fills";
  }
}

// None of what it writes is needed.
void judge_idle_work(Survey& survey, Index index, std::span<const Write> writes, Findings& findings) {
  const Work& work = survey.works[index];
  // The one that came nearest to being used tells the story best.
  const Write& main = *std::ranges::max_element(writes, {}, [&](const Write& write) {
    return std::tuple(write.need, write.end != End::not_stored, write.how != How::stencil, write.how != How::depth);
  });
  const bool shades = work.commands > 0 && (work.type == Work::Type::render || work.type == Work::Type::compute);
  const bool confirmed = work.need == Need::no;
  const bool host_may_read = !confirmed && survey.flow.resources[main.resource].host_can_read();
  Finding finding{
      .rule = Rule::unread_result,
      .severity = (shades && !host_may_read && !main.has_twin) || confirmed ? Severity::warning : Severity::info,
      .confirmed = confirmed,
      .events = {work.first},
      .work = index,
      .objects = {survey.id_of(main.resource)},
      .why =
          std::format("`{}` {} {}, but {}.", work.name, effort_of(work), survey.name_of(main), fate_of(survey, main)),
      .fix = confirmed ? "Remove it, or make the work that should use its result read it first."
                       : "Skip it in frames where nothing uses its result. To see whether the next frame "
                         "does, capture with --frames 2.",
      .sort = std::format("{} {}", std::to_underlying(work.type), main.first_reader != none)};
  for (const Write& write : writes.first(std::min(writes.size(), most_events_listed))) {
    finding.bytes += write.bytes;
    if (!std::ranges::contains(finding.objects, survey.id_of(write.resource)))
      finding.objects.push_back(survey.id_of(write.resource));
  }
  findings.push_back(std::move(finding));
}

// The pass is needed, but not what it leaves in this attachment.
void judge_spare_target(Survey& survey, Index index, const Target& target, Findings& findings) {
  const Work& work = survey.works[index];
  const Write& write = survey.flow.writes[target.write];
  if (write.need == Need::yes || write.first_reader != none || target.store != VK_ATTACHMENT_STORE_OP_STORE) return;
  // Depth that no draw uses has a finding of its own. Stencil is often stored only because depth is.
  if (!target.is_color() && !target.is_used()) return;
  if (target.aspect == VK_IMAGE_ASPECT_STENCIL_BIT && !findings.empty() && findings.back().work == index &&
      findings.back().objects[0] == survey.id_of(target.resource)) {
    return;
  }
  const bool confirmed = write.need == Need::no;
  Finding finding{.severity = confirmed ? Severity::warning : Severity::info,
                  .confirmed = confirmed,
                  .events = {work.first},
                  .work = index,
                  .objects = {survey.id_of(target.resource)},
                  .bytes = target.bytes};
  const std::string name = survey.name_of(write);
  if (target.consumed) {
    finding.rule = Rule::needless_store;
    finding.why = std::format("`{}` stores {} ({}){}, but {}. A tiled GPU writes all of that to memory.", work.name,
                              name, size_text(target.bytes), target.resolved_from ? " as well as resolving it" : "",
                              fate_of(survey, write));
    finding.fix = "Set its store operation to DONT_CARE.";
  } else {
    finding.rule = Rule::unread_result;
    finding.why = std::format("`{}` also {} {} ({}), but {}.", work.name,
                              target.drawn || target.resolved_to ? "writes" : "clears", name, size_text(target.bytes),
                              fate_of(survey, write));
    finding.fix = "Take that attachment out of the pass, or at least set its store operation to DONT_CARE.";
    finding.sort = "attachment";
  }
  findings.push_back(std::move(finding));
}

void judge_undefined_read(Survey& survey, const UndefinedRead& read, Findings& findings) {
  const Work& work = survey.works[read.work];
  const Discard& discard = read.discard;
  const std::string_view verb = read.how == How::present       ? "shows"
                                : read.how == How::copy_source ? "copies"
                                : read.how == How::sampled     ? "samples"
                                : discard.work == read.work && discard.by == Discard::By::load
                                    ? (read.how == How::load ? "blends with" : "tests against")
                                : read.how == How::load || read.how == How::depth || read.how == How::stencil ? "loads"
                                                                                                              : "reads";
  std::string cause;
  std::string fix;
  if (discard.by == Discard::By::layout) {
    cause = discard.event == work.first && work.type == Work::Type::render
                ? "the pass begins it in the layout UNDEFINED"
                : std::format("the barrier at event {} took it from the layout UNDEFINED", number(discard.event));
    fix = read.loses_a_write ? "Give the layout that it really is in, in place of UNDEFINED."
                             : "Give the layout that it really is in if its contents matter, or else clear it first.";
  } else if (discard.by == Discard::By::store) {
    cause = std::format("`{}` (event {}) ends with the store operation DONT_CARE{}", survey.works[discard.work].name,
                        number(discard.event), read.next_frame ? ", as it presumably did in the frame before" : "");
    fix = "Set that store operation to STORE, or clear the image before this use.";
  } else {
    cause = discard.work == read.work ? "the pass begins with the load operation DONT_CARE"
                                      : std::format("`{}` (event {}) begins with the load operation DONT_CARE",
                                                    survey.works[discard.work].name, number(discard.event));
    fix = "Set that load operation to CLEAR or LOAD.";
  }
  const std::string name = survey.name_of(survey.id_of(read.resource));
  findings.push_back(
      {.rule = Rule::read_discarded,
       .severity = read.certain ? Severity::error : Severity::warning,
       .confirmed = read.certain,
       .events = {read.event},
       .work = read.work,
       .objects = {survey.id_of(read.resource)},
       .why = std::format("`{}` {} {}{}, whose contents are undefined: {}. Some GPUs keep them, and "
                          "others give garbage.",
                          work.name, verb, read.how == How::stencil ? "the stencil of " : "", name, cause),
       .fix = fix,
       .sort = std::to_string(std::to_underlying(discard.by))});
}

// `readers` counts the pieces of work that read each write.
void judge_load(Survey& survey, Index index, const Target& target, std::span<const uint32_t> readers,
                Findings& findings) {
  const Work& work = survey.works[index];
  if (target.load != VK_ATTACHMENT_LOAD_OP_LOAD) return;
  Finding finding{.rule = Rule::needless_load,
                  .severity = Severity::warning,
                  .confirmed = true,
                  .events = {work.first},
                  .work = index,
                  .objects = {survey.id_of(target.resource)},
                  .bytes = target.bytes};
  const auto loads = [&] {
    return std::format("`{}` loads {} ({})", work.name, name_of(survey, target), size_text(target.bytes));
  };
  if (target.cleared_first) {
    finding.why = std::format("{}, and event {} then clears all of it.", loads(), number(*target.cleared_first));
    finding.fix = "Set its load operation to CLEAR, and drop the vkCmdClearAttachments.";
  } else if (target.resolved_to && target.is_color() && !target.drawn && !target.consumed && !target.cleared) {
    finding.why = std::format("{}, and then resolves over all of it.", loads());
    finding.fix = "Set its load operation to DONT_CARE.";
  } else if (target.loads_earlier_frame) {
    const bool shown = survey.flow.resources[target.resource].image->swapchain != ObjectId::none;
    if (!target.whole || !target.drawn || target.cleared || (!shown && !target.covered)) return;
    finding.severity = Severity::info;
    finding.confirmed = false;
    finding.why =
        std::format("{} as an earlier frame left it{}.", loads(),
                    target.covered ? ", and its first draw looks like an opaque triangle over all of it" : "");
    finding.fix =
        "Unless the old picture is meant to show, set its load operation to CLEAR, or to DONT_CARE if the draws cover "
        "it.";
  } else if (target.loaded != none && target.whole && readers[target.loaded] == 1) {
    const Write& before = survey.flow.writes[target.loaded];
    const Work& clear = survey.works[before.work];
    const Target* cleared = target_of(clear, target.loaded);
    const bool only_clears = cleared != nullptr ? clear.commands == 0 && cleared->whole && !cleared->resolved_to &&
                                                      !cleared->cleared && cleared->load == VK_ATTACHMENT_LOAD_OP_CLEAR
                                                : clear.type == Work::Type::clear;
    // A clear of more than this pass covers is needed for the rest.
    uint64_t covered = 0;
    for (const Target& one : work.targets) covered += one.resource == target.resource ? one.bytes : 0;
    if (!only_clears || before.bytes > covered || clear.frame != work.frame) return;
    finding.why = std::format("{}, which holds nothing but the clear at event {}.", loads(), number(before.event));
    finding.fix = "Set its load operation to CLEAR, and drop the separate clear.";
  } else {
    return;
  }
  finding.sort = finding.fix;
  if (!findings.empty() && findings.back().rule == finding.rule && findings.back().work == index &&
      findings.back().objects == finding.objects) {
    return;
  }
  findings.push_back(std::move(finding));
}

void judge_depth(Survey& survey, Index index, const Target& depth, Findings& findings) {
  const Work& work = survey.works[index];
  if (depth.aspect != VK_IMAGE_ASPECT_DEPTH_BIT || work.commands == 0) return;
  const bool kept = depth.write != none && survey.flow.writes[depth.write].need == Need::yes;
  const bool costs = depth.load == VK_ATTACHMENT_LOAD_OP_LOAD || depth.load == VK_ATTACHMENT_LOAD_OP_CLEAR;
  Finding finding{
      .rule = Rule::depth_setup, .events = {work.first}, .work = index, .objects = {survey.id_of(depth.resource)}};
  if (costs && !kept && !has_used_aspect(work, depth.resource)) {
    finding.confirmed = depth.write == none || survey.flow.writes[depth.write].need == Need::no;
    finding.why = std::format("`{}` {} {} ({}), but none of its draws tests or writes depth.", work.name,
                              depth.load == VK_ATTACHMENT_LOAD_OP_LOAD ? "loads" : "clears", name_of(survey, depth),
                              size_text(depth.bytes));
    finding.fix = "Turn the depth test on if the draws need it, or else take the attachment out of the pass.";
    finding.bytes = depth.bytes;
  } else if (depth.tested && !depth.drawn && depth.load == VK_ATTACHMENT_LOAD_OP_CLEAR && !kept && work.commands > 1) {
    finding.why = std::format(
        "`{}` clears {} and tests against it, but none of its draws writes depth, so none can hide "
        "another.",
        work.name, name_of(survey, depth));
    finding.fix = "Turn depth writes on for opaque draws, or load the depth that an earlier pass made.";
  } else {
    return;
  }
  finding.sort = finding.fix;
  findings.push_back(std::move(finding));
}

bool same_place(const Target& one, const Target& other) {
  return one.resource == other.resource && one.aspect == other.aspect && one.ranges == other.ranges;
}

// With `entangled`, more than attachments may go from the first to the second.
bool can_merge(const Work& first, const Work& second, bool entangled) {
  const auto key = [](const Work& work) {
    return std::tuple(work.type, work.area.offset.x, work.area.offset.y, work.area.extent.width,
                      work.area.extent.height, work.layers, work.view_mask, work.subpasses, work.batch,
                      work.targets.size());
  };
  if (first.type != Work::Type::render || key(first) != key(second) || first.subpasses != 1 || entangled) return false;
  if (first.commands == 0 || second.commands == 0 || second.follows_other_commands) return false;
  if (first.uses_addresses && (first.has_side_effects || second.has_side_effects)) return false;
  bool continues = false;
  for (size_t index = 0; index < first.targets.size(); ++index) {
    const Target& before = first.targets[index];
    const Target& after = second.targets[index];
    if (!same_place(before, after) || after.read_by_shader || before.read_by_shader) return false;
    if (after.resolved_to) continue;
    if (after.load == VK_ATTACHMENT_LOAD_OP_CLEAR && after.is_color()) return false;
    continues |= after.loaded != none && after.loaded == before.write;
  }
  return continues;
}

void judge_merges(Survey& survey, Findings& findings) {
  const Flow& flow = survey.flow;
  std::vector<bool> entangled(survey.works.size() + 1);
  for (Index index = 0; index < flow.writes.size(); ++index) {
    const Write& write = flow.writes[index];
    if (target_of(survey.works[write.work], index) == nullptr) entangled[write.work] = entangled[write.work + 1] = true;
  }
  for (const Read& read : flow.reads) {
    if (read.write != none && flow.writes[read.write].work + 1 == read.work &&
        (read.how == How::sampled || read.how == How::storage || read.how == How::input_attachment)) {
      entangled[read.work] = true;
    }
  }
  for (Index first = 0, last = 0; first < survey.works.size(); first = ++last) {
    while (last + 1 < survey.works.size() && can_merge(survey.works[last], survey.works[last + 1], entangled[last + 1]))
      ++last;
    if (last == first) continue;
    const Work& head = survey.works[first];
    const Work& next = survey.works[first + 1];
    Finding finding{.rule = Rule::mergeable_passes,
                    .severity = Severity::warning,
                    .confirmed = head.command_buffer == survey.works[last].command_buffer,
                    .work = first + 1,
                    .count = last - first};
    for (Index index = first + 1; index <= last && finding.events.size() < most_events_listed; ++index)
      finding.events.push_back(survey.works[index].first);
    uint64_t bytes = 0;
    for (const Target& target : next.targets) {
      if (target.loaded == none) continue;
      bytes += target.bytes;
      if (!std::ranges::contains(finding.objects, survey.id_of(target.resource)))
        finding.objects.push_back(survey.id_of(target.resource));
    }
    finding.bytes = bytes * (last - first);
    finding.why = std::format(
        "`{}` goes on drawing to the attachments of `{}` (event {}), with no work between them{}. Each break stores {} "
        "and loads it again.",
        next.name, head.name, number(head.first),
        last - first > 1 ? std::format(", and so do the next {}", last - first - 1) : "", size_text(bytes));
    finding.fix = finding.confirmed
                      ? "Record these draws in one pass."
                      : "Record these draws in one pass, or suspend and resume it across the command buffers.";
    findings.push_back(std::move(finding));
  }
}

}  // namespace

void judge_results(Survey& survey, Findings& findings) {
  for (Index index = 0; index < survey.works.size(); ++index) {
    const Work& work = survey.works[index];

    if (work.need != Need::yes) judge_idle_work(survey, index, of_work(survey.flow.writes, index), findings);
    for (const Target& target : work.targets) {
      if (work.need == Need::yes && target.write != none) judge_spare_target(survey, index, target, findings);
    }
  }
  for (const UndefinedRead& read : survey.undefined_reads) judge_undefined_read(survey, read, findings);
}

void judge_passes(Survey& survey, Findings& findings) {
  std::vector<uint32_t> readers(survey.flow.writes.size());
  std::vector<Index> last_readers(readers.size(), none);
  for (const Read& read : survey.flow.reads) {
    if (read.write != none && std::exchange(last_readers[read.write], read.work) != read.work) ++readers[read.write];
  }
  for (Index index = 0; index < survey.works.size(); ++index) {
    for (const Target& target : survey.works[index].targets) {
      judge_load(survey, index, target, readers, findings);
      judge_depth(survey, index, target, findings);
    }
  }
  judge_merges(survey, findings);
}

}  // namespace gpuwhy::judge
