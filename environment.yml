name: gpuwhy
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Toolchain. The old sysroot lets the binaries, and above all the layer, run on old distributions.
  - gxx_linux-64=14.4
  - sysroot_linux-64=2.28
  - cmake=4.4
  - ninja=1.13
  - ccache=4.14
  - pkg-config=0.29
  - python=3.11
  # Vulkan 1.4 and a software GPU
  - libvulkan-headers=1.4.341
  - libvulkan-loader=1.4.341
  - vulkan-validation-layers=1.4.341
  - vulkan-tools=1.4.341
  - mesa-lavapipe=26.2
  - spirv-tools=2026.2
  - spirv-headers=1.4.350
  - glslang=16.6
  # Replays WebGPU
  - wgpu-native=27.0
  - webgpu-headers=0.0.0.2024.11.12.bac5208
  # Libraries
  - libsqlite=3.54
  - zstd=1.5
  - xxhash=0.8
  - nlohmann_json=3.12
  - cli11=2.7
  - libpng=1.6
  - zlib=1.3
  - openexr=3.4
  - cpp-httplib=0.43
  - ftxui=6.1
  - imgui=1.92
  # Tests and linters
  - gtest=1.18
  - pytest=9
  - pytest-xdist=3
  - numpy=2
  - pillow=12
  - pyte=0.8  # a terminal, in which `top` is tested
  - mcp=1.28  # the official client, against which the server is tested
  - clang-tools=22.1
  - clang-22=22.1  # only for its built-in headers, without which clang-tidy cannot parse
  - ruff=0.16
  - mypy=2.3
  - nodejs=26
