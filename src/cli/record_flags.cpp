#include "cli/record_flags.h"

#include <fmt/ranges.h>

#include <cctype>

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

bool has_word(const std::filesystem::path& file, const std::vector<std::string>& words) {
  std::string name = " " + file.filename().string() + " ";
  for (char& letter : name) {
    const auto byte = static_cast<unsigned char>(letter);
    letter = std::isalpha(byte) != 0 ? static_cast<char>(std::tolower(byte)) : ' ';
  }
  return std::ranges::any_of(words,
                             [&](const std::string& word) { return name.find(" " + word + " ") != std::string::npos; });
}

std::pair<RecordFiles, RecordFiles> training_and_test_files(const std::string& data) {
  std::error_code ignored;
  if (!std::filesystem::exists(data, ignored)) return {list_files(data), {}};
  if (!std::filesystem::is_directory(data, ignored)) return {{data}, {}};
  RecordFiles train, validation, test;
  for (const std::filesystem::path& file : records_in(data)) {
    (has_word(file, {"train", "training"})                           ? train
     : has_word(file, {"test", "testing"})                           ? test
     : has_word(file, {"validation", "valid", "val", "eval", "dev"}) ? validation
                                                                     : train)
        .push_back(file);
  }
  if (train.empty() && validation.empty() && test.empty()) {
    reject("the folder {} has no file named *.tfrec* or *-of-*; give a pattern, such as '{}/*'", data, data);
  }
  if (!test.empty() && !validation.empty())
    note("Not using {} validation files, since there are test files", validation.size());
  return {train, test.empty() ? validation : test};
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

RecordFlags::Parts RecordFlags::open(const Model& model, const std::string& data, const ImageFlags& images,
                                     bool with_labels) const {
  const auto [train, test] = training_and_test_files(data);
  FeatureChoice choice(data, describe_tfrecords(train.empty() || (!with_labels && !test.empty()) ? test : train));
  TFRecordOptions options;
  std::string understood;
  if (with_labels) {
    const FeatureSummary label = label_.empty() ? choice.label() : choice.named(label_, "--label-feature");
    if (label.kind == FeatureKind::Bytes)
      reject("{}: the label {} is text or bytes, but must be numbers", data, describe_feature(label));
    options.y = {{label.name}};
    understood = ", and the label " + describe_feature(label);
  }
  const FeatureSummary input = input_.empty()
                                   ? choice.input(with_labels ? options.y[0].name : label_, input_size(model))
                                   : choice.named(input_, "--input-feature");
  options.x = {{input.name}};
  if (input.kind == FeatureKind::Image) {
    const ImageOptions form = images.form_for(model);
    options.x[0].shape = Shape{form.height, form.width, form.channels};
  }
  note("Streaming {} training and {} test TFRecord files: the input is {}{}", train.size(), test.size(),
       describe_feature(input), understood);

  Parts parts;
  if (!train.empty()) parts.train = read_tfrecords(train, options);
  if (!test.empty()) parts.test = read_tfrecords(test, options);
  return parts;
}

}  // namespace kerata::cli
