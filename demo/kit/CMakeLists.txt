# The demo and the test scenes are ordinary Vulkan programs: they link the loader and use nothing of gpuwhy.
find_package(VulkanLoader REQUIRED)

add_library(kit STATIC gpu.cpp passes.cpp pipelines.cpp resources.cpp window.cpp)
target_include_directories(kit PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_compile_options(kit PUBLIC -UVK_NO_PROTOTYPES)
target_link_libraries(kit PUBLIC Vulkan::Headers Vulkan::Loader)
