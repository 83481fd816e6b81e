#include "backends/cpu/steps/deferred_table.h"

#include <array>
#include <utility>

#include "backends/cpu/steps/steps.h"
#include "core/memory.h"

namespace kerata::backends::cpu {
namespace {

constexpr std::int32_t kNotInUse = -1;
// A row in use is computed twice, so at most one in this many is.
constexpr std::int64_t kRowsForOneInUse = 8;

}  // namespace

bool DeferredTable::suits(const Shape& table, std::int64_t used) {
  constexpr std::int64_t kLeastFloats = 1 << 20;
  return table.elements() >= kLeastFloats && table[0] <= INT32_MAX && 2 * used * kRowsForOneInUse <= table[0];
}

DeferredTable::DeferredTable(graph::Values arrays, std::int64_t used)
    : arrays_(std::move(arrays)),
      rows_(arrays_[0]->shape()[0]),
      width_(arrays_[0]->shape().slice(1).elements()),
      used_(used),
      capacity_(std::min(rows_ / kRowsForOneInUse, kMostMissed * used) + used),
      in_use_(allocate(std::ssize(arrays_) * capacity_ * width_ * 4)),
      places_(rows_) {
  rows_in_use_.reserve(capacity_);
}

void DeferredTable::lower_lookup(Lowering& lowering, Group group) {
  const graph::Value gather = std::exchange(group.anchor, nullptr);
  StepBuilder step(lowering, *gather);
  step.read(gather->operands[0]);
  const RowIndices indices(step, *gather);
  const std::size_t array = std::ranges::find(arrays_, gather->operands[0]) - arrays_.begin();
  step.finish([this, indices, array, out = step.write(gather)](const Frame& frame) {
    look_up(frame, indices, array, frame.at<float>(out));
  });
  std::erase(group.outputs, gather);
  if (!group.outputs.empty()) lower_elementwise(lowering, group);
}

void DeferredTable::lower_update(Lowering& lowering, const Group& group) {
  StepBuilder step(lowering, group);
  const SparseSum sum(step, *group.anchor);
  ops_.emplace(step, group);
  for (const graph::Value& array : arrays_) slots_.push_back(lowering.view(array).slot);
  for (const graph::Value& output : group.outputs) slots_.push_back(lowering.view(output).slot);
  ops_->renumber_slots([&](Slot slot) {
    if (std::ranges::count(slots_, slot) == 0) slots_.push_back(slot);
    return static_cast<Slot>(std::ranges::find(slots_, slot) - slots_.begin());
  });
  addresses_.resize(2 * kMostMissed * slots_.size());
  scalars_.resize(kMostMissed * slots_.size());
  for (std::size_t i = 0; i < scalars_.size(); ++i) {
    const std::size_t number = i % slots_.size();
    if (number >= 2 * arrays_.size()) scalars_[i].resize(lowering.slots[slots_[number]].bytes);
  }
  step.finish([this, sum](const Frame& frame) { update(frame, sum); });
}

std::byte** DeferredTable::addresses(Rows rows, std::int64_t step) {
  return &addresses_[(2 * step + (rows == Rows::InUse ? 1 : 0)) * slots_.size()];
}

float* DeferredTable::row_in_use(std::size_t array, std::int64_t place) const {
  return reinterpret_cast<float*>(in_use_.get()) + (array * capacity_ + place) * width_;
}

void DeferredTable::look_up(const Frame& frame, const RowIndices& indices, std::size_t array, float* out) {
  if (missed_ > 0) take_into_use(frame, indices);
  const float* table = missed_ > 0 ? row_in_use(array, 0) : frame.at<float>({slots_[array]});
  frame.for_each_range(indices.count, width_, 1, [&](std::int64_t begin, std::int64_t end, std::byte*) {
    indices.for_each(frame, begin, end, [&](std::int64_t i, std::int64_t row) {
      std::copy_n(table + (missed_ > 0 ? places_[row] : row) * width_, width_, out + i * width_);
    });
  });
}

void DeferredTable::update(const Frame& frame, const SparseSum& sum) {
  note_step(frame);
  const bool is_last = --runs_left_ <= 0;
  if (missed_ == 0) {
    std::byte** whole = addresses(Rows::All, 0);
    const bool in_place = std::equal(whole, whole + arrays_.size(), whole + arrays_.size());
    if (is_last || !in_place) return sum.run(frame, {&*ops_, frame_of(frame, Rows::All, 0), rows_});
    std::ranges::fill(places_, kNotInUse);
    rows_in_use_.clear();
  }
  take_into_use(frame, sum.indices());
  sum.run(frame, {&*ops_, frame_of(frame, Rows::InUse, missed_), std::ssize(rows_in_use_), places_.data()});
  if (++missed_ == kMostMissed || is_last || std::ssize(rows_in_use_) + used_ > capacity_) settle(frame);
}

void DeferredTable::note_step(const Frame& frame) {
  std::byte **whole = addresses(Rows::All, missed_), **in_use = addresses(Rows::InUse, missed_);
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    if (i < 2 * arrays_.size()) {
      whole[i] = frame.at({slots_[i]});
      in_use[i] = reinterpret_cast<std::byte*>(row_in_use(i % arrays_.size(), 0));
    } else {
      std::vector<std::byte>& noted = scalars_[missed_ * slots_.size() + i];
      std::copy_n(frame.at({slots_[i]}), noted.size(), noted.begin());
      whole[i] = in_use[i] = noted.data();
    }
  }
}

