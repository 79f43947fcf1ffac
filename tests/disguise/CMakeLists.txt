if(NOT GPUWHY_TESTS OR NOT EXISTS ${GPUWHY_BUNDLE}/lib/libvulkan_lvp.so)
  return()
endif()

add_library(disguise MODULE
  addresses.cpp
  barriers.cpp
  commands.cpp
  copies.cpp
  counters.cpp
  device.cpp
  driver.cpp
  identity.cpp
  losses.cpp
  memory.cpp
  ownership.cpp
  passes.cpp
  poison.cpp
  profile.cpp
  queues.cpp
  resources.cpp
  scheduler.cpp
  shadow.cpp
  waits.cpp)
target_link_libraries(disguise PRIVATE Vulkan::Headers Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(disguise PRIVATE -Wl,-z,nodelete)
target_compile_definitions(disguise PRIVATE LAVAPIPE="${GPUWHY_BUNDLE}/lib/libvulkan_lvp.so")
file(GENERATE OUTPUT disguise_icd.json CONTENT [[{
  "file_format_version": "1.0.1",
  "ICD": {"library_path": "$<TARGET_FILE:disguise>", "api_version": "1.4.0"}
}
]])

add_executable(disguise_test known_leaks.cpp memory_test.cpp poison_test.cpp queue_test.cpp)
target_link_libraries(disguise_test PRIVATE kit GTest::gtest_main GTest::gmock Threads::Threads)
target_compile_definitions(disguise_test PRIVATE DISGUISE_MANIFEST="${CMAKE_CURRENT_BINARY_DIR}/disguise_icd.json")
set_target_properties(disguise_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_options(disguise_test PRIVATE -Wl,--export-dynamic-symbol=__lsan_default_suppressions)
add_dependencies(disguise_test disguise)
add_test(NAME disguise COMMAND disguise_test)
