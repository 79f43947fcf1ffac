find_package(SPIRV-Headers REQUIRED)
find_package(SPIRV-Tools REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)

# The library's name depends on whether the distribution built it static or shared.
if(TARGET SPIRV-Tools-static)
  set(spirv_tools SPIRV-Tools-static)
else()
  set(spirv_tools SPIRV-Tools)
endif()

gpuwhy_library(spirv
  SOURCES
    annotations.cpp
    binary.cpp
    blocks.cpp
    disassemble.cpp
    editing.cpp
    floats.cpp
    interface.cpp
    print_format.cpp
    prints.cpp
    reflect.cpp
    shader.cpp
    slices.cpp
    sources.cpp
    statements.cpp
    types.cpp
    variables.cpp
  USES gpuwhy_base SPIRV-Headers::SPIRV-Headers ${spirv_tools} nlohmann_json::nlohmann_json
  TESTS
    module_test.cpp
    reflect_fuzz.cpp
    shader_test.cpp
    statements_test.cpp)
set_source_files_properties(blocks.cpp PROPERTIES COMPILE_OPTIONS -O1)
target_compile_definitions(gpuwhy_spirv PRIVATE SPV_ENABLE_UTILITY_CODE)

if(GPUWHY_TESTS)
  target_compile_definitions(spirv_test PRIVATE TEST_SHADERS="${CMAKE_CURRENT_SOURCE_DIR}/test_shaders")
  gpuwhy_shader(spirv_test resources_core test_shaders/resources.frag -g)
  gpuwhy_shader(spirv_test resources_non_semantic test_shaders/resources.frag -gVS --target-env vulkan1.3)
  gpuwhy_shader(spirv_test resources_stripped test_shaders/resources.frag -g0)
  gpuwhy_shader(spirv_test statements_bounds test_shaders/bounds.comp -g)
  gpuwhy_shader(spirv_test statements_core test_shaders/statements.frag -g)
  gpuwhy_shader(spirv_test statements_non_semantic test_shaders/statements.frag -gVS --target-env vulkan1.3)
  gpuwhy_shader(spirv_test statements_stripped test_shaders/statements.frag -g0)
  gpuwhy_shader(spirv_test accesses_old test_shaders/accesses.comp -g)
  gpuwhy_shader(spirv_test accesses_new test_shaders/accesses.comp -gVS --target-env vulkan1.3)
  gpuwhy_shader(spirv_test layouts test_shaders/layouts.comp --target-env vulkan1.3)
  gpuwhy_shader(spirv_test groups_literal test_shaders/groups.comp)
  gpuwhy_shader(spirv_test groups_by_id test_shaders/groups.comp --target-env vulkan1.3)
  gpuwhy_shader(spirv_test groups_specialised test_shaders/groups.comp -DSPECIALISED)
  gpuwhy_shader(spirv_test groups_specialised_by_id test_shaders/groups.comp -DSPECIALISED --target-env vulkan1.3)
endif()
