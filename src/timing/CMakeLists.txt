gpuwhy_library(timing
  SOURCES assembler.cpp bound.cpp file.cpp hitches.cpp object_book.cpp perfetto.cpp report.cpp scopes.cpp tally.cpp
  USES gpuwhy_capture gpuwhy_state
  TESTS assembler_fuzz.cpp timing_test.cpp)
# Building JSON compiles in half the time like this, and runs no slower.
target_compile_options(gpuwhy_timing PRIVATE -O1)
