// Plays the layer's part through the control file, for tests of the launcher.
//
//   pretend_layer INSTANCES DEVICES FRAMES SUBMITS BEGUN [captured NAME | failed TEXT]

#include <cstdlib>
#include <string>

#include "launch/control_file.h"

using namespace gpuwhy;

static Result<void> pretend(const std::vector<std::string>& arguments) {
  const char* folder = std::getenv(journal::folder_variable);
  if (folder == nullptr || arguments.size() < 5) return fail("not started by the launcher");
  const launch::MappedControl control = TRY(launch::open_control(folder));
  if (control->version != journal::Control::current_version) return fail("the control file has another version");
  control->instances = std::stoull(arguments[0]);
  control->devices = std::stoull(arguments[1]);
  control->most_frames = std::stoull(arguments[2]);
  control->most_submits = std::stoull(arguments[3]);
  control->begun = std::stoull(arguments[4]);
  if (arguments.size() < 7) return {};

  const bool captured = arguments[5] == "captured";
  const journal::Trigger& trigger = control->trigger;
  const std::string contents = std::format("{} from {}", trigger.count, trigger.first);
  if (captured) TRY(write_file(Path(folder) / arguments[6], text_bytes(contents)));
  arguments[6].copy(control->text.data(), control->text.size() - 1);
  control->outcome = captured ? journal::Outcome::captured : journal::Outcome::failed;
  return {};
}

int main(int count, char** arguments) {
  return pretend({arguments + 1, arguments + count}) ? 0 : 99;
}
