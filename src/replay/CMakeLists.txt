file(GLOB sources CONFIGURE_DEPENDS *.cpp)
gpuwhy_library(replay
  SOURCES ${sources}
  USES gpuwhy_capture gpuwhy_transfer)

gpuwhy_shader(gpuwhy_replay translate_table shaders/translate_table.comp)
