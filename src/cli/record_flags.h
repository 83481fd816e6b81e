#pragma once

#include <CLI/CLI.hpp>
#include <optional>
#include <string>

#include "cli/image_flags.h"
#include "kerata/tfrecord.h"

namespace kerata::cli {

// DATA as TFRecord files: one, a pattern, or a folder in which the names tell the training files from the test files.
class RecordFlags {
 public:
  struct Parts {
    std::optional<Dataset> train;
    std::optional<Dataset> test;
    std::optional<Dataset> validation;  // Only beside a test part. Alone, it serves as that.
  };

  bool keeps_validation_apart = false;  // Even if it is alone.

  void declare(CLI::App& parser);
  bool applies_to(const std::string& data) const;
  // The rows as the files hold them, but with encoded images at the model's size.
  Parts read(const Model& model, const std::string& data, const ImageFlags& images, bool with_labels) const;

 private:
  std::string input_;
  std::string label_;
};

}  // namespace kerata::cli
