#include "validate/validate.h"

#include <unistd.h>

#include <condition_variable>
#include <csignal>
#include <latch>
#include <thread>

#include "analysis/uses.h"
#include "base/child.h"
#include "base/text.h"
#include "base/tool.h"
#include "launch/drivers.h"
#include "validate/runs.h"
#include "validate/wording.h"

namespace gpuwhy::validate {
namespace {

using capture::EventId;
using Run = std::function<Result<void>(const Job&, File& log)>;

// The user's own settings for the layer would change what is asked of it.
void set_up_layer(const Checks& checks) {
  launch::Environment environment = launch::Environment::current();
  for (const std::string& assignment : environment.assignments()) {
    const std::string name = assignment.substr(0, assignment.find('='));
    const bool is_setting = name.starts_with("VK_KHRONOS_VALIDATION_") || name.starts_with("VK_VALIDATION_") ||
                            (name.starts_with("VK_LAYER_") && name != "VK_LAYER_PATH");
    if (is_setting) environment.unset(name);
  }
  const auto set = [&](const std::string& name, bool on) {
    environment.set("VK_KHRONOS_VALIDATION_" + name, on ? "1" : "0");
  };
  for (const char* name : {"VALIDATE_CORE", "STATELESS_PARAM", "OBJECT_LIFETIME"}) set(name, checks.core);
  for (const char* name : {"VALIDATE_SYNC", "SYNCVAL_SHADER_ACCESSES_HEURISTIC", "SYNCVAL_MESSAGE_EXTRA_PROPERTIES"})
    set(name, checks.sync);
  for (const char* name : {"GPUAV_ENABLE", "GPUAV_SAFE_MODE"}) set(name, checks.gpu);
  set("VALIDATE_BEST_PRACTICES", checks.best_practices);
  set("THREAD_SAFETY", false);
  set("CHECK_SHADERS_CACHING", false);
  set("ENABLE_MESSAGE_LIMIT", true);
  environment.set("VK_KHRONOS_VALIDATION_DUPLICATE_MESSAGE_LIMIT", std::to_string(most_of_one_rule));
  // Or it prints that the core and GPU checks are slow together.
  environment.set("VK_KHRONOS_VALIDATION_MESSAGE_ID_FILTER", "VALIDATION-SETTINGS");
  environment.install();
  launch::use_drivers_here(launch::Validation::findable);
}

// Keeps the messages that came before a failure too.
Result<void> run_apart(const Job& job, const Checks& checks, std::string_view what, const Run& run,
                       std::vector<Message>& messages) {
  File log = TRY(File::create_scratch(temporary_root()));
  // The child watches its own progress, so that a hang costs only its part of the answer.
  job.progress(what);
  std::latch started(1);
  const std::jthread alive([&](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any stopping;
    started.count_down();
    while (!stopping.wait_for(lock, stop, std::chrono::milliseconds(100), [&] { return stop.stop_requested(); }))
      job.progress("");
  });
  // The child would wait for ever for a lock that a starting thread holds.
  started.wait();
  const Result<std::string> ended = run_in_child(
      [&]() -> Result<std::string> {
        // The worker's handlers would report the child's crash as the worker's own.
        for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT}) std::signal(signal, SIG_DFL);
        Job own = job;
        own.progress = [&](std::string_view) {
          ::alarm(static_cast<unsigned>(std::clamp(job.hang_seconds, 1.0, 1e6)));
        };
        own.progress("");
        set_up_layer(checks);
        TRY(run(own, log));
        return "";
      },
      "the replay");
  // A run that follows a failed one raises some again.
  std::set<std::pair<std::string, std::optional<EventId>>> known;
  for (const Message& message : messages) known.emplace(message.rule, message.event);
  for (Message& message : TRY(Listener::read(log))) {
    if (!known.contains({message.rule, message.event})) messages.push_back(std::move(message));
  }
  if (ended) return {};
  if (ended.error().message.contains("SIGALRM"))
    return fail("the replay made no progress for {} s; if the frame is that slow, allow a longer --hang-timeout",
                job.hang_seconds);
  return std::unexpected(ended.error());
}

Result<std::set<EventId>> invalid_work(const capture::Capture& capture, std::span<const Message> messages) {
  std::set<EventId> events;
  for (const Message& message : messages) {
    if (!message.is_error || !message.event || message.at_submit || is_hazard(message.rule)) continue;
    const capture::Kind kind = TRY(capture.event(*message.event)).kind;
    if (kind == capture::Kind::draw || kind == capture::Kind::dispatch) events.insert(*message.event);
  }
  return events;
}

Result<void> run_executed(const Job& job, const Checks& checks, Report& report) {
  std::set<EventId> left_out;
  const auto attempt = [&] {
    return run_apart(
        job, checks, "running the frame under validation",
        [&](const Job& own, File& log) { return execute(own, left_out, log); }, report.messages);
  };
  const Result<void> whole = attempt();
  if (whole) return {};
  left_out = TRY(invalid_work(job.capture, report.messages));
  if (left_out.empty()) return whole;
  TRY(attempt());
  report.missing.push_back(
      std::format("the replay failed until the {} invalid draws and dispatches, from event {} on, were left "
                  "out, so those were checked only as they were recorded",
                  left_out.size(), std::to_underlying(*left_out.begin())));
  return {};
}

