// Replaying a whole capture, and checking the replay.

#include <chrono>

#include "ops/forms.h"
#include "ops/table.h"
#include "ops/workspace.h"
#include "replay/verify.h"

namespace gpuwhy::ops {
namespace {

Result<Json> as_json(const capture::Capture& capture, const replay::Verification& result) {
  Json mismatches = Json::array();
  for (const replay::Mismatch& one : result.mismatches) {
    const Json resource = TRY(reference_to(capture, one.resource));
    mismatches.push_back({{"resource", resource},
                          {"frame", one.frame ? or_null(one.frame->number) : Json()},
                          {"unit", one.frame ? "pixels" : "blocks"},
                          {"different", one.different},
                          {"unstable", one.unstable},
                          {"undefined", one.undefined},
                          {"first_pixel", or_null(one.first_pixel)}});
  }
  return Json{{"verified", result.verified()},
              {"compared", result.compared},
              {"pixels", result.pixels},
              {"mismatches", mismatches}};
}

Result<Answer> replay_capture(const Request& request) {
  const capture::Capture& capture = request.workspace->capture();
  replay::Replayer& replayer = *TRY(request.workspace->replayer(request.args));
  const capture::EventId last = TRY(capture.last_event());
  Answer answer{{{"device", replayer.device().name()}, {"events", last}, {"loops", 0}}};
  const bool complete = TRY(capture.meta("summary")).value("complete", true);

  const auto start = std::chrono::steady_clock::now();
  for (int64_t loop = 1; loop <= request.args.integer("loop").value_or(1) && !answer.failed; ++loop) {
    answer.data["loops"] = loop;
    if (request.args.has("verify")) {
      const replay::Verification result = TRY(replay::verify(replayer));
      if (result.compared == 0 && !complete) {
        return fail("the program ended during the capture, before any result was kept; replay it without --verify");
      }
      answer.data["complete"] = complete;
      if (result.compared == 0) {
        return fail(
            "the capture presents and writes nothing, so there is nothing to verify; capture other frames or submits");
      }
      answer.data.update(TRY(as_json(capture, result)));
      answer.failed = !result.verified();
    } else {
      TRY(replayer.restart());
      TRY(replayer.play_to(last));
    }
  }
  answer.data["wall_ms"] = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();

  if (request.args.has("validate")) {
    Json& list = answer.data["validation"] = Json::array();
    for (const auto& [id, severity, text, count] : replayer.device().validation_messages()) {
      list.push_back({{"id", id}, {"severity", severity}, {"count", count}, {"text", text}});
      answer.failed = answer.failed || severity == "error";
    }
  }
  return answer;
}

}  // namespace

Operations replay_operations() {
  return {
      {.name = "replay",
       .summary = "Replay a capture, and check it against what the program produced",
       .details =
           "Verifying compares each frame's picture pixel by pixel, and all else that the frames wrote by hashes of 4 "
           "KiB blocks. What the program left undefined, and what varies between two replays, is reported apart. The "
           "exit status is 1 if anything else differs, if a picture varies, or if validation finds an error.",
       .returns = "`device`, `events`, `loops`, `wall_ms`; with `--verify`: `verified`, `complete`, `compared`, "
                  "`pixels`, `mismatches[]` (`resource`, `frame`, `unit`, `different`, `unstable`, `undefined`, "
                  "`first_pixel`); with `--validate`: `validation[]` (`id`, `severity`, `count`, `text`)",
       .needs = Needs::device,
       .params = {{"verify", Type::flag, "", "compare with what the program produced"},
                  {.name = "loop", .type = Type::integer, .value = "N", .help = "replay this many times", .least = 1},
                  {"tolerance", Type::number, "PERCENT",
                   "of a WebGPU capture: how many pixels may differ (default: 1)"},
                  {"validate", Type::flag, "", "replay under the Khronos validation layer"}},
       .handler = replay_capture},
  };
}

}  // namespace gpuwhy::ops
