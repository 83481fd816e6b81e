# Needs only make and Python 3: every tool and library is installed on first use. CONTRIBUTING.md lists the targets.

BUILD := build
WERROR ?= OFF
SANITIZE ?= address thread
SEEDS ?= 0-1999
GOOGLETEST ?= /usr/src/googletest
RELEASE_FLAGS := -O2 -DNDEBUG

SHELL := bash
.SHELLFLAGS := -eu -o pipefail -c
.NOTPARALLEL:
.PHONY: all demo test test-full test-install test-avx2 test-neon test-sanitizers test-device test-random fuzz lint format
.PHONY: python wheel docs bench bench-fine-tuning package pins clean configure everything sanitized system-tools libtpu

locate = $(shell python3 tools/environment.py --locate $1)
TOOLCHAIN := $(call locate,environment.yml)
LINTERS := $(call locate,tools/lint.yml)
TEST_TOOLS := $(call locate,tools/test.yml)
FRAMEWORKS := $(call locate,tools/frameworks.yml)
KERAS_HUB := $(call locate,tools/keras-hub.yml)
WHEEL_TOOLS := $(call locate,tools/wheel.yml)
CLOUD_TOOLS := $(call locate,tools/cloud.yml)
NEON := $(call locate,tools/neon.yml)
XLA_CPU := $(call locate,tools/xla-cpu.yml)
GPU_COMPILER := $(call locate,tools/gpu-compiler.yml)
LIBTPU := $(call locate,tools/libtpu.yml)
CACHE := $(patsubst %/,%,$(dir $(TOOLCHAIN)))

export PATH := $(TOOLCHAIN)/bin:$(PATH)
# With paths made relative, here and in the unity sources, every clone finds the objects that another has compiled.
export CCACHE_DIR ?= $(CACHE)/ccache
export CCACHE_BASEDIR := $(CURDIR)
export CCACHE_NOHASHDIR := 1

# tools/build_backend.py gives pip the same.
CMAKE_OPTIONS := -G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_FLAGS_RELEASE="$(RELEASE_FLAGS)" \
  -DCMAKE_CXX_COMPILER=$(TOOLCHAIN)/bin/$(shell uname -m)-conda-linux-gnu-g++ -DCMAKE_PREFIX_PATH=$(TOOLCHAIN) \
  -DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DCMAKE_UNITY_BUILD_RELOCATABLE=ON -DKERATA_WERROR=$(WERROR) \
  -DKERATA_BUILD_PYTHON=ON -DPython_EXECUTABLE=$(TOOLCHAIN)/bin/python -Dnanobind_ROOT=$(WHEEL_TOOLS)/nanobind
ifdef SANITIZER
CMAKE_OPTIONS += -DKERATA_SANITIZE=$(SANITIZER)
endif
JOBS ?= $(shell nproc)
NINJA := ninja -C $(BUILD) -j $(JOBS)
CTEST := ctest --test-dir $(BUILD) --parallel 2 --output-on-failure --no-tests=error $(if $(ONLY),-R '$(ONLY)')

# On Arm, the ordinary tests run the Neon kernels.
EMULATED_TESTS := $(if $(filter x86_64,$(shell uname -m)),test-neon)

WITHOUT_LIBTPU := libtpu could not be installed, so the checks that compile for a TPU are skipped

all: configure
	$(NINJA) bin/kerata kerata_modules

python: all
	$(NINJA) kerata_python

demo: all
	$(BUILD)/bin/kerata train mlp --data mnist-5k --output $(BUILD)/mlp.keras

test test-full test-device sanitized: export KERATA_CACHE := $(abspath $(BUILD))/test-cache
test test-full test-device sanitized: export XDG_STATE_HOME := $(abspath $(BUILD))/test-cache/state
test test-full test-install: export KERATA_TEST_PYTHON := $(TEST_TOOLS)/bin/python
test-full: export KERATA_TEST_CLOUD_TOOLS := $(CLOUD_TOOLS)
test-full: export KERATA_TEST_FRAMEWORKS := $(FRAMEWORKS)/bin/python
test-full: export KERATA_TEST_GPU_COMPILER := $(GPU_COMPILER)
test-full: export KERATA_TEST_KERAS_HUB := $(KERAS_HUB)

