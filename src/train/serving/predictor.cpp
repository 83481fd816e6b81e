#include "kerata/predictor.h"
#include <algorithm>
#include <functional>
#include "core/format.h"
#include "core/mapped_file.h"
#include "train/serving/predictor_impl.h"

namespace kerata {
namespace {

bool overlap(std::span<const std::byte> a, std::span<const std::byte> b) {
  return std::less()(a.data(), b.data() + b.size()) && std::less()(b.data(), a.data() + a.size());
}

template <class Byte>
void expect_rows(const ElementSpan<Byte>& span, std::size_t rows, std::size_t elements, std::string_view what,
                 std::size_t index) {
  if (span.bytes.size() == rows * elements * size_of(span.dtype)) return;
  reject("{} {} has {} elements, but {} row(s) of {} make {}", what, index, span.bytes.size() / size_of(span.dtype),
         rows, elements, rows * elements);
}

}  // namespace

Predictor::Impl::OpenSizes Predictor::Impl::resolved(Sizes sizes) const {
  const auto is_open = [&](const OpenAxis& open) { return inputs[open.input].shape[open.axis] == kAnySize; };
  const auto wanted = static_cast<std::size_t>(std::ranges::count_if(open_axes_, is_open));
  if (sizes.size() != wanted && (sizes.size() != 1 || wanted == 0))
    reject("the model's inputs have {} open size(s), but {} were given", wanted, sizes.size());
  OpenSizes found{.count = most_.size()};
  for (std::size_t next = 0; const OpenAxis& open : open_axes_) {
    const std::int64_t size =
        is_open(open) ? sizes[std::min(next++, sizes.size() - 1)] : inputs[open.input].shape[open.axis];
    std::int64_t& value = found.values[open.size];
    if (size < 1 || size > most_[open.size])
      reject("axis {} of input {} must have a size from 1 to {}, but has {}", open.axis + 1, open.input,
             most_[open.size], size);
    if (value != 0 && value != size)
      reject("axis {} of input {} has the size {}, but the model ties it to an earlier one of {}", open.axis + 1,
             open.input, size, value);
    value = size;
  }
  return found;
}

std::size_t Predictor::Impl::row_elements(std::size_t input, const OpenSizes& sizes) const {
  std::size_t elements = 1;
  for (const std::int64_t size : inputs[input].shape) elements *= size == kAnySize ? 1 : size;
  for (const OpenAxis& open : open_axes_) {
    if (open.input == input && inputs[input].shape[open.axis] == kAnySize) elements *= sizes.values[open.size];
  }
  return elements;
}

std::vector<std::int64_t> Predictor::Impl::sizes_of(const Arrays& x) const {
  if (x.size() != inputs.size()) reject("the model has {} input(s), but {} were given", inputs.size(), x.size());
  std::vector<std::int64_t> sizes;
  for (std::size_t i = 0; i < x.size(); ++i) {
    const auto fits = [&](std::int64_t size, std::int64_t wanted) {
      if (wanted == kAnySize) sizes.push_back(size);
      return wanted == kAnySize || size == wanted;
    };
    if (!x[i].defined() || x[i].shape().rank() == 0 ||
        !std::ranges::equal(x[i].shape().slice(1), inputs[i].shape, fits))
      reject("input {} must have the shape {}, but has {}", i, Shape{kAnySize} + inputs[i].shape, x[i].shape());
  }
  return sizes;
}

tensor::FrozenFunction::Call Predictor::Impl::begin_call(const OpenSizes& sizes) const {
  try {
    return function_->call(sizes.all());
  } catch (const InputError& error) {
    if (sizes.count == 0) throw;
    reject("the model does not take the open sizes {}: {}", Shape(graph::Sizes(sizes.all().begin(), sizes.all().end())),
           error.what());
  }
}

std::vector<Predictor::Row> Predictor::Impl::outputs_at(Sizes sizes) const {
  const OpenSizes open_sizes = resolved(sizes);
  const tensor::FrozenFunction::Call call = begin_call(open_sizes);
  std::vector<Row> rows;
  for (const graph::Type& row : call.output_rows()) rows.push_back({row.shape, row.dtype, outputs[rows.size()].name});
  return rows;
}

void Predictor::Impl::run(std::span<const InputSpan> x, std::span<const OutputSpan> y, Sizes sizes,
                          const std::bitset<kMostSpans>& are_divided) const {
  if (x.size() != inputs.size() || y.size() != outputs.size()) {
    reject("the model has {} input(s) and {} output(s), but {} and {} were given", inputs.size(), outputs.size(),
           x.size(), y.size());
  }
  const OpenSizes open_sizes = resolved(sizes);
  tensor::FrozenFunction::Call call = begin_call(open_sizes);
  const std::size_t row_bytes = row_elements(0, open_sizes) * size_of(x[0].dtype);
  const std::size_t rows = (x[0].bytes.size() + row_bytes - 1) / row_bytes;
  std::array<const std::byte*, kMostSpans> sources;
  std::array<std::byte*, kMostSpans> targets;
  for (std::size_t i = 0; i < x.size(); ++i) {
    const train::InputRule& rule = rules_[i];
    const std::size_t elements = row_elements(i, open_sizes);
    if (!rule.takes(x[i].dtype)) reject("input {} must be {}, but is {}", i, rule.dtype, x[i].dtype);
    expect_rows(x[i], rows, elements, "input", i);
    rule.check_values(x[i], elements);
    if (!are_divided[i]) rule.check_scale(x[i], elements);
    sources[i] = rule.converted(x[i]);
  }
  for (std::size_t i = 0; i < y.size(); ++i) {
    if (y[i].dtype != outputs[i].dtype) reject("output {} must be {}, but is {}", i, outputs[i].dtype, y[i].dtype);
    expect_rows(y[i], rows, call.output_rows()[i].shape.elements(), "output", i);
    const auto overlaps = [&](const auto& other) { return overlap(y[i].bytes, other.bytes); };
    if (std::ranges::any_of(x, overlaps) || std::ranges::any_of(y.first(i), overlaps)) {
      reject("output {} overlaps an input or another output; give it memory of its own", i);
    }
    targets[i] = y[i].bytes.data();
  }
  call.run(static_cast<std::int64_t>(rows), {std::span(sources).first(x.size()), std::span(targets).first(y.size())});
}

Arrays Predictor::Impl::run(const Arrays& x) const {
  const std::vector<std::int64_t> sizes = sizes_of(x);
  Arrays converted, y;
  std::vector<InputSpan> sources;
  std::vector<OutputSpan> targets;
  std::bitset<kMostSpans> are_divided;
  for (std::size_t i = 0; i < x.size(); ++i) {
    are_divided[i] = x[i].divisor() != 1;
    converted.push_back(rules_[i].converted_exactly(x[i]));
    sources.emplace_back(converted.back().bytes(), converted.back().dtype());
  }
  for (const Row& row : sizes.empty() ? outputs : outputs_at(sizes)) {
    y.push_back(Array::uninitialized(Shape{x[0].rows()} + row.shape, row.dtype));
    targets.emplace_back(y.back().mutable_bytes(), row.dtype);
  }
  run(sources, targets, sizes, are_divided);
  for (const InputSpan& source : sources) expect_file_unchanged(source.bytes.data());
  return y;
}

Predictor::Predictor(const Model& model, const PredictorOptions& options)
    : impl_(with_context(fmt::format("cannot serve the model \"{}\"", model.name()),
                         [&] { return std::make_shared<Impl>(model, options); })) {}

const std::vector<Predictor::Row>& Predictor::inputs() const { return impl_->inputs; }
const std::vector<Predictor::Row>& Predictor::outputs() const { return impl_->outputs; }
std::vector<Predictor::Row> Predictor::outputs(Sizes sizes) const { return impl_->outputs_at(sizes); }
const std::optional<Int8Report>& Predictor::int8_report() const { return impl_->int8_report; }

void Predictor::predict_all(std::span<const InputSpan> x, std::span<const OutputSpan> y, Sizes sizes) const {
  impl_->run(x, y, sizes);
}

Arrays Predictor::predict_all(const Arrays& x) const { return impl_->run(x); }

Array Predictor::predict(const Arrays& x) const {
  if (outputs().size() != 1) reject("the model has {} outputs; use predict_all()", outputs().size());
  return predict_all(x).front();
}

RowPrediction Predictor::predict_row(const std::vector<NamedCell>& cells, const TableOptions& options) const {
  const std::optional<TableEncoding>& table = impl_->table;
  if (!table) reject("the model was not trained on a table, so it knows no columns; use predict()");
  const Array row = table->encode_row(cells, options);
  return table->interpret(predict(row.reshape(Shape{1} + inputs().front().shape)).to_vector(), impl_->gives_logits);
}

}  // namespace kerata
