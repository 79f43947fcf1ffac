# The build folder is laid out like an installation, in which lib/gpuwhy/bundle is GPUWHY_BUNDLE or a part of it.
set(own_libraries ${PROJECT_BINARY_DIR}/lib/gpuwhy)
file(REMOVE ${own_libraries}/bundle ${own_libraries}/loader/libvulkan.so ${own_libraries}/loader/libvulkan.so.1)
if(NOT GPUWHY_BUNDLE)
  return()
endif()

file(MAKE_DIRECTORY ${own_libraries}/loader)
file(CREATE_LINK ${GPUWHY_BUNDLE} ${own_libraries}/bundle SYMBOLIC)
# For programs on a machine that has no loader. The bundle's whole lib/ on their path would replace their own libraries.
foreach(name libvulkan.so libvulkan.so.1)
  file(CREATE_LINK ../bundle/lib/libvulkan.so.1 ${own_libraries}/loader/${name} SYMBOLIC)
endforeach()

set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
# From bin/ and from lib/gpuwhy/, and then for the tests, which lie anywhere.
set(CMAKE_INSTALL_RPATH $ORIGIN/../lib/gpuwhy/bundle/lib $ORIGIN/bundle/lib ${GPUWHY_BUNDLE}/lib)
