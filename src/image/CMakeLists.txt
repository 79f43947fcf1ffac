set(generator ${PROJECT_SOURCE_DIR}/tools/vkgen/formats.py)
add_custom_command(
  OUTPUT format_rows.inc
  COMMAND Python3::Interpreter ${generator} ${VULKAN_REGISTRY} format_rows.inc
  DEPENDS ${generator} ${VULKAN_REGISTRY}
  VERBATIM)

# The layer links this, so it must need no shared library.
gpuwhy_library(image
  SOURCES
    ${CMAKE_CURRENT_BINARY_DIR}/format_rows.inc
    compare.cpp
    decoder.cpp
    format.cpp
    picture.cpp
  USES gpuwhy_base Vulkan::Headers
  TESTS
    compare_test.cpp
    picture_test.cpp)

find_package(PNG REQUIRED)
find_package(OpenEXR 3.1 REQUIRED)

gpuwhy_library(image_files
  SOURCES
    decode_exr.cpp
    decode_png.cpp
    encode_exr.cpp
    encode_png.cpp
    look.cpp
  USES gpuwhy_image PNG::PNG OpenEXR::OpenEXR
  TESTS encode_test.cpp look_test.cpp)
