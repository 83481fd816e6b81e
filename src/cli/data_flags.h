#pragma once

#include <CLI/CLI.hpp>
#include <string>

#include "cli/record_flags.h"
#include "cli/table_flags.h"
#include "kerata/datasets.h"
#include "kerata/model.h"

namespace kerata::cli {

// DATA that is no table, folder of images or stream, as it is stored.
datasets::Split load_arrays(const std::string& data);

// Finds DATA, and brings it into the form that a model takes. Each choice that changes values is printed.
struct DataFlags {
  std::string data;
  std::string scale;
  TableFlags table;
  ImageFlags images;
  RecordFlags records;
  bool model_scales_inputs = false;  // It was made for this data, so there is no choice to make or to print.
  mutable std::string scaling_noted;

  // --data is required unless `data` holds a default.
  void declare(CLI::App& parser);

  // Both parts. The test part is undefined if there is none. The model must be compiled, here and in the next.
  datasets::Split load_for_training(const Model& model) const;
  // These use the test part if there is one, and otherwise the only part.
  datasets::Examples load_for_evaluation(const Model& model) const;
  Array load_inputs(const Model& model) const;

  // TFRecord files are not loaded; see streams.h. This does to each of their batches what the above do to a whole part.
  bool is_stream() const { return !table.applies_to(data) && records.applies_to(data); }
  std::function<Batch(Batch)> batch_adapter(const Model& model, const std::string& part) const;

 private:
  bool is_table() const;
};

}  // namespace kerata::cli
