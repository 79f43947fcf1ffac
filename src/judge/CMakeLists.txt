file(GLOB sources CONFIGURE_DEPENDS *.cpp)
gpuwhy_library(judge
  SOURCES ${sources}
  USES gpuwhy_analysis)
gpuwhy_alone(webgpu_survey.cpp)
target_compile_options(gpuwhy_judge PRIVATE -O1)
target_compile_definitions(gpuwhy_judge PRIVATE SPV_ENABLE_UTILITY_CODE)
