#include "backends/cpu/steps/column_moments.h"

#include <limits>

#include "backends/cpu/steps/steps.h"
#include "core/format.h"

namespace kerata::backends::cpu {

bool is_column_moments(const graph::Node& node) {
  if (node.op != graph::Op::Composite || node.operands.size() != 2) return false;
  const graph::Type &x = node.operands[0]->type, &flags = node.operands[1]->type;
  const int rank = x.shape.rank();
  if (rank < 2 || node.get<graph::CompositeSpec>() != graph::CompositeSpec{"batch_moments", {rank - 1}}) return false;
  if (x.dtype != DType::Float32 || flags.dtype != DType::Bool || flags.shape.rank() != rank) return false;
  if (x.bytes() == 0 || x.shape.elements() / x.shape[-1] > std::numeric_limits<std::int32_t>::max()) return false;
  int axis = 0;
  while (axis < rank - 1 && flags.shape[axis] == x.shape[axis]) ++axis;
  return flags.shape.slice(axis).elements() == 1 &&
         graph::result_types(node) == graph::Types(2, {DType::Float32, {x.shape[-1]}});
}

ColumnMoments::ColumnMoments(StepBuilder& step, const graph::Value& node, Place terms, std::int64_t ranges)
    : columns_(node->operands[0]->shape()[-1]),
      rows_(node->operands[0]->shape().elements() / columns_),
      rows_of_flag_(rows_ / node->operands[1]->shape().elements()),
      tally_stride_(round_up(columns_, kCacheLine / 4)),
      terms_(terms),
      flags_(step.read(node->operands[1])),
      means_(step.write_bytes(columns_ * 4)),
      variances_(step.write_bytes(columns_ * 4)) {
  constexpr std::int64_t kLeastRowsOfTally = 32, kElementsOfPart = 1 << 17, kMostPartsPerThread = 8;
  if (ranges == 0 || rows_ < ranges * kLeastRowsOfTally) {
    const std::int64_t threads = step.lowering().threads();
    const std::int64_t each = std::min(divide_up(rows_ * columns_, threads * kElementsOfPart), kMostPartsPerThread);
    own_parts_ = ranges = std::clamp<std::int64_t>(rows_ / kLeastRowsOfTally, 1, threads * each);
  }
  tallies_ = step.write_bytes(ranges * simd::Moments::kTallyRows * tally_stride_ * 4);
  step.lowering().define_results(node, {means_.slot, variances_.slot});
  step.count_flops(4.0 * static_cast<double>(rows_ * columns_));
}

float* ColumnMoments::tally(const Frame& frame, std::int64_t number) const {
  return frame.at<float>(tallies_) + number * simd::Moments::kTallyRows * tally_stride_;
}

void ColumnMoments::start(const Frame& frame, std::int64_t range) const {
  if (own_parts_ == 0) std::fill_n(tally(frame, range), columns_, 0.0F);
}

void ColumnMoments::add(const Frame& frame, std::int64_t range, std::int64_t begin, std::int64_t end) const {
  for (std::int64_t column = begin % columns_; begin < end; column = 0) {
    const std::int64_t width = std::min(columns_ - column, end - begin);
    const std::int64_t rows = width == columns_ ? (end - begin) / width : 1;
    add_rows(frame, range, begin, rows, width);
    begin += rows * width;
  }
}

void ColumnMoments::add_rows(const Frame& frame, std::int64_t range, std::int64_t begin, std::int64_t rows,
                             std::int64_t width) const {
  if (own_parts_ > 0) return;
  const std::int64_t row = begin / columns_;
  add_counted(frame, tally(frame, range), row, row + rows, begin % columns_, width);
}

// Each stretch of rows whose flags are set.
void ColumnMoments::add_counted(const Frame& frame, float* tally, std::int64_t row, std::int64_t end,
                                std::int64_t column, std::int64_t width) const {
  const bool* flags = frame.at<bool>(flags_);
  for (std::int64_t flag = row / rows_of_flag_; row < end; row = ++flag * rows_of_flag_) {
    while (flag * rows_of_flag_ < end && flags[flag]) ++flag;
    if (const std::int64_t rows = std::min(flag * rows_of_flag_, end) - row; rows > 0) {
      moments_.add(frame.at<float>(terms_) + row * columns_ + column, rows, width, columns_, tally + column,
                   tally_stride_);
    }
  }
}

void ColumnMoments::add_in_own_pass(const Frame& frame) const {
  constexpr std::int64_t kStripe = 512;
  const std::int64_t stripes = divide_up(columns_, kStripe), tasks = own_parts_ * stripes;
  frame.for_each_range(tasks, rows_ * columns_ / tasks, 1, [&](std::int64_t begin, std::int64_t end, std::byte*) {
    for (std::int64_t task = begin; task < end; ++task) {
      const std::int64_t part = task / stripes, column = task % stripes * kStripe;
      const std::int64_t width = std::min(kStripe, columns_ - column);
      std::fill_n(tally(frame, part) + column, width, 0.0F);
      add_counted(frame, tally(frame, part), rows_ * part / own_parts_, rows_ * (part + 1) / own_parts_, column, width);
    }
  });
}

void ColumnMoments::finish(const Frame& frame, std::int64_t ranges) const {
  if (own_parts_ > 0) add_in_own_pass(frame);
  const std::int64_t tallies = own_parts_ > 0 ? own_parts_ : ranges;
  frame.for_each_range(columns_, tallies * simd::Moments::kTallyRows, kCacheLine / 4,
                       [&](std::int64_t begin, std::int64_t end, std::byte*) {
                         moments_.finish(tally(frame, 0) + begin, tallies, end - begin, tally_stride_,
                                         frame.at<float>(means_) + begin, frame.at<float>(variances_) + begin);
                       });
}

namespace {

void lower_column_moments(Lowering& lowering, const Group& group) {
  const graph::Value& x = group.anchor->operands[0];
  StepBuilder step(lowering, fmt::format("batch_moments {}", x->shape()));
  step.finish(
      [moments = ColumnMoments(step, group.anchor, step.read(x), 0)](const Frame& frame) { moments.finish(frame, 0); });
}

}  // namespace

extern const Kernel kColumnMomentsKernel{.lower = lower_column_moments, .supports = is_column_moments};

}  // namespace kerata::backends::cpu
