file(GLOB sources CONFIGURE_DEPENDS *.cpp)
gpuwhy_library(validate
  SOURCES ${sources}
  USES gpuwhy_analysis gpuwhy_launch gpuwhy_replay)
target_compile_options(gpuwhy_validate PRIVATE -O1)
# GCC 14 takes the value of an empty optional to be read.
target_compile_options(gpuwhy_validate PRIVATE -Wno-maybe-uninitialized)
