# gpuwhy_library(NAME SOURCES ... [USES ...] [TESTS ...]) declares one folder of src/. Its unit tests stand beside it.
function(gpuwhy_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES;TESTS")
  add_library(gpuwhy_${name} STATIC ${arg_SOURCES})
  target_include_directories(gpuwhy_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_BINARY_DIR}/src)
  target_link_libraries(gpuwhy_${name} PUBLIC ${arg_USES})
  if(GPUWHY_TESTS AND arg_TESTS)
    add_executable(${name}_test ${arg_TESTS})
    target_link_libraries(${name}_test PRIVATE gpuwhy_${name} GTest::gtest_main GTest::gmock)
    set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    target_compile_options(${name}_test PRIVATE -O0)  # they run for less long than optimising takes
    add_test(NAME ${name} COMMAND ${name}_test)
  endif()
endfunction()

# Compiles GLSL to a header NAME.spv.h in the target's include path, which defines `const uint32_t NAME[]`.
# Further arguments go to glslang.
function(gpuwhy_shader target name source)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${target}_shaders)
  add_custom_command(
    OUTPUT ${folder}/${name}.spv.h
    COMMAND ${GLSLANG} -V --quiet --vn ${name} ${ARGN} -o ${folder}/${name}.spv.h ${source}
    DEPENDS ${source}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    VERBATIM)
  target_sources(${target} PRIVATE ${folder}/${name}.spv.h)
  target_include_directories(${target} SYSTEM PRIVATE ${folder})
endfunction()

# Keeps files out of their folder's batches: they open a namespace whose names clash with their neighbours'.
function(gpuwhy_alone)
  set_source_files_properties(${ARGN} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

# A guest in the user's program: it brings its own C++ runtime, shows two symbols, and stays loaded between instances so
# that its counts go on.
function(gpuwhy_layer name)
  add_library(${name} MODULE ${ARGN})
  target_link_options(${name} PRIVATE -static-libstdc++ -static-libgcc -Wl,--as-needed -Wl,-z,nodelete
    -Wl,--version-script=${PROJECT_SOURCE_DIR}/src/vulkan/layering/exports.map)
  if(NOT GPUWHY_SANITIZE)
    target_link_options(${name} PRIVATE -Wl,--no-undefined)
  endif()
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib SKIP_BUILD_RPATH ON INSTALL_RPATH "")
endfunction()
