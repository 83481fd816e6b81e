#include "tensor/eager.h"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "graph/identity.h"
#include "graph/ops.h"
#include "graph/transform.h"
#include "tensor/executable_cache.h"
#include "tensor/program.h"

namespace kerata::tensor {

// These bound the size of a program, and what all of a thread's waiting operations keep alive.
constexpr std::int64_t kMostWaitingOperations = 64, kMostWaitingBytes = 32 << 20;

// While one lives, its bytes count among those that wait for the thread that made it.
class WaitingBytes {
 public:
  explicit WaitingBytes(std::int64_t bytes) : bytes_(bytes), are_too_many_((*total_ += bytes) >= kMostWaitingBytes) {}
  WaitingBytes(const WaitingBytes&) = delete;
  WaitingBytes& operator=(const WaitingBytes&) = delete;
  ~WaitingBytes() { *total_ -= bytes_; }

  bool are_too_many() const { return are_too_many_; }

 private:
  static inline thread_local const auto of_thread = std::make_shared<std::atomic<std::int64_t>>();

  std::shared_ptr<std::atomic<std::int64_t>> total_ = of_thread;
  std::int64_t bytes_;
  bool are_too_many_;
};

struct Deferred {
  Deferred(graph::Graph function, Tensors arguments, std::int64_t bytes)
      : function(std::move(function)), arguments(std::move(arguments)), bytes(bytes) {}

  graph::Graph function;
  Tensors arguments;
  WaitingBytes bytes;
  std::string signature;
  std::int64_t operations = 1;  // At most, with all that it waits for.
};

namespace {

// Guards `deferred` and `buffers` of all tensors. It is not held while a program runs, so two threads may both compute
// one tensor; the first to finish sets it.
std::mutex deferred_mutex;

// The deferred tensors that one waits for on its own device, as a program.
class WaitingWork {
 public:
  explicit WaitingWork(const Tensor& wanted) : device_(*wanted.data().placement) {
    const Deferred& work = *wanted.data().deferred;
    operations_.reserve(work.operations);
    leaves_.reserve(work.arguments.size());
    wiring_.reserve(2 * work.operations);
    key_.reserve(work.operations * (work.signature.size() + 8) + 32);
    add(wanted.shared_data());
    for (Operation& operation : operations_) {
      // One that someone else holds is kept, lest it be computed again.
      operation.is_kept = operation.data->use_count() > operation.readers || &operation == &operations_.back();
      key_.push_back(operation.is_kept ? 'k' : '-');
    }
  }

  void run() {
    const auto executable = cached_executable(std::move(key_), device_, 0, [&] { return stitch(); });
    std::vector<backends::Buffers> arguments(1);
    arguments[0].reserve(leaves_.size());
    for (const Tensor* leaf : leaves_)
      arguments[0].push_back(buffer_on(*leaf, device_.backend(), device_.devices()[0]));
    std::vector<backends::Buffers> results = executable->run_to_end(std::move(arguments));

    const std::scoped_lock lock(deferred_mutex);
    auto result = results[0].begin();
    for (const Operation& operation : operations_) {
      if (!operation.is_kept) continue;
      const Tensor::Data& data = **operation.data;
      if (std::exchange(data.deferred, nullptr)) data.buffers.push_back(std::move(*result));
      ++result;
    }
  }

 private:
  struct Operation {
    const std::shared_ptr<const Tensor::Data>* data;
    std::shared_ptr<const Deferred> work;
    std::int64_t readers = 0;
    bool is_kept = false;
  };

  // Even for an operation, and odd for a tensor that the program takes.
  std::size_t number_of(const Tensor& x) {
    const Tensor::Data& data = x.data();
    for (std::size_t i = operations_.size(); i-- > 0;) {
      if (operations_[i].data->get() == &data) return 2 * i;
    }
    if (data.deferred && data.placement == device_) return 2 * add(x.shared_data());
    const auto known = std::ranges::find(leaves_, &data, [](const Tensor* leaf) { return &leaf->data(); });
    const std::size_t place = known - leaves_.begin();
    if (known == leaves_.end()) leaves_.push_back(&x);
    return 2 * place + 1;
  }

  std::size_t add(const std::shared_ptr<const Tensor::Data>& data) {
    const Deferred& work = *data->deferred;
    for (const Tensor& argument : work.arguments) number_of(argument);
    key_ += work.signature;
    for (const Tensor& argument : work.arguments) {
      const std::size_t number = wiring_.emplace_back(number_of(argument));
      graph::append_signature(number, key_);
      if (number % 2 == 0) ++operations_[number / 2].readers;
    }
    operations_.push_back({&data, data->deferred});
    return operations_.size() - 1;
  }

