# rattler-build build --recipe packaging/conda
package:
  name: gpuwhy
  version: 0.1.0

source:
  path: ../..

build:
  script:
    - npm ci --loglevel=error
    - cmake -G Ninja -S . -B conda-build $CMAKE_ARGS -DGPUWHY_TESTS=OFF -DPython3_EXECUTABLE=$BUILD_PREFIX/bin/python
    - cmake --build conda-build
    - cmake --install conda-build --strip
    - mkdir $PREFIX/lib/gpuwhy/loader
    - ln -s ../../libvulkan.so.1 $PREFIX/lib/gpuwhy/loader/libvulkan.so.1
    - ln -s ../../libvulkan.so.1 $PREFIX/lib/gpuwhy/loader/libvulkan.so

requirements:
  build:
    - gxx_linux-64 14.*
    - sysroot_linux-64 2.28.*
    - cmake
    - ninja
    - pkg-config
    - python 3.11.*
    - nodejs 26.*
    - glslang 16.6.*
  host:
    - libvulkan-headers 1.4.341.*
    - libvulkan-loader 1.4.341.*
    - spirv-tools 2026.2.*
    - spirv-headers 1.4.350.*
    - wgpu-native 27.0.*
    - webgpu-headers ==0.0.0.2024.11.12.bac5208
    - libsqlite 3.54.*
    - zstd 1.5.*
    - xxhash 0.8.*
    - nlohmann_json 3.12.*
    - cli11 2.7.*
    - libpng 1.6.*
    - zlib 1.3.*
    - openexr 3.4.*
    - cpp-httplib 0.43.*
    - ftxui 6.1.*
    - imgui 1.92.*
  run:
    - vulkan-validation-layers 1.4.341.*
    - mesa-lavapipe 26.2.*
    - glslang 16.6.*
    - wgpu-native 27.0.*
    - ftxui 6.1.*
    - imgui 1.92.*

tests:
  - script:
      - gpuwhy capture -o f.gpuwhy --frame 3 -- gpuwhy-demo
      - gpuwhy replay f.gpuwhy --verify
      - gpuwhy validate f.gpuwhy
      - gpuwhy close

about:
  summary: A GPU frame debugger, profiler and crash analyser
  license: MIT
  license_file: LICENSE