test: everything $(TEST_TOOLS)/.complete
	$(CTEST)

test-full: $(addsuffix /.complete,$(TEST_TOOLS) $(CLOUD_TOOLS) $(FRAMEWORKS) $(KERAS_HUB) $(GPU_COMPILER))
test-full: everything package wheel system-tools libtpu $(EMULATED_TESTS)
	if [[ -e $(LIBTPU)/.complete ]]; then export KERATA_TEST_LIBTPU=$(LIBTPU)/libtpu/libtpu.so; fi; \
	$(CTEST) -C Full --timeout 3600
	@[[ -e $(LIBTPU)/.complete ]] || echo '$(WITHOUT_LIBTPU)'

test-install: package wheel $(TEST_TOOLS)/.complete
	$(CTEST) -C Full -R '^(install|wheel)$$'

test-random: configure $(TEST_TOOLS)/.complete
	$(NINJA) keras_runner
	$(TEST_TOOLS)/bin/python tests/keras/random_models.py --build $(BUILD) --seeds $(SEEDS)

test-avx2:
	KERATA_MAX_ISA=avx2 $(MAKE) test

test-neon: $(TOOLCHAIN)/.complete $(NEON)/.complete
	@[[ -e $(GOOGLETEST) ]] || tools/debian.sh $(GOOGLETEST)=googletest
	cmake -S tools/neon -B $(BUILD)/$(notdir $(NEON)) -G Ninja --log-level=WARNING -DCMAKE_SYSTEM_NAME=Linux \
	  -DCMAKE_CXX_COMPILER=$(NEON)/bin/aarch64-conda-linux-gnu-g++ -DCMAKE_CXX_COMPILER_LAUNCHER=ccache \
	  -DCMAKE_UNITY_BUILD_RELOCATABLE=ON -DLIBRARIES=$(TOOLCHAIN) -DGOOGLETEST=$(GOOGLETEST)
	ninja -C $(BUILD)/$(notdir $(NEON)) -j $(JOBS)
	$(NEON)/bin/qemu-execve-aarch64 -cpu neoverse-n1 -L $(NEON)/aarch64-conda-linux-gnu/sysroot \
	  $(BUILD)/$(notdir $(NEON))/cpu_test $(if $(FILTER),--gtest_filter='$(FILTER)')

test-sanitizers:
	for name in $(SANITIZE); do \
	  $(MAKE) sanitized SANITIZER=$$name BUILD=$(BUILD)/sanitize-$$name RELEASE_FLAGS='-O0 -g1'; \
	done

sanitized: configure
	$(NINJA) -k 0 sanitized_tests
	@rm -rf $(BUILD)/test-cache
	$(CTEST) -L sanitized --timeout 3600

ifneq ($(filter gpu tpu xla-cpu,$(DEVICE)),)
test-device: configure
	$(NINJA) bin/kerata conformance_test nn_test
	KERATA_TEST_DEVICE=$(DEVICE) $(BUILD)/bin/conformance_test
	KERATA_TEST_DEVICE=$(DEVICE) $(BUILD)/bin/nn_test --gtest_filter='*OnEveryDevice*'
	$(BUILD)/bin/kerata bench --device cpu,$(DEVICE)
else
test-device:
	$(error Name the device: make test-device DEVICE=gpu, or tpu, or xla-cpu)
endif

fuzz: $(TOOLCHAIN)/.complete $(LINTERS)/.complete
	$(MAKE) -j $(JOBS) -f tests/fuzz/fuzz.mk OUT=$(BUILD)/fuzz CLANG=$(LINTERS) LIBRARIES=$(TOOLCHAIN)

