file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(VkLayer_gpuwhy MODULE ${sources})
target_link_libraries(VkLayer_gpuwhy PRIVATE gpuwhy_transfer gpuwhy_journal)
# A guest in the user's program: it brings its own C++ runtime, shows two symbols, and stays loaded between instances so
# that its counts go on.
target_link_options(VkLayer_gpuwhy PRIVATE -static-libstdc++ -static-libgcc -Wl,--as-needed -Wl,-z,nodelete
  -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
if(NOT GPUWHY_SANITIZE)
  target_link_options(VkLayer_gpuwhy PRIVATE -Wl,--no-undefined)
endif()
set_target_properties(VkLayer_gpuwhy PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib SKIP_BUILD_RPATH ON)

configure_file(manifest.json.in ${PROJECT_BINARY_DIR}/share/gpuwhy/vulkan/implicit_layer.d/VkLayer_gpuwhy.json @ONLY)
# GCC 14 confuses the members of a Result that holds a hash set with those of its error.
set_source_files_properties(capturer.cpp PROPERTIES COMPILE_OPTIONS -Wno-free-nonheap-object)

add_subdirectory(in_app)
