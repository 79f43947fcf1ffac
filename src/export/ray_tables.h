#pragma once

// Binding tables hold the captured handles of shader groups, which a driver need not give again. The runtime replaces
// them in the tables themselves, for the length of each trace.

#include "export/transcript.h"

namespace gpuwhy::repro {

class RayTables {
 public:
  // Takes the handles from `setup`, as replay would translate them with memory of its own.
  RayTables(replay::Setup& setup, Transcript& transcript)
      : graph_(setup.graph), transcript_(transcript), handles_(std::exchange(setup.group_handles, {})) {}

  // Once the pipelines have been created.
  void write_handles();
  // Must see each command. For a trace, gives the statement to run before it, which submits. Otherwise nothing.
  Result<std::optional<std::string>> translation_for(ByteView command);

 private:
  const vulkan::Graph& graph_;
  Transcript& transcript_;
  std::map<vulkan::ObjectId, std::map<uint32_t, Bytes>> handles_;
  vulkan::ObjectId bound_{};
};

}  // namespace gpuwhy::repro
