#pragma once

#include "ops/webgpu/dispatch.h"
#include "webgpu/gaps.h"

namespace gpuwhy::ops::web {

using namespace webgpu;

class Twin;

// One operation on one recording.
class Question {
 public:
  Question(const Operation& asked, const Args& given, const Front& by, Recording& about, std::string file_identity);
  ~Question();

  // Each is made when it is first needed.
  Result<Contents*> contents();
  Result<Twin*> twin();
  Result<Gaps> gaps_after(Position position);
  // Fails if a replay would rest on what the capture lacks, unless `partial` is given.
  Result<void> accept(const std::string& doubt);
  // Adds what the user must know of an answer from replay.
  Result<void> add_caveats(Json& answer);
  void add_caveat(Json& answer, const std::string& caveat) const;

  const Operation& operation;
  const Args& args;
  const Front& front;
  Recording& recording;
  const std::string identity;  // changes with the capture's contents

 private:
  std::optional<Contents> contents_;
  std::unique_ptr<Twin> twin_;
  std::vector<std::string> accepted_;
};

// The handlers.
Result<Answer> state(Question& question);
Result<Answer> shader(Question& question);
Result<Answer> vertices(Question& question);
Result<Answer> buffer(Question& question);
Result<Answer> picture(Question& question);
Result<Answer> validation_errors(Question& question);
Result<Answer> profile(Question& question);
Result<Answer> replay(Question& question);
Result<Answer> replace(Question& question);
// For any other that needs a device.
Result<Answer> ask_twin(Question& question);

struct Replacement {
  std::string shader;
  Path source;
};
// Gives a report of the last.
Result<Json> write_replaced(const capture::Capture& capture, std::span<const Replacement> replacements,
                            const Path& draft, const Path& shown);

}  // namespace gpuwhy::ops::web
