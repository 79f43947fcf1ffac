add_executable(features ../scenes/scene.cpp addresses.cpp allocations.cpp bindless.cpp main.cpp ray_pipeline.cpp
               ray_query.cpp recipe.cpp stage.cpp structures.cpp wants.cpp)
target_include_directories(features PRIVATE ../scenes)
target_link_libraries(features PRIVATE kit)
# See wants.cpp.
target_link_options(features PRIVATE LINKER:--wrap=vkCreateInstance,--wrap=vkCreateDevice)
set_target_properties(features PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

gpuwhy_shader(features flat_frag ../scenes/shaders/flat.frag -g)
gpuwhy_shader(features rect_vert ../scenes/shaders/rect.vert -g)
foreach(shader advance.comp bindless.frag list.frag query.frag trace.rcall trace.rchit trace.rgen trace.rint
        trace.rmiss)
  string(REPLACE . _ name ${shader})
  gpuwhy_shader(features ${name} shaders/${shader} -g --target-env vulkan1.2)
endforeach()
