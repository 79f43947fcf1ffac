add_executable(bugs ../scenes/scene.cpp ../features/allocations.cpp ../features/wants.cpp
               main.cpp meshes.cpp spread.cpp threads.cpp)
target_include_directories(bugs PRIVATE ../scenes ../features)
target_link_libraries(bugs PRIVATE kit)
# See wants.cpp.
target_link_options(bugs PRIVATE LINKER:--wrap=vkCreateInstance,--wrap=vkCreateDevice)
set_target_properties(bugs PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

gpuwhy_shader(bugs flat_frag ../scenes/shaders/flat.frag -g)
gpuwhy_shader(bugs rect_vert ../scenes/shaders/rect.vert -g)
foreach(shader blur.frag endless.comp forces.comp glow.frag lanes.comp light.comp mesh.frag mesh.vert normals.frag
               slopes.frag sums.comp tonemap.frag wide.comp)
  string(REPLACE . _ name ${shader})
  gpuwhy_shader(bugs ${name} shaders/${shader} -g --target-env vulkan1.2)
endforeach()
gpuwhy_shader(bugs normals_non_semantic shaders/normals.frag -gVS --target-env vulkan1.3)
gpuwhy_shader(bugs normals_stripped shaders/normals.frag -g0)
gpuwhy_shader(bugs normals_hlsl shaders/normals.hlsl -gVS -D -S frag -e main --target-env vulkan1.3)