// The layer checks at a submit what each command buffer first expects of an image or a query.
Result<void> place_at_first_use(const capture::Capture& capture, std::vector<Message>& messages) {
  if (!std::ranges::contains(messages, true, &Message::at_submit)) return {};
  const analysis::UseIndex index = TRY(analysis::find_uses(capture));
  for (Message& message : messages) {
    if (!message.at_submit) continue;
    const capture::Event last = TRY(capture.event(*message.event));
    message.event = last.submit;
    const analysis::UseStream next = index.of_objects(message.objects, [](const analysis::Use&) { return true; }).next;
    for (auto use = next(); use && use->event <= last.id; use = next()) {
      if (use->event < last.submit || TRY(capture.event(use->event)).batch != last.batch) continue;
      message.event = use->event;
      break;
    }
  }
  return {};
}

// A rule that the program broke while it was captured is one finding with the replay's, where they agree.
Result<void> add_captured(const capture::Capture& capture, std::vector<Message>& messages) {
  std::multimap<std::pair<std::string, std::optional<EventId>>, size_t> replayed;
  std::set<std::string> tied;
  for (size_t index = 0; const Message& message : messages) {
    replayed.emplace(std::pair(message.rule, message.event), index);
    if (message.event) replayed.emplace(std::pair(message.rule, TRY(capture.event(*message.event)).submit), index);
    // The layer may check a submit later, on a thread of its own, and the message then has no event.
    if (message.at_submit) replayed.emplace(std::pair(message.rule, std::nullopt), index);
    tied.insert(message.rule);
    ++index;
  }
  const Json stored = TRY(capture.meta("messages"));
  for (const Json& one : stored) {
    if (!one.at("event").is_null()) tied.insert(one.at("id").get<std::string>());
  }
  for (const Json& one : stored) {
    Message message{.rule = one.at("id"),
                    .is_error = one.at("severity") == "error",
                    .text = one.at("text"),
                    .objects = one.at("objects"),
                    .count = one.at("count"),
                    .replayed = false,
                    .captured = true};
    if (!one.at("event").is_null()) message.event = one.at("event").get<EventId>();
    const auto [first, end] = replayed.equal_range({message.rule, message.event});
    for (auto same = first; same != end; ++same) messages[same->second].captured = true;
    if (first != end || (!message.event && !tied.insert(message.rule).second)) continue;
    messages.push_back(std::move(message));
  }
  return {};
}

// Two runs may each raise a message, and many invocations of one draw the same.
void merge_repeats(std::vector<Message>& messages) {
  std::ranges::stable_sort(messages, {}, &Message::event);
  std::map<std::tuple<std::optional<EventId>, std::string, std::vector<capture::ObjectId>>, size_t> places;
  std::vector<Message> merged;
  for (Message& message : messages) {
    const auto [place, added] = places.try_emplace({message.event, message.rule, message.objects}, merged.size());
    if (added) {
      merged.push_back(std::move(message));
    } else {
      merged[place->second].count += message.count;
    }
  }
  messages = std::move(merged);
}

}  // namespace

Result<Report> run(const Job& job) {
  const Checks& checks = job.checks;
  Report report;
  std::optional<Error> first_failure;
  bool any_finished = false;
  const auto note = [&](std::string_view part, const Result<void>& outcome) {
    any_finished = any_finished || outcome;
    if (outcome) return;
    report.missing.push_back(std::format("{} did not finish: {}", part, outcome.error().message));
    first_failure = first_failure.value_or(outcome.error());
  };
  const auto record = [&](const Checks& some, std::string_view what, const Run& how) {
    note(what, run_apart(job, some, what, how, report.messages));
  };
  if (checks.core) record({.core = true}, "checking the calls", record_apart);
  if (checks.best_practices) record({.best_practices = true}, "checking best practices", record_apart);
  if (checks.sync) {
    record({.sync = true}, "checking synchronization", record_together);
    if (TRY(job.capture.meta("host_waits")).is_null())
      report.missing.emplace_back("races between submits, as the capture does not say where the program waited");
  }
  const Result<void> on_gpu =
      checks.gpu ? run_executed(job, {.core = checks.core, .gpu = true}, report) : Result<void>{};
  if (checks.gpu) note("checking on the GPU", on_gpu);
  if (checks.core && (!checks.gpu || !on_gpu)) {
    const size_t told = report.missing.size();
    const Result<void> submitted = run_executed(job, {.core = true}, report);
    if (!on_gpu && submitted && told == report.missing.size()) {
      report.missing.back() =
          "what runs on the GPU, as the layer's checks in the shaders fail on a frame that replays without them; "
          "--checks core,sync leaves them out";
    }
    note("checking the submits", submitted);
    report.replays = submitted.has_value();
  }
  report.complete = !first_failure;

  std::erase_if(report.messages, [&](const Message& message) {
    if (!is_about_layer(message.rule)) return false;
    const std::string lack = std::format("some of what runs on the GPU: {}", trimmed(without_preface(message.text)));
    if (!std::ranges::contains(report.missing, lack)) report.missing.push_back(lack);
    report.complete = report.complete && !message.is_error;
    return true;
  });
  for (const Message& message : report.messages) {
    if (!is_last_of_rule(message.text)) continue;
    report.capped.push_back(message.rule);
    report.missing.push_back(std::format("any further {}, after the first {}", message.rule, most_of_one_rule));
  }
  TRY(place_at_first_use(job.capture, report.messages));
  TRY(add_captured(job.capture, report.messages));
  if (!any_finished && first_failure && report.messages.empty()) return std::unexpected(*first_failure);
  merge_repeats(report.messages);
  return report;
}

}  // namespace gpuwhy::validate
