find_package(CLI11 2.3 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(gpuwhy ${sources})
target_compile_options(gpuwhy PRIVATE -O1)
target_link_libraries(gpuwhy PRIVATE gpuwhy_mcp gpuwhy_ops gpuwhy_web CLI11::CLI11)
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_DEFINITIONS GPUWHY_VERSION="${PROJECT_VERSION}")
gpuwhy_alone(render_checks.cpp)

add_subdirectory(pixtool)
target_link_libraries(gpuwhy PRIVATE gpuwhy_pixtool)

find_package(ftxui 6 REQUIRED)
add_library(gpuwhy_top OBJECT top/render_live.cpp top/screen.cpp top/terminal.cpp top/top.cpp)
target_link_libraries(gpuwhy_top PRIVATE gpuwhy_ops ftxui::dom ftxui::screen)
target_compile_options(gpuwhy_top PRIVATE -O1)
target_link_libraries(gpuwhy PRIVATE gpuwhy_top)
add_dependencies(gpuwhy VkLayer_gpuwhy_timer gpuwhy_hud)

add_dependencies(gpuwhy VkLayer_gpuwhy VkLayer_gpuwhy_recorder gpuwhy-webgpu-player)
gpuwhy_alone(render_trim.cpp)
