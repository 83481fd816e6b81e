#include "nn/layers/window.h"

namespace kerata {

void SlidingWindow::describe(Fields& fields, std::string_view key, Size2D& value) const {
  std::optional<std::vector<std::int64_t>> sizes =
      rank == 1 ? std::vector{value.width} : std::vector{value.height, value.width};
  fields(key, sizes);
  if (!sizes) return;
  if (sizes->size() != 1 && std::ssize(*sizes) != rank) {
    return fields.refuse(fmt::format("{}: expected a list of {}, found one of {}", key, rank, sizes->size()));
  }
  value = {rank == 1 ? 1 : sizes->front(), sizes->back()};
}

Size2D SlidingWindow::span() const {
  return {(size.height - 1) * dilation_rate.height + 1, (size.width - 1) * dilation_rate.width + 1};
}

void SlidingWindow::expect_fits(const Shape& input) const {
  expect_rank(input, rank + 2);
  if (padding != "valid") return;
  const Size2D least = span();
  const auto too_small = [](std::int64_t found, std::int64_t needed) { return found != kAnySize && found < needed; };
  if (too_small(input[-2], least.width) || (rank == 2 && too_small(input[1], least.height))) {
    reject("expected an input of at least {}, found {}; use a smaller window or padding \"same\"",
           rank == 1 ? fmt::format("{} steps", least.width) : fmt::format("{}x{}", least.height, least.width),
           input.with(0, kAnySize));  // While a model is built, the batch's size is made up.
  }
}

}  // namespace kerata
