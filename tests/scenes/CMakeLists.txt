add_executable(scenes main.cpp scene.cpp compute.cpp debug_marker.cpp dynamic.cpp history.cpp many.cpp msaa.cpp
                      reuse.cpp steps.cpp subpasses.cpp textures.cpp timeline.cpp
                      cues.cpp marks.cpp stacks.cpp tally.cpp)
target_link_libraries(scenes PRIVATE kit Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(scenes PRIVATE ${PROJECT_SOURCE_DIR}/include)
set_source_files_properties(stacks.cpp PROPERTIES COMPILE_OPTIONS -g)
set_target_properties(scenes PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

foreach(shader add.comp carry.frag channels.frag flat.frag gather.comp paint.comp palette.frag rect.vert swap.frag
               swatches.frag)
  string(REPLACE . _ name ${shader})
  gpuwhy_shader(scenes ${name} shaders/${shader} -g)
endforeach()

add_executable(bindings bindings.cpp scene.cpp)
target_link_libraries(bindings PRIVATE kit)
set_target_properties(bindings PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
foreach(shader flat.frag rect.vert table.frag)
  string(REPLACE . _ name ${shader})
  gpuwhy_shader(bindings ${name} shaders/${shader} -g)
endforeach()
