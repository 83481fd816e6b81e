#include <cstring>

#include "backends/cpu/steps/expression.h"

namespace kerata::backends::cpu {

Evaluator::Evaluator(const Expression& expression, const Frame& frame, std::byte* scratch, std::int64_t range,
                     bool resumes)
    : expression_(&expression),
      frame_(&frame),
      scratch_(scratch),
      range_(range),
      has_uncached_streams_(std::ranges::any_of(expression.streams_, &Expression::Stream::is_uncached)),
      addresses_(reinterpret_cast<std::byte**>(scratch + expression.tables_)),
      contents_(
          reinterpret_cast<Contents*>(addresses_ + expression.register_of_.size() + expression.streams_.size() + 1)) {
  if (!resumes) set_up();
  for (const Expression::Sum& sum : expression.sums_) {
    std::fill_n(frame.at<float>(sum.by_range) + range * sum.columns, sum.columns, 0.0F);
  }
  for (const ColumnMoments& moments : expression.moments_) moments.start(frame, range);
}

void Evaluator::set_up() {
  const Expression& expression = *expression_;
  for (int value = 0; value < std::ssize(expression.register_of_); ++value) addresses_[value] = register_of(value);
  addresses_[expression.register_of_.size()] = nullptr;
  std::fill_n(contents_, expression.loads_.size(), Contents{});
  for (const Expression::Load& scalar : expression.scalars_) {
    const std::byte* source = scalar.walk.indices ? nullptr : frame_->at(scalar.place);
    expression.transfers_->splat(scalar.walk, source, addresses_[scalar.value]);
  }
}

void Evaluator::run(std::int64_t begin, std::int64_t count, const float* given) {
  if (expression_->moments_.empty()) return run_blocks(begin, count, given);
  // Moments are taken from what has been stored, several rows at once, while those are in cache.
  constexpr std::int64_t kStretch = 16 * Expression::kBlock;
  for (std::int64_t done = 0; done < count; done += kStretch) {
    const std::int64_t stretch = std::min(kStretch, count - done);
    run_blocks(begin + done, stretch, given != nullptr ? given + done : nullptr);
    for (const ColumnMoments& moments : expression_->moments_)
      moments.add(*frame_, range_, begin + done, begin + done + stretch);
  }
}

void Evaluator::run_blocks(std::int64_t begin, std::int64_t count, const float* given) {
  // A block that ends within a granule is copied in and out. For a long one, that costs more than a block of its own
  // for the last few elements.
  constexpr std::int64_t kLongBlock = 192;
  const std::int64_t width = expression_->row_width_;
  for (std::int64_t done = 0, block = 0; done < count; done += block) {
    block = std::min(Expression::kBlock, count - done);
    if (width > 0 && (begin + done) % simd::kGranule == 0) block = std::min(block, width - (begin + done) % width);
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

void Evaluator::yield_to(float* target, std::int64_t begin, std::int64_t count) {
  std::byte* const own = register_of(expression_->yielded_);
  for (std::int64_t done = 0; done < count; done += Expression::kBlock) {
    const std::int64_t block = std::min(Expression::kBlock, count - done);
    addresses_[expression_->yielded_] = block % simd::kGranule == 0 ? reinterpret_cast<std::byte*>(target + done) : own;
    if (const void* result = yield(begin + done, block); result != target + done)
      std::memcpy(target + done, result, block * 4);
  }
  addresses_[expression_->yielded_] = own;
}

// For an array that is not read in order. `phase` is the block's place in the walk's period. A pattern must not
// be laid out that far yet.
std::byte* Evaluator::load(const Expression::Load& load, Contents& contents, std::int64_t phase,
                           std::int64_t count) const {
  const simd::Walk& walk = load.walk;
  const std::int64_t width = walk.sizes.back();
  std::byte* source = walk.indices ? nullptr : frame_->at(load.place);
  std::byte* target = register_of(load.value);
  if (load.has_plain_rows && count <= width && count % simd::kGranule == 0) {
    const std::int64_t row = phase < width ? 0 : phase / width, column = phase - row * width;
    if (column + count <= width) return source + (walk.offset + row * walk.strides.front() + column) * 4;
  }
  if (load.access == Expression::Access::Pattern) {
    expression_->transfers_->gather(walk, source, contents.count, phase + count - contents.count,
                                    target + contents.count * 4);
    contents = {0, phase + count};
    return target + phase * 4;
  }
  if (load.access == Expression::Access::Flags && fill_if_all_set(load, contents, phase, phase + count, count))
    return target;
  // Within a stretch of one repeated element, all blocks are alike.
  if (walk.strides.back() == 0 && width > count) {
    if (const std::int64_t within = phase % width; within + count <= width) phase -= within;
  }
  if (phase != contents.phase || count > contents.count) {
    expression_->transfers_->gather(walk, source, phase, count, target);
    contents = {phase, count};
  }
  return target;
}

// Sets `count` elements of the register, if those from `begin` up to `end` are all set.
bool Evaluator::fill_if_all_set(const Expression::Load& flags, Contents& contents, std::int64_t begin, std::int64_t end,
                                std::int64_t count) const {
  constexpr std::int64_t kAllSet = -1;
  const std::int64_t width = flags.walk.sizes.back();
  const bool* stored = frame_->at<bool>(flags.place) + flags.walk.offset;
  for (std::int64_t flag = begin / width; flag * width < end; ++flag) {
    if (!stored[flag]) return false;
  }
  if (contents.phase != kAllSet || count > contents.count) {
    std::memset(register_of(flags.value), 0xFF, count * 4);
    contents = {kAllSet, count};
  }
  return true;
}

void Evaluator::store(const Expression::Store& store, const std::byte* values, std::int64_t begin,
                      std::int64_t count) const {
  const auto size = static_cast<std::int64_t>(size_of(store.dtype));
  std::byte* target = frame_->at(store.place) + begin * size;
  if (size < 4) return expression_->transfers_->narrow(values, store.dtype, count, target);
  if (values != target) std::memcpy(target, values, count * 4);
}

void Evaluator::add_rows(const Expression::Sum& sum, const float* terms, std::int64_t begin, std::int64_t count) const {
  float* totals = frame_->at<float>(sum.by_range) + range_ * sum.columns;
  for (std::int64_t column = begin % sum.columns; count > 0; column = 0) {
    const std::int64_t width = std::min(sum.columns - column, count), rows = column == 0 ? count / width : 1;
    expression_->add_.columns(terms, rows, width, totals + column);
    terms += rows * width;
    count -= rows * width;
  }
}

void Evaluator::store(const Expression::ColumnStore& store, const std::byte* values, std::int64_t begin,
                      std::int64_t count) const {
  const auto& [value, place, from, to] = store;
  const std::int64_t row = begin / from.row_length, end = begin + count;
  // Short stretches a row apart are not fetched by the hardware.
  const std::int64_t ahead = divide_up(2 * Expression::kBlock, from.row_length) * to.row_length;
  std::int64_t target = row * to.row_length + to.first;
  for (std::int64_t source = row * from.row_length + from.first; source < end; source += from.row_length) {
    const std::int64_t first = std::max(source, begin), length = std::min(source + from.count, end) - first;
    const std::int64_t at = std::exchange(target, target + to.row_length) + first - source;
    if (length <= 0) continue;
    if (lookahead_ > 0) prefetch_floats(frame_->at<float>(place), at + ahead, at + ahead + length);
    std::memcpy(frame_->at(place) + at * 4, values + (first - begin) * 4, length * 4);
  }
}

void Evaluator::prefetch(std::int64_t begin, std::int64_t end) const {
  for (const Expression::Stream& stream : expression_->streams_) {
    if (stream.is_uncached()) prefetch_floats(frame_->at<float>(stream.place), begin, std::min(end, stream.elements));
  }
}

// An output is often where an input is.
void Evaluator::list_fetched(std::int64_t begin) const {
  std::byte** const first = addresses_ + expression_->fetched_;
  std::byte** last = first;
  for (const Expression::Stream& stream : expression_->streams_) {
    if (lookahead_ == 0 || !stream.is_uncached() || begin + lookahead_ >= stream.elements) continue;
    std::byte* coming = frame_->at(stream.place) + (begin + lookahead_) * 4;
    if (std::find(first, last, coming) == last) *last++ = coming;
  }
  *last = nullptr;
}

void Evaluator::run_instructions(std::int64_t begin, std::int64_t count) const {
  const std::vector<simd::Instruction>& instructions = expression_->instructions_;
  const bool one_fetches = expression_->fetched_ >= 0;
  if (has_uncached_streams_ && one_fetches) list_fetched(begin);
  if (!has_uncached_streams_ || one_fetches || instructions.empty() || lookahead_ == 0) {
    for (const simd::Instruction& instruction : instructions) instruction.function(instruction, addresses_, count);
    return;
  }
  // Most instructions touch no memory, which would leave it idle. So each fetches a share of a coming block.
  const std::int64_t share = round_up(divide_up(count, std::ssize(instructions)), kCacheLine / 4);
  std::int64_t next = begin + lookahead_;
  for (const simd::Instruction& instruction : instructions) {
    prefetch(next, std::min(next + share, begin + lookahead_ + count));
    next += share;
    instruction.function(instruction, addresses_, count);
  }
}

void Evaluator::run_block(std::int64_t begin, std::int64_t count) {
  const Expression& expression = *expression_;
  // Instructions work on whole granules, so memory can stand in for a register only if the block is made of them.
  const bool whole_granules = count % simd::kGranule == 0;
  Contents* contents = contents_;
  std::int64_t period = 0, phase = 0;  // Most loads share them, and a division is slow.
  for (const Expression::Load& input : expression.loads_) {
    std::byte*& address = addresses_[input.value];
    if (input.access == Expression::Access::InOrder) {
      address = frame_->at(input.place) + (input.walk.offset + begin) * 4;
      if (!whole_granules) address = static_cast<std::byte*>(std::memcpy(register_of(input.value), address, count * 4));
    } else {
      if (begin >= input.walk.period && period != input.walk.period) {
        period = input.walk.period;
        phase = begin % period;
      }
      const std::int64_t own_phase = begin < input.walk.period ? begin : phase;
      if (input.access == Expression::Access::Pattern && own_phase + count <= contents->count) {
        address = register_of(input.value) + own_phase * 4;
      } else if (input.is_one_row && whole_granules && own_phase + count <= input.walk.period) {
        address = frame_->at(input.place) + (input.walk.offset + own_phase) * 4;
      } else {
        address = load(input, *contents, own_phase, count);
      }
    }
    ++contents;
  }
  for (const Expression::Store& output : expression.stores_) {
    if (!output.direct) continue;
    addresses_[output.value] = whole_granules ? frame_->at(output.place) + begin * 4 : register_of(output.value);
  }

  run_instructions(begin, count);
  for (const Expression::ColumnStore& output : expression.column_stores_)
    store(output, addresses_[output.value], begin, count);
  for (const Expression::Sum& sum : expression.sums_)
    add_rows(sum, reinterpret_cast<const float*>(addresses_[sum.value]), begin, count);
  for (const Expression::Store& output : expression.stores_) {
    store(output, addresses_[output.value], begin, count);
  }
}

}  // namespace kerata::backends::cpu
