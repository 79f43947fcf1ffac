gpuwhy_library(replay
  SOURCES device.cpp features.cpp objects.cpp placement.cpp player.cpp read.cpp replayer.cpp setup.cpp verify.cpp
  USES gpuwhy_capture gpuwhy_transfer)
