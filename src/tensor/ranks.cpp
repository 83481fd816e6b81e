#include "tensor/ranks.h"

#include <algorithm>

#include "backends/collectives.h"
#include "core/format.h"
#include "core/random.h"
#include "kerata/config.h"
#include "tensor/parts.h"

namespace kerata::tensor {
namespace {

std::uint64_t hash_of_type(const Shape& shape, DType dtype) {
  auto hash = static_cast<std::uint64_t>(dtype);
  for (const std::int64_t size : shape) hash = hash_combine(hash, size);
  return hash;
}

std::int64_t hash_of_values(const Array& array) {
  const std::span<const std::byte> bytes = array.bytes();
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return static_cast<std::int64_t>(std::hash<std::string_view>()(text));
}

}  // namespace

bool Ranks::is_first() const { return !are_several() || collectives_->rank() == 0; }

std::vector<std::int64_t> Ranks::exchange(std::string_view activity, std::int64_t value) const {
  return are_several() ? backends::exchange(*collectives_, activity, value) : std::vector{value};
}

bool Ranks::any(std::string_view activity, bool value) const { return least(activity, value ? 0 : 1) == 0; }

std::int64_t Ranks::least(std::string_view activity, std::int64_t value) const {
  return std::ranges::min(exchange(activity, value));
}

bool Ranks::all_equal(std::string_view activity, std::int64_t value) const {
  return backends::all_equal(exchange(activity, value));
}

std::string Ranks::broadcast(std::string_view activity, std::string text) const {
  if (!are_several()) return text;
  text.resize(exchange(activity, std::ssize(text)).front());
  collectives_->broadcast(std::as_writable_bytes(std::span(text)));
  return text;
}

Array Ranks::broadcast(std::string_view activity, const Array& array) const {
  if (!are_several()) return array;
  if (is_first()) {
    Config::List type(array.shape().begin(), array.shape().end());
    type.emplace_back(static_cast<int>(array.dtype()));
    broadcast(activity, Config(type).dump());
    // Rank 0's bytes are only read, and asking for them as mutable would copy them.
    collectives_->broadcast({const_cast<std::byte*>(array.bytes().data()), array.bytes().size()});
    return array;
  }
  const Config type = Config::parse(broadcast(activity, std::string()));
  std::vector<std::int64_t> sizes;
  for (const Config& number : type.as_list()) sizes.push_back(number.as_integer());
  const auto dtype = static_cast<DType>(sizes.back());
  sizes.pop_back();
  Array received = Array::uninitialized(Shape(sizes), dtype);
  collectives_->broadcast(received.mutable_bytes());
  return received;
}

Arrays Ranks::gather(std::string_view activity, const Array& array) const {
  if (!are_several()) return {array};
  if (!all_equal(activity, static_cast<std::int64_t>(hash_of_type(array.shape(), array.dtype())))) {
    reject("the ranks have values of different shapes or types while {}; this one's is {} {}", activity, array.dtype(),
           array.shape());
  }
  Array all = Array::uninitialized(Shape{collectives_->size()} + array.shape(), array.dtype());
  collectives_->gather(array.bytes(), all.mutable_bytes());
  Arrays parts;
  for (int rank = 0; rank < collectives_->size(); ++rank)
    parts.push_back(all.slice(rank, rank + 1).reshape(array.shape()));
  return parts;
}

std::vector<std::string> Ranks::gather(std::string_view activity, const std::string& text) const {
  if (!are_several()) return {text};
  const std::vector<std::int64_t> sizes = exchange(activity, std::ssize(text));
  std::string own = text;
  own.resize(std::ranges::max(sizes));
  std::string all(own.size() * sizes.size(), '\0');
  collectives_->gather(std::as_bytes(std::span(own)), std::as_writable_bytes(std::span(all)));
  std::vector<std::string> texts;
  texts.reserve(sizes.size());
  for (const std::int64_t size : sizes) texts.push_back(all.substr(texts.size() * own.size(), size));
  return texts;
}

Tensors Ranks::gather_replicas(std::string_view activity, const Tensors& own) const {
  Tensors all(placement_.replicas());
  for (std::size_t replica = 0; replica < own.size(); ++replica) {
    const Arrays by_rank = gather(activity, own[replica].to_array());
    for (std::size_t rank = 0; rank < by_rank.size(); ++rank) all[rank * own.size() + replica] = by_rank[rank];
  }
  return all;
}

void Ranks::synchronize(const Variables& variables) const {
  if (!are_several()) return;
  constexpr std::string_view kActivity = "sharing its variables";
  if (!all_equal(kActivity, static_cast<std::int64_t>(placement_.sharding()))) reject("the ranks disagree on sharding");
  std::uint64_t types = 0;
  for (const Variable& variable : variables)
    types = hash_combine(types, hash_of_type(variable.shape(), variable.dtype()));
  if (!all_equal(kActivity, static_cast<std::int64_t>(types))) {
    reject("the ranks disagree on the model: their variables differ in number or shape");
  }
  for (const Variable& variable : variables) {
    const Tensor value = variable.value();
    if (placement_.sharding() != Sharding::None && !any(kActivity, !value.data().is_sharded)) continue;
    const Array own = value.to_array();
    const bool agrees = all_equal(kActivity, hash_of_values(own));
    const bool is_on_host = placement_.sharding() != Sharding::None && any(kActivity, !value.data().placement);
    if (!agrees || is_on_host) variable.assign(to_keep(agrees ? own : broadcast(kActivity, own), placement_));
  }
}

void Ranks::on_first(std::string_view activity, const std::function<void()>& work) const {
  if (!are_several()) return work();
  constexpr char kBadInput = 'I', kFailure = 'E';
  std::string outcome;
  try {
    if (is_first()) work();
  } catch (const InputError& error) {
    outcome = kBadInput + std::string(error.what());
  } catch (const Error& error) {
    outcome = kFailure + std::string(error.what());
  }
  outcome = broadcast(activity, outcome);
  if (outcome.starts_with(kBadInput)) throw InputError(outcome.substr(1));
  if (outcome.starts_with(kFailure)) throw Error(outcome.substr(1));
}

}  // namespace kerata::tensor
