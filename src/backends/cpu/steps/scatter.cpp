#include <cstring>

#include "backends/cpu/simd/reduce.h"
#include "backends/cpu/steps/row_indices.h"
#include "backends/cpu/steps/scalars.h"
#include "backends/cpu/steps/steps.h"

namespace kerata::backends::cpu {
namespace {

std::optional<graph::Reduction> reduction_of(graph::Combine combine) {
  switch (combine) {
    case graph::Combine::Add: return graph::Reduction::Sum;
    case graph::Combine::Max: return graph::Reduction::Max;
    case graph::Combine::Min: return graph::Reduction::Min;
    case graph::Combine::Multiply: return graph::Reduction::Product;
    case graph::Combine::Set: break;
  }
  return std::nullopt;
}

// Each task owns some rows of the result, and updates them in the order of the indices. So the result does not depend
// on the number of threads.
class Scatterer {
 public:
  Scatterer(StepBuilder& step, const graph::Value& node)
      : indices_(step, *node),
        updates_(step.read(node->operands[2])),
        dtype_(node->dtype()),
        reduction_(reduction_of(node->get<graph::Combine>())),
        join_row_(reduction_ ? simd::fold(*reduction_, dtype_).columns : nullptr) {
    const graph::Value& table = node->operands[0];
    const View view = step.lowering().view(table).collapsed();
    is_splat_ = view.slot != kIndices && view.strides == graph::Sizes{0};
    table_ = is_splat_ ? Place{step.read_view(table).slot, view.offset * static_cast<std::int64_t>(size_of(dtype_))}
                       : step.read_in_order(table);
    result_ = step.write(node);
    step.allow_overwrite(result_, table_);
  }

  void operator()(const Frame& frame) const {
    const std::int64_t rows = indices_.rows, count = indices_.count, width = indices_.width;
    if (rows == 0 || width == 0) return;
    // A task reads all the indices of the batches that it has rows of, which must not cost more than the rows do.
    const std::int64_t least_rows =
        has_short_rows() ? rows
                         : std::clamp<std::int64_t>(count / width, 1, divide_up(rows, frame.workers.pool->size()));
    frame.for_each_range(indices_.batches * rows, width * (1 + count / rows), least_rows,
                         [&](std::int64_t begin, std::int64_t end, std::byte*) {
                           start(frame, begin, end);
                           update(frame, begin, end);
                         });
  }

 private:
  bool has_short_rows() const { return indices_.row_bytes < kCacheLine / 2; }

  void start(const Frame& frame, std::int64_t begin, std::int64_t end) const {
    const std::byte* table = frame.at(table_);
    std::byte* to = frame.at(result_) + begin * indices_.row_bytes;
    const std::int64_t bytes = (end - begin) * indices_.row_bytes;
    if (!is_splat_) {
      if (table != frame.at(result_)) std::memcpy(to, table + begin * indices_.row_bytes, bytes);
    } else if (std::equal(table + 1, table + size_of(dtype_), table)) {
      std::memset(to, std::to_integer<int>(*table), bytes);
    } else {
      visit_dtype(dtype_, [&]<class T>(T) {
        std::fill(reinterpret_cast<T*>(to), reinterpret_cast<T*>(to + bytes), *frame.at<T>(table_));
      });
    }
  }

  void update(const Frame& frame, std::int64_t begin, std::int64_t end) const {
    const std::int64_t width = indices_.width;
    // Calls `join(update, row)` for each update of one of these rows.
    const auto for_each_update = [&](auto row_bytes, auto join) {
      indices_.for_each(
          frame, begin / indices_.rows * indices_.count, divide_up(end, indices_.rows) * indices_.count,
          [=, updates = frame.at(updates_), result = frame.at(result_)](std::int64_t i, std::int64_t row) {
            if (row >= begin && row < end) join(updates + i * row_bytes, result + row * row_bytes);
          });
    };
    if (!reduction_) {
      visit_byte_count(indices_.row_bytes, [&](auto bytes) {
        for_each_update(bytes, [=](const std::byte* from, std::byte* to) { std::memcpy(to, from, bytes); });
      });
    } else if (has_short_rows()) {
      visit_number(dtype_, [&]<class T>(T) {
        for_each_update(indices_.row_bytes, [=, reduction = *reduction_](const std::byte* from, std::byte* to) {
          T* totals = reinterpret_cast<T*>(to);
          std::transform(totals, totals + width, reinterpret_cast<const T*>(from), totals,
                         [=](T total, T next) { return combined(reduction, total, next); });
        });
      });
    } else {
      for_each_update(indices_.row_bytes, [&](const std::byte* from, std::byte* to) { join_row_(from, 1, width, to); });
    }
  }

  RowIndices indices_;
  Place updates_, table_, result_;
  bool is_splat_ = false;  // The table repeats one element, which is all that `table_` holds.
  DType dtype_;
  std::optional<graph::Reduction> reduction_;
  simd::Fold::Function join_row_;
};

void lower_scatter(Lowering& lowering, const Group& group) {
  const graph::Value& node = group.anchor;
  StepBuilder step(lowering, *node);
  step.finish(Scatterer(step, node));
}

}  // namespace

extern const Kernel kScatterKernel{.lower = lower_scatter};

}  // namespace kerata::backends::cpu
