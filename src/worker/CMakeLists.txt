gpuwhy_library(worker SOURCES client.cpp roster.cpp server.cpp USES gpuwhy_base)
