set(uses gpuwhy_analysis gpuwhy_browser gpuwhy_compare gpuwhy_exports gpuwhy_image_files gpuwhy_import gpuwhy_judge gpuwhy_launch
  gpuwhy_measure gpuwhy_probe gpuwhy_spirv gpuwhy_trim gpuwhy_validate gpuwhy_watch gpuwhy_worker)

# In batches of their own, since they use WebGPU's names for things.
file(GLOB webgpu_sources CONFIGURE_DEPENDS webgpu/*.cpp)
add_library(gpuwhy_webgpu_ops OBJECT ${webgpu_sources})
target_link_libraries(gpuwhy_webgpu_ops PRIVATE ${uses})
target_compile_options(gpuwhy_webgpu_ops PRIVATE -O1)

foreach(folder checks recordings)
  file(GLOB folder_sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(gpuwhy_${folder}_ops OBJECT ${folder_sources})
  target_link_libraries(gpuwhy_${folder}_ops PRIVATE ${uses} gpuwhy_recordings)
  target_compile_options(gpuwhy_${folder}_ops PRIVATE -O1)
endforeach()

file(GLOB live_sources CONFIGURE_DEPENDS live/*.cpp)
add_library(gpuwhy_live_ops OBJECT ${live_sources})
target_link_libraries(gpuwhy_live_ops PRIVATE ${uses} gpuwhy_live)
target_compile_options(gpuwhy_live_ops PRIVATE -O1)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
gpuwhy_library(ops
  SOURCES ${sources} $<TARGET_OBJECTS:gpuwhy_webgpu_ops> $<TARGET_OBJECTS:gpuwhy_checks_ops>
          $<TARGET_OBJECTS:gpuwhy_recordings_ops> $<TARGET_OBJECTS:gpuwhy_live_ops>
  USES ${uses} gpuwhy_export gpuwhy_live gpuwhy_recordings gpuwhy_report)
# Building JSON compiles in half the time like this, and runs no slower.
target_compile_options(gpuwhy_ops PRIVATE -O1)
if(GPUWHY_SANITIZE)
  # GCC then warns, wrongly, about its own <regex>.
  set_source_files_properties(pass_pattern.cpp PROPERTIES COMPILE_OPTIONS -Wno-maybe-uninitialized)
endif()
gpuwhy_alone(diff_ops.cpp diff_sides.cpp doctor_ops.cpp export_ops.cpp judge_ops.cpp report_ops.cpp trim_ops.cpp trim_steps.cpp)
