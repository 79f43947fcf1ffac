gpuwhy_library(import
  SOURCES
    callstack_table.cpp
    check_log.cpp
    event_kind.cpp
    event_tree.cpp
    function_table.cpp
    journal_import.cpp
    object_table.cpp
    source_lines.cpp
    state_index.cpp
    vulkan_events.cpp
  USES gpuwhy_capture gpuwhy_journal gpuwhy_state
  TESTS journal_fuzz.cpp journal_import_test.cpp)

add_subdirectory(webgpu)
add_subdirectory(exports)
add_subdirectory(recordings)
gpuwhy_alone(event_tree.cpp)
