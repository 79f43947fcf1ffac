#pragma once

// The rule for drivers: the machine's own are used, VK_DRIVER_FILES and VK_ICD_FILENAMES are honoured, and the bundled
// lavapipe serves when there is no working device.

#include "launch/installation.h"

namespace gpuwhy::launch {

enum class DriverSource { machine, variable, bundle, none };

// Applies the rule to `environment`, and says which drivers that leaves. A machine with drivers of its own is probed
// in a child process; a success is remembered until a restart or a change of drivers, devices or variables.
DriverSource choose_drivers(const Installation& installation, Environment& environment);

enum class Validation { off, findable };

// Applies the rule to this process, for replay. Call it before loading Vulkan or starting a thread.
void use_drivers_here(Validation validation = Validation::off);

// Lets the loader find the bundled validation layer, after any that the user's variables name.
void offer_validation_layer(const Installation& installation, Environment& environment);

// The same for a program that has its own loader. The manifest for that is written under `folder`.
Result<void> offer_validation_layer_to_program(const Installation& installation, const Path& folder,
                                               Environment& environment);

// A messenger of ours makes the validation layer give up its own log, unless it is told to keep that. Gives whether the
// user's variables enable that layer.
bool keep_validation_log(Environment& environment);

// Applies the rule for the user's program, and adds what a program built against the machine's libraries needs to load
// the bundled driver, and the bundled loader if the machine has none.
void use_drivers_for_program(const Installation& installation, Environment& environment);

}  // namespace gpuwhy::launch
