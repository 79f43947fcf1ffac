#include "cli/stepper.h"

#include <map>
#include <ranges>

#include "base/text.h"
#include "cli/render_debug.h"

namespace gpuwhy::cli {
namespace {

constexpr int64_t lines_around = 5;

constexpr std::string_view help = R"(step [N], next [N], finish   go on: into calls, over them, or out of this one
back [N]                     undo steps
continue, reverse            go on, or back, to a breakpoint
break LINE|FILE:LINE|FUNCTION, break nan
                             stop before that line, or before a step that gives a NaN or an infinity
watch NAME                   stop before a step that changes a variable
delete [N]                   remove one breakpoint, or all
print NAME, locals           values as they are before the line shown
list, where                  the source around it; the calls that led here
reads, outputs               what the invocation read; what it gave
quit
A first letter is enough for step, next, finish, continue, break, print, list and quit. An empty line repeats.)";

bool has_not_finite(const Json& value) {
  if (value.is_string()) return value == "nan" || value == "inf" || value == "-inf";
  return !value.is_primitive() && std::ranges::any_of(value, has_not_finite);
}

// "color" stands for "color.x" and "color[2]" too.
bool is_part_of(std::string_view name, std::string_view whole) {
  return name.starts_with(whole) &&
         (name.size() == whole.size() || std::string_view(".[").contains(name[whole.size()]));
}

class Stepper {
 public:
  explicit Stepper(Json answer) : answer_(std::move(answer)), trace_(std::move(answer_["trace"])) {}

  void greet(Text& out) {
    show_invocation(answer_, out);
    out.line(std::format("{}; `help` lists the commands", counted(trace_.size(), "step")), Style::faint);
    if (answer_["omitted_steps"] > 0) {
      out.line(std::format("The run is too long to keep: {} are left out after step {}",
                           counted(answer_["omitted_steps"], "step"), plain(answer_["omitted_at"])),
               Style::bad);
    }
    show_place(out);
  }

  // False at `quit`.
  bool obey(std::string_view typed, Text& out) {
    if (!trimmed(typed).empty()) last_ = trimmed(typed);
    const size_t space = std::min(last_.find(' '), last_.size());
    const std::string word = last_.substr(0, space);
    const std::string rest(trimmed(std::string_view(last_).substr(space)));
    const auto is = [&](std::string_view name, std::string_view letter = "") {
      return word == name || (!letter.empty() && word == letter);
    };
    if (is("quit", "q") || is("exit")) return false;
    if (is("step", "s") || is("next", "n") || is("back")) {
      repeat(word, rest, out);
    } else if (is("finish", "f")) {
      const size_t depth = depth_at(at_);
      run(true, [&] { return depth_at(at_) < depth; }, out);
    } else if (is("continue", "c") || is("reverse")) {
      run(!is("reverse"), [] { return false; }, out);
    } else if (is("break", "b") || is("watch")) {
      add_breakpoint(is("watch"), rest, out);
    } else if (is("delete", "d")) {
      remove_breakpoints(rest, out);
    } else if (is("print", "p")) {
      print(rest, out);
    } else if (is("locals")) {
      const Json locals = frames().back().values;
      for (const auto& [name, value] : locals.items()) out.line(assignments({{name, value}}));
    } else if (is("list", "l")) {
      list(out);
    } else if (is("where") || is("bt")) {
      for (const Frame& frame : frames() | std::views::reverse) out.line(heading(frame.step));
    } else if (is("reads")) {
      show_reads(answer_, out);
    } else if (is("outputs")) {
      show_results(answer_, out);
    } else if (is("help", "h")) {
      out.line(help);
    } else if (!word.empty()) {
      out.line(std::format("There is no command `{}`; `help` lists them", printable(word)), Style::bad);
    }
    return true;
  }

 private:
  struct Breakpoint {
    std::string label;
    std::function<bool(size_t step)> hits;
  };
  struct Frame {
    size_t step = 0;
    Json values = Json::object();
  };

  [[nodiscard]] size_t depth_at(size_t step) const { return step < trace_.size() ? trace_[step].value("depth", 0) : 0; }

  [[nodiscard]] std::string heading(size_t step) const {
    if (step >= trace_.size()) return "the end";
    const Json& one = trace_[step];
    const std::string function = printable(one.value("function", ""));
    return std::format("{}{}  {}", function.empty() ? "" : function + ", ", place_text(one),
                       printable(one.value("source", "")));
  }

