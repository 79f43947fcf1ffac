set(uses gpuwhy_analysis gpuwhy_browser gpuwhy_exports gpuwhy_image_files gpuwhy_import gpuwhy_judge gpuwhy_launch
  gpuwhy_measure gpuwhy_probe gpuwhy_spirv gpuwhy_validate gpuwhy_watch gpuwhy_worker)

# In batches of their own, since they use WebGPU's names for things.
file(GLOB webgpu_sources CONFIGURE_DEPENDS webgpu/*.cpp)
add_library(gpuwhy_webgpu_ops OBJECT ${webgpu_sources})
target_link_libraries(gpuwhy_webgpu_ops PRIVATE ${uses})
target_compile_options(gpuwhy_webgpu_ops PRIVATE -O1)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
gpuwhy_library(ops
  SOURCES ${sources} $<TARGET_OBJECTS:gpuwhy_webgpu_ops>
  USES ${uses})
# Building JSON compiles in half the time like this, and runs no slower.
target_compile_options(gpuwhy_ops PRIVATE -O1)
if(GPUWHY_SANITIZE)
  # GCC then warns, wrongly, about its own <regex>.
  set_source_files_properties(pass_pattern.cpp PROPERTIES COMPILE_OPTIONS -Wno-maybe-uninitialized)
endif()
gpuwhy_alone(doctor_ops.cpp judge_ops.cpp)
