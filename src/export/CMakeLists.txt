# Every project gets the runtime, and the Vulkan headers of this build: the user's may be older than the calls.
find_path(VULKAN_HEADERS_FOLDER vulkan/vulkan_core.h REQUIRED)
file(GLOB headers RELATIVE ${VULKAN_HEADERS_FOLDER} ${VULKAN_HEADERS_FOLDER}/vk_video/*.h)
set(here ${CMAKE_CURRENT_SOURCE_DIR})
set(pairs CMakeLists.txt=${here}/runtime/project.cmake README.md=${here}/runtime/readme.txt)
set(runtime_sources device.cpp memory.cpp picture.cpp program.cpp rays.cpp transfers.cpp)
foreach(name runtime.h internal.h picture.h ${runtime_sources})
  list(APPEND pairs runtime/${name}=${here}/runtime/${name})
endforeach()
foreach(name vulkan/vulkan_core.h vulkan/vk_platform.h ${headers})
  list(APPEND pairs include/${name}=${VULKAN_HEADERS_FOLDER}/${name})
endforeach()
list(TRANSFORM pairs REPLACE "^[^=]+=(.+)" "\\1" OUTPUT_VARIABLE copied)
list(JOIN pairs "," pairs)
add_custom_command(
  OUTPUT copied_files.inc
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=copied_files.inc -DPAIRS=${pairs} -P ${here}/embed.cmake
  DEPENDS embed.cmake ${copied}
  VERBATIM)

gpuwhy_library(export
  SOURCES ${CMAKE_CURRENT_BINARY_DIR}/copied_files.inc addresses.cpp call_printer.cpp cpp_project.cpp
    device_source.cpp memory_plan.cpp outline.cpp project_folder.cpp ray_tables.cpp source_text.cpp sources.cpp
    texels.cpp transcript.cpp used_objects.cpp
  USES gpuwhy_replay)
target_compile_options(gpuwhy_export PRIVATE -O1)
set_target_properties(gpuwhy_export PROPERTIES UNITY_BUILD_BATCH_SIZE 16)

if(GPUWHY_TESTS)
  # Linked to nothing. It is here for the compiler's warnings and the linter.
  list(TRANSFORM runtime_sources PREPEND runtime/)
  add_library(export_runtime OBJECT ${runtime_sources})
  target_link_libraries(export_runtime PRIVATE Vulkan::Headers)
  target_compile_definitions(export_runtime PRIVATE REPRO_FOLDER=".")
  target_compile_options(export_runtime PRIVATE -O0)
endif()
