find_package(nlohmann_json 3.11 REQUIRED)

gpuwhy_library(report
  SOURCES html.cpp page.cpp
  USES gpuwhy_base nlohmann_json::nlohmann_json)
target_compile_options(gpuwhy_report PRIVATE -O1)
