#include "launch/watch_setup.h"

#include "flight/layout.h"
#include "launch/device_choice.h"
#include "launch/drivers.h"

namespace gpuwhy::launch {

Result<WatchSetup> set_up_watch(const WatchOptions& options) {
  const Installation installation = Installation::find();
  WatchSetup setup{{options.command, Environment::current(), options.cwd, options.stdout_to_stderr}, nullptr};
  Environment& environment = setup.command.environment;
  for (const std::string& assignment : options.environment) TRY(environment.assign(assignment));
  use_drivers_for_program(installation, environment);
  if (options.gl) use_zink(TRY(probe_devices(environment)), environment);
  keep_validation_log(environment);
  TRY(enable_recorder(installation, environment));
  environment.set(flight::folder_variable, options.folder);
  environment.unset(flight::precise_variable);
  if (options.precise) environment.set(flight::precise_variable, "1");
  if (!options.capture_from) return setup;
  setup.control =
      TRY(create_control(options.folder, {.first = *options.capture_from, .any_unit = true, .rolling = true}));
  TRY(enable_layer(installation, environment));
  environment.set(journal::folder_variable, options.folder);
  return setup;
}

}  // namespace gpuwhy::launch
