#include "tensor/split_program.h"

#include <algorithm>

#include "core/format.h"
#include "tensor/composite.h"

namespace kerata::tensor {
namespace {

TracedFunction for_each_replica(TracedFunction traced, const graph::BatchAxes& batch_axes, int replicas) {
  if (replicas > 1) traced.graph = replica_graph(traced, batch_axes, replicas);
  return traced;
}

// The last real row stands in for the padding.
Array rows_of_replica(const Array& batch, int axis, int replica, int replicas) {
  const Shape& shape = batch.shape();
  const int place = shape.resolve(axis);
  const std::int64_t rows = shape[place], share = graph::share_of(rows, replicas);
  const std::int64_t batches = shape.slice(0, place).elements();
  std::vector<std::int32_t> own(batches * share);
  for (std::int64_t i = 0; i < std::ssize(own); ++i) {
    own[i] = static_cast<std::int32_t>(i / share * rows + std::min(replica * share + i % share, rows - 1));
  }
  return batch.reshape(Shape{batches * rows} + shape.slice(place + 1)).take(own).reshape(shape.with(place, share));
}

}  // namespace

Tensor split_rows(const Tensor& x) {
  if (x.rank() == 0) reject("a batch needs an axis of rows, found a scalar");
  if (Trace::current() == nullptr) return x;
  return composite({graph::kSplitRows}, {x}, [](const Tensors& same) { return same; })[0];
}

graph::Graph replica_graph(const TracedFunction& traced, const graph::BatchAxes& batch_axes, int replicas) {
  graph::BatchAxes all(traced.assigned.size() + traced.read.size() + traced.captured.size());
  all.insert(all.end(), batch_axes.begin(), batch_axes.end());
  if (all.size() > traced.graph.parameters.size()) reject("there are more batch axes than arguments");
  return graph::split_among_replicas(traced.graph, all, replicas);
}

SplitProgram::SplitProgram(TracedFunction traced, Placement placement, graph::BatchAxes batch_axes,
                           const ProgramOptions& options)
    : placement_(std::move(placement)),
      batch_axes_(std::move(batch_axes)),
      program_(for_each_replica(std::move(traced), batch_axes_, placement_.replicas()), placement_, options) {}

std::vector<Tensors> SplitProgram::send(const Tensors& arguments) const {
  const int replicas = placement_.replicas();
  std::vector<Tensors> sent(placement_.local_replicas());
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (replicas == 1 || i >= batch_axes_.size() || !batch_axes_[i]) {
      const Tensor whole = place(arguments[i], placement_);
      for (Tensors& own : sent) own.push_back(whole);
      continue;
    }
    const Array batch = arguments[i].to_array();
    for (int replica = 0; replica < std::ssize(sent); ++replica) {
      const Array share = rows_of_replica(batch, *batch_axes_[i], placement_.first_replica() + replica, replicas);
      sent[replica].push_back(place(share, placement_.replica(replica)));
    }
  }
  return sent;
}

}  // namespace kerata::tensor
