file(GLOB sources CONFIGURE_DEPENDS *.cpp)
gpuwhy_library(analysis
  SOURCES ${sources}
  USES gpuwhy_capture gpuwhy_spirv gpuwhy_state gpuwhy_webgpu)
# Building JSON compiles in half the time like this, and runs no slower.
target_compile_options(gpuwhy_analysis PRIVATE -O1)
gpuwhy_alone(export_tables.cpp use_index.cpp webgpu_uses.cpp)
