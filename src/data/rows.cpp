#include "data/rows.h"

#include "core/format.h"
#include "core/mapped_file.h"

namespace kerata::data {
namespace {

template <class Change>
Batch change_arrays(const Batch& batch, const Change& change) {
  Batch changed;
  for (const Array& array : batch.x) changed.x.push_back(change(array));
  for (const Array& array : batch.y) changed.y.push_back(change(array));
  if (batch.sample_weight.defined()) changed.sample_weight = change(batch.sample_weight);
  return changed;
}

Batch slice_batch(const Batch& batch, std::int64_t first, std::int64_t last) {
  return change_arrays(batch, [&](const Array& array) { return array.slice(first, last); });
}

Batch concatenate_batches(const std::vector<Batch>& parts) {
  const Batch& first = parts.front();
  for (const Batch& part : parts) {
    if (part.x.size() != first.x.size() || part.y.size() != first.y.size() ||
        part.sample_weight.defined() != first.sample_weight.defined()) {
      reject("Dataset::batch: the elements differ in their number of arrays");
    }
  }
  const auto join_column = [&](const auto& column) {
    Arrays arrays;
    for (const Batch& part : parts) arrays.push_back(column(part));
    return with_context("Dataset::batch", [&] { return concatenate(arrays); });
  };
  Batch joined = first;
  for (std::size_t i = 0; i < first.x.size(); ++i) joined.x[i] = join_column([&](const Batch& b) { return b.x[i]; });
  for (std::size_t i = 0; i < first.y.size(); ++i) joined.y[i] = join_column([&](const Batch& b) { return b.y[i]; });
  if (first.sample_weight.defined()) joined.sample_weight = join_column([](const Batch& b) { return b.sample_weight; });
  return joined;
}

}  // namespace

std::int64_t Rows::size() const {
  std::int64_t count = std::ssize(numbers);
  for (const Batch& part : loaded) count += part.rows();
  return count;
}

void Rows::append(const Rows& more) {
  numbers.insert(numbers.end(), more.numbers.begin(), more.numbers.end());
  loaded.insert(loaded.end(), more.loaded.begin(), more.loaded.end());
}

void Rows::move_front(std::int64_t count, Rows& out) {
  if (loaded.empty()) {
    out.numbers.insert(out.numbers.end(), numbers.begin(), numbers.begin() + count);
    numbers.erase(numbers.begin(), numbers.begin() + count);
    return;
  }
  auto part = loaded.begin();
  for (; part != loaded.end() && part->rows() <= count; ++part) {
    count -= part->rows();
    out.loaded.push_back(std::move(*part));
  }
  if (count > 0) {
    out.loaded.push_back(slice_batch(*part, 0, count));
    *part = slice_batch(*part, count, part->rows());
  }
  loaded.erase(loaded.begin(), part);
}

Batch Rows::load(const Batch* source) const {
  if (loaded.size() == 1) return loaded.front();
  if (!loaded.empty()) return concatenate_batches(loaded);
  return change_arrays(*source, [&](const Array& array) { return array.take(numbers); });
}

Arrays columns_of(const Batch& batch) {
  Arrays columns = batch.x;
  columns.insert(columns.end(), batch.y.begin(), batch.y.end());
  if (batch.sample_weight.defined()) columns.push_back(batch.sample_weight);
  return columns;
}

Batch with_columns(const Batch& form, const Arrays& columns) {
  std::size_t next = 0;
  return change_arrays(form, [&](const Array& /*old*/) { return columns[next++]; });
}

bool same_form(const Batch& a, const Batch& b) {
  const auto alike = [](const Array& first, const Array& second) {
    return first.dtype() == second.dtype() && first.divisor() == second.divisor() &&
           first.shape().slice(1) == second.shape().slice(1);
  };
  return a.x.size() == b.x.size() && a.y.size() == b.y.size() &&
         std::ranges::equal(columns_of(a), columns_of(b), alike);
}

std::uint64_t stored_bytes(const Batch& batch) {
  std::uint64_t bytes = 0;
  for (const Array& column : columns_of(batch)) bytes += column.stored().bytes().size();
  return bytes;
}

void expect_files_unchanged(const Batch& batch) {
  for (const Array& column : columns_of(batch)) expect_file_unchanged(column.stored().bytes().data());
}

std::int64_t checked_rows(const Batch& batch) {
  if (batch.x.empty()) reject("x holds no array");
  const auto name = [](std::string_view list, std::size_t size, std::size_t index) {
    return size == 1 ? std::string(list) : fmt::format("{}[{}]", list, index);
  };
  const auto check = [&](std::string_view list, const Arrays& arrays) {
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      const Array& array = arrays[i];
      if (!array.defined()) reject("{} is undefined", name(list, arrays.size(), i));
      if (array.shape().rank() == 0) reject("{} is a scalar, but needs an axis of rows", name(list, arrays.size(), i));
      if (array.rows() != batch.rows()) {
        reject("{} has {} rows, but {} has {}", name("x", batch.x.size(), 0), batch.rows(),
               name(list, arrays.size(), i), array.rows());
      }
    }
  };
  check("x", batch.x);
  check("y", batch.y);
  if (batch.sample_weight.defined()) check("sample_weight", batch.sample_weight);
  return batch.rows();
}

}  // namespace kerata::data
