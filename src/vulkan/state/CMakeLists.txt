gpuwhy_library(state
  SOURCES
    aliases.cpp bind_filter.cpp builds.cpp descriptors.cpp execution.cpp graph.cpp image.cpp labels.cpp records.cpp
    render_pass.cpp shaders.cpp writes.cpp
  USES gpuwhy_codec gpuwhy_image)
