#pragma once

#include <algorithm>

#include "graph/node.h"

// Which elements an op brings together, as row-major positions.
namespace kerata::test {

using Index = graph::Sizes;

// Calls `visit` with each index of `shape` and its position.
template <class Visit>
void for_each_index(const Shape& shape, Visit visit) {
  const Index& sizes = shape.sizes();
  const std::int64_t count = shape.elements();
  Index index(sizes.size());
  for (std::int64_t position = 0; position < count; ++position) {
    visit(index, position);
    for (int axis = shape.rank() - 1; axis >= 0 && ++index[axis] == sizes[axis]; --axis) index[axis] = 0;
  }
}

// The position in `shape` of the element whose index along each axis is `along(axis)`.
template <class Along>
std::int64_t position_in(const Shape& shape, Along along) {
  std::int64_t position = 0;
  for (int axis = 0; axis < shape.rank(); ++axis) position = position * shape.sizes()[axis] + along(axis);
  return position;
}

inline std::int64_t clamp_index(double index, std::int64_t last) {
  return std::clamp<std::int64_t>(static_cast<std::int64_t>(index), 0, last);
}

// The position in the table of element `at` of a gather's result, or of a scatter's updates.
inline std::int64_t position_in_table(const graph::Node& node, const std::vector<double>& indices, const Index& at) {
  const Shape &table = node.operands[0]->shape(), &of_indices = node.operands[1]->shape();
  const double index = indices[position_in(of_indices, [&](int axis) { return at[axis]; })];
  return position_in(
      table, [&](int axis) { return axis == of_indices.rank() - 1 ? clamp_index(index, table[axis] - 1) : at[axis]; });
}

// The window of a pool or a convolution over the middle axes of `input`.
struct SlidingWindow {
  // Calls `visit` with each pixel of the input that gives element `at` of the result, and its position in the window.
  template <class Visit>
  void for_each_pixel(const Index& at, const Visit& visit) const {
    along_axis(0, at[0], 0, at, visit);
  }

  template <class Visit>
  void along_axis(std::size_t axis, std::int64_t pixel, std::int64_t tap, const Index& at, const Visit& visit) const {
    if (axis == sizes.size()) return visit(pixel, tap);
    for (std::int64_t k = 0; k < sizes[axis]; ++k) {
      const std::int64_t place = at[axis + 1] * stride[axis] + k * dilation[axis] - pad_low[axis];
      if (place < 0 || place >= input[axis + 1]) continue;
      along_axis(axis + 1, pixel * input[axis + 1] + place, tap * sizes[axis] + k, at, visit);
    }
  }

  Index input, sizes, stride, dilation, pad_low;
};

// Calls `visit` with the position of each element of a pool's result, and those of its window in the input, ascending.
template <class Visit>
void for_each_pool_window(const Shape& input, const Shape& output, const graph::PoolSpec& spec, Visit visit) {
  const SlidingWindow window{input.sizes(), spec.window, spec.stride, Index(spec.window.size(), 1), spec.pad_low};
  for_each_index(output, [&](const Index& at, std::int64_t out) {
    Index positions;
    window.for_each_pixel(at, [&](std::int64_t pixel, auto) { positions.push_back(pixel * input[-1] + at.back()); });
    visit(out, positions);
  });
}

// Calls `visit` with the positions in the input, the kernel and the output of each product of a convolution.
template <class Visit>
void for_each_conv_term(const Shape& input, const Shape& kernel, const Shape& output, const graph::ConvSpec& spec,
                        Visit visit) {
  const SlidingWindow window{input.sizes(), kernel.slice(0, kernel.rank() - 2).sizes(), spec.stride, spec.dilation,
                             spec.pad_low};
  const std::int64_t channels = input[-1], of_group = kernel[-2], filters = kernel[-1];
  for_each_index(output, [&](const Index& at, std::int64_t out) {
    const std::int64_t filter = at.back(), first_channel = filter / (filters / spec.groups) * of_group;
    window.for_each_pixel(at, [&](std::int64_t pixel, std::int64_t tap) {
      for (std::int64_t c = 0; c < of_group; ++c) {
        visit(pixel * channels + first_channel + c, (tap * of_group + c) * filters + filter, out);
      }
    });
  });
}

}  // namespace kerata::test
