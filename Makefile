ENV ?= $(CURDIR)/.env
BUILD ?= build
export PATH := $(ENV)/bin:$(PATH)

.PHONY: build
build: $(BUILD)/build.ninja
	cmake --build $(BUILD) $(if $(TARGETS),--target $(TARGETS))

$(BUILD)/build.ninja:
	cmake -S . -B $(BUILD) -G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_PREFIX_PATH=$(ENV) \
	  -DCMAKE_CXX_COMPILER=$(ENV)/bin/x86_64-conda-linux-gnu-g++ -DCMAKE_CXX_COMPILER_LAUNCHER=ccache \
	  -DCMAKE_BUILD_RPATH=$(ENV)/lib -DGPUWHY_BUNDLE=$(ENV) -DGPUWHY_WERROR=ON
