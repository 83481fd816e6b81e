#include "cli/new_model.h"

#include <algorithm>
#include <cmath>

#include "cli/flags.h"
#include "cli/output.h"
#include "kerata/layers.h"
#include "kerata/pretrained.h"

namespace kerata::cli {
namespace {

constexpr std::string_view kDensePrefix = "dense:", kConvPrefix = "conv:";

struct Recipe {
  bool is_conv;
  std::vector<std::int64_t> widths;
  bool augments = false;
};

Recipe read_recipe(const std::string& name) {
  if (name.starts_with(kDensePrefix)) {
    return {false, whole_numbers(name.substr(kDensePrefix.size()), ',',
                                 name + ": for the width of each hidden layer, as in dense:64,32")};
  }
  const std::vector<std::int64_t> filters = whole_numbers(name.substr(kConvPrefix.size()), ',', name);
  if (filters.empty()) reject("{} needs the number of filters of each layer, as in conv:32,64", name);
  return {true, filters};
}

// About 1,500 steps, so that a few rows are not left half learned.
ReferenceModel with_default_epochs(const Model& model, std::int64_t rows) {
  ReferenceModel made{.model = model};
  made.epochs = std::clamp<std::int64_t>(1500 / ((rows + made.batch_size - 1) / made.batch_size), 10, 300);
  return made;
}

Sequential with_hidden_layers(const Recipe& recipe, const Shape& sample, const Layer& scaling) {
  Sequential model({Input(sample), scaling}, {.name = recipe.is_conv ? "conv" : "dense"});
  if (recipe.is_conv) {
    for (const Layer& layer : recipe.augments ? augmenting_layers() : std::vector<Layer>()) model.add(layer);
    for (const std::int64_t filters : recipe.widths) {
      model.add(Conv2D(filters, 3, {.padding = "same", .activation = "relu"}));
      model.add(MaxPooling2D(2, {.padding = "same"}));
    }
  }
  if (sample.rank() > 1) model.add(Flatten());
  for (const std::int64_t units : recipe.is_conv ? std::vector<std::int64_t>{128} : recipe.widths) {
    model.add(Dense(units, {.activation = "relu"}));
  }
  return model;
}

void end_in_classes(Sequential& model, std::int64_t classes) {
  model.add(Dense(std::max<std::int64_t>(classes, 2), {.activation = "softmax"}));
  model.compile({.optimizer = "adam", .loss = "sparse_categorical_crossentropy", .metrics = {"accuracy"}});
}

// A feature that is constant here may vary elsewhere, and must not be blown up then.
Layer standardizer(const Array& data, bool invert) {
  Normalization layer({.axis = data.shape().rank() == 2 ? Axes{-1} : Axes{}, .invert = invert});
  layer.adapt(data);
  std::vector<Array> weights = layer.get_weights();
  std::ranges::replace(weights[1].mutable_values(), 0.0F, 1.0F);
  layer.set_weights(weights);
  return layer;
}

// `y` has a row for each sample, of which the first `training_rows` train.
void end_in_targets(Sequential& model, const Array& y, bool are_integers, std::int64_t training_rows) {
  const std::vector<float> values = y.to_vector();
  const std::int64_t width = y.shape()[1];
  const auto [least, most] = std::ranges::minmax(values);
  const bool are_flags = std::ranges::all_of(values, [](float value) { return value == 0 || value == 1; });
  bool are_one_hot = are_flags && width > 1;
  for (auto row = values.begin(); are_one_hot && row != values.end(); row += width) {
    are_one_hot = std::count(row, row + width, 1.0F) == 1;
  }
  const bool are_classes =
      width == 1 && (are_flags || (are_integers && least >= 0 && most < static_cast<float>(y.rows())));
  if (are_classes || are_one_hot) {
    const std::int64_t classes = are_one_hot ? width : std::llround(most) + 1;
    note("The labels are taken for {} classes{}", classes,
         are_flags ? "" : " (as floats, they would be numbers to predict)");
    end_in_classes(model, classes);
  } else if (are_flags) {
    note("The labels are taken for {} independent flags", width);
    model.add(Dense(width, {.activation = "sigmoid"}));
    model.compile({.optimizer = "adam", .loss = "binary_crossentropy", .metrics = {"binary_accuracy"}});
  } else {
    note("The labels are taken for numbers to predict (as integers from 0, they would be classes)");
    model.add(Dense(width));
    model.add(standardizer(y.slice(0, training_rows), true));
    model.compile({.optimizer = "adam", .loss = "mean_squared_error", .metrics = {"mae"}});
  }
}

std::int64_t rows_that_train(const Array& x, double validation_split) {
  return std::max<std::int64_t>(1, std::floor(static_cast<double>(x.rows()) * (1 - validation_split)));
}

ReferenceModel make_for_arrays(const Recipe& recipe, const datasets::Examples& examples, double validation_split) {
  const auto& [stored, y] = examples;
  if (!stored.defined() || !y.defined() || stored.size() == 0 || y.size() == 0 || y.shape().rank() > 2) {
    reject("expected training inputs, and a label or a row of them for each");
  }
  Shape sample = stored.shape().slice(1);
  if (sample.rank() == (recipe.is_conv ? 2 : 0)) sample = sample + Shape{1};
  if (recipe.is_conv && sample.rank() != 3) {
    reject("expected images of shape (height, width) or (height, width, channels), found samples of shape {}",
           to_string(sample));
  }
  const Array x = stored.reshape(Shape{stored.rows()} + sample);
  const std::int64_t rows = rows_that_train(x, validation_split);
  Sequential model = with_hidden_layers(
      recipe, sample, x.dtype() == DType::UInt8 ? Rescaling(1.0 / 255) : standardizer(x.slice(0, rows), false));
  end_in_targets(model, y.reshape({y.rows(), -1}), !is_float(y.dtype()), std::min(rows, y.rows()));
  ReferenceModel made = with_default_epochs(model, rows);
  made.validates = true;
  return made;
}

}  // namespace

bool is_new_model(const std::string& name) { return name.starts_with(kDensePrefix) || name.starts_with(kConvPrefix); }

ReferenceModel make_new_model(const std::string& name, DataFlags& data, double validation_split, bool augment) {
  Recipe recipe = read_recipe(name);
  recipe.augments = augment;
  if (data.table.applies_to(data.data)) {
    if (recipe.is_conv) reject("{} is made for images, but {} is a table; try dense:64,32", name, data.data);
    const auto [encoding, examples] = data.table.learn_for_new_model(data.data);
    const std::int64_t rows = rows_that_train(examples.x, validation_split);
    return with_default_epochs(
        dense_model(recipe.widths, encoding, {examples.x.slice(0, rows), examples.y.slice(0, rows)}), rows);
  }
  if (data.is_stream())
    reject("{} cannot take its shape from TFRecord files; give a reference model or a model file", name);
  if (data.scale.is_given()) reject("{} scales its inputs itself, so leave out --scale", name);
  data.model_scales_inputs = true;
  if (ImageFlags::applies_to(data.data)) {
    Sequential model = with_hidden_layers(recipe, data.images.shape_for_new_model(), Rescaling(1.0 / 255));
    end_in_classes(model, data.images.count_classes(data.data));
    return {.model = model, .epochs = 10, .validates = true};
  }
  const datasets::Examples examples = data.preview_arrays().train;
  try {
    return make_for_arrays(recipe, examples, validation_split);
  } catch (const InputError& error) {
    reject("cannot make {} for {}: {}", name, data.data, error.what());
  }
}

}  // namespace kerata::cli
