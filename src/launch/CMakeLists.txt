find_package(nlohmann_json REQUIRED)

gpuwhy_library(launch
  SOURCES
    bundle.cpp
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
target_compile_definitions(gpuwhy_launch PRIVATE GPUWHY_BUNDLE="${GPUWHY_BUNDLE}")

# For programs on a machine that has no loader. The bundle's whole lib/ on their path would replace their own libraries.
if(GPUWHY_BUNDLE AND EXISTS ${GPUWHY_BUNDLE}/lib/libvulkan.so.1)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib/gpuwhy/loader)
  foreach(name libvulkan.so libvulkan.so.1)
    file(CREATE_LINK ${GPUWHY_BUNDLE}/lib/libvulkan.so.1 ${PROJECT_BINARY_DIR}/lib/gpuwhy/loader/${name} SYMBOLIC)
  endforeach()
endif()

if(GPUWHY_TESTS)
  add_executable(pretend_layer testing/pretend_layer.cpp)
  target_link_libraries(pretend_layer PRIVATE gpuwhy_launch)
  add_library(crashing_driver MODULE testing/crashing_driver.cpp)
  set_target_properties(pretend_layer crashing_driver PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_dependencies(launch_test pretend_layer crashing_driver)
endif()
