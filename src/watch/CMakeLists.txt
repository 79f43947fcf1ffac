gpuwhy_library(watch
  SOURCES
    diagnosis.cpp
    history.cpp
    live_record.cpp
    machine.cpp
    queue_progress.cpp
    stall.cpp
    trees.cpp
    watchdog.cpp
  USES gpuwhy_codec gpuwhy_crash gpuwhy_launch
  TESTS live_record_fuzz.cpp live_record_test.cpp)
target_compile_options(gpuwhy_watch PRIVATE -O1)
