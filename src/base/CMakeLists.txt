find_path(XXHASH_INCLUDE xxhash.h REQUIRED)

gpuwhy_library(base
  SOURCES
    file.cpp
    hash.cpp
    result.cpp
  USES Threads::Threads)
target_include_directories(gpuwhy_base SYSTEM PRIVATE ${XXHASH_INCLUDE})
