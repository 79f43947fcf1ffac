file(GLOB sources CONFIGURE_DEPENDS *.cpp)
gpuwhy_library(webgpu
  SOURCES ${sources}
  USES gpuwhy_capture gpuwhy_image gpuwhy_wgsl)
target_compile_options(gpuwhy_webgpu PRIVATE -O1)

add_subdirectory(player)
