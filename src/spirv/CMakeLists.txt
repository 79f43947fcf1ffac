find_package(SPIRV-Headers REQUIRED)
find_package(SPIRV-Tools REQUIRED)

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
    disassemble.cpp
    reflect.cpp
    sources.cpp
    types.cpp
  USES gpuwhy_base SPIRV-Headers::SPIRV-Headers ${spirv_tools}
  TESTS
    module_test.cpp
    reflect_fuzz.cpp)
target_compile_definitions(gpuwhy_spirv PRIVATE SPV_ENABLE_UTILITY_CODE)

if(GPUWHY_TESTS)
  target_compile_definitions(spirv_test PRIVATE TEST_SHADERS="${CMAKE_CURRENT_SOURCE_DIR}/test_shaders")
  gpuwhy_shader(spirv_test resources_core test_shaders/resources.frag -g)
  gpuwhy_shader(spirv_test resources_non_semantic test_shaders/resources.frag -gVS --target-env vulkan1.3)
  gpuwhy_shader(spirv_test resources_stripped test_shaders/resources.frag -g0)
  gpuwhy_shader(spirv_test groups_literal test_shaders/groups.comp)
  gpuwhy_shader(spirv_test groups_by_id test_shaders/groups.comp --target-env vulkan1.3)
  gpuwhy_shader(spirv_test groups_specialised test_shaders/groups.comp -DSPECIALISED)
  gpuwhy_shader(spirv_test groups_specialised_by_id test_shaders/groups.comp -DSPECIALISED --target-env vulkan1.3)
endif()
