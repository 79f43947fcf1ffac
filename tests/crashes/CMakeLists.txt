add_executable(crashes ../scenes/scene.cpp ../features/allocations.cpp ../features/wants.cpp main.cpp stage.cpp)
target_include_directories(crashes PRIVATE ../scenes ../features)
target_link_libraries(crashes PRIVATE kit)
# See wants.cpp.
target_link_options(crashes PRIVATE LINKER:--wrap=vkCreateInstance,--wrap=vkCreateDevice)
target_compile_options(crashes PRIVATE -O0)
set_target_properties(crashes PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

gpuwhy_shader(crashes flat_frag ../scenes/shaders/flat.frag -g)
gpuwhy_shader(crashes rect_vert ../scenes/shaders/rect.vert -g)
gpuwhy_shader(crashes poke_comp shaders/poke.comp -g --target-env vulkan1.3)
gpuwhy_shader(crashes poke_frag shaders/poke.frag -g --target-env vulkan1.3)
gpuwhy_shader(crashes whole_vert shaders/whole.vert -g)
