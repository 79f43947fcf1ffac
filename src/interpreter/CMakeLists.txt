gpuwhy_library(interpreter
  SOURCES
    arithmetic.cpp
    composites.cpp
    debug_info.cpp
    extended.cpp
    images.cpp
    inputs.cpp
    loader.cpp
    machine.cpp
    memory.cpp
    module.cpp
    outcome.cpp
    provenance.cpp
    sampling.cpp
    subgroups.cpp
    trace.cpp
  USES gpuwhy_spirv
  TESTS
    interpreter_test.cpp
    run_fuzz.cpp)
target_compile_definitions(gpuwhy_interpreter PRIVATE SPV_ENABLE_UTILITY_CODE)

if(GPUWHY_TESTS)
  gpuwhy_shader(interpreter_test lit_lines test_shaders/lit.frag -g)
  gpuwhy_shader(interpreter_test lit_non_semantic test_shaders/lit.frag -gVS --target-env vulkan1.3)
  gpuwhy_shader(interpreter_test lit_stripped test_shaders/lit.frag -g0)
  gpuwhy_shader(interpreter_test lit_hlsl test_shaders/lit.hlsl -D -S frag -e main -Od -gVS)
  foreach(file arithmetic.comp images.frag layouts.comp quad.frag specialised.comp subgroups.comp transform.vert
               workgroup.comp)
    cmake_path(GET file STEM name)
    gpuwhy_shader(interpreter_test ${name} test_shaders/${file} -g --target-env vulkan1.2)
  endforeach()
endif()
