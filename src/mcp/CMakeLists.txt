find_package(PNG REQUIRED)

gpuwhy_library(mcp
  SOURCES fit.cpp job.cpp names.cpp picture.cpp server.cpp tools.cpp
  USES gpuwhy_ops PNG::PNG)
target_compile_options(gpuwhy_mcp PRIVATE -O1)
target_compile_definitions(gpuwhy_mcp PRIVATE GPUWHY_VERSION="${PROJECT_VERSION}")
