find_path(HTTPLIB_INCLUDE httplib.h REQUIRED)
find_program(NODE node REQUIRED)
find_file(VITE vite.js PATHS ${PROJECT_SOURCE_DIR}/node_modules/vite/bin NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH REQUIRED)

set(viewer ${PROJECT_SOURCE_DIR}/viewer)
set(built ${CMAKE_CURRENT_BINARY_DIR}/page)
file(GLOB_RECURSE viewer_sources CONFIGURE_DEPENDS ${viewer}/src/*)
add_custom_command(
  OUTPUT ${built}/viewer.js.inc ${built}/viewer.css.inc
  COMMAND ${NODE} ${VITE} build ${viewer} --outDir ${built} --logLevel warn
  DEPENDS ${viewer_sources} ${viewer}/vite.config.js ${viewer}/tsconfig.json ${PROJECT_SOURCE_DIR}/package-lock.json
  VERBATIM)

gpuwhy_library(web
  SOURCES ${built}/viewer.js.inc ${built}/viewer.css.inc
    admission.cpp desk.cpp event_index.cpp http.cpp jobs.cpp page.cpp questions.cpp view.cpp
  USES gpuwhy_ops Threads::Threads
  TESTS event_index_test.cpp)
target_include_directories(gpuwhy_web SYSTEM PRIVATE ${HTTPLIB_INCLUDE})
target_compile_options(gpuwhy_web PRIVATE -O1)
gpuwhy_alone(http.cpp page.cpp)
# All of cpp-httplib is compiled with it.
set_source_files_properties(http.cpp PROPERTIES COMPILE_OPTIONS -O0)
