add_executable(pixels ../scenes/scene.cpp ../features/recipe.cpp ../features/wants.cpp fates.cpp main.cpp samples.cpp
               stack.cpp writes.cpp)
target_include_directories(pixels PRIVATE ../scenes ../features)
target_link_libraries(pixels PRIVATE kit)
# See wants.cpp.
target_link_options(pixels PRIVATE LINKER:--wrap=vkCreateInstance,--wrap=vkCreateDevice)
set_target_properties(pixels PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

gpuwhy_shader(pixels flat_frag ../scenes/shaders/flat.frag)
gpuwhy_shader(pixels rect_vert ../scenes/shaders/rect.vert)
gpuwhy_shader(pixels stack_vert shaders/stack.vert)
gpuwhy_shader(pixels layered_vert shaders/stack.vert -DLAYERED --target-env vulkan1.2)
gpuwhy_shader(pixels store_comp shaders/store.comp)
foreach(kind plain early depth mask sample count)
  string(TOUPPER ${kind} macro)
  gpuwhy_shader(pixels ${kind}_frag shaders/stack.frag -D${macro})
endforeach()
