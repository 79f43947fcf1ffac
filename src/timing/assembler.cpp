#include "timing/assembler.h"

#include <cstring>
#include <ranges>

#include "base/text.h"

namespace gpuwhy::timing {
namespace {

constexpr size_t most_pending_frames = 1024;
// A program that has stopped presenting must not make us grow.
constexpr size_t most_in_frame = 100'000;
constexpr size_t most_submits_in_frame = 10'000;
constexpr size_t most_queues = 256;
constexpr uint64_t longest_ns = uint64_t{1} << 60;

std::string queue_name(const feed::QueueFacts& queue) {
  const std::string_view sort = (queue.flags & VK_QUEUE_GRAPHICS_BIT) != 0  ? "graphics"
                                : (queue.flags & VK_QUEUE_COMPUTE_BIT) != 0 ? "compute"
                                : (queue.flags & (VK_QUEUE_VIDEO_DECODE_BIT_KHR | VK_QUEUE_VIDEO_ENCODE_BIT_KHR)) != 0
                                    ? "video"
                                    : "transfer";
  return std::format("{} {}.{}", sort, queue.family, queue.index);
}

// Vulkan's enumerations have 31 bits, and even to load one with more is undefined.
template <class Enum>
bool is_enumerator(const Enum& value) {
  int32_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  return bits >= 0;
}

template <class Record>
std::optional<Record> record_in(ByteView bytes) {
  WireReader in(bytes.subspan(1));
  Record record;
  vulkan::record::get(in, record);
  bool is_sound = !in.failed();
  if constexpr (requires { record.object_type; }) is_sound &= is_enumerator(record.object_type);
  if constexpr (requires { record.format; }) is_sound &= is_enumerator(record.format);
  if constexpr (requires { record.marks; }) {
    for (const feed::Mark& mark : record.marks) is_sound &= is_enumerator(mark.subject.second_type);
  }
  return is_sound ? std::optional(std::move(record)) : std::nullopt;
}

int64_t length_of(const std::vector<ByteRange>& ranges) {
  uint64_t sum = 0;
  for (const ByteRange range : ranges) sum += range.end - range.begin;
  return static_cast<int64_t>(sum);
}

ByteRange interval(int64_t start, int64_t ns) {
  return {static_cast<uint64_t>(start), static_cast<uint64_t>(start + ns)};
}

}  // namespace

int64_t Assembler::since_origin(uint64_t time) const {
  return static_cast<int64_t>(time > origin_ ? std::min(time - origin_, longest_ns) : 0);
}

void Assembler::take(ByteView record) {
  using feed::Type;
  const Type type = record.empty() ? Type{} : Type{record.front()};
  if (type == Type::hello && queues_.empty()) {
    hello_ = record_in<feed::Hello>(record).value_or(feed::Hello{});
    hello_.queues.resize(std::min(hello_.queues.size(), most_queues));
    queues_.resize(hello_.queues.size());
    last_end_ = since_origin(hello_.time);
  } else if (type == Type::call) {
    if (const auto one = record_in<feed::HostCall>(record)) call(*one);
  } else if (type == Type::frame_end) {
    if (const auto one = record_in<feed::FrameEnd>(record)) frame_end(*one);
  } else if (type == Type::batch) {
    if (const auto one = record_in<feed::Batch>(record)) batch(*one);
  } else if (type == Type::created) {
    const auto one = record_in<feed::Created>(record);
    if (one) objects_.add(*one, next_number_);
    has_window_ |= one && one->object_type == VK_OBJECT_TYPE_SWAPCHAIN_KHR;
  } else if (type == Type::bound) {
    if (const auto one = record_in<feed::Bound>(record)) objects_.bind(*one);
  } else if (type == Type::named) {
    if (const auto one = record_in<feed::Named>(record)) objects_.name(*one);
  } else if (type == Type::destroyed) {
    if (const auto one = record_in<feed::Destroyed>(record)) objects_.remove(*one);
  }
  is_destroyed_ |= type == Type::goodbye;
  hand_over(false);
}

Assembler::Pending& Assembler::open_frame() {
  if (pending_.empty() || pending_.back().is_closed)
    pending_.push_back({.frame = {.start = last_end_}, .key = ++keys_});
  return pending_.back();
}

void Assembler::close(int64_t number, int64_t end, uint32_t thread) {
  Pending& pending = open_frame();
  pending.is_closed = true;
  last_end_ = std::max(last_end_, end);
  next_number_ = number + 1;
  pending.frame.number = number;
  pending.frame.thread = thread;
  pending.frame.ns = last_end_ - pending.frame.start;
  pending.frame.allocated_bytes = objects_.allocated_bytes();
}

void Assembler::call(const feed::HostCall& timed) {
  if (std::to_underlying(timed.activity) >= activity_names.size() || timed.ns > longest_ns ||
      std::to_underlying(timed.call) >= vulkan::call_count)
    return;
  Pending& pending = open_frame();
  Frame& frame = pending.frame;
  const int64_t start = since_origin(timed.begin);
  const auto ns = static_cast<int64_t>(timed.ns);
  if (frame.calls.size() < most_in_frame) {
    if (timed.object != 0) pending.subjects.emplace_back(frame.calls.size(), timed.object_type, timed.object);
    frame.calls.push_back(
        {timed.activity, vulkan::schema::info(timed.call).arguments.name, {}, timed.thread, start, ns, timed.bytes});
  }
  if (timed.activity != Activity::submit || timed.queue >= queues_.size()) return;
  QueueState& queue = queues_[timed.queue];
  pending.missing_batches += timed.batches;
  if (timed.batches > 0) pending.last_serials[timed.queue] = queue.submitted = timed.serial;
  // Until the program shows that it has frames, each submit is one.
  const bool counts_submits = !has_window_ && !last_frame_end_;
  if (counts_submits || ++pending.submits == most_submits_in_frame || frame.spans.size() >= most_in_frame) {
    frame.presented = false;
    frame.disturbed = timed.disturbed;
    close(static_cast<int64_t>(timed.number % longest_ns), start + ns, timed.thread);
  }
  for (const feed::Batch& ran : std::exchange(queue.early, {})) batch(ran);
}

void Assembler::frame_end(const feed::FrameEnd& end) {
  Frame& frame = open_frame().frame;
  frame.vsync = end.vsync;
  frame.disturbed = end.disturbed;
  if (last_frame_end_ && last_frame_end_->thread == end.thread)
    frame.thread_ns = static_cast<int64_t>((end.thread_ns - last_frame_end_->thread_ns) % longest_ns);
  last_frame_end_ = end;
  close(static_cast<int64_t>(end.number % longest_ns), since_origin(end.time), end.thread);
}

void Assembler::batch(const feed::Batch& ran) {
  if (ran.queue >= queues_.size() || ran.ns > longest_ns) return;
  QueueState& queue = queues_[ran.queue];
  if (ran.serial > queue.submitted) {
    if (queue.early.size() < most_pending_frames) queue.early.push_back(ran);
    return;
  }
  queue.serial = ran.serial;
  lacks_markers_ |= ran.lacks_markers;
  queue.untimed_batches += ran.timed ? 0 : 1;
  for (Pending& pending : pending_) {
    const auto last = pending.last_serials.find(ran.queue);
    if (last == pending.last_serials.end() || last->second < ran.serial) continue;
    --pending.missing_batches;
    std::vector<Span>& spans = pending.frame.spans;
    const size_t first = spans.size();
    queue.scopes.add(ran, since_origin(ran.begin), pending.key, objects_, spans);
    has_untimed_spans_ |= ran.timed && !std::ranges::all_of(spans | std::views::drop(first),
                                                            [](const Span& span) { return span.ns.has_value(); });
    if (ran.timed) busy_.add(interval(spans[first].start, *spans[first].ns));
    return;
  }
}

bool Assembler::has_run(const Pending& pending) const {
  return std::ranges::all_of(pending.last_serials,
                             [&](const auto& last) { return queues_[last.first].serial >= last.second; });
}

void Assembler::add_up(Pending& pending) {
  Frame& frame = pending.frame;
  for (const auto& [place, type, handle] : pending.subjects)
    frame.calls[place].detail = objects_.describe(type, handle);
  RangeSet blocked;
  for (const Call& one : frame.calls) {
    if (one.activity == Activity::submit) frame.submit_ns += std::min(one.ns, frame.ns);
    if (one.thread != frame.thread || !blocks(one.activity)) continue;
    blocked.add(interval(one.start, one.ns));
    if (one.activity != Activity::wait) frame.display_ns += length_of(busy_.gaps(interval(one.start, one.ns)));
  }
  frame.cpu_ns = length_of(blocked.gaps(interval(frame.start, frame.ns)));
  busy_.remove(interval(0, frame.start));

  RangeSet working;
  size_t timed = 0;
  size_t batches = 0;
  for (const Span& span : frame.spans) {
    if (span.kind != Kind::batch) continue;
    ++batches;
    timed += span.ns ? 1 : 0;
    working.add(interval(span.start, span.ns.value_or(0)));
  }
  if (pending.missing_batches == 0 && (timed > 0 || batches == 0)) frame.gpu_ns = length_of(working.within());
}

void Assembler::hand_over(bool everything) {
  for (; !pending_.empty() && pending_.front().is_closed; pending_.pop_front()) {
    // Objects are named after they are made, so the last frame waits for a little more.
    if (!everything && pending_.size() <= most_pending_frames && (pending_.size() == 1 || !has_run(pending_.front())))
      return;
    add_up(pending_.front());
    receiver_(std::move(pending_.front().frame));
  }
}

void Assembler::finish() {
  hand_over(true);
}

Json Assembler::describe() const {
  Json queues = Json::array();
  for (const feed::QueueFacts& queue : hello_.queues)
    queues.push_back({{"name", queue_name(queue)}, {"timed", queue.timed}});
  return {{"name", hello_.device},
          {"driver", hello_.driver},
          {"vendor_id", hello_.vendor_id},
          {"device_id", hello_.device_id},
          {"clock", hello_.calibrated ? "calibrated" : "estimated"},
          {"queues", std::move(queues)}};
}

std::vector<std::string> Assembler::notes() const {
  std::vector<std::string> all;
  for (size_t index = 0; index < queues_.size(); ++index) {
    const std::string name = queue_name(hello_.queues[index]);
    const QueueState& queue = queues_[index];
    if (queue.untimed_batches > 0) {
      all.push_back(std::format("{} of the batches on queue {} are left out of the GPU's times: {}",
                                queue.untimed_batches, name,
                                hello_.queues[index].timed ? "they were protected, or too many were in flight"
                                                           : "it has no timestamps that we can read"));
    }
    if (!queue.scopes.never_ended().empty()) {
      all.push_back(std::format("markers on queue {} are unbalanced: {} stayed open, and ends with its frame", name,
                                joined(queue.scopes.never_ended(), ", ")));
    }
    if (queue.scopes.stray_ends() > 0) {
      all.push_back(std::format("markers on queue {} are unbalanced: {} ends had no beginning, and are ignored", name,
                                queue.scopes.stray_ends()));
    }
  }
  if (lacks_markers_) all.emplace_back("of the very many markers inside passes, only the first are listed");
  if (has_untimed_spans_) all.emplace_back("some markers have no time, as no timestamp was taken where they stand");
  return all;
}

bool Assembler::has_all_times() const {
  return std::ranges::all_of(queues_, [](const QueueState& queue) { return queue.untimed_batches == 0; });
}

bool Assembler::has_all_markers() const {
  const auto is_balanced = [](const QueueState& queue) {
    return queue.scopes.never_ended().empty() && queue.scopes.stray_ends() == 0;
  };
  return !lacks_markers_ && !has_untimed_spans_ && std::ranges::all_of(queues_, is_balanced);
}

}  // namespace gpuwhy::timing
