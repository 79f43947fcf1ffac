file(GLOB sources CONFIGURE_DEPENDS *.cpp)
gpuwhy_library(trim
  SOURCES ${sources}
  USES gpuwhy_import gpuwhy_probe)
target_compile_options(gpuwhy_trim PRIVATE -O1)
# GCC 14 takes the value of an empty optional to be read.
target_compile_options(gpuwhy_trim PRIVATE -Wno-maybe-uninitialized)
