cmake_minimum_required(VERSION 3.18)
project(repro LANGUAGES CXX)

add_executable(repro
  runtime/device.cpp
  runtime/memory.cpp
  runtime/picture.cpp
  runtime/program.cpp
  runtime/rays.cpp
  runtime/transfers.cpp
  @SOURCES@)
target_compile_features(repro PRIVATE cxx_std_20)
target_include_directories(repro PRIVATE include runtime)
target_compile_definitions(repro PRIVATE VK_NO_PROTOTYPES)
set_source_files_properties(runtime/program.cpp PROPERTIES
  COMPILE_DEFINITIONS "REPRO_FOLDER=\"${PROJECT_SOURCE_DIR}\"")
target_compile_options(repro PRIVATE $<$<CXX_COMPILER_ID:MSVC>:/utf-8>)
target_link_libraries(repro PRIVATE ${CMAKE_DL_LIBS})

# A driver that needs a newer C++ library than the system's cannot load once a program has loaded that.
include(CheckLinkerFlag)
check_linker_flag(CXX "-static-libstdc++;-static-libgcc" HAS_STATIC_RUNTIME)
if(HAS_STATIC_RUNTIME)
  target_link_options(repro PRIVATE -static-libstdc++ -static-libgcc)
endif()
