add_executable(traps main.cpp stage.cpp device.cpp commands.cpp images.cpp memory.cpp objects.cpp passes.cpp process.cpp
                     waits.cpp ../scenes/scene.cpp)
target_include_directories(traps PRIVATE ../scenes)
target_link_libraries(traps PRIVATE kit Threads::Threads)
target_link_options(traps PRIVATE -Wl,--wrap=vkCreateDevice) # see device.cpp
set_target_properties(traps PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

foreach(shader add.comp carry.frag flat.frag palette.frag rect.vert swap.frag)
  string(REPLACE . _ name ${shader})
  gpuwhy_shader(traps ${name} ../scenes/shaders/${shader} -g)
endforeach()
foreach(shader column.vert draw_index.vert early.frag slots.frag)
  string(REPLACE . _ name ${shader})
  gpuwhy_shader(traps ${name} shaders/${shader} -g --target-env vulkan1.1)
endforeach()
