#pragma once

#include "replay/setup.h"

namespace gpuwhy::repro {

struct UsedObjects {
  std::vector<vulkan::Object*> all;  // in order of creation
  bool by_address = false;           // device addresses are followed, so all that has one is among them
};

// The objects that the capture's commands and descriptor updates name, those of `also`, and all that they are made from
// or hold.
Result<UsedObjects> used_objects(const capture::Capture& capture, const replay::Setup& setup,
                                 const std::unordered_map<vulkan::ObjectId, Bytes>& initial_updates,
                                 std::optional<vulkan::ObjectId> also,
                                 const std::function<Result<void>(capture::EventId)>& progress);

}  // namespace gpuwhy::repro
