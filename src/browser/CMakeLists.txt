find_package(nlohmann_json 3.11 REQUIRED)
find_path(HTTPLIB_INCLUDE httplib.h REQUIRED)

set(scripts objects readback frames timing capture file replace commands creation main)
list(TRANSFORM scripts REPLACE ".+" ${CMAKE_CURRENT_SOURCE_DIR}/recorder/\\0.js)
add_custom_command(
  OUTPUT recorder_source.inc
  COMMAND ${CMAKE_COMMAND} -E echo "R\"script(" > recorder_source.inc
  COMMAND ${CMAKE_COMMAND} -E cat ${scripts} >> recorder_source.inc
  COMMAND ${CMAKE_COMMAND} -E echo ")script\"" >> recorder_source.inc
  DEPENDS ${scripts}
  VERBATIM)

gpuwhy_library(browser
  SOURCES ${CMAKE_CURRENT_BINARY_DIR}/recorder_source.inc browser.cpp chromium.cpp link.cpp page.cpp session.cpp websocket.cpp
  USES gpuwhy_launch nlohmann_json::nlohmann_json)
target_include_directories(gpuwhy_browser SYSTEM PRIVATE ${HTTPLIB_INCLUDE})
target_compile_options(gpuwhy_browser PRIVATE -O1)
gpuwhy_alone(websocket.cpp)
# All of cpp-httplib is compiled with it.
set_source_files_properties(websocket.cpp PROPERTIES COMPILE_OPTIONS -O0)
