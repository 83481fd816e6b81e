#include "cli/data_flags.h"

#include <charconv>

#include "cli/adapt.h"
#include "cli/data_names.h"
#include "cli/output.h"
#include "kerata/data_check.h"

namespace kerata::cli {
namespace {

constexpr const char* kKindsOfData =
    "mnist, fashion-mnist, mnist-5k, a table, an .npz or .npy, TFRecord files, or a folder of images, IDX or .npy "
    "files";

// The inverse of "0.5" or "1/255", since 8-bit data is divided as it is read.
std::optional<double> divisor_for(const std::string& scale) {
  if (scale.empty()) return std::nullopt;
  const char* const last = scale.data() + scale.size();
  double numerator = 0;
  double denominator = 1;
  std::from_chars_result parsed = std::from_chars(scale.data(), last, numerator);
  if (parsed.ptr != last && *parsed.ptr == '/') parsed = std::from_chars(parsed.ptr + 1, last, denominator);
  const double divisor = denominator / numerator;
  if (parsed.ec != std::errc() || parsed.ptr != last || !(divisor > 1e-30 && divisor < 1e30)) {
    reject("--scale: expected a positive number such as 0.5 or 1/255, found \"{}\"", scale);
  }
  return divisor;
}

struct Scaling {
  double divisor = 1;
  std::string reason;
};

Scaling choose_scaling(const Model& model, DType dtype, const std::string& scale) {
  const std::optional<double> wanted = divisor_for(scale);
  if (dtype == DType::Float32) {
    return {1, wanted ? "Inputs are not scaled: they are floats, to which --scale does not apply" : ""};
  }
  if (wanted) return {*wanted, fmt::format("Inputs are scaled by {}", scale)};
  if (dtype != DType::UInt8) return {1, "Inputs are not scaled: they are not 8-bit (--scale changes that)"};
  if (const auto layer = layer_for_raw_values(model)) {
    return {1, fmt::format("Inputs are not scaled: the model starts with {} (--scale changes that)", *layer)};
  }
  return {255, "Inputs are scaled by 1/255, to 0..1 (--scale 1 keeps them at 0..255)"};
}

// Adapts the parts of one data set, and gives the same reason only once.
class PartAdapter {
 public:
  PartAdapter(const Model& model, const DataFlags& flags) : model_(model), flags_(flags) {}

  Array inputs(const Array& x, std::string_view part) {
    Array shaped = in_part(part, [&] { return adapt_samples(model_, x); });
    if (flags_.model_scales_inputs) return shaped;
    const Scaling scaling = choose_scaling(model_, x.dtype(), flags_.scale);
    if (!scaling.reason.empty() && scaling.reason != flags_.scaling_noted)
      note("{}", flags_.scaling_noted = scaling.reason);
    return scaling.divisor == 1 ? shaped : shaped / scaling.divisor;
  }

  datasets::Examples examples(const datasets::Examples& found, std::string_view part) {
    if (!found.y.defined()) reject("{}: the {} part has inputs but no labels (y)", flags_.data, part);
    return {inputs(found.x, part), in_part(part, [&] { return adapt_labels(model_, found.y); })};
  }

  void check(const datasets::Examples& adapted, std::string_view part) const {
    in_part(part, [&] { check_data(model_, adapted.x, adapted.y); });
  }

 private:
  template <class Work>
  std::invoke_result_t<Work> in_part(std::string_view part, const Work& work) const {
    try {
      return work();
    } catch (const InputError& error) {
      reject("{}, {} part: {}", flags_.data, part, error.what());
    }
  }

  const Model& model_;
  const DataFlags& flags_;
};

std::pair<datasets::Examples, std::string_view> load_last_part(const DataFlags& flags, const Model& model) {
  const std::string& data = flags.data;
  const auto [train, test] =
      ImageFlags::applies_to(data) ? flags.images.load_last_part(model, data) : load_arrays(data);
  return {test.x.defined() ? test : train, test.x.defined() ? "test" : "only"};
}

}  // namespace

// `datasets::load` would refuse the same, but name only the kinds of data that it reads itself.
datasets::Split load_arrays(const std::string& data) {
  std::error_code ignored;
  if (is_data_set_name(data) || data.ends_with(".npz") || data.ends_with(".npy") ||
      std::filesystem::is_directory(data, ignored)) {
    return datasets::load(data);
  }
  if (!std::filesystem::exists(data, ignored)) {
    reject("there is no data set or file \"{}\": expected {}", data, kKindsOfData);
  }
  reject("cannot read data from \"{}\": expected {}; if it is a table, give --target or --separator", data,
         kKindsOfData);
}

void DataFlags::declare(CLI::App& parser) {
  parser.add_option("--data", data, data.empty() ? kKindsOfData : fmt::format("{} (default: {})", kKindsOfData, data))
      ->type_name("DATA")
      ->required(data.empty());
  parser.add_option("--scale", scale, "Multiplies integer inputs (default: 1/255 for 8-bit ones)")->type_name("F");
  images.declare(parser);
  records.declare(parser);
  table.declare(parser);
}

bool DataFlags::is_table() const {
  if (!table.applies_to(data)) return false;
  if (!scale.empty()) note("Inputs are not scaled: --scale does not apply to a table");
  return true;
}

datasets::Split DataFlags::load_for_training(const Model& model) const {
  if (is_table()) return {.train = table.load_for_training(model, data)};
  const auto [train, test] = ImageFlags::applies_to(data) ? images.load_for_training(model, data) : load_arrays(data);
  if (!train.x.defined()) reject("{} has a test part but no training part", data);
  PartAdapter adapter(model, *this);
  datasets::Split split{.train = adapter.examples(train, "training")};
  if (test.y.defined()) {
    split.test = adapter.examples(test, "test");
    adapter.check(split.test, "test");  // `evaluate` would too, but only when the training is over.
  }
  if (test.x.defined() && !test.y.defined()) warn("the test part of {} has no labels, so it is not used", data);
  return split;
}

datasets::Examples DataFlags::load_for_evaluation(const Model& model) const {
  if (is_table()) return table.load_for_evaluation(model, data);
  const auto [examples, part] = load_last_part(*this, model);
  return PartAdapter(model, *this).examples(examples, part);
}

Array DataFlags::load_inputs(const Model& model) const {
  if (is_table()) return table.load_inputs(model, data);
  const auto [examples, part] = load_last_part(*this, model);
  return PartAdapter(model, *this).inputs(examples.x, part);
}

std::function<Batch(Batch)> DataFlags::batch_adapter(const Model& model, const std::string& part) const {
  return [this, model, part](const Batch& batch) {
    PartAdapter adapter(model, *this);
    if (batch.y.empty()) return Batch{adapter.inputs(batch.x[0], part)};
    const auto [x, y] = adapter.examples({batch.x[0], batch.y[0]}, "a batch of the " + part);
    return Batch{x, y};
  };
}

}  // namespace kerata::cli
