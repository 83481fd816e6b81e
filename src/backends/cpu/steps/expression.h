#pragma once

#include <vector>

#include "backends/cpu/compiler/fusion.h"
#include "backends/cpu/compiler/lowering.h"
#include "backends/cpu/simd/elementwise.h"
#include "backends/cpu/simd/reduce.h"
#include "backends/cpu/steps/column_moments.h"

namespace kerata::backends::cpu {

// A group's elementwise ops as instructions that each work on a block of elements. The values between them stay in
// registers, which are blocks of scratch memory, so the arrays are read once and written once.
class Expression {
 public:
  static constexpr std::int64_t kBlock = 512;

  // An array that is read or written in order, and is too large for the first-level cache.
  struct Stream {
    bool is_uncached() const { return elements * 4 > kCachedBytes; }

    Place place;
    std::int64_t elements = 0;
  };

  // `step` stores the group's outputs, unless its anchor is a Reduce: then the expression yields the anchor's operand.
  // Any other anchor's elements are given to each evaluation. A member that is a Reduce must be a sum over rows, and
  // one that is a Composite the moments of an output's columns. A caller that knows of a limit to the number of its
  // ranges saves memory for those sums.
  Expression(StepBuilder& step, const Group& group, std::optional<std::int64_t> most_ranges = std::nullopt);

  // About how many simple operations an element takes.
  std::int64_t cost() const { return cost_; }
  // Where the given elements go, if storing them is all that the expression does.
  std::optional<Place> only_stores_to() const { return adds_up() ? std::nullopt : passes_through_to(); }
  // The same, but their sums or moments may be wanted too. A caller can put them there, and give them from there.
  std::optional<Place> passes_through_to() const {
    return instructions_.empty() && stores_.size() == 1 && column_stores_.empty() ? std::optional(stores_[0].place)
                                                                                  : std::nullopt;
  }

  // As Frame::for_each_range(), but calls `work(evaluator, begin, end, scratch)`. Between them, the ranges' evaluators
  // must run each element once.
  template <class Work>
  void for_each_range(const Frame& frame, std::int64_t count, std::int64_t cost, std::int64_t unit,
                      const Work& work) const;

  // For a caller that runs the evaluators itself: it must end with this, which finishes the sums over rows.
  void add_up_ranges(const Frame& frame, std::int64_t ranges) const;
  // For a caller that runs them on a frame of its own.
  void renumber_slots(const std::function<Slot(Slot)>& number_of);
  const std::vector<Stream>& streams() const { return streams_; }
  // Narrows down which of the large arrays are fetched ahead.
  void fetch_only_if(const std::function<bool(Slot)>& is_wanted) {
    std::erase_if(streams_, [&](const Stream& stream) { return !is_wanted(stream.place.slot); });
  }

 private:
  friend class Evaluator;
  class Builder;

  bool adds_up() const { return !sums_.empty() || !moments_.empty(); }

  // How a load gets a block, where it has a better way than to gather it.
  enum class Access {
    Gathered,
    InOrder,
    Pattern,  // It repeats soon, as a bias does, so its register holds a period more than a block.
    Flags,    // Each of them is repeated along a row, and most are set.
  };

  // Values are numbered. A load's or a store's register is used only when memory cannot stand in for it.
  struct Load {
    int value = 0;
    Place place;
    simd::Walk walk;
    Access access = Access::Gathered;
    bool has_plain_rows = false, is_one_row = false;
  };
  struct Store {
    int value = 0;
    Place place;
    DType dtype = DType::Float32;
    bool direct = false;  // Its instruction may write to memory itself.
  };
  struct ColumnStore {
    int value = 0;
    Place place;
    Columns from, to;
  };

  // Each range adds up its own rows, so the total does not depend on which thread took which.
  struct Sum {
    int value = 0;
    std::int64_t columns = 0;
    Place total, by_range;
  };

  std::vector<Load> scalars_, loads_;
  std::vector<Stream> streams_;
  std::vector<simd::Instruction> instructions_;
  std::vector<Store> stores_;
  std::vector<ColumnStore> column_stores_;
  std::vector<Sum> sums_;
  std::vector<ColumnMoments> moments_;
  std::vector<std::int64_t> register_of_;  // By value, as offsets into the scratch.
  std::int64_t tables_ = 0;                // Where the evaluator's tables start in the scratch.
  std::int64_t row_width_ = 0;             // If blocks that end with such rows can be read where they lie.
  std::int64_t cost_ = 0;
  int given_ = -1, yielded_ = -1;
  int fetched_ = -1;  // As in an instruction, if one takes most of the time and so fetches for all.
  const simd::Transfers* transfers_ = &simd::transfers();
  simd::Fold add_ = simd::fold(graph::Reduction::Sum, DType::Float32);
};

// An expression at work on one thread.
class Evaluator {
 public:
  // With `resumes`, the scratch is as an evaluator of an earlier range left it, and what that has laid out is kept.
  Evaluator(const Expression& expression, const Frame& frame, std::byte* scratch, std::int64_t range = 0,
            bool resumes = false);

