# pygfx draws through wgpu. It stands apart because it pins its own wgpu-native, and only these tests need it.
name: gpuwhy-pygfx
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pygfx=0.16
