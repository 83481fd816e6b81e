#include "tensor/ops/frames.h"

#include <numeric>

#include "core/format.h"
#include "kerata/ops.h"
#include "tensor/ops/gathers.h"

namespace kerata::tensor {
namespace {

// The places of the elements of all frames, one after another.
Tensor frame_places(std::int64_t count, std::int64_t size, std::int64_t stride, std::int64_t dilation) {
  return ravel(iota({count, size}, 0) * stride + iota({count, size}, 1) * dilation);
}

}  // namespace

void expect_length(std::string_view name, std::int64_t value, std::int64_t least) {
  if (value < least || value > INT32_MAX) reject("{} must be from {} to 2^31 - 1, found {}", name, least, value);
}

Tensor zeros_around(const Tensor& x, int axis, std::int64_t before, std::int64_t after) {
  std::vector<PadWidth::Pair> widths(x.rank());
  widths[axis] = {before, after};
  return pad(x, widths);
}

// Both move the longest blocks of elements that no frame's edge cuts.
Tensor split_into_frames(const Tensor& x, int axis, std::int64_t size, std::int64_t stride, std::int64_t dilation) {
  const Shape outer = x.shape().slice(0, axis), inner = x.shape().slice(axis + 1);
  const std::int64_t length = x.shape()[axis], span = (size - 1) * dilation + 1;
  const std::int64_t count = length < span ? 0 : (length - span) / stride + 1;
  const Shape shape = outer + Shape{count, size} + inner;
  if (count == 0 || (stride == size && dilation == 1)) return reshape(slice(x, axis, 0, count * size), shape);

  const std::int64_t block = dilation == 1 ? std::gcd(size, stride) : 1, blocks = length / block;
  const Tensor table = reshape(slice(x, axis, 0, blocks * block), outer + Shape{blocks, block} + inner);
  return reshape(take_clamped(table, frame_places(count, size / block, stride / block, dilation), axis), shape);
}

Tensor overlap_frames(const Tensor& frames, int axis, std::int64_t stride) {
  const Shape outer = frames.shape().slice(0, axis), inner = frames.shape().slice(axis + 2);
  const std::int64_t count = frames.shape()[axis], size = frames.shape()[axis + 1];
  expect_length("the number of frames", count);
  const std::int64_t length = (count - 1) * stride + size, block = std::gcd(size, stride);
  expect_length("the length of the result", length);
  const Shape shape = outer + Shape{length} + inner;
  if (stride == size) return reshape(frames, shape);

  const Shape each_block = outer + Shape{count * size / block};
  const Tensor places = broadcast_to(frame_places(count, size / block, stride / block, 1), each_block);
  const Tensor blocks = reshape(frames, each_block + Shape{block} + inner);
  const Tensor empty = zeros(outer + Shape{length / block, block} + inner, frames.dtype());
  return reshape(scatter_clamped(empty, places, blocks, graph::Combine::Add), shape);
}

}  // namespace kerata::tensor