  // The calls that are open before this step, each with what it has set.
  [[nodiscard]] std::vector<Frame> frames() const {
    std::vector<Frame> open(1);
    for (size_t step = 0; step <= at_; ++step) {
      open.resize(depth_at(step) + 1);
      open.back().step = step;
      if (step < at_) open.back().values.update(trace_[step]["values"]);
    }
    return open;
  }

  void show_place(Text& out) {
    if (at_ < trace_.size()) return out.line(heading(at_), Style::accent);
    out.line("The invocation has ended", Style::accent);
    show_results(answer_, out);
  }

  // Moves at least one step. False where a breakpoint or an end stops it.
  bool move(bool forwards, const std::function<bool()>& has_arrived, Text& out) {
    while (forwards ? at_ < trace_.size() : at_ > 0) {
      at_ = forwards ? at_ + 1 : at_ - 1;
      if (has_arrived()) return true;
      for (const auto& [number, breakpoint] : breakpoints_) {
        if (at_ == trace_.size() || !breakpoint.hits(at_)) continue;
        out.line(std::format("Breakpoint {}: {}", number, breakpoint.label));
        return false;
      }
    }
    return false;
  }

  void run(bool forwards, const std::function<bool()>& has_arrived, Text& out) {
    move(forwards, has_arrived, out);
    show_place(out);
  }

  void repeat(std::string_view word, std::string_view count, Text& out) {
    const std::optional<size_t> times = count.empty() ? 1 : parse_number<size_t>(count);
    if (!times) return out.line(std::format("`{}` is no number of steps", printable(count)), Style::bad);
    const bool forwards = word != "back";
    for (size_t done = 0; done < *times; ++done) {
      const size_t from = at_;
      const auto has_arrived = [&] {
        return !word.starts_with('n') || (depth_at(at_) <= depth_at(from) && !resumes_line(at_));
      };
      const bool went = move(forwards, has_arrived, out);
      Json changed = Json::object();
      for (size_t step = from; step < at_; ++step) {
        if (depth_at(step) <= depth_at(from)) changed.update(trace_[step]["values"]);
      }
      if (!changed.empty()) out.line("  " + assignments(changed));
      if (!went) break;
    }
    show_place(out);
  }

  [[nodiscard]] std::function<bool(size_t)> test_for(bool watches, const std::string& what) const {
    if (watches) {
      return [this, what](size_t step) {
        const auto changes = trace_[step]["values"].items();
        return std::any_of(changes.begin(), changes.end(),
                           [&](const auto& one) { return is_part_of(one.key(), what); });
      };
    }
    if (what == "nan") return [this](size_t step) { return has_not_finite(trace_[step]["values"]); };
    const size_t colon = what.rfind(':');
    const std::string file = colon != std::string::npos ? what.substr(0, colon) : "";
    if (const auto line = parse_number<int64_t>(what.substr(colon + 1))) {
      return [this, file, line](size_t step) {
        return trace_[step]["line"] == *line && trace_[step].value("file", "").ends_with(file) && !resumes_line(step);
      };
    }
    return [this, what](size_t step) {
      return trace_[step].value("function", "") == what && (step == 0 || depth_at(step - 1) < depth_at(step));
    };
  }

  // Coming back from a call is no new visit to its line.
  [[nodiscard]] bool resumes_line(size_t step) const {
    if (step == 0 || step >= trace_.size() || depth_at(step - 1) <= depth_at(step)) return false;
    size_t caller = step - 1;
    while (caller > 0 && depth_at(caller) > depth_at(step)) --caller;
    return !trace_[step]["line"].is_null() && trace_[caller]["line"] == trace_[step]["line"];
  }

  void add_breakpoint(bool watches, const std::string& what, Text& out) {
    if (what.empty()) {
      for (const auto& [number, breakpoint] : breakpoints_) out.line(std::format("{}: {}", number, breakpoint.label));
      if (breakpoints_.empty()) out.line("There are no breakpoints");
      return;
    }
    Breakpoint breakpoint{printable(what), test_for(watches, what)};
    const auto hits = std::ranges::count_if(std::views::iota(size_t{0}, trace_.size()), breakpoint.hits);
    if (hits == 0) return out.line(std::format("This invocation never stops at `{}`", breakpoint.label), Style::bad);
    out.line(
        std::format("Breakpoint {} at {}, which the run reaches {}", ++made_, breakpoint.label, counted(hits, "time")));
    breakpoints_[made_] = std::move(breakpoint);
  }

