#include "backends/cpu/cpu_backend.h"

#include <mutex>

#include "backends/collectives.h"
#include "backends/cpu/compiler/program.h"
#include "backends/cpu/packed/packed_layers.h"
#include "backends/cpu/runtime/cores.h"
#include "backends/cpu/runtime/denormals.h"
#include "backends/cpu/simd/bf16.h"
#include "backends/cpu/simd/elementwise.h"
#include "backends/does_not_fit.h"
#include "core/format.h"
#include "core/memory.h"
#include "graph/state.h"
#include "kerata/interrupt.h"

namespace kerata::backends::cpu {
namespace {

struct HostBuffer final : DeviceBuffer {
  explicit HostBuffer(Array array) : array(std::move(array)) {}
  Array array;
};

Array& array_in(const Buffer& buffer) {
  auto* host = dynamic_cast<HostBuffer*>(buffer.get());
  if (host == nullptr) reject("expected a buffer on the CPU, but found one of another device");
  return host->array;
}

// The pool that the next executable gets. It is never destroyed: its threads may outlive main().
struct PoolSetting {
  std::mutex mutex;
  int asked = 0;
  int sharers = 1;
  int count = usable_cores();
  std::shared_ptr<ThreadPool> pool;

  void recount() { count = asked > 0 ? asked : std::max(usable_cores() / sharers, 1); }
};

PoolSetting& pool_setting() {
  static auto* setting = new PoolSetting;
  return *setting;
}

std::shared_ptr<ThreadPool> current_pool() {
  PoolSetting& setting = pool_setting();
  const std::scoped_lock lock(setting.mutex);
  if (!setting.pool || setting.pool->size() != setting.count) {
    setting.pool = std::make_shared<ThreadPool>(setting.count);
  }
  return setting.pool;
}

class CpuExecutable final : public Executable {
 public:
  CpuExecutable(const graph::Graph& graph, const CompileOptions& options)
      : pool_(current_pool()),
        program_(graph, options.state,
                 {.threads = pool_->size(),
                  .precision = options.precision,
                  .collectives = options.collectives,
                  .packed = options.frozen && options.collectives == nullptr ? store_for(options.precision) : nullptr}),
        collectives_(options.collectives),
        state_(options.state) {
    for (const graph::Value& parameter : graph.parameters) parameters_.push_back(parameter->type);
    for (const graph::Value& result : graph.results) results_.push_back(result->type);

    const std::size_t own_bytes = program_.arena_bytes() + program_.scratch_bytes() * pool_->size();
    statistics_.flops = program_.flops();
    statistics_.bytes_accessed = program_.bytes_accessed();
    statistics_.peak_memory_bytes = own_bytes;
    for (const graph::Type& type : parameters_) statistics_.peak_memory_bytes += type.bytes();
    for (std::size_t i = state_; i < results_.size(); ++i) statistics_.peak_memory_bytes += results_[i].bytes();
    try {
      require_memory(statistics_.peak_memory_bytes, "the computation");
    } catch (const InputError& error) {
      throw DoesNotFit(error.what(), statistics_.peak_memory_bytes, memory_limit());
    }

    memory_ = allocate(own_bytes);
    program_.bind_arena(memory_.get());
  }

  Launch run(std::vector<Buffers> arguments, std::int64_t repeats) override {
    std::promise<void> done;
    done.set_value();
    return {compute(std::move(arguments), repeats), done.get_future()};
  }

  std::vector<Buffers> run_to_end(std::vector<Buffers> arguments) override { return compute(std::move(arguments), 1); }

  const Statistics& statistics() const override { return statistics_; }

