#include "ops/webgpu/question.h"

#include "ops/webgpu/twin.h"

namespace gpuwhy::ops::web {

Question::Question(const Operation& asked, const Args& given, const Front& by, Recording& about,
                   std::string file_identity)
    : operation(asked), args(given), front(by), recording(about), identity(std::move(file_identity)) {}

Question::~Question() = default;

Result<Contents*> Question::contents() {
  if (!contents_) contents_.emplace(TRY(Contents::of(recording)));
  return &*contents_;
}

Result<Gaps> Question::gaps_after(Position position) {
  return Gaps::after(recording, *TRY(contents()), position);
}

Result<Twin*> Question::twin() {
  if (twin_ != nullptr) return twin_.get();
  Twin made = TRY(Twin::open(recording, identity, args, front));
  if (!made.refusals.empty()) {
    if (!args.has("partial")) {
      return fail(
          "wgpu cannot replay {}; see whether the browser refused it too with `gpuwhy validate`, or give --partial to "
          "leave it out",
          made.refusals[0]);
    }
    accepted_.push_back("wgpu left out " + made.refusals[0]);
  }
  if (!made.doubt.empty()) accepted_.push_back(made.doubt);
  twin_ = std::make_unique<Twin>(std::move(made));
  return twin_.get();
}

Result<void> Question::accept(const std::string& doubt) {
  if (doubt.empty()) return {};
  if (!args.has("partial")) {
    return fail(
        "a replay needs data that the capture lacks: {}; {}, or give --partial to replay with zeros in its place",
        doubt,
        recording.has_initial_state ? "capture again with no limits on payloads"
                                    : "capture the page with `gpuwhy capture --url`");
  }
  accepted_.push_back("zeros stand for " + doubt);
  return {};
}

Result<void> Question::add_caveats(Json& answer) {
  const Json summary = TRY(recording.capture.meta("summary"));
  std::vector<std::string> caveats = accepted_;
  if (whole_in(at(summary, "validation_messages")) > 0)
    caveats.emplace_back(
        "the page raised validation errors, and the browser may have dropped work that this replay does");
  if (is_set(at(summary, "lacks_commands")))
    caveats.emplace_back("the capture lacks commands that were encoded long before it");
  answer["exact"] = true;
  for (const std::string& caveat : caveats) add_caveat(answer, caveat);
  return {};
}

void Question::add_caveat(Json& answer, const std::string& caveat) const {
  answer["exact"] = false;
  answer["capture_lacks"].push_back(caveat);
  front.progress("note: this may not be what the page did, as " + caveat);
}

}  // namespace gpuwhy::ops::web
