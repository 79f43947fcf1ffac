find_package(nlohmann_json REQUIRED)

gpuwhy_library(launch
  SOURCES
    capture_run.cpp
    control_file.cpp
    demand.cpp
    device_choice.cpp
    diagnose.cpp
    drivers.cpp
    environment.cpp
    installation.cpp
    manifests.cpp
    probe.cpp
    process_tree.cpp
    shortfall.cpp
    watch_setup.cpp
  USES gpuwhy_base ${CMAKE_DL_LIBS}
  TESTS
    capture_run_test.cpp
    drivers_test.cpp)
target_link_libraries(gpuwhy_launch PRIVATE nlohmann_json::nlohmann_json Vulkan::Headers)

if(GPUWHY_TESTS)
  add_executable(pretend_layer testing/pretend_layer.cpp)
  target_link_libraries(pretend_layer PRIVATE gpuwhy_launch)
  add_library(crashing_driver MODULE testing/crashing_driver.cpp)
  set_target_properties(pretend_layer crashing_driver PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_dependencies(launch_test pretend_layer crashing_driver)
endif()