  // How far beyond a block the elements start that will be wanted next. With 0, the caller prefetches.
  void set_lookahead(std::int64_t elements) { lookahead_ = elements; }
  // Fetches what these elements will read and write, for a caller whose own arithmetic can hide the wait.
  void prefetch(std::int64_t begin, std::int64_t end) const;

  // Computes `count` elements from the row-major position `begin`. `given` holds those of the anchor, and may be read
  // up to a granule beyond them.
  void run(std::int64_t begin, std::int64_t count, const float* given = nullptr);
  // The same for `rows` runs of `width` elements, which are `stride` apart in the results and `given_stride` in
  // `given`.
  // Short ones cost much less this way than one at a time.
  void run_rows(std::int64_t begin, std::int64_t rows, std::int64_t width, std::int64_t stride, const float* given,
                std::int64_t given_stride);
  // For at most a block. The result lasts until the next call.
  const void* yield(std::int64_t begin, std::int64_t count);
  // The same for any number of floats, into memory.
  void yield_to(float* target, std::int64_t begin, std::int64_t count);

 private:
  // What a load's register holds, so that a pattern that repeats, such as a bias, is laid out once.
  struct Contents {
    std::int64_t phase = 0, count = 0;
    std::int64_t packed_width = 0;  // Or it is full of runs of this many elements from the phase, and the count is 0.
  };
  // Short runs that share a block.
  struct Rows {
    std::int64_t start(std::int64_t row) const { return begin + row * stride; }

    std::int64_t begin, count, width, stride;
  };

  void set_up();
  void run_blocks(std::int64_t begin, std::int64_t count, const float* given);
  void run_block(std::int64_t begin, std::int64_t count);
  bool is_worth_packing(std::int64_t width) const;
  void run_packed(const Rows& rows);
  void load_packed(const Expression::Load& load, Contents& contents, const Rows& rows) const;
  bool fill_if_all_set(const Expression::Load& flags, Contents& contents, std::int64_t begin, std::int64_t end,
                       std::int64_t count) const;
  void store(const Expression::Store& store, const std::byte* values, std::int64_t begin, std::int64_t count) const;
  void store(const Expression::ColumnStore& store, const std::byte* values, std::int64_t begin,
             std::int64_t count) const;
  void run_instructions(std::int64_t begin, std::int64_t count) const;
  void list_fetched(std::int64_t begin) const;
  void add_rows(const Expression::Sum& sum, const float* terms, std::int64_t begin, std::int64_t count) const;
  void add_rows(const Expression::Sum& sum, const float* terms, std::int64_t terms_stride, const Rows& rows) const;
  std::byte* load(const Expression::Load& load, Contents& contents, std::int64_t phase, std::int64_t count) const;
  std::byte* register_of(int value) const { return scratch_ + expression_->register_of_[value]; }

  friend class Expression;
  const Expression* expression_;
  const Frame* frame_;
  std::byte* scratch_;
  std::int64_t range_, lookahead_ = 4 * Expression::kBlock;
  bool has_uncached_streams_;
  std::byte** addresses_;  // By value, and then the list of those that are fetched.
  Contents* contents_;     // By load.
};

template <class Work>
void Expression::for_each_range(const Frame& frame, std::int64_t count, std::int64_t cost, std::int64_t unit,
                                const Work& work) const {
  const std::int64_t length = frame.range_length(count, cost, unit);
  std::array<bool, 256> has_begun{};  // By worker. Any further ones start afresh for each range.
  frame.for_each_range(count, cost, unit, [&](std::int64_t begin, std::int64_t end, std::byte* scratch) {
    const std::size_t worker = (scratch - frame.workers.scratch) / frame.workers.scratch_bytes;
    const bool resumes = worker < has_begun.size() && has_begun[worker];
    if (worker < has_begun.size() && !resumes) has_begun[worker] = true;
    Evaluator evaluator(*this, frame, scratch, begin == 0 ? 0 : begin / length, resumes);
    work(evaluator, begin, end, scratch);
  });
  if (adds_up()) add_up_ranges(frame, divide_up(count, length));
}

}  // namespace kerata::backends::cpu
