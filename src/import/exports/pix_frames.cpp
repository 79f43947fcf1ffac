// Finds the frames and the passes among a PIX event list's markers, and Unreal's scene among its frames.

#include "base/text.h"
#include "import/exports/cells.h"
#include "import/exports/pix.h"

namespace gpuwhy::import {
namespace {

using namespace capture;

// Of an event with all that it holds.
struct Totals {
  double children_ns = not_measured;
  int32_t draws = 0;
  int32_t dispatches = 0;
  int32_t last_work = -1;
  int32_t working_markers = 0;  // among its children
  bool branches = false;        // it, or a marker in it, has several of those
  bool hides_work = false;      // it, or a marker in it, has a time but no rows, as when it is collapsed

  [[nodiscard]] int32_t work() const { return draws + dispatches; }
};

struct Span {
  int32_t first;
  int32_t last;
  std::optional<int64_t> number;
};

std::optional<int64_t> frame_number_in(std::string_view name) {
  if (name.size() < 7 || lower_case(name.substr(0, 5)) != "frame") return std::nullopt;
  const std::string_view digits = stripped(name.substr(5));
  const std::optional<int64_t> number = parse_number<int64_t>(digits);
  return number >= 0 && digits.size() < name.size() - 5 ? number : std::nullopt;
}

// The markers that engines, and Unreal above all, put around passes.
bool names_wrapper(std::string_view name) {
  return name == "Scene" || name == "Frame" || name == "FRAME" || name == "FRDGBuilder::Execute" ||
         name.starts_with("SceneRender") || name.starts_with("RenderGraphExecute") || frame_number_in(name);
}

class Structure {
 public:
  Structure(ExportContents& contents, Description& description)
      : contents_(contents), events_(contents.events), description_(description), totals_(events_.size()) {}

  void find(const std::vector<int32_t>& target_changes) {
    add_up();
    std::vector<Span> spans = marked_frames();
    has_frame_markers_ = !spans.empty();
    if (spans.empty()) spans = presented_frames();
    for (const Span& span : spans) add_frame(span);
    describe_frames(spans);
    find_passes(spans, target_changes);
  }

 private:
  [[nodiscard]] const std::string& name_of(int32_t index) const { return contents_.strings[events_[index].name]; }
  [[nodiscard]] int32_t count() const { return static_cast<int32_t>(events_.size()); }
  [[nodiscard]] int32_t end_of(int32_t index) const { return std::max(index, events_[index].last); }
  [[nodiscard]] bool is_working_marker(int32_t index) const {
    return events_[index].kind == Kind::marker && (totals_[index].work() > 0 || totals_[index].hides_work);
  }

  // A marker's own time covers its children's, so theirs count only where it has none.
  void add_up() {
    for (int32_t index = count(); index-- > 0;) {
      ExportedEvent& event = events_[index];
      Totals& own = totals_[index];
      event.derived =
          std::isnan(event.gpu_ns) ? !std::isnan(own.children_ns) : event.gpu_ns == 0 && own.children_ns > 0;
      if (event.derived) event.gpu_ns = own.children_ns;
      if (event.kind == Kind::draw || event.kind == Kind::dispatch) {
        ++(event.kind == Kind::draw ? own.draws : own.dispatches);
        own.last_work = std::max(own.last_work, index);
      }
      own.branches |= own.working_markers > 1;
      own.hides_work |= event.kind == Kind::marker && event.last < 0 && event.gpu_ns > 0;
      if (event.parent < 0) continue;
      Totals& parent = totals_[event.parent];
      parent.children_ns = sum_of(parent.children_ns, event.gpu_ns);
      parent.draws += own.draws;
      parent.dispatches += own.dispatches;
      parent.last_work = std::max(parent.last_work, own.last_work);
      parent.working_markers += is_working_marker(index) ? 1 : 0;
      parent.branches |= own.branches;
      parent.hides_work |= own.hides_work;
    }
  }

  // A frame's marker may be opened again, as when it spans command lists.
  [[nodiscard]] std::vector<Span> marked_frames() const {
    std::vector<Span> spans;
    for (int32_t index = 0; index < count(); ++index) {
      if (events_[index].parent >= 0 || events_[index].kind != Kind::marker) continue;
      const std::optional<int64_t> number = frame_number_in(name_of(index));
      if (!number || (!spans.empty() && spans.back().number == number)) continue;
      if (!spans.empty()) spans.back().last = index - 1;
      spans.push_back({spans.empty() ? 0 : index, count() - 1, number});
    }
    return spans;
  }

