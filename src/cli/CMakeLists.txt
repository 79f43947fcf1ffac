find_package(CLI11 2.3 REQUIRED)

add_executable(gpuwhy
  command_line.cpp
  main.cpp
  reference.cpp
  render.cpp
  render_capture.cpp
  render_replay.cpp
  text.cpp)
target_link_libraries(gpuwhy PRIVATE gpuwhy_ops CLI11::CLI11)
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_DEFINITIONS GPUWHY_VERSION="${PROJECT_VERSION}")
add_dependencies(gpuwhy VkLayer_gpuwhy)
