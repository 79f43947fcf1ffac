find_path(XXHASH_INCLUDE xxhash.h REQUIRED)

gpuwhy_library(base
  SOURCES
    channel.cpp
    child.cpp
    daemon.cpp
    file.cpp
    fixed_mapping.cpp
    hash.cpp
    interrupt.cpp
    library.cpp
    range_set.cpp
    result.cpp
    tool.cpp
    base64.cpp
    printable.cpp
  USES Threads::Threads ${CMAKE_DL_LIBS}
  TESTS
    child_test.cpp
    range_set_test.cpp)
target_include_directories(gpuwhy_base SYSTEM PRIVATE ${XXHASH_INCLUDE})
