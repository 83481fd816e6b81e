#include "kerata/strategy.h"

#include "core/format.h"
#include "data/share.h"
#include "distribute/shares.h"
#include "kerata/ops.h"
#include "kerata/seed.h"
#include "tensor/ranks.h"
#include "tensor/tensor_data.h"

namespace kerata {
namespace {

Tensors of_all_replicas(const PerReplica& value, const Placement& placement) {
  const tensor::Ranks ranks(placement);
  if (!ranks.are_several()) return value.values;
  if (std::ssize(value.values) != placement.local_replicas()) {
    reject("each rank has {} replica(s), but {} values were given", placement.local_replicas(), value.values.size());
  }
  return ranks.gather_replicas("combining the replicas' values", value.values);
}

// The batch that the arguments are shares of, if there is one.
std::optional<FlatFunction::SharedBatch> batch_of(const std::vector<PerReplica>& arguments, int replicas) {
  std::optional<FlatFunction::SharedBatch> found;
  std::int64_t padding = 0;
  bool differ = false;
  for (std::size_t place = 0; place < arguments.size(); ++place) {
    const auto& [values, batch_rows] = arguments[place];
    if (batch_rows == 0) continue;
    const std::int64_t share = values.front().shape()[0];
    if (!found) found = {share, batch_rows};
    differ |= found->share != share || found->rows != batch_rows;
    padding += share * replicas - batch_rows;
    found->arguments.push_back(place);
  }
  if (differ) found = {0, padding, found->arguments};
  return found;
}

}  // namespace

Strategy::Strategy(const ClusterResolver& resolver, int replicas)
    : placement_(Placement::of_type(resolver.type(), replicas)) {}

std::vector<PerReplica> Strategy::run_flat(const FlatFunction& step, const std::vector<PerReplica>& arguments) const {
  const int replicas = placement_.local_replicas();
  std::vector<Tensors> by_replica(replicas);
  for (const auto& [values, batch_rows] : arguments) {
    if (std::ssize(values) != replicas) {
      reject("there are {} replicas, but an argument has {} values", replicas, values.size());
    }
    for (int replica = 0; replica < replicas; ++replica) by_replica[replica].push_back(values[replica]);
  }
  const std::optional<FlatFunction::SharedBatch> batch = batch_of(arguments, num_replicas());
  std::vector<PerReplica> results;
  for (const Tensors& outputs : step.run(placement_, by_replica, batch)) {
    results.resize(outputs.size());
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      results[i].values.push_back(outputs[i]);
      if (batch && outputs[i].rank() > 0 && outputs[i].shape()[0] == batch->share) results[i].batch_rows = batch->rows;
    }
  }
  return results;
}

// Both combine on the host, where their results are nearly always wanted and nothing need be compiled for a device.
Tensor Strategy::reduce(ReduceOp op, const PerReplica& value) const {
  const DeviceScope host{Placement()};
  const Tensor stacked = stack(of_all_replicas(value, placement_));
  return op == ReduceOp::Sum ? sum(stacked, 0) : mean(stacked, 0);
}

Tensor Strategy::gather(const PerReplica& value, int axis) const {
  const DeviceScope host{Placement()};
  return concatenate(of_all_replicas(value, placement_), axis);
}

Strategy::Batches Strategy::distribute(const Dataset& dataset, std::int64_t pass) const {
  return {dataset, pass, placement_};
}

Strategy::Batches::Batches(const Dataset& dataset, std::int64_t pass, Placement placement)
    : placement_(std::move(placement)),
      share_size_(distribute::share_size(dataset.batch_size().value_or(0), placement_.replicas())) {
  const std::uint64_t seed = tensor::Ranks(placement_).exchange("distributing data", next_seed()).front();
  if (share_size_ == 0) reject("distribute needs a batched Dataset; call batch() on it");
  source_ = std::make_shared<data::ShareReader>(dataset, placement_.first_replica() * share_size_,
                                                placement_.local_replicas() * share_size_,
                                                Dataset::Position{.seed = seed, .pass = pass});
  advance();
}

void Strategy::Batches::advance() {
  current_.reset();
  const std::optional<data::ShareReader::Part> part = source_->next();
  if (!part) return;
  const Batch& batch = part->rows;
  const Array weights = batch.sample_weight.defined() ? batch.sample_weight : Array::full({batch.rows()}, 1);

  DistributedBatch shares{.x = std::vector<PerReplica>(batch.x.size()), .y = std::vector<PerReplica>(batch.y.size())};
  for (int replica = 0; replica < placement_.local_replicas(); ++replica) {
    const std::int64_t real = part->batch_rows - (placement_.first_replica() + replica) * share_size_;
    std::vector<std::int32_t> rows;
    std::vector<bool> valid;
    for (std::int64_t i = 0; i < share_size_; ++i) {
      valid.push_back(i < real);
      rows.push_back(i < real ? static_cast<std::int32_t>(replica * share_size_ + i) : 0);
    }
    const auto send = [&](PerReplica& to, const Array& share) {
      to.values.push_back(tensor::place(share, placement_.replica(replica)));
      to.batch_rows = part->batch_rows;
    };
    for (std::size_t i = 0; i < batch.x.size(); ++i) send(shares.x[i], batch.x[i].take(rows));
    for (std::size_t i = 0; i < batch.y.size(); ++i) send(shares.y[i], batch.y[i].take(rows));
    send(shares.sample_weight, weights.take(rows));
    send(shares.valid, Array({share_size_}, valid));
  }
  current_ = std::move(shares);
}

}  // namespace kerata
