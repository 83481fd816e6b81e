#include "backends/cpu/simd/reduce.h"

#include "backends/cpu/steps/expression.h"
#include "backends/cpu/steps/steps.h"

namespace kerata::backends::cpu {
namespace {

// An array of (outer, length, inner), whose middle axis is reduced.
struct ReducedShape {
  std::int64_t outer = 1, length = 1, inner = 1;
};

class Reducer {
 public:
  Reducer(StepBuilder& step, const Group& group, ReducedShape shape)
      : expression_(step, group),
        fold_(simd::fold(group.anchor->get<graph::ReduceSpec>().reduction, group.anchor->dtype())),
        shape_(shape),
        out_(step.write(group.anchor)) {
    // A long axis is reduced in parts: they run in parallel, and a sum of them gathers less rounding error.
    constexpr std::int64_t kLeastLength = 32, kLeastElements = 32768, kMostParts = 256;
    const std::int64_t parts = std::min({shape.length / kLeastLength, shape.length * shape.inner / kLeastElements,
                                         kMostParts / std::max<std::int64_t>(shape.outer, 1)});
    if (parts < 2) return;
    part_length_ = round_up(divide_up(shape.length, parts), kLeastLength);
    parts_ = divide_up(shape.length, part_length_);
    partials_ = step.write_bytes(shape.outer * parts_ * shape.inner * 4);
  }

  void operator()(const Frame& frame) const {
    if (parts_ > 1) return reduce_in_parts(frame);
    frame.for_each_range(shape_.outer, shape_.length * shape_.inner, 1,
                         [&](std::int64_t begin, std::int64_t end, std::byte* scratch) {
                           Evaluator evaluator(expression_, frame, scratch);
                           reduce(evaluator, begin * shape_.length * shape_.inner, end - begin, shape_.length,
                                  frame.at<std::uint32_t>(out_) + begin * shape_.inner);
                         });
  }

 private:
  void reduce_in_parts(const Frame& frame) const {
    const std::int64_t inner = shape_.inner;
    auto* partials = frame.at<std::uint32_t>(partials_);
    frame.for_each_task(shape_.outer * parts_, [&](std::int64_t task, std::byte* scratch) {
      Evaluator evaluator(expression_, frame, scratch);
      const std::int64_t first = task % parts_ * part_length_;
      reduce(evaluator, (task / parts_ * shape_.length + first) * inner, 1,
             std::min(part_length_, shape_.length - first), partials + task * inner);
    });
    auto* out = frame.at<std::uint32_t>(out_);
    std::fill_n(out, shape_.outer * inner, fold_.identity);
    for (std::int64_t i = 0; i < shape_.outer; ++i) {
      fold_.columns(partials + i * parts_ * inner, parts_, inner, out + i * inner);
    }
  }

  // Reduces the (outer, length, inner) elements from the row-major position `begin`.
  void reduce(Evaluator& evaluator, std::int64_t begin, std::int64_t outer, std::int64_t length,
              std::uint32_t* out) const {
    const std::int64_t inner = shape_.inner;
    std::fill_n(out, outer * inner, fold_.identity);
    if (length == 0 || inner == 0) return;
    if (inner == 1) {
      return for_each_block(evaluator, begin, outer, length,
                            [&](const void* block, auto row, auto rows, auto, auto columns) {
                              fold_.rows(block, rows, columns, out + row);
                            });
    }
    for (std::int64_t i = 0; i < outer; ++i) {
      for_each_block(evaluator, begin + i * length * inner, length, inner,
                     [&](const void* block, auto, auto rows, auto column, auto columns) {
                       fold_.columns(block, rows, columns, out + i * inner + column);
                     });
    }
  }

  // Evaluates a matrix in blocks of several whole rows, or of a piece of one.
  template <class Use>
  static void for_each_block(Evaluator& evaluator, std::int64_t begin, std::int64_t height, std::int64_t width,
                             const Use& use) {
    const std::int64_t rows_per_block = std::max<std::int64_t>(Expression::kBlock / width, 1);
    for (std::int64_t row = 0; row < height; row += rows_per_block) {
      const std::int64_t rows = std::min(rows_per_block, height - row);
      for (std::int64_t column = 0; column < width; column += Expression::kBlock) {
        const std::int64_t columns = std::min(Expression::kBlock, width - column);
        use(evaluator.yield(begin + row * width + column, rows * columns), row, rows, column, columns);
      }
    }
  }

  Expression expression_;
  simd::Fold fold_;
  ReducedShape shape_;
  Place out_, partials_;
  std::int64_t parts_ = 1, part_length_ = 0;
};

// Unlike graph::reduce(), always a Reduce node.
graph::Value reduction_of(const graph::Value& operand, graph::Reduction reduction, const Axes& axes) {
  graph::Sizes kept;
  for (int axis = 0; axis < operand->shape().rank(); ++axis) {
    if (std::ranges::count(axes, axis) == 0) kept.push_back(operand->shape()[axis]);
  }
  return std::make_shared<graph::Node>(graph::Op::Reduce, graph::Type{operand->dtype(), Shape(kept)},
                                       graph::Values{operand}, graph::ReduceSpec{reduction, axes});
}

void lower_reduce(Lowering& lowering, const Group& group) {
  const graph::Value& operand = group.anchor->operands[0];
  const auto& [reduction, axes] = group.anchor->get<graph::ReduceSpec>();
  const Shape& shape = operand->shape();
  // The last run of neighbouring axes goes first. Any others are then reduced from its result.
  std::size_t others = axes.empty() ? 0 : axes.size() - 1;
  while (others > 0 && axes[others - 1] + 1 == axes[others]) --others;
  const int first = axes.empty() ? 0 : axes[others], last = axes.empty() ? 0 : axes.back() + 1;

  Group run = group;
  if (others > 0) run.anchor = reduction_of(operand, reduction, Axes(axes.begin() + others, axes.end()));
  StepBuilder step(lowering, run);
  step.count_flops(static_cast<double>(shape.elements()));
  step.finish(
      Reducer(step, run,
              {shape.slice(0, first).elements(), shape.slice(first, last).elements(), shape.slice(last).elements()}));
  if (others == 0) return;

  const graph::Value rest = reduction_of(run.anchor, reduction, Axes(axes.begin(), axes.begin() + others));
  lower_reduce(lowering, Group{.anchor = rest});
  lowering.alias(group.anchor, rest);
}

}  // namespace

extern const Kernel kReduceKernel{.lower = lower_reduce};

}  // namespace kerata::backends::cpu
