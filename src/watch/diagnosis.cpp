#include "watch/diagnosis.h"

#include <vulkan/vulkan_core.h>

#include <bit>
#include <csignal>
#include <ranges>

#include "base/text.h"
#include "crash/blame.h"
#include "watch/machine.h"
#include "watch/trees.h"

namespace gpuwhy::watch {
namespace {

using crash::Crash;
using crash::hex;

constexpr int shell_signal_base = 128;
constexpr std::array signals_of_bugs{SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS};

// Programs take faults on purpose, and go on. One counts if nothing was left to handle it, or its handler never came
// back and the program then failed without submitting again.
bool is_final(const flight::Signal& signal, const flight::Facts& facts, const std::optional<Ending>& ending,
              bool of_gpu) {
  if (signal.number == 0) return false;
  if (signal.fatal != 0 || (ending && signal_of(*ending, true) == signal.number)) return true;
  return signal.handled == 0 && (of_gpu || (ending && !ending->clean() && signal.batches == facts.batches));
}

// "SIGSEGV (Segmentation fault)"
std::string signal_name(int number) {
  const std::string text = Ending{.signal = number}.describe();
  return text.substr(text.find("by ") + 3);
}

class Diagnosis {
 public:
  Diagnosis(const LiveRecord& record, const Witnessed& witnessed, Crash& crash)
      : record_(record),
        facts_(record.facts()),
        seen_(witnessed),
        history_(record),
        queues_(QueueProgress::of_all(record)),
        crash_(crash) {}

  void run() {
    // A queue that only waits is not why the others are stuck.
    std::vector<const QueueProgress*> in_order;
    for (const QueueProgress& queue : queues_) in_order.push_back(&queue);
    std::ranges::stable_partition(in_order, &QueueProgress::is_working);
    for (const QueueProgress* queue : in_order)
      std::ranges::copy(add_trees(*queue, history_, crash_), std::back_inserter(given_));
    find_suspects(crash_, crash::Paths::markers);
    crash_.resources = history_.resources();
    crash_.about["program"].update({{"path", facts_.program.view()}, {"pid", facts_.process}});
    crash_.about.update(describe_device(facts_));
    crash_.about["frame"] = facts_.frames;

    const Evidence evidence = evidence_in(record_, seen_.ending);
    if (evidence == Evidence::device_lost) {
      device_lost();
    } else if (evidence == Evidence::gpu_fault) {
      software_fault();
    } else if (evidence == Evidence::cpu_crash) {
      cpu_crash();
    } else if (seen_.timed_out) {
      hang();
    } else {
      end_by_signal(seen_, crash_);
      crash_.verdict += " " + gpu_meanwhile();
    }
    add_notes();
  }

  static void end_by_signal(const Witnessed& seen, Crash& crash) {
    const int signal = seen.ending ? signal_of(*seen.ending, true) : 0;
    crash.cause = std::ranges::contains(signals_of_bugs, signal) ? "cpu-crash" : "killed";
    crash.confirmed = true;
    if (seen.interrupted) {
      crash.verdict = "The watch was interrupted, and ended the program.";
    } else if (!seen.ending) {
      crash.verdict = "The watch wrote no report: it was ended too, or is still running. This is its live record.";
    } else if (seen.ending->signal == 0) {
      crash.confirmed = false;
      crash.verdict = std::format("The program {}, as a shell does when its command is ended by {}.",
                                  seen.ending->describe(), signal_name(signal));
    } else {
      crash.verdict = std::format("The program was ended by {}{}.", signal_name(signal),
                                  seen.was_paused ? " while it was paused" : "");
    }
  }

 private:
  [[nodiscard]] std::string where() const { return where_in_progress(crash_); }

  [[nodiscard]] std::string gpu_meanwhile() const {
    if (queues_.empty()) return "The GPU was idle.";
    if (crash_.suspects.empty()) return "The GPU had work that it had not begun.";
    const std::string stuck = seen_.stuck_seconds >= 1 ? std::format(" for {:.0f} s", seen_.stuck_seconds) : "";
    return std::format("The GPU {}{}{}.", stuck.empty() ? "was" : "had been", where(), stuck);
  }

