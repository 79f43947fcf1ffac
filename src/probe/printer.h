#pragma once

// What the shaders of each draw and dispatch print.

#include <deque>

#include "base/hash.h"
#include "replay/replayer.h"
#include "spirv/prints.h"
#include "vulkan/transfer/addressed_buffer.h"

namespace gpuwhy::probe {

struct Print {
  const spirv::PrintSite* site;
  spirv::PrintRecord record;
  std::vector<uint32_t> words;
};

struct Prints {
  uint64_t total = 0;
  std::vector<Print> kept;  // by stage and invocation, and within one in the order of its calls
};

// A companion of a replay, which must have it before it plays: it changes each shader that prints as that is created.
class Printer {
 public:
  explicit Printer(replay::Replayer& replayer);

  // Those of all its shaders. This needs no replay.
  Result<std::vector<const spirv::PrintSite*>> sites_of(const capture::Event& work);
  // Keeps at most `most`, and no more than fit in 16 MiB. Which those are is up to the device.
  Result<Prints> run(const capture::Event& work, const std::array<uint32_t, 4>& only, uint64_t most);

 private:
  struct Module {
    size_t first_site = 0;
    size_t sites = 0;
  };

  Result<Module> module_of(ByteView code);
  Result<void> adapt(vulkan::CallRef creation, Arena& arena);
  Result<void> prepare();
  Result<void> write(const spirv::PrintHeader& header);
  Result<Bytes> read(uint64_t offset, uint64_t size);

  replay::Replayer& replayer_;
  vulkan::Owner owner_;
  vulkan::AddressedBuffer buffer_;
  std::deque<spirv::PrintSite> sites_;
  std::map<Hash128, Module> modules_;
  std::map<int64_t, std::vector<const spirv::PrintSite*>> programs_;
};

}  // namespace gpuwhy::probe
