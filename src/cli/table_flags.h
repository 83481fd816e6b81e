#pragma once

#include <CLI/CLI.hpp>
#include <optional>
#include <string>

#include "cli/class_flag.h"
#include "kerata/table_model.h"

namespace kerata::cli {

// DATA that is a table. Whatever is loaded for a model leaves it carrying the table's encoding.
class TableFlags {
 public:
  void declare(CLI::App& parser);

  // Throws if DATA is something else, and yet one of these flags was given.
  bool applies_to(const std::string& data) const;

  // Training will validate on this share of the rows, from the end.
  void hold_out(double share, bool may_reorder) {
    validation_split_ = share;
    may_reorder_ = may_reorder;
  }
  // From here on, tables become the numbers that Kerata 0.1 made of them.
  void resume_version_1() { resumes_version_1_ = true; }
  // The examples are kept for load_for_training.
  std::pair<TableEncoding, datasets::Examples> learn_for_new_model(const std::string& data,
                                                                   std::optional<TextEncoding> tokens = {});

  datasets::Examples load_for_training(const Model& model, const std::string& data) const;
  datasets::Examples load_for_evaluation(const Model& model, const std::string& data) const;
  Array load_inputs(const Model& model, const std::string& data) const;

 private:
  enum class Use { Training, Evaluation, Prediction };

  Table read(const std::string& data, const std::optional<TableEncoding>& known, Use use) const;
  void settle_classes(TableEncoding& encoding, const Table& table, const Model& model, Use use) const;
  TableEncoding learn(const Table& table, const Model* model, Use use, std::optional<TextEncoding> tokens) const;
  TableEncoding follow(TableEncoding known, const Table& table, Use use) const;
  std::pair<Table, TableEncoding> open(const Model& model, const std::string& data, Use use) const;
  datasets::Examples in_training_order(datasets::Examples examples) const;

  const CLI::App* group_ = nullptr;
  TableOptions form_;
  EncodingOptions columns_;
  ClassFlag classes_;
  std::string task_;
  double validation_split_ = 0;
  bool may_reorder_ = false;
  bool resumes_version_1_ = false;
  std::optional<datasets::Examples> dense_examples_;
};

// With the names of the targets and the classes, if the model has learned them from a table.
std::string predictions_to_csv(const Model& model, const Array& predictions);

}  // namespace kerata::cli
