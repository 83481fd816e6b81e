#include "kerata/predictor.h"

#include <algorithm>
#include <array>
#include <bitset>
#include <cmath>
#include <functional>

#include "core/convert.h"
#include "core/format.h"
#include "core/mapped_file.h"
#include "tensor/frozen_function.h"
#include "train/model_impl.h"

namespace kerata {
namespace {

constexpr std::size_t kMostSpans = 256;  // Of inputs, and of outputs: a call keeps their addresses on its stack.

std::vector<graph::Type> input_rows_of(const Model& model, const Shapes& given) {
  const Symbols& inputs = model.inputs();
  if (inputs.empty()) reject("its input's shape is not known yet; start it with an Input, or fit it first");
  if (std::max(inputs.size(), model.outputs().size()) > kMostSpans) {
    reject("it has more than {} inputs or outputs", kMostSpans);
  }
  if (!given.empty() && given.size() != inputs.size()) {
    reject("it has {} input(s), but input_shapes has {}", inputs.size(), given.size());
  }
  std::vector<graph::Type> rows;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Shape declared = inputs[i].shape().slice(1), shape = given.empty() ? declared : given[i];
    if (!shape.is_known()) reject("a row of input {} has the shape {}; fix its sizes with input_shapes", i, shape);
    const auto fits = [](std::int64_t size, std::int64_t wanted) { return wanted == kAnySize || size == wanted; };
    if (!std::ranges::equal(shape, declared, fits) || shape.elements() == 0) {
      reject("a row of input {} has the shape {}, so it cannot be {}", i, declared, shape);
    }
    rows.push_back({inputs[i].dtype(), shape});
  }
  return rows;
}

tensor::FrozenFunction::Options freezing_options(const Model& model, const PredictorOptions& options) {
  constexpr int kMostDefaultCallers = 8;
  if (options.batch_size < 1) reject("batch_size must be 1 or more, but is {}", options.batch_size);
  if (options.callers < 0) reject("callers must be 1 or more, or 0 for the default, but is {}", options.callers);
  const int callers = options.callers > 0 ? options.callers : std::min(num_threads(), kMostDefaultCallers);
  return {.most_rows = options.batch_size, .callers = callers, .precision = model.precision()};
}

bool overlap(std::span<const std::byte> a, std::span<const std::byte> b) {
  return std::less()(a.data(), b.data() + b.size()) && std::less()(b.data(), a.data() + a.size());
}

// Converting would hide a fraction, or a number that the type cannot hold.
Array converted_exactly(const Array& x, DType dtype, std::size_t index) {
  Array converted = x.astype(dtype);
  if (is_float(dtype) || dtype == x.dtype()) return converted;
  for (std::int64_t i = 0; i < x.size(); ++i) {
    if (converted.at(i) == x.at(i)) continue;
    reject("row {} of input {} holds {}, but the model takes {}", i / (x.size() / x.rows()), index, x.at(i), dtype);
  }
  return converted;
}

// It is good until this thread's next call. The memory is kept, so that only a larger call allocates.
const std::byte* converted_copy(const InputSpan& given, std::size_t input, DType dtype, float divisor) {
  thread_local std::vector<std::vector<std::byte>> by_input;
  if (by_input.size() <= input) by_input.resize(input + 1);
  std::vector<std::byte>& copy = by_input[input];
  const std::size_t count = given.bytes.size() / size_of(given.dtype);
  copy.resize(count * size_of(dtype));
  visit_dtype(given.dtype, [&]<class From>(From) {
    visit_dtype(dtype, [&]<class To>(To) {
      const std::span values(reinterpret_cast<const From*>(given.bytes.data()), count);
      std::ranges::transform(values, reinterpret_cast<To*>(copy.data()), [divisor](From value) {
        return is_float(dtype_of<To>) ? convert_element<To>(static_cast<float>(value) / divisor)
                                      : convert_element<To>(value);
      });
    });
  });
  return copy.data();
}

}  // namespace

struct Predictor::Impl {
  // A row of an input or an output, and what its elements may be.
  struct RowRule {
    DType dtype;
    std::size_t elements;
    std::optional<std::int64_t> indices{};
    std::optional<InputScale> scale{};
    std::optional<DType> wider{};  // It is converted, as in Model::predict.

    bool scales(DType given) const { return scale && is_integer(given); }
    bool takes(DType given) const { return given == dtype || given == wider || scales(given); }

    template <class Byte>
    void check_size(const ElementSpan<Byte>& span, std::size_t rows, std::string_view what, std::size_t index) const {
      if (!takes(span.dtype)) reject("{} {} must be {}, but is {}", what, index, dtype, span.dtype);
      if (span.bytes.size() == rows * elements * size_of(span.dtype)) return;
      reject("{} {} has {} elements, but {} row(s) of {} make {}", what, index, span.bytes.size() / size_of(span.dtype),
             rows, elements, rows * elements);
    }

    // Refuses what Model::predict does.
    void check_values(const InputSpan& span, std::size_t index) const {
      if (!is_float(span.dtype) && !indices) return;
      visit_dtype(span.dtype, [&]<class T>(T) {
        const std::span values(reinterpret_cast<const T*>(span.bytes.data()), span.bytes.size() / sizeof(T));
        const auto bad = std::ranges::find_if_not(values, [&](double value) {
          return indices ? value >= 0 && value < *indices && value == std::floor(value) : std::isfinite(value);
        });
        if (bad == values.end()) return;
        reject("row {} of input {} holds {}, but the model takes {}", (bad - values.begin()) / elements, index,
               static_cast<double>(*bad),
               indices ? fmt::format("whole numbers from 0 to {}", *indices - 1) : "finite numbers");
      });
    }

