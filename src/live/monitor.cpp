#include "live/monitor.h"

#include <ranges>

#include "base/library.h"
#include "launch/installation.h"
#include "live/sheet_layout.h"

namespace gpuwhy::live {
namespace {

using timing::Frame;
using timing::in_ms;

constexpr int64_t second_ns = 1'000'000'000;
constexpr size_t fewest_recent = 3;
constexpr size_t most_recent_items = 50'000;
constexpr size_t most_slices_in_lane = 1000;
constexpr size_t most_resources_shown = 200;
constexpr int64_t ns_between_paintings = second_ns / 4;
// How long a sample goes on past its time for the sake of its fewest frames.
constexpr int64_t longest_overtime_ns = 30 * second_ns;

size_t items_in(const Frame& frame) {
  return 1 + frame.spans.size() + frame.calls.size();
}

Json timeline_of(const Frame& frame, const Json& queues) {
  Json lanes = Json::array({{{"name", "CPU"}, {"slices", Json::array()}}});
  int64_t end = frame.end();
  const auto add = [&](Json& lane, std::string_view name, std::string_view path, int64_t start, int64_t ns,
                       bool waits) {
    end = std::max(end, start + ns);
    if (lane["slices"].size() == most_slices_in_lane) return;
    lane["slices"].push_back({{"name", name},
                              {"path", path},
                              {"start_ms", in_ms(start - frame.start)},
                              {"ms", in_ms(ns)},
                              {"waits", waits}});
  };
  int64_t reached = frame.start;
  for (const timing::Call& call : frame.calls) {
    if (call.thread != frame.thread) continue;
    if (call.start > reached) add(lanes[0], "program", "program", reached, call.start - reached, false);
    add(lanes[0], timing::name_of(call.activity), timing::name_of(call.activity), call.start, call.ns,
        timing::blocks(call.activity));
    reached = std::max(reached, call.start + call.ns);
  }
  std::map<uint32_t, Json> by_queue;
  for (const timing::Span& span : frame.spans) {
    if (!is_pass(span.kind) || !span.ns) continue;
    const auto [lane, is_new] = by_queue.try_emplace(span.queue);
    if (is_new) lane->second = {{"name", queues[span.queue]["name"]}, {"slices", Json::array()}};
    add(lane->second, span.name, span.path, span.start, *span.ns, false);
  }
  for (auto& [queue, lane] : by_queue) lanes.push_back(std::move(lane));
  return {{"unit", frame.presented ? "Frame" : "Submit"},
          {"number", frame.number},
          {"ms", in_ms(end - frame.start)},
          {"lanes", std::move(lanes)}};
}

}  // namespace

Monitor::Monitor(Path folder, const MonitorOptions& options, Listener timers, Listener viewers)
    : folder_(std::move(folder)), options_(options), timers_(std::move(timers)), viewers_(std::move(viewers)) {}

Result<std::unique_ptr<Monitor>> Monitor::create(const Path& folder, const MonitorOptions& options) {
  Listener timers = TRY(Listener::create(folder / feed::timers_socket_name));
  Listener viewers = TRY(Listener::create(folder / feed::viewers_socket_name));
  std::unique_ptr<Monitor> monitor(new Monitor(folder, options, std::move(timers), std::move(viewers)));
  monitor->board_ = TRY(feed::create_shared<feed::Board>(folder / feed::board_name));
  feed::Board& board = *monitor->board_;
  board.statistics = options.statistics;
  board.markers_in_passes = options.markers_in_passes;
  board.hud = options.hud;
  board.has_capture_layer = options.has_capture_layer;
  if (options.hud) {
    const Path library = launch::Installation::find().prefix / "lib/gpuwhy/libgpuwhy_hud.so";
    monitor->painter_ = reinterpret_cast<Painter>(TRY(load_function(library.c_str(), "gpuwhy_paint_hud")));
    monitor->panel_ = TRY(feed::create_shared<feed::Panel>(folder / feed::panel_name));
  }
  return monitor;
}

Result<void> Monitor::enable_timer(launch::Environment& environment) const {
  TRY(launch::enable_timer(launch::Installation::find(), environment));
  environment.set(feed::folder_variable, folder_);
  return {};
}

// The program can write anything to its ring.
void Monitor::drain(Device& device) {
  if (!device.ring) return;
  feed::Ring& ring = *device.ring;
  const uint64_t end = ring.written.load(std::memory_order_acquire);
  for (uint64_t at = ring.taken; end - at >= sizeof(uint32_t) && end - at <= feed::Ring::capacity;) {
    uint32_t size = 0;
    ring.get(at, &size, sizeof size);
    if (size == 0 || size > end - at - sizeof size) break;
    record_.resize(size);
    ring.get(at + sizeof size, record_.data(), size);
    at += sizeof size + size;
    ring.taken.store(at, std::memory_order_release);
    device.assembler->take(record_);
  }
  ring.taken.store(end, std::memory_order_release);
  device.lost_times = ring.lost_times;
  device.lost_objects = ring.lost_objects;
  if (!device.assembler->is_destroyed()) return;
  device.assembler->finish();
  device.ring.reset();
}

// The budget follows the display's period, which shows only in a run of frames.
void Monitor::count_dropped(Device& device, const Frame& frame) const {
  if (frame.end() >= device.next_budget) {
    timing::Tally tally;
    for (const Frame& one : device.recent) tally.add_pace(one);
    device.budget_ms = bound_of(tally, options_.budget_ms).first["budget_ms"];
    device.next_budget = frame.end() + second_ns;
  }
  device.dropped += std::max(std::llround(in_ms(frame.ns) / device.budget_ms) - 1, 0LL);
}

void Monitor::take(uint32_t index, Frame frame) {
  Device& device = devices_[index];
  if (frame.presented && device.frames == 0) {
    device.recent.clear();
    device.recent_items = 0;
  }
  ++(frame.presented ? device.frames : device.submits);
  if (receiver) receiver(index, frame);
  if (!frame.is_typical()) return;
  if (frame.presented) count_dropped(device, frame);
  for (Sampler& sampler : samplers_) {
    if (frame.end() < sampler.start || (!frame.presented && !counts_submits(index))) continue;
    if (!sampler.device && main_device() == index) sampler.device = index;
    if (sampler.device == index) sampler.tally.add(frame);
  }
  device.recent_items += items_in(frame);
  device.recent.push_back(std::move(frame));
  while (device.recent.size() > fewest_recent &&
         (device.recent_items > most_recent_items ||
          device.recent.back().end() - device.recent.front().end() > second_ns)) {
    device.recent_items -= items_in(device.recent.front());
    device.recent.pop_front();
  }
}

// A message's tag is how many milliseconds to sample, or 0 for a snapshot.
void Monitor::serve() {
  while (std::optional<Channel> channel = viewers_.accept(0)) {
    const auto asked = channel->receive(1);
    if (asked && asked->tag == 0) channel->send(0, json_text(snapshot()));
    if (asked && asked->tag != 0) samplers_.push_back({*std::move(channel), asked->tag, now()});
  }
  std::erase_if(samplers_, [&](const Sampler& sampler) {
    const int64_t overtime = now() - sampler.start - int64_t{sampler.ms} * 1'000'000;
    if (overtime < 0 || (sampler.tally.frames() < fewest_recent && overtime < longest_overtime_ns))
      return sampler.channel.is_closed();
    sampler.channel.send(
        0, json_text(sampler.device ? describe(devices_[*sampler.device], sampler.tally) : Json{{"frames", 0}}));
    return true;
  });
}

void Monitor::pump() {
  while (const std::optional<Channel> channel = timers_.accept(0)) {
    const auto sent = channel->receive(1);
    if (!sent || sent->descriptors.size() != 1) continue;
    const auto index = static_cast<uint32_t>(devices_.size());
    Device& device = devices_.emplace_back();
    device.ring = feed::map_shared<feed::Ring>(sent->descriptors[0].get());
    device.assembler.emplace(origin_, [this, index](Frame frame) { take(index, std::move(frame)); });
  }
  for (Device& device : devices_) drain(device);
  if (const std::optional<uint32_t> main = main_device()) {
    board_->mailbox.process = devices_[*main].assembler->hello().process;
    board_->mailbox.device = devices_[*main].assembler->hello().handle;
  }
  serve();
  if (painter_ == nullptr || panel_->room_width == 0 || now() < next_painting_) return;
  painter_(sheet_of(snapshot(), hud_view), *panel_);
  next_painting_ = now() + ns_between_paintings;
}

void Monitor::finish() {
  pump();
  for (Device& device : devices_) device.assembler->finish();
}

// Of those that have worked lately, one with a window comes first, and then the one with most to show.
std::optional<uint32_t> Monitor::main_device() const {
  if (devices_.empty()) return std::nullopt;
  const auto last_end = [](const Device& one) { return one.recent.empty() ? 0 : one.recent.back().end(); };
  const int64_t latest = std::ranges::max(devices_ | std::views::transform(last_end));
  const auto rank = [&](const Device& one) {
    return std::tuple(latest - last_end(one) < 3 * second_ns, one.frames, one.submits, one.ring != nullptr);
  };
  return static_cast<uint32_t>(std::ranges::max_element(devices_, {}, rank) - devices_.begin());
}

bool Monitor::counts_submits(uint32_t device) const {
  const feed::Hello& hello = devices_[device].assembler->hello();
  return devices_[device].frames == 0 &&
         (!hello.may_have_frames || feed::clock_ns() - hello.time > feed::longest_wait_for_frame_ns);
}

Json Monitor::describe(const Device& device, const timing::Tally& tally) const {
  const timing::Assembler& assembler = *device.assembler;
  Json answer{{"kind", "live"},
              {"program", Path(assembler.hello().program).filename().string()},
              {"pid", assembler.hello().process},
              {"device", assembler.describe()}};
  answer.update(tally.summary(options_.budget_ms));
  answer["total_frames"] = device.frames > 0 ? device.frames : device.submits;
  answer["total_dropped_frames"] = device.frames > 0 ? Json(device.dropped) : Json();
  answer["idle_seconds"] = device.recent.empty() || !device.ring ? 0 : in_ms(now() - device.recent.back().end()) / 1000;
  answer["passes"] = tally.passes();
  answer["tree"] = tally.tree();
  const auto timed = std::ranges::find_last_if(device.recent, [](const Frame& one) { return one.gpu_ns.has_value(); });
  answer["timeline"] = timed.empty() ? Json() : timeline_of(timed.front(), assembler.describe()["queues"]);
  answer["memory"] = assembler.objects().memory(assembler.hello().heaps, most_resources_shown);
  answer["notes"] = notes();
  return answer;
}

Json Monitor::snapshot() const {
  const std::optional<uint32_t> main = main_device();
  if (!main) return {{"kind", "live"}, {"device", nullptr}, {"frames", 0}};
  timing::Tally tally;
  for (const Frame& frame : devices_[*main].recent) tally.add(frame);
  return describe(devices_[*main], tally);
}

Json Monitor::devices() const {
  Json all = Json::array();
  for (const Device& device : devices_) {
    Json& one = all.emplace_back(device.assembler->describe());
    one["program"] = device.assembler->hello().program;
    one["pid"] = device.assembler->hello().process;
  }
  return all;
}

Json Monitor::leaks(bool exited) const {
  Json all;
  for (size_t index = 0; index < devices_.size(); ++index) {
    const Device& device = devices_[index];
    // A probe's device says nothing of the one that the program worked with.
    if (!exited && !device.assembler->is_destroyed() && main_device() == index) return nullptr;
    if (!exited && !device.assembler->is_destroyed()) continue;
    if (device.lost_objects > 0) return nullptr;
    if (all.is_null()) all = Json::array();
    for (Json& leak : device.assembler->objects().survivors()) {
      leak["device"] = index;
      all.push_back(std::move(leak));
    }
  }
  return all;
}

std::vector<std::string> Monitor::notes() const {
  std::vector<std::string> all;
  for (const Device& device : devices_) {
    for (std::string& note : device.assembler->notes()) {
      if (!std::ranges::contains(all, note)) all.push_back(std::move(note));
    }
    if (device.lost_times > 0)
      all.push_back(
          std::format("{} times were lost, as the program made them faster than gpuwhy read them", device.lost_times));
    if (device.lost_objects > 0)
      all.emplace_back("gpuwhy fell behind the program, so some frames and objects are missing, and leaks are unknown");
  }
  return all;
}

Json Monitor::wholeness() const {
  const auto has_times = [](const Device& device) {
    return device.assembler->has_all_times() && device.lost_times == 0 && device.lost_objects == 0;
  };
  const auto has_markers = [](const Device& device) { return device.assembler->has_all_markers(); };
  return {{"has_all_times", std::ranges::all_of(devices_, has_times)},
          {"has_all_markers", std::ranges::all_of(devices_, has_markers)}};
}

}  // namespace gpuwhy::live