  void remove_breakpoints(std::string_view which, Text& out) {
    if (which.empty()) return breakpoints_.clear();
    if (breakpoints_.erase(parse_number<size_t>(which).value_or(0)) == 0)
      out.line(std::format("There is no breakpoint {}; `break` lists them", printable(which)), Style::bad);
  }

  // The innermost call's own, else the latest anywhere, else an input or a uniform.
  [[nodiscard]] Json values_of(std::string_view whole) const {
    Json found = Json::object();
    const auto take = [&](const Json& values) {
      for (const auto& [name, value] : values.items()) {
        if (is_part_of(name, whole)) found[name] = value;
      }
    };
    take(frames().back().values);
    for (size_t step = at_; step > 0 && found.empty(); --step) take(trace_[step - 1]["values"]);
    if (!found.empty()) return found;
    for (const Json& read : answer_["reads"]) take({{read.value("name", ""), read["value"]}});
    return found;
  }

  // Also a member, an element or a component of what is known whole.
  [[nodiscard]] std::optional<Json> part_named(const std::string& name) const {
    const size_t cut = name.find_last_of(".[");
    if (cut == std::string::npos) return std::nullopt;
    const std::string outer = name.substr(0, cut);
    const Json known = values_of(outer);
    const Json whole = known.contains(outer) ? known[outer] : part_named(outer).value_or(Json());
    const std::string key = name.substr(cut + 1, name.find(']', cut) - cut - 1);
    if (whole.is_object() && whole.contains(key)) return std::optional<Json>(std::in_place, whole[key]);
    size_t index = parse_number<size_t>(key).value_or(SIZE_MAX);
    if (const size_t letter = std::string_view("xyzwrgba").find(key); key.size() == 1 && letter < 8) index = letter % 4;
    if (whole.is_array() && index < whole.size()) return std::optional<Json>(std::in_place, whole[index]);
    return std::nullopt;
  }

  void print(const std::string& name, Text& out) const {
    Json found = values_of(name);
    if (const std::optional<Json> part = found.empty() ? part_named(name) : std::nullopt) found[name] = *part;
    if (found.empty())
      return out.line(std::format("`{}` has no value yet; `locals` lists those that do", printable(name)), Style::bad);
    out.line(assignments(found));
  }

  void list(Text& out) const {
    if (trace_.empty()) return;
    const size_t here = std::min(at_, trace_.size() - 1);
    const Json& step = trace_[here];
    const Json lines = answer_["sources"].value(step.value("file", ""), Json::array());
    if (step["line"].is_null() || lines.empty()) {
      for (size_t near = here - std::min<size_t>(here, lines_around);
           near <= here + lines_around && near < trace_.size(); ++near)
        out.line(std::format("{} {}", near == at_ ? "=>" : "  ", heading(near)),
                 near == at_ ? Style::accent : Style::none);
      return;
    }
    for (const Json& line : lines) {
      const int64_t away = line[0].get<int64_t>() - step["line"].get<int64_t>();
      if (std::abs(away) > lines_around) continue;
      out.line(std::format("{} {:>4}  {}", away == 0 ? "=>" : "  ", plain(line[0]),
                           printable(line[1].get<std::string>(), true)),
               away == 0 ? Style::accent : Style::none);
    }
  }

  Json answer_;
  Json trace_;
  size_t at_ = 0;  // the step that is about to run
  std::map<size_t, Breakpoint> breakpoints_;
  size_t made_ = 0;
  std::string last_;
};

}  // namespace

Result<void> step_through(Json answer, std::istream& input, bool coloured,
                          const std::function<Result<void>(std::string_view)>& print) {
  Stepper stepper(std::move(answer));
  Text greeting(coloured);
  stepper.greet(greeting);
  TRY(print(greeting.str()));
  for (std::string typed;;) {
    TRY(print("(gpuwhy) "));
    if (!std::getline(input, typed)) return print("\n");
    Text out(coloured);
    if (!stepper.obey(typed, out)) return {};
    TRY(print(out.str()));
  }
}

}  // namespace gpuwhy::cli
