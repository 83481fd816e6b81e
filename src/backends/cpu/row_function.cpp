#include "backends/cpu/row_function.h"

#include <sched.h>

#include <deque>
#include <utility>

#include "backends/cpu/compiler/program.h"
#include "backends/cpu/runtime/denormals.h"
#include "core/memory.h"

namespace kerata::backends::cpu {

// A program for each number of rows. They never run at once, so they share one block of memory.
class alignas(kCacheLine) RowFunction::Lane {
 public:
  Lane(const std::vector<SizedGraph>& graphs, Precision precision) {
    std::int64_t arena_bytes = 0;
    std::size_t scratch_bytes = 0;
    for (const SizedGraph& sized : graphs) {
      const Program& program = programs_.emplace_back(sized, precision).program;
      arena_bytes = std::max(arena_bytes, round_up(program.arena_bytes(), kCacheLine));
      scratch_bytes = std::max(scratch_bytes, program.scratch_bytes());
    }
    memory_ = allocate(arena_bytes + scratch_bytes);
    workers_ = {.pool = &caller_alone_, .scratch = memory_.get() + arena_bytes, .scratch_bytes = scratch_bytes};
    for (SizedProgram& sized : programs_) sized.program.bind_arena(memory_.get());
  }

  // Looking first leaves the cache line of a busy lane with its owner.
  bool try_claim() {
    return !busy_.load(std::memory_order_relaxed) && !busy_.exchange(true, std::memory_order_acquire);
  }
  void release() { busy_.store(false, std::memory_order_release); }

  // The largest program that fits goes first, so no row is ever padded or copied.
  void run(std::int64_t rows, std::span<const std::byte* const> inputs, std::span<std::byte* const> outputs) {
    const FlushDenormals flush;
    std::int64_t done = 0;
    for (SizedProgram& sized : programs_) {
      for (; rows - done >= sized.source.rows; done += sized.source.rows) sized.run(done, inputs, outputs, workers_);
    }
  }

  Lane* next = nullptr;

 private:
  struct SizedProgram {
    SizedProgram(const SizedGraph& sized, Precision precision)
        : source(sized),
          program(sized.graph, 0, {.threads = 1, .precision = precision}),
          first_input(sized.fixed.size()),
          first_output(sized.check_report ? 1 : 0) {
      for (std::size_t i = 0; i < first_input; ++i) program.bind_parameter(i, sized.fixed[i].bytes().data());
      for (const graph::Value& input : std::span(sized.graph.parameters).subspan(first_input)) {
        input_row_bytes.push_back(input->type.bytes() / sized.rows);
      }
      for (const graph::Value& output : std::span(sized.graph.results).subspan(first_output)) {
        output_row_bytes.push_back(output->type.bytes() / sized.rows);
      }
      if (!sized.check_report) return;
      report.resize(sized.graph.results.front()->shape().elements());
      program.bind_result(0, reinterpret_cast<std::byte*>(report.data()));
    }

    void run(std::int64_t first_row, std::span<const std::byte* const> inputs, std::span<std::byte* const> outputs,
             const Workers& workers) {
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        program.bind_parameter(first_input + i, inputs[i] + first_row * input_row_bytes[i]);
      }
      for (std::size_t i = 0; i < outputs.size(); ++i) {
        program.bind_result(first_output + i, outputs[i] + first_row * output_row_bytes[i]);
      }
      program.run(workers);
      if (source.check_report) source.check_report(report);
    }

    const SizedGraph& source;
    Program program;
    std::size_t first_input, first_output;
    std::vector<std::int64_t> input_row_bytes, output_row_bytes;
    std::vector<float> report;
  };

  std::atomic<bool> busy_ = false;
  std::deque<SizedProgram> programs_;
  std::shared_ptr<std::byte> memory_;
  Workers workers_;
  ThreadPool caller_alone_{1};
};

RowFunction::RowFunction(std::vector<SizedGraph> graphs, Precision precision, int lanes)
    : graphs_(std::move(graphs)), precision_(precision) {
  for (int i = 0; i < lanes; ++i) prepared_.push_back(std::make_unique<Lane>(graphs_, precision_));
}

RowFunction::~RowFunction() {
  for (const Lane* lane = added_; lane != nullptr;) delete std::exchange(lane, lane->next);
}

RowFunction::Lane& RowFunction::claim_lane() const {
  // Starting from the core's number keeps callers apart, and a lane's memory in one core's cache.
  const auto core = static_cast<std::size_t>(std::max(sched_getcpu(), 0));
  for (std::size_t i = 0; i < prepared_.size(); ++i) {
    if (Lane& lane = *prepared_[(core + i) % prepared_.size()]; lane.try_claim()) return lane;
  }
  for (Lane* lane = added_; lane != nullptr; lane = lane->next) {
    if (lane->try_claim()) return *lane;
  }
  auto* lane = new Lane(graphs_, precision_);
  lane->try_claim();
  while (!added_.compare_exchange_weak(lane->next, lane)) {
  }
  return *lane;
}

void RowFunction::run(std::int64_t rows, std::span<const std::byte* const> inputs,
                      std::span<std::byte* const> outputs) const {
  const std::unique_ptr<Lane, decltype([](Lane* lane) { lane->release(); })> lane(&claim_lane());
  lane->run(rows, inputs, outputs);
}

}  // namespace kerata::backends::cpu