 private:
  std::vector<Buffers> compute(std::vector<Buffers> arguments, std::int64_t repeats) {
    check(arguments, repeats);
    Buffers& given = arguments.front();
    Buffers results;
    for (std::size_t i = 0; i < state_; ++i) {
      // A second handle makes the array shared, and a shared array is copied before it is written.
      results.push_back(given[i].use_count() == 1 ? std::move(given[i])
                                                  : std::make_shared<HostBuffer>(array_in(given[i])));
      program_.bind_parameter(i, array_in(results[i]).mutable_bytes().data());
    }
    for (std::size_t i = state_; i < given.size(); ++i) program_.bind_parameter(i, array_in(given[i]).bytes().data());
    for (std::size_t i = state_; i < results_.size(); ++i) {
      results.push_back(std::make_shared<HostBuffer>(Array::uninitialized(results_[i].shape, results_[i].dtype)));
      program_.bind_result(i, array_in(results[i]).mutable_bytes().data());
    }

    try {
      const FlushDenormals flush;
      const Workers workers{pool_.get(), memory_.get() + program_.arena_bytes(), program_.scratch_bytes()};
      program_.repeat(workers, repeats);
    } catch (const Interrupted&) {
      if (collectives_ != nullptr) collectives_->abandon();
      throw;
    }
    given = std::move(results);
    return arguments;
  }

  void check(const std::vector<Buffers>& arguments, std::int64_t repeats) const {
    if (repeats < 1) reject("a run needs at least 1 repeat, but {} were asked for", repeats);
    if (arguments.size() != 1) reject("the CPU runs 1 replica, but arguments for {} were given", arguments.size());
    const Buffers& given = arguments.front();
    if (given.size() != parameters_.size()) {
      reject("the computation takes {} arguments, but {} were given", parameters_.size(), given.size());
    }
    for (std::size_t i = 0; i < given.size(); ++i) {
      const Array& array = array_in(given[i]);
      if (array.dtype() != parameters_[i].dtype || array.shape() != parameters_[i].shape) {
        reject("argument {} must be {}, but is {}", i, parameters_[i], graph::Type{array.dtype(), array.shape()});
      }
    }
  }

  std::shared_ptr<ThreadPool> pool_;
  Program program_;
  Collectives* collectives_;
  std::size_t state_;
  std::vector<graph::Type> parameters_, results_;
  Statistics statistics_;
  std::shared_ptr<std::byte> memory_;  // The arena, then each worker's scratch.
};

class CpuBackend final : public Backend {
 public:
  std::vector<DeviceDescription> devices() const override {
    const int threads = thread_count();
    return {{"CPU", fmt::format("{} thread{}, {}", threads, threads == 1 ? "" : "s", simd::instruction_set()),
             memory_limit()}};
  }

  Buffer upload(const Array& array, int device) override {
    check_device(device);
    return std::make_shared<HostBuffer>(array);
  }

  std::future<Array> download(const Buffer& buffer) override {
    std::promise<Array> array;
    array.set_value(array_in(buffer));
    return array.get_future();
  }

  Array read(const Buffer& buffer) override { return array_in(buffer); }

  std::unique_ptr<Executable> compile(const graph::Graph& graph, const CompileOptions& options) override {
    if (!options.topology.empty()) reject("the CPU cannot compile for the topology '{}'", options.topology);
    if (options.devices.size() != 1) {
      reject("the CPU runs 1 replica, on all its cores, but {} were asked for", options.devices.size());
    }
    check_device(options.devices.front());
    graph::check_state(graph, options.state);
    if (options.precision == Precision::BF16 && !simd::has_bf16_products()) {
      std::call_once(warned_of_bf16_, [] { warn("bf16 is not available on this CPU device; using f32"); });
    }
    return std::make_unique<CpuExecutable>(graph, options);
  }

 private:
  static void check_device(int device) {
    if (device != 0) reject("there is no CPU device {}: the only one is 0", device);
  }

  std::once_flag warned_of_bf16_;
};

}  // namespace

std::shared_ptr<Backend> make_cpu_backend() { return std::make_shared<CpuBackend>(); }

void set_thread_count(int count) {
  constexpr int kMostThreads = 1024;
  if (count < 0 || count > kMostThreads) {
    reject("the thread count must be from 1 to {}, or 0 for all cores, but is {}", kMostThreads, count);
  }
  const std::scoped_lock lock(pool_setting().mutex);
  pool_setting().asked = count;
  pool_setting().recount();
}

void share_cores_among(int processes) {
  const std::scoped_lock lock(pool_setting().mutex);
  pool_setting().sharers = processes;
  pool_setting().recount();
}

int thread_count() {
  const std::scoped_lock lock(pool_setting().mutex);
  return pool_setting().count;
}

}  // namespace kerata::backends::cpu
