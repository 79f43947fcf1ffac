# What `capture --programmatic` preloads. It bears RenderDoc's name because engines look for a loaded library of that
# name, and has a folder of its own so that no other program finds it.
add_library(gpuwhy_in_app SHARED marks.cpp renderdoc.cpp)
target_include_directories(gpuwhy_in_app PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(gpuwhy_in_app PRIVATE ${CMAKE_DL_LIBS})
# No sanitizers: it is loaded into every process of the program, shells too.
target_compile_options(gpuwhy_in_app PRIVATE -fno-sanitize=all)
target_link_options(gpuwhy_in_app PRIVATE -fno-sanitize=all -static-libstdc++ -static-libgcc -Wl,--as-needed
  -Wl,--no-undefined -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(gpuwhy_in_app PROPERTIES OUTPUT_NAME renderdoc SKIP_BUILD_RPATH ON INSTALL_RPATH ""
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/gpuwhy/in-app)
add_dependencies(VkLayer_gpuwhy gpuwhy_in_app)
