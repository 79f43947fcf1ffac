add_subdirectory(kit)
