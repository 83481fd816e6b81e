#pragma once

#include <CLI/CLI.hpp>
#include <optional>
#include <string>

#include "kerata/backup.h"
#include "kerata/input_scale.h"

namespace kerata::cli {

// Settles what the inputs of one model are divided by, from --scale, the checkpoint or the model, and says so.
class ScaleFlag {
 public:
  void declare(CLI::App& parser);
  bool is_given() const { return wanted_.has_value(); }

  // Both come before any data is seen.
  void set_model(const std::string& name_or_path);
  void resume(const std::optional<SavedRun>& run);

  // What the caller must divide a part of the data by, of which `sample` is all or a batch. The training part comes
  // first. Throws if nothing settles it.
  double divisor_for(const Model& model, const Array& sample, bool trains);

  // Adds what a checkpoint must share with this run, and `fit` cannot see.
  void add_settings(Config& settings) const;
  // After training, makes the model record a scale that `fit` could not see.
  void record(const Model& model) const;

 private:
  bool began_in_version_1() const;
  bool would_scale_twice(const Model& model, const Array& sample) const;
  double for_floats(const Model& model, const Array& sample, bool trains);
  double for_floats_with_flag(const Model& model, const Array& sample, bool trains);
  double for_integers(const Model& model, const Array& sample, bool trains);
  double impose(double divisor, const Model& model, const Array& sample, bool trains);
  void say(const std::string& choice);

  std::optional<double> wanted_;
  std::optional<SavedRun> resumed_;
  bool expects_unit_range_ = false;  // As the reference models do, unless they train on floats of another range.
  bool has_seen_training_ = false;
  bool scales_floats_ = false;
  std::optional<InputScale> unseen_by_fit_;
  std::string said_;
};

}  // namespace kerata::cli
