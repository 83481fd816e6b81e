#include "tensor/random_bits.h"

#include <numbers>

#include "core/random.h"
#include "kerata/ops.h"
#include "tensor/batch_share.h"

namespace kerata::tensor {
namespace {

// A bijection of uint32 in which each input bit flips about half of the output bits (Chris Wellons's "lowbias32").
Tensor mix_bits(Tensor bits) {
  bits = (bits ^ right_shift(bits, 16)) * 0x7feb352dU;
  bits = (bits ^ right_shift(bits, 15)) * 0x846ca68bU;
  return bits ^ right_shift(bits, 16);
}

Tensor low_word(std::uint64_t bits) { return full({}, static_cast<std::uint32_t>(bits), DType::UInt32); }

}  // namespace

Tensor random_places(const Shape& shape, bool per_row) {
  const Tensor own = iota({shape.elements()}, 0, DType::UInt32);
  if (!per_row) return reshape(own, shape);
  return row_by_row(reshape(own + cast(replica_id(), DType::UInt32) * low_word(shape.elements()), shape), {});
}

Tensor random_bits(const Tensor& places, const RandomKey& key) {
  const std::uint64_t stream = hash_combine(0, key.draw);
  // Two words, so that two steps whose first words are near each other do not draw shifted copies of one sequence.
  const auto word = [&](std::uint64_t salt) {
    Tensor bits = mix_bits(mix_bits(key.seed ^ low_word(salt)) + key.step);
    for (const Tensor& iteration : key.iterations) bits = mix_bits(bits + iteration);
    return bits;
  };
  return mix_bits(mix_bits(places + word(stream)) ^ word(stream >> 32));
}

Tensor uniform_from(const Tensor& bits) {
  return cast(cast(right_shift(bits, 8), DType::Int32), DType::Float32) * 0x1p-24;
}

// Box and Muller's transform.
Tensor normal_from(const Tensor& first, const Tensor& second) {
  return sqrt(-2 * log(1 - first)) * cos(2 * std::numbers::pi * second);
}

}  // namespace kerata::tensor
