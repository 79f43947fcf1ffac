gpuwhy_library(exports
  SOURCES
    cache.cpp
    cells.cpp
    contents.cpp
    crash_events.cpp
    d3d12_calls.cpp
    numbers.cpp
    o3de.cpp
    pix_columns.cpp
    pix_frames.cpp
    pix_rows.cpp
    source.cpp
  USES gpuwhy_capture gpuwhy_crash gpuwhy_wgpuc
  TESTS exports_fuzz.cpp exports_test.cpp)
