#include "cli/pixtool/chain.h"

#include <algorithm>
#include <filesystem>
#include <ranges>

#include "base/text.h"

namespace gpuwhy::cli::pixtool {
namespace {

enum class Role : uint8_t { none, starts, captures, opens, reads };

struct Verb {
  std::string_view name;
  Role role;
  std::string_view argument;  // empty if it takes none
  std::string_view flags;
  std::string_view idle_flags;  // accepted, with no effect
  std::string_view help;
};

constexpr Verb own_options{"", Role::none, "", "output=LEVEL log=LEVEL log-file=FILE", "", ""};

constexpr auto verbs = std::to_array<Verb>({
    {"launch", Role::starts, "PROGRAM", "command-line=ARGUMENTS working-directory=DIR setenv=NAME=VALUE gl",
     "captureFromStart", "name the program to capture; --gl runs OpenGL over Zink"},
    {"attach", Role::starts, "PID", "", "", "name a program that runs under `gpuwhy capture --on-demand`"},
    {"set-gpu-capture-parameters", Role::none, "", "frames=N", "", "set how many frames take-capture takes"},
    {"take-capture", Role::captures, "", "frames=N frame=N submit=N submits=N", "open",
     "capture a launched program's first frame, or the one given, or an attached program's next"},
    {"programmatic-capture", Role::captures, "", "until-exit", "open", "capture what the program marks"},
    {"open-capture", Role::opens, "FILE", "",
     "disable-gpu-plugins use-replay-time-executeindirect-buffers enable-recreate-at-gpuva "
     "enable-application-specific-driver-state force-set-application-specific-driver-state "
     "disable-application-specific-driver-state",
     "open a capture of gpuwhy, RenderDoc or GFXReconstruct"},
    {"save-capture", Role::reads, "FILE", "", "", "save the capture, in gpuwhy's format under any name"},
    {"save-all-captures", Role::reads, "DIR", "", "", "save each capture that was taken as DIR/capture-N.gpuwhy"},
    {"save-event-list", Role::reads, "CSV", "counters=GLOB counter-groups=GLOB queue-name=NAME", "",
     "write the events, and the counters that are asked for"},
    {"list-counters", Role::reads, "", "", "", "list the counters and their groups"},
    {"save-screenshot", Role::reads, "PNG", "", "", "write the picture that the program made"},
    {"save-resource", Role::reads, "PNG", "rtv=N depth global-id=N marker=NAME", "",
     "write a colour or depth target, as a PNG or an EXR"},
    {"run-debug-layer", Role::reads, "", "", "", "run the validation layer; the exit status is 1 if it finds an error"},
    {"recapture-region", Role::reads, "FILE", "start=N end=N", "", "write a capture of these Global IDs"},
    {"perform-single-playback", Role::reads, "", "loop loop-count=N", "do-not-expand-executeindirect time-cpu",
     "replay the capture, and say how long that took"},
    {"export-to-cpp", Role::reads, "DIR", "force",
     "use-winpixeventruntime use-agilitySdk use-replay-time-executeindirect-buffers",
     "write a C++ project that draws the frame"},
});

// The verbs and flags of pixtool that cannot be served.
constexpr auto refusals = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"launch-app", "UWP apps exist only on Windows; start an ordinary program with launch"},
    {"collect-occupancy",
     "Vulkan has no measure of occupancy over time; see what limits a pass with `gpuwhy bottlenecks`"},
    {"save-high-frequency-counters",
     "Vulkan has no high-frequency counters; get each event's counters with save-event-list --counters"},
    {"take-new-timing-capture", "it records Windows' own tracing; time a running program with `gpuwhy record`"},
    {"upgrade-gpu-capture", "only PIX reads its own captures; capture the program again with launch"},
    {"recapture-single-playback",
     "a replay is not captured again; copy it with save-capture, or cut it with recapture-region"},
    {"begin-recapture", "a replay is not captured again; cut the capture with recapture-region"},
    {"end-recapture", "a replay is not captured again; cut the capture with recapture-region"},
    {"--remote", "gpuwhy works on the machine that it runs on; run it on the other one"},
    {"--timing", "timing captures record Windows' own tracing; leave it out, and time it with `gpuwhy record`"},
    {"--force11on12", "it is for Direct3D 11 on Windows; leave it out, and run the program over DXVK"},
    {"--winml", "WinML exists only on Windows; capture compute work with take-capture --submit=N"},
    {"--capture-key", "no key is watched; use `gpuwhy capture --on-demand` and attach"},
    {"--measure-cycles", "the CPU's cycles are not counted; use --time-cpu"},
});

Result<void> check_served(std::string_view name) {
  for (const auto& [refused, why] : refusals) {
    if (refused == name) return fail("pixtool's {} cannot be served, as {}", name, why);
  }
  return {};
}

