#include "browser/page.h"

#include <chrono>
#include <thread>

#include "base/base64.h"
#include "base/interrupt.h"
#include "base/text.h"

namespace gpuwhy::browser {
namespace {

using Clock = std::chrono::steady_clock;

constexpr auto poll_interval = std::chrono::milliseconds(50);
constexpr double patience_seconds = 30;
constexpr double hint_seconds = 5;
constexpr double device_seconds = 10;
constexpr uint64_t download_bytes = 3 << 20;

double seconds_since(Clock::time_point then) {
  return std::chrono::duration<double>(Clock::now() - then).count();
}

auto rank_of(Json& recorder) {
  if (!recorder.is_object()) return std::tuple(false, int64_t{-1}, int64_t{-1}, 0);
  const bool has_capture =
      recorder["capture"] == "reading" || recorder["capture"] == "done" || recorder["capture"] == "failed";
  int stages = 0;
  for (const char* key : {"hasWebGpu", "askedForAdapter", "hasAdapter", "hasDevice"})
    stages += recorder[key] == true ? 1 : 0;
  return std::tuple(has_capture, recorder.value("frames", int64_t{0}), recorder.value("submits", int64_t{0}), stages);
}

// The cause, and the next step.
std::pair<std::string, std::string_view> obstacle_in(Json& recorder) {
  if (recorder.is_null()) return {"has no recorder, as it was loaded before gpuwhy came", "attach again with --reload"};
  if (recorder["isSecure"] == false)
    return {"is not a secure context, so it has no WebGPU", "serve it from localhost, or over https"};
  if (recorder["hasWebGpu"] == false) return {"is offered no WebGPU by this browser", "use a newer Chromium"};
  if (recorder["askedForAdapter"] == false)
    return {"has not used WebGPU", "check the address, or give a longer --timeout"};
  if (recorder["hasAdapter"] == false) return {"gets no WebGPU adapter", "try --software, or --window"};
  if (recorder["hasDevice"] == false)
    return {"has made no WebGPU device", "check that it needs no feature that gpuwhy hides, such as subgroups"};
  if (!recorder.value("lostDevice", "").empty())
    return {std::format("lost its device ({})", recorder.value("lostDevice", "")), "capture an earlier frame"};
  if (recorder["submits"] == 0)
    return {"has a WebGPU device, but never draws or submits anything", "if it waits for a click, use --window"};
  if (recorder["frames"] == 0)
    return {std::format("has made {} submits, but shows no frame", json_text(recorder["submits"])),
            "count submits with --submit N"};
  return {std::format("has got no further than frame {} and submit {}", recorder.value("frames", int64_t{0}) - 1,
                      recorder.value("submits", int64_t{0}) - 1),
          "ask for fewer or earlier ones, or give a longer --timeout"};
}

std::unexpected<Error> stalled(Json& page, Json& recorder) {
  const auto [cause, step] = obstacle_in(recorder);
  const std::string error = page.value("error", "");
  return fail("{} {}{}; {}", page.value("url", "the page"), cause,
              error.empty() ? "" : std::format(" (its first error: {})", error), step);
}

}  // namespace

Result<Tab> Tab::open(const Ask& ask, const std::string& url, const Json& plan) {
  return Tab(ask, TRY(ask({{"do", "open"}, {"url", url}, {"plan", plan}})).get<int64_t>());
}

Result<Tab> Tab::find(const Ask& ask, std::optional<int64_t> id) {
  std::vector<std::string> open;
  std::optional<int64_t> only;
  for (const Json& page : TRY(ask({{"do", "pages"}}))) {
    if (id && page["id"] == *id) return Tab(ask, *id);
    if (!page.value("ended", "").empty()) continue;
    only = page["id"].get<int64_t>();
    open.push_back(std::format("{} ({})", *only, page.value("url", "")));
  }
  if (open.empty()) return fail("the browser has no page open; open one with `gpuwhy open-page URL`");
  if (!id && open.size() == 1) return Tab(ask, *only);
  return fail("{}; give --page one of: {}", id ? std::format("there is no page {}", *id) : "several pages are open",
              joined(open, ", "));
}

Result<Tab::Status> Tab::status() {
  Status best{TRY(ask_({{"do", "pages"}})).at(id_ - 1)};
  if (const std::string ended = best.page.value("ended", ""); !ended.empty())
    return fail("the tab of {} {}; open the page again", best.page.value("url", ""), ended);
  for (const Json& realm : best.page["realms"]) {
    // One that is busy or has just gone is asked again at the next turn.
    Json recorder =
        ask_({{"do", "call"}, {"realm", realm}, {"method", "status"}, {"seconds", hint_seconds}}).value_or(Json());
    if (rank_of(recorder) <= rank_of(best.recorder)) continue;
    best.recorder = std::move(recorder);
    best.realm = realm.get<int64_t>();
  }
  return best;
}

Result<Json> Tab::describe() {
  Status now = TRY(status());
  return Json{{"id", id_},
              {"url", now.page["url"]},
              {"recorder", !now.recorder.is_null()},
              {"webgpu", now.recorder["hasDevice"] == true},
              {"frames", now.recorder["frames"]},
              {"submits", now.recorder["submits"]}};
}

Result<Tab::Status> Tab::await(const std::function<bool(Json& recorder)>& is_ready, std::optional<double> seconds,
                               const Progress& progress) {
  const Clock::time_point start = Clock::now();
  Clock::time_point last_change = start;
  Json last;
  for (bool hinted = false;; std::this_thread::sleep_for(poll_interval)) {
    TRY(InterruptGuard::check());
    Status now = TRY(status());
    const bool answered = !now.recorder.is_null();
    if (answered && is_ready(now.recorder)) return now;
    // Submits without frames are progress only where they are what is counted.
    const auto mark = [](Json& recorder) {
      Json copy = recorder;
      if (copy.is_object() && copy["unit"] != "submit") copy.erase("submits");
      return copy;
    };
    if (answered && (mark(now.recorder) != mark(last) || now.recorder["capture"] == "reading"))
      last_change = Clock::now();
    if (answered) last = now.recorder;
    if (seconds ? seconds_since(start) > *seconds : seconds_since(last_change) > patience_seconds)
      return stalled(now.page, last);
    if (progress && !last.is_null() && seconds_since(last_change) > hint_seconds && !std::exchange(hinted, true))
      progress(std::format("waiting, as the page {}", obstacle_in(last).first));
  }
}

Result<Json> Tab::call(std::string_view method, const Json& argument, double seconds) {
  if (realm_ == 0) {
    const auto has_device = [](Json& recorder) { return recorder["hasDevice"] == true; };
    realm_ = TRY(await(has_device, device_seconds, {})).realm;
  }
  return ask_({{"do", "call"}, {"realm", realm_}, {"method", method}, {"argument", argument}, {"seconds", seconds}});
}

Result<void> Tab::download(uint64_t size, bool of_capture, const std::function<Result<void>(ByteView)>& take) {
  for (uint64_t offset = 0; offset < size; offset += download_bytes) {
    const Json text = TRY(call("bytes", {{"offset", offset}, {"size", download_bytes}, {"ofCapture", of_capture}}));
    const std::optional<Bytes> bytes =
        text.is_string() ? from_base64(text.get_ref<const std::string&>()) : std::nullopt;
    if (!bytes || bytes->size() != std::min(download_bytes, size - offset))
      return fail("another command used the page while this one was reading from it; run one at a time");
    TRY(take(*bytes));
  }
  return {};
}

Result<Bytes> Tab::offered(uint64_t size) {
  Bytes all;
  TRY(download(size, false, [&](ByteView bytes) -> Result<void> {
    all.insert(all.end(), bytes.begin(), bytes.end());
    return {};
  }));
  return all;
}

Result<void> Tab::save_capture(const Path& file, std::optional<double> seconds, const Progress& progress) {
  const auto is_over = [](Json& recorder) { return recorder["capture"] == "done" || recorder["capture"] == "failed"; };
  Result<Status> over = await(is_over, seconds, progress);
  const auto save = [&]() -> Result<void> {
    if (!over) return std::unexpected(over.error());
    realm_ = over->realm;
    if (over->recorder["capture"] == "failed")
      return fail("the capture failed in the page ({}); limit it with --payloads or --max-buffer-size",
                  over->recorder.value("error", ""));
    File out = TRY(File::create(file));
    return download(over->recorder.value("bytes", uint64_t{0}), true,
                    [&](ByteView bytes) { return out.append(bytes); });
  };
  Result<void> saved = save();
  if (realm_ != 0) std::ignore = call("cancel", nullptr, hint_seconds);
  return saved;
}

}  // namespace gpuwhy::browser
