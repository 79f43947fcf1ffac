add_executable(scenes main.cpp scene.cpp compute.cpp debug_marker.cpp dynamic.cpp history.cpp many.cpp msaa.cpp
                      reuse.cpp steps.cpp subpasses.cpp textures.cpp timeline.cpp)
target_link_libraries(scenes PRIVATE kit Threads::Threads)
set_target_properties(scenes PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

foreach(shader add.comp carry.frag channels.frag flat.frag gather.comp paint.comp palette.frag rect.vert swap.frag
               swatches.frag)
  string(REPLACE . _ name ${shader})
  gpuwhy_shader(scenes ${name} shaders/${shader} -g)
endforeach()
