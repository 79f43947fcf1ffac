gpuwhy_library(import
  SOURCES event_kind.cpp event_tree.cpp journal_import.cpp object_table.cpp vulkan_events.cpp
  USES gpuwhy_capture gpuwhy_journal gpuwhy_state)