  graph::Graph stitch() const {
    graph::Graph whole;
    for (const Tensor* leaf : leaves_) whole.parameters.push_back(graph::parameter(leaf->data().type));
    graph::Values values;
    auto number = wiring_.begin();
    for (const Operation& operation : operations_) {
      graph::Values arguments(operation.work->arguments.size());
      for (graph::Value& argument : arguments) {
        argument = (*number % 2 == 0 ? values : whole.parameters)[*number / 2];
        ++number;
      }
      values.push_back(graph::inline_call(operation.work->function, arguments)[0]);
      if (operation.is_kept) whole.results.push_back(values.back());
    }
    return whole;
  }

  const Placement& device_;
  std::vector<Operation> operations_;  // Each after those that it reads.
  std::vector<const Tensor*> leaves_;
  std::vector<std::size_t> wiring_;  // The numbers of all their arguments.
  std::string key_ = "deferred";
};

// A number that changes from call to call, such as a step's size, must not make each call a new program. Zeros and
// ones stay, since so much folds with them.
bool may_vary(const graph::Value& value) {
  if (value->op != graph::Op::Constant) return false;
  const std::optional<double> number = graph::splat_value(value);
  return number != 0.0 && number != 1.0;
}

// A tensor from another trace is for Trace::finish() to refuse.
bool can_wait(const graph::Graph& function, const graph::Values& nodes) {
  const auto needs_to_run = [](const graph::Value& value) {
    return value->op == graph::Op::Parameter || may_never_end(*value);
  };
  return std::ssize(function.parameters) <= kMostWaitingOperations &&
         std::none_of(nodes.begin() + std::ssize(function.parameters), nodes.end(), needs_to_run);
}

void make_arguments_of_constants(Deferred& work, const graph::Values& nodes) {
  graph::Values constants, stand_ins;
  std::ranges::copy_if(nodes, std::back_inserter(constants), may_vary);
  for (const graph::Value& constant : constants) {
    stand_ins.push_back(work.function.parameters.emplace_back(graph::parameter(constant->type)));
    work.arguments.emplace_back(constant->get<Array>());
  }
  work.function.results = graph::substitute(work.function.results, constants, stand_ins);
}

Tensor defer(graph::Graph function, const graph::Values& nodes, Tensors arguments) {
  std::int64_t bytes = function.results[0]->type.bytes();
  for (const graph::Value& value : nodes) bytes += value->operands.empty() ? value->type.bytes() : 0;
  // Whoever else has such memory could write to it before it is read.
  const bool may_change = std::ranges::any_of(
      arguments, [](const Tensor& x) { return x.data().host.defined() && !x.data().host.owns_memory(); });
  const auto work = std::make_shared<Deferred>(std::move(function), std::move(arguments), bytes);
  const bool has_constants = std::ranges::any_of(nodes, may_vary);
  if (has_constants) make_arguments_of_constants(*work, nodes);
  work->signature = has_constants ? signature(work->function) : signature(work->function, nodes);
  const graph::Type& type = work->function.results[0]->type;
  {
    const std::scoped_lock lock(deferred_mutex);
    for (const Tensor& argument : work->arguments) {
      const Deferred* earlier = argument.data().deferred.get();
      work->operations += earlier != nullptr ? earlier->operations : 0;
    }
  }
  Tensor result(std::make_shared<Tensor::Data>(
      Tensor::Data{.type = type, .placement = placement_for(work->arguments), .deferred = work, .was_deferred = true}));
  if (may_change || work->operations >= kMostWaitingOperations || work->bytes.are_too_many()) computed_buffers(result);
  return result;
}

}  // namespace

Tensors evaluate(const std::function<Tensors()>& body) {
  if (Trace::current() != nullptr) return body();
  std::optional<Trace> trace(std::in_place);
  Tensors outputs = body();
  if (outputs.size() == 1 && trace->is_pure()) {
    graph::Graph function{.results = {trace->node(outputs[0])}};
    function.parameters = trace->stand_ins;
    if (const graph::Values nodes = nodes_of(function); can_wait(function, nodes)) {
      outputs[0] = defer(std::move(function), nodes, std::move(trace->captured));
      return outputs;
    }
  }
  TracedFunction traced = trace->finish(outputs);
  trace.reset();
  Placement placement = placement_for(traced.captured);
  Program program(std::move(traced), std::move(placement), {.reuse_executable = true});
  Tensors results = program.run({{}}).front();
  program.wait();
  return results;
}

Tensor deferred(graph::Graph function, Tensors arguments) {
  const graph::Values nodes = nodes_of(function);
  return defer(std::move(function), nodes, std::move(arguments));
}

const backends::Buffers& computed_buffers(const Tensor& x) {
  const Tensor::Data& data = x.data();
  if (!data.was_deferred) return data.buffers;
  std::unique_lock lock(deferred_mutex);
  if (!data.deferred) return data.buffers;
  WaitingWork work(x);
  lock.unlock();
  work.run();
  return data.buffers;
}

}  // namespace kerata::tensor