    void check_scale(const InputSpan& span, std::size_t index) const {
      if (!scale) return;
      fmt::memory_buffer what;  // On the stack, since a call allocates nothing.
      fmt::format_to(std::back_inserter(what), "input {}", index);
      train::check_scaled(*scale, span.bytes, span.dtype, elements, {what.data(), what.size()}, 0);
    }
  };

  Impl(const Model& model, const std::vector<graph::Type>& input_rows, const PredictorOptions& options)
      : function(
            [&](const Tensors& x) {
              ForwardPass pass;
              return model.compute(x, {.training = false}, pass);
            },
            input_rows, freezing_options(model, options)) {
    for (const graph::Type& row : input_rows) {
      const std::optional<std::int64_t> indices = ModelImpl::of(model).index_range_of(inputs.size());
      const std::optional<InputScale> scale = is_float(row.dtype) ? input_scale(model, inputs.size()) : std::nullopt;
      const DType wider = row.dtype == DType::Bool || row.dtype == DType::UInt8 ? row.dtype : computed_as(row.dtype);
      inputs.push_back({row.shape, row.dtype});
      input_rules.push_back({row.dtype, static_cast<std::size_t>(row.shape.elements()), indices, scale, wider});
    }
    for (const graph::Type& row : function.output_rows()) {
      outputs.push_back({row.shape, row.dtype});
      output_rules.push_back({row.dtype, static_cast<std::size_t>(row.shape.elements())});
    }
  }

  // The inputs in `are_divided` were divided by the caller, as in `x / 255`, which settles their scale.
  void run(std::span<const InputSpan> x, std::span<const OutputSpan> y,
           const std::bitset<kMostSpans>& are_divided) const;

  tensor::FrozenFunction function;
  std::vector<Row> inputs, outputs;
  std::vector<RowRule> input_rules, output_rules;
};

Predictor::Predictor(const Model& model, const PredictorOptions& options)
    : impl_(with_context(fmt::format("cannot serve the model \"{}\"", model.name()), [&] {
        return std::make_shared<Impl>(model, input_rows_of(model, options.input_shapes), options);
      })) {}

const std::vector<Predictor::Row>& Predictor::inputs() const { return impl_->inputs; }

const std::vector<Predictor::Row>& Predictor::outputs() const { return impl_->outputs; }

void Predictor::Impl::run(std::span<const InputSpan> x, std::span<const OutputSpan> y,
                          const std::bitset<kMostSpans>& are_divided) const {
  if (x.size() != inputs.size() || y.size() != outputs.size()) {
    reject("the model has {} input(s) and {} output(s), but {} and {} were given", inputs.size(), outputs.size(),
           x.size(), y.size());
  }
  const std::size_t row_bytes = input_rules[0].elements * size_of(x[0].dtype);
  const std::size_t rows = (x[0].bytes.size() + row_bytes - 1) / row_bytes;

  std::array<const std::byte*, kMostSpans> sources;
  std::array<std::byte*, kMostSpans> targets;
  for (std::size_t i = 0; i < x.size(); ++i) {
    const RowRule& rule = input_rules[i];
    rule.check_size(x[i], rows, "input", i);
    rule.check_values(x[i], i);
    if (!are_divided[i]) rule.check_scale(x[i], i);
    const float divisor = rule.scales(x[i].dtype) ? static_cast<float>(rule.scale->divisor) : 1;
    sources[i] = x[i].dtype == rule.dtype ? x[i].bytes.data() : converted_copy(x[i], i, rule.dtype, divisor);
  }
  for (std::size_t i = 0; i < y.size(); ++i) {
    output_rules[i].check_size(y[i], rows, "output", i);
    const auto overlaps = [&](const auto& other) { return overlap(y[i].bytes, other.bytes); };
    if (std::ranges::any_of(x, overlaps) || std::ranges::any_of(y.first(i), overlaps)) {
      reject("output {} overlaps an input or another output; give it memory of its own", i);
    }
    targets[i] = y[i].bytes.data();
  }
  function.run(static_cast<std::int64_t>(rows), std::span(sources).first(x.size()), std::span(targets).first(y.size()));
}

void Predictor::predict_all(std::span<const InputSpan> x, std::span<const OutputSpan> y) const { impl_->run(x, y, {}); }

Arrays Predictor::predict_all(const Arrays& x) const {
  if (x.size() != inputs().size()) reject("the model has {} input(s), but {} were given", inputs().size(), x.size());
  Arrays converted, y;
  std::vector<InputSpan> sources;
  std::vector<OutputSpan> targets;
  std::bitset<kMostSpans> are_divided;
  for (std::size_t i = 0; i < x.size(); ++i) {
    const Row& row = inputs()[i];
    if (!x[i].defined() || x[i].shape().rank() == 0 || x[i].shape().slice(1) != row.shape) {
      reject("input {} must have the shape {}, but has {}", i, Shape{kAnySize} + row.shape, x[i].shape());
    }
    are_divided[i] = x[i].divisor() != 1;
    converted.push_back(impl_->input_rules[i].scales(x[i].dtype()) ? x[i] : converted_exactly(x[i], row.dtype, i));
    sources.emplace_back(converted.back().bytes(), converted.back().dtype());
  }
  for (const Row& row : outputs()) {
    y.push_back(Array::uninitialized(Shape{x[0].rows()} + row.shape, row.dtype));
    targets.emplace_back(y.back().mutable_bytes(), row.dtype);
  }
  impl_->run(sources, targets, are_divided);
  for (const InputSpan& source : sources) expect_file_unchanged(source.bytes.data());
  return y;
}

Array Predictor::predict(const Arrays& x) const {
  if (outputs().size() != 1) reject("the model has {} outputs; use predict_all()", outputs().size());
  return predict_all(x).front();
}

}  // namespace kerata
