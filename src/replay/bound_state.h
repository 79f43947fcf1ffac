#pragma once

#include <string>
#include <unordered_map>

#include "base/bytes.h"
#include "vulkan/codec/schema.h"

namespace gpuwhy::replay {

bool sets_state(vulkan::Call call);

// The commands that give a new command buffer the state of the one being recorded. They are the program's own, in the
// program's order, less those that a later one has wholly replaced. So static state still overwrites dynamic state, and
// layouts still disturb sets, just as they did.
class BoundState {
 public:
  // Ignores a command that sets no state.
  void note(vulkan::CallRef call, ByteView bytes);
  // Forgets what lasts only as long as a pass.
  void end_pass();

  [[nodiscard]] std::vector<ByteView> commands() const;

 private:
  struct Command {
    vulkan::Call call{};
    uint64_t order = 0;
    Bytes bytes;
  };

  std::unordered_map<std::string, Command> by_place_;
  uint64_t noted_ = 0;
  std::string place_;
};

}  // namespace gpuwhy::replay
