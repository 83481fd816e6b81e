#include "kerata/function.h"

#include <list>
#include <mutex>

#include "core/format.h"
#include "kerata/ops.h"
#include "tensor/program.h"
#include "tensor/ranks.h"

namespace kerata {

struct FlatFunction::Cache {
  struct Compiled {
    Placement placement;
    std::vector<graph::Type> types;
    std::int64_t share;
    std::vector<std::size_t> shared;
    tensor::Program program;
  };

  // With a batch, the last argument is the number of its rows.
  tensor::TracedFunction trace_body(const Placement& placement, const std::vector<graph::Type>& types,
                                    const std::optional<SharedBatch>& batch) const {
    const auto with_batch = [&](Tensors arguments) {
      if (batch) {
        const Tensor valid = replica_id() * batch->share + arange(batch->share) < arguments.back();
        arguments.pop_back();
        Tensors columns;
        for (const std::size_t place : batch->arguments) columns.push_back(arguments.at(place));
        tensor::Trace::current()->batch = {valid, batch->rows, std::move(columns)};
      }
      return body(arguments);
    };
    const std::uint64_t built = tensor::layers_built();
    tensor::TracedFunction traced = tensor::trace(with_batch, types, placement.replicas());
    // The body may have listed a model's weights before its first call made them.
    return tensor::layers_built() == built ? traced : tensor::trace(with_batch, types, placement.replicas());
  }

  tensor::Program& program_for(const Placement& placement, const std::vector<graph::Type>& types,
                               const std::optional<SharedBatch>& batch) {
    const auto [share, rows, shared] = batch.value_or(SharedBatch{});
    for (Compiled& known : compiled) {
      if (known.placement == placement && known.types == types && known.shared == shared && known.share == share &&
          known.program.serves(rows)) {
        return known.program;
      }
    }
    tensor::TracedFunction traced = trace_body(placement, types, batch);
    tensor::Ranks(placement).synchronize(traced.assigned);
    tensor::Ranks(placement).synchronize(traced.read);
    tensor::Program program(std::move(traced), placement, {.precision = precision});
    compiled.push_back({placement, types, share, shared, std::move(program)});
    return compiled.back().program;
  }

  Body body;
  Precision precision = Precision::F32;
  std::mutex mutex;
  std::list<Compiled> compiled;
};

FlatFunction::FlatFunction(Body body, Precision precision) : cache_(std::make_shared<Cache>()) {
  cache_->body = std::move(body);
  cache_->precision = precision;
}

Tensors FlatFunction::operator()(const Tensors& arguments) const {
  if (tensor::Trace::current() != nullptr) return cache_->body(arguments);
  return run(tensor::placement_for(arguments), {arguments}).front();
}

std::vector<Tensors> FlatFunction::run(const Placement& placement, const std::vector<Tensors>& given,
                                       std::optional<SharedBatch> batch) const {
  std::vector<Tensors> arguments = given;
  for (Tensors& own : arguments) {
    if (batch) own.emplace_back(Array::scalar(static_cast<double>(batch->rows), DType::Int32));
  }
  if (tensor::Trace::current() != nullptr) reject("a function cannot be run on replicas from inside another");
  if (std::ssize(arguments) != placement.local_replicas()) {
    reject("there are {} replicas, but arguments for {}", placement.local_replicas(), arguments.size());
  }
  const std::vector<graph::Type> types = tensor::types_of(arguments.front());
  for (std::size_t replica = 1; replica < arguments.size(); ++replica) {
    if (tensor::types_of(arguments[replica]) != types) {
      reject("replica {} has arguments of other shapes or types than replica 0; pad them to one size", replica);
    }
  }
  const std::scoped_lock lock(cache_->mutex);
  return cache_->program_for(placement, types, batch).run(arguments);
}

}  // namespace kerata
