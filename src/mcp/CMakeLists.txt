find_package(PNG REQUIRED)

gpuwhy_library(mcp
  SOURCES fit.cpp job.cpp picture.cpp server.cpp tools.cpp
  USES gpuwhy_ops PNG::PNG)
target_compile_options(gpuwhy_mcp PRIVATE -O1)
set_source_files_properties(server.cpp PROPERTIES COMPILE_DEFINITIONS GPUWHY_VERSION="${PROJECT_VERSION}")
