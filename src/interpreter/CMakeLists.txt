find_package(SPIRV-Headers REQUIRED)

gpuwhy_library(interpreter
  SOURCES
    arithmetic.cpp
    composites.cpp
    debug_info.cpp
    extended.cpp
    images.cpp
    inputs.cpp
    machine.cpp
    memory.cpp
    module.cpp
    outcome.cpp
    provenance.cpp
    sampling.cpp
    subgroups.cpp
    trace.cpp
  USES gpuwhy_spirv)
target_compile_definitions(gpuwhy_interpreter PRIVATE SPV_ENABLE_UTILITY_CODE)
