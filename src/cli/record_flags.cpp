#include "cli/record_flags.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "cli/data_names.h"
#include "cli/output.h"

namespace kerata::cli {
namespace {

using RecordFiles = std::vector<std::filesystem::path>;
using FeatureKind = FeatureSummary::Kind;

// Such as mnist-train.tfrecord-00000-of-00001, or train-00003-of-01024.
bool has_record_name(const std::filesystem::path& path) {
  const std::string name = path.filename();
  if (name.starts_with('.') || name.ends_with(".json") || name.ends_with("index") || name.ends_with(".idx"))
    return false;
  const bool is_bare_shard =
      name.find("-of-") != std::string::npos && (!path.has_extension() || path.extension() == ".gz");
  return name.find(".tfrec") != std::string::npos || is_bare_shard;
}

RecordFiles records_in(const std::filesystem::path& folder) {
  RecordFiles files;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    if (!entry.is_directory(ignored) && has_record_name(entry.path())) files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

struct PartFiles {
  RecordFiles train;
  RecordFiles test;
  RecordFiles validation;
};

void expect_no_records_below(const std::filesystem::path& folder) {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    if (entry.path().filename().string().starts_with('.') || records_in(entry.path()).empty()) continue;
    reject("the TFRecord files in {} would not be used; move them up or away, or give a pattern such as '{}/*.tfrec*'",
           entry.path().string(), folder.string());
  }
}

PartFiles files_of_parts(const std::string& data, bool keeps_validation_apart) {
  std::error_code ignored;
  if (!std::filesystem::exists(data, ignored)) return {list_files(data)};
  if (!std::filesystem::is_directory(data, ignored)) return {{data}};
  const RecordFiles all = records_in(data);
  if (all.empty())
    reject("the folder {} has no file named *.tfrec* or *-of-*; give a pattern, such as '{}/*'", data, data);
  expect_no_records_below(data);
  PartFiles files;
  RecordFiles unnamed;
  for (const std::filesystem::path& file : all) {
    const auto name = datasets::part_in_name(file.filename().string());
    (!name                                 ? unnamed
     : name->part == datasets::Part::Train ? files.train
     : name->part == datasets::Part::Test  ? files.test
                                           : files.validation)
        .push_back(file);
  }
  if (!unnamed.empty() && !files.train.empty()) {
    reject("{} does not say which part it is of, as {} does; put train, val or test in its name, or move it away",
           unnamed[0].string(), files.train[0].string());
  }
  if (files.train.empty()) files.train = unnamed;
  if (files.test.empty() && (!keeps_validation_apart || files.train.empty())) files.test.swap(files.validation);
  return files;
}

std::string describe_feature(const FeatureSummary& feature) {
  constexpr std::string_view kKinds[] = {"empty", "floats", "integers", "bytes", "image"};
  return fmt::format("{:?} ({} {})", feature.name, kKinds[static_cast<int>(feature.kind)], to_string(feature.shape));
}

class FeatureChoice {
 public:
  FeatureChoice(std::string data, std::vector<FeatureSummary> features)
      : data_(std::move(data)), features_(std::move(features)) {}

  FeatureSummary named(const std::string& name, std::string_view flag) const {
    const auto found = std::ranges::find(features_, name, &FeatureSummary::name);
    if (found == features_.end()) fail(fmt::format("has no feature {:?}", name), flag);
    return *found;
  }

  // Takes it out of the choice for the others.
  std::optional<FeatureSummary> take_weights() {
    const auto found = std::ranges::find(features_, "sample_weight", &FeatureSummary::name);
    if (found == features_.end()) return std::nullopt;
    FeatureSummary weights = *found;
    features_.erase(found);
    return weights;
  }

  std::string describe_all_but(const std::vector<std::string>& used) const {
    std::vector<std::string> others;
    for (const FeatureSummary& feature : features_) {
      if (std::ranges::count(used, feature.name) == 0) others.push_back(describe_feature(feature));
    }
    return fmt::format("{:.1000}", fmt::to_string(fmt::join(others, ", ")));
  }

  // The one with a label's name, or else the only single number.
  FeatureSummary label() const {
    const auto has_label_name = [](const FeatureSummary& feature) {
      const std::string last = feature.name.substr(feature.name.rfind('/') + 1);
      return last == "label" || last == "labels" || last == "target" || last == "y";
    };
    if (const auto found = only(has_label_name)) return *found;
    if (const auto found = only([](const FeatureSummary& feature) { return feature.shape.rank() == 0; })) return *found;
    fail("does not show which feature is the label", "--label-feature");
  }

