file(GLOB sources CONFIGURE_DEPENDS *.cpp)
gpuwhy_layer(VkLayer_gpuwhy ${sources})
target_link_libraries(VkLayer_gpuwhy PRIVATE gpuwhy_transfer gpuwhy_journal gpuwhy_layering)
configure_file(manifest.json.in ${PROJECT_BINARY_DIR}/share/gpuwhy/vulkan/implicit_layer.d/VkLayer_gpuwhy.json @ONLY)
# GCC 14 confuses the members of a Result that holds a hash set with those of its error.
set_source_files_properties(capturer.cpp PROPERTIES COMPILE_OPTIONS -Wno-free-nonheap-object)

file(GLOB live_sources CONFIGURE_DEPENDS live/*.cpp)
add_library(gpuwhy_layer_live OBJECT ${live_sources})
target_link_libraries(gpuwhy_layer_live PRIVATE gpuwhy_transfer gpuwhy_journal gpuwhy_layering)
target_link_libraries(VkLayer_gpuwhy PRIVATE gpuwhy_layer_live)

add_subdirectory(in_app)
