# Every file here is found by its name: NAME.cpp, NAME_test.cpp, and shaders/NAME.STAGE, which becomes NAME.spv.h.
file(GLOB sources CONFIGURE_DEPENDS *.cpp *.h)
file(GLOB tests CONFIGURE_DEPENDS *_test.cpp)
list(FILTER sources EXCLUDE REGEX "_test\\.cpp$")
gpuwhy_library(probe
  SOURCES ${sources}
  USES gpuwhy_analysis gpuwhy_edit gpuwhy_replay gpuwhy_interpreter
  TESTS ${tests})
set_target_properties(gpuwhy_probe PROPERTIES LINKER_LANGUAGE CXX)
# Building JSON compiles in half the time like this, and runs no slower.
target_compile_options(gpuwhy_probe PRIVATE -O1)

file(GLOB shaders CONFIGURE_DEPENDS shaders/*.vert shaders/*.geom shaders/*.frag shaders/*.comp)
foreach(shader ${shaders})
  cmake_path(GET shader STEM name)
  gpuwhy_shader(gpuwhy_probe ${name} ${shader})
endforeach()
gpuwhy_alone(shader_editor.cpp verdict.cpp)
