#pragma once

#include <CLI/CLI.hpp>
#include <string>

#include "cli/named_arrays.h"
#include "cli/record_flags.h"
#include "cli/scale_flag.h"
#include "cli/table_flags.h"
#include "kerata/datasets.h"
#include "kerata/model.h"

namespace kerata::cli {

inline constexpr std::string_view kTrainingPart = "training";

// Finds DATA, and brings it into the form that a model takes. Each choice that changes values is printed.
struct DataFlags {
  std::string data;
  ScaleFlag scale;
  TableFlags table;
  ImageFlags images;
  RecordFlags records;
  bool model_scales_inputs = false;  // It was made for this data, so there is no choice to make or to print.
  datasets::OtherArrays other_arrays = datasets::OtherArrays::Refuse;
  std::optional<datasets::Split> previewed{};

  // --data is required unless `data` holds a default.
  void declare(CLI::App& parser);

  // For a run that Kerata 0.1 began: what that release could read is taken, and a table as that release took it.
  void resume_version_1();

  // A lone validation part of images or TFRecord files otherwise serves as the test part.
  void keep_validation_apart();

  // DATA that is no table, folder of images or stream, as it is stored.
  datasets::Split load_arrays();
  // The same, kept for the next load.
  const datasets::Split& preview_arrays();
  // All the parts that there are. The model must be compiled, here and in the next.
  datasets::Split load_for_training(const Model& model);
  // These use the test part, or else the validation part, or else the only part.
  datasets::Examples load_for_evaluation(const Model& model);
  Array load_inputs(const Model& model);

  // For a model with several inputs or outputs. Empty for any other, or if DATA is no .npz.
  std::optional<NamedParts> load_named(const Model& model, bool with_targets) const;

  // TFRecord files are not loaded; see streams.h. This does to each batch of `batches` what the above do to a part.
  bool is_stream() const { return !table.applies_to(data) && records.applies_to(data); }
  std::function<Batch(Batch)> batch_adapter(const Model& model, const Dataset& batches, std::string_view part);

 private:
  Array shaped(const Model& model, const Array& x, std::string_view part) const;
  Array scaled(const Model& model, const Array& x, std::string_view part);
  Array scaled_table(const Model& model, const Array& x, std::string_view part);
  datasets::Examples adapted(const Model& model, const datasets::Examples& found, std::string_view part);
  datasets::Examples held_out(const Model& model, const datasets::Examples& found, std::string_view part,
                              const Array& training);
};

}  // namespace kerata::cli
