#include "backends/cpu/products/operand.h"

#include <utility>

namespace kerata::backends::cpu {

using graph::Op;

namespace {

// The value before a reshape that only merged two axes into the batch. No view can do that if memory keeps them apart.
graph::Value with_unmerged_batch(const graph::Value& value) {
  if (value->op != Op::Reshape || value->shape().rank() != 3) return value;
  const Shape& before = value->operands[0]->shape();
  return before.rank() == 4 && before.slice(2) == value->shape().slice(1) ? value->operands[0] : value;
}

// A view is read where it lies if its rows or its columns are contiguous.
Operand read_matrices(StepBuilder& step, const graph::Value& merged) {
  const graph::Value value = with_unmerged_batch(merged);
  const auto is_contiguous = [](const View& view, int from_end) {
    return view.slot != kIndices && (view.sizes.end()[-from_end] == 1 || view.strides.end()[-from_end] == 1);
  };
  if (const View& view = step.lowering().view(value); !is_contiguous(view, 1) && !is_contiguous(view, 2)) {
    step.lowering().copy(value);
  }
  const View view = step.read_view(value);
  const bool transposed = !is_contiguous(view, 1), unmerged = value != merged;
  return {.place = {view.slot, view.offset * 4},
          .rows = value->shape()[-2],
          .columns = value->shape()[-1],
          .transposed = transposed,
          .batch_stride = view.strides[unmerged ? 1 : 0],
          .stride = view.strides.end()[transposed ? -1 : -2],
          .inner_batch = unmerged ? view.sizes[1] : INT64_MAX,
          .outer_stride = view.strides.front()};
}

// All axes but the last make up the rows.
Operand read_flattened(StepBuilder& step, const graph::Value& value) {
  const std::int64_t columns = value->shape()[-1];
  return {
      .place = step.read(value), .rows = value->shape().slice(0, 3).elements(), .columns = columns, .stride = columns};
}

Operand read_patches(StepBuilder& step, const graph::Value& images, const Shape& kernel, const Shape& output,
                     const graph::ConvSpec& spec) {
  const Shape& shape = images->shape();
  const simd::Patches patches{{shape[1], shape[2]},
                              {output[1], output[2]},
                              {kernel[0], kernel[1]},
                              height_width(spec.stride),
                              height_width(spec.dilation),
                              height_width(spec.pad_low),
                              shape[3]};
  return {.place = step.read(images),
          .rows = output.slice(0, 3).elements(),
          .columns = kernel[0] * kernel[1] * shape[3],
          .patches = patches};
}

// At a stride of 1, this is a convolution of the output's gradient, with the kernel's taps reversed and each
// transposed.
Factors read_input_gradient(StepBuilder& step, const graph::Node& node) {
  const Shape& kernel = node.operands[1]->shape();
  graph::ConvSpec spec = node.get<graph::ConvSpec>();
  for (int axis = 0; axis < 2; ++axis)
    spec.pad_low[axis] = (kernel[axis] - 1) * spec.dilation[axis] - spec.pad_low[axis];

  // The kernel is one image of (taps, channels) pixels, and each patch is a column of it, from the bottom up.
  const std::int64_t taps = kernel[0] * kernel[1], channels = kernel[2], filters = kernel[3];
  const Operand by_channel{
      .place = step.read(node.operands[1]),
      .rows = channels,
      .columns = taps * filters,
      .patches = simd::Patches{{taps, channels}, {1, channels}, {taps, 1}, {1, 1}, {-1, 1}, {1 - taps, 0}, filters}};
  return {read_patches(step, node.operands[0], kernel, node.shape(), spec), by_channel.transpose()};
}

}  // namespace

Operand Operand::transpose() const {
  Operand other = *this;
  std::swap(other.rows, other.columns);
  other.transposed = !transposed;
  return other;
}

Factors read_factors(StepBuilder& step, const graph::Node& node) {
  const graph::Value &first = node.operands[0], &second = node.operands[1];
  switch (node.op) {
    case Op::Conv:
      return {read_patches(step, first, second->shape(), node.shape(), node.get<graph::ConvSpec>()),
              read_flattened(step, second)};
    case Op::ConvKernelGrad:
      return {read_patches(step, first, node.shape(), second->shape(), node.get<graph::ConvSpec>()).transpose(),
              read_flattened(step, second)};
    case Op::ConvInputGrad: return read_input_gradient(step, node);
    default: {
      const auto& spec = node.get<graph::DotSpec>();
      const Operand lhs = read_matrices(step, first), rhs = read_matrices(step, second);
      return {spec.transpose_lhs ? lhs.transpose() : lhs, spec.transpose_rhs ? rhs.transpose() : rhs,
              node.shape().rank() == 3 ? node.shape()[0] : 1};
    }
  }
}

}  // namespace kerata::backends::cpu
