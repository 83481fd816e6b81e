// An evaluator on a tile. Setting up a block costs more than a few vectors do, so short rows are copied into one.

#include "backends/cpu/steps/expression.h"

namespace kerata::backends::cpu {

void Evaluator::run_rows(std::int64_t begin, std::int64_t rows, std::int64_t width, std::int64_t stride,
                         const float* given, std::int64_t given_stride) {
  if (rows == 1 || (width == stride && width == given_stride)) return run(begin, rows * width, given);
  const Expression& expression = *expression_;
  if (is_worth_packing(width)) {
    for (std::int64_t row = 0, most = Expression::kBlock / width; row < rows; row += most) {
      const Rows packed{begin + row * stride, std::min(most, rows - row), width, stride};
      auto* source = reinterpret_cast<std::byte*>(const_cast<float*>(given + row * given_stride));
      std::byte*& address = addresses_[expression.given_];
      address = given_stride == width ? source : register_of(expression.given_);
      if (address != source)
        expression.transfers_->copy_rows(source, given_stride, packed.count, width, address, width);
      run_packed(packed);
    }
  } else if (const std::optional<Place> home = expression.passes_through_to();
             home && size_of(expression.stores_[0].dtype) == 4) {
    const auto* source = reinterpret_cast<const std::byte*>(given);
    std::byte* target = frame_->at(*home) + begin * 4;
    if (source != target) expression.transfers_->copy_rows(source, given_stride, rows, width, target, stride);
    for (const Expression::Sum& sum : expression.sums_)
      add_rows(sum, given, given_stride, {begin, rows, width, stride});
  } else {
    for (std::int64_t row = 0; row < rows; ++row) run_blocks(begin + row * stride, width, given + row * given_stride);
  }

  for (const ColumnMoments& moments : expression.moments_) {
    if (stride == moments.columns() && begin % stride + width <= stride) {
      moments.add_rows(*frame_, range_, begin, rows, width);
      continue;
    }
    for (std::int64_t row = 0; row < rows; ++row)
      moments.add(*frame_, range_, begin + row * stride, begin + row * stride + width);
  }
}

// A row that ends within a granule would be copied anyway.
bool Evaluator::is_worth_packing(std::int64_t width) const {
  constexpr std::int64_t kMostCopied = 384;
  const Expression& expression = *expression_;
  if (expression.instructions_.empty() || 2 * width > Expression::kBlock) return false;
  const auto arrays = std::ranges::count(expression.loads_, Expression::Access::InOrder, &Expression::Load::access) +
                      std::ssize(expression.stores_);
  return width % simd::kGranule != 0 || arrays * width <= kMostCopied;
}

void Evaluator::run_packed(const Rows& rows) {
  const Expression& expression = *expression_;
  Contents* contents = contents_;
  for (const Expression::Load& input : expression.loads_) {
    addresses_[input.value] = register_of(input.value);
    load_packed(input, *contents++, rows);
  }
  for (const Expression::Store& output : expression.stores_) {
    if (output.direct) addresses_[output.value] = register_of(output.value);
  }

  // What lies beyond the first row is not what comes next.
  addresses_[expression.register_of_.size()] = nullptr;
  for (std::int64_t row = 0; has_uncached_streams_ && lookahead_ > 0 && row < rows.count; ++row)
    prefetch(rows.start(rows.count + row), rows.start(rows.count + row) + rows.width);
  for (const simd::Instruction& instruction : expression.instructions_)
    instruction.function(instruction, addresses_, rows.count * rows.width);

  for (const Expression::Sum& sum : expression.sums_)
    add_rows(sum, reinterpret_cast<const float*>(addresses_[sum.value]), rows.width, rows);
  for (const Expression::ColumnStore& output : expression.column_stores_) {
    for (std::int64_t row = 0; row < rows.count; ++row)
      store(output, addresses_[output.value] + row * rows.width * 4, rows.start(row), rows.width);
  }
  for (const Expression::Store& output : expression.stores_) {
    const std::byte* values = addresses_[output.value];
    if (size_of(output.dtype) == 4) {
      std::byte* target = frame_->at(output.place) + rows.begin * 4;
      expression.transfers_->copy_rows(values, rows.width, rows.count, rows.width, target, rows.stride);
      continue;
    }
    for (std::int64_t row = 0; row < rows.count; ++row)
      store(output, values + row * rows.width * 4, rows.start(row), rows.width);
  }
}

void Evaluator::load_packed(const Expression::Load& load, Contents& contents, const Rows& rows) const {
  const simd::Walk& walk = load.walk;
  const simd::Transfers& transfers = *expression_->transfers_;
  const std::byte* source = walk.indices ? nullptr : frame_->at(load.place);
  std::byte* target = register_of(load.value);
  if (load.access == Expression::Access::InOrder) {
    return transfers.copy_rows(source + (walk.offset + rows.begin) * 4, rows.stride, rows.count, rows.width, target,
                               rows.width);
  }
  if (load.access == Expression::Access::Flags &&
      fill_if_all_set(load, contents, rows.begin, rows.start(rows.count - 1) + rows.width, rows.count * rows.width)) {
    return;
  }
  if (rows.stride % walk.period == 0) {
    const std::int64_t phase = rows.begin % walk.period;
    if (contents.packed_width == rows.width && contents.phase == phase) return;
    transfers.gather(walk, source, phase, rows.width, target);
    transfers.copy_rows(target, 0, Expression::kBlock / rows.width - 1, rows.width, target + rows.width * 4,
                        rows.width);
    contents = {.phase = phase, .packed_width = rows.width};
    return;
  }
  for (std::int64_t row = 0; row < rows.count; ++row)
    transfers.gather(walk, source, rows.start(row) % walk.period, rows.width, target + row * rows.width * 4);
  contents = {};
}

void Evaluator::add_rows(const Expression::Sum& sum, const float* terms, std::int64_t terms_stride,
                         const Rows& rows) const {
  if (const std::int64_t column = rows.begin % sum.columns;
      rows.stride % sum.columns == 0 && column + rows.width <= sum.columns) {
    float* totals = frame_->at<float>(sum.by_range) + range_ * sum.columns + column;
    return expression_->add_.some_columns(terms, rows.count, rows.width, totals, terms_stride);
  }
  for (std::int64_t row = 0; row < rows.count; ++row)
    add_rows(sum, terms + row * terms_stride, rows.start(row), rows.width);
}

}  // namespace kerata::backends::cpu
