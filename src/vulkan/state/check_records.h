#pragma once

// What the layer tells the importer for the sake of validation. Captures store none of it in this form.

#include "vulkan/state/records.h"

namespace gpuwhy::vulkan::record {

// The host has learnt that some of the device's work is finished.
struct HostWait {
  static constexpr Type type = Type::host_wait;
  ObjectId object{};   // a fence or a timeline semaphore; none if it may have been any work
  uint64_t value = 0;  // of the semaphore
  GPUWHY_FIELDS(object, value)
};

// What a validation layer under ours said of the program.
struct LayerMessage {
  static constexpr Type type = Type::layer_message;
  std::string id;
  bool is_error = false;
  std::string text;
  std::vector<ObjectId> objects;
  uint64_t count = 1;
  // It is about the command at this offset of the last Recording, or else the last host call of this name, or neither.
  ObjectId command_buffer{};
  uint64_t offset = 0;
  std::string call;
  GPUWHY_FIELDS(id, is_error, text, objects, count, command_buffer, offset, call)
};

}  // namespace gpuwhy::vulkan::record
