#include <cstdlib>
#include <sstream>

#include "base/bytes.h"
#include "import/recordings/gfxr.h"
#include "import/recordings/rdc.h"

// The input goes to all three readers.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {  // NOLINT(readability-identifier-naming)
  using namespace gpuwhy;
  const std::string bytes(as_text({data, size}));
  std::istringstream trace(bytes);
  if (const auto found = import::scan_gfxr(trace, "trace"); found && found->state_bytes > size) std::abort();
  std::istringstream header(bytes);
  if (const auto version = import::check_rdc_header(header, "capture"); version && version->contains('\0'))
    std::abort();
  std::istringstream xml(bytes);
  import::read_rdc_frame(xml);
  return 0;
}
