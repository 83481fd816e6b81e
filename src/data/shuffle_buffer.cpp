#include <algorithm>
#include <deque>
#include <utility>

#include "core/memory.h"
#include "data/shuffling.h"

namespace kerata::data {
namespace {

constexpr std::uint64_t kDefaultBufferBytes = 32 << 20;
constexpr std::uint64_t kSlotOverhead = 64;

// Keeps each element as it comes: for batches, row numbers and ragged rows.
class WholeElements {
 public:
  using Slot = Rows;

  explicit WholeElements(std::unique_ptr<Cursor> input) : input_(std::move(input)) {}

  bool fill(Slot& slot) {
    slot = {};
    return input_->read(1, slot) == 1;
  }

  static std::uint64_t bytes(const Slot& slot) {
    std::uint64_t bytes = slot.numbers.size() * sizeof(std::int32_t);
    for (const Batch& part : slot.loaded) bytes += stored_bytes(part);
    return bytes;
  }

  static void emit(const Slot& slot, std::int64_t /*most_to_come*/, Rows& out) { out.append(slot); }
  static void flush(Rows& /*out*/) {}

 private:
  std::unique_ptr<Cursor> input_;
};

// Keeps each row as bytes. Arrays of one row would cost more to make than the row does to train on, and as slices they
// would keep whole blocks alive.
class PackedRows {
 public:
  struct Form {
    Batch empty;
    std::vector<std::size_t> widths;  // Of each column, in bytes.
    std::size_t row_bytes = 0;
  };
  struct Slot {
    const Form* form = nullptr;
    std::vector<std::byte> bytes;
  };

  explicit PackedRows(std::unique_ptr<Cursor> input) : input_(std::move(input)) {}

  bool fill(Slot& slot) {
    if (rows_left_ == 0 && !next_part()) return false;
    --rows_left_;
    slot.form = input_form_;
    slot.bytes.resize(input_form_->row_bytes);
    auto to = slot.bytes.begin();
    for (std::size_t i = 0; i < from_.size(); ++i) {
      to = std::copy_n(from_[i], input_form_->widths[i], to);
      from_[i] += input_form_->widths[i];
    }
    return true;
  }

  static std::uint64_t bytes(const Slot& slot) { return slot.bytes.size(); }

  void emit(const Slot& slot, std::int64_t most_to_come, Rows& out) {
    if (slot.form != output_form_ || written_ == output_[0].rows()) {
      flush(out);
      start_output(*slot.form, most_to_come);
    }
    auto from = slot.bytes.begin();
    for (std::size_t i = 0; i < to_.size(); ++i) {
      to_[i] = std::copy_n(from, output_form_->widths[i], to_[i]);
      from += output_form_->widths[i];
    }
    ++written_;
  }

  void flush(Rows& out) {
    if (output_form_ == nullptr) return;
    const Arrays originals = columns_of(output_form_->empty);
    for (std::size_t i = 0; i < output_.size(); ++i) {
      output_[i] = output_[i].slice(0, written_);
      if (originals[i].divisor() != 1) output_[i] = output_[i] / originals[i].divisor();
    }
    out.loaded.push_back(with_columns(output_form_->empty, output_));
    output_form_ = nullptr;
  }

 private:
  bool next_part() {
    constexpr std::int64_t kRowsAtOnce = 64;
    if (next_part_ == parts_.loaded.size()) {
      parts_ = {};
      next_part_ = 0;
      if (input_->read(kRowsAtOnce, parts_) == 0) return false;
    }
    const Batch& part = parts_.loaded[next_part_++];
    if (input_form_ == nullptr || !same_form(input_form_->empty, part)) input_form_ = &form_of(part);
    from_.clear();
    for (const Array& column : columns_of(part)) from_.push_back(column.stored().bytes().data());
    rows_left_ = part.rows();
    return true;
  }

  const Form& form_of(const Batch& part) {
    for (const Form& known : forms_) {
      if (same_form(known.empty, part)) return known;
    }
    Form& form = forms_.emplace_back();
    Arrays columns = columns_of(part);
    for (Array& column : columns) {
      form.row_bytes += form.widths.emplace_back(column.stored().bytes().size() / part.rows());
      column = column.take({});
    }
    form.empty = with_columns(part, columns);
    return form;
  }

  void start_output(const Form& form, std::int64_t rows) {
    output_form_ = &form;
    output_ = columns_of(form.empty);
    to_.clear();
    for (Array& column : output_) {
      column = Array::uninitialized(column.shape().with(0, rows), column.stored().dtype());
      to_.push_back(column.mutable_bytes().data());
    }
    written_ = 0;
  }

  std::unique_ptr<Cursor> input_;
  std::deque<Form> forms_;

  Rows parts_;
  std::size_t next_part_ = 0;
  const Form* input_form_ = nullptr;
  std::vector<const std::byte*> from_;
  std::int64_t rows_left_ = 0;

  Arrays output_;
  const Form* output_form_ = nullptr;
  std::vector<std::byte*> to_;
  std::int64_t written_ = 0;
};

template <class Store>
class BufferCursor final : public Cursor {
 public:
  BufferCursor(std::unique_ptr<Cursor> input, std::optional<std::int64_t> size, std::uint64_t key)
      : store_(std::move(input)), size_(size), random_(key) {}

  std::int64_t read(std::int64_t count, Rows& out) override {
    const std::int64_t done = draw(count, [&](const Slot& slot, std::int64_t left) {
      store_.emit(slot, std::min(left, std::ssize(slots_)), out);
    });
    store_.flush(out);
    return done;
  }

  std::int64_t skip(std::int64_t count) override {
    return draw(count, [](const Slot& /*slot*/, std::int64_t /*left*/) {});
  }

 private:
  using Slot = typename Store::Slot;

  template <class Use>
  std::int64_t draw(std::int64_t count, const Use& use) {
    if (count > 0 && !std::exchange(started_, true)) fill_buffer();
    std::int64_t done = 0;
    for (; done < count && !slots_.empty(); ++done) {
      Slot& slot = slots_[random_.bits() % slots_.size()];
      use(slot, count - done);
      input_ended_ = input_ended_ || !store_.fill(slot);
      if (!input_ended_) continue;
      std::swap(slot, slots_.back());
      slots_.pop_back();
    }
    return done;
  }

  void fill_buffer() {
    std::uint64_t bytes = 0;
    for (Slot slot; (size_ ? std::ssize(slots_) < *size_ : bytes < kDefaultBufferBytes) && store_.fill(slot);
         slot = {}) {
      bytes += Store::bytes(slot) + kSlotOverhead;
      require_memory(bytes, "Dataset::shuffle: the buffer");
      slots_.push_back(std::move(slot));
    }
  }

  Store store_;
  std::optional<std::int64_t> size_;
  RandomStream random_;
  std::vector<Slot> slots_;
  bool started_ = false;
  bool input_ended_ = false;
};

}  // namespace

std::unique_ptr<Cursor> buffered_shuffle(std::unique_ptr<Cursor> input, const Layout& layout,
                                         std::optional<std::int64_t> size, std::uint64_t key) {
  if (layout.batch_size || layout.source != nullptr || layout.ragged) {
    return std::make_unique<BufferCursor<WholeElements>>(std::move(input), size, key);
  }
  return std::make_unique<BufferCursor<PackedRows>>(std::move(input), size, key);
}

}  // namespace kerata::data
