gpuwhy_library(journal
  SOURCES journal.cpp
  USES gpuwhy_base
  TESTS journal_test.cpp)
