gpuwhy_library(layering
  SOURCES loader.cpp
  USES gpuwhy_codec)
