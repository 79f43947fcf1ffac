find_library(IMGUI_LIBRARY imgui REQUIRED)
find_path(IMGUI_INCLUDE imgui.h PATH_SUFFIXES imgui REQUIRED)

# Loaded only for --hud, since a packaged Dear ImGui brings the libraries of all its backends.
add_library(gpuwhy_hud MODULE painter.cpp raster.cpp)
target_include_directories(gpuwhy_hud PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(gpuwhy_hud SYSTEM PRIVATE ${IMGUI_INCLUDE})
target_link_libraries(gpuwhy_hud PRIVATE ${IMGUI_LIBRARY})
set_target_properties(gpuwhy_hud PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/gpuwhy)