lint: configure $(LINTERS)/.complete
	$(NINJA) --quiet kerata_generated
	$(LINTERS)/bin/python tools/lint.py --build $(BUILD) $(addprefix --check ,$(CHECKS)) $(ONLY)

format: $(LINTERS)/.complete
	$(LINTERS)/bin/python tools/lint.py --reformat $(ONLY)

docs: $(LINTERS)/.complete
	$(LINTERS)/bin/python tools/api_reference.py

bench: all wheel
	$(NINJA) bin/bench_contender bin/bench_compile
	rm -rf $(BUILD)/bench-python && python3 -m zipfile -e $(BUILD)/kerata-*.whl $(BUILD)/bench-python
	python3 bench/run.py --build $(BUILD) $(if $(DATA),--data '$(DATA)') $(ARGS)
	$(if $(ARGS),,$(MAKE) bench-fine-tuning)

bench-fine-tuning: all $(FRAMEWORKS)/.complete
	$(FRAMEWORKS)/bin/python bench/fine_tuning.py --build $(BUILD)

package: all
	python3 tools/package.py --build $(BUILD) --environment $(TOOLCHAIN)

wheel: $(TOOLCHAIN)/.complete $(WHEEL_TOOLS)/.complete
	@rm -f $(BUILD)/kerata-*.whl
	PYTHONPATH=$(WHEEL_TOOLS) CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) python3 -m pip wheel . --verbose --wheel-dir $(BUILD) \
	  --no-build-isolation --no-deps --no-index --config-settings cmake.define.KERATA_WERROR=$(WERROR)

pins:
	python3 tools/move_pins.py $(ONLY)

clean:
	rm -rf $(BUILD)

everything: configure
	$(NINJA) -k 0
	@rm -rf $(BUILD)/test-cache

configure: $(TOOLCHAIN)/.complete $(XLA_CPU)/.complete $(WHEEL_TOOLS)/.complete
	@mkdir -p $(TOOLCHAIN)/share/kerata && ln -sfn $(XLA_CPU) $(TOOLCHAIN)/share/kerata/plugins
	@cmp -s $(BUILD)/options <<< '$(CMAKE_OPTIONS)' || { \
	  cmake --fresh -S . -B $(BUILD) $(CMAKE_OPTIONS) && echo '$(CMAKE_OPTIONS)' > $(BUILD)/options; }
	@$(NINJA) --quiet build.ninja

$(TOOLCHAIN)/.complete:
	@python3 tools/environment.py environment.yml > /dev/null

$(LINTERS)/.complete:
	@python3 tools/environment.py tools/lint.yml > /dev/null

$(TEST_TOOLS)/.complete:
	@python3 tools/environment.py tools/test.yml > /dev/null

$(FRAMEWORKS)/.complete:
	@python3 tools/environment.py tools/frameworks.yml > /dev/null

$(KERAS_HUB)/.complete:
	@python3 tools/environment.py tools/keras-hub.yml > /dev/null

$(WHEEL_TOOLS)/.complete:
	@python3 tools/environment.py tools/wheel.yml > /dev/null

$(CLOUD_TOOLS)/.complete:
	@python3 tools/environment.py tools/cloud.yml > /dev/null

$(NEON)/.complete:
	@python3 tools/environment.py tools/neon.yml > /dev/null

$(XLA_CPU)/.complete:
	@python3 tools/environment.py tools/xla-cpu.yml > /dev/null

libtpu:
	@python3 tools/environment.py tools/libtpu.yml > /dev/null || echo '$(WITHOUT_LIBTPU)'

system-tools:
	@tools/debian.sh ip=iproute2 unshare=util-linux nsenter=util-linux mount=mount xz=xz-utils \
	  git=git zsh=zsh fish=fish /usr/bin/g++=g++ /usr/bin/cmake=cmake \
	  chromium-headless-shell,chromium=chromium-headless-shell
