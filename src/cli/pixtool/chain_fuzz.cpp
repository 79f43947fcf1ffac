#include <cstdlib>

#include "base/bytes.h"
#include "cli/pixtool/chain.h"

// The input is one command line.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {  // NOLINT(readability-identifier-naming)
  using namespace gpuwhy;
  const auto chain = cli::pixtool::parse_chain(cli::pixtool::split_command_line(as_text({data, size})));
  if (chain && chain->steps.empty() == chain->help.empty()) std::abort();
  return 0;
}
