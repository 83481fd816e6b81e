#pragma once

#include <CLI/CLI.hpp>
#include <string>

#include "cli/class_flag.h"
#include "cli/image_parts.h"
#include "kerata/datasets.h"
#include "kerata/images.h"
#include "kerata/model.h"

namespace kerata::cli {

// DATA as a folder of images: one subfolder a class, either right there or under train/, val/ and test/.
class ImageFlags {
 public:
  bool keeps_validation_apart = false;  // Otherwise a lone validation part serves as the test part.

  void declare(CLI::App& parser);
  static bool applies_to(const std::string& data);
  std::int64_t count_classes(const std::string& data) const;

  Shape shape_for_new_model() const;
  // The height, width and channels that the model wants of an image.
  ImageOptions form_for(const Model& model) const;

  // The model takes on the classes' names.
  datasets::Split load_for_training(const Model& model, const std::string& data);
  // Whether that has turned an image upright in the training part or the test part.
  bool has_turned_images() const { return has_turned_images_; }
  // The test part if there is one, and otherwise the only part.
  datasets::Split load_last_part(const Model& model, const std::string& data) const;
  // The images of that same part, whatever subfolders they lie in.
  Array load_inputs(const Model& model, const std::string& data) const;
  // After load_inputs, puts each image's file and its likeliest class in front of its line.
  std::string with_files_and_classes(const Model& model, const Array& predictions, const std::string& csv) const;

 private:
  ClassFlag::Found classes_in(const Model& model, const ImageParts& parts, const std::string& data) const;

  std::vector<std::int64_t> size_;
  ClassFlag classes_;
  bool has_turned_images_ = false;
  mutable std::vector<std::filesystem::path> files_;
};

}  // namespace kerata::cli
