file(GLOB sources CONFIGURE_DEPENDS *.cpp)
gpuwhy_layer(VkLayer_gpuwhy_timer ${sources})
target_link_libraries(VkLayer_gpuwhy_timer PRIVATE gpuwhy_layering gpuwhy_transfer)
configure_file(manifest.json.in ${PROJECT_BINARY_DIR}/share/gpuwhy/timer/vulkan/implicit_layer.d/VkLayer_gpuwhy_timer.json @ONLY)
