#pragma once

#include "base/file.h"
#include "launch/environment.h"

namespace gpuwhy::launch {

// Where gpuwhy's own files belong. Any of them may be missing.
struct Installation {
  Path prefix;  // holds bin/, lib/ and share/
  Path bundle;  // the prefix of the software GPU and the validation layer; empty when built without one

  // That of the running executable.
  static Installation find();

  [[nodiscard]] Path layer_library() const;
  [[nodiscard]] Path layer_manifest() const;
  // The library through which a program asks for captures.
  [[nodiscard]] Path in_app_library() const;
  // The program that turns a WebGPU capture into Vulkan calls.
  [[nodiscard]] Path webgpu_player() const;
  // What XDG_DATA_DIRS must hold for the loader to find the layer's manifest.
  [[nodiscard]] Path data_folder() const;

  // Each is empty when the bundle lacks it.
  [[nodiscard]] Path bundled_driver_manifest() const;
  [[nodiscard]] Path bundled_validation_manifest() const;
  [[nodiscard]] Path bundled_addr2line() const;
  // A folder with the bundled loader and nothing else, which is safe on another program's library path.
  [[nodiscard]] Path bundled_loader_folder() const;
};

// A name of it that LD_PRELOAD takes, which ends a path at a space.
Result<Path> preloadable(const Path& library);

// Makes the loader put our layer in every instance created under `environment`.
Result<void> enable_layer(const Installation& installation, Environment& environment);
// The same for the timer.
Result<void> enable_timer(const Installation& installation, Environment& environment);
// The same for the flight recorder. Call it first, so that the capture layer does not see its marks.
Result<void> enable_recorder(const Installation& installation, Environment& environment);
// Lets a program's own calls reach the capture layer.
Result<void> enable_in_app_calls(const Installation& installation, Environment& environment);

}  // namespace gpuwhy::launch
