file(GLOB sources CONFIGURE_DEPENDS *.cpp)
gpuwhy_library(judge
  SOURCES ${sources}
  USES gpuwhy_analysis)
target_compile_options(gpuwhy_judge PRIVATE -O1)
set_source_files_properties(shader_habits.cpp PROPERTIES COMPILE_DEFINITIONS SPV_ENABLE_UTILITY_CODE)
