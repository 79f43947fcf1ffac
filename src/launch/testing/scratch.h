#pragma once

#include <gmock/gmock.h>

#include <fstream>
#include <sstream>

#include "launch/installation.h"

namespace gpuwhy::launch {

// A test with a folder of its own, which holds an installation whose layer is only a pair of files.
class ScratchTest : public testing::Test {
 protected:
  ScratchTest() {
    write(installation.layer_library(), "not a library");
    write(installation.layer_manifest(), R"({"file_format_version": "1.2.0", "layer": {
      "name": "VK_LAYER_GPUWHY_test", "type": "GLOBAL", "library_path": "../../../../lib/libVkLayer_gpuwhy.so",
      "api_version": "1.4.0", "implementation_version": "1", "description": "test",
      "enable_environment": {"GPUWHY_LAYER": "1"}, "disable_environment": {"GPUWHY_NO_LAYER": "1"}}})");
  }

  static void write(const Path& path, std::string_view text) {
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text;
  }

  static std::string read(const Path& path) {
    std::ostringstream text;
    text << std::ifstream(path).rdbuf();
    return text.str();
  }

  TemporaryFolder scratch = TemporaryFolder::beside(Path(testing::TempDir()) / "launch-test").value();
  Path root = scratch.path();
  Installation installation{.prefix = root / "prefix"};
  Path helpers = Installation::find().prefix / "tests";
};

}  // namespace gpuwhy::launch
