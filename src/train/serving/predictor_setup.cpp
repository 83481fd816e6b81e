#include <algorithm>
#include <cmath>
#include "core/format.h"
#include "kerata/class_names.h"
#include "kerata/table_model.h"
#include "train/model_impl.h"
#include "train/serving/inference.h"
#include "train/serving/predictor_impl.h"

namespace kerata {
namespace {

tensor::FrozenFunction::Options freezing_options(const PredictorOptions& options, Precision precision) {
  constexpr int kMostDefaultCallers = 8, kMostThreads = 1024;
  if (options.batch_size < 1) reject("batch_size must be 1 or more, but is {}", options.batch_size);
  if (options.callers < 0) reject("callers must be 1 or more, or 0 for the default, but is {}", options.callers);
  if (options.threads < 0 || options.threads > kMostThreads)
    reject("threads must be from 1 to {}, or 0 for num_threads(), but is {}", kMostThreads, options.threads);
  if (options.kept_programs < 1) reject("kept_programs must be 1 or more, but is {}", options.kept_programs);
  return {.most_rows = options.batch_size,
          .callers = options.callers > 0 ? options.callers : std::min(num_threads(), kMostDefaultCallers),
          .threads = options.threads > 0 ? options.threads : num_threads(),
          .most_programs = static_cast<std::size_t>(options.kept_programs),
          .precision = options.int8_samples.empty() ? precision : Precision::F32};
}

graph::Types without_rows(graph::Types batches) {
  for (graph::Type& type : batches) type.shape = type.shape.slice(1);
  return batches;
}

// It is given the outputs a few rows at a time.
class ErrorTally {
 public:
  void add(const Array& exact, const Array& rounded) {
    const std::vector<float> wanted = exact.to_vector(), found = rounded.to_vector();
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      const double error = wanted[i] == found[i] ? 0 : std::abs(static_cast<double>(found[i]) - wanted[i]);
      largest_ = std::max(largest_, error);
      errors_ += error * error;
      squares_ += static_cast<double>(wanted[i]) * wanted[i];
    }
    const std::int64_t width = exact.shape().rank() > 1 ? exact.shape()[-1] : 0;
    if (width <= 1) {  // A probability, or else a logit.
      const float middle = std::ranges::all_of(wanted, [](float p) { return p >= 0 && p <= 1; }) ? 0.5F : 0;
      for (std::size_t i = 0; i < wanted.size(); ++i, ++choices_)
        changed_ += (wanted[i] > middle) != (found[i] > middle) ? 1 : 0;
    }
    for (std::int64_t first = 0; width > 1 && first < exact.size(); first += width, ++choices_) {
      const auto best = [&](const float* row) { return std::max_element(row, row + width) - row; };
      changed_ += best(&wanted[first]) != best(&found[first]) ? 1 : 0;
    }
  }

  Int8Report report(std::size_t layers) const {
    return {static_cast<std::int64_t>(layers), largest_, errors_ == 0 ? 0 : std::sqrt(errors_ / squares_),
            changed_ / std::max(choices_, 1.0)};
  }

 private:
  double largest_ = 0, errors_ = 0, squares_ = 0, choices_ = 0, changed_ = 0;
};

}  // namespace

Predictor::Impl::Impl(const Model& model, const PredictorOptions& options) : table(table_encoding(model)) {
  const graph::Types rows = train::with_given_shapes(train::declared_rows(model), options.input_shapes);
  const tensor::FrozenFunction::Options freezing = freezing_options(options, model.precision());
  describe_inputs(rows, model.input_names());
  for (train::InputRule& rule : rules_) {
    rule.indices = ModelImpl::of(model).index_range_of(rule.index);
    if (is_float(rule.dtype)) rule.scale = input_scale(model, rule.index);
  }
  if (std::ranges::all_of(rows, &Shape::is_known, &graph::Type::shape)) {
    function_ = std::make_unique<tensor::FrozenFunction>(train::inference_of(model), rows, freezing);
  } else {
    open(tensor::freeze_with_open_sizes(train::inference_of(model), train::as_batches(rows)), freezing);
  }
  describe_outputs(model.output_names());
  if (table) gives_logits = kerata::gives_logits(model);
  if (!options.int8_samples.empty()) quantize(options.int8_samples);
}

