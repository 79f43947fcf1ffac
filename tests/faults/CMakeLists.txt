add_executable(faults main.cpp invalid.cpp meshes.cpp prints.cpp races.cpp wasteful.cpp ../scenes/scene.cpp)
target_link_libraries(faults PRIVATE kit)
target_include_directories(faults PRIVATE ../scenes)
set_target_properties(faults PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

foreach(shader ../scenes/shaders/flat.frag ../scenes/shaders/rect.vert shaders/copy.comp shaders/mesh.vert
               shaders/particles.comp shaders/print.frag shaders/print.vert shaders/sample.frag)
  cmake_path(GET shader FILENAME name)
  string(REPLACE . _ name ${name})
  gpuwhy_shader(faults ${name} ${shader} -g)
endforeach()
