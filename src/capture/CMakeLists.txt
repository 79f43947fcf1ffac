pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3>=3.37)
find_package(nlohmann_json 3.11 REQUIRED)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)

gpuwhy_library(capture
  SOURCES amender.cpp blobs.cpp callstacks.cpp capture.cpp database.cpp export_writer.cpp exported.cpp model.cpp writer.cpp
          outline.cpp work_rows.cpp
  USES gpuwhy_base PkgConfig::SQLITE PkgConfig::ZSTD nlohmann_json::nlohmann_json)