std::vector<std::string_view> words_of(std::string_view list) {
  std::vector<std::string_view> words;
  for (const auto word : std::views::split(list, ' ')) words.emplace_back(word);
  return words;
}

const Verb* verb_named(std::string_view name) {
  const auto* found = std::ranges::find(verbs, lower_case(name), &Verb::name);
  return found != verbs.end() ? found : nullptr;
}

std::string usage_of(const Verb& verb) {
  std::string usage = std::format("  {}{}{}", verb.name, verb.argument.empty() ? "" : " ", verb.argument);
  for (const std::string_view flag : words_of(verb.flags)) usage += std::format(" [--{}]", flag);
  return std::format("{}\n      {}\n", usage, verb.help);
}

std::string help_for(const Verb* verb) {
  if (verb != nullptr) {
    if (verb->idle_flags.empty()) return usage_of(*verb);
    return std::format("{}      accepted, with no effect: --{}\n", usage_of(*verb),
                       joined(words_of(verb->idle_flags), " --"));
  }
  std::string help =
      "Runs the chained command line of PIX's pixtool on Vulkan programs and captures.\n\n"
      "gpuwhy pixtool [--output=quiet] [--log-file=FILE] [--help [VERB]] VERB [VERB ...]\n\n";
  for (const Verb& one : verbs) help += usage_of(one);
  help += "\nRefused:";
  for (const auto& [name, why] : refusals) help += std::format("{}{}", name == "--remote" ? "\n " : " ", name);
  return help + "\n";
}

// Takes the flag at the front of `rest`, and its value.
Result<void> take_flag(const Verb& verb, std::span<const std::string>& rest, Step& step) {
  const std::string_view word = rest.front();
  rest = rest.subspan(1);
  const size_t equals = word.find('=');
  const std::string spelling = lower_case(word.substr(0, equals));
  TRY(check_served(spelling));
  const std::string_view owner = verb.name.empty() ? "pixtool" : verb.name;
  const std::string known = std::format("{} {}", verb.flags, verb.idle_flags);
  for (const std::string_view flag : words_of(known)) {
    const size_t end = std::min(flag.find('='), flag.size());
    if (flag.empty() || "--" + lower_case(flag.substr(0, end)) != spelling) continue;
    std::string value(equals != std::string_view::npos ? word.substr(equals + 1) : "");
    if (end == flag.size() && equals != std::string_view::npos)
      return fail("{} of {} takes no value; give it alone", spelling, owner);
    if (end < flag.size() && equals == std::string_view::npos) {
      if (rest.empty()) return fail("{} of {} has no value; give --{}", spelling, owner, flag);
      value = rest.front();
      rest = rest.subspan(1);
    }
    if (flag.ends_with("=N") && !parse_number<uint32_t>(value))
      return fail("{} of {} cannot be `{}`; give a whole number", spelling, owner, value);
    step.flags.emplace(spelling.substr(2), std::move(value));
    return {};
  }
  return fail("{} has no option {}; see `gpuwhy pixtool --help`", owner, spelling);
}

Result<void> check_step(const Verb& verb, const Step& step) {
  if (!verb.argument.empty() && step.argument.empty())
    return fail("{0} has no {1}; give {0} {1}", verb.name, verb.argument);
  if (verb.argument == "PID" && parse_number<int32_t>(step.argument).value_or(0) <= 0)
    return fail("attach cannot take `{}`; give the id of a process", step.argument);
  const std::string type = lower_case(std::filesystem::path(step.argument).extension().string());
  if (verb.argument == "PNG" && type != ".png" && type != ".exr")
    return fail("{} cannot write {}; end its name in .png or .exr", verb.name, step.argument);
  for (const auto& [one, other] : {std::pair("rtv", "depth"),
                                   {"global-id", "marker"},
                                   {"frame", "submit"},
                                   {"frames", "submit"},
                                   {"frame", "submits"},
                                   {"frames", "submits"}}) {
    if (step.has(one) && step.has(other))
      return fail("--{} and --{} of {} contradict each other; give only one", one, other, verb.name);
  }
  for (const char* flag : {"frames", "submits", "loop-count", "global-id", "start", "end"}) {
    if (step.number(flag) == 0) return fail("--{} of {} cannot be 0; it counts from 1", flag, verb.name);
  }
  if (step.has("end") && step.number("start") > step.number("end"))
    return fail("--start of {} is after its --end; give the earlier Global ID first", verb.name);
  return {};
}

