# pygfx, which draws through wgpu, and FFmpeg. They stand apart because they pin libraries of their own, and only these
# tests need them.
name: gpuwhy-pygfx
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pygfx=0.16
  - ffmpeg=9.0
