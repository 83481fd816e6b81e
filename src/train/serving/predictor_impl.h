#pragma once

#include <bitset>
#include "tensor/frozen/exported_model.h"
#include "tensor/frozen/frozen_function.h"
#include "train/serving/input_rule.h"

namespace kerata {

struct Predictor::Impl {
  // Of inputs, and of outputs: a call keeps their addresses on its stack.
  static constexpr std::size_t kMostSpans = 256, kMostOpenSizes = 8;

  Impl(const Model& model, const PredictorOptions& options);
  Impl(tensor::ExportedModel model, const PredictorOptions& options);

  // The inputs in `are_divided` were divided by the caller, as in `x / 255`, which settles their scale.
  void run(std::span<const InputSpan> x, std::span<const OutputSpan> y, Sizes sizes,
           const std::bitset<kMostSpans>& are_divided = {}) const;
  Arrays run(const Arrays& x) const;
  std::vector<Row> outputs_at(Sizes sizes) const;

  std::vector<Row> inputs, outputs;
  std::optional<TableEncoding> table;
  bool gives_logits = false;
  std::optional<Int8Report> int8_report;

 private:
  // An axis of an input's row that was open in the model.
  struct OpenAxis {
    std::size_t input;
    int axis;
    std::size_t size;  // Which of the function's open sizes it has, after that of the rows.
  };
  // The function's open sizes in one call.
  struct OpenSizes {
    std::span<const std::int64_t> all() const { return std::span(values).first(count); }

    std::array<std::int64_t, kMostOpenSizes> values{};
    std::size_t count = 0;
  };

  void describe_inputs(const graph::Types& rows, const std::vector<std::string>& names);
  void open(tensor::OpenFunction function, const tensor::FrozenFunction::Options& options);
  void describe_outputs(const std::vector<std::string>& names);
  void quantize(const Arrays& samples);

  OpenSizes resolved(Sizes sizes) const;
  std::size_t row_elements(std::size_t input, const OpenSizes& sizes) const;
  // Those of the arrays, which must have the inputs' shapes.
  std::vector<std::int64_t> sizes_of(const Arrays& x) const;
  tensor::FrozenFunction::Call begin_call(const OpenSizes& sizes) const;

  std::vector<train::InputRule> rules_;
  std::vector<OpenAxis> open_axes_;
  graph::Sizes most_;  // Of each open size.
  std::unique_ptr<tensor::FrozenFunction> function_;
};

}  // namespace kerata
