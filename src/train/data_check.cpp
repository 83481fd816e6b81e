#include "train/data_check.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/format.h"
#include "core/value_checks.h"
#include "kerata/data_check.h"
#include "train/model_impl.h"

namespace kerata {
namespace train {
namespace {

Array with_zero_for(std::int64_t label, const Array& y) {
  std::vector<float> values = y.to_vector();
  std::ranges::replace(values, static_cast<float>(label), 0.0F);
  return {y.shape(), values};
}

void check_targets(const Array& y, const TargetRule& rule, std::string_view what, std::int64_t first_row) {
  check_finite(y, what, first_row);
  if (rule.targets == Targets::ClassNumbers) {
    check_indices(rule.ignored ? with_zero_for(*rule.ignored, y) : y, rule.classes, what, "label", first_row);
  }
  if (rule.targets == Targets::Binary || rule.targets == Targets::OneHot) check_probabilities(y, what, first_row);
}

// An input of an integer type would cut `x / 255` down to zeros. Larger fractions are cut off as in Keras.
void check_whole(const Array& x, DType taken, std::string_view what, std::int64_t first_row) {
  if (!is_float(x.dtype()) || !is_integer(taken)) return;
  const Array floats = x.astype(DType::Float32);
  const std::span<const float> values = floats.values();
  const auto found = std::ranges::find_if(values, [](float value) { return value != std::floor(value); });
  if (found == values.end() || std::ranges::any_of(values, [](float value) { return std::abs(value) > 1; })) return;
  reject("row {} of {} holds {}, but the model takes {}; give it the whole numbers, unscaled",
         first_row + (found - values.begin()) / (x.size() / x.rows()), what, *found, taken);
}

std::string numbered(std::string_view what, std::size_t index, std::size_t count) {
  return count == 1 ? std::string(what) : fmt::format("{}[{}]", what, index);
}

std::set<std::int64_t> classes_in(const TargetRule& rule, const Array& y) {
  const std::vector<float> values = y.to_vector();
  std::set<std::int64_t> classes;
  if (rule.targets == Targets::OneHot) {
    for (auto row = values.begin(); row != values.end(); row += rule.classes) {
      classes.insert(std::max_element(row, row + rule.classes) - row);
    }
  } else if (rule.targets == Targets::ClassNumbers || (rule.targets == Targets::Binary && rule.classes == 1)) {
    for (const float value : values) classes.insert(std::lround(value));
  }
  return classes;
}

}  // namespace

void check_rows(const Model& model, const std::vector<TargetRule>& rules, const Batch& batch, std::int64_t first_row,
                bool feeds_model) {
  for (std::size_t i = 0; i < batch.x.size(); ++i) {
    const std::string what = numbered("x", i, batch.x.size());
    check_finite(batch.x[i], what, first_row);
    if (!feeds_model) continue;
    check_scaled(model, i, batch.x[i], what, first_row);
    if (const auto range = ModelImpl::of(model).index_range_of(i))
      check_indices(batch.x[i], *range, what, "index", first_row);
    if (i < model.inputs().size()) check_whole(batch.x[i], model.inputs()[i].dtype(), what, first_row);
  }
  for (std::size_t i = 0; i < batch.y.size(); ++i) {
    check_targets(batch.y[i], i < rules.size() ? rules[i] : TargetRule(), numbered("y", i, batch.y.size()), first_row);
  }
  if (batch.sample_weight.defined()) check_finite(batch.sample_weight, "sample_weight", first_row);
}

void warn_of_missing_classes(const TargetRule& rule, const Array& training, const Array& held_out) {
  const std::set<std::int64_t> trained = classes_in(rule, training);
  std::vector<std::string> missing;
  for (const std::int64_t label : classes_in(rule, held_out)) {
    if (!trained.contains(label)) missing.push_back(std::to_string(label));
  }
  if (missing.empty()) return;
  warn(
      "validation_split holds out the last rows, which leaves no training row of class {:.100}; shuffle the rows first",
      join(missing));
}

}  // namespace train

void check_data(const Model& model, const Arrays& x, const Arrays& y) {
  if (!model.compile_options()) reject("the model must be compiled before its data can be checked");
  if (model.inputs().empty()) reject("the model must know its input's shape before its data can be checked");
  if (x.size() != model.inputs().size()) {
    reject("the model takes {} input(s), but the data has {}", model.inputs().size(), x.size());
  }
  if (!y.empty() &&
      std::ranges::none_of(model.compile_options()->loss, [](const Loss& loss) { return static_cast<bool>(loss); })) {
    reject("the model was compiled with no loss");
  }
  Shapes outputs;
  for (const Symbol& output : model.outputs()) outputs.push_back(output.shape());
  std::vector<train::TargetRule> rules = train::target_rules_for(*model.compile_options(), outputs, y.size());
  for (train::TargetRule& rule : rules) {
    if (rule.classes == kAnySize) rule = {};
  }
  train::check_rows(model, rules, {x, y}, 0);
}

}  // namespace kerata
