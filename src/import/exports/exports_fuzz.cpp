#include <cstdlib>

#include "import/exports/o3de.h"
#include "import/exports/pix.h"

namespace gpuwhy::import {
namespace {

// Whatever a reader accepts must be stored and come back whole.
void round_trip(const capture::ExportContents& contents) {
  const TemporaryFolder folder = TemporaryFolder::beside(std::filesystem::temp_directory_path() / "fuzz").value();
  const Path path = folder.path() / "capture";
  capture::write_export(path, path, contents).value();
  const capture::Capture capture = capture::Capture::open(path).value();
  capture::Exported exported = capture::Exported::of(capture).value().value();
  if (capture.events({}, {}).value().items.size() != contents.events.size()) std::abort();
  if (exported.frames().value().size() != contents.frames.size()) std::abort();
  for (const capture::ExportedEvent& event : contents.events) {
    const capture::EventFacts facts = exported.facts_of(event.event);
    const bool same_time = facts.gpu_ns == event.gpu_ns || (std::isnan(facts.gpu_ns) && std::isnan(event.gpu_ns));
    const bool has_arguments =
        event.details_size > 0 && !capture::Details(contents.details_of(event)).arguments().empty();
    if (!same_time || facts.gpu_ns < 0 || facts.global_id != event.global_id ||
        exported.arguments_of(event.event).value().is_structured() != has_arguments) {
      std::abort();
    }
  }
}

}  // namespace
}  // namespace gpuwhy::import

// The input goes to both readers.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {  // NOLINT(readability-identifier-naming)
  using namespace gpuwhy;
  const std::string_view text = as_text({data, size});
  if (const auto contents = import::read_pix_list(text, "list")) import::round_trip(*contents);
  import::O3deReader reader;
  if (!reader.add("frame1_timestamps.json", text)) return 0;
  if (const auto contents = reader.finish("folder")) import::round_trip(*contents);
  return 0;
}
