#include "launch/drivers.h"

#include "launch/diagnose.h"
#include "launch/manifests.h"
#include "launch/testing/scratch.h"

namespace gpuwhy::launch {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::EndsWith;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// A machine with no drivers but those that a test installs, and the real bundle.
class DriversTest : public ScratchTest {
 protected:
  void SetUp() override {
    installation.bundle = Installation::find().bundle;
    bundled = installation.bundled_driver_manifest();
    for (const char* name : {"XDG_CONFIG_DIRS", "XDG_DATA_DIRS", "HOME"}) environment.set(name, root);
    if (bundled.empty()) GTEST_SKIP() << "built without a bundled driver";
    if (!driver_manifests(environment).empty()) GTEST_SKIP() << "the drivers in /etc/vulkan cannot be hidden";
    lavapipe = read_manifest(bundled).value().library;
  }

  Path install_driver(const std::string& name, const Path& library) {
    const Path manifest = root / "vulkan/icd.d" / (name + ".json");
    write(manifest, R"({"file_format_version": "1.0.0", "ICD": {"api_version": "1.4.0", "library_path": ")" +
                        library.string() + "\"}}");
    return manifest;
  }

  DriverSource source() {
    Environment copy = environment;
    return choose_drivers(installation, copy);
  }

  static auto has_problem(bool blocking, const char* cause) {
    return Contains(AllOf(Field(&Problem::blocking, blocking), Field(&Problem::cause, HasSubstr(cause)),
                          Field(&Problem::fix, Not(IsEmpty()))));
  }

  Environment environment;
  Path bundled;
  Path lavapipe;
};

TEST_F(DriversTest, TheBundleServesAMachineWithoutDrivers) {
  EXPECT_EQ(choose_drivers(installation, environment), DriverSource::bundle);
  EXPECT_THAT(probe_devices(environment).value(),
              ElementsAre(AllOf(Field(&Device::type, "cpu"), Field(&Device::driver_name, "llvmpipe"),
                                Field(&Device::driver_version, HasSubstr("Mesa")))));
}

TEST_F(DriversTest, TheBundleServesWhenDriversAreBrokenOrCrash) {
  install_driver("absent", root / "absent.so");
  EXPECT_EQ(source(), DriverSource::bundle);
  install_driver("crashing", helpers / "libcrashing_driver.so");
  EXPECT_EQ(source(), DriverSource::bundle);
  installation.bundle.clear();
  EXPECT_EQ(source(), DriverSource::none);
}

TEST_F(DriversTest, AWorkingDriverIsUsedAndProbedOnlyUntilSomethingChanges) {
  install_driver("own", lavapipe);
  EXPECT_EQ(choose_drivers(installation, environment), DriverSource::machine);
  EXPECT_EQ(environment.get("VK_DRIVER_FILES"), "");

  // Broken behind our back: only another probe could tell.
  const auto written = last_write_time(root / "vulkan/icd.d/own.json");
  const Path manifest = install_driver("own", root / "absent.so");
  last_write_time(manifest, written);
  EXPECT_EQ(source(), DriverSource::machine);
  last_write_time(manifest, written + std::chrono::seconds(1));
  EXPECT_EQ(source(), DriverSource::bundle);
}

TEST_F(DriversTest, TheUsersVariablesAreHonouredEvenWhenWrong) {
  for (const char* variable : {"VK_DRIVER_FILES", "VK_ICD_FILENAMES"}) {
    Environment named = environment;
    named.set(variable, root / "absent.json");
    EXPECT_THAT(diagnose(installation, named).problems, has_problem(true, variable));
    use_drivers_for_program(installation, named);
    EXPECT_THAT(driver_manifests(named), ElementsAre(root / "absent.json"));
    EXPECT_EQ(named.get("LD_PRELOAD"), "");
  }
}

TEST_F(DriversTest, ProgramsPreloadForTheBundledDriverHoweverItIsNamed) {
  const Path copy = root / "copy.json";
  std::filesystem::rename(install_driver("copy", lavapipe), copy);
  for (const Path& named : {Path(), bundled, bundled.parent_path(), copy}) {
    Environment program = environment;
    program.set("VK_DRIVER_FILES", named);
    program.set("LD_PRELOAD", "users.so");
    use_drivers_for_program(installation, program);
    EXPECT_THAT(program.list("LD_PRELOAD"), ElementsAre("users.so", EndsWith("libstdc++.so.6"),
                                                        EndsWith("libxcb-dri3.so.0"), EndsWith("libxcb-present.so.0")))
        << named;
  }
}

TEST_F(DriversTest, ProgramsGetTheBundledLoaderOnlyIfTheMachineHasNone) {
  installation.prefix = Installation::find().prefix;
  const bool machine_has_one = machine_loader(environment).has_value();
  use_drivers_for_program(installation, environment);
  EXPECT_EQ(environment.get("LD_LIBRARY_PATH").empty(), machine_has_one);
  EXPECT_TRUE(machine_loader(environment));

  environment.set("LD_LIBRARY_PATH", installation.bundled_loader_folder());
  EXPECT_TRUE(same_file(machine_loader(environment).value_or(""), installation.bundle / "lib/libvulkan.so.1"));
}

TEST_F(DriversTest, DiagnosisBlamesEachDriverForItsOwnFailure) {
  install_driver("a", root / "absent.so");
  install_driver("b", helpers / "libcrashing_driver.so");
  write(root / "vulkan/icd.d/c.json", "[");
  const Diagnosis diagnosis = diagnose(installation, environment);
  const auto failed = [](const char* why) {
    return AllOf(Field(&Driver::failure, HasSubstr(why)), Field(&Driver::used, false));
  };
  EXPECT_THAT(diagnosis.drivers, ElementsAre(failed("absent.so"), failed("SIGABRT"), failed("not a Vulkan manifest"),
                                             AllOf(Field(&Driver::bundled, true), Field(&Driver::used, true),
                                                   Field(&Driver::failure, ""))));
  EXPECT_EQ(diagnosis.devices.size(), 1);
  EXPECT_THAT(diagnosis.problems, AllOf(has_problem(false, "own drivers"), has_problem(false, "no display"),
                                        has_problem(true, "libVkLayer_gpuwhy.so")));
  EXPECT_FALSE(diagnosis.layer.loads);
}

TEST_F(DriversTest, DiagnosisOfASoundMachineHasNoProblems) {
  // Any library that loads will do: listing layers reads only their manifests.
  std::filesystem::remove(installation.layer_library());
  std::filesystem::create_symlink(installation.bundle / "lib/libz.so.1", installation.layer_library());
  environment.set("WAYLAND_DISPLAY", root / "wayland");
  EXPECT_THAT(diagnose(installation, environment).problems, has_problem(false, "Wayland"));

  install_driver("own", lavapipe);
  environment.set("VK_LAYER_PATH", root);
  const Diagnosis diagnosis = diagnose(installation, environment);
  EXPECT_THAT(diagnosis.problems, IsEmpty()) << diagnosis.problems.front().cause;
  EXPECT_THAT(diagnosis.loader.value_or(Loader{}).version, testing::StartsWith("1."));
  EXPECT_TRUE(diagnosis.layer.loads && diagnosis.layer.listed);
  EXPECT_TRUE(diagnosis.validation.loads && diagnosis.validation.listed);
}

}  // namespace
}  // namespace gpuwhy::launch
