#pragma once

#include <CLI/CLI.hpp>
#include <string>

#include "kerata/datasets.h"
#include "kerata/images.h"
#include "kerata/reference_models.h"

namespace kerata::cli {

// Such as conv:32,64.
bool is_conv_name(const std::string& model);

// DATA as a folder of images: one subfolder a class, either right there or under train/ and test/.
class ImageFlags {
 public:
  void declare(CLI::App& parser);
  static bool applies_to(const std::string& data);

  ReferenceModel make_conv(const std::string& name, const std::string& data) const;
  // The height, width and channels that the model wants of an image.
  ImageOptions form_for(const Model& model) const;

  // The model takes on the classes' names.
  datasets::Split load_for_training(const Model& model, const std::string& data) const;
  // The test part if there is one, and otherwise the only part.
  datasets::Split load_last_part(const Model& model, const std::string& data) const;
  // After load_last_part, puts each image's file and its likeliest class in front of its line.
  std::string with_files_and_classes(const Model& model, const Array& predictions, const std::string& csv) const;

 private:
  std::vector<std::int64_t> size_;
  mutable std::vector<std::filesystem::path> files_;
};

}  // namespace kerata::cli
