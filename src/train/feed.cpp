#include "train/feed.h"

#include <algorithm>
#include <cstring>

#include "core/format.h"
#include "data/rows.h"
#include "distribute/shares.h"
#include "kerata/ops.h"
#include "tensor/index_checks.h"
#include "tensor/ops/gathers.h"
#include "tensor/tensor_data.h"

namespace kerata::train {
namespace {

// These bound what one call sends, and are large enough that a call's overhead does not show.
constexpr std::int64_t kMostOrderEntries = 1 << 15;
constexpr std::int64_t kMostStreamedBytes = 4 << 20;
constexpr std::int64_t kMostStreamedBytesOnCpu = 256 << 10;  // A call is cheap there, and copying is not.
constexpr std::int64_t kMostStreamedSteps = 256;

// Most of an accelerator's memory is left to the model.
bool fits_beside_model(const Batch& source, const Placement& placement) {
  return placement.local() == Placement() || data::stored_bytes(source) <= placement.memory_bytes() / 8;
}

Array order_array(std::vector<std::int32_t> entries, const Layout& layout) {
  entries.resize(layout.capacity * layout.share);
  return {{std::ssize(entries)}, entries};
}

// One replica's table of a streamed column. A share that is empty gets its batch's first row, for padding to copy.
Array streamed_table(const Layout& layout, std::size_t column, const std::vector<Arrays>& batches, int replica) {
  const std::int64_t first = replica * layout.share;
  if (layout.capacity == 1 && first + layout.share <= batches[0][column].rows()) {
    return batches[0][column].stored().slice(first, first + layout.share);
  }
  Array table = Array::zeros(layout.tables[column].shape, layout.tables[column].dtype);
  const std::int64_t share_bytes = layout.tables[column].bytes() / layout.capacity;
  std::byte* out = table.mutable_bytes().data();
  for (const Arrays& batch : batches) {
    const Array all = batch[column].stored();
    const Array share =
        first < all.rows() ? all.slice(first, std::min(first + layout.share, all.rows())) : all.slice(0, 1);
    std::memcpy(out, share.bytes().data(), share.bytes().size());
    out += share_bytes;
  }
  return table;
}

}  // namespace

std::vector<graph::Type> Layout::arguments() const {
  std::vector<graph::Type> types = tables;
  types.push_back({DType::Int32, {capacity * share}});
  return types;
}

BatchTensors Layout::read_batch(const Tensors& arguments, const Tensor& cursor, std::int64_t rows) const {
  const Tensor first = cursor * share;
  tensor::trust_indices(first, (capacity - 1) * share + 1);
  const Tensor entries = dynamic_slice(arguments.back(), 0, first, share);
  BatchTensors batch{.valid = entries >= 0, .rows = rows};
  const Tensor places = where(batch.valid, entries, -1 - entries);  // Undoes distribute::padding_for.
  for (std::size_t i = 0; i < tables.size(); ++i) {
    Tensor column = tensor::take_clamped(arguments[i], places);
    if (divisors[i] != 1) column = column / divisors[i];
    if (i < inputs + targets) {
      (i < inputs ? batch.x : batch.y).push_back(column);
    } else {
      batch.sample_weight = cast(column, DType::Float32);
    }
  }
  return batch;
}

Feed::Feed(Dataset batches, Placement placement, bool one_batch_a_call, std::vector<float> input_divisors)
    : batches_(std::move(batches)),
      placement_(std::move(placement)),
      one_batch_a_call_(one_batch_a_call),
      input_divisors_(std::move(input_divisors)) {
  if (!batches_.batch_size()) reject("the Dataset is not batched; call batch() on it");
  resident_ = !one_batch_a_call_ && batches_.source() != nullptr && fits_beside_model(*batches_.source(), placement_);
  // A batch is never larger than the data, whatever size was asked for.
  const std::int64_t asked = *batches_.batch_size();
  const std::int64_t size = one_batch_a_call_ ? asked : std::min(asked, batches_.rows().value_or(asked));
  share_ = distribute::share_size(size, placement_.replicas());
}

void Feed::start_pass(std::uint64_t seed, std::int64_t pass) { resume({seed, pass, 0}); }

Dataset::Position Feed::position() const {
  Dataset::Position position = reader_->position();
  if (next_rows_ || next_batch_) --position.elements;
  return position;
}

void Feed::resume(const Dataset::Position& position) {
  // A step gathers its own rows from resident tables, so only a stream is cut.
  const bool is_cut = !resident_ && placement_.collectives() != nullptr;
  reader_.emplace(batches_, is_cut ? placement_.first_replica() * share_ : 0,
                  is_cut ? share_ * placement_.local_replicas() : *batches_.batch_size(), position);
  next_rows_.reset();
  next_batch_.reset();
  rows_fed_ = position.elements * *batches_.batch_size();
}

bool Feed::fetch() {
  if (resident_ && !next_rows_) next_rows_ = reader_->iterator().next_rows();
  if (!resident_ && !next_batch_) next_batch_ = reader_->next();
  return next_rows_ || next_batch_;
}

Layout Feed::layout_of(const Batch& batch) const {
  Layout layout{.inputs = batch.x.size(), .targets = batch.y.size(), .share = share_};
  const std::int64_t row_bytes = static_cast<std::int64_t>(data::stored_bytes(batch)) / batch.rows();
  const std::int64_t share_bytes = std::max<std::int64_t>(row_bytes * layout.share, 1);
  const std::int64_t most_bytes = placement_.local() == Placement() ? kMostStreamedBytesOnCpu : kMostStreamedBytes;
  const std::int64_t fitting =
      resident_ ? kMostOrderEntries / layout.share : std::min(most_bytes / share_bytes, kMostStreamedSteps);
  layout.capacity = one_batch_a_call_ ? 1 : std::max<std::int64_t>(fitting, 1);
  for (const Array& column : data::columns_of(batch)) {
    const std::int64_t rows = resident_ ? column.rows() : layout.capacity * layout.share;
    layout.tables.push_back({column.stored().dtype(), column.shape().with(0, rows)});
    layout.divisors.push_back(column.divisor());
  }
  for (std::size_t i = 0; i < std::min(batch.x.size(), input_divisors_.size()); ++i) {
    if (is_integer(batch.x[i].dtype())) layout.divisors[i] = input_divisors_[i];
  }
  return layout;
}

std::optional<Layout> Feed::next_layout() {
  if (!fetch()) return std::nullopt;
  return layout_of(resident_ ? *batches_.source() : next_batch_->rows);
}

std::int64_t Feed::next_rows() const { return resident_ ? std::ssize(*next_rows_) : next_batch_->batch_rows; }

void Feed::check_ahead(const Check& check) {
  if (batches_.source() == nullptr) {
    if (fetch()) check(next_batch_->rows, rows_fed_ + placement_.first_replica() * share_);
  } else if (!source_checked_) {
    check(*batches_.source(), 0);
    source_checked_ = true;
  }
}

Window Feed::next(std::int64_t most_steps, const Check& check, const Fits& fits) {
  const Layout layout = next_layout().value();
  most_steps = std::clamp<std::int64_t>(most_steps, 1, layout.capacity);
  if (!resident_) return next_from_stream(layout, most_steps, check, fits);
  check_ahead(check);
  return next_from_resident(layout, most_steps, fits);
}

Window Feed::next_from_resident(const Layout& layout, std::int64_t most_steps, const Fits& fits) {
  if (resident_tables_.empty()) {
    for (const Array& column : data::columns_of(*batches_.source())) {
      resident_tables_.push_back(tensor::place(column.stored(), placement_));
    }
  }
  Window window;
  std::vector<std::vector<std::int32_t>> orders(placement_.local_replicas());
  for (; window.steps < most_steps && fetch() && fits(next_rows()); ++window.steps, next_rows_.reset()) {
    for (int replica = 0; replica < placement_.local_replicas(); ++replica) {
      distribute::append_share(orders[replica], *next_rows_, placement_.first_replica() + replica, layout.share);
    }
    window.rows += std::ssize(*next_rows_);
  }
  for (std::vector<std::int32_t>& order : orders) {
    window.arguments.push_back(resident_tables_);
    window.arguments.back().emplace_back(order_array(std::move(order), layout));
  }
  return window;
}

Window Feed::next_from_stream(const Layout& layout, std::int64_t most_steps, const Check& check, const Fits& fits) {
  Window window;
  std::vector<Arrays> batches;
  std::vector<std::int64_t> batch_rows;
  for (; window.steps < most_steps && next_layout() == layout && fits(next_rows());
       ++window.steps, next_batch_.reset()) {
    check_ahead(check);
    batches.push_back(data::columns_of(next_batch_->rows));
    batch_rows.push_back(next_batch_->batch_rows);
    window.rows += next_batch_->batch_rows;
    rows_fed_ += next_batch_->batch_rows;
  }
  for (int replica = 0; replica < placement_.local_replicas(); ++replica) {
    Tensors& arguments = window.arguments.emplace_back();
    for (std::size_t column = 0; column < layout.tables.size(); ++column) {
      arguments.emplace_back(streamed_table(layout, column, batches, replica));
    }
    std::vector<std::int32_t> order;
    for (const std::int64_t rows : batch_rows) {
      const auto first = static_cast<std::int32_t>(order.size());
      const std::int64_t real = rows - (placement_.first_replica() + replica) * layout.share;
      for (std::int32_t i = 0; i < layout.share; ++i)
        order.push_back(i < real ? first + i : distribute::padding_for(first));
    }
    arguments.emplace_back(order_array(std::move(order), layout));
  }
  return window;
}

}  // namespace kerata::train
