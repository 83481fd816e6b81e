#include "cli/image_flags.h"

#include <fmt/ranges.h>

#include <cmath>
#include <sstream>

#include "cli/data_names.h"
#include "cli/flags.h"
#include "cli/objective.h"
#include "cli/output.h"
#include "kerata/class_names.h"
#include "kerata/table_encoding.h"

namespace kerata::cli {
namespace {

constexpr std::int64_t kDefaultImageSide = 64;

std::vector<std::string> empty_subfolders(const std::filesystem::path& folder) {
  const auto is_hidden = [](const std::filesystem::path& path) { return path.filename().string().starts_with('.'); };
  std::vector<std::string> names;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    if (!is_hidden(entry) && entry.is_directory(ignored) &&
        std::ranges::all_of(std::filesystem::directory_iterator(entry, ignored), is_hidden)) {
      names.push_back(entry.path().filename());
    }
  }
  std::ranges::sort(names);
  return names;
}

ImageFolder load_and_describe(const std::filesystem::path& folder, const ImageOptions& options) {
  ImageFolder images = load_image_folder(folder, options);
  note("Read {} images from {}, as {}x{}x{}", images.x.rows(), folder.string(), options.height, options.width,
       options.channels);
  return images;
}

void describe_classes(const ImageFolder& images) {
  if (!images.y.defined()) return;
  std::vector<std::int64_t> counts(images.class_names.size());
  for (const std::int32_t label : images.y.values<std::int32_t>()) ++counts[label];
  std::vector<std::string> classes;
  classes.reserve(counts.size());
  for (std::size_t i = 0; i < counts.size(); ++i)
    classes.push_back(fmt::format("{} {} ({})", i, images.class_names[i], counts[i]));
  note("Classes: {}", fmt::join(classes, ", "));
}

std::size_t likeliest_class(std::span<const float> outputs, bool are_logits) {
  if (outputs.size() == 1) return outputs[0] > (are_logits ? 0 : 0.5) ? 1 : 0;
  return std::ranges::max_element(outputs) - outputs.begin();
}

}  // namespace

void ImageFlags::declare(CLI::App& parser) {
  const auto parse = [this](const std::string& text) {
    size_ = whole_numbers(text, 'x', "--image-size");
    if (size_.size() == 1) size_.push_back(size_[0]);
    if (size_.size() != 2 && size_.size() != 3)
      reject("--image-size: expected a size such as 64, 48x64 or 28x28x1, found \"{}\"", text);
  };
  parser.add_option_function<std::string>("--image-size", parse, "For a model that leaves it open (default: 64x64x3)")
      ->type_name("HxW[xC]");
  classes_.declare(parser);
}

bool ImageFlags::applies_to(const std::string& data) {
  std::error_code ignored;
  if (is_data_set_name(data) || !std::filesystem::is_directory(data, ignored)) return false;
  return !holds_arrays(data) && holds_images(data);  // A picture beside arrays does not make a folder of images.
}

ClassFlag::Found ImageFlags::classes_in(const Model& model, const ImageParts& parts, const std::string& data) const {
  ClassFlag::Found found{parts.first().string(), image_classes(parts.first())};
  const bool are_given = !classes_.given().empty();
  const std::vector<std::string> carried = class_names(model);
  const bool are_named = are_given || std::ranges::find_first_of(found.classes, carried) != found.classes.end();
  if (!are_named && parts.first() == data) expect_no_unnamed_parts(data);
  if (const auto empty = empty_subfolders(parts.first()); !are_named && !empty.empty() && !found.classes.empty()) {
    // Keras numbers these too, which the model's outputs show.
    if (classes_told_apart(model) == std::ssize(found.classes) + std::ssize(empty)) {
      found.classes.insert(found.classes.end(), empty.begin(), empty.end());
      std::ranges::sort(found.classes);
    } else {
      note("Empty, and so not among the classes unless --classes names them: {}", fmt::join(empty, ", "));
    }
  }
  // Keras sorts folders as text, so that 10 comes before 2. A model that learned from arrays has them by value.
  found.by_bytes = found.by_meaning = found.classes;
  const auto is_number = [](const std::string& name) { return name.find_first_not_of("0123456789") == name.npos; };
  if (std::ranges::all_of(found.classes, is_number))
    std::ranges::stable_sort(found.by_meaning, {}, [](const std::string& name) { return name.size(); });
  return found;
}

std::int64_t ImageFlags::count_classes(const std::string& data) const {
  const std::vector<std::string> given = classes_.given();
  return std::ssize(given.empty() ? image_classes(find_image_parts(data, {}).first()) : given);
}

