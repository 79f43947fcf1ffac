file(GLOB sources CONFIGURE_DEPENDS *.cpp)
gpuwhy_layer(VkLayer_gpuwhy_recorder ${sources})
target_link_libraries(VkLayer_gpuwhy_recorder PRIVATE gpuwhy_layering gpuwhy_transfer Threads::Threads)
configure_file(manifest.json.in ${PROJECT_BINARY_DIR}/share/gpuwhy/recorder/vulkan/implicit_layer.d/VkLayer_gpuwhy_recorder.json @ONLY)