Predictor::Impl::Impl(tensor::ExportedModel model, const PredictorOptions& options) {
  describe_inputs(train::with_given_shapes(without_rows(model.function.input_types()), options.input_shapes),
                  model.input_names);
  open(std::move(model.function), freezing_options(options, Precision::F32));
  describe_outputs(model.output_names);
  if (!options.int8_samples.empty()) quantize(options.int8_samples);
}

void Predictor::Impl::describe_inputs(const graph::Types& rows, const std::vector<std::string>& names) {
  if (rows.size() > kMostSpans) reject("it has more than {} inputs or outputs", kMostSpans);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    inputs.push_back({rows[i].shape, rows[i].dtype, names[i]});
    rules_.push_back({i, rows[i].dtype});
  }
}

void Predictor::Impl::open(tensor::OpenFunction function, const tensor::FrozenFunction::Options& options) {
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    for (int axis = 0; axis < inputs[input].shape.rank(); ++axis) {
      const graph::Formula& size = function.graph.formulas[function.inputs()[input].shape[axis + 1]];
      if (size.kind == graph::Formula::Kind::Open)
        open_axes_.push_back({input, axis, static_cast<std::size_t>(size.a - 1)});
    }
  }
  most_.assign(function.most.begin() + 1, function.most.end());
  for (const graph::Type& row : without_rows(function.output_types())) outputs.push_back({row.shape, row.dtype});
  function_ = std::make_unique<tensor::FrozenFunction>(std::move(function), options);
}

void Predictor::Impl::describe_outputs(const std::vector<std::string>& names) {
  if (names.size() > kMostSpans) reject("it has more than {} inputs or outputs", kMostSpans);
  outputs.resize(names.size());
  for (std::size_t i = 0; i < names.size(); ++i) outputs[i].name = names[i];
  if (std::ranges::all_of(inputs, &Shape::is_known, &Row::shape)) outputs = outputs_at({});
}

void Predictor::Impl::quantize(const Arrays& samples) {
  constexpr std::int64_t kRowsAtOnce = 8;
  with_context("int8_samples", [&] {
    const std::vector<std::int64_t> sizes = sizes_of(samples);
    const std::int64_t rows = samples.front().rows();
    if (rows == 0) reject("there is no row");
    Arrays taken;
    for (const train::InputRule& rule : rules_) {
      const Array x = rule.converted_exactly(samples[rule.index]);
      if (x.rows() != rows) reject("input {} has {} rows, and input 0 has {}", rule.index, x.rows(), rows);
      const InputSpan span(x.bytes(), x.dtype());
      rule.check_values(span, x.size() / rows);
      if (samples[rule.index].divisor() == 1) rule.check_scale(span, x.size() / rows);
      const std::span<std::byte> copy = taken.emplace_back(Array::uninitialized(x.shape(), rule.dtype)).mutable_bytes();
      std::copy_n(rule.converted(span), copy.size(), copy.data());
    }
    const auto is_blank = [](const Array& x) {
      return std::ranges::all_of(x.bytes(), [](std::byte b) { return b == std::byte{}; });
    };
    if (std::ranges::all_of(taken, is_blank)) reject("they are all zero, and so show no range; give real rows");
    const auto outputs_of = [&](std::int64_t first) {
      Arrays batch;
      for (const Array& input : samples) batch.push_back(input.slice(first, std::min(first + kRowsAtOnce, rows)));
      return run(batch);
    };
    const OpenSizes open_sizes = resolved(sizes);
    auto other = std::make_unique<tensor::FrozenFunction>(function_->in_int8(taken, open_sizes.all()));
    ErrorTally tally;
    for (std::int64_t first = 0; first < rows; first += kRowsAtOnce) {
      const Arrays exact = outputs_of(first);
      function_.swap(other);
      const Arrays rounded = outputs_of(first);
      function_.swap(other);
      for (std::size_t i = 0; i < exact.size(); ++i) tally.add(exact[i], rounded[i]);
    }
    function_ = std::move(other);
    const Int8Report& report = int8_report.emplace(tally.report(function_->int8_layers()));
    log(LogLevel::Info, fmt::format("{} layer(s) compute in int8. On {} sample(s), the outputs are off by {:.3g}% and "
                                    "by at most {:.3g}, and {:.3g}% of the classes change",
                                    report.layers, rows, 100 * report.relative_error, report.largest_error,
                                    100 * report.changed_classes));
  });
}

}  // namespace kerata
