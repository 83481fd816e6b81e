#include "train/data_check.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/format.h"
#include "train/model_impl.h"

namespace kerata::train {
namespace {

struct Fault {
  std::int64_t row;
  double value;
};

// The first element that is not `allowed`.
template <class Allowed>
std::optional<Fault> find_fault(const Array& array, std::int64_t first_row, Allowed allowed) {
  return visit_dtype(array.dtype(), [&]<class T>(T) -> std::optional<Fault> {
    const std::span<const T> values = array.values<T>();
    const auto found = std::ranges::find_if_not(values, [&](T value) { return allowed(static_cast<double>(value)); });
    if (found == values.end()) return std::nullopt;
    return Fault{first_row + (found - values.begin()) / (array.size() / array.rows()), static_cast<double>(*found)};
  });
}

void check_finite(const Array& array, std::string_view what, std::int64_t first_row) {
  if (array.stored().dtype() != DType::Float32) return;
  if (const auto fault = find_fault(array, first_row, [](double value) { return std::isfinite(value); })) {
    reject("row {} of {} holds {}; remove the row or fill in the value", fault->row, what,
           std::isnan(fault->value) ? "NaN" : "infinity");
  }
}

void check_indices(const Array& array, std::int64_t count, std::string_view what, std::string_view noun,
                   std::int64_t first_row) {
  const auto in_range = [&](double value) { return value >= 0 && value < count && value == std::floor(value); };
  if (const auto fault = find_fault(array, first_row, in_range)) {
    reject("row {} of {} has the {} {}, but the model takes whole numbers from 0 to {}", fault->row, what, noun,
           fault->value, count - 1);
  }
}

void check_targets(const Array& y, const TargetRule& rule, std::string_view what, std::int64_t first_row) {
  check_finite(y, what, first_row);
  if (rule.targets == Targets::ClassNumbers) check_indices(y, rule.classes, what, "label", first_row);
  if (rule.targets != Targets::Binary && rule.targets != Targets::OneHot) return;
  if (y.stored().dtype() == DType::UInt8 && y.divisor() >= 255) return;  // In range, and not worth making floats of.
  if (const auto fault = find_fault(y, first_row, [](double value) { return value >= 0 && value <= 1; })) {
    reject("row {} of {} has the label {}, but the loss takes values from 0 to 1", fault->row, what, fault->value);
  }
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

void check_rows(const Model& model, const std::vector<TargetRule>& rules, const Batch& batch, std::int64_t first_row) {
  for (std::size_t i = 0; i < batch.x.size(); ++i) {
    const std::string what = numbered("x", i, batch.x.size());
    check_finite(batch.x[i], what, first_row);
    if (const auto range = ModelImpl::of(model).index_range_of(i))
      check_indices(batch.x[i], *range, what, "index", first_row);
  }
  for (std::size_t i = 0; i < rules.size(); ++i) {
    check_targets(batch.y.at(i), rules[i], numbered("y", i, batch.y.size()), first_row);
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

}  // namespace kerata::train
