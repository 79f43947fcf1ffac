#pragma once

#include <optional>

#include "launch/drivers.h"
#include "launch/probe.h"

namespace gpuwhy::launch {

struct Driver {
  Path manifest;
  std::string library;  // as the manifest names it
  bool bundled = false;
  bool used = false;  // by replay and by captured programs
  std::vector<Device> devices;
  std::string failure;  // why it has no devices; empty when it has some
};

struct Layer {
  std::string name;
  Path manifest;  // empty for a validation layer that is not the bundled one
  Path library;   // likewise
  bool loads = false;
  bool listed = false;  // by the loader
};

struct Problem {
  bool blocking = false;  // no capture or no replay can work until it is solved
  std::string cause;
  std::string fix;
};

struct Diagnosis {
  std::optional<Loader> loader;          // that replay uses
  std::optional<Loader> program_loader;  // that a program gets unless it brings its own
  DriverSource source = DriverSource::none;
  std::vector<Driver> drivers;
  std::vector<Device> devices;  // that replay can choose from
  Layer layer;
  Layer validation;
  std::string x11_display;  // each empty when there is none
  std::string wayland_display;
  std::vector<Problem> problems;
};

// Checks the set-up, for `gpuwhy doctor`. Loads nothing into this process.
Diagnosis diagnose(const Installation& installation = Installation::find(),
                   const Environment& environment = Environment::current());

}  // namespace gpuwhy::launch