Shape ImageFlags::shape_for_new_model() const {
  std::vector<std::int64_t> sizes = size_.empty() ? std::vector(2, kDefaultImageSide) : size_;
  sizes.resize(3, 3);
  return Shape(sizes);
}

ImageOptions ImageFlags::form_for(const Model& model) const {
  std::vector<std::int64_t> sizes;
  if (!model.inputs().empty()) sizes = model.inputs()[0].shape().slice(1).sizes();
  const Shape input(sizes);
  if (sizes.size() == 1 && size_.empty()) {
    const auto side = std::llround(std::sqrt(std::max<std::int64_t>(sizes[0], 0)));
    if (side * side == sizes[0]) return {side, side, 1};
  }
  if (sizes.size() > 3 || (sizes.size() == 1 && size_.empty())) {
    reject("the model takes samples of shape {}, which is not that of an image", to_string(input));
  }
  if (sizes.size() == 2) sizes.push_back(1);
  if (sizes.size() != 3) sizes.assign(3, kAnySize);
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const bool is_given = axis < size_.size();
    if (sizes[axis] == kAnySize) sizes[axis] = is_given ? size_[axis] : axis < 2 ? kDefaultImageSide : 3;
    if (is_given && size_[axis] != sizes[axis]) {
      reject("--image-size is {}, but the model takes samples of shape {}", fmt::join(size_, "x"), to_string(input));
    }
  }
  return {sizes[0], sizes[1], sizes[2]};
}

datasets::Split ImageFlags::load_for_training(const Model& model, const std::string& data) {
  const std::vector<std::string> given = classes_.given();
  ImageParts parts = find_image_parts(data, given.empty() ? class_names(model) : given);
  if (parts.train.empty()) reject("{} has a test part but no training part", data);
  if (parts.test.empty() && !keeps_validation_apart) parts.test.swap(parts.validation);
  ImageOptions options = form_for(model);
  const ClassFlag::Found found = classes_in(model, parts, data);
  if (const std::size_t with_images = image_classes(parts.train).size(); with_images < 2)
    reject("{} needs a subfolder of images for each of two classes or more, but has {}", parts.train.string(),
           with_images);
  options.class_names = classes_.for_training(model, found);
  set_class_names(model, options.class_names);

  options.seed = 0;  // So that --validation-split holds out some of every class.
  const ImageFolder train = load_and_describe(parts.train, options);
  describe_classes(train);
  const ImageFolder test = parts.test.empty() ? ImageFolder() : load_and_describe(parts.test, options);
  const ImageFolder validation =
      parts.validation.empty() ? ImageFolder() : load_and_describe(parts.validation, options);
  has_turned_images_ = train.has_turned_images || test.has_turned_images;
  return {{train.x, train.y}, {test.x, test.y}, {validation.x, validation.y}};
}

datasets::Split ImageFlags::load_last_part(const Model& model, const std::string& data) const {
  const ImageParts parts = find_image_parts(data, classes_.known_for(model));
  ImageOptions options = form_for(model);
  if (const ClassFlag::Found found = classes_in(model, parts, data); !found.classes.empty())
    options.class_names = classes_.for_evaluation(model, found);
  const ImageFolder images = load_and_describe(parts.last(), options);
  describe_classes(images);
  const datasets::Examples examples{images.x, images.y};
  return parts.last() == parts.train ? datasets::Split{.train = examples} : datasets::Split{.test = examples};
}

Array ImageFlags::load_inputs(const Model& model, const std::string& data) const {
  set_class_names(model, classes_.known_for(model));
  ImageOptions options = form_for(model);
  options.labels = false;
  ImageFolder images = load_and_describe(find_image_parts(data, class_names(model)).last(), options);
  files_ = std::move(images.files);
  return images.x;
}

std::string ImageFlags::with_files_and_classes(const Model& model, const Array& predictions,
                                               const std::string& csv) const {
  if (files_.empty()) return csv;
  const std::vector<std::string> names = class_names(model);
  const Array outputs = predictions.astype(DType::Float32).reshape({predictions.rows(), -1});
  const auto width = static_cast<std::size_t>(outputs.shape()[1]);
  std::istringstream lines(csv);
  std::string line;
  std::getline(lines, line);
  std::string joined = fmt::format("file,{}{}\n", names.empty() ? "" : "class,", line);
  for (std::size_t row = 0; row < files_.size() && std::getline(lines, line); ++row) {
    joined += csv_cell(files_[row].string()) + ',';
    if (!names.empty()) {
      const std::size_t label =
          likeliest_class(outputs.values().subspan(row * width, std::min(width, names.size())), gives_logits(model));
      joined += csv_cell(names.at(label)) + ',';
    }
    joined += line + '\n';
  }
  return joined;
}

}  // namespace kerata::cli
