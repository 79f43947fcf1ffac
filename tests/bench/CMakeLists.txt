set(scenes ${PROJECT_SOURCE_DIR}/tests/scenes)
add_executable(chain chain.cpp ${scenes}/many.cpp ${scenes}/scene.cpp)
target_include_directories(chain PRIVATE ${scenes})
target_link_libraries(chain PRIVATE kit ${CMAKE_DL_LIBS})
foreach(shader carry.frag flat.frag rect.vert)
  string(REPLACE . _ name ${shader})
  gpuwhy_shader(chain ${name} ${scenes}/shaders/${shader} -g)
endforeach()

add_library(meter MODULE meter.cpp)
target_link_libraries(meter PRIVATE Vulkan::Headers)
set_target_properties(chain meter PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
configure_file(meter.json meter.json COPYONLY)