  [[nodiscard]] bool has_shaded_suspect() const {
    return std::ranges::any_of(crash_.suspects, [](const auto& one) { return one.node.is_shaded(); });
  }

  void describe_signal(const flight::Signal& signal) {
    const std::string_view module = signal.module.view();
    crash_.about["signal"] = {{"name", signal_name(signal.number)},
                              {"address", signal.code > 0 ? Json(hex(signal.address)) : Json()},
                              {"thread", signal.thread.view()},
                              {"module", module.empty() ? Json() : Json(module)},
                              {"module_offset", module.empty() ? Json() : Json(hex(signal.module_offset))}};
  }

  void software_fault() {
    const flight::Signal& signal = facts_.driver_signal;
    describe_signal(signal);
    // The processor says neither where nor how, of an access to what is no address at all.
    const char* access = signal.code == SI_KERNEL ? "" : signal.wrote != 0 ? "write" : "read";
    blame_fault(crash_, {.address = signal.address, .access = access, .ms = history_.ms_at(signal.time)}, given_);
    if (!signal.module.view().empty()) {
      if (has_shaded_suspect()) doubt(crash_);
      crash_.notes.push_back(
          std::format("The instruction is in {}, not in a shader: a copy, an object that was destroyed too soon, or "
                      "the driver's own bug.",
                      Path(signal.module.view()).filename().string()));
    }
  }

  void cpu_crash() {
    const flight::Signal& signal = facts_.program_signal;
    describe_signal(signal);
    crash_.cause = "cpu-crash";
    crash_.confirmed = true;
    const std::string module = Path(signal.module.view()).filename();
    crash_.verdict = std::format(
        "The program crashed on the CPU, by {}{}{}. {}", signal_name(signal.number),
        signal.code > 0 ? " at address " + hex(signal.address) : "",
        module.empty() || signal.code <= 0 ? "" : std::format(", in {}+{:#x}", module, signal.module_offset),
        gpu_meanwhile());
  }

  void device_lost() {
    const flight::Loss& loss = facts_.loss;
    constexpr auto types = std::to_array(
        {"none", "read", "write", "execute", "instruction", "invalid-instruction", "faulting-instruction"});
    Json told{{"call", loss.call.view()},
              {"description", loss.description.view()},
              {"addresses", Json::array()},
              {"vendor", Json::array()}};
    std::optional<crash::PageFault> fault;
    for (const flight::Loss::Address& one : loss.addresses | std::views::take(loss.address_count)) {
      const char* type = one.type < types.size() ? types[one.type] : "unknown";
      const uint64_t precision = std::bit_floor(std::max<uint64_t>(one.precision, 1));
      told["addresses"].push_back({{"type", type}, {"address", hex(one.address)}, {"precision", precision}});
      if (!fault && one.type <= VK_DEVICE_FAULT_ADDRESS_TYPE_EXECUTE_INVALID_EXT)
        fault = {one.address & ~(precision - 1), precision, type, history_.ms_at(loss.time)};
    }
    for (const auto& one : std::span(loss.vendor).first(std::min<size_t>(loss.vendor_count, loss.vendor.size())))
      told["vendor"].push_back(
          {{"description", one.description.view()}, {"code", hex(one.code)}, {"data", hex(one.data)}});
    crash_.about["device_lost"] = std::move(told);

    if (fault) {
      blame_fault(crash_, *fault, given_);
      crash_.notes.emplace_back(
          "Times count to when the program learnt of the loss, which is some time after the fault.");
      if (facts_.gpu.reports_bindings == 0) {
        crash_.notes.emplace_back(
            "The device lacks VK_EXT_device_address_binding_report, so only memory that holds a buffer with a device "
            "address has a known place.");
      }
      return;
    }
    crash_.cause = "device-lost";
    crash_.confirmed = crash_.suspect_count == 1;
    crash_.verdict = std::format("The device was lost{}. {}", where(),
                                 facts_.gpu.reports_faults != 0
                                     ? "The driver reports no page fault, so it probably hung and was reset."
                                     : "It lacks VK_EXT_device_fault, so a fault cannot be told from a hang.");
    if (crash_.suspects.empty())
      crash_.notes.emplace_back(
          "None of this program's work was in progress. Another program may have caused the reset.");
  }

