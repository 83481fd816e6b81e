#include <array>

#include "backends/cpu/steps/scalars.h"
#include "backends/cpu/steps/steps.h"

namespace kerata::backends::cpu {
namespace {

constexpr std::int64_t kCumulatedColumns = 256;

// Down `length` rows that are `stride` apart. Floats are carried in double: in float32, a long sum would stop growing.
template <class T, graph::Reduction kReduction>
void cumulate_columns(const void* from, void* to, std::int64_t length, std::int64_t stride, std::int64_t columns) {
  using Total = std::conditional_t<std::is_integral_v<T>, T, double>;
  constexpr Total kEmpty = kReduction == graph::Reduction::Sum ? 0 : 1;
  const auto advance = [&](Total& total, std::int64_t at) {
    total = combined<Total>(kReduction, total, static_cast<const T*>(from)[at]);
    static_cast<T*>(to)[at] = static_cast<T>(total);
  };
  if (columns == 1) {  // Its total stays in a register.
    Total total = kEmpty;
    for (std::int64_t row = 0; row < length; ++row) advance(total, row * stride);
    return;
  }
  std::array<Total, kCumulatedColumns> totals;
  std::fill_n(totals.begin(), columns, kEmpty);
  for (std::int64_t row = 0; row < length; ++row) {
    for (std::int64_t column = 0; column < columns; ++column) advance(totals[column], row * stride + column);
  }
}

void lower_cumulate(Lowering& lowering, const Group& group) {
  const graph::Value& node = group.anchor;
  const auto spec = node->get<graph::CumulateSpec>();
  const std::int64_t length = node->shape()[spec.axis], width = node->shape().slice(spec.axis + 1).elements();
  const std::int64_t bands = divide_up(width, kCumulatedColumns);
  const std::int64_t tasks = length == 0 ? 0 : node->shape().slice(0, spec.axis).elements() * bands;
  const auto kernel = visit_number(node->dtype(), [&]<class T>(T) {
    return spec.reduction == graph::Reduction::Sum ? &cumulate_columns<T, graph::Reduction::Sum>
                                                   : &cumulate_columns<T, graph::Reduction::Product>;
  });

  StepBuilder step(lowering, *node);
  const Place from = step.read_in_order(node->operands[0]), to = step.write(node);
  step.allow_overwrite(to, from);
  step.finish([=](const Frame& frame) {
    const std::int64_t cost = length * std::min(width, kCumulatedColumns);
    frame.for_each_range(tasks, cost, 1, [&](std::int64_t begin, std::int64_t end, std::byte*) {
      for (std::int64_t task = begin; task < end; ++task) {
        const std::int64_t column = task % bands * kCumulatedColumns;
        const std::int64_t first = (task / bands * length + (spec.reverse ? length - 1 : 0)) * width + column;
        kernel(frame.at(from) + first * 4, frame.at(to) + first * 4, length, spec.reverse ? -width : width,
               std::min(kCumulatedColumns, width - column));
      }
    });
  });
}

}  // namespace

extern const Kernel kCumulateKernel{.lower = lower_cumulate};

}  // namespace kerata::backends::cpu
