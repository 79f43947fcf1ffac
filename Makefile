# make build          leaves build/bin/gpuwhy; TARGETS="a b" builds only those
# make test           unit and end-to-end tests; needs no GPU, display or root
# make demo           captures, verifies and draws our own scene
# make package        writes build/gpuwhy-VERSION-linux-x86_64.tar.gz, which needs nothing of this checkout
# make test-programs  captures real programs; tests/programs/install.sh gets their packages
# make lint, make format, make sanitize, make bench, make docs
#
# ENV=PREFIX uses an environment that exists already, as it is. So does PYGFX=PREFIX for the real programs.

# Not ?=, since shells export ENV and an active conda compiler exports BUILD, with other meanings.
ENV := $(CURDIR)/.env
PYGFX := $(CURDIR)/.tools/pygfx
BUILD := build
TARGETS :=
PARTS :=
E2E := tests/e2e
SANITIZE := OFF

PREFIX := $(abspath $(ENV))
BIN := $(PREFIX)/bin
GPUWHY := $(BUILD)/bin/gpuwhy

# The environment is the whole toolchain. What the user has set up for another one stays out of it.
export PATH := $(BIN):$(PATH)
unexport ENV BUILD PREFIX CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH \
  CMAKE_PREFIX_PATH CMAKE_TOOLCHAIN_FILE CONDA_PREFIX CONDA_BUILD_SYSROOT PKG_CONFIG_PATH PYTHONHOME PYTHONPATH VIRTUAL_ENV
export PYTHONNOUSERSITE := 1
export GPUWHY_BUILD := $(abspath $(BUILD))
export GPUWHY_BUNDLE := $(PREFIX)
export GPUWHY_PYGFX := $(abspath $(PYGFX))

# So that clones share one cache. Conda writes its prefix into the compiler, which is therefore known by its package.
COMPILER_PACKAGE = $(basename $(notdir $(shell ls $(PREFIX)/conda-meta/gxx_impl_*.json)))
CCACHE = $(BIN)/ccache;base_dir=$(CURDIR);hash_dir=false;compiler_check=string:$(COMPILER_PACKAGE)
OPTIONS = -G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_PREFIX_PATH=$(PREFIX) -DCMAKE_MAKE_PROGRAM=$(BIN)/ninja \
  -DCMAKE_CXX_COMPILER=$(BIN)/x86_64-conda-linux-gnu-g++ "-DCMAKE_CXX_COMPILER_LAUNCHER=$(CCACHE)" \
  -DPython3_EXECUTABLE=$(BIN)/python -DGPUWHY_BUNDLE=$(PREFIX) \
  -DGPUWHY_WERROR=ON -DGPUWHY_SANITIZE=$(SANITIZE)

# Left out under the sanitizers: what runs none of our code, and what repeats a scene only for a driver's or the manual's sake.
SANITIZED_E2E = tests/e2e -k 'not (alone or disguise or valid_vulkan or from_the_start or each_step or after_draw or test_recipes)'

FOLDERS = $(wildcard src include demo tests tools viewer)
CXX_FILES = $(shell find $(FOLDERS) -name '*.cpp' -o -name '*.h')
SCRIPT_FILES = eslint.config.js $(shell find $(FOLDERS) -name '*.js' -o -name '*.html' -o -name '*.ts' -o -name '*.tsx' -o -name '*.css')
NPM_BIN := node_modules/.bin
keep_if_given = $(if $(filter command line,$(origin $(1))),keep)

.PHONY: build test demo package test-programs lint format sanitize bench docs configure environment pygfx
.NOTPARALLEL:

build: configure
	@$(BIN)/cmake --build $(BUILD) $(if $(TARGETS),--target $(TARGETS))

test: build
	$(BIN)/ctest --test-dir $(BUILD) --output-on-failure --no-tests=error --parallel 2 --timeout 600
	$(BIN)/python -m pytest -n 2 --dist loadfile $(E2E)

demo: build
	$(GPUWHY) capture -o $(BUILD)/demo.gpuwhy --frame 10 -- $(BUILD)/bin/gpuwhy-demo
	$(GPUWHY) replay $(BUILD)/demo.gpuwhy --verify
	$(GPUWHY) passes $(BUILD)/demo.gpuwhy
	$(GPUWHY) image $(BUILD)/demo.gpuwhy -o $(BUILD)/demo.png

package: build
	$(BIN)/python tools/package.py $(BUILD) $(PREFIX)

test-programs: build pygfx node_modules
	$(BIN)/python -m pytest -ra tests/programs

# clang-tidy needs the generated headers, and the build's record of what each unit includes.
lint: build node_modules
	@$(BIN)/clang-format --dry-run --Werror $(CXX_FILES)
	$(BIN)/ruff check $(FOLDERS)
	$(BIN)/ruff format --check $(FOLDERS)
	$(BIN)/mypy tools
	$(NPM_BIN)/prettier --check $(SCRIPT_FILES)
	$(NPM_BIN)/eslint --max-warnings 0 $(filter %.js %.ts %.tsx,$(SCRIPT_FILES))
	$(NPM_BIN)/tsc --project src/browser/recorder
	$(NPM_BIN)/tsc --project viewer
	$(BIN)/python tools/tidy.py $(BUILD)

format: environment node_modules
	@$(BIN)/clang-format -i $(CXX_FILES)
	$(BIN)/ruff check --select I --fix --quiet $(FOLDERS)
	$(BIN)/ruff format $(FOLDERS)
	@$(NPM_BIN)/prettier --write --log-level warn $(SCRIPT_FILES)

sanitize:
	GPUWHY_SANITIZED=1 $(MAKE) --no-print-directory test BUILD=build-sanitize SANITIZE=ON E2E="$(SANITIZED_E2E)"

bench: build pygfx node_modules
	PYTHONPATH=tests/programs:tests/e2e $(BIN)/python tests/bench/bench.py $(PARTS)

docs: build
	$(GPUWHY) reference > $(BUILD)/commands.md
	@mkdir -p docs && mv $(BUILD)/commands.md docs/commands.md

# Starts afresh when the options or the packages change. Packages keep their old dates, so Ninja would not notice.
configure: environment node_modules
	@wanted="$$(echo $(OPTIONS); cat $(PREFIX)/.made-from 2>/dev/null)"; \
	if [ "$$wanted" != "$$(cat $(BUILD)/configured-with 2>/dev/null)" ] || [ ! -f $(BUILD)/build.ninja ]; then \
	  $(BIN)/cmake --fresh --log-level=WARNING -S . -B $(BUILD) $(OPTIONS) && \
	  $(BIN)/cmake --build $(BUILD) --target clean >/dev/null && \
	  echo "$$wanted" > $(BUILD)/configured-with; \
	fi

environment:
	@tools/make_environment.sh environment.yml $(PREFIX) $(call keep_if_given,ENV)

pygfx:
	@tools/make_environment.sh tests/programs/environment.yml $(GPUWHY_PYGFX) $(call keep_if_given,PYGFX)

node_modules: package-lock.json | environment
	$(BIN)/npm ci --loglevel=error
	@touch $@
