add_executable(paced main.cpp)
target_link_libraries(paced PRIVATE kit)
target_compile_options(paced PRIVATE -O0)
set_target_properties(paced PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

foreach(shader count.comp cover.vert rounds.frag tint.frag)
  string(REPLACE . _ name ${shader})
  gpuwhy_shader(paced ${name} shaders/${shader})
endforeach()
