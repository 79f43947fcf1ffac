pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)
find_package(nlohmann_json 3.12 REQUIRED)

gpuwhy_library(crash
  SOURCES
    blame.cpp
    files.cpp
    model.cpp
    record.cpp
    report.cpp
    rgd/container.cpp
    rgd/dump.cpp
    rgd/markers.cpp
    rgd/memory.cpp
    rgd/pipelines.cpp
    rgd/resources.cpp
  USES gpuwhy_base PkgConfig::ZSTD nlohmann_json::nlohmann_json
  TESTS blame_test.cpp crash_fuzz.cpp readers_test.cpp)
target_compile_options(gpuwhy_crash PRIVATE -O1)