  // Of the others, the only image, or else the only one that has the model's size, or else the only one.
  FeatureSummary input(const std::string& label, std::optional<std::int64_t> size) {
    std::erase_if(features_, [&](const FeatureSummary& feature) { return feature.name == label; });
    if (const auto found = only([](const FeatureSummary& feature) { return feature.kind == FeatureKind::Image; }))
      return *found;
    if (const auto found = only([&](const FeatureSummary& feature) { return feature.shape.elements() == size; }))
      return *found;
    if (features_.size() == 1) return features_[0];
    fail("does not show which feature is the input", "--input-feature");
  }

 private:
  std::optional<FeatureSummary> only(const std::function<bool(const FeatureSummary&)>& fits) const {
    if (std::ranges::count_if(features_, fits) != 1) return std::nullopt;
    return *std::ranges::find_if(features_, fits);
  }

  [[noreturn]] void fail(const std::string& problem, std::string_view flag) const {
    std::vector<std::string> all(features_.size());
    std::ranges::transform(features_, all.begin(), describe_feature);
    reject("{} {}; give {} with one of: {:.1000}", data_, problem, flag, fmt::to_string(fmt::join(all, ", ")));
  }

  std::string data_;
  std::vector<FeatureSummary> features_;
};

std::optional<std::int64_t> input_size(const Model& model) {
  if (model.inputs().empty()) return std::nullopt;
  const Shape sample = model.inputs()[0].shape().slice(1);
  return sample.is_known() ? std::optional(sample.elements()) : std::nullopt;
}

}  // namespace

void RecordFlags::declare(CLI::App& parser) {
  parser.add_option("--input-feature", input_, "Of a TFRecord file, where that is not plain")->type_name("NAME");
  parser.add_option("--label-feature", label_, "Likewise")->type_name("NAME");
}

bool RecordFlags::applies_to(const std::string& data) const {
  if (!input_.empty() || !label_.empty()) return true;
  if (is_data_set_name(data)) return false;
  std::error_code ignored;
  if (std::filesystem::is_directory(data, ignored)) return !records_in(data).empty();
  const bool is_pattern = !std::filesystem::exists(data, ignored) && data.find_first_of("*?[") != std::string::npos;
  return is_pattern || has_record_name(data);
}

RecordFlags::Parts RecordFlags::read(const Model& model, const std::string& data, const ImageFlags& images,
                                     bool with_labels) const {
  const auto [train, test, validation] = files_of_parts(data, keeps_validation_apart);
  FeatureChoice choice(data, describe_tfrecords(train.empty() || (!with_labels && !test.empty()) ? test : train));
  TFRecordOptions options;
  std::string understood;
  const std::optional<FeatureSummary> weights = choice.take_weights();
  if (with_labels) {
    const FeatureSummary target = label_.empty() ? choice.label() : choice.named(label_, "--label-feature");
    if (target.kind == FeatureKind::Bytes)
      reject("{}: the label {} is text or bytes, but must be numbers", data, describe_feature(target));
    options.y = {{target.name}};
    understood = ", and the label " + describe_feature(target);
  }
  if (with_labels && weights) {
    options.sample_weight = {.name = weights->name, .dtype = DType::Float32};
    understood += ", weighted by " + describe_feature(*weights);
  }
  const std::string label = with_labels ? options.y[0].name : label_;
  const FeatureSummary input =
      input_.empty() ? choice.input(label, input_size(model)) : choice.named(input_, "--input-feature");
  options.x = {{input.name}};
  if (input.kind == FeatureKind::Image) {
    const ImageOptions form = images.form_for(model);
    options.x[0].shape = Shape{form.height, form.width, form.channels};
  }
  note("Streaming {} training{} and {} test TFRecord files: the input is {}{}", train.size(),
       validation.empty() ? "" : fmt::format(", {} validation", validation.size()), test.size(),
       describe_feature(input), understood);
  if (const std::string others = choice.describe_all_but({input.name, label}); !others.empty())
    note("Not using the features {}", others);

  Parts parts;
  if (!train.empty()) parts.train = read_tfrecords(train, options);
  if (!test.empty()) parts.test = read_tfrecords(test, options);
  if (!validation.empty()) parts.validation = read_tfrecords(validation, options);
  return parts;
}

}  // namespace kerata::cli
