#include "import/journal_import.h"
#include "journal/journal.h"

// The input is records, each after its length. They get true checksums here, so that damage reaches the importer.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {  // NOLINT(readability-identifier-naming)
  using namespace gpuwhy;
  const TemporaryFolder folder = TemporaryFolder::beside(std::filesystem::temp_directory_path() / "fuzz").value();
  journal::Writer writer = journal::Writer::create(folder.path() / "journal").value();
  for (WireReader in({data, size}); !in.at_end();) writer.append(in.sized()).value();
  writer.flush().value();
  std::ignore =
      import::import_journal({folder.path() / "journal", folder.path() / "capture", "capture", Json::array(), true});
  return 0;
}
