find_package(CLI11 2.3 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(gpuwhy ${sources})
target_compile_options(gpuwhy PRIVATE -O1)
target_link_libraries(gpuwhy PRIVATE gpuwhy_mcp gpuwhy_ops CLI11::CLI11)
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_DEFINITIONS GPUWHY_VERSION="${PROJECT_VERSION}")
add_dependencies(gpuwhy VkLayer_gpuwhy VkLayer_gpuwhy_recorder gpuwhy-webgpu-player)
