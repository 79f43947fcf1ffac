find_package(nlohmann_json 3.11 REQUIRED)

set(generator ${PROJECT_SOURCE_DIR}/tools/vkgen)
file(GLOB generator_sources CONFIGURE_DEPENDS ${generator}/*.py ${generator}/*.toml)
add_custom_command(
  OUTPUT api.h tables.cpp
  COMMAND Python3::Interpreter -B ${generator}/codec.py ${VULKAN_REGISTRY} ${CMAKE_CURRENT_BINARY_DIR}
  DEPENDS ${generator_sources} ${VULKAN_REGISTRY}
  VERBATIM)

gpuwhy_library(codec
  SOURCES api.h tables.cpp chain.cpp conditions.cpp decode.cpp describe.cpp encode.cpp schema.cpp
  USES gpuwhy_base Vulkan::Headers nlohmann_json::nlohmann_json
  TESTS codec_test.cpp decode_fuzz.cpp)
# A pNext chain is walked and changed through VkBaseInStructure, whatever the structures in it are.
target_compile_options(gpuwhy_codec PUBLIC -fno-strict-aliasing)
gpuwhy_alone(${CMAKE_CURRENT_BINARY_DIR}/tables.cpp)  # generated, and so not for the linter