  // What follows the last Present, or precedes the first, is a frame only if it does some work.
  [[nodiscard]] std::vector<Span> presented_frames() const {
    std::vector<Span> spans;
    int32_t first = 0;
    bool works = false;
    for (int32_t index = 0; index < count(); ++index) {
      const ExportedEvent& event = events_[index];
      works |= totals_[index].work() > 0 || totals_[index].hides_work;
      if (event.kind != Kind::present || !works) continue;
      spans.push_back({std::exchange(first, index + 1), index, std::ssize(spans)});
      works = false;
    }
    if (works || spans.empty()) spans.push_back({first, 0, std::ssize(spans)});
    spans.back().last = count() - 1;
    return spans;
  }

  // Each event adds what its children leave of its time, which is right even for a marker around several frames.
  void add_frame(const Span& span) {
    Frame frame{
        .number = span.number, .first_event = events_[span.first].event, .last_event = events_[span.last].event};
    FrameFacts facts;
    for (int32_t index = span.first; index <= span.last; ++index) {
      const ExportedEvent& event = events_[index];
      frame.draws += event.kind == Kind::draw ? 1 : 0;
      frame.dispatches += event.kind == Kind::dispatch ? 1 : 0;
      if (!std::isnan(event.gpu_ns) && !event.derived)
        facts.gpu_ns = sum_of(facts.gpu_ns, sum_of(event.gpu_ns, -totals_[index].children_ns));
    }
    contents_.frames.emplace_back(frame, std::move(facts));
  }

  [[nodiscard]] Json reference_to(int32_t index) const {
    const ExportedEvent& event = events_[index];
    Json reference = Json::object();
    reference["event"] = event.event;
    reference["global_id"] = event.global_id != no_global_id ? Json(event.global_id) : Json();
    reference["name"] = name_of(index);
    reference["path"] = contents_.strings[event.path];
    return reference;
  }

  [[nodiscard]] bool is_scene(int32_t index) const {
    return is_working_marker(index) &&
           (name_of(index).starts_with("SceneRender") || (has_frame_markers_ && name_of(index) == "Scene"));
  }

  // The last draw of post-processing, unless the tonemapper is a later dispatch.
  [[nodiscard]] int32_t finishing_draw(int32_t post_processing) const {
    for (int32_t index = end_of(post_processing); index > post_processing; --index) {
      const ExportedEvent& event = events_[index];
      if (event.kind == Kind::draw ||
          (event.kind == Kind::dispatch && contents_.strings[event.path].contains("Tonemap")))
        return index;
    }
    return totals_[post_processing].last_work;
  }

  void describe_frames(const std::vector<Span>& spans) {
    bool is_unreal = false;
    for (int32_t index = 0; index < count() && !is_unreal; ++index) {
      is_unreal = is_scene(index) && name_of(index) != "Scene";
      // Older versions have no SceneRender.
      is_unreal |= is_working_marker(index) && name_of(index) == "PostProcessing" && events_[index].parent >= 0 &&
                   is_scene(events_[index].parent);
    }
    std::optional<size_t> last_scene;
    int scenes = 0;
    for (size_t number = 0; number < spans.size(); ++number) {
      Json presents = Json::array();
      int32_t last_draw = -1;
      int32_t post_processing = -1;
      for (int32_t index = spans[number].first; index <= spans[number].last; ++index) {
        if (is_unreal && is_scene(index)) last_scene = number;
        if (last_scene == number && is_working_marker(index) && name_of(index) == "PostProcessing")
          post_processing = index;
        if (events_[index].kind == Kind::draw) last_draw = index;
        if (events_[index].kind != Kind::present) continue;
        Json& present = presents.emplace_back(reference_to(index));
        if (!is_unreal) continue;
        present["shows_older_frame"] = last_scene != number;
        present["shows_frame"] = last_scene ? Json(*spans[*last_scene].number) : Json();
      }
      const int32_t final_draw = !is_unreal ? last_draw : post_processing >= 0 ? finishing_draw(post_processing) : -1;
      Json& more = contents_.frames[number].second.more;
      more["has_scene"] = is_unreal ? Json(last_scene == number) : Json();
      more["presents"] = std::move(presents);
      more["final_draw"] = final_draw >= 0 ? reference_to(final_draw) : Json();
      scenes += last_scene == number ? 1 : 0;
    }
    if (!is_unreal) return;
    contents_.summary["engine"] = "Unreal Engine";
    if (scenes == 1 && spans.size() == 2) description_.frame_rule = FrameRule::parts;
  }

