#pragma once

#include <CLI/CLI.hpp>
#include <string>

#include "cli/table_flags.h"
#include "kerata/datasets.h"
#include "kerata/model.h"

namespace kerata::cli {

// Finds DATA, and brings it into the form that a model takes. Each choice that changes values is printed.
struct DataFlags {
  std::string data;
  std::string scale;
  TableFlags table;

  // --data is required unless `data` holds a default.
  void declare(CLI::App& parser);

  // Both parts. The test part is undefined if there is none. The model must be compiled, here and in the next.
  datasets::Split load_for_training(const Model& model) const;
  // These use the test part if there is one, and otherwise the only part.
  datasets::Examples load_for_evaluation(const Model& model) const;
  Array load_inputs(const Model& model) const;

 private:
  bool is_table() const;
};

}  // namespace kerata::cli
