# Run by `make fuzz`, which sets OUT, CLANG (an environment with clang) and LIBRARIES (one with the libraries).
# To add a parser: write targets/NAME.cpp, put valid inputs in seeds/NAME/, and list the sources that it needs here.

common := core/array core/cgroup core/dtype core/file core/format core/half core/limits core/log core/memory \
  core/mapped_file core/reshape core/scratch_file core/shape data/byte_source
checkpoint := core/config core/config_json formats/checkpoints/checkpoint_file
example := data/tfrecord/example
frozen := core/config core/config_json tensor/frozen/load_frozen tensor/frozen/open_function \
  $(patsubst src/%.cpp,%,$(wildcard src/graph/*.cpp src/graph/definitions/*.cpp src/graph/open/*.cpp))
graph := $(addprefix backends/remote/protocol/,decode_graph encode_graph messages) \
  backends/remote/server/depth_limits \
  $(patsubst src/%.cpp,%,$(wildcard src/graph/*.cpp src/graph/definitions/*.cpp))
idx := data/elements data/idx
npy := data/elements data/npy data/npy_header
safetensors := core/config core/config_json data/safetensors/file
tokenizer := core/config core/config_json $(patsubst src/%.cpp,%,$(wildcard src/data/text/*.cpp))
table := $(tokenizer) $(patsubst src/%.cpp,%,$(wildcard src/data/table/*.cpp))
tfrecord := data/tfrecord/records

NAMES := $(or $(ONLY),$(basename $(notdir $(wildcard tests/fuzz/targets/*.cpp))))
SECONDS_EACH ?= 30
COMPILER := $(CLANG)/bin/clang --driver-mode=g++ -std=c++20 -O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS \
  -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all

.PHONY: run programs
.SECONDARY:
.SECONDEXPANSION:

# What each run learns stays in OUT for the next, and so does an input that fails.
# Only protobuf marks its containers for ASan, and its library, built without it, leaves those marks wrong.
run: programs
	@for name in $(NAMES); do \
	  echo "fuzzing $$name"; mkdir -p $(OUT)/corpus/$$name; \
	  ASAN_OPTIONS=detect_container_overflow=0 \
	  $(OUT)/bin/$$name -max_total_time=$(SECONDS_EACH) -timeout=10 -verbosity=0 -print_funcs=0 -print_final_stats=1 \
	    -artifact_prefix=$(OUT)/$$name- $(OUT)/corpus/$$name tests/fuzz/seeds/$$name || exit; \
	done

programs: $(NAMES:%=$(OUT)/bin/%)

objects = $(patsubst %,$(OUT)/src/%.o,$(common) $($1))
$(OUT)/bin/%: $(OUT)/tests/fuzz/targets/%.o $(OUT)/tests/fuzz/drivers/libfuzzer.o $$(call objects,$$*)
	@mkdir -p $(@D)
	$(COMPILER) $^ -L$(LIBRARIES)/lib -Wl,-rpath,$(LIBRARIES)/lib -lcrc32c -lfmt -liconv -lutf8proc -lz $(LINKED) -o $@

COMPILE = $(COMPILER) $(FLAGS) -Iinclude -Isrc -Itests -isystem $(LIBRARIES)/include -MMD -MP -c $< -o $@
$(OUT)/%.o: %.cpp
	@mkdir -p $(@D)
	$(COMPILE)

$(OUT)/src/core/half.o: FLAGS := -isystem $(LIBRARIES)/include/eigen3

# The worker's messages, without gRPC.
$(OUT)/bin/graph: $(OUT)/worker.pb.o
$(OUT)/bin/graph: LINKED := -lprotobuf-lite -labsl_log_internal_check_op -labsl_log_internal_message
wire_users := $(OUT)/worker.pb.o $(OUT)/tests/fuzz/targets/graph.o $(filter $(OUT)/src/backends/%,$(call objects,graph))
$(wire_users): $(OUT)/worker.pb.cc
$(wire_users): FLAGS := -isystem $(OUT) -DNDEBUG -fclang-abi-compat=17

$(OUT)/worker.pb.o:
	$(COMPILE)

$(OUT)/worker.pb.cc: src/backends/remote/protocol/worker.proto
	@mkdir -p $(@D)
	$(LIBRARIES)/bin/protoc --proto_path=$(<D) --cpp_out=$(@D) $(<F)

-include $(shell find $(OUT) -name '*.d' 2> /dev/null)