  // A marker is looked into if an engine is known to wrap passes in it, or if it holds all the frame's work in parts.
  [[nodiscard]] bool is_wrapper(int32_t index, const Frame& frame) const {
    if (events_[index].last < 0) return false;
    if (names_wrapper(name_of(index))) return totals_[index].working_markers > 0 || totals_[index].work() == 0;
    const int32_t parent = events_[index].parent;
    return totals_[index].branches && totals_[index].work() >= frame.draws + frame.dispatches &&
           (parent < 0 || name_of(parent) != "Scene");
  }

  void add_work(Pass& pass, int32_t index) const {
    const Totals& totals = totals_[index];
    pass.last_event = events_[end_of(index)].event;
    pass.draws += totals.work();
    if (totals.last_work >= 0) pass.last_draw = events_[totals.last_work].event;
  }

  static const char* type_of(const Totals& totals) {
    return totals.draws > 0 ? "render" : totals.dispatches > 0 ? "compute" : "other";
  }

  // Passes do not overlap. Each is an outermost marker that is no wrapper, or a run of the work between those.
  void find_passes(const std::vector<Span>& spans, const std::vector<int32_t>& target_changes) {
    std::vector<uint8_t> opened(events_.size());
    auto next_change = target_changes.begin();
    for (size_t number = 0; number < spans.size(); ++number) {
      int32_t run = -1;                  // the first event of the last pass, if that may go on
      double between_ns = not_measured;  // since its last work
      for (int32_t index = spans[number].first; index <= spans[number].last; ++index) {
        const ExportedEvent& event = events_[index];
        const Totals& totals = totals_[index];
        if (next_change != target_changes.end() && *next_change == index) {
          ++next_change;
          run = -1;
        }
        if (event.parent >= 0 && opened[event.parent] == 0) continue;
        const bool is_marker = event.kind == Kind::marker;
        if (is_marker ? is_wrapper(index, contents_.frames[number].first) : event.kind == Kind::submit) {
          opened[index] = 1;
          run = -1;
        } else if (is_marker && (event.last >= 0 || event.parent >= 0 || event.gpu_ns > 0 || is_window_copy())) {
          Pass pass{.type = type_of(totals),
                    .name = name_of(index),
                    .path = full_path(contents_, event),
                    .first_event = event.event};
          add_work(pass, index);
          contents_.passes.emplace_back(std::move(pass), PassFacts{.gpu_ns = event.gpu_ns, .derived = event.derived});
          run = -1;
        } else if (totals.work() == 0) {
          between_ns = sum_of(between_ns, event.gpu_ns);
          // Barriers belong to the work around them, but a copy, a wait or a build does not.
          if (event.kind != Kind::barrier && (event.global_id != no_global_id || event.gpu_ns > 0)) run = -1;
        } else {
          if (run < 0 || events_[run].parent != event.parent || (totals_[run].draws > 0) != (totals.draws > 0)) {
            run = index;
            between_ns = not_measured;
            begin_run(index);
          }
          auto& [pass, facts] = contents_.passes.back();
          add_work(pass, index);
          facts.gpu_ns = sum_of(facts.gpu_ns, sum_of(std::exchange(between_ns, not_measured), event.gpu_ns));
        }
      }
    }
  }

  // There a marker with no rows in it may only have been collapsed.
  [[nodiscard]] bool is_window_copy() const { return contents_.format == pix_window_format; }

  void begin_run(int32_t index) {
    const ExportedEvent& event = events_[index];
    contents_.passes.emplace_back(Pass{.type = type_of(totals_[index]),
                                       .name = totals_[index].draws > 0 ? "unmarked draws" : "unmarked dispatches",
                                       .path = contents_.strings[event.path],
                                       .first_event = event.event},
                                  PassFacts{.derived = true});
  }

  ExportContents& contents_;
  std::vector<ExportedEvent>& events_;
  Description& description_;
  std::vector<Totals> totals_;
  bool has_frame_markers_ = false;
};

}  // namespace

void find_pix_structure(ExportContents& contents, const std::vector<int32_t>& target_changes,
                        Description& description) {
  Structure(contents, description).find(target_changes);
}

}  // namespace gpuwhy::import
