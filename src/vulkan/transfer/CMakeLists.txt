gpuwhy_library(transfer
  SOURCES addressed_buffer.cpp batch.cpp gpu.cpp sample_copier.cpp structures.cpp transfer.cpp usage.cpp
  USES gpuwhy_state)

gpuwhy_shader(gpuwhy_transfer whole_target_vertex shaders/whole_target.vert)
foreach(kind float uint sint depth stencil)
  string(TOUPPER ${kind} macro)
  gpuwhy_shader(gpuwhy_transfer copy_${kind}_from_plain shaders/copy_sample.frag -D${macro})
  gpuwhy_shader(gpuwhy_transfer copy_${kind}_from_samples shaders/copy_sample.frag -D${macro} -DMULTISAMPLED)
endforeach()