void DeferredTable::take_into_use(const Frame& frame, const RowIndices& indices) {
  const std::int64_t first = std::ssize(rows_in_use_);
  indices.for_each(frame, 0, indices.count, [&](std::int64_t /*i*/, std::int64_t row) {
    if (places_[row] != kNotInUse) return;
    places_[row] = static_cast<std::int32_t>(rows_in_use_.size());
    rows_in_use_.push_back(static_cast<std::int32_t>(row));
  });
  const auto bring_up_to_date = [&](std::int64_t begin, std::int64_t end, std::byte* scratch) {
    constexpr std::int64_t kRowsAhead = 8;
    for (std::size_t array = 0; array < arrays_.size(); ++array) {
      const float* table = frame.at<float>({slots_[array]});
      for (std::int64_t place = first + begin; place < first + end; ++place) {
        prefetch_floats(table + rows_in_use_[std::min(place + kRowsAhead, first + end - 1)] * width_, 0, width_);
        std::copy_n(table + rows_in_use_[place] * width_, width_, row_in_use(array, place));
      }
    }
    make_up_steps(frame, Rows::InUse, (first + begin) * width_, (first + end) * width_, scratch);
  };
  frame.for_each_range(std::ssize(rows_in_use_) - first, width_ * (missed_ + 4), simd::kGranule, bring_up_to_date);
}

// For these elements, none of which had a gradient.
void DeferredTable::make_up_steps(const Frame& frame, Rows rows, std::int64_t begin, std::int64_t end,
                                  std::byte* scratch) {
  constexpr std::int64_t kStretch = 8192, kBlock = Expression::kBlock;
  alignas(kCacheLine) static constexpr std::array<float, kBlock + simd::kGranule> kZeros{};
  const std::int64_t share = round_up(divide_up(kBlock, std::max<std::int64_t>(missed_, 1)), kCacheLine / 4);
  for (std::int64_t start = begin; start < end; start += kStretch) {
    const std::int64_t stop = std::min(start + kStretch, end), last_fetched = std::min(stop + kStretch, end);
    std::int64_t fetched = stop;
    for (std::int64_t step = 0; step < missed_; ++step) {
      const Frame then = frame_of(frame, rows, step);
      Evaluator evaluator(*ops_, then, scratch);
      evaluator.set_lookahead(0);
      for (std::int64_t at = start; at < stop; at += kBlock, fetched += share) {
        evaluator.prefetch(fetched, std::min(fetched + share, last_fetched));
        evaluator.run(at, std::min(kBlock, stop - at), kZeros.data());
      }
    }
  }
}

void DeferredTable::settle(const Frame& frame) {
  frame.for_each_range(rows_ * width_, missed_, Expression::kBlock,
                       [&](std::int64_t begin, std::int64_t end, std::byte* scratch) {
                         make_up_steps(frame, Rows::All, begin, end, scratch);
                       });
  frame.for_each_range(std::ssize(rows_in_use_), width_, 1, [&](std::int64_t begin, std::int64_t end, std::byte*) {
    for (std::size_t array = 0; array < arrays_.size(); ++array) {
      for (std::int64_t place = begin; place < end; ++place)
        std::copy_n(row_in_use(array, place), width_, frame.at<float>({slots_[array]}) + rows_in_use_[place] * width_);
    }
  });
  missed_ = 0;
}

}  // namespace kerata::backends::cpu
