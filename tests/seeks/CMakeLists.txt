add_executable(seeks seeks.cpp)
target_link_libraries(seeks PRIVATE gpuwhy_replay)
set_target_properties(seeks PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
