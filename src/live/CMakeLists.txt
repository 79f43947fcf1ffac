gpuwhy_library(live
  SOURCES monitor.cpp remote.cpp session.cpp sheet_layout.cpp
  USES gpuwhy_import gpuwhy_launch gpuwhy_timing)
target_compile_options(gpuwhy_live PRIVATE -O1)
