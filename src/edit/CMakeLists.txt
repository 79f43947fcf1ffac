file(GLOB sources CONFIGURE_DEPENDS *.cpp)
gpuwhy_library(edit
  SOURCES ${sources}
  USES gpuwhy_analysis gpuwhy_launch)
target_compile_options(gpuwhy_edit PRIVATE -O1)
