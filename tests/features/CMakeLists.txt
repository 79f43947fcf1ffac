add_executable(features ../scenes/scene.cpp addresses.cpp allocations.cpp bindless.cpp conditional.cpp copies.cpp
               dynamic_state.cpp fd_memory.cpp feedback.cpp host_image_copy.cpp host_memory.cpp imageless.cpp
               libraries.cpp local_read.cpp main.cpp mesh.cpp multi_draw.cpp multiview.cpp mutable_descriptors.cpp
               push_descriptors.cpp ray_pipeline.cpp ray_query.cpp recipe.cpp shader_objects.cpp stage.cpp stages.cpp
               structures.cpp swapchains.cpp texel_buffers.cpp vertex_input.cpp viewer.cpp wants.cpp ycbcr.cpp)
target_include_directories(features PRIVATE ../scenes)
target_link_libraries(features PRIVATE kit)
# See wants.cpp.
target_link_options(features PRIVATE LINKER:--wrap=vkCreateInstance,--wrap=vkCreateDevice)
set_target_properties(features PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

gpuwhy_shader(features flat_frag ../scenes/shaders/flat.frag -g)
gpuwhy_shader(features rect_vert ../scenes/shaders/rect.vert -g)
foreach(shader advance.comp bindless.frag count.comp eye.frag fed.vert feedback.vert list.frag local.frag mutable.frag
        numbered.vert pushed.frag query.frag rect.mesh rect.task split.tesc split.tese stored.frag texels.comp
        texels.frag texture.frag tinted.frag trace.rcall trace.rchit trace.rgen trace.rint trace.rmiss twice.geom)
  string(REPLACE . _ name ${shader})
  gpuwhy_shader(features ${name} shaders/${shader} -g --target-env vulkan1.2)
endforeach()
gpuwhy_shader(features rect_mesh_after_task shaders/rect.mesh -g --target-env vulkan1.2 -DAFTER_TASK)
