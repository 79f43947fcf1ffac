find_package(nlohmann_json 3.11 REQUIRED)

gpuwhy_library(wgsl
  SOURCES constants.cpp module.cpp rewrite.cpp tokens.cpp types.cpp values.cpp
  USES gpuwhy_base nlohmann_json::nlohmann_json
  TESTS module_fuzz.cpp module_test.cpp)
target_compile_options(gpuwhy_wgsl PRIVATE -O1)
