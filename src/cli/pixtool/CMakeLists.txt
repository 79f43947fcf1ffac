gpuwhy_library(pixtool_chain
  SOURCES chain.cpp
  USES gpuwhy_base
  TESTS chain_fuzz.cpp chain_test.cpp)

add_library(gpuwhy_pixtool OBJECT event_list.cpp pixtool.cpp)
target_link_libraries(gpuwhy_pixtool PUBLIC gpuwhy_pixtool_chain PRIVATE gpuwhy_ops)
target_compile_options(gpuwhy_pixtool PRIVATE -O1)
target_compile_options(gpuwhy_pixtool_chain PRIVATE -O1)
