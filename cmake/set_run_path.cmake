# cmake -D FILE=ELF -D PATH=RUN_PATH -P set_run_path.cmake
# Conda's compiler adds its own prefix to whatever CMake asks for, and a package must not look there.
if(PATH)
  file(RPATH_SET FILE ${FILE} NEW_RPATH ${PATH})
else()
  file(RPATH_REMOVE FILE ${FILE})
endif()
