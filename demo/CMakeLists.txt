add_subdirectory(kit)

add_executable(gpuwhy-demo bugs.cpp main.cpp meshes.cpp renderer.cpp world.cpp)
target_link_libraries(gpuwhy-demo PRIVATE kit)

# -g embeds the source, so that a capture can show it.
foreach(shader blur_down.frag blur_up.frag blur_wide.frag lighting.frag lighting.vert screen.vert shadow.vert sky.frag
               tonemap.frag)
  string(REPLACE . _ name ${shader})
  gpuwhy_shader(gpuwhy-demo ${name} shaders/${shader} -g)
endforeach()
foreach(name lighting_frag lighting_vert shadow_vert sky_frag)
  add_custom_command(OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/gpuwhy-demo_shaders/${name}.spv.h APPEND
                     DEPENDS shaders/scene.glsl)
endforeach()