  [[nodiscard]] uint64_t value_reached(uint64_t semaphore) const {
    const LiveObject* timeline = history_.find(VK_OBJECT_TYPE_SEMAPHORE, semaphore);
    uint64_t value = timeline != nullptr ? timeline->value : UINT64_MAX;
    for (const LiveBatch& batch : record_.batches()) {
      for (const TimelinePoint signal : batch.signals) {
        if (batch.finished && signal.semaphore == semaphore) value = std::max(value, signal.value);
      }
    }
    return value;
  }

  [[nodiscard]] std::string describe_wait(TimelinePoint wait) const {
    const auto promises = [&](const LiveBatch& batch) {
      return std::ranges::any_of(batch.signals,
                                 [&](auto one) { return one.semaphore == wait.semaphore && one.value >= wait.value; });
    };
    return std::format("{} to reach {}, but it is at {} and {}",
                       history_.describe("semaphore", VK_OBJECT_TYPE_SEMAPHORE, wait.semaphore), wait.value,
                       value_reached(wait.semaphore),
                       std::ranges::any_of(record_.batches(), promises) ? "the submit that would signal it is stuck too"
                                                                        : "nothing has been submitted that signals it");
  }

  // Empty if the cause is not known.
  [[nodiscard]] std::string why_it_waits(const QueueProgress& queue) const {
    for (size_t at = 0; at < queue.items().size(); ++at) {
      const flight::Entry& entry = *queue.items()[at].entry;
      if (entry.kind != flight::Entry::Kind::wait || queue.status(at) != crash::Status::in_progress) continue;
      if (entry.handle == 0) return std::format("The GPU waits{} for a query that was never ended", where());
      const std::string event = history_.describe("event", VK_OBJECT_TYPE_EVENT, entry.handle);
      if (entry.values[0] == 1) return std::format("The GPU waits{} for {}, which nobody has set", where(), event);
      return std::format("The GPU waits{} for {} events, from {} on, of which one was never set", where(),
                         entry.values[0], event);
    }
    const LiveBatch& head = *queue.batches().front();
    for (const TimelinePoint wait : head.waits) {
      if (value_reached(wait.semaphore) < wait.value)
        return std::format("A submit to queue {} waits for {}", queue_name(head.details, history_),
                           describe_wait(wait));
    }
    return "";
  }

  [[nodiscard]] std::string why_host_waits() const {
    const flight::HostWait& wait = facts_.main_wait;
    const bool for_fence = wait.type == VK_OBJECT_TYPE_FENCE;
    if (wait.handle == 0)
      return std::format("The program waits for {} while the GPU is idle", for_fence ? "fences" : "semaphores");
    if (!for_fence) return "The program waits for " + describe_wait({wait.handle, wait.value});
    return std::format("The program waits for {}, but nothing has been submitted that signals it",
                       history_.describe("fence", VK_OBJECT_TYPE_FENCE, wait.handle));
  }

  void hang() {
    crash_.cause = "hang";
    const double seconds = seen_.stuck_seconds;
    if (std::ranges::any_of(queues_, &QueueProgress::is_working)) {
      const bool shaded = has_shaded_suspect();
      crash_.about["hang"] = {{"kind", shaded ? "shader" : "command"}, {"seconds", seconds}};
      crash_.confirmed = crash_.suspect_count == 1;
      crash_.verdict = std::format("The GPU has been running for {:.1f} s{}: {}.", seconds, where(),
                                   shaded ? "a shader that has not ended" : "a command that has not ended");
      if (std::ranges::any_of(crash_.suspects, [](const auto& one) { return one.node.kind == "wait"; }))
        crash_.notes.emplace_back("Or else it is the wait among those commands that never ends.");
      crash_.notes.emplace_back("If the work is only slow, raise --hang-timeout.");
      return;
    }
    std::string why = queues_.empty() ? why_host_waits() : "";
    for (const QueueProgress& queue : queues_) why = why.empty() ? why_it_waits(queue) : why;
    // Another thread may yet signal a semaphore that the host waits for.
    crash_.confirmed = !why.empty() && (!queues_.empty() || facts_.main_wait.type == VK_OBJECT_TYPE_FENCE);
    if (why.empty())
      why = "A submit has not begun, so it probably waits for a binary semaphore or for the window system";
    crash_.about["hang"] = {{"kind", "wait"}, {"seconds", seconds}};
    crash_.verdict = std::format("{}. This wait has lasted {:.1f} s, and no shader is running.", why, seconds);
    crash_.notes.emplace_back("If the program only signals it later, raise --hang-timeout.");
  }

