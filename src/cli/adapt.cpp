#include "cli/adapt.h"

#include <algorithm>
#include <optional>

#include "cli/output.h"

namespace kerata::cli {
namespace {

std::vector<std::int64_t> sizes_above_one(const Shape& shape) {
  std::vector<std::int64_t> sizes = shape.sizes();
  std::erase(sizes, 1);
  return sizes;
}

// 784, 28x28 and 28x28x1 are forms of one another. 3x32x32 and 32x32x3 are not: that would scramble the pixels.
bool differ_only_in_form(const Shape& a, const Shape& b) {
  const auto first = sizes_above_one(a);
  const auto second = sizes_above_one(b);
  return first == second || (a.elements() == b.elements() && (first.size() == 1 || second.size() == 1));
}

bool matches_known_sizes(const Shape& sample, const Shape& wanted) {
  return std::ranges::equal(sample, wanted, [](auto size, auto known) { return known == kAnySize || size == known; });
}

// The class numbers, if every row of `y` is one-hot.
std::optional<Array> from_categorical(const Array& y) {
  const std::int64_t classes = y.shape()[-1];
  const std::vector<float> values = y.to_vector();
  std::vector<std::int32_t> labels;
  for (auto row = values.begin(); row != values.end(); row += classes) {
    const auto hot = std::find(row, row + classes, 1.0F);
    if (hot == row + classes || std::count(row, row + classes, 0.0F) != classes - 1) return std::nullopt;
    labels.push_back(static_cast<std::int32_t>(hot - row));
  }
  return Array(y.shape().slice(0, -1), labels);
}

}  // namespace

Array adapt_samples(const Model& model, const Array& x) {
  if (model.inputs().empty()) model.build({x.shape().with(0, kAnySize)});
  if (model.inputs().size() != 1 || model.outputs().size() != 1) {
    reject("the model has {} inputs and {} outputs, so its data must be an .npz with an array for each, by name",
           model.inputs().size(), model.outputs().size());
  }
  const Shape sample = x.shape().slice(1);
  const Shape wanted = model.inputs()[0].shape().slice(1);
  if (matches_known_sizes(sample, wanted)) return x;
  if (matches_known_sizes(sample + Shape{1}, wanted)) return x.reshape(x.shape() + Shape{1});
  if (wanted.is_known() && differ_only_in_form(sample, wanted)) return x.reshape(Shape{x.rows()} + wanted);
  reject("the model takes samples of shape {}, but the data's have shape {}", to_string(wanted), to_string(sample));
}

Array adapt_labels(const Model& model, const Array& y) {
  const Targets targets = model.compile_options()->loss.at(0).impl().targets();
  const Shape output = model.outputs()[0].shape().with(0, y.rows());
  const std::int64_t classes = output[-1];
  if (output.rank() < 2 || classes < 2) return y;
  if (targets == Targets::ClassNumbers && y.shape() == output) {
    if (auto labels = from_categorical(y)) return *std::move(labels);
  }
  const Shape one_label_each = output.slice(0, -1);
  if (!matches_known_sizes(y.shape(), one_label_each) && !matches_known_sizes(y.shape(), one_label_each + Shape{1})) {
    if (targets == Targets::Any || matches_known_sizes(y.shape(), output)) return y;
    reject("the model gives outputs of shape {}, but the labels have shape {}", to_string(output),
           to_string(y.shape()));
  }
  const bool needs_one_hot = targets == Targets::OneHot ||
                             (targets != Targets::ClassNumbers && targets != Targets::Any && !is_float(y.dtype()));
  return needs_one_hot ? to_categorical(y, classes) : y;
}

}  // namespace kerata::cli
