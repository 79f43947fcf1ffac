find_library(WGPU_LIBRARY wgpu_native REQUIRED)
find_path(WGPU_INCLUDE wgpu.h REQUIRED)

# A program of its own, since it is captured like any other, and wgpu ends the process on some errors.
add_executable(gpuwhy-webgpu-player commands.cpp gpu.cpp main.cpp pipelines.cpp resources.cpp restore.cpp)
target_include_directories(gpuwhy-webgpu-player SYSTEM PRIVATE ${WGPU_INCLUDE})
target_include_directories(gpuwhy-webgpu-player PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_compile_options(gpuwhy-webgpu-player PRIVATE -O1)
target_link_libraries(gpuwhy-webgpu-player PRIVATE gpuwhy_webgpu ${WGPU_LIBRARY} ${CMAKE_DL_LIBS})
set_target_properties(gpuwhy-webgpu-player PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/gpuwhy)
