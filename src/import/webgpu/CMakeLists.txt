gpuwhy_library(wgpuc
  SOURCES calls.cpp container.cpp document.cpp events.cpp wgpuc.cpp
  USES gpuwhy_webgpu
  TESTS wgpuc_fuzz.cpp wgpuc_test.cpp)
target_compile_options(gpuwhy_wgpuc PRIVATE -O1)
