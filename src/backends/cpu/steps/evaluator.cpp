#include <cstring>

#include "backends/cpu/steps/expression.h"

namespace kerata::backends::cpu {

Evaluator::Evaluator(const Expression& expression, const Frame& frame, std::byte* scratch, std::int64_t range)
    : expression_(&expression),
      frame_(&frame),
      scratch_(scratch),
      range_(range),
      addresses_(reinterpret_cast<std::byte**>(scratch + expression.tables_)),
      contents_(reinterpret_cast<Contents*>(addresses_ + expression.register_of_.size())) {
  for (int value = 0; value < std::ssize(expression.register_of_); ++value) addresses_[value] = register_of(value);
  std::fill_n(contents_, expression.loads_.size(), Contents{0, 0});
  for (const Expression::Load& scalar : expression.scalars_) {
    const std::byte* source = scalar.walk.indices ? nullptr : frame.at(scalar.place);
    expression.transfers_->splat(scalar.walk, source, addresses_[scalar.value]);
  }
  for (const Expression::Sum& sum : expression.sums_) {
    std::fill_n(frame.at<float>(sum.by_range) + range * sum.columns, sum.columns, 0.0F);
  }
}

void Evaluator::run(std::int64_t begin, std::int64_t count, const float* given) {
  // A block that ends within a granule is copied in and out. For a long one, that costs more than a block of its own
  // for the last few elements.
  constexpr std::int64_t kLongBlock = 192;
  for (std::int64_t done = 0, block = 0; done < count; done += block) {
    block = std::min(expression_->block_, count - done);
    if (block >= kLongBlock) block -= block % simd::kGranule;
    if (given != nullptr)
      addresses_[expression_->given_] = reinterpret_cast<std::byte*>(const_cast<float*>(given + done));
    run_block(begin + done, block);
  }
}

const void* Evaluator::yield(std::int64_t begin, std::int64_t count) {
  run_block(begin, count);
  return addresses_[expression_->yielded_];
}

// Instructions work on whole granules, so memory can stand in for a register only if the block is made of them.
std::byte* Evaluator::load(const Expression::Load& load, Contents& contents, std::int64_t begin,
                           std::int64_t count) const {
  const simd::Walk& walk = load.walk;
  const bool whole_granules = count % simd::kGranule == 0;
  std::byte* source = walk.indices ? nullptr : frame_->at(load.place);
  std::byte* target = register_of(load.value);
  if (load.contiguous) {
    source += (walk.offset + begin) * 4;
    return whole_granules ? source : static_cast<std::byte*>(std::memcpy(target, source, count * 4));
  }
  std::int64_t phase = begin % walk.period;
  // Within a stretch of one repeated element, such as an image's flag, all blocks are alike.
  if (walk.strides.back() == 0 && walk.sizes.back() > count) {
    if (const std::int64_t within = phase % walk.sizes.back(); within + count <= walk.sizes.back()) phase -= within;
  }
  if (const std::int64_t width = walk.sizes.back(); whole_granules && count <= width && walk.has_plain_rows()) {
    const std::int64_t row = phase / width, column = phase % width;
    if (column + count <= width) return source + (walk.offset + row * walk.strides.front() + column) * 4;
  }
  if (phase != contents.phase || count > contents.count) {
    expression_->transfers_->gather(walk, source, phase, count, target);
    contents = {phase, count};
  }
  return target;
}

void Evaluator::add_rows(const Expression::Sum& sum, std::int64_t begin, std::int64_t count) const {
  const auto* terms = reinterpret_cast<const float*>(addresses_[sum.value]);
  float* totals = frame_->at<float>(sum.by_range) + range_ * sum.columns;
  for (std::int64_t column = begin % sum.columns; count > 0; column = 0) {
    const std::int64_t width = std::min(sum.columns - column, count), rows = column == 0 ? count / width : 1;
    expression_->add_.columns(terms, rows, width, totals + column);
    terms += rows * width;
    count -= rows * width;
  }
}

void Evaluator::prefetch(std::int64_t begin, std::int64_t end) const {
  for (const auto& [place, elements] : expression_->streams_) {
    prefetch_floats(frame_->at<float>(place), begin, std::min(end, elements));
  }
}

void Evaluator::run_block(std::int64_t begin, std::int64_t count) {
  const Expression& expression = *expression_;
  const bool whole_granules = count % simd::kGranule == 0;
  Contents* contents = contents_;
  for (const Expression::Load& input : expression.loads_)
    addresses_[input.value] = load(input, *contents++, begin, count);
  for (const Expression::Store& store : expression.stores_) {
    if (!store.direct) continue;
    addresses_[store.value] = whole_granules ? frame_->at(store.place) + begin * 4 : register_of(store.value);
  }

  if (expression.streams_.empty() || expression.instructions_.empty() || lookahead_ == 0) {
    for (const simd::Instruction& instruction : expression.instructions_)
      instruction.function(instruction, addresses_, count);
  } else {
    // Most instructions touch no memory, which would leave it idle. So each fetches a share of a coming block.
    const std::int64_t share = round_up(divide_up(count, std::ssize(expression.instructions_)), kCacheLine / 4);
    std::int64_t next = begin + lookahead_;
    for (const simd::Instruction& instruction : expression.instructions_) {
      prefetch(next, std::min(next + share, begin + lookahead_ + count));
      next += share;
      instruction.function(instruction, addresses_, count);
    }
  }

  for (const Expression::Sum& sum : expression.sums_) add_rows(sum, begin, count);
  for (const Expression::Store& store : expression.stores_) {
    std::byte* target = frame_->at(store.place);
    if (const auto size = static_cast<std::int64_t>(size_of(store.dtype)); size < 4) {
      expression.transfers_->narrow(addresses_[store.value], store.dtype, count, target + begin * size);
    } else if (addresses_[store.value] != target + begin * 4) {
      std::memcpy(target + begin * 4, addresses_[store.value], count * 4);
    }
  }
}

}  // namespace kerata::backends::cpu
