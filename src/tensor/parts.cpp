#include "tensor/parts.h"
#include <algorithm>
#include <cstring>
#include <utility>
#include "backends/collectives.h"
#include "graph/shard.h"
#include "tensor/ranks.h"

namespace kerata::tensor {
namespace {

constexpr std::string_view kLending = "handing its shards to rank 0";
constexpr std::int64_t kNoMore = -1;

// What rank 0 may ask for, within on_first_rank().
thread_local const Tensors* lent_tensors = nullptr;

Array local_parts(const Tensor& x) {
  std::vector<std::future<Array>> downloads;
  for (const backends::Buffer& part : x.data().buffers)
    downloads.push_back(x.data().placement->backend().download(part));
  Arrays parts;
  for (std::future<Array>& download : downloads) parts.push_back(download.get());
  return concatenate(parts);
}

Array parts_of_all_ranks(const Tensor& x) {
  const Placement& placement = *x.data().placement;
  Array own = local_parts(x);
  backends::Collectives* ranks = placement.collectives();
  if (ranks == nullptr) return own;
  Array all = Array::uninitialized({own.rows() * ranks->size()}, own.dtype());
  if (lent_tensors == nullptr) {
    Ranks(placement).exchange("reading a sharded variable", 0);
    ranks->gather(own.bytes(), all.mutable_bytes());
    return all;
  }
  const auto is_it = [&](const Tensor& lent) { return lent.data().buffers == x.data().buffers; };
  const auto found = std::ranges::find_if(*lent_tensors, is_it);
  if (found == lent_tensors->end()) throw Error("rank 0 cannot read a sharded variable that is not the model's");
  Ranks(placement).exchange(kLending, found - lent_tensors->begin());
  ranks->gather_to_first(own.bytes(), all.mutable_bytes());
  return all;
}

}  // namespace

Tensor from_parts(graph::Type whole, Placement placement, backends::Buffers parts) {
  return Tensor(std::make_shared<Tensor::Data>(Tensor::Data{
      .type = std::move(whole), .placement = std::move(placement), .buffers = std::move(parts), .is_sharded = true}));
}

Tensor in_parts(const Tensor& x, const Placement& placement) {
  if (x.data().is_sharded && x.data().placement == placement) return x;
  const Array whole = x.to_array();
  const graph::Type type = graph::part_type(x.data().type, placement.replicas());
  backends::Buffers parts;
  for (int replica = 0; replica < placement.local_replicas(); ++replica) {
    Array part = Array::zeros(type.shape, type.dtype);
    const std::size_t start =
        std::min<std::size_t>((placement.first_replica() + replica) * type.bytes(), whole.bytes().size());
    const std::span<const std::byte> rest = whole.bytes().subspan(start);
    std::copy_n(rest.begin(), std::min<std::size_t>(rest.size(), type.bytes()), part.mutable_bytes().begin());
    parts.push_back(placement.backend().upload(part, placement.devices()[replica]));
  }
  return from_parts(x.data().type, placement, std::move(parts));
}

Tensor to_keep(const Array& value, const Placement& placement) {
  const bool may_be_sharded =
      placement.sharding() != Sharding::None && graph::is_worth_sharding({value.dtype(), value.shape()});
  return may_be_sharded ? in_parts(value, placement) : Tensor(value);
}

Array joined_parts(const Tensor& x) { return parts_of_all_ranks(x).slice(0, x.shape().elements()).reshape(x.shape()); }

void on_first_rank(const Placement& placement, const Variables& variables, const std::function<void()>& work) {
  if (lent_tensors != nullptr) return work();
  const Ranks ranks(placement);
  Tensors sharded;
  for (const Variable& variable : variables) {
    const Tensor& value = variable.state().value;
    if (ranks.are_several() && value.defined() && value.data().is_sharded) sharded.push_back(value);
  }
  if (sharded.empty()) return ranks.is_first() ? work() : void();
  if (!ranks.is_first()) {
    for (std::int64_t asked = 0; (asked = ranks.exchange(kLending, 0).front()) != kNoMore;) {
      placement.collectives()->gather_to_first(local_parts(sharded.at(asked)).bytes(), {});
    }
    return;
  }
  std::exception_ptr failure;
  lent_tensors = &sharded;
  try {
    work();
  } catch (...) {
    failure = std::current_exception();
  }
  lent_tensors = nullptr;
  ranks.exchange(kLending, kNoMore);
  if (failure) std::rethrow_exception(failure);
}

}  // namespace kerata::tensor