  void add_notes() {
    std::vector<std::string>& notes = crash_.notes;
    const bool of_gpu = crash_.cause != "cpu-crash";
    if (of_gpu && crash_.suspect_count > 1) {
      notes.emplace_back(facts_.tier != flight::Tier::precise
                             ? "Run it again with --precise to narrow this down to one command."
                             : "This pass cannot be cut between its draws, so it is marked only as a whole.");
    }
    if (facts_.gpu.mirrored != 0 && crash_.cause == "killed") notes.emplace_back("The breadcrumbs may be 10 ms old.");
    if (facts_.unwatched_batches > 0)
      notes.push_back(
          std::format("{} batches were not watched: protected, video or device group work.", facts_.unwatched_batches));
    if (crash_.fault && facts_.forgotten_objects > 0) {
      notes.push_back(std::format("Only the last {} destroyed objects are known; {} before them are forgotten.",
                                  flight::most_dead_objects, facts_.forgotten_objects));
    }
    if (facts_.refused_blocks > 0)
      notes.emplace_back("The record ran out of room, so it lacks some commands or objects.");
    if (record_.is_cut_off()) notes.emplace_back("The record is cut off. This is what it holds.");
    crash_.complete = facts_.refused_blocks == 0 && !record_.is_cut_off();
    if (facts_.gpu.has_unlisted_commands != 0 && of_gpu)
      notes.emplace_back(
          "The program enables commands that are not listed. One of those would be put down to the next that is.");
    if (!crash_.complete || (facts_.gpu.has_unlisted_commands != 0 && of_gpu)) doubt(crash_);
  }

  const LiveRecord& record_;
  const flight::Facts& facts_;
  const Witnessed& seen_;
  History history_;
  std::vector<QueueProgress> queues_;
  std::vector<uint64_t> given_;
  Crash& crash_;
};

}  // namespace

int signal_of(const Ending& ending, bool through_shell) {
  const int told = ending.status - shell_signal_base;
  return ending.signal != 0 ? ending.signal : through_shell && told > 0 && told <= SIGSYS ? told : 0;
}

Evidence evidence_in(const LiveRecord& record, const std::optional<Ending>& ending) {
  const flight::Facts& facts = record.facts();
  if (facts.loss.time != 0) return Evidence::device_lost;
  const auto unfinished = std::ranges::find(record.batches(), false, &LiveBatch::finished);
  const bool in_flight = unfinished != record.batches().end();
  // Of two devices, both are told of a signal, and only one has the work that raised it.
  const bool has_its_work = in_flight ? unfinished->number <= facts.driver_signal.batches : record.is_cut_off();
  if (has_its_work && is_final(facts.driver_signal, facts, ending, true)) return Evidence::gpu_fault;
  if (is_final(facts.program_signal, facts, ending, false)) return Evidence::cpu_crash;
  return in_flight ? Evidence::work_in_flight : Evidence::none;
}

Crash diagnose(const LiveRecord* record, const Witnessed& witnessed) {
  Crash crash;
  crash.about = {{"source", "gpuwhy watch"}, {"program", {{"path", nullptr}, {"pid", nullptr}}},
                 {"api", "Vulkan"},          {"system", describe_system()},
                 {"driver", nullptr},        {"gpu", nullptr},
                 {"breadcrumbs", "none"}};
  if (witnessed.ending) crash.about["program"]["ending"] = witnessed.ending->describe();
  if (record != nullptr) {
    Diagnosis(*record, witnessed, crash).run();
    return crash;
  }
  Diagnosis::end_by_signal(witnessed, crash);
  crash.verdict += " No Vulkan device of its was seen at the time.";
  crash.confirmed = crash.confirmed && crash.cause == "killed";
  crash.notes.emplace_back(
      "If it had one, the recorder was kept out of it, as by VK_LOADER_LAYERS_DISABLE or a sandbox.");
  return crash;
}

}  // namespace gpuwhy::watch