// The program runs only once its capture is asked for, and one run gives one capture.
Result<void> check_order(const std::vector<Step>& steps) {
  const Step* program = nullptr;
  bool has_capture = false;
  bool has_taken = false;
  const auto unused = [&] {
    return fail("{} is not followed by a capture; add take-capture or programmatic-capture", program->verb);
  };
  for (const Step& step : steps) {
    const Role role = verb_named(step.verb)->role;
    if (role == Role::starts && program != nullptr) return unused();
    if (role == Role::starts) program = &step;
    if (role == Role::captures && program == nullptr)
      return fail("{} has no program, and one run gives one capture; put launch or attach before it", step.verb);
    if (role == Role::captures && program->verb == "attach" &&
        (step.number("frames") > 1 || step.has("frame") || step.has("submit") || step.has("submits"))) {
      return fail(
          "an attached program's frames are chosen as it starts; give those flags to `gpuwhy capture --on-demand`");
    }
    if (role == Role::captures) program = nullptr;
    has_taken |= role == Role::captures;
    has_capture |= role == Role::captures || role == Role::opens;
    if (role == Role::reads && !(step.verb == "save-all-captures" ? has_taken : has_capture))
      return fail("{} has no capture; put open-capture, or launch and take-capture, before it", step.verb);
  }
  return program != nullptr ? unused() : Result<void>();
}

}  // namespace

std::vector<std::string> Step::all(std::string_view flag) const {
  std::vector<std::string> values;
  for (auto [at, end] = flags.equal_range(flag); at != end; ++at) values.push_back(at->second);
  return values;
}

std::optional<std::string> Step::last(std::string_view flag) const {
  return has(flag) ? std::optional(all(flag).back()) : std::nullopt;
}

std::optional<int64_t> Step::number(std::string_view flag) const {
  return last(flag).and_then(parse_number<int64_t>);
}

Result<Chain> parse_chain(const std::vector<std::string>& words) {
  Chain chain;
  if (words.empty()) return fail("no verb is given; see `gpuwhy pixtool --help`");
  const Verb* verb = &own_options;
  for (std::span rest(words); !rest.empty();) {
    const std::string& word = rest.front();
    Step& step = chain.steps.empty() ? chain.options : chain.steps.back();
    if (word == "--help" || word == "-h" || word.starts_with("--help=")) {
      const std::string asked = word.contains('=') ? word.substr(word.find('=') + 1)
                                : rest.size() > 1  ? rest[1]
                                                   : step.verb;
      TRY(check_served(asked));
      return Chain{.help = help_for(verb_named(asked))};
    }
    if (word.starts_with("--")) {
      TRY(take_flag(*verb, rest, step));
      continue;
    }
    rest = rest.subspan(1);
    // A file that has a verb's name is far less likely than a file that was forgotten.
    TRY(check_served(lower_case(word)));
    if (const Verb* next = verb_named(word)) {
      verb = next;
      chain.steps.push_back({std::string(next->name)});
    } else if (!verb->argument.empty() && step.argument.empty()) {
      step.argument = word;
    } else {
      return fail("pixtool has no verb `{}`; {}", word,
                  verb->name == "launch" ? "give the program's arguments with --command-line=\"...\""
                                         : "see `gpuwhy pixtool --help`");
    }
  }
  if (chain.steps.empty()) return fail("no verb is given; see `gpuwhy pixtool --help`");
  const std::string level = lower_case(chain.options.last("output").value_or("trace"));
  if (!std::ranges::contains(words_of("quiet trace engine verbose"), level))
    return fail("--output cannot be `{}`; give quiet, trace, engine or verbose", level);
  for (const Step& step : chain.steps) TRY(check_step(*verb_named(step.verb), step));
  TRY(check_order(chain.steps));
  return chain;
}

// Double quotes group, and two inside a group make one. Backslashes are themselves, except before a quote: there two
// make one, and an odd one makes the quote a letter.
std::vector<std::string> split_command_line(std::string_view line) {
  std::vector<std::string> words;
  bool in_word = false;
  bool quoted = false;
  for (size_t at = 0; at < line.size(); ++at) {
    const bool parts = !quoted && (line[at] == ' ' || line[at] == '\t');
    if (!std::exchange(in_word, !parts) && !parts) words.emplace_back();
    if (parts) continue;
    const size_t slashes = std::min(line.find_first_not_of('\\', at), line.size()) - at;
    if (line.substr(at + slashes).starts_with('"')) {
      words.back().append(slashes / 2, '\\');
      at += slashes;
      const bool is_doubled = slashes % 2 == 0 && quoted && line.substr(at + 1).starts_with('"');
      at += is_doubled ? 1 : 0;
      if (slashes % 2 == 1 || is_doubled) {
        words.back() += '"';
      } else {
        quoted = !quoted;
      }
    } else {
      words.back().append(std::max<size_t>(slashes, 1), line[at]);
      at += std::max<size_t>(slashes, 1) - 1;
    }
  }
  return words;
}

}  // namespace gpuwhy::cli::pixtool
