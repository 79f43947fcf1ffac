cmake_minimum_required(VERSION 3.25)
project(gpuwhy VERSION 0.1.0 LANGUAGES CXX)

option(GPUWHY_TESTS "Build the tests" ON)
option(GPUWHY_WERROR "Treat warnings as errors" OFF)
option(GPUWHY_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)
set(GPUWHY_BUNDLE "" CACHE PATH "Prefix that holds the software GPU and the validation layer to fall back on")

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Most of a file's time, in the compiler and the linter, goes to templates that its neighbours need too. So files are
# compiled in batches, and names private to a file must be unique in their folder.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 10)
set(CMAKE_UNITY_BUILD_RELOCATABLE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Vulkan structures are filled with designated initialisers that leave the rest zero on purpose.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -Wno-subobject-linkage -ffunction-sections -fdata-sections)
add_compile_definitions(VK_NO_PROTOTYPES)
add_link_options(-Wl,--gc-sections)
if(GPUWHY_WERROR)
  add_compile_options(-Werror)
endif()
if(GPUWHY_SANITIZE)
  add_link_options(-fsanitize=address,undefined)
endif()

find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
find_package(PkgConfig REQUIRED)
# Said here, or a package found later says it for the next configuration, and everything is compiled again.
set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)
find_package(VulkanHeaders 1.4 REQUIRED)
find_file(VULKAN_REGISTRY vk.xml PATH_SUFFIXES share/vulkan/registry REQUIRED)
find_program(GLSLANG glslang REQUIRED)

include(cmake/targets.cmake)
include(cmake/bundle.cmake)
if(GPUWHY_TESTS)
  find_package(GTest REQUIRED)
  enable_testing()
endif()

# The programs that are captured are not ours to check, so they are compiled before the sanitizers are switched on.
add_subdirectory(demo)
if(GPUWHY_TESTS)
  foreach(folder scenes traps features bugs pixels faults waste changes slow paced crashes bench)
    add_subdirectory(tests/${folder})
  endforeach()
endif()

if(GPUWHY_SANITIZE)
  add_compile_options(-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all)
endif()
foreach(folder base image spirv interpreter journal vulkan/codec vulkan/state vulkan/transfer vulkan/layering
               layer recorder timer capture crash wgsl webgpu import analysis replay judge launch watch edit probe measure
               trim validate compare export timing live hud worker browser report ops mcp web cli)
  add_subdirectory(src/${folder})
endforeach()
if(GPUWHY_TESTS)
  add_subdirectory(tests/disguise)
  add_subdirectory(tests/seeks)
endif()
include(cmake/install.cmake)
