gpuwhy_library(ops
  SOURCES
    buffer_ops.cpp
    capture_ops.cpp
    doctor_ops.cpp
    event_ops.cpp
    forms.cpp
    locate.cpp
    object_ops.cpp
    operation.cpp
    picture_ops.cpp
    replay_ops.cpp
    table.cpp
    workspace.cpp
  USES gpuwhy_image_files gpuwhy_import gpuwhy_launch gpuwhy_replay gpuwhy_spirv)
