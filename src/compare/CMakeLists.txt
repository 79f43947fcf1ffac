# Its macros for structures take ordered JSON from this version on.
find_package(nlohmann_json 3.12 REQUIRED)

gpuwhy_library(compare
  SOURCES align.cpp divergence.cpp outline.cpp outputs.cpp pixels.cpp side.cpp structure.cpp sweep.cpp timing.cpp
          witness.cpp comparison.cpp causes.cpp differences.cpp partners.cpp ranking.cpp verdict.cpp
  USES gpuwhy_image_files gpuwhy_probe
  TESTS align_test.cpp)
# Building JSON compiles in half the time like this, and runs no slower.
target_compile_options(gpuwhy_compare PRIVATE -O1)
