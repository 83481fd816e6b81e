# Run by `make fuzz`, which sets OUT, CLANG (an environment with clang) and LIBRARIES (one with the libraries).
# To add a parser: write targets/NAME.cpp, put valid inputs in seeds/NAME/, and list the sources that it needs here.

common := core/array core/cgroup core/dtype core/file core/format core/log core/memory core/reshape core/shape \
  data/byte_source
example := data/tfrecord/example
idx := data/elements data/idx
npy := data/elements data/mapped_file data/npy data/npy_header
table := core/config core/config_json $(patsubst src/%.cpp,%,$(wildcard src/data/table/*.cpp))
tfrecord := data/tfrecord/records

NAMES := $(or $(ONLY),$(basename $(notdir $(wildcard tests/fuzz/targets/*.cpp))))
SECONDS_EACH ?= 30
COMPILER := $(CLANG)/bin/clang --driver-mode=g++ -std=c++20 -O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS \
  -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all

.PHONY: run programs
.SECONDARY:
.SECONDEXPANSION:

# What each run learns stays in OUT for the next, and so does an input that fails.
run: programs
	@for name in $(NAMES); do \
	  echo "fuzzing $$name"; mkdir -p $(OUT)/corpus/$$name; \
	  $(OUT)/bin/$$name -max_total_time=$(SECONDS_EACH) -timeout=10 -verbosity=0 -print_funcs=0 -print_final_stats=1 \
	    -artifact_prefix=$(OUT)/$$name- $(OUT)/corpus/$$name tests/fuzz/seeds/$$name || exit; \
	done

programs: $(NAMES:%=$(OUT)/bin/%)

objects = $(patsubst %,$(OUT)/src/%.o,$(common) $($1))
$(OUT)/bin/%: $(OUT)/tests/fuzz/targets/%.o $(OUT)/tests/fuzz/drivers/libfuzzer.o $$(call objects,$$*)
	@mkdir -p $(@D)
	$(COMPILER) $^ -L$(LIBRARIES)/lib -Wl,-rpath,$(LIBRARIES)/lib -lcrc32c -lfmt -liconv -lutf8proc -lz -o $@

$(OUT)/%.o: %.cpp
	@mkdir -p $(@D)
	$(COMPILER) -Iinclude -Isrc -Itests -isystem $(LIBRARIES)/include -MMD -MP -c $< -o $@

-include $(shell find $(OUT) -name '*.d' 2> /dev/null)
