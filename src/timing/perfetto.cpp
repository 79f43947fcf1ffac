#include "timing/perfetto.h"

#include "base/interrupt.h"

namespace gpuwhy::timing {
namespace {

// Above any thread's id.
constexpr uint32_t frames_track = 1 << 23;
constexpr uint32_t first_queue_track = frames_track + 1;
constexpr size_t bytes_between_writes = 1 << 20;

class Trace {
 public:
  explicit Trace(File file) : file_(std::move(file)) {}

  Result<void> add_device(const FileReader& capture, uint32_t device) {
    const Json& about = capture.summary()["devices"][device];
    process_ = device + 1;
    track_ends_.clear();
    name("process_name", 0,
         std::format("{} on {}", Path(about.value("program", "")).filename().string(), about.value("name", "")));
    name("thread_name", frames_track, "Frames");
    queues_ = about.value("queues", Json::array());
    return capture.each_frame(device, [&](const Frame& frame) -> Result<void> {
      TRY(InterruptGuard::check());
      add_frame(frame);
      return text_.size() < bytes_between_writes ? Result<void>() : file_.append(text_bytes(std::exchange(text_, {})));
    });
  }

  Result<uint64_t> finish() {
    TRY(file_.append(text_bytes(text_ + "\n]}\n")));
    return slices_;
  }

 private:
  static std::string microseconds(int64_t ns) { return std::format("{}.{:03}", ns / 1000, ns % 1000); }

  void event(std::string_view fields) {
    text_ += std::format("{}\n{{\"pid\":{},{}}}", std::exchange(is_first_, false) ? "" : ",", process_, fields);
  }

  void name(std::string_view what, uint32_t track, const std::string& text) {
    event(std::format(R"("tid":{},"ph":"M","name":"{}","args":{{"name":{}}})", track, what, json_text(text)));
  }

  // Slices of one track must nest, which markers and passes need not.
  void slice(uint32_t track, std::string_view sort, const std::string& title, int64_t start, int64_t end,
             const Json& facts) {
    std::vector<int64_t>& open = track_ends_[track];
    while (!open.empty() && open.back() <= start) open.pop_back();
    if (!open.empty()) end = std::min(end, open.back());
    open.push_back(end);
    ++slices_;
    event(std::format(R"("tid":{},"ph":"X","cat":"{}","name":{},"ts":{},"dur":{},"args":{})", track, sort,
                      json_text(title), microseconds(start), microseconds(end - start), json_text(facts)));
  }

  // Perfetto names the track after both.
  void counter(std::string_view title, std::string_view unit, int64_t time, double value) {
    event(std::format(R"("ph":"C","name":"{}","ts":{},"args":{{"{}":{}}})", title, microseconds(time), unit, value));
  }

  void add_frame(const Frame& frame) {
    slice(frames_track, "frame", std::format("{} {}", frame.presented ? "Frame" : "Submit", frame.number), frame.start,
          frame.end(), {{"frame", frame.number}, {"cpu_ms", in_ms(frame.cpu_ns)}, {"disturbed", frame.disturbed}});
    counter("Frame", "ms", frame.start, in_ms(frame.ns));
    if (frame.gpu_ns) counter("GPU", "ms", frame.start, in_ms(*frame.gpu_ns));
    counter("Allocated", "MiB", frame.start, static_cast<double>(frame.allocated_bytes) / (1 << 20));
    for (const Call& call : frame.calls) {
      if (!track_ends_.contains(call.thread)) name("thread_name", call.thread, "CPU thread");
      Json facts{{"frame", frame.number}};
      if (!call.detail.empty()) facts["object"] = call.detail;
      if (call.bytes > 0) facts["bytes"] = call.bytes;
      slice(call.thread, name_of(call.activity), call.name, call.start, call.start + call.ns, facts);
    }
    for (const Span& span : frame.spans) {
      if (!span.ns || span.queue >= queues_.size()) continue;
      const uint32_t track = first_queue_track + span.queue;
      if (!track_ends_.contains(track)) name("thread_name", track, "GPU " + queues_[span.queue].value("name", ""));
      Json facts{{"frame", frame.number},
                 {"path", span.path},
                 {"draws", span.work.draws},
                 {"dispatches", span.work.dispatches}};
      if (!span.detail.empty()) facts["object"] = span.detail;
      if (span.work.bytes > 0) facts["bytes"] = span.work.bytes;
      for (size_t which = 0; which < span.statistics.size(); ++which) {
        if (span.statistics[which]) facts[feed::statistic_names[which]] = *span.statistics[which];
      }
      // On a GPU, a batch may begin before the one before it has ended.
      std::vector<int64_t>& open = track_ends_[track];
      if (span.kind == Kind::batch) shift_ = open.empty() ? 0 : std::max<int64_t>(open.front() - span.start, 0);
      slice(track, name_of(span.kind), span.name, span.start + shift_, span.start + shift_ + *span.ns, facts);
    }
  }

  File file_;
  std::string text_ = R"({"displayTimeUnit":"ms","traceEvents":[)";
  bool is_first_ = true;
  uint64_t slices_ = 0;
  uint32_t process_ = 0;
  Json queues_;
  int64_t shift_ = 0;
  std::map<uint32_t, std::vector<int64_t>> track_ends_;  // of the slices that are open
};

}  // namespace

Result<uint64_t> write_perfetto(const FileReader& capture, const Path& output) {
  const InterruptGuard guard;
  const TemporaryFolder folder = TRY(TemporaryFolder::beside(output));
  const Path draft = folder.path() / "trace";
  Trace trace(TRY(File::create(draft)));
  for (uint32_t device = 0; device < capture.summary()["devices"].size(); ++device)
    TRY(trace.add_device(capture, device));
  const uint64_t slices = TRY(trace.finish());
  TRY(replace_file(draft, output));
  return slices;
}

}  // namespace gpuwhy::timing
