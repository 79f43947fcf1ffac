gpuwhy_library(recordings
  SOURCES
    gfxr.cpp
    rdc.cpp
    tool_work.cpp
  USES gpuwhy_import
  TESTS recordings_fuzz.cpp recordings_test.cpp)
