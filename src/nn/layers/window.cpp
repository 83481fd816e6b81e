#include "nn/layers/window.h"

#include "tensor/ops/spatial.h"

namespace kerata {

void describe_sizes(Fields& fields, std::string_view key, SpatialSizes& value, int rank) {
  std::optional<std::vector<std::int64_t>> sizes;
  if (!value.given.empty()) sizes = value.given.size() == 1 ? std::vector(rank, value.given[0]) : value.given;
  fields(key, sizes);
  if (!sizes) return;
  if (sizes->size() != 1 && std::ssize(*sizes) != rank) {
    return fields.refuse(fmt::format("{}: expected a list of {}, found one of {}", key, rank, sizes->size()));
  }
  value = *sizes;
}

void SlidingWindow::check_sizes(std::string_view size_key) const {
  size.resolve(rank, size_key);
  strides.resolve(rank, "strides");
  dilation_rate.resolve(rank, "dilation_rate");
  layout.check();
}

Shape SlidingWindow::span() const {
  Shape covered = shape();
  const std::vector<std::int64_t> rates = dilation_rate.resolve(rank, "dilation_rate");
  for (int i = 0; i < rank; ++i) covered[i] = tensor::dilated(covered[i], rates[i]);
  return covered;
}

void SlidingWindow::expect_fits(const Shape& input) const {
  layout.expect_spatial_rank(input, rank);
  const Shape least = span();
  for (int i = 0; padding == "valid" && i < rank; ++i) {
    const std::int64_t length = input[layout.spatial_axis(i)];
    if (length == kAnySize || length >= least[i]) continue;
    std::vector<std::string> sizes(rank);
    for (int axis = 0; axis < rank; ++axis) sizes[axis] = std::to_string(least[axis]);
    reject("expected an input of at least {}{}, found {}; use a smaller window or padding \"same\"", join(sizes, "x"),
           rank == 1 ? " steps" : "", input.with(0, kAnySize));  // While a model is built, the batch's size is made up.
  }
}

}  // namespace kerata
