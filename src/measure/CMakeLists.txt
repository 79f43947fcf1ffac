file(GLOB sources CONFIGURE_DEPENDS *.cpp)
gpuwhy_library(measure
  SOURCES ${sources}
  USES gpuwhy_probe)
target_compile_options(gpuwhy_measure PRIVATE -O1)
