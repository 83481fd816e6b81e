#include "cli/data_flags.h"

#include <utility>

#include "cli/adapt.h"
#include "cli/data_names.h"
#include "cli/output.h"
#include "cli/raw_inputs.h"
#include "cli/value_ranges.h"
#include "kerata/data_check.h"

namespace kerata::cli {
namespace {

constexpr const char* kKindsOfData =
    "mnist, fashion-mnist, mnist-5k, a table, an .npz or .npy, TFRecord files, or a folder of images, IDX or .npy "
    "files";

template <class Work>
std::invoke_result_t<Work> in_part(const std::string& data, std::string_view part, const Work& work) {
  try {
    return work();
  } catch (const InputError& error) {
    reject("{}, {} part: {}", data, part, error.what());
  }
}

Array divided(const Array& x, double divisor) { return divisor == 1 ? x : x / divisor; }

std::pair<datasets::Examples, std::string_view> last_part(const datasets::Split& split) {
  if (split.test.x.defined()) return {split.test, "test"};
  if (split.validation.x.defined()) return {split.validation, "validation"};
  return {split.train, "only"};
}

}  // namespace

// `datasets::load` would refuse the same, but name only the kinds of data that it reads itself.
datasets::Split DataFlags::load_arrays() {
  if (previewed) return *std::exchange(previewed, std::nullopt);
  std::error_code ignored;
  if (is_data_set_name(data) || data.ends_with(".npz") || data.ends_with(".npy") ||
      std::filesystem::is_directory(data, ignored)) {
    return datasets::load(data, datasets::progress_bar(), other_arrays);
  }
  if (!std::filesystem::exists(data, ignored)) {
    reject("there is no data set or file \"{}\": expected {}", data, kKindsOfData);
  }
  reject("cannot read data from \"{}\": expected {}; if it is a table, give --target or --separator", data,
         kKindsOfData);
}

const datasets::Split& DataFlags::preview_arrays() { return previewed.emplace(load_arrays()); }

void DataFlags::keep_validation_apart() { images.keeps_validation_apart = records.keeps_validation_apart = true; }

void DataFlags::declare(CLI::App& parser) {
  parser.add_option("--data", data, data.empty() ? kKindsOfData : fmt::format("{} (default: {})", kKindsOfData, data))
      ->type_name("DATA")
      ->required(data.empty());
  scale.declare(parser);
  images.declare(parser);
  records.declare(parser);
  table.declare(parser);
}

std::optional<NamedParts> DataFlags::load_named(const Model& model, bool with_targets) const {
  if (!takes_named_arrays(model) || !data.ends_with(".npz")) return std::nullopt;
  if (scale.is_given()) reject("--scale is for a model with one input and one output; store the arrays scaled");
  return load_named_arrays(model, data, with_targets);
}

void DataFlags::resume_version_1() {
  other_arrays = datasets::OtherArrays::Skip;
  table.resume_version_1();
}

Array DataFlags::shaped(const Model& model, const Array& x, std::string_view part) const {
  return in_part(data, part, [&] { return adapt_samples(model, x); });
}

Array DataFlags::scaled(const Model& model, const Array& x, std::string_view part) {
  if (model_scales_inputs) return x;
  return divided(x, in_part(data, part, [&] { return scale.divisor_for(model, x, part == kTrainingPart); }));
}

Array DataFlags::scaled_table(const Model& model, const Array& x, std::string_view part) {
  if (!scale.is_given()) return x;
  if (!takes_raw_inputs(model)) return scaled(model, x, part);
  note("Inputs are not scaled: the model takes a table's numbers as they are");
  return x;
}

datasets::Examples DataFlags::adapted(const Model& model, const datasets::Examples& found, std::string_view part) {
  if (!found.y.defined()) reject("{}: the {} part has inputs but no labels (y)", data, part);
  if (found.sample_weight.defined()) note("The rows of the {} part are weighted by their sample_weight", part);
  return {scaled(model, shaped(model, found.x, part), part),
          in_part(data, part, [&] { return adapt_labels(model, found.y); }), found.sample_weight};
}

// `evaluate` would check it too, but only when the training is over.
datasets::Examples DataFlags::held_out(const Model& model, const datasets::Examples& found, std::string_view part,
                                       const Array& training) {
  if (!found.x.defined()) return {};
  if (!found.y.defined() && part == "test") {
    warn("the test part of {} has no labels, so only `kerata predict` can use it", data);
    return {};
  }
  datasets::Examples examples = adapted(model, found, part);
  in_part(data, part, [&] {
    check_data(model, examples.x, examples.y);
    expect_one_scale(training, examples.x, input_scale(model).value_or(InputScale()).divisor);
  });
  return examples;
}

datasets::Split DataFlags::load_for_training(const Model& model) {
  if (table.applies_to(data)) {
    datasets::Examples rows = table.load_for_training(model, data);
    rows.x = scaled_table(model, rows.x, kTrainingPart);
    return {.train = rows};
  }
  const datasets::Split found = ImageFlags::applies_to(data) ? images.load_for_training(model, data) : load_arrays();
  if (!found.train.x.defined()) reject("{} has a {} part but no training part", data, last_part(found).second);
  const datasets::Examples train = adapted(model, found.train, kTrainingPart);
  return {train, held_out(model, found.test, "test", train.x),
          held_out(model, found.validation, "validation", train.x)};
}

datasets::Examples DataFlags::load_for_evaluation(const Model& model) {
  if (table.applies_to(data)) {
    datasets::Examples rows = table.load_for_evaluation(model, data);
    rows.x = scaled_table(model, rows.x, "only");
    return rows;
  }
  const auto [examples, part] =
      last_part(ImageFlags::applies_to(data) ? images.load_last_part(model, data) : load_arrays());
  return adapted(model, examples, part);
}

Array DataFlags::load_inputs(const Model& model) {
  if (table.applies_to(data)) return scaled_table(model, table.load_inputs(model, data), "only");
  const auto [examples, part] = last_part(
      ImageFlags::applies_to(data) ? datasets::Split{.train = {images.load_inputs(model, data)}} : load_arrays());
  return scaled(model, shaped(model, examples.x, part), part);
}

// The first batch settles the scale for all.
std::function<Batch(Batch)> DataFlags::batch_adapter(const Model& model, const Dataset& batches,
                                                     std::string_view part) {
  const std::optional<Batch> first = batches.iterate(0, 0).next();
  if (!first) reject("{}: the {} part has no rows", data, part);
  const Array sample = shaped(model, first->x[0], part);
  const double divisor = in_part(data, part, [&] { return scale.divisor_for(model, sample, part == kTrainingPart); });
  return [this, model, divisor, part = fmt::format("a batch of the {}", part)](Batch batch) {
    batch.x[0] = divided(shaped(model, batch.x[0], part), divisor);
    for (Array& y : batch.y) y = in_part(data, part, [&] { return adapt_labels(model, y); });
    return batch;
  };
}

}  // namespace kerata::cli
